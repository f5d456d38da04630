"""Recurrences in plain English. Cron and phrases that fire alike read alike."""

from collections.abc import Callable, Sequence
from datetime import timedelta
from functools import lru_cache
from itertools import groupby, pairwise

from wakeful.timing.days import ANY_WEEKDAY, EVERY_DAY, MONDAY_TO_FRIDAY, WORKDAY, Cycle, Days
from wakeful.timing.display import (
    MONTH_NAMES,
    WEEKDAY_NAMES,
    format_duration,
    format_time,
    listed,
)
from wakeful.timing.hours import Hours
from wakeful.timing.pattern import Pattern
from wakeful.timing.rules import Cron
from wakeful.timing.zones import DAY, HOUR, MINUTE

MAX_LISTED_TIMES = 4
_PLACES = ("first", "second", "third", "fourth", "fifth")


def between(hours: Hours) -> str:
    return f"between {format_time(hours.start)} and {format_time(hours.end)}"


def interval(seconds: int, days: Days, calendar: str | None) -> str:
    return _every(seconds) if days == EVERY_DAY else f"{_every(seconds)} {_days(days, calendar)}"


@lru_cache(maxsize=1024)
def pattern(compiled: Pattern, calendar: str | None) -> str:
    times = _times(compiled.times, wraps=compiled.days == EVERY_DAY)
    if compiled.days == EVERY_DAY and "every" in times:
        return times
    return f"{times} {_days(compiled.days, calendar)}"


def day_notes(days: Days, calendar: str | None) -> list[str]:
    notes = []
    if days.follows_calendar and calendar is None:
        notes.append(
            "No calendar is set, so working days are Monday to Friday, holidays included. "
            "To follow a country's holidays, add --calendar with its code, such as CN or US."
        )
    shortest = min({2: 28, 4: 30, 6: 30, 9: 30, 11: 30}.get(m, 31) for m in days.months or [2])
    if days.monthdays and days.monthdays[-1] > shortest:
        notes.append(
            f"A month with no {_ordinal(days.monthdays[-1])} has no fire for that day. "
            'For the end of each month, write "last day of every month".'
        )
    return notes


def cron_notes(rule: Cron, days: Days) -> list[str]:
    if days.either:
        return [
            "Day of month and weekday are both set, so it fires on days that match either. "
            "For days that match both, use --days-match all."
        ]
    if not all(_day_sides(days, None)):
        return []
    other = "use --days-match any" if rule.all_days else "write both fields without a star"
    return [
        "Day of month and weekday are both set, and it fires only on days that match both. "
        f"For days that match either, {other}."
    ]


def _every(seconds: int) -> str:
    if seconds == DAY:
        return "every 24 hours"
    length = format_duration(timedelta(seconds=seconds))
    return f"every {length.removeprefix('1 ') if seconds in (1, MINUTE, HOUR) else length}"


def _time(seconds: int) -> str:
    return format_time(seconds) if seconds <= DAY else f"{format_time(seconds - DAY)} (next day)"


def _times(times: Sequence[int], *, wraps: bool) -> str:
    if len(times) > MAX_LISTED_TIMES and (summary := _steps(times, wraps) or _grid(times)):
        return summary
    return f"at {listed(map(_time, times))}"


def _steps(times: Sequence[int], wraps: bool) -> str | None:
    """Evenly spaced times, as a step and a window."""
    gaps = [b - a for a, b in pairwise((*times, times[0] + DAY))]
    step = min(gaps)
    breaks = [index for index, gap in enumerate(gaps) if gap != step]
    if not breaks and times[0] == 0 and HOUR % step == 0:
        return "every hour on the hour" if step == HOUR else f"{_every(step)} on the clock"
    if not breaks and step == HOUR and times[0] < HOUR:
        return f"every hour at {format_time(times[0])[2:]}"
    last = breaks[0] if breaks else len(times) - 1
    if len(breaks) > 1 or (last != len(times) - 1 and not wraps):
        return None
    return f"{_every(step)} from {_time(times[(last + 1) % len(times)])} to {_time(times[last])}"


def _grid(times: Sequence[int]) -> str | None:
    """Times that are the same in each of their hours, as cron's always are."""
    hours = sorted({time // HOUR for time in times})
    minutes = sorted({time % HOUR // MINUTE for time in times})
    seconds = sorted({time % MINUTE for time in times})
    if len(hours) * len(minutes) * len(seconds) != len(times) or len(times) == len(hours):
        return None
    parts = [] if seconds == [0] else [_numbered("second", seconds, 60)]
    parts += [_numbered("minute", minutes, 60), _numbered("hour", hours, 24)]
    return " of ".join(parts) if parts[0].startswith("every") else "at " + " of ".join(parts)


def _numbered(unit: str, numbers: Sequence[int], whole: int) -> str:
    if len(numbers) == whole:
        return f"every {unit}"
    return f"{unit}{'s' if len(numbers) > 1 else ''} {listed(_runs(numbers, str))}"


def _runs(numbers: Sequence[int], name: Callable[[int], str]) -> list[str]:
    """Names for sorted numbers, with three or more in a row as a range."""
    parts = []
    for _, group in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0]):
        run = [name(number) for _, number in group]
        parts += [f"{run[0]} to {run[-1]}"] if len(run) > 2 else run
    return parts


def _ordinal(number: int) -> str:
    endings = {} if 11 <= number <= 13 else {1: "st", 2: "nd", 3: "rd"}
    return f"{number}{endings.get(number % 10, 'th')}"


def _place(place: int) -> str:
    if place < 0:
        return "last" if place == -1 else f"{_place(-place)}-last"
    return _PLACES[place - 1] if place <= len(_PLACES) else _ordinal(place)


def _kind(kind: int, calendar: str | None) -> str:
    if kind < ANY_WEEKDAY:
        return WEEKDAY_NAMES[kind]
    return f"{calendar} working day" if kind == WORKDAY and calendar else "weekday"


def _cycle(cycle: Cycle) -> str:
    if cycle.length == 2:
        return f"every other {cycle.unit}"
    return f"every {cycle.length} {cycle.unit}s"


def _day_sides(days: Days, calendar: str | None) -> tuple[list[str], list[str]]:
    """The names of the days that are chosen by date, and of those chosen by weekday."""
    by_date = _runs([day for day in days.monthdays if day > 0], _ordinal)
    by_date[:1] = [f"the {first}" for first in by_date[:1]]
    by_date += [f"the {_place(day)} day" for day in days.monthdays if day < 0]
    if WORKDAY in days.weekdays and calendar:
        by_weekday = [f"{_kind(WORKDAY, calendar)}s"]
    else:
        weekdays = MONDAY_TO_FRIDAY if WORKDAY in days.weekdays else days.weekdays
        by_weekday = _runs(weekdays, WEEKDAY_NAMES.__getitem__)
    for place, kind in days.nth:
        side = by_date if kind >= ANY_WEEKDAY else by_weekday
        side.append(f"the {_place(place)} {_kind(kind, calendar)}")
    return by_date, by_weekday


def _days(days: Days, calendar: str | None) -> str:
    by_date, by_weekday = _day_sides(days, calendar)
    months = listed(_runs(days.months, lambda m: MONTH_NAMES[m - 1])) if days.months else None
    cycle = _cycle(days.cycle) if days.cycle else None
    if not by_date and not days.nth:
        weekdays = f"on {listed(by_weekday)}" if by_weekday else None if cycle else "every day"
        return " ".join(filter(None, (weekdays, cycle, months and f"in {months}")))
    within = " ".join(filter(None, (months, cycle))) or "every month"
    text = f"on {listed(by_date or by_weekday)} of {within}"
    if not (by_date and by_weekday):
        return text
    if days.either:
        return f"{text} and also on {listed(by_weekday)}{f' in {months}' if months else ''}"
    return f"{text} if that is {listed(by_weekday).replace(' and ', ' or ')}"
