"""Times of day on a set of days, and the instants that they give in a zone."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from datetime import date, datetime
from itertools import pairwise
from zoneinfo import ZoneInfo

from wakeful.timing.days import EVERY_DAY, ONE_DAY, Days
from wakeful.timing.zones import DAY, fixed_time, readings, seconds_of_day, steady_until


class Pattern:
    """A compiled wall-clock rule.

    A `fixed` time runs once on every one of its days, whatever the clock does. Other times follow
    the clock: they are skipped when it skips them, and repeat when it repeats them.
    """

    def __init__(self, times: Iterable[int], days: Days, *, fixed: bool) -> None:
        self.times = tuple(
            sorted({time % DAY for time in times} if days == EVERY_DAY else {*times})
        )
        self.days = days
        self.fixed = fixed
        self._same_day = tuple(time for time in self.times if time < DAY)
        self._next_day = tuple(time - DAY for time in self.times if time >= DAY)
        self._both = tuple(sorted({*self._same_day, *self._next_day}))
        self.shortest_gap = min(b - a for a, b in pairwise((*self._both, self._both[0] + DAY)))

    def times_on(self, day: date, calendar: str | None) -> tuple[int, ...]:
        carried = self._next_day and self.days.includes(day - ONE_DAY, calendar)
        if self.days.includes(day, calendar):
            return self._both if carried else self._same_day
        return self._next_day if carried else ()

    def next_after(
        self, instant: datetime, zone: ZoneInfo, calendar: str | None
    ) -> datetime | None:
        local = instant.astimezone(zone)
        day, seconds = local.date(), seconds_of_day(local)
        slot = self._first(day, seconds, instant, zone, calendar)
        if self.fixed or local.fold or local.utcoffset() == local.replace(fold=1).utcoffset():
            return slot
        # The clock is about to go back, and will show earlier times again.
        change = steady_until(instant, readings(day, seconds, zone)[-1], zone)
        if slot and slot < change:
            return slot
        local = change.astimezone(zone)
        return self._first(local.date(), seconds_of_day(local) - 1, instant, zone, calendar)

    def _first(
        self, day: date, seconds: int, instant: datetime, zone: ZoneInfo, calendar: str | None
    ) -> datetime | None:
        for on, time in self._clock_times_after(day, seconds, calendar):
            slots = [fixed_time(on, time, zone)] if self.fixed else readings(on, time, zone)
            for slot in slots:
                if slot > instant:
                    return slot
        return None

    def _clock_times_after(
        self, day: date, seconds: int, calendar: str | None
    ) -> Iterator[tuple[date, int]]:
        times = self.times_on(day, calendar)
        for index in range(bisect_right(times, seconds), len(times)):
            yield day, times[index]
        done = day
        for match in self.days.starting(day, calendar):
            for on in (match, match + ONE_DAY) if self._next_day else (match,):
                if on > done:
                    yield from ((on, time) for time in self.times_on(on, calendar))
                    done = on
