"""Waits for a job's run to end or to need review, woken by the event in whichever process."""

import threading
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from datetime import datetime, timedelta

from msgspec import Struct

from wakeful.clock import MAX_NAP
from wakeful.core.facts import BY_HAND
from wakeful.core.jobs import Job
from wakeful.core.runs import Run
from wakeful.errors import Refused
from wakeful.language import _
from wakeful.operations.hooks import hooks_of
from wakeful.operations.jobs import JobRef, find_job
from wakeful.site import Site
from wakeful.text.states import state_name
from wakeful.timing import format_instant, format_relative, parse_duration

DEFAULT_WAIT = 60.0


class Standing(Struct):
    """Where a wait stands."""

    job: Job
    run: Run | None
    settled: bool
    """The run has ended or needs review. If not, the wait has timed out or could only do so."""
    note: str | None = None
    """Why there is no point in waiting longer."""

    @property
    def state(self) -> str:
        return self.run.state if self.run and self.settled else "timeout"


def seconds_to_wait(timeout: float | str) -> float:
    seconds = parse_duration(timeout).total_seconds() if isinstance(timeout, str) else timeout
    if not seconds >= 0:
        raise Refused(_("The timeout cannot be below zero."))
    return seconds


def wait_for_job(site: Site, job: JobRef, timeout: float | str = DEFAULT_WAIT) -> Standing:
    seconds = seconds_to_wait(timeout)
    deadline, changed = time.monotonic() + seconds, threading.Event()
    standing = standing_of(site, job, seconds)
    with site.store.db.watch(changed.set):
        while not standing.settled and not standing.note:
            changed.clear()
            left = deadline - time.monotonic()
            standing = standing_of(site, standing.job, left, following=standing.run)
            if standing.settled or standing.note or left <= 0:
                break
            changed.wait(min(left, MAX_NAP))
    return standing


def standing_of(
    site: Site,
    job: JobRef,
    seconds: float,
    *,
    following: Run | None = None,
    caller: Run | None = None,
) -> Standing:
    """Where a wait stands with that long left. `caller` is the turn that is waiting."""
    runs, job = site.store.runs, find_job(site, job)
    run = runs.get(following.id) if following else None
    if run is None or (run.ended and job.spec.routine):
        run = _awaited(site, job)
    if run and (run.ended or run.state == "review"):
        return Standing(job, hooks_of(job).final_run(site, job, run) if run.ended else run, True)
    if run is None:
        note = _why_not_due(site, job, seconds)
        if note and (tried := _latest(site, job)) and tried.ended and runs.is_by_hand(tried):
            return Standing(job, tried, True)
        return Standing(job, None, False, note)
    if caller and run.state == "queued" and run.conversation == caller.conversation:
        note = _("It is queued, and starts when the agent has finished this answer.")
        return Standing(job, run, False, note if run.conversation else None)
    if run.state == "queued" and job.state == "paused" and run.cause != BY_HAND:
        sentence = _("It is paused: {command}")
        return Standing(job, run, False, sentence.format(command=job.command("resume")))
    if run.state == "queued" and (when := _too_late(site, job, run.due, seconds)):
        sentence = _("It is not due until {when}: {reason}.")
        return Standing(job, run, False, sentence.format(when=when, reason=run.reason))
    return Standing(job, run, False)


def _awaited(site: Site, job: Job) -> Run | None:
    """The run that is open, or else the latest, unless another is due this moment."""
    open_runs = [run for run in site.store.runs.open(job) if not _is_report(run)]
    if open_runs:
        working = (run for run in open_runs if (run.state, run.phase) != ("review", "execute"))
        return next(working, open_runs[-1])
    pending_one_off = job.next and not job.schedule.recurring
    if job.state == "active" and (pending_one_off or (job.next and job.next <= site.clock.now())):
        return None
    return _latest(site, job)


def _latest(site: Site, job: Job) -> Run | None:
    latest = [run for run in site.store.runs.recent(job, limit=200) if not _is_report(run)]
    return next((run for run in latest if run.attempt), latest[0] if latest else None)


def _why_not_due(site: Site, job: Job, seconds: float) -> str | None:
    if job.state != "active":
        return _("It is {state}, and has not run.").format(state=state_name(job.state))
    when = _too_late(site, job, job.next, seconds)
    return when and _("It is not due until {when}.").format(when=when)


def _too_late(site: Site, job: Job, due: datetime | None, seconds: float) -> str | None:
    """The time that it is due, in words, if the wait would end before that."""
    now = site.clock.now()
    if due and due - now > timedelta(seconds=min(max(seconds, 0), 1e10)):
        sentence = _("{time}, {relative}")
        return sentence.format(
            time=format_instant(due, job.tz, now=now), relative=format_relative(due, now)
        )
    return None


def _is_report(run: Run) -> bool:
    """A step that only tells a conversation how the job went."""
    return run.step is not None and run.conversation is not None


def watch_store(site: Site, changed: Callable[[], None]) -> AbstractContextManager[object]:
    """Calls `changed` after each commit by any process, for as long as the block lasts."""
    return site.store.db.watch(changed)
