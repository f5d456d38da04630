"""Answers "why didn't it run?": a job's recent slots, and what happens next, in plain words."""

from collections.abc import Iterator
from datetime import datetime
from itertools import groupby

from msgspec import Struct

from wakeful.core.jobs import Job
from wakeful.core.messages import Delivery
from wakeful.core.needs import describe_need
from wakeful.core.runs import Run
from wakeful.operations.hooks import hooks_of
from wakeful.operations.jobs import JobRef, find_job
from wakeful.operations.receipts import firing_prospects, is_served, live_nodes
from wakeful.operations.usage import daily_limit_reached
from wakeful.site import Site
from wakeful.store.rows import DamagedJob
from wakeful.text.outlook import outlook
from wakeful.text.reasons import outcome_line
from wakeful.timing import format_duration, format_instant, format_relative

LOOKED_AT = 300
MAX_LINES = 10
QUOTED_CHARS = 200


class Explanation(Struct):
    job: Job
    past: list[str]
    """Oldest first."""
    next: list[str]


def explain_job(site: Site, job: JobRef) -> Explanation:
    job, now = find_job(site, job), site.clock.now()
    ended = [run for run in site.store.runs.recent(job, limit=LOOKED_AT) if run.ended]
    past: list[str] = []
    for _, alike in groupby(ended, _likeness):
        if len(past) == MAX_LINES:
            break
        past.append(_past(site, job, list(alike), now))
    coming = [explain_run(site, job, run) for run in site.store.runs.open(job)[:MAX_LINES]]
    ahead = hooks_of(job).outlook(site, job) or [*coming, *_future(site, job, now)]
    return Explanation(job, past[::-1], ahead)


def explain_run(site: Site, job: Job, run: Run) -> str:
    """Why a run is in the state that it is in."""
    now = site.clock.now()
    if run.ended:
        return _past(site, job, [run], now)
    step = f" ({run.step})" if run.step else ""
    return f"Run {run.id}{step}, due {_at(run.slot, job, now)}, {_present(site, job, run, now)}"


def _past(site: Site, job: Job, alike: list[Run], now: datetime) -> str:
    newest, oldest = alike[0], alike[-1]
    first, last = _at(oldest.slot, job, now), _at(newest.last_slot or newest.slot, job, now)
    when = first if first == last else f"{first} to {last}"
    what = _what_happened(newest) + (f" ({len(alike)} times)" if len(alike) > 1 else "")
    what = f"{newest.step} {what}" if newest.step else what
    faults = (_delivery_note(d, job, now) for d in site.store.outbox.of_run(newest.id))
    return " ".join([f"{when}: {what}.", *filter(None, faults)])


def _present(site: Site, job: Job, run: Run, now: datetime) -> str:
    if run.state == "review":
        if run.due:
            expiry = format_relative(run.due, now)
            return f"has a plan for you, which expires {expiry}: {job.command('approve')}"
        return f"has a result for you to confirm: {job.command('approve')}"
    if run.state == "running":
        if run.node and not site.store.db.is_held(run.node):
            return "was running when its node died. The next node to start settles it."
        doing = "stopping" if run.stop else "planning" if run.phase == "plan" else "running"
        return f"is {doing}; it started {format_relative(run.started or now, now)}."
    return f"is queued: {_holdup(site, job, run, now)}."


def _holdup(site: Site, job: Job, run: Run, now: datetime) -> str:
    runs = site.store.runs
    if job.state == "paused":
        return "the job is paused"
    if run.due and run.due > now and not run.error:
        return f"{run.reason}, so it waits until {_at(run.due, job, now)}"
    if run.due and run.due > now:
        return f"{run.reason} comes {format_relative(run.due, now)}, after: {_gist(run.error)}"
    if not live_nodes(site):
        return "nothing is running"
    if not is_served(site, run.need):
        return f"no node {describe_need(run.need)} is running"
    if ahead := [id for id, _ in runs.in_the_way([job.seq]).get(job.seq, ()) if id < run.id]:
        return f"it waits behind run {ahead[-1]} of the same job"
    if run.conversation and (turn := runs.turn_in(run.conversation)):
        return f"it waits behind run {turn.id} ({turn.name or 'your message'}) in its conversation"
    busy = [f"run {r.id} ({r.name})" for r in runs.running() if r.job and r.need == run.need]
    return f"its lane is full, with {', '.join(busy[:5])}" if busy else "it is about to start"


def _future(site: Site, job: Job, now: datetime) -> Iterator[str]:
    if isinstance(job, DamagedJob):
        yield job.advice
        return
    yield from outlook(job, now)
    if job.state == "paused" and job.memory.paused_until:
        yield firing_prospects(site, job)
        return
    if job.state == "paused":
        failures = job.memory.failures
        because = f" after {failures} failures in a row" if failures > 1 else ""
        yield f"It is paused{because}: {job.command('resume')}"
        return
    if job.state != "active":
        yield f"It is {job.state}, and will not fire again."
        return
    if job.next:
        word = "Next" if job.next > now else "Overdue"
        yield f"{word}: {_at(job.next, job, now)}, {format_relative(job.next, now)}."
    elif job.waits_for:
        yield f"It fires {job.description}.{_dead_upstream(site, job.waits_for)}"
    if (rest := job.memory.resting_until) and rest > now:
        yield f"It is backing off: slots before {_at(rest, job, now)} are skipped."
    if job.spec.ask and (limit := daily_limit_reached(site)):
        yield f"Today's budget is spent ({limit}), so it calls no model before midnight."
    awaits = job.waits_for and not _dead_upstream(site, job.waits_for)
    queued = any(run.state == "queued" for run in site.store.runs.open(job))
    if job.next or job.again or awaits or queued:
        yield firing_prospects(site, job)


def _dead_upstream(site: Site, event: str) -> str:
    if not event.startswith("after:"):
        return ""
    found = site.store.jobs.with_prefix(event.removeprefix("after:"))
    state = found[0].state if found else "deleted"
    return "" if state == "active" else f" But that job is {state}."


def _likeness(run: Run) -> object:
    """Neighbours that ended the same way share a line, unless they ran: those have deliveries."""
    return run.id if run.state in ("done", "missed") else (run.state, run.cause, run.error)


def _what_happened(run: Run) -> str:
    reason = f"; {run.reason}" if run.reason else ""
    tries = f" after {run.attempt} attempts" if run.retried or run.crashes else ""
    if run.state == "done":
        span = run.finished - run.started if run.finished and run.started else None
        took = f" in {format_duration(span)}" if span and span.total_seconds() >= 1 else ""
        return f"ran{took}{tries}{f', using {run.tokens:,} tokens' if run.tokens else ''}{reason}"
    if run.error:
        return f"{run.state}{tries}: {_gist(outcome_line(run))}"
    return f"{run.state}, {outcome_line(run)}"


def _delivery_note(delivery: Delivery, job: Job, now: datetime) -> str | None:
    to, error = delivery.channel, _gist(delivery.error)
    if delivery.state == "failed":
        return f"Delivery to {to} failed for good ({error}); it is in the inbox."
    if delivery.state == "pending" and delivery.error:
        return (
            f"Delivery to {to} is failing ({error}); next try {_at(delivery.due or now, job, now)}."
        )
    if delivery.state == "pending":
        return f"Delivery to {to} is waiting, for quiet hours to end, earlier messages or a node."
    return None


def _at(instant: datetime, job: Job, now: datetime) -> str:
    return format_instant(instant, job.tz, now=now)


def _gist(text: str | None) -> str:
    line = " ".join((text or "").split()).rstrip(".")
    return line if len(line) <= QUOTED_CHARS else f"{line[:QUOTED_CHARS]}…"
