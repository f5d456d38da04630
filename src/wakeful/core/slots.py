"""Decides what becomes of a job's due slots: run, skipped or missed."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from hashlib import blake2b

from msgspec import Struct
from msgspec.structs import replace

from wakeful.core.facts import Fact, fact, instant
from wakeful.core.jobs import Job
from wakeful.core.messages import Draft
from wakeful.core.runs import RunState
from wakeful.timing import due_between
from wakeful.timing.zones import run_on_to, zone_of

GRACE = timedelta(seconds=60)
"""A slot that is noticed within this time is on time."""

MAX_WAITING = 100
"""The most runs of one job that may be open at once, from catching up or from queueing."""


class Slot(Struct, frozen=True, gc=False):
    """A run to record."""

    at: datetime
    state: RunState = "queued"
    reason: Fact | None = None
    count: int = 1
    last: datetime | None = None
    due: datetime | None = None
    """When a queued run may start, if that is not at once."""


class Firing(Struct, gc=False):
    slots: list[Slot]
    replaces: bool = False
    """The job's open runs make way."""
    alerts: tuple[Draft, ...] = ()


OpenRuns = Sequence[tuple[int, RunState]]
"""The id and state of each run that stands in the way of a job's next one, oldest first."""


def fire_due(
    job: Job, open_runs: OpenRuns, now: datetime, doubted_until: datetime | None = None
) -> Firing:
    """Accounts for every slot from `job.next` up to now, and moves the job past them.

    `doubted_until` is given while the clock has just leapt, and may yet be put back.
    """
    assert job.next is not None
    first, schedule = job.next, job.schedule
    following = schedule.next_after(first) if schedule.recurring else None
    if (following is None or following > now) and now - first <= GRACE:
        firing = admit(job, open_runs, first, now)
        if job.spec.jitter:
            firing.slots = [_jittered(job, slot) for slot in firing.slots]
    else:
        firing = _catch_up(job, open_runs, first, now)
        firing.slots = [_put_off(job, slot, now, doubted_until) for slot in firing.slots]
        following = following and schedule.next_after(now)
    job.next = following
    count_fires(job, firing)
    if job.next and (year := schedule.uncharted_year(job.next)) and year != job.memory.uncharted:
        job.memory = replace(job.memory, uncharted=year)
        text = fact("uncharted", name=job.name, calendar=schedule.calendar, year=year)
        firing.alerts += (Draft("alert", text),)
    return firing


def admit(job: Job, open_runs: OpenRuns, slot: datetime, now: datetime) -> Firing:
    """Applies the overlap policy, and a failing job's rest, to one slot."""
    resting_until = job.memory.resting_until
    if resting_until and now < resting_until:
        until = instant(resting_until, job.tz, now)
        reason = fact("backing_off", until=until, failures=job.memory.failures)
    elif not open_runs or job.spec.overlap == "replace":
        return Firing([Slot(slot)], replaces=bool(open_runs))
    elif job.spec.overlap == "skip":
        run, state = open_runs[0]
        reason = fact(f"behind_{state}", run=run)
    elif len(open_runs) >= MAX_WAITING:
        reason = fact("too_many_waiting", most=MAX_WAITING)
    else:
        return Firing([Slot(slot)])
    return Firing([Slot(slot, "skipped", reason)])


def count_fires(job: Job, firing: Firing) -> None:
    """Only a slot that is queued counts towards `times`."""
    if not job.counts_passes:
        count_runs(job, sum(slot.state == "queued" for slot in firing.slots))


def count_runs(job: Job, runs: int) -> None:
    """Counts runs towards `times`, and ends the job's schedule when they reach it."""
    job.fired += runs
    if job.schedule.times and job.fired >= job.schedule.times:
        job.next = job.waits_for = None


def passed_over(job: Job, first: datetime, now: datetime, state: RunState, code: str) -> Slot:
    """One record for all of a recurring job's slots from `first` up to now."""
    stretch = due_between(job.schedule, first, now, keep=1)
    reason = fact(code, slots=_count(stretch.count, stretch.capped))
    return Slot(first, state, reason, stretch.count, stretch.latest[-1])


def lateness(job: Job, slot: datetime, now: datetime) -> Fact | None:
    """How late a run starts, if it is late enough to matter."""
    if now - slot <= GRACE + timedelta(seconds=job.spec.jitter or 0):
        return None
    minutes = (now - slot) // timedelta(minutes=1)
    return fact("late", minutes=minutes, due=instant(slot, job.tz, now))


def _catch_up(job: Job, open_runs: OpenRuns, first: datetime, now: datetime) -> Firing:
    policy, times = job.spec.missed, job.schedule.times
    room = max(MAX_WAITING - len(open_runs), 1) if policy == "all" else 1
    keep = min(room, max(times - job.fired, 1)) if times else room
    latest, before, count, capped = [first], None, 1, False
    if job.schedule.recurring:
        stretch = due_between(job.schedule, first, now, keep=keep)
        latest, before = stretch.latest, stretch.before_latest
        count, capped = stretch.count, stretch.capped

    on_time = now - latest[-1] <= GRACE
    if policy == "skip" and not on_time:
        firing, before = Firing([]), latest[-1]
    elif len(open_runs) >= MAX_WAITING or (
        # One late run is enough: another that has yet to start already stands for it.
        policy != "all" and (on_time or any(state != "running" for _, state in open_runs))
    ):
        firing = admit(job, open_runs, latest[-1], now)
    else:
        firing = Firing([Slot(slot) for slot in latest])

    if before:
        count -= 0 if capped else len(firing.slots)
        reason = fact("missed", slots=_count(count, capped))
        if policy == "all" and keep == room:
            reason = fact("missed_too_many", slots=_count(count, capped), most=MAX_WAITING)
        firing.slots.insert(0, Slot(first, "missed", reason, count, before))
    return firing


def _put_off(job: Job, slot: Slot, now: datetime, doubted_until: datetime | None) -> Slot:
    """A late run waits for the clock to be trusted, and for the job's hours."""
    if slot.state != "queued" or now - slot.at <= GRACE:
        return slot
    start, hours = doubted_until or now, job.schedule.hours
    if hours and job.schedule.recurring and not hours.contains(start, job.tz):
        return replace(
            slot,
            reason=fact("outside_hours"),
            due=run_on_to(hours.start, start, zone_of(job.tz)),
        )
    if doubted_until:
        return replace(slot, reason=fact("clock_leapt"), due=doubted_until)
    return slot


def _jittered(job: Job, slot: Slot) -> Slot:
    """The delay is the same on every node, and ends within the job's hours."""
    share = int.from_bytes(blake2b(f"{job.id} {slot.at}".encode(), digest_size=4).digest()) / 2**32
    delay = timedelta(seconds=share * (job.spec.jitter or 0))
    hours = job.schedule.hours
    while hours and delay.seconds and not hours.contains(slot.at + delay, job.tz):
        delay /= 2
    if slot.state != "queued":
        return slot
    return replace(slot, reason=fact("jitter"), due=slot.at + delay)


def _count(count: int, capped: bool) -> Fact:
    return fact("slots_at_least" if capped else "slots", count=count)
