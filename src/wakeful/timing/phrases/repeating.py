"""The schedule that a repeating phrase names."""

from dataclasses import replace as amended
from datetime import datetime, timedelta

from msgspec.structs import replace

from wakeful.timing.days import Cycle, Days
from wakeful.timing.durations import Span
from wakeful.timing.phrases.clocks import times_of_day, window_of
from wakeful.timing.phrases.once import TIME_FACTS, Moment, Place, after, first_day, moment_of
from wakeful.timing.phrases.reading import Reading, plain_weekdays
from wakeful.timing.rules import Every, WallClock
from wakeful.timing.schedule import Schedule
from wakeful.timing.zones import DAY, HOUR, MINUTE, TICK, fixed_time, seconds_of_day

REPEATING_FACTS = {"repeats", "step", "period"}
_ONE_OFF_FACTS = {
    *("delay", "year", "next_at", "coming", "days_later"),
    *("days_ahead", "weeks_ahead", "months_ahead", "years_ahead"),
}
_DAY_FACTS = {"weekdays", "excluded", "monthdays", "nth", "months"}


def repeating(reading: Reading, place: Place) -> Schedule:
    reading = _with_implied_step(reading)
    if reading.stated() & _ONE_OFF_FACTS:
        reading.refuse(
            "both repeats and names one date. For a first or last day, write it as "
            f"{reading.example('every day at 9am starting tomorrow', '从明天开始每天9点')} or "
            f"{reading.example('every hour until friday', '每小时,直到周五')}."
        )
    start = moment_of(reading.start, place, untimed=0) if reading.start else None
    if start and start.at > place.now:
        place = place._replace(now=start.at - TICK)
    assumed: tuple[str, ...] = ()
    if reading.step:
        rule = _stepping(reading, reading.step, place, start)
    else:
        rule, assumed = _at_times(reading, place, start)
    begins = start.at if start and start.at > place.now else None
    until = end_of(reading.until, place) if reading.until else None
    if reading.lasting:
        if until:
            reading.refuse("gives two ends. Leave one out.")
        until = after(reading.lasting, begins or place.now, place.zone) - (TICK * bool(begins))
    return Schedule(
        rule, place.zone.key, reading.times, begins, until, place.calendar, assumed=assumed
    )


def end_of(reading: Reading, place: Place) -> datetime:
    """The last instant of an "until". A day with no time is taken in whole."""
    end = moment_of(reading, place, untimed=DAY - 1)
    return fixed_time(end.whole_day, DAY, place.zone) - TICK if end.whole_day else end.at


def _with_implied_step(reading: Reading) -> Reading:
    if reading.period and reading.period[1] == 0:
        reading.refuse("is too short. The shortest interval is 1 second.")
    if reading.past_the_hour is not None and not reading.step:
        if not reading.repeats:
            reading.refuse(f"names no hour. Add {reading.example('every hour', '每小时')}.")
        return amended(reading, step=Span(seconds=HOUR))
    if reading.step and reading.days_ahead is not None and not (reading.start or reading.until):
        day = Reading(reading.phrase, days_ahead=reading.days_ahead)
        return amended(reading, days_ahead=None, start=day, until=day)
    return reading


def _stepping(
    reading: Reading, step: Span, place: Place, start: Moment | None
) -> Every | WallClock:
    if step.duration < timedelta(seconds=1) and not step.months:
        reading.refuse("is too short. The shortest interval is 1 second.")
    if step.months or step.duration.microseconds:
        reading.refuse('is not a whole number of seconds. Write it like "every 90s".')
    if reading.stated() & (TIME_FACTS | {"per_period"}):
        reading.refuse(
            "gives both an interval and a time of day. Write it as "
            f"{reading.example('every 2 hours from 9am to 5pm', '9点到17点每2小时')} or "
            f"{reading.example('every 2 hours starting at 9am', '从9点开始每2小时')}."
        )
    seconds = int(step.duration.total_seconds())
    days = _days(reading, place, DAY)
    if not reading.window and reading.past_the_hour is None:
        return Every(seconds, start.at if start else place.now, days)
    first, last = window_of(reading) if reading.window else (0, DAY - 1)
    if reading.past_the_hour is not None:
        if seconds % HOUR or (DAY % seconds and not reading.window):
            reading.refuse("does not keep to one minute of the hour. Leave that part out.")
        first += (reading.past_the_hour * MINUTE - first) % HOUR
    if first + seconds > last:
        reading.refuse("has no room to repeat. Widen the hours, or name the one time.")
    return WallClock((first, min(last, first + DAY - 1)), days, seconds)


def _at_times(
    reading: Reading, place: Place, start: Moment | None
) -> tuple[Every | WallClock, tuple[str, ...]]:
    if reading.window:
        example = reading.example("every hour from 9am to 5pm", "9点到17点每小时")
        reading.refuse(f"does not say how often within those hours. Write it as {example}.")
    stated = reading.stated()
    unit, length = reading.period or ("day", 1)
    if not stated & (TIME_FACTS | _DAY_FACTS | {"start", "per_period"}):
        days_apart = length * {"day": 1, "week": 7}.get(unit, 0)
        if days_apart > 1:
            return Every(days_apart * DAY, place.now), (
                "No time was given, so it counts from now.",
            )
    if start:
        reading = _with_day_of_start(reading, start.at.astimezone(place.zone))
    dated = bool(reading.stated() & _DAY_FACTS) or length > 1
    times, assumed = times_of_day(reading, dated=dated)
    if not stated & TIME_FACTS:
        if start and not start.whole_day:
            times, assumed = (seconds_of_day(start.at.astimezone(place.zone)),), start.assumed
        elif reading.until and reading.until.clocks:
            reading.refuse("gives a time only for its end. Put the time to fire before the end.")
    if reading.per_period is not None:
        _check_count(reading, len(times) if unit == "day" else len(times) * _day_count(reading))
    return WallClock(times, _days(reading, place, times[-1])), assumed


def _with_day_of_start(reading: Reading, start: datetime) -> Reading:
    """With no day named, as in "every other week starting Monday", the start names it."""
    if reading.stated() & _DAY_FACTS or not reading.period:
        return reading
    match reading.period[0]:
        case "week":
            return amended(reading, weekdays=(start.weekday(),))
        case "month":
            return amended(reading, monthdays=(start.day,))
        case "year":
            return amended(reading, monthdays=(start.day,), months=(start.month,))
    return reading


def _day_count(reading: Reading) -> int:
    return len(plain_weekdays(reading.weekdays) or reading.monthdays or reading.nth)


def _check_count(reading: Reading, named: int) -> None:
    if named != reading.per_period:
        example = reading.example("twice a day at 9am and 5pm", "每天两次,9点和17点")
        reading.refuse(f"needs each of its {reading.per_period} times named, as in {example}.")


def _days(reading: Reading, place: Place, last_time: int) -> Days:
    unit, length = reading.period or (None, 1)
    _check_days(reading, unit, length)
    weekdays, months = reading.weekdays, reading.months
    if reading.excluded:
        weekdays = tuple(day for day in weekdays or range(7) if day not in reading.excluded)
        if not weekdays:
            reading.refuse("never fires: it leaves out every day.")
    if unit == "quarter":
        places = {*reading.monthdays, *(place for place, _ in reading.nth)}
        if places not in ({1}, {-1}) or months or length > 1:
            reading.refuse('is unclear about the month. Write "every 3 months on the 15th".')
        unit, months = None, (1, 4, 7, 10) if places == {1} else (3, 6, 9, 12)
    days = Days(months, reading.monthdays, () if len(weekdays) == 7 else weekdays, reading.nth)
    if unit is None or length == 1:
        return days
    anchor = first_day(days, last_time, place, place.today)
    return replace(days, cycle=Cycle(unit, length, anchor)) if anchor else days


def _check_days(reading: Reading, unit: str | None, length: int) -> None:
    in_month = reading.monthdays or reading.nth
    if any(not 1 <= abs(day) <= 31 for day in reading.monthdays) or any(
        place == 0 for place, _ in reading.nth
    ):
        reading.refuse("never fires: the days of a month run from 1 to 31.")
    ways = (reading.weekdays or reading.excluded, reading.monthdays, reading.nth)
    mixed_workdays = reading.excluded and reading.weekdays != plain_weekdays(reading.weekdays)
    if sum(map(bool, ways)) > 1 or mixed_workdays or (unit == "day" and length > 1 and any(ways)):
        reading.refuse("chooses its days in two ways. Keep one, or add a job for each.")
    needed = {
        "week": (reading.weekdays, "every week on monday", "每周一"),
        "month": (in_month, "every month on the 1st", "每月1号"),
        "quarter": (in_month, "first day of every quarter", "每季度第一天"),
        "year": (in_month and reading.months, "every year on march 15", "每年3月15日"),
    }
    if unit in needed and not needed[unit][0]:
        reading.refuse(f"does not say which day. Write it as {reading.example(*needed[unit][1:])}.")
