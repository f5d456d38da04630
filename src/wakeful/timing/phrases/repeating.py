"""The schedule that a repeating phrase names."""

from dataclasses import replace as amended
from datetime import datetime, timedelta

from msgspec.structs import replace

from wakeful.language import N_, _
from wakeful.timing.days import Cycle, Days
from wakeful.timing.durations import Span
from wakeful.timing.phrases.clocks import times_of_day, window_of
from wakeful.timing.phrases.holidays import with_holiday_dated
from wakeful.timing.phrases.once import TIME_FACTS, Moment, after, first_day, moment_of
from wakeful.timing.phrases.reading import Place, Reading, plain_weekdays
from wakeful.timing.rules import Every, WallClock
from wakeful.timing.schedule import Schedule
from wakeful.timing.text import is_chinese
from wakeful.timing.zones import DAY, HOUR, MINUTE, TICK, fixed_time, seconds_of_day

REPEATING_FACTS = {"repeats", "step", "period"}
_ONE_OFF_FACTS = {
    *("delay", "year", "next_at", "coming", "days_later"),
    *("days_ahead", "weeks_ahead", "months_ahead", "years_ahead"),
}
_DAY_FACTS = {"weekdays", "excluded", "monthdays", "nth", "months", "nearest", "holiday"}


def repeating(reading: Reading, place: Place) -> Schedule:
    reading = _with_implied_step(with_holiday_dated(reading, place))
    if reading.workdays is not None:
        reading.refuse(_("{phrase} cannot repeat a count of working days. Count days instead."))
    if reading.stated() & _ONE_OFF_FACTS:
        problem = _(
            "{phrase} both repeats and names one date. "
            "For a first or last day, write it with {starting} or {until}."
        )
        starting, until_word = (
            reading.example("starting", "从…开始"),
            reading.example("until", "直到"),
        )
        reading.refuse(problem, starting=starting, until=until_word)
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
            reading.refuse(_("{phrase} gives two ends. Leave one out."))
        until = after(reading.lasting, begins or place.now, place.zone) - (TICK * bool(begins))
    return Schedule(
        rule, place.zone.key, reading.times, begins, until, place.calendar, reading.hours, assumed
    )


def end_of(reading: Reading, place: Place) -> datetime:
    """The last instant of an "until". A day with no time is taken in whole."""
    end = moment_of(reading, place, untimed=DAY - 1)
    return fixed_time(end.whole_day, DAY, place.zone) - TICK if end.whole_day else end.at


def _with_implied_step(reading: Reading) -> Reading:
    if reading.period and reading.period[1] == 0:
        reading.refuse(_("{phrase} is too short. The shortest interval is 1 second."))
    if (step := reading.step) and step.months and not (step.duration or reading.period):
        spans = reading.spans | {"period": reading.spans["step"]}
        return amended(reading, step=None, period=("month", int(step.months)), spans=spans)
    if reading.past_the_hour is not None and not reading.step:
        if not reading.repeats:
            example = reading.example("every hour", "每小时")
            reading.refuse(_("{phrase} names no hour. Add one, or {example}."), example=example)
        return amended(reading, step=Span(seconds=HOUR))
    if reading.step and reading.days_ahead is not None and not (reading.start or reading.until):
        day = Reading(reading.phrase, days_ahead=reading.days_ahead)
        return amended(reading, days_ahead=None, start=day, until=day)
    return reading


def _stepping(
    reading: Reading, step: Span, place: Place, start: Moment | None
) -> Every | WallClock:
    if step.duration < timedelta(seconds=1) and not step.months:
        reading.refuse(_("{phrase} is too short. The shortest interval is 1 second."))
    if step.months or step.duration.microseconds:
        reading.refuse(_("{phrase} is not a whole number of seconds."))
    if reading.stated() & (TIME_FACTS | {"per_period"}):
        if len(reading.clocks) == 1 and not reading.stated() & {"start", "part", "per_period"}:
            begin, end = reading.spans["clocks"]
            time, rest = reading.phrase[begin:end], reading.phrase[:begin] + reading.phrase[end:]
            english = f"{' '.join(rest.split())} starting {time}"
            hint = f"从{time}开始{rest}" if is_chinese(reading.phrase) else english
            reading.offer(_("{phrase} gives both an interval and a time of day."), hint)
        reading.refuse(
            _("{phrase} gives both an interval and a time of day. Give one, or a range of hours.")
        )
    seconds = int(step.duration.total_seconds())
    days = _days(reading, place, DAY)
    if not reading.stated() & {"window", "past_the_hour", "on_the_clock"}:
        return Every(seconds, start.at if start else place.now, days)
    first, last = window_of(reading) if reading.window else (0, DAY - 1)
    if reading.past_the_hour is not None:
        if seconds % HOUR or (DAY % seconds and not reading.window):
            reading.refuse(
                _("{phrase} does not keep to one minute of the hour. Leave that part out.")
            )
        first += (reading.past_the_hour * MINUTE - first) % HOUR
    if first + seconds > last:
        reading.refuse(_("{phrase} has no room to repeat. Widen the hours, or name the one time."))
    return WallClock((first, min(last, first + DAY - 1)), days, seconds)


def _at_times(
    reading: Reading, place: Place, start: Moment | None
) -> tuple[Every | WallClock, tuple[str, ...]]:
    if reading.window:
        hint = reading.adding("window", "every hour", "每小时")
        reading.offer(_("{phrase} does not say how often within those hours."), hint)
    stated = reading.stated()
    if reading.on_the_clock or (reading.grid and stated & {"clocks", "part"}):
        reading.refuse(_("{phrase} gives its times in two ways. Keep one, or add a job for each."))
    unit, length = reading.period or ("day", 1)
    if not stated & (TIME_FACTS | _DAY_FACTS | {"start", "per_period", "shift"}):
        days_apart = length * {"day": 1, "week": 7}.get(unit, 0)
        if days_apart > 1:
            return Every(days_apart * DAY, place.now), (
                N_("No time was given, so it counts from now."),
            )
    if start:
        reading = _with_day_of_start(reading, start.at.astimezone(place.zone))
    dated = bool(reading.stated() & _DAY_FACTS) or length > 1
    times, assumed = times_of_day(reading, dated=dated)
    if not stated & TIME_FACTS:
        if start and not start.whole_day:
            times, assumed = (seconds_of_day(start.at.astimezone(place.zone)),), start.assumed
        elif reading.until and reading.until.clocks:
            reading.refuse(
                _("{phrase} gives a time only for its end. Put the time to run before the end.")
            )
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
        problem = _(
            "{phrase} needs each of its {count} times named. Add the days or the times of day."
        )
        reading.refuse(problem, count=reading.per_period)


def _days(reading: Reading, place: Place, last_time: int) -> Days:
    unit, length = reading.period or (None, 1)
    _check_days(reading, unit, length)
    _check_day_is_named(reading, unit)
    weekdays, months = reading.weekdays, reading.months
    if reading.excluded:
        weekdays = tuple(day for day in weekdays or range(7) if day not in reading.excluded)
        if not weekdays:
            reading.refuse(_("{phrase} never runs: it leaves out every day."))
    if unit == "quarter":
        unit, months = None, _months_of_quarters(reading, length)
    days = Days(
        months,
        reading.monthdays,
        () if len(weekdays) == 7 else weekdays,
        reading.nth,
        either=reading.matching == "either",
        nearest=reading.nearest,
        lunar=reading.lunar,
        holiday=reading.holiday,
        shift=int(reading.shift.days) if reading.shift else 0,
    )
    if unit is None or length == 1:
        return days
    first = first_day(days, last_time, place, place.today)
    return (
        replace(days, cycle=Cycle(unit, length, first - timedelta(days.shift))) if first else days
    )


def _months_of_quarters(reading: Reading, length: int) -> tuple[int, ...]:
    places = {*reading.monthdays, *(each[0] for each in reading.nth)}
    if places not in ({1}, {-1}) or reading.months or length > 1:
        (start, end), count = reading.spans["period"], 3 * length
        period = f"每{count}个月" if is_chinese(reading.phrase) else f"every {count} months"
        hint = reading.phrase[:start] + period + reading.phrase[end:]
        reading.offer(_("{phrase} is unclear about the month."), hint)
    return (1, 4, 7, 10) if places == {1} else (3, 6, 9, 12)


def _check_days(reading: Reading, unit: str | None, length: int) -> None:
    if any(not 1 <= abs(day) <= 31 for day in reading.monthdays + reading.nearest) or any(
        each[0] == 0 for each in reading.nth
    ):
        reading.refuse(_("{phrase} never runs: the days of a month run from 1 to 31."))
    by_date = reading.monthdays or reading.nearest or reading.holiday
    ways = sum(map(bool, (reading.weekdays or reading.excluded, by_date, reading.nth)))
    mixed_workdays = reading.excluded and reading.weekdays != plain_weekdays(reading.weekdays)
    if reading.lunar or reading.holiday:
        clashes = ways > 1 or reading.matching or unit not in (None, "month", "year")
    else:
        clashes = ways < 2 and len(reading.nth) < 2 if reading.matching else ways > 1
    if clashes or mixed_workdays or (unit == "day" and length > 1 and ways):
        reading.refuse(_("{phrase} chooses its days in two ways. Keep one, or add a job for each."))
    if reading.shift and (reading.shift.months or not ways):
        reading.refuse(_("{phrase} must count days or weeks from a day that it names."))
    if reading.lunar and (length > 1 or min(reading.months, default=1) < 0):
        reading.refuse(
            _(
                "{phrase} cannot repeat. "
                "A lunar date repeats every month, or every year in its ordinary month."
            )
        )


def _check_day_is_named(reading: Reading, unit: str | None) -> None:
    in_month = reading.monthdays or reading.nth or reading.nearest
    if reading.holiday:
        return
    if unit == "week" and not reading.weekdays:
        hint = reading.adding("period", "on monday", "的周一")
    elif unit == "quarter" and not in_month:
        hint = reading.adding("period", "on the first day", "的第一天")
    elif unit == "year" and not reading.months:
        words = ("in march", "3月的") if in_month else ("on march 15", "的3月15日")
        hint = reading.adding("period", *words)
    elif unit in ("month", "year") and not in_month:
        hint = reading.adding("months" if reading.months else "period", "on the 1st", "的1号")
    else:
        return
    reading.offer(_("{phrase} does not say which day."), hint)
