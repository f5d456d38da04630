"""A set of changes that is shown first, and then made whole or not at all."""

from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from wakeful.core.jobs import LIVE, Job
from wakeful.core.watches import Finding
from wakeful.errors import Refused
from wakeful.language import _
from wakeful.operations.additions import save_job
from wakeful.operations.edits import carry_over, fire_if_due, redefine_job
from wakeful.operations.lifecycle import cancel_job, pause_job, resume_job
from wakeful.operations.one_off_keys import with_one_off_keys
from wakeful.operations.sharing import Unaccepted, new_sharing
from wakeful.operations.triggers import event_of
from wakeful.operations.watches import first_looks
from wakeful.sharing import explained
from wakeful.site import Site

if TYPE_CHECKING:
    from wakeful.sharing import Sharing

T = TypeVar("T")

Progress = Callable[[int, int], None]
"""Is told how many jobs are done, and of how many."""


class JobChange(Struct):
    """What a plan does to one job."""

    verb: Literal["add", "change", "cancel"]
    job: Job
    """The job as it will be."""
    old: Job | None = None
    changes: dict[str, tuple[Any, Any]] = {}
    """Each key's value before and after."""
    notes: list[str] = []
    secrets: dict[str, str] = {}
    """Variables to keep for the job, outside the store."""
    one_off: dict[str, Any] = {}
    """The skips, moves and end of a pause that its file holds."""


class Plan(Struct):
    source: str
    steps: list[JobChange] = []
    unchanged: list[str] = []
    left_out: list[tuple[str, str]] = []
    """What the file holds and the store will not, each with the reason."""
    notes: list[str] = []
    marks: dict[str, tuple[str | None, str]] = {}
    """What the store remembers of a file, since a finished job may be removed: before and after."""
    fires_late: bool = True
    """Whether a one-off whose time passes while the plan is being read may still fire."""


def carry_out(
    site: Site, plan: Plan, *, progress: Progress | None = None, accept_sharing: bool = False
) -> list[Job]:
    """Does what the plan shows in one transaction, or nothing if the store has moved on."""
    watching = [step for step in plan.steps if step.job.spec.watch and step.verb != "cancel"]
    found_at_first = first_looks(site, [(step.job, step.old) for step in watching])
    looks = dict(zip((step.job.id for step in watching), found_at_first, strict=True))
    with site.store.write():
        if not accept_sharing and (found := _sharing_in(site, plan)):
            raise Unaccepted(found)
        for name, (before, after) in plan.marks.items():
            if site.store.mark(name) != before:
                sentence = _("{source} was read by another command after the preview")
                raise _outdated(sentence.format(source=plan.source))
            site.store.set_mark(name, after)
        now = site.clock.now()
        return [
            _take(site, step, plan, now, looks.get(step.job.id, []))
            for step in tracked(plan.steps, progress)
        ]


def _take(site: Site, step: JobChange, plan: Plan, now: datetime, looks: list[Finding]) -> Job:
    job = _define(site, step, plan, now, looks)
    if step.one_off and job.state in LIVE:
        site.store.jobs.reschedule(job := with_one_off_keys(job, step.one_off, now))
    return job


def _define(site: Site, step: JobChange, plan: Plan, now: datetime, looks: list[Finding]) -> Job:
    job, jobs = replace(step.job), site.store.jobs
    old = jobs.by_seq([step.old.seq]).get(step.old.seq) if step.old else None
    holder = jobs.live(job.name)
    if _definition(old) != _definition(step.old) or (holder and holder.id != job.id):
        raise _outdated(_("{name} changed after the preview").format(name=job.name))
    if step.verb == "cancel":
        return cancel_job(site, job)
    retimed = not step.old or job.schedule is not step.old.schedule
    if retimed and job.next and job.next < now:
        job.next = job.schedule.first(now)
        if not job.next or not (job.schedule.recurring or plan.fires_late):
            raise _outdated(_("The time of {name} passed after the preview").format(name=job.name))
    if old is None:
        if step.secrets:
            site.job_secrets.keep(job.id, step.secrets)
        job.waits_for = event_of(site, job)
        if job.state == "active" or not job.schedule.immediate:
            return save_job(site, job, looks)
        # Saved as it stands, it would fire at once.
        return pause_job(site, save_job(site, replace(job, state="active"), looks))
    paused, old = job.state == "paused", fire_if_due(site, old, now)
    job.state = old.state if old.state in LIVE else job.state
    carry_over(site, old, job, now, retimed=retimed)
    job = redefine_job(site, old, job, now, looks)
    if job.state == ("active" if paused else "paused"):
        return pause_job(site, job) if paused else resume_job(site, job)
    return job


def _sharing_in(site: Site, plan: Plan) -> list["Sharing"]:
    jobs = [step.job for step in plan.steps if step.verb != "cancel"]
    return new_sharing(site.store, jobs, [step.old for step in plan.steps if step.old])


def note_sharing(site: Site, plan: Plan) -> None:
    plan.notes += explained(_sharing_in(site, plan))


def note_agent(site: Site, plan: Plan) -> None:
    """An ask job is stored without its agent, so that setting one up can come second."""
    asks = (step.job.spec for step in plan.steps if step.job.spec.ask and step.verb != "cancel")
    for spec in {(spec.agent, spec.model): spec for spec in asks}.values():
        if fault := site.process.agent_fault(spec):
            sentence = _("Jobs that use a model cannot run until this is fixed: {fault}")
            plan.notes.append(sentence.format(fault=fault))


def tracked(items: Sequence[T], progress: Progress | None) -> Iterator[T]:
    for done, item in enumerate(items):
        if progress:
            progress(done, len(items))
        yield item


def _definition(job: Job | None) -> object:
    """All of a job but what firing changes."""
    return job and (job.id, job.name, job.state, job.spec, job.schedule)


def _outdated(cause: str) -> Refused:
    return Refused(_("{cause}, so nothing was changed. Run the command again.").format(cause=cause))
