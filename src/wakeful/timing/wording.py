"""Recurrences in the reader's language. Cron and phrases that fire alike read alike.

The Chinese grammar reads every description that is made here.
"""

from collections.abc import Callable, Sequence
from datetime import timedelta
from functools import lru_cache
from itertools import groupby, pairwise

from wakeful.language import N_, _, language, ngettext, pgettext
from wakeful.timing.calendars import SHARED_HOLIDAYS, Holiday
from wakeful.timing.days import ANY_WEEKDAY, EVERY_DAY, MONDAY_TO_FRIDAY, WORKDAY, Cycle, Days
from wakeful.timing.display import (
    MONTH_NAMES,
    WEEKDAY_NAMES,
    alternatives,
    format_duration,
    format_time,
    listed,
)
from wakeful.timing.lunar import SOLAR_TERMS
from wakeful.timing.pattern import Pattern
from wakeful.timing.rules import Cron
from wakeful.timing.zones import DAY, HOUR, MINUTE

MAX_LISTED_TIMES = 4
_DATES = (N_("{day}th"), N_("{day}st"), N_("{day}nd"), N_("{day}rd"))
_LATER_PLACES = (N_("{place}th"), N_("{place}st"), N_("{place}nd"), N_("{place}rd"))
_EVERY = {
    1: N_("every second"),
    MINUTE: N_("every minute"),
    HOUR: N_("every hour"),
    DAY: N_("every 24 hours"),
}


def interval(seconds: int, days: Days, calendar: str | None) -> str:
    if days == EVERY_DAY:
        return _every(seconds)
    # "Every 2 days on Monday" would choose its days in two ways.
    whole_days = seconds > DAY and seconds % DAY == 0
    every = (
        _("every {count} hours").format(count=seconds // HOUR) if whole_days else _every(seconds)
    )
    return _("{every} {days}").format(every=every, days=_days_in_words(days, calendar))


def pattern(compiled: Pattern, calendar: str | None) -> str:
    return _pattern(compiled, calendar, language())


@lru_cache(maxsize=1024)
def _pattern(compiled: Pattern, calendar: str | None, _language: str) -> str:
    times, daily = compiled.times, compiled.days == EVERY_DAY
    text, says_every = None, False
    if len(times) > MAX_LISTED_TIMES:
        text, says_every = _steps(times, daily), True
        if not text:
            text, says_every = _grid(times)
    if text and daily and says_every:
        return text
    text = text or pgettext("schedule", "at {times}").format(times=listed(map(_time, times)))
    return _("{times} {days}").format(times=text, days=_days_in_words(compiled.days, calendar))


def day_notes(days: Days, calendar: str | None) -> list[str]:
    notes = []
    if days.follows_calendar and calendar is None:
        notes.append(
            _(
                "No calendar is set, so working days are Monday to Friday, holidays included. "
                "To follow a country's holidays, add --calendar with its code, such as CN or US."
            )
        )
    if days.lunar:
        if days.months:
            notes.append(_("In a year with a leap month, it runs in the ordinary month only."))
        else:
            notes.append(_("It runs in leap months too."))
        if 30 in days.monthdays:
            notes.append(_("In a lunar month with no 30th, it runs on the 29th."))
        return notes
    shortest = min({2: 28, 4: 30, 6: 30, 9: 30, 11: 30}.get(m, 31) for m in days.months or [2])
    if (latest := max((0, *days.monthdays, *days.nearest))) > shortest:
        note = _(
            "A month with no {day} has no run for that day. "
            'For the end of each month, write "last day of every month".'
        )
        notes.append(note.format(day=_day_of_month(latest)))
    return notes


def cron_notes(rule: Cron, days: Days) -> list[str]:
    if days.either:
        note = _(
            "Day of month and weekday are both set, so it runs on days that match either. "
            "For days that match both, use --days-match all."
        )
    elif not all(_day_sides(days, None)):
        return []
    elif rule.all_days:
        note = _(
            "Day of month and weekday are both set, and it runs only on days that match both. "
            "For days that match either, use --days-match any."
        )
    else:
        note = _(
            "Day of month and weekday are both set, and it runs only on days that match both. "
            "For days that match either, write both fields without a star."
        )
    return [note]


def _every(seconds: int) -> str:
    if seconds in _EVERY:
        return _(_EVERY[seconds])
    length = format_duration(timedelta(seconds=seconds))
    return pgettext("schedule", "every {length}").format(length=length)


def _time(seconds: int) -> str:
    if seconds <= DAY:
        return format_time(seconds)
    return _("{time} (next day)").format(time=format_time(seconds - DAY))


def _steps(times: Sequence[int], wraps: bool) -> str | None:
    """Evenly spaced times, as a step and a window."""
    gaps = [b - a for a, b in pairwise((*times, times[0] + DAY))]
    step = min(gaps)
    breaks = [index for index, gap in enumerate(gaps) if gap != step]
    if not breaks and times[0] == 0 and HOUR % step == 0:
        form = _("every hour on the hour") if step == HOUR else _("{every} on the clock")
        return form.format(every=_every(step))
    if not breaks and step == HOUR and times[0] < HOUR:
        minute, second = divmod(times[0], MINUTE)
        form = _("every hour at :{minute}:{second}") if second else _("every hour at :{minute}")
        return form.format(minute=f"{minute:02}", second=f"{second:02}")
    last = breaks[0] if breaks else len(times) - 1
    if len(breaks) > 1 or (last != len(times) - 1 and not wraps):
        return None
    start, end = _time(times[(last + 1) % len(times)]), _time(times[last])
    return _("{every} from {start} to {end}").format(every=_every(step), start=start, end=end)


def _grid(times: Sequence[int]) -> tuple[str | None, bool]:
    """Times that are the same in each of their hours, as cron's are, and if that says "every"."""
    hours = sorted({time // HOUR for time in times})
    minutes = sorted({time % HOUR // MINUTE for time in times})
    seconds = sorted({time % MINUTE for time in times})
    if len(hours) * len(minutes) * len(seconds) != len(times) or len(times) == len(hours):
        return None, False
    fields = [
        (hours, HOUR, ngettext("hour {numbers}", "hours {numbers}", len(hours))),
        (minutes, MINUTE, ngettext("minute {numbers}", "minutes {numbers}", len(minutes))),
        (seconds, 1, ngettext("second {numbers}", "seconds {numbers}", len(seconds))),
    ]
    text, wholes = "", []
    for numbers, unit, form in fields[: 2 if seconds == [0] else 3]:
        wholes.append(len(numbers) == (24 if unit == HOUR else 60))
        part = _every(unit) if wholes[-1] else form.format(numbers=listed(_runs(numbers, str)))
        text = _("{part} of {whole}").format(part=part, whole=text) if text else part
    at = text if wholes[-1] else pgettext("schedule", "at {times}").format(times=text)
    return at, any(wholes)


def _days_in_words(days: Days, calendar: str | None) -> str:
    if days.shift:
        form = _("{length} after {days}") if days.shift > 0 else _("{length} before {days}")
        length = format_duration(timedelta(days=days.shift))
        return form.format(length=length, days=_chosen(days, calendar))
    if days.monthdays or days.nth or days.nearest or days.holiday or days.weekdays:
        return pgettext("schedule", "on {days}").format(days=_chosen(days, calendar))
    return _in_months(_cycle(days.cycle) if days.cycle else _("every day"), days)


def _day_sides(days: Days, calendar: str | None) -> tuple[list[str], list[str]]:
    """The names of the days that are chosen by date, and of those chosen by weekday."""
    by_date = _runs([day for day in days.monthdays if day > 0], _day_of_month)
    by_date[:1] = [pgettext("day of the month", "the {day}").format(day=d) for d in by_date[:1]]
    by_date += [_("the {place} day").format(place=_place(d)) for d in days.monthdays if d < 0]
    by_date += [
        _("the weekday nearest the {day}").format(day=_day_of_month(d)) for d in days.nearest
    ]
    if WORKDAY in days.weekdays and calendar:
        by_weekday = [_("{calendar} working days").format(calendar=calendar)]
    else:
        weekdays = MONDAY_TO_FRIDAY if WORKDAY in days.weekdays else days.weekdays
        by_weekday = _runs(weekdays, lambda day: _(WEEKDAY_NAMES[day]))
    for place, kind in days.nth:
        side = by_date if kind >= ANY_WEEKDAY else by_weekday
        side.append(_("the {place} {kind}").format(place=_place(place), kind=_kind(kind, calendar)))
    return by_date, by_weekday


def _runs(numbers: Sequence[int], name: Callable[[int], str]) -> list[str]:
    """Names for sorted numbers, with three or more in a row as a range."""
    parts, span = [], pgettext("range", "{first} to {last}")
    for _key, group in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0]):
        run = [name(pair[1]) for pair in group]
        parts += [span.format(first=run[0], last=run[-1])] if len(run) > 2 else run
    return parts


def _day_of_month(number: int) -> str:
    return _(_DATES[_ending(number)]).format(day=number)


def _chosen(days: Days, calendar: str | None) -> str:
    if days.holiday:
        cycle = _cycle(days.cycle) if days.cycle else _("every year")
        return _("{days} {cycle}").format(days=_holiday(days.holiday), cycle=cycle)
    if days.lunar:
        return _lunar(days)
    by_date, by_weekday = _day_sides(days, calendar)
    if not by_date and not days.nth:
        form = _("{days} {cycle}") if days.cycle else pgettext("every week", "{days}")
        cycle = _cycle(days.cycle) if days.cycle else ""
        return _in_months(form.format(days=listed(by_weekday), cycle=cycle), days)
    text = _of_months(listed(by_date or by_weekday), days)
    if not (by_date and by_weekday):
        return text
    if days.either:
        weekdays = _in_months(listed(by_weekday), days)
        return _("{days} and also on {weekdays}").format(days=text, weekdays=weekdays)
    return _("{days} if that is {weekdays}").format(days=text, weekdays=alternatives(by_weekday))


def _months(days: Days) -> str:
    return listed(_runs(days.months, lambda month: _(MONTH_NAMES[month - 1])))


def _in_months(text: str, days: Days) -> str:
    return _("{days} in {months}").format(days=text, months=_months(days)) if days.months else text


def _of_months(text: str, days: Days) -> str:
    cycle = _cycle(days.cycle) if days.cycle else ""
    if not days.months:
        form = _("{days} of {cycle}") if cycle else _("{days} of every month")
        return form.format(days=text, cycle=cycle)
    if cycle:
        form = _("{days} of {months} {cycle}")
    elif len(days.months) == 1:
        form = pgettext("one month", "{days} of {months}")
    else:
        form = pgettext("several months", "{days} of {months}")
    return form.format(days=text, months=_months(days), cycle=cycle)


def _lunar(days: Days) -> str:
    day_names = pgettext(
        "lunar days",
        "1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30",
    ).split()
    month_names = pgettext("lunar months", "1 2 3 4 5 6 7 8 9 10 11 12").split()
    named = listed(_runs(days.monthdays, lambda day: day_names[day - 1]))
    if days.months:
        form = _("day {days} of lunar month {month}")
        return form.format(days=named, month=month_names[days.months[0] - 1])
    count = len(days.monthdays)
    form = ngettext("day {days} of every lunar month", "days {days} of every lunar month", count)
    return form.format(days=named)


def _holiday(holiday: Holiday) -> str:
    if holiday.name in SOLAR_TERMS:
        names = pgettext(
            "solar terms",
            "Xiaohan Dahan Lichun Yushui Jingzhe Chunfen Qingming Guyu Lixia Xiaoman Mangzhong "
            "Xiazhi Xiaoshu Dashu Liqiu Chushu Bailu Qiufen Hanlu Shuangjiang Lidong Xiaoxue "
            "Daxue Dongzhi",
        )
        return names.split()[SOLAR_TERMS.index(holiday.name)]
    if holiday in SHARED_HOLIDAYS:
        return _(holiday.name)
    return _("{holiday} ({calendar})").format(holiday=_(holiday.name), calendar=holiday.calendar)


def _ending(number: int) -> int:
    return number % 10 if number % 10 <= 3 and not 11 <= number <= 13 else 0


def _place(place: int) -> str:
    if place == -1:
        return pgettext("place in a month", "last")
    if place < 0:
        return _("{place}-last").format(place=_place(-place))
    first = pgettext("places in a month", "first second third fourth fifth").split()
    return first[place - 1] if place <= 5 else _(_LATER_PLACES[_ending(place)]).format(place=place)


def _kind(kind: int, calendar: str | None) -> str:
    if kind < ANY_WEEKDAY:
        return _(WEEKDAY_NAMES[kind])
    if kind == WORKDAY and calendar:
        return _("{calendar} working day").format(calendar=calendar)
    return pgettext("Monday to Friday", "weekday")


def _cycle(cycle: Cycle) -> str:
    other, several = {
        "day": (N_("every other day"), N_("every {count} days")),
        "week": (N_("every other week"), N_("every {count} weeks")),
        "month": (N_("every other month"), N_("every {count} months")),
        "year": (N_("every other year"), N_("every {count} years")),
    }[cycle.unit]
    return _(other if cycle.length == 2 else several).format(count=cycle.length)
