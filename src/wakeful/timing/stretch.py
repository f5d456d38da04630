"""The slots that came due while nothing was watching, counted a day at a time."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta

from msgspec import Struct

from wakeful.timing.rules import Cron, Every, WallClock
from wakeful.timing.schedule import Schedule, pattern_of
from wakeful.timing.zones import DAY, TICK, run_on_to, seconds_of_day, zone_of

MAX_COUNTED = 10_000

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
    newest: list[datetime] = []
    for origin, offsets in reversed([(first, (0,)), *batches]):
        wanted = keep + 1 - len(newest)
        newest += (origin + timedelta(seconds=offset) for offset in offsets[: -wanted - 1 : -1])
    return Stretch(
        count=min(count, MAX_COUNTED),
        capped=count >= MAX_COUNTED,
        latest=newest[:keep][::-1],
        before_latest=newest[keep] if len(newest) > keep else None,
    )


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
        # Until midnight, the end of the hours or a clock change, nothing can rule a slot out.
        edge = run_on_to(DAY, slot, zone)
        if schedule.hours:
            edge = min(edge, run_on_to(schedule.hours.end, slot, zone))
        after = min(edge - TICK, end)
        room = (after - slot) // timedelta(seconds=1)
        if isinstance(rule, Every):
            yield slot, range(0, room + 1, rule.seconds)
        elif isinstance(rule, Cron | WallClock):
            local = slot.astimezone(zone)
            times = pattern_of(rule).times_on(local.date(), schedule.calendar)
            at = seconds_of_day(local)
            later = times[bisect_right(times, at) : bisect_right(times, at + room)]
            yield slot - timedelta(seconds=at), (at, *later)
        else:
            yield slot, (0,)
