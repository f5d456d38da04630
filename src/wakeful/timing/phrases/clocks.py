"""Which time of day a written hour means, as seconds from the start of the day named."""

from typing import NoReturn

from wakeful.language import N_, _
from wakeful.timing.display import format_time
from wakeful.timing.phrases.reading import Clock, Part, Reading, ordered, refuse_ambiguous
from wakeful.timing.text import is_chinese, quote
from wakeful.timing.zones import DAY, HOUR

# The hours that each part of the day holds. A night runs on past 24:00.
_HOURS: dict[Part, range] = {
    "am": range(12),
    "pm": range(12, 24),
    "dawn": range(8),
    "morning": range(12),
    "noon": range(10, 15),
    "afternoon": range(12, 24),
    "evening": range(16, 25),
    "night": range(17, 29),
    "late": range(19, 30),
    "midnight": range(23, 27),
    "next day": range(24, 48),
}
_USUAL_HOUR: dict[Part | None, int] = {
    None: 9,
    "morning": 9,
    "noon": 12,
    "afternoon": 15,
    "evening": 18,
    "night": 20,
}
# These are stored with the job, and translated when they are shown.
_ASSUMED = {
    9: N_("No time was given, so it is 09:00."),
    15: N_("No time was given, so it is 15:00."),
    18: N_("No time was given, so it is 18:00."),
    20: N_("No time was given, so it is 20:00."),
}


def times_of_day(reading: Reading, *, dated: bool) -> tuple[tuple[int, ...], tuple[str, ...]]:
    """The times, and what had to be assumed. `dated` says that it matters which day they are on."""
    if reading.grid:
        return reading.grid, ()
    if reading.clocks:
        return ordered(_in_order(reading, reading.clocks, dated)), ()
    if reading.part == "midnight" and not dated:
        return (0,), ()
    if reading.part not in _USUAL_HOUR:
        example = reading.example("at 02:00", "凌晨2点")
        reading.refuse(_("{phrase} needs an hour, as in {example}."), example=example)
    hour = _USUAL_HOUR[reading.part]
    return (hour * HOUR,), (_ASSUMED[hour],) if hour in _ASSUMED else ()


def window_of(reading: Reading) -> tuple[int, int]:
    start, end = _in_order(reading, reading.window, dated=False)
    start, end = start % DAY, end % DAY or DAY
    if end <= start < 13 * HOUR and is_bare(reading.window[1]):
        _refuse_half_of_day(reading, reading.window[1])
    if start == end:
        reading.refuse(_("{phrase} ends as it starts. Give two different times."))
    return start, end if end > start else end + DAY


def _in_order(reading: Reading, clocks: tuple[Clock, ...], dated: bool) -> list[int]:
    times: list[int] = []
    carried: Part | None = None
    for index, clock in enumerate(clocks):
        time = _marked(reading, clock, dated)
        if time is None and carried and is_bare(clock):
            # In 下午3点和5点 the afternoon covers both, but in 上午9点和3点 the morning does not.
            time = _within(clock, carried)
            if time is not None and time <= times[-1]:
                _refuse_half_of_day(reading, clock)
        if time is None:
            time = _unmarked(reading, clock, clocks[index + 1 :])
        times.append(time if time >= 0 or dated else time + DAY)
        carried = clock.part or carried
    if min(times) < 0:
        reading.refuse(
            _("{phrase} falls on the day before. Write that day, and the time as 23:45.")
        )
    return times


def _marked(reading: Reading, clock: Clock, dated: bool) -> int | None:
    """The time, if a part of the day says which it is."""
    parts = [part for part in (reading.part, clock.part) if part]
    if not parts:
        return None
    if clock.hour == "12":
        if parts == ["morning"]:
            _refuse_half_of_day(reading, clock)
        if parts in (["midnight"], ["dawn"]) and dated and clock.seconds == 0:
            refuse_ambiguous(reading.phrase, clock.where, "00:00", "24:00")
    time, *others = (_within(clock, part) for part in parts)
    if time is None or any(other is None or (other - time) % DAY for other in others):
        problem = _(
            "{phrase} has {time}, which does not fit that part of the day. "
            "Write a time from 00:00 to 24:00."
        )
        reading.refuse(problem, time=quote(reading.phrase[slice(*clock.where)]))
    if parts in (["late"], ["midnight"]) and time > DAY and dated and reading.days_ahead != 0:
        # The middle of the night touches both ends of a day.
        early = format_time(time - DAY)
        late = f"晚上{early}" if is_chinese(reading.phrase) else f"{early} at night"
        refuse_ambiguous(reading.phrase, clock.where, early, late)
    return time


def _within(clock: Clock, part: Part) -> int | None:
    hour = int(clock.hour)
    if hour > 24 or (hour == 0 and part in ("pm", "noon", "afternoon")):
        return None
    dial = 12 if hour <= 12 and part != "next day" else 24
    fitting = (h * HOUR + clock.seconds for h in _HOURS[part] if (h - hour) % dial == 0)
    return None if hour == 24 and part in ("am", "morning", "dawn") else next(fitting, None)


def _unmarked(reading: Reading, clock: Clock, later: tuple[Clock, ...]) -> int:
    hour = int(clock.hour)
    if hour * HOUR + clock.seconds > DAY:
        problem = _(
            "{phrase} has {time}, which is not a time of day. Write a time from 00:00 to 24:00."
        )
        reading.refuse(problem, time=quote(reading.phrase[slice(*clock.where)]))
    # The "pm" of "8 and 10pm" may or may not reach back to the 8.
    reached = any(other.part == "pm" and hour < int(other.hour) < 12 for other in later)
    if is_bare(clock) and (hour <= 6 or reached):
        _refuse_half_of_day(reading, clock)
    return hour * HOUR + clock.seconds


def is_bare(clock: Clock) -> bool:
    return clock.part is None and not clock.hour.startswith("0") and int(clock.hour) <= 12


def with_half_of_day(time: int, *, chinese: bool) -> str:
    """A time on the 12-hour clock, such as 11:30pm or 晚上11:30."""
    hour, rest = divmod(time, HOUR)
    dial = format_time((hour % 12 or 12) * HOUR + rest).removeprefix("0")
    if chinese:
        return ("中午" if hour == 12 else "上午" if 0 < hour < 12 else "晚上") + dial
    return dial + ("am" if hour < 12 else "pm")


def _refuse_half_of_day(reading: Reading, clock: Clock) -> NoReturn:
    early = (int(clock.hour) * HOUR + clock.seconds) % (12 * HOUR)
    refuse_ambiguous(
        reading.phrase, clock.where, format_time(early), format_time(early + 12 * HOUR)
    )
