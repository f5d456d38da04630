"""Cron expressions. cronsim reads the fields; their slots are found as a phrase's are."""

import re
from functools import lru_cache

from cronsim.cronsim import CronSim, CronSimError, Field

from wakeful.errors import Refused
from wakeful.timing.days import ANY_WEEKDAY, Days
from wakeful.timing.display import WEEKDAY_NAMES
from wakeful.timing.pattern import Pattern
from wakeful.timing.text import quote
from wakeful.timing.zones import HOUR, MINUTE

ALIASES = {
    "@HOURLY": "0 * * * *",
    "@DAILY": "0 0 * * *",
    "@MIDNIGHT": "0 0 * * *",
    "@WEEKLY": "0 0 * * 0",
    "@MONTHLY": "0 0 1 * *",
    "@YEARLY": "0 0 1 1 *",
    "@ANNUALLY": "0 0 1 1 *",
}
_RANGES = {
    Field.SECOND: ("second", "0-59"),
    Field.MINUTE: ("minute", "0-59"),
    Field.HOUR: ("hour", "0-23"),
    Field.DAY: ("day-of-month", "1-31, L or LW"),
    Field.MONTH: ("month", "1-12 or JAN-DEC"),
    Field.DOW: ("weekday", "0-7 or SUN-SAT, and forms like FRI#2 and 5L"),
}
_NAMES = ("SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT")
# cronsim would take "L/2" and "*/2/3", and ignore part of each.
_TERM = r"(?!\d?LW?/)(\*|\w+(-\w+)?)(/\d+)?|\w+#\d"
_COUNTS = ("one field", "two fields", "three fields", "four fields")


def compile_cron(expression: str, *, all_days: bool) -> Pattern:
    second, minute, hour, date, month, weekday = _six_fields(expression.upper())
    seconds, minutes = _numbers(Field.SECOND, second), _numbers(Field.MINUTE, minute)
    hours = _numbers(Field.HOUR, hour)
    times = (h * HOUR + m * MINUTE + s for h in hours for m in minutes for s in seconds)
    days = _days(date, month, weekday, all_days)
    return Pattern(times, days, fixed="*" not in (minute[0], hour[0]))


@lru_cache(maxsize=1024)
def _days(date: str, month: str, weekday: str, all_days: bool) -> Days:
    dates, months = _numbers(Field.DAY, date), _numbers(Field.MONTH, month)
    weekdays = _values(Field.DOW, weekday)
    plain_weekdays = {(day - 1) % 7 for day in weekdays if isinstance(day, int)}
    nth = {
        (-1 if item[1] == CronSim.LAST else item[1], (item[0] - 1) % 7)
        for item in weekdays
        if isinstance(item, tuple)
    }
    monthdays = {-1 if day == CronSim.LAST else day for day in dates}
    if CronSim.LAST_WEEKDAY in monthdays:
        monthdays.remove(CronSim.LAST_WEEKDAY)
        nth.add((-1, ANY_WEEKDAY))

    # As in Debian, a field that starts with a star, even "*/2", makes both day fields apply.
    either = not (all_days or date[0] in "*?" or weekday[0] in "*?")
    any_date, any_weekday = monthdays >= set(range(1, 32)), len(plain_weekdays) == 7
    if either and (any_date or any_weekday):
        either, any_date, any_weekday = False, True, True
    return Days(
        months=() if len(months) == 12 else months,
        monthdays=() if any_date else tuple(sorted(monthdays)),
        weekdays=() if any_weekday else tuple(sorted(plain_weekdays)),
        nth=tuple(sorted(n for n in nth if not (any_date if n[1] == ANY_WEEKDAY else any_weekday))),
        either=either,
    )


def _six_fields(expression: str) -> list[str]:
    if expression.startswith("@") and expression not in ALIASES:
        known = ", ".join(ALIASES).lower()
        raise Refused(f"{quote(expression.lower())} is not a schedule. Cron's names are {known}.")
    fields = ALIASES.get(expression, expression).split()
    if len(fields) == 7 and fields[6] == "*":
        # Only Quartz has a year field.
        _refuse_quartz_numbers(fields[5])
        fields.pop()
    if len(fields) not in (5, 6):
        count = _COUNTS[len(fields) - 1] if len(fields) < 5 else f"{len(fields)} fields"
        raise Refused(
            f"{quote(expression)} has {count}. Cron takes five: minute, hour, day of month, month "
            'and weekday, as in "0 18 * * 1-5". A sixth, for seconds, goes first.'
        )
    if len(fields) == 5:
        return ["0", *fields]
    if "?" in fields:
        _refuse_quartz_numbers(fields[5])
    return fields


def _refuse_quartz_numbers(weekday: str) -> None:
    number = r"(?<![#/\d])\d+"
    if re.search(number, weekday):
        in_quartz = re.sub(number, lambda n: _NAMES[(int(n[0]) - 1) % 7], weekday)
        in_cron = re.sub(number, lambda n: _NAMES[int(n[0]) % 7], weekday)
        raise Refused(
            f"Quartz numbers weekdays differently: {quote(weekday)} is {quote(in_quartz)} there "
            f"and {quote(in_cron)} in cron. Write the weekday's name."
        )


def _values(field: Field, text: str) -> set[int | tuple[int, int]]:
    spelled = "*" if text == "?" and field in (Field.DAY, Field.DOW) else text
    if field == Field.DOW:
        spelled = ",".join(map(_plain_weekdays, spelled.split(",")))
    name, allowed = _RANGES[field]
    refusal = f"The {name} field of a cron expression takes {allowed}, not {quote(text)}."
    if not all(re.fullmatch(_TERM, term) for term in spelled.split(",")):
        raise Refused(refusal)
    # "*/90" would fire every 60 minutes, which is never what its writer meant.
    size = {Field.HOUR: 24, Field.DAY: 31, Field.MONTH: 12, Field.DOW: 7}.get(field, 60)
    if any(int(step) > size for step in re.findall(r"/(\d+)", spelled)):
        raise Refused(
            f"The step in {quote(text)} is longer than cron's {name} field ({allowed}). "
            'Write an interval, such as "every 90 minutes".'
        )
    try:
        return field.parse(spelled)
    except CronSimError:
        raise Refused(refusal) from None


def _plain_weekdays(term: str) -> str:
    """A term as cronsim takes it: names as numbers, and no range that runs through Sunday."""
    for number, name in enumerate(_NAMES):
        spellings = f"{WEEKDAY_NAMES[number - 1].upper()}|{name}"
        term = re.sub(rf"\b({spellings})(?=L?\b)", str(number), term)
    span = re.fullmatch(r"([0-7])-([0-7])", term)
    if span and span[1] > span[2]:
        return f"{span[1]}-7,0-{span[2]}"
    return term


@lru_cache(maxsize=1024)
def _numbers(field: Field, text: str) -> tuple[int, ...]:
    return tuple(sorted(value for value in _values(field, text) if isinstance(value, int)))
