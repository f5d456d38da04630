"""From a phrase in either language to a schedule."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from functools import lru_cache

from msgspec.structs import replace

from wakeful.errors import Refused
from wakeful.language import N_, _
from wakeful.timing.calendars import check_calendar, holiday_names, is_estimated
from wakeful.timing.days import WORKDAY
from wakeful.timing.display import format_time
from wakeful.timing.durations import span_in
from wakeful.timing.hints import Ambiguous, every
from wakeful.timing.phrases.chinese_spelling import check_which_calendar
from wakeful.timing.phrases.holidays import CALENDAR, with_holiday_dated
from wakeful.timing.phrases.once import check_half_of_day, moment_of
from wakeful.timing.phrases.reading import NotUnderstood, Place, Reading
from wakeful.timing.phrases.repeating import REPEATING_FACTS, end_of, repeating
from wakeful.timing.rules import Once
from wakeful.timing.schedule import Schedule
from wakeful.timing.text import is_chinese, quote
from wakeful.timing.zones import seconds_of_day, zone_of

_CHINA = {"Asia/Shanghai", "Asia/Urumqi", "Asia/Chongqing", "Asia/Harbin", "PRC"}
_NO_COUNTRY = {"UTC", "Etc/UTC", "Etc/GMT-8"}
_FOLLOWS_CHINA = N_(
    "Working days follow China's calendar (CN): public holidays are skipped, and make-up workdays "
    'count. For plain Monday to Friday, write "weekdays".'
)
_ESTIMATED = N_("The date of that holiday is an estimate until it is announced.")


def phrase_schedule(
    text: str,
    now: datetime,
    tz: str,
    calendar: str | None,
    default_calendar: str | None,
    just_said: bool,
) -> Schedule:
    def read(phrase: str) -> Schedule:
        return _schedule(phrase, now, tz, calendar, default_calendar, just_said)

    try:
        return read(text)
    except Ambiguous as error:
        raise Ambiguous(error.problem, [_whole(hint, read) for hint in error.phrases]) from None


def _whole(hint: str, read: Callable[[str], Schedule]) -> str:
    """A hint may settle one thing and still lack another, such as the day of the month."""
    with suppress(Refused):
        try:
            read(hint)
        except Ambiguous as error:
            return error.phrases[0] if len(error.phrases) == 1 else hint
    return hint


def _schedule(
    text: str,
    now: datetime,
    tz: str,
    calendar: str | None,
    default_calendar: str | None,
    just_said: bool,
) -> Schedule:
    _check_not_a_length(text)
    if just_said:
        check_which_calendar(text)
    reading = _read_with_holidays(text, calendar or default_calendar, now.year)
    place, assumed = _place(reading, now, tz, calendar, default_calendar)
    reading = with_holiday_dated(reading, place)
    if reading.holiday and is_estimated(reading.holiday, reading.year or now.year + 1):
        assumed += (_ESTIMATED,)
    if reading.stated() & REPEATING_FACTS:
        schedule = repeating(reading, place)
        return replace(schedule, assumed=schedule.assumed + assumed)
    moment = moment_of(reading, place)
    if just_said:
        check_half_of_day(reading, place)
    return Schedule(Once(moment.at), tz, calendar=place.calendar, assumed=moment.assumed + assumed)


def phrase_end(text: str, now: datetime, tz: str, calendar: str | None) -> datetime:
    reading = _read_with_holidays(text, calendar, now.year)
    return end_of(reading, _place(reading, now, tz, calendar, None)[0])


def _check_not_a_length(text: str) -> None:
    # 29日 is a date, though 29日后 counts days.
    if span_in(text) and not text.endswith("日"):
        problem = _("{phrase} could mean once or repeatedly.").format(phrase=quote(text))
        raise Ambiguous(problem, [f"{text}后" if is_chinese(text) else f"in {text}", every(text)])


def _place(
    reading: Reading, now: datetime, tz: str, calendar: str | None, setting: str | None
) -> tuple[Place, tuple[str, ...]]:
    """Also says if China's calendar was assumed."""
    if reading.calendar and calendar not in (None, reading.calendar):
        reading.refuse(_("{phrase} already names a calendar. Leave out --calendar."))
    calendar = calendar or reading.calendar
    parts = [part for part in (reading, reading.start, reading.until) if part]
    kinds = (*reading.weekdays, *(each[1] for each in reading.nth))
    workdays = WORKDAY in kinds or reading.workdays is not None
    counts = any(part.workdays is not None or part.holiday_name for part in parts)
    in_china = tz in _CHINA or (tz in _NO_COUNTRY and is_chinese(reading.phrase))
    told = calendar or (check_calendar(setting) if setting and (workdays or counts) else None)
    country = told or ("CN" if in_china else None)
    if workdays:
        calendar = country
    elif reading.holiday_name:
        # The calendar is there to date the holiday, not to skip it as a day off.
        calendar = None
    assumed = (_FOLLOWS_CHINA,) if workdays and in_china and not told else ()
    return Place(now, zone_of(tz), calendar, country), assumed


def with_fixed_start(text: str, start: datetime | None, tz: str) -> str:
    """A repeating phrase that names its start by date, if it has one, and names no end."""
    clauses = list(_read(text).undated)
    if start:
        local = start.astimezone(zone_of(tz))
        seconds = seconds_of_day(local)
        moment = f"{local.date()} {format_time(seconds)}" if seconds else str(local.date())
        clauses.append(f"从{moment}开始" if is_chinese(text) else f"starting {moment}")
    return ("," if is_chinese(text) else " ").join(clauses)


def _read_with_holidays(text: str, calendar: str | None, year: int) -> Reading:
    """A calendar's names are slow to load, so only words that are otherwise unknown need them."""
    try:
        return _read(text)
    except NotUnderstood:
        named = re.search(CALENDAR, text)
        if is_chinese(text) or not (code := named[1] if named else calendar):
            raise
    return _read(text, tuple(holiday_names(check_calendar(code), year)))


@lru_cache(maxsize=1024)
def _read(text: str, holidays: tuple[str, ...] = ()) -> Reading:
    # Each grammar takes a while to compile, and most people need one.
    if is_chinese(text):
        from wakeful.timing.phrases import chinese

        return chinese.read(text)
    from wakeful.timing.phrases import english

    return english.read(text, holidays)
