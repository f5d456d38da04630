"""Skips or moves one time of a job, and leaves its schedule as it is."""

from datetime import date, datetime

from wakeful.core import overrides
from wakeful.core.jobs import LIVE, Job
from wakeful.core.overrides import MOST_OVERRIDES
from wakeful.core.runs import Run
from wakeful.errors import Refused
from wakeful.language import _
from wakeful.operations.edits import edit_job, fire_if_due
from wakeful.operations.jobs import JobRef, find_job
from wakeful.site import Site
from wakeful.text.states import state_name
from wakeful.timing import format_instant
from wakeful.timing.moments import parse_new_time, parse_span
from wakeful.timing.zones import TICK


def skip_job(site: Site, job: JobRef, day: str | date | None = None, *, undo: bool = False) -> Job:
    """Drops the job's next time, or those of a day. `undo` takes back every skip and move."""
    with site.store.write():
        now = site.clock.now()
        job = _ready(site, job, now, adding=not undo)
        if not job.schedule.recurring:
            sentence = _("{name} runs only once. To drop it: {cancel}. To put it off: {move}")
            commands = {"cancel": job.command("cancel"), "move": job.command("move", "WHEN")}
            raise Refused(sentence.format(name=job.name, **commands))
        if undo and day:
            raise Refused(_("undo takes back every skip and move, so it takes no day."))
        if undo:
            overrides.undo(job, now)
        elif day:
            _skip_day(site, job, day if isinstance(day, str) else day.isoformat(), now)
        elif delayed := _delayed(site, job, now):
            overrides.skip(job, delayed.slot, delayed.slot, _take_back(site, job, delayed))
        else:
            slot = _next_slot(job, now)
            overrides.skip(job, slot, slot, now)
        return _saved(site, job)


def move_job(site: Site, job: JobRef, when: str | datetime, *, slot: datetime | None = None) -> Job:
    """Shifts the job's next time alone, or that `slot`.

    A bare time of day stays on the slot's day, a bare day keeps its time, and "1h" is 1h later.
    """
    with site.store.write():
        now = site.clock.now()
        job = _ready(site, job, now, adding=True)
        delayed = None if slot else _delayed(site, job, now)
        slot = slot or (delayed.slot if delayed else _next_slot(job, now))
        text = when if isinstance(when, str) else when.isoformat()
        to = parse_new_time(text, slot, now, job.tz)
        if not job.schedule.recurring:
            return edit_job(site, job, to, review=job.spec.review)
        if to != slot and job.schedule.next_after(to - TICK) == to:
            sentence = _("{name} runs on {time} anyway. To drop the earlier run: {command}")
            time = format_instant(to, job.tz, now=now)
            raise Refused(sentence.format(name=job.name, time=time, command=job.command("skip")))
        overrides.move(job, slot, to, _take_back(site, job, delayed) if delayed else now)
        return _saved(site, job)


def _ready(site: Site, ref: JobRef, now: datetime, *, adding: bool) -> Job:
    job = find_job(site, ref)
    if job.state not in LIVE:
        raise Refused(
            _("{name} is {state}, so it has no next time.").format(
                name=job.name, state=state_name(job.state)
            )
        )
    if adding and len(overrides.pending(job, now)) >= MOST_OVERRIDES:
        sentence = _(
            "A job may have {most} skips and moves at most. Pause it, or edit its schedule."
        )
        raise Refused(sentence.format(most=MOST_OVERRIDES))
    return fire_if_due(site, job, now)


def _delayed(site: Site, job: Job, now: datetime) -> Run | None:
    return site.store.deferred.delayed_run(job, now) if job.state == "active" else None


def _take_back(site: Site, job: Job, delayed: Run) -> datetime:
    """Makes a run that has not begun the job's next time again. Returns an instant before it."""
    site.store.pruning.forget([delayed.id])
    job.next, job.fired = delayed.slot, job.fired - (not job.counts_passes)
    return delayed.slot - TICK


def _next_slot(job: Job, now: datetime) -> datetime:
    slot = job.next
    if job.state == "paused" and job.schedule.recurring and slot:
        slot = job.schedule.next_after(max(now, (job.memory.paused_until or now) - TICK))
    if slot is None or job.waits_for:
        sentence = _("{name} has no next time: it runs {schedule}.")
        raise Refused(sentence.format(name=job.name, schedule=job.description))
    return slot


def _skip_day(site: Site, job: Job, text: str, now: datetime) -> None:
    start, end = parse_span(text, now, job.tz)
    if (delayed := _delayed(site, job, now)) and start <= delayed.slot <= end:
        now = _take_back(site, job, delayed)
    skipped = (each for each in job.schedule.overrides if not each.to)
    repeated = any(each.covers(start) and each.covers(end) for each in skipped)
    if repeated and not any(start <= at <= end for at in job.schedule.moved_to):
        return
    if end <= now or not overrides.skip(job, start, end, now):
        sentence = _('{name} has no run still to come at "{day}". It runs {schedule}.')
        raise Refused(sentence.format(name=job.name, day=text, schedule=job.description))


def _saved(site: Site, job: Job) -> Job:
    site.store.firing.pass_fired(job)
    site.store.jobs.reschedule(job)
    site.store.jobs.retire([job.seq])
    return find_job(site, job)
