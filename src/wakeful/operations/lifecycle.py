"""Pauses, resumes, runs, stops, cancels, archives and deletes jobs."""

from collections.abc import Callable, Iterable
from datetime import datetime
from functools import partial
from typing import Literal

from msgspec.structs import replace

from wakeful.core.facts import Fact
from wakeful.core.jobs import LIVE, Job, JobState
from wakeful.core.runs import Run
from wakeful.core.slots import MAX_WAITING
from wakeful.errors import Refused
from wakeful.journal import log_job
from wakeful.language import N_, _
from wakeful.operations.hooks import hooks_of
from wakeful.operations.jobs import JobRef, find_job
from wakeful.repositories import clear_repositories
from wakeful.site import Site
from wakeful.store.firing import SCHEDULE_FAULTS
from wakeful.text.states import state_name
from wakeful.timing.moments import parse_moment

Change = Literal["pause", "resume", "cancel", "archive", "delete"]

APPLIES_TO: dict[Change, tuple[JobState, ...]] = {
    "pause": ("active",),
    "resume": ("paused",),
    "cancel": LIVE,
    "archive": ("done", "cancelled"),
    "delete": ("done", "cancelled", "archived"),
}
PAST = {change: change.removesuffix("e") + "ed" for change in APPLIES_TO} | {"cancel": "cancelled"}
_UNFIT: dict[Change, str] = {
    "pause": N_("{name} is {state}, so it cannot be paused."),
    "resume": N_("{name} is {state}, so it cannot be resumed."),
    "cancel": N_("{name} is {state}, so it cannot be cancelled."),
    "archive": N_("{name} is {state}, so it cannot be archived."),
    "delete": N_("{name} is {state}, so it cannot be deleted."),
}


def pause_job(site: Site, job: JobRef, until: str | datetime | None = None) -> Job:
    """Nothing more starts until it is resumed, or `until` comes. A run under way finishes."""
    with site.store.write():
        job = _fit_for(site, "pause", job)
        text = until.isoformat() if isinstance(until, datetime) else until
        end = parse_moment(text, site.clock.now(), job.tz) if text else None
        job.state, job.memory = "paused", replace(job.memory, paused_until=end)
        site.store.jobs.save([job])
        site.store.runs.hold(job)
    return job


def resume_job(site: Site, job: JobRef) -> Job:
    """Slots that fell in the pause are on record as skipped. A one-off runs late."""
    with site.store.write():
        job, now = _fit_for(site, "resume", job), site.clock.now()
        try:
            site.store.deferred.resume(job, now, now)
        except SCHEDULE_FAULTS as error:
            sentence = _(
                "The times of {name} cannot be worked out ({error}). Fix that first: {command} …"
            )
            raise Refused(
                sentence.format(name=job.name, error=error, command=job.command("edit"))
            ) from None
        site.store.jobs.save([job])
        site.store.jobs.retire([job.seq])
        return find_job(site, job)


def cancel_job(site: Site, job: JobRef) -> Job:
    """Ends the job and each of its open runs, with the processes that they started."""
    with site.store.write():
        job = find_job(site, job)
        open_runs = site.store.runs.open(job)
        if not open_runs:
            _fit_for(site, "cancel", job)
        job.state, job.next, job.waits_for = "cancelled", None, None
        job.memory = replace(job.memory, repeats=(), paused_until=None)
        site.store.jobs.save([job])
        for run in open_runs:
            site.store.stopping.stop(run, "job_cancelled", site.clock.now())
    log_job("cancelled", job)
    hooks_of(job).after_cancel(site, job)
    return job


def stop_job(site: Site, job: JobRef) -> list[Run]:
    """Cancels the job's runs that are under way or waiting, and returns them. The job stays.

    A run under way ends once its processes have. A result under review is left to be answered.
    """
    with site.store.write():
        job = find_job(site, job)
        runs = [
            run
            for run in site.store.runs.open(job)
            if (run.state, run.phase) != ("review", "execute")
        ]
        _stop(site, job, runs)
    return runs


def archive_job(site: Site, job: JobRef) -> Job:
    """Puts a finished job away. Unlike others, it is not removed with age."""
    with site.store.write():
        job = _fit_for(site, "archive", job)
        job.state = "archived"
        site.store.jobs.save([job])
    return job


def delete_job(site: Site, job: JobRef) -> Job:
    """Removes a finished job and its history."""
    with site.store.write():
        job = _fit_for(site, "delete", job)
        afterwards = hooks_of(job).before_delete(site, job)
        site.store.pruning.delete(job)
    site.job_secrets.remove(job.id)
    clear_repositories(site, job.id)
    if afterwards:
        afterwards()
    return job


CHANGES: dict[Change, Callable[[Site, JobRef], Job]] = {
    "pause": pause_job,
    "resume": resume_job,
    "cancel": cancel_job,
    "archive": archive_job,
    "delete": delete_job,
}


def targets_of(site: Site, change: Change) -> list[Job]:
    """What that change would touch if it were made to all jobs."""
    return list(site.store.jobs.each(APPLIES_TO[change]))


def change_jobs(
    site: Site, change: Change, jobs: Iterable[JobRef], until: str | None = None
) -> list[Job]:
    """Changes many jobs in one transaction. Returns those that it still applied to."""
    changed, apply = [], partial(pause_job, until=until) if change == "pause" else CHANGES[change]
    if until:
        parse_moment(until, site.clock.now(), site.tz)  # Or each job would be passed over.
    with site.store.write():
        for job in jobs:
            try:
                changed.append(apply(site, job))
            except Refused:
                continue  # It moved on while the person was being asked.
    return changed


def run_job(site: Site, job: JobRef, *, node: str | None = None) -> Run:
    """Queues a run now, beside the job's schedule. With `node`, only that node takes it.

    A run that is waiting out its random delay starts now instead.
    """
    with site.store.write():
        job = find_job(site, job)
        hooks_of(job).before_run(site, job)
        ended_with_node = job.node and not site.store.db.is_held(job.node)
        if job.state in ("cancelled", "archived") or ended_with_node:
            if ended_with_node:
                sentence = _(
                    "{name} was temporary, and its program has ended. Add it again to run it."
                )
                raise Refused(sentence.format(name=job.name))
            sentence = _("{name} is {state}. Add it again to run it.")
            raise Refused(sentence.format(name=job.name, state=state_name(job.state)))
        if len(site.store.runs.in_the_way([job.seq]).get(job.seq, ())) >= MAX_WAITING:
            sentence = _("{count} runs of {name} are waiting already.")
            raise Refused(sentence.format(count=MAX_WAITING, name=job.name))
        now = site.clock.now()
        for waiting in site.store.runs.open(job) if job.spec.watch else ():
            if waiting.state == "queued" and waiting.cause and waiting.cause.code == "look_again":
                site.store.runs.move(waiting, "skipped", now, reason=Fact("replaced"))
        # A second run would have to wait behind that one.
        if job.state == "active" and (run := site.store.deferred.delayed_run(job, now)):
            site.store.deferred.end_delay(run, now)
            run = site.store.runs.get(run.id)
        else:
            run = site.store.runs.get(site.store.runs.queue_by_hand(job, now))
        assert run is not None
        if node:
            site.store.runs.route(job, [run], node=node)
    log_job("fired", job, "by hand")
    return run


def open_runs(site: Site, job: Job) -> list[Run]:
    """Those that are queued, running or under review."""
    return site.store.runs.open(job)


def stop_run(site: Site, run: Run) -> None:
    """Cancels one run, unless it has ended. Its job goes on."""
    with site.store.write():
        if (current := site.store.runs.get(run.id)) and not current.ended:
            jobs = site.store.jobs.by_seq([current.job_seq or 0])
            _stop(site, jobs.get(current.job_seq or 0), [current])


def hand_over(site: Site, job: JobRef, node: str) -> None:
    """Gives a job's waiting runs to one node, for as long as that node lives."""
    with site.store.write():
        job = find_job(site, job)
        site.store.runs.route(job, site.store.runs.open(job), node=node)


def _stop(site: Site, job: Job | None, runs: list[Run]) -> None:
    now = site.clock.now()
    for run in runs:
        site.store.stopping.stop(run, "stopped", now)
    if job:  # No worker will finish the runs that were only waiting.
        site.store.finishing.follow([(job, run) for run in runs if run.ended], now)


def _fit_for(site: Site, change: Change, job: JobRef) -> Job:
    """Asking for the state that a job is already in does no harm."""
    job = find_job(site, job)
    already = "active" if change == "resume" else PAST[change]
    if job.state not in (*APPLIES_TO[change], already):
        sentence = _(" First: {command}")
        hint = sentence.format(command=job.command("cancel")) if job.state in LIVE else ""
        sentence = _(_UNFIT[change])
        raise Refused(sentence.format(name=job.name, state=state_name(job.state)) + hint)
    if change in ("archive", "delete") and site.store.runs.open(job):
        sentence = _("A run of {name} has not ended yet: {command}")
        raise Refused(sentence.format(name=job.name, command=job.command("wait")))
    return job
