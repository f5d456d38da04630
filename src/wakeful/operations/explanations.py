"""Answers "why didn't it run?": a job's recent slots, and what happens next, in plain words."""

from collections.abc import Iterator
from datetime import datetime
from itertools import groupby

from msgspec import Struct

from wakeful.core.commands import with_command
from wakeful.core.jobs import Job
from wakeful.core.messages import Delivery
from wakeful.core.needs import describe_need
from wakeful.core.runs import Run
from wakeful.language import _, joined, pgettext
from wakeful.operations.hooks import hooks_of
from wakeful.operations.jobs import JobRef, find_job
from wakeful.operations.receipts import firing_prospects, is_served, live_nodes
from wakeful.operations.run_details import model_wait
from wakeful.operations.usage import daily_limit_reached
from wakeful.site import Site
from wakeful.store.rows import DamagedJob
from wakeful.text.outlook import outlook
from wakeful.text.reasons import outcome_line
from wakeful.text.states import state_name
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
    for _same, alike in groupby(ended, _likeness):
        if len(past) == MAX_LINES:
            break
        past.append(_past(site, job, list(alike), now))
    coming = [
        joined([explain_run(site, job, run), model_wait(site, run)])
        for run in site.store.runs.open(job)[:MAX_LINES]
    ]
    ahead = hooks_of(job).outlook(site, job) or [*coming, *_future(site, job, now)]
    return Explanation(job, past[::-1], ahead)


def explain_run(site: Site, job: Job, run: Run) -> str:
    """Why a run is in the state that it is in."""
    now = site.clock.now()
    if run.ended:
        return _past(site, job, [run], now)
    id = f"{run.id} ({run.step})" if run.step else run.id
    status = _present(site, job, run, now)
    sentence = _("Run {id}, due {time}, {status}")
    return sentence.format(id=id, time=_at(run.slot, job, now), status=status)


def _past(site: Site, job: Job, alike: list[Run], now: datetime) -> str:
    newest, oldest = alike[0], alike[-1]
    first, last = _at(oldest.slot, job, now), _at(newest.last_slot or newest.slot, job, now)
    when = first if first == last else _("{first} to {last}").format(first=first, last=last)
    what = _what_happened(newest)
    if len(alike) > 1:
        what = _("{what} ({count} times)").format(what=what, count=len(alike))
    what = f"{newest.step} {what}" if newest.step else what
    faults = (_delivery_note(d, job, now) for d in site.store.outbox.of_run(newest.id))
    return joined([_("{when}: {what}.").format(when=when, what=what), *faults])


def _present(site: Site, job: Job, run: Run, now: datetime) -> str:
    if run.state == "review":
        clause = _("has a result for you to confirm")
        if run.due:
            expiry = format_relative(run.due, now)
            clause = _("has a plan for you, which expires {expiry}").format(expiry=expiry)
        return with_command(clause, job.command("approve"))
    if run.state == "running":
        if run.node and not site.store.db.is_held(run.node):
            return _(
                "was running when wakeful stopped unexpectedly. The run is recovered when wakeful "
                "next starts."
            )
        started = format_relative(run.started or now, now)
        if run.stop:
            return _("is stopping; it started {started}.").format(started=started)
        if run.phase == "plan":
            return _("is planning; it started {started}.").format(started=started)
        return _("is running; it started {started}.").format(started=started)
    return _("is queued: {reason}.").format(reason=_holdup(site, job, run, now))


def _holdup(site: Site, job: Job, run: Run, now: datetime) -> str:
    runs = site.store.runs
    if job.state == "paused":
        return _("the job is paused")
    if run.due and run.due > now and not run.error:
        sentence = _("{reason}, so it waits until {time}")
        return sentence.format(reason=run.reason, time=_at(run.due, job, now))
    if run.due and run.due > now:
        sentence = _("{reason} comes {relative}, after: {error}")
        return sentence.format(
            reason=run.reason, relative=format_relative(run.due, now), error=_gist(run.error)
        )
    if not live_nodes(site):
        return _("nothing is running")
    if not is_served(site, run.need):
        return _("no wakeful {need} is running").format(need=describe_need(run.need))
    if ahead := [id for id, _state in runs.in_the_way([job.seq]).get(job.seq, ()) if id < run.id]:
        return _("it waits behind run {id} of the same job").format(id=ahead[-1])
    if run.conversation and (turn := runs.turn_in(run.conversation)):
        name = turn.name or _("your message")
        sentence = _("it waits behind run {id} ({name}) in its conversation")
        return sentence.format(id=turn.id, name=name)
    busy = [
        _("run {id} ({name})").format(id=r.id, name=r.name)
        for r in runs.running()
        if r.job and r.need == run.need
    ]
    if busy:
        return _("it waits for other runs to finish: {runs}").format(runs=", ".join(busy[:5]))
    return _("it is about to start")


def _future(site: Site, job: Job, now: datetime) -> Iterator[str]:
    if isinstance(job, DamagedJob):
        yield job.advice
        return
    yield from outlook(job, now)
    if job.state == "paused" and job.memory.paused_until:
        yield from filter(None, [firing_prospects(site, job)])
        return
    if job.state == "paused":
        clause = _("It is paused")
        if (failures := job.memory.failures) > 1:
            clause = _("It is paused after {failures} failures in a row").format(failures=failures)
        yield with_command(clause, job.command("resume"))
        return
    if job.state != "active":
        yield _("It is {state}, and will not run again.").format(state=state_name(job.state))
        return
    if job.next:
        line = (
            _("Next: {time}, {relative}.") if job.next > now else _("Overdue: {time}, {relative}.")
        )
        yield line.format(time=_at(job.next, job, now), relative=format_relative(job.next, now))
    elif job.waits_for:
        sentence = _("It runs {schedule}.")
        yield sentence.format(schedule=job.description) + _dead_upstream(site, job.waits_for)
    if (rest := job.memory.resting_until) and rest > now:
        sentence = _("Because it keeps failing, runs before {time} are skipped.")
        yield sentence.format(time=_at(rest, job, now))
    if job.spec.ask and (limit := daily_limit_reached(site)):
        sentence = _("Today's budget is spent ({limit}), so it calls no model before midnight.")
        yield sentence.format(limit=limit)
    awaits = job.waits_for and not _dead_upstream(site, job.waits_for)
    queued = any(run.state == "queued" for run in site.store.runs.open(job))
    if job.next or job.again or awaits or queued:
        yield from filter(None, [firing_prospects(site, job)])


def _dead_upstream(site: Site, event: str) -> str:
    if not event.startswith("after:"):
        return ""
    found = site.store.jobs.with_prefix(event.removeprefix("after:"))
    if not found:
        return _(" But that job is deleted.")
    sentence = _(" But that job is {state}.")
    return "" if found[0].state == "active" else sentence.format(state=state_name(found[0].state))


def _likeness(run: Run) -> object:
    """Neighbours that ended the same way share a line, unless they ran: those have deliveries."""
    return run.id if run.state in ("done", "missed") else (run.state, run.cause, run.error)


def _what_happened(run: Run) -> str:
    if run.state != "done" and not run.error:
        return _("{state}, {reason}").format(state=state_name(run.state), reason=outcome_line(run))
    span = run.finished - run.started if run.finished and run.started else None
    if run.state != "done":
        what = state_name(run.state)
    elif span and span.total_seconds() >= 1:
        what = _("ran in {duration}").format(duration=format_duration(span))
    else:
        what = pgettext("outcome of a run", "ran")
    if run.retried or run.crashes:
        what = _("{what} after {count} attempts").format(what=what, count=run.attempt)
    if run.state != "done":
        return _("{what}: {error}").format(what=what, error=_gist(outcome_line(run)))
    if run.tokens:
        what = _("{what}, using {tokens:,} tokens").format(what=what, tokens=run.tokens)
    return _("{what}; {reason}").format(what=what, reason=run.reason) if run.reason else what


def _delivery_note(delivery: Delivery, job: Job, now: datetime) -> str | None:
    to, error = delivery.channel, _gist(delivery.error)
    if delivery.state == "failed":
        sentence = _(
            "Delivery to {channel} failed and will not be retried ({error}); it is in the inbox."
        )
        return sentence.format(channel=to, error=error)
    if delivery.state == "pending" and delivery.error:
        sentence = _("Delivery to {channel} is failing ({error}); next try {time}.")
        return sentence.format(channel=to, error=error, time=_at(delivery.due or now, job, now))
    if delivery.state == "pending":
        sentence = _(
            "Delivery to {channel} is waiting, for quiet hours to end, earlier messages or a "
            "running wakeful."
        )
        return sentence.format(channel=to)
    return None


def _at(instant: datetime, job: Job, now: datetime) -> str:
    return format_instant(instant, job.tz, now=now)


def _gist(text: str | None) -> str:
    line = " ".join((text or "").split()).rstrip(".。")
    return line if len(line) <= QUOTED_CHARS else f"{line[:QUOTED_CHARS]}…"
