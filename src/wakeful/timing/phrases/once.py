"""The instant that a one-off phrase names."""

from datetime import date, datetime, timedelta
from itertools import islice, takewhile
from typing import NamedTuple
from zoneinfo import ZoneInfo

from wakeful.language import _
from wakeful.timing.days import EVERY_DAY, ONE_DAY, Days, month_length, workdays_on
from wakeful.timing.display import MONTH_NAMES, format_date, format_time
from wakeful.timing.durations import Span
from wakeful.timing.lunar import lunar_date
from wakeful.timing.phrases.clocks import is_bare, times_of_day, with_half_of_day
from wakeful.timing.phrases.holidays import with_holiday_dated
from wakeful.timing.phrases.reading import Place, Reading, refuse_ambiguous
from wakeful.timing.text import is_chinese
from wakeful.timing.zones import DAY, HOUR, fixed_time, seconds_of_day

SOON = timedelta(hours=3)
"""A bare hour may mean the evening if that is no further away than this."""
NEAR = timedelta(days=60)
"""When a holiday is no further away than this, "next" may mean the one after it."""

TIME_FACTS = {"clocks", "part", "grid"}
_DATE_FACTS = {"weekdays", "monthdays", "nth", "months", "year", "lunar", "holiday"}
_COUNTS = {"shift", "workdays"}
# The facts that can name one day together. Any other mixture says two things at once.
_WAYS_TO_NAME_A_DAY = (
    _DATE_FACTS - {"lunar", "holiday"} | {"days_ahead"},
    _DATE_FACTS,
    _DATE_FACTS - {"year"} | {"years_ahead"},
    {"weekdays", "monthdays", "nth", "months_ahead"},
    {"weekdays", "weeks_ahead"},
    {"weekdays", "days_later"},
    {"weekdays", "next_at", "coming"},
    _DATE_FACTS - {"weekdays", "year"} | {"next_at", "coming"},
    {"delay"},
)


class Moment(NamedTuple):
    at: datetime
    whole_day: date | None
    """The day, if the phrase gave no time in it."""
    assumed: tuple[str, ...] = ()


def moment_of(reading: Reading, place: Place, *, untimed: int | None = None) -> Moment:
    """The moment, which may be past. A day with no time is taken at `untimed`, if that is given."""
    reading = with_holiday_dated(reading, place)
    stated = reading.stated() - {"calendar"}
    about_day, timed = stated - TIME_FACTS, bool(stated & TIME_FACTS)
    _check_one_moment(reading, about_day, timed)
    if reading.delay and not timed:
        return Moment(after(reading.delay, place.now, place.zone), None)
    (time, *_), assumed = times_of_day(reading, dated=bool(about_day))
    if not timed and untimed is not None:
        time = untimed
    if not about_day:
        time %= DAY
    day = _counted_from(_day(reading, place, time), reading, place)
    if time >= DAY and reading.days_ahead == 0:
        _check_which_night(reading, place, time - DAY)
    return Moment(fixed_time(day, time, place.zone), None if timed else day, assumed)


def check_half_of_day(reading: Reading, place: Place) -> None:
    """Refuses a bare hour with no day if its evening reading is near: "at 11:30", said at 23:28."""
    if reading.stated() != {"clocks"} or not is_bare(clock := reading.clocks[0]):
        return
    written = int(clock.hour) * HOUR + clock.seconds
    evening = (written + DAY // 2) % DAY
    if fixed_time(_day(reading, place, evening), evening, place.zone) - place.now <= SOON:
        chinese = is_chinese(reading.phrase)
        meanings = (with_half_of_day(time, chinese=chinese) for time in (evening, written))
        refuse_ambiguous(reading.phrase, clock.where, *meanings)


def after(span: Span, start: datetime, zone: ZoneInfo) -> datetime:
    """Whole days and months keep the time on the clock; anything shorter is real time."""
    if span.months or span.days >= 1:
        local = start.astimezone(zone)
        day = _months_on(local.date(), int(span.months))
        day = day.replace(day=min(local.day, month_length(day))) + timedelta(days=span.days // 1)
        start = fixed_time(day, seconds_of_day(local), zone).replace(microsecond=local.microsecond)
    return start + timedelta(days=span.days % 1, seconds=span.seconds)


def first_day(days: Days, time: int, place: Place, earliest: date) -> date | None:
    """The first of these days on which the time is still to come."""
    ahead = days.starting(earliest, place.calendar)
    return next((day for day in ahead if fixed_time(day, time, place.zone) > place.now), None)


def _check_one_moment(reading: Reading, about_day: set[str], timed: bool) -> None:
    if not about_day and not timed:
        example = reading.example("at 9am", "早上9点")
        reading.refuse(_("{phrase} names no time. Write one like {example}."), example=example)
    several = (reading.clocks, reading.monthdays, reading.nth, reading.months)
    if any(len(part) > 1 for part in several) or (len(reading.weekdays) > 1 and not reading.coming):
        problem = _(
            "{phrase} names several times, and could mean once each or repeatedly. "
            "Add a job for each, or say how it repeats with {word}."
        )
        reading.refuse(problem, word=reading.example("every", "每"))
    part_of_a_day = reading.delay and (reading.delay.seconds or reading.delay.days % 1)
    named = about_day - _COUNTS
    # In "3 days after March 9 on Friday", either day could be the Friday.
    two_days = reading.delay or (reading.weekdays and (reading.monthdays or reading.holiday))
    counts_badly = about_day >= _COUNTS or (two_days and about_day & _COUNTS)
    unnamed = (reading.shift or (reading.workdays or 0) < 0) and not named
    if (
        not any(named <= way for way in _WAYS_TO_NAME_A_DAY)
        or (timed and part_of_a_day)
        or counts_badly
        or unnamed
    ):
        problem = _(
            "{phrase} does not name one moment. Write one like {example}, or say how it repeats."
        )
        reading.refuse(problem, example=reading.example("tomorrow at 9am", "明天9点"))
    in_month = named & {"months", "year", "months_ahead", "years_ahead"}
    no_month = named & {"year", "years_ahead"} and not reading.months
    no_day = in_month and not (reading.monthdays or reading.nth)
    if ((no_month or no_day) and not reading.holiday) or named == {"weeks_ahead"}:
        weekly = named == {"weeks_ahead"}
        examples = ("monday next week", "下周一") if weekly else ("March 15", "3月15日")
        problem = _("{phrase} names no day. Write one like {example}.")
        reading.refuse(problem, example=reading.example(*examples))


def _counted_from(day: date, reading: Reading, place: Place, sign: int = 1) -> date:
    """The day that is so long after the one named, or before it."""
    if span := reading.shift:
        month = _months_on(day, sign * int(span.months))
        day = month.replace(day=min(day.day, month_length(month))) + timedelta(sign * span.days)
    return workdays_on(day, sign * (reading.workdays or 0), place.country)


def _day(reading: Reading, place: Place, time: int) -> date:
    today = place.today
    if reading.delay:
        return after(reading.delay, place.now, place.zone).astimezone(place.zone).date()
    if reading.days_later is not None:
        return today + timedelta((reading.weekdays[0] - today.weekday()) % 7 + reading.days_later)
    if reading.weeks_ahead is not None:
        days_on = 7 * reading.weeks_ahead + reading.weekdays[0] - today.weekday()
        day = today + timedelta(days=days_on)
        days = Days(weekdays=reading.weekdays)
    elif reading.days_ahead is not None or reading.stated() - TIME_FACTS - {"calendar"} == {
        "workdays"
    }:
        day = today + timedelta(days=reading.days_ahead or 0)
        days = Days(reading.months, reading.monthdays, reading.weekdays, reading.nth)
    else:
        day = _search(reading, place, time)
        days = Days(weekdays=reading.weekdays)
    other_year = reading.year not in (None, day.year) and not reading.lunar
    if other_year or not days.includes(day, place.calendar):
        problem = _("{phrase} disagrees with itself: that day is {date}. Give one of them.")
        reading.refuse(problem, date=format_date(day))
    if reading.next_at and (meanings := _meanings_of_next(reading, place, day)):
        refuse_ambiguous(reading.phrase, reading.next_at, *meanings)
    return day


def _meanings_of_next(reading: Reading, place: Place, day: date) -> tuple[str, ...]:
    """Both days that "next Friday" or "next Easter" could be, if `day` is near enough for doubt."""
    today = place.today
    if not reading.weekdays:
        later = _dates(reading).starting(day + ONE_DAY, place.calendar)
        return tuple(map(str, (day, *islice(later, 1)))) if day - today <= NEAR else ()
    # On a Sunday people also disagree about which week it is.
    this_week = day.weekday() > today.weekday() or (today.weekday() == 6 != day.weekday())
    return (_spelled(day), _spelled(day + timedelta(days=7))) if this_week else ()


def _dates(reading: Reading) -> Days:
    return Days(
        reading.months,
        reading.monthdays,
        nth=reading.nth,
        lunar=reading.lunar,
        holiday=reading.holiday,
    )


def _search(reading: Reading, place: Place, time: int) -> date:
    today, days = place.today, _dates(reading)
    if reading.months_ahead is not None:
        month = _months_on(today, reading.months_ahead)
        dates = (month.replace(day=number + 1) for number in range(month_length(month)))
        day = next((day for day in dates if days.includes(day, place.calendar)), None)
    elif reading.year or reading.years_ahead is not None:
        day = _in_year(reading, days, place, time)
    elif days == EVERY_DAY:
        days = Days(weekdays=reading.weekdays)
        day = first_day(days, time, place, today + ONE_DAY if reading.coming else today)
    else:
        # Today's date with an hour that has passed is a slip, not a plan for next year.
        yearly = reading.months or reading.holiday
        # Several days off in a row count on to the same working day, so the search starts early.
        early = timedelta(days=14 if reading.stated() & _COUNTS else 0)
        for day in days.starting(_counted_from(today, reading, place, -1) - early, place.calendar):
            if reading.coming and day <= today:
                continue
            on = _counted_from(day, reading, place)
            if on >= today and (yearly or fixed_time(on, time, place.zone) > place.now):
                return day
        day = None
    return day or reading.refuse(_("{phrase} never runs: there is no such day."))


def _in_year(reading: Reading, days: Days, place: Place, time: int) -> date | None:
    """With a lunar date the year may be solar or lunar, and the two differ around New Year."""
    today, ahead = place.today, reading.years_ahead or 0
    year = reading.year or today.year + ahead
    near = days.starting(date(year - days.lunar, 1, 1), place.calendar)
    found = list(takewhile(lambda day: day.year <= year + days.lunar, near))
    if days.lunar:
        lunar_year = reading.year or lunar_date(today).year + ahead
        found = [day for day in found if day.year == year or lunar_date(day).year == lunar_year]
    coming = [day for day in found if day >= today]
    if days.lunar and len(coming) > 1:
        meanings = (f"{_counted_from(day, reading, place)} {format_time(time)}" for day in coming)
        refuse_ambiguous(reading.phrase, (0, len(reading.phrase)), *meanings)
    return next(iter(coming or found), None)


def _check_which_night(reading: Reading, place: Place, time: int) -> None:
    """Said at 00:30, "tonight at 1" may be half an hour away or a day and half an hour."""
    if fixed_time(place.today, time, place.zone) > place.now:
        days = place.today, place.today + ONE_DAY
        meanings = (f"{day} {format_time(time)}" for day in days)
        refuse_ambiguous(reading.phrase, (0, len(reading.phrase)), *meanings)


def _months_on(day: date, months: int) -> date:
    """The first day of a later month."""
    year, month = divmod(day.year * 12 + day.month - 1 + months, 12)
    return date(year, month + 1, 1)


def _spelled(day: date) -> str:
    return f"{day.day} {MONTH_NAMES[day.month - 1]}"
