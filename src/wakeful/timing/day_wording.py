"""Sets of days in the reader's language."""

from collections.abc import Callable, Sequence
from datetime import timedelta
from itertools import groupby

from wakeful.language import N_, _, ngettext, pgettext
from wakeful.timing.calendars import SHARED_HOLIDAYS, Holiday
from wakeful.timing.days import ANY_WEEKDAY, MONDAY_TO_FRIDAY, WORKDAY, Cycle, Days
from wakeful.timing.display import (
    MONTH_NAMES,
    WEEKDAY_NAMES,
    alternatives,
    format_duration,
    listed,
)

_DATES = (N_("{day}th"), N_("{day}st"), N_("{day}nd"), N_("{day}rd"))
_LATER_PLACES = (N_("{place}th"), N_("{place}st"), N_("{place}nd"), N_("{place}rd"))


def days_in_words(days: Days, calendar: str | None) -> str:
    if days.shift:
        form = _("{length} after {days}") if days.shift > 0 else _("{length} before {days}")
        length = format_duration(timedelta(days=days.shift))
        return form.format(length=length, days=_chosen(days, calendar))
    if days.monthdays or days.nth or days.nearest or days.holiday or days.weekdays:
        return pgettext("schedule", "on {days}").format(days=_chosen(days, calendar))
    return _in_months(_cycle(days.cycle) if days.cycle else _("every day"), days)


def day_sides(days: Days, calendar: str | None) -> tuple[list[str], list[str]]:
    """The names of the days that are chosen by date, and of those chosen by weekday."""
    by_date = runs([day for day in days.monthdays if day > 0], day_of_month)
    by_date[:1] = [pgettext("day of the month", "the {day}").format(day=d) for d in by_date[:1]]
    by_date += [_("the {place} day").format(place=_place(d)) for d in days.monthdays if d < 0]
    by_date += [
        _("the weekday nearest the {day}").format(day=day_of_month(d)) for d in days.nearest
    ]
    if WORKDAY in days.weekdays and calendar:
        by_weekday = [_("{calendar} working days").format(calendar=calendar)]
    else:
        weekdays = MONDAY_TO_FRIDAY if WORKDAY in days.weekdays else days.weekdays
        by_weekday = runs(weekdays, lambda day: _(WEEKDAY_NAMES[day]))
    for place, kind in days.nth:
        side = by_date if kind >= ANY_WEEKDAY else by_weekday
        side.append(_("the {place} {kind}").format(place=_place(place), kind=_kind(kind, calendar)))
    return by_date, by_weekday


def runs(numbers: Sequence[int], name: Callable[[int], str]) -> list[str]:
    """Names for sorted numbers, with three or more in a row as a range."""
    parts, span = [], pgettext("range", "{first} to {last}")
    for _key, group in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0]):
        run = [name(pair[1]) for pair in group]
        parts += [span.format(first=run[0], last=run[-1])] if len(run) > 2 else run
    return parts


def day_of_month(number: int) -> str:
    return _(_DATES[_ending(number)]).format(day=number)


def _chosen(days: Days, calendar: str | None) -> str:
    if days.holiday:
        cycle = _cycle(days.cycle) if days.cycle else _("every year")
        return _("{days} {cycle}").format(days=_holiday(days.holiday), cycle=cycle)
    if days.lunar:
        return _lunar(days)
    by_date, by_weekday = day_sides(days, calendar)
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
    return listed(runs(days.months, lambda month: _(MONTH_NAMES[month - 1])))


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
    named = listed(runs(days.monthdays, lambda day: day_names[day - 1]))
    if days.months:
        form = _("day {days} of lunar month {month}")
        return form.format(days=named, month=month_names[days.months[0] - 1])
    count = len(days.monthdays)
    form = ngettext("day {days} of every lunar month", "days {days} of every lunar month", count)
    return form.format(days=named)


def _holiday(holiday: Holiday) -> str:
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
