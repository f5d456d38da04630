"""Skips or moves single times of a recurring job, and leaves the rest of its schedule alone."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from msgspec.structs import replace

from wakeful.core.facts import fact
from wakeful.core.jobs import Job
from wakeful.core.slots import Slot
from wakeful.timing import Schedule, due_between
from wakeful.timing.schedule import Override
from wakeful.timing.zones import TICK

MOST_OVERRIDES = 100
KEPT_FOR = timedelta(days=7)
"""One that is over stays this long, in case the clock is put back."""


def pending(job: Job, now: datetime) -> list[Override]:
    """Those that have yet to take their whole effect, soonest first."""
    found = (each for each in job.schedule.overrides if max(each.end, each.to or now) > now)
    return sorted(found, key=lambda each: each.start)


def skip(job: Job, start: datetime, end: datetime, now: datetime) -> bool:
    """Drops the job's times in a span, moved ones too. Returns whether there were any."""
    schedule, first = job.schedule, _first_from(job, max(start, now + TICK))
    if not job.waits_for and (first is None or first > end):
        return False
    added = Override(start, end)
    if first and first <= end:
        stretch = due_between(schedule, first, end, keep=1)
        added = replace(added, unrecorded=(first, stretch.latest[-1], stretch.count))
    kept = (
        replace(each, to=None) if each.to and now < each.to and added.covers(each.to) else each
        for each in schedule.overrides
    )
    _set(job, [*kept, added], now)
    return True


def move(job: Job, slot: datetime, to: datetime, now: datetime) -> None:
    """A slot that has been moved already moves again, and may go back to where it was."""
    others = [each for each in job.schedule.overrides if each.to != slot]
    origin = next((each.start for each in job.schedule.overrides if each.to == slot), slot)
    _set(job, others if to == origin else [*others, Override(origin, origin, to)], now)
    if _follows_clock(job):
        job.next = min(filter(None, (job.next, to)))


def undo(job: Job, now: datetime) -> None:
    """A move stays once either of its times has passed, or the run would be doubled or lost."""
    before = job.schedule
    done = tuple(each for each in before.overrides if min(each.end, each.to or each.end) <= now)
    job.schedule = replace(before, overrides=done)
    if done != before.overrides and _follows_clock(job) and (job.next is None or job.next > now):
        job.next = job.schedule.next_after(now)


def carried(old: Job, schedule: Schedule, now: datetime) -> Schedule:
    """A new schedule, with the skipped days, and the single times that it still has."""
    if not schedule.recurring:
        return schedule
    kept = []
    for each in pending(old, now):
        first = schedule.next_after(max(each.start - TICK, now))
        if each.is_day and first and first <= each.end:
            stretch = due_between(schedule, first, each.end, keep=1)
            kept.append(replace(each, unrecorded=(first, stretch.latest[-1], stretch.count)))
        elif each.is_day:
            kept.append(replace(each, unrecorded=None))
        elif schedule.next_after(each.start - TICK) == each.start:
            kept.append(each)
    return replace(schedule, overrides=tuple(kept))


def take_passed(job: Job, now: datetime) -> list[Slot]:
    """The records of skipped times that have now come. Each is returned once."""
    slots, kept = [], []
    for each in job.schedule.overrides:
        if each.unrecorded and each.unrecorded[0] <= now:
            first, last, count = each.unrecorded
            slots.append(
                Slot(first, "skipped", fact("skipped"), count, last if count > 1 else None)
            )
            each = replace(each, unrecorded=None)
        kept.append(each)
    job.schedule = replace(job.schedule, overrides=tuple(kept))
    return slots


def _follows_clock(job: Job) -> bool:
    """Whether the clock fires it, and its `times` are not used up."""
    return not job.waits_for and not (job.schedule.times and job.fired >= job.schedule.times)


def _first_from(job: Job, instant: datetime) -> datetime | None:
    """An agent may have chosen a next time that is not on the schedule."""
    if not _follows_clock(job):
        return None
    if job.next and job.next >= instant:
        return job.next
    return job.schedule.next_after(instant - TICK)


def _set(job: Job, overrides: Iterable[Override], now: datetime) -> None:
    before, oldest = job.schedule, min(job.next or now, now) - KEPT_FOR
    kept = tuple(each for each in overrides if max(each.end, each.to or each.end) > oldest)
    job.schedule = schedule = replace(before, overrides=kept)
    if job.next and job.next > now and job.next not in schedule.moved_to:
        dropped = job.next in before.moved_to or any(each.covers(job.next) for each in kept)
        job.next = schedule.next_after(job.next) if dropped else job.next
