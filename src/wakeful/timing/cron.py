"""Cron expressions. cronsim reads the fields; their slots are found as a phrase's are."""

import re
from functools import lru_cache

from cronsim.cronsim import CronSim, CronSimError, Field

from wakeful.language import N_, _
from wakeful.timing.days import ANY_WEEKDAY, Days
from wakeful.timing.display import MONTH_NAMES, WEEKDAY_NAMES
from wakeful.timing.pattern import Pattern
from wakeful.timing.text import quote, refusal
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
_TAKES = {
    Field.SECOND: N_("The second field of a cron expression takes 0-59, not {text}."),
    Field.MINUTE: N_("The minute field of a cron expression takes 0-59, not {text}."),
    Field.HOUR: N_("The hour field of a cron expression takes 0-23, not {text}."),
    Field.DAY: N_(
        "The day-of-month field of a cron expression takes 1-31, "
        "and forms like L, L-2, LW and 15W, not {text}."
    ),
    Field.MONTH: N_("The month field of a cron expression takes 1-12 or JAN-DEC, not {text}."),
    Field.DOW: N_(
        "The weekday field of a cron expression takes 0-7 or SUN-SAT, "
        "and forms like FRI#2 and 5L, not {text}."
    ),
}
# Each field's first and last value, and the phrase for a step that is longer than it.
_RANGES = {
    Field.SECOND: (0, 59, "every {} seconds"),
    Field.MINUTE: (0, 59, "every {} minutes"),
    Field.HOUR: (0, 23, "every {} hours"),
    Field.DAY: (1, 31, "every {} days"),
    Field.MONTH: (1, 12, "every {} months on the 1st"),
    Field.DOW: (0, 6, "every {} days"),
}
_NAMES = ("SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT")
# cronsim would take "L/2" and "*/2/3", and ignore part of each.
_TERM = r"(?!\d?LW?/)(\*|\w+(-\w+)?)(/\d+)?|\w+#\d"
_DATE = r"(?:0?[1-9]|[12]\d|3[01])"


def compile_cron(expression: str, *, all_days: bool) -> Pattern:
    second, minute, hour, date, month, weekday = _six_fields(expression.upper())
    seconds, minutes = _numbers(Field.SECOND, second), _numbers(Field.MINUTE, minute)
    hours = _numbers(Field.HOUR, hour)
    times = (h * HOUR + m * MINUTE + s for h in hours for m in minutes for s in seconds)
    days = _days(date, month, weekday, all_days)
    return Pattern(times, days, fixed="*" not in (minute[0], hour[0]))


@lru_cache(maxsize=1024)
def _days(date: str, month: str, weekday: str, all_days: bool) -> Days:
    # cronsim knows neither 15W nor L-2.
    terms = date.split(",")
    own = [term for term in terms if re.fullmatch(rf"{_DATE}W|L-{_DATE}(?<!31)", term)]
    rest = ",".join(term for term in terms if term not in own)
    dates = _numbers(Field.DAY, rest) if len(own) < len(terms) else ()
    months = _numbers(Field.MONTH, month)
    nearest = {int(term[:-1]) for term in own if term.endswith("W")}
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
    monthdays |= {int(term[1:]) - 1 for term in own if term.startswith("L")}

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
        nearest=() if any_date else tuple(sorted(nearest)),
    )


def _six_fields(expression: str) -> list[str]:
    if expression.startswith("@") and expression not in ALIASES:
        known = ", ".join(ALIASES).lower()
        raise refusal(
            _("{text} is not a schedule. Cron's names are {names}."),
            expression.lower(),
            names=known,
        )
    fields = ALIASES.get(expression, expression).split()
    if len(fields) == 7 and fields[6] == "*":
        # Only Quartz has a year field.
        _refuse_quartz_numbers(fields[5])
        fields.pop()
    if len(fields) not in (5, 6):
        problem = _(
            "{text} is not five fields, but {count}. Cron takes minute, hour, day of month, month "
            'and weekday, as in "0 18 * * 1-5". A sixth, for seconds, goes first.'
        )
        raise refusal(problem, expression, count=len(fields))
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
        problem = _(
            "Quartz numbers weekdays differently: {text} is {quartz} there "
            "and {cron} in cron. Write the weekday's name."
        )
        raise refusal(problem, weekday, quartz=quote(in_quartz), cron=quote(in_cron))


def _values(field: Field, text: str) -> set[int | tuple[int, int]]:
    spelled = "*" if text == "?" and field in (Field.DAY, Field.DOW) else text
    spelled = ",".join(_plain_term(field, term) for term in spelled.split(","))
    if not all(re.fullmatch(_TERM, term) for term in spelled.split(",")):
        raise refusal(_(_TAKES[field]), text)
    # "*/90" would fire every 60 minutes, which is never what its writer meant.
    first, last, interval = _RANGES[field]
    if (step := max(map(int, re.findall(r"/(\d+)", spelled)), default=0)) > last - first + 1:
        problem = _("The step in {text} is longer than its cron field. Write {hint}.")
        raise refusal(problem, text, hint=quote(interval.format(step)))
    try:
        return field.parse(spelled)
    except CronSimError:
        raise refusal(_(_TAKES[field]), text) from None


def _plain_term(field: Field, term: str) -> str:
    """A term as cronsim takes it: names as numbers, and no range that runs past the field's end."""
    first, last, _interval = _RANGES[field]
    if field == Field.DOW:
        term = re.sub(r"^L(\w+)$", r"\1L", term)
    names = {Field.DOW: (WEEKDAY_NAMES[-1], *WEEKDAY_NAMES[:-1]), Field.MONTH: MONTH_NAMES}
    for number, name in enumerate(names.get(field, ()), first):
        term = re.sub(rf"(?i)\b({name}|{name[:3]})(?=L?\b)", str(number), term)
    span = re.fullmatch(r"(\d\d?)-(\d\d?)", term)
    if span and int(span[1]) > int(span[2]):
        return f"{span[1]}-{7 if field == Field.DOW else last},{first}-{span[2]}"
    return term


@lru_cache(maxsize=1024)
def _numbers(field: Field, text: str) -> tuple[int, ...]:
    return tuple(sorted(value for value in _values(field, text) if isinstance(value, int)))
