"""The slots between two instants, counted in batches so that there can be very many."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from itertools import chain, islice
from zoneinfo import ZoneInfo

from msgspec import Struct

from wakeful.timing.days import EVERY_DAY, ONE_DAY
from wakeful.timing.rules import Cron, Every, WallClock
from wakeful.timing.schedule import Schedule, pattern_of
from wakeful.timing.zones import DAY, TICK, run_on_to, seconds_of_day, steady_until, zone_of

MAX_COUNTED = 10_000

_STRIDE = timedelta(days=6)
"""No zone changes its clock twice within this time."""

_Batch = tuple[datetime, Sequence[int]]
"""Slots in a row, as seconds from an origin."""


class Stretch(Struct, frozen=True):
    count: int
    capped: bool
    """Whether counting stopped, so that there are at least `count` slots."""
    latest: list[datetime]
    """The last slots, oldest first."""
    before_latest: datetime | None


def due_between(schedule: Schedule, first: datetime, now: datetime, *, keep: int) -> Stretch:
    """The slots from `first`, which is due, up to and including `now`, and the last `keep`."""
    first, now = first.astimezone(UTC), now.astimezone(UTC)
    count, batches = 1, []
    for batch in _batches(schedule, first, now):
        batches.append(batch)
        count += len(batch[1])
        if count >= MAX_COUNTED:
            batches = _last_batches(schedule, first, now, keep + 1)
            break
    backwards = ((origin, offsets[::-1]) for origin, offsets in reversed([(first, (0,)), *batches]))
    newest = list(islice(_instants(backwards), keep + 1))
    return Stretch(
        count=min(count, MAX_COUNTED),
        capped=count >= MAX_COUNTED,
        latest=newest[:keep][::-1],
        before_latest=newest[keep] if len(newest) > keep else None,
    )


def upcoming(
    schedule: Schedule, first: datetime, end: datetime, *, left: int | None, listed: int
) -> tuple[int, list[datetime]]:
    """How many slots there are from `first` through `end`, and which, if no more than `listed`.

    `left` is how many more times the job may fire.
    """
    count, earliest = 0, []
    for batch in chain([(first, (0,))], _batches(schedule, first, end)):
        if count < listed:
            earliest.append(batch)
        count += len(batch[1])
    count = count if left is None else min(count, left)
    return count, list(islice(_instants(earliest), count)) if count <= listed else []


def _instants(batches: Iterable[_Batch]) -> Iterator[datetime]:
    return (origin + timedelta(0, offset) for origin, offsets in batches for offset in offsets)


def _last_batches(schedule: Schedule, first: datetime, now: datetime, wanted: int) -> list[_Batch]:
    """Look further and further back from the end until there are enough slots."""
    end, reach = min(now, schedule.until or now), timedelta(hours=1)
    while True:
        start = end - min(reach, end - first)
        batches = list(_batches(schedule, start, end))
        if start == first or sum(len(offsets) for _, offsets in batches) >= wanted:
            return batches
        reach *= 4


def _batches(schedule: Schedule, after: datetime, end: datetime) -> Iterator[_Batch]:
    """The slots after one instant and up to another."""
    zone, rule = zone_of(schedule.tz), schedule.rule
    end = min(end, schedule.until or end)
    while (slot := schedule.next_after(after)) and slot <= end:
        edges = [*schedule.moved_to, *(each.start for each in schedule.overrides)]
        after = min(
            end,
            _open_until(schedule, slot, end, zone) - TICK,
            # A moved slot is not in step with those around it.
            *(max(edge - TICK, slot) for edge in edges if edge >= slot),
        )
        room = (after - slot) // timedelta(seconds=1)
        if isinstance(rule, Every):
            yield slot, range(0, room + 1, rule.seconds)
            continue
        yield slot, (0,)
        if isinstance(rule, Cron | WallClock):
            pattern, local = pattern_of(rule), slot.astimezone(zone)
            day, at = local.date(), seconds_of_day(local)
            midnight = slot - timedelta(seconds=at)
            # `passed` is the slot's time of day, as seen from each midnight in turn.
            for passed in range(at, -room - 1, -DAY):
                if times := pattern.times_on(day, schedule.calendar):
                    since, until = bisect_right(times, passed), bisect_right(times, passed + room)
                    yield midnight, times[since:until]
                day, midnight = day + ONE_DAY, midnight + ONE_DAY


def _open_until(schedule: Schedule, slot: datetime, end: datetime, zone: ZoneInfo) -> datetime:
    """An instant before which the clock does not change, and no limit rules a slot out."""
    if schedule.hours:
        return min(run_on_to(DAY, slot, zone), run_on_to(schedule.hours.end, slot, zone))
    if schedule.calendar or (isinstance(schedule.rule, Every) and schedule.days != EVERY_DAY):
        return run_on_to(DAY, slot, zone)
    edge, offset = slot, slot.astimezone(zone).utcoffset()
    while edge <= end and edge.astimezone(zone).utcoffset() == offset:
        edge += _STRIDE
    return steady_until(edge - _STRIDE, edge, zone)
