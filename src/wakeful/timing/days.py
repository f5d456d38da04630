"""Which days a schedule fires on. Cron and phrases in both languages all come down to this."""

from collections.abc import Iterator
from datetime import date, timedelta
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from wakeful.language import _
from wakeful.timing.calendars import Holiday, is_workday
from wakeful.timing.lunar import lunar_date
from wakeful.timing.text import refusal

YEARS = range(1970, 3000)
ONE_DAY = timedelta(days=1)
HORIZON = timedelta(days=41 * 366)
"""How far to look for a match. 29 February can take 40 years to fall on a given weekday again."""

MONDAY_TO_FRIDAY = (0, 1, 2, 3, 4)
# Two more kinds of day beside Monday (0) to Sunday (6).
ANY_WEEKDAY = 7
WORKDAY = 8

Unit = Literal["day", "week", "month", "year"]


class Cycle(Struct, frozen=True, array_like=True):
    """Every `length`-th day, week, month or year, counted both ways from the day `anchor`."""

    unit: Unit
    length: int
    anchor: date

    def includes(self, day: date) -> bool:
        return (self._number(day) - self._number(self.anchor)) % self.length == 0

    def _number(self, day: date) -> int:
        match self.unit:
            case "day":
                return day.toordinal()
            case "week":
                return (day.toordinal() - 1) // 7
            case "month":
                return day.year * 12 + day.month
            case "year":
                return day.year


class Days(Struct, frozen=True, omit_defaults=True):
    """A set of days. An empty field rules nothing out."""

    months: tuple[int, ...] = ()
    monthdays: tuple[int, ...] = ()
    """Negative numbers count from the month's end."""
    weekdays: tuple[int, ...] = ()
    """Monday (0) to Sunday (6), or `WORKDAY`."""
    nth: tuple[tuple[int, int], ...] = ()
    """A place in the month and a kind of day: (-1, 4) is the last Friday."""
    either: bool = False
    """Whether a day need match only one of the day of the month and the weekday."""
    cycle: Cycle | None = None
    nearest: tuple[int, ...] = ()
    """Days of the month that move to the nearest of Monday to Friday within that month."""
    lunar: bool = False
    """Whether `months` and `monthdays` are of the lunar calendar."""
    holiday: Holiday | None = None
    shift: int = 0
    """How many days after those that the other fields choose."""

    @property
    def follows_calendar(self) -> bool:
        return WORKDAY in self.weekdays or any(each[1] == WORKDAY for each in self.nth)

    def includes(self, day: date, calendar: str | None) -> bool:
        if self.shift:
            day -= timedelta(days=self.shift)
        if self.cycle and not self.cycle.includes(day):
            return False
        if self.holiday:
            return day in self.holiday.days(day.year)
        if self.lunar:
            return lunar_date(day).is_on(self.months, self.monthdays)
        if self.months and day.month not in self.months:
            return False
        on_weekday = day.weekday() in self.weekdays or (
            WORKDAY in self.weekdays and is_workday(calendar, day)
        )
        if not (self.monthdays or self.nth or self.nearest):
            return on_weekday or not self.weekdays
        by_date = [day == _nearest_weekday(day, number) for number in self.nearest]
        by_weekday = [on_weekday] if self.weekdays else []
        if self.monthdays:
            from_end = day.day - month_length(day) - 1 if self.monthdays[0] < 0 else None
            by_date.append(day.day in self.monthdays or from_end in self.monthdays)
        for place, kind in self.nth:
            # Cron writes "the last weekday" in its day-of-month field, so it counts on that side.
            side = by_date if kind >= ANY_WEEKDAY else by_weekday
            side.append(_is_nth(day, place, kind, calendar))
        if self.either:
            return any(by_date) or any(by_weekday)
        return (not by_date or any(by_date)) and (not by_weekday or any(by_weekday))

    def starting(self, day: date, calendar: str | None) -> Iterator[date]:
        """The days of the set from this one on, as far as the horizon."""
        if shift := timedelta(days=self.shift):
            unshifted = replace(self, shift=0).starting(day - shift, calendar)
            yield from (each + shift for each in unshifted)
            return
        end = day + HORIZON
        while day < end:
            if self.months and not self.lunar and day.month not in self.months:
                day = day.replace(day=month_length(day))
            elif self.includes(day, calendar):
                yield day
            day += ONE_DAY


EVERY_DAY = Days()


def check_year(year: int, text: str) -> int:
    if year not in YEARS:
        raise refusal(
            _("{text} is out of range. Give a year from now to {last}."), text, last=YEARS[-1]
        )
    return year


def month_length(day: date) -> int:
    if day.month == 12:
        return 31
    return (date(day.year, day.month + 1, 1) - ONE_DAY).day


def workdays_on(day: date, count: int, calendar: str | None) -> date:
    """The working day that is `count` of them after this day, or before it if that is negative."""
    step = ONE_DAY if count > 0 else -ONE_DAY
    for _counted in range(abs(count)):
        day += step
        while not is_workday(calendar, day):
            day += step
    return day


def _nearest_weekday(month: date, number: int) -> date | None:
    if number > month_length(month):
        return None
    near = [n for n in range(number - 2, number + 3) if 1 <= n <= month_length(month)]
    days = (month.replace(day=n) for n in sorted(near, key=lambda n: abs(n - number)))
    return next(day for day in days if day.weekday() < 5)


def _is_kind(day: date, kind: int, calendar: str | None) -> bool:
    if kind < ANY_WEEKDAY:
        return day.weekday() == kind
    return is_workday(calendar if kind == WORKDAY else None, day)


def _is_nth(day: date, place: int, kind: int, calendar: str | None) -> bool:
    if not _is_kind(day, kind, calendar):
        return False
    passed = range(1, day.day) if place > 0 else range(day.day + 1, month_length(day) + 1)
    if kind < ANY_WEEKDAY:
        return len(passed) // 7 == abs(place) - 1
    before = 0
    for number in passed:
        before += _is_kind(day.replace(day=number), kind, calendar)
        if before == abs(place):
            return False
    return before == abs(place) - 1
