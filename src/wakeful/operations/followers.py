"""Jobs that run after another: which one they follow, and what its renaming does to them."""

from collections.abc import Sequence

from msgspec.structs import replace

from wakeful.core.jobs import Job
from wakeful.errors import NotFound, Refused
from wakeful.language import _, pgettext
from wakeful.operations.jobs import find_job
from wakeful.site import Site
from wakeful.text.states import state_name
from wakeful.timing import After
from wakeful.timing.events import read_event
from wakeful.timing.text import tidy


def has_new_upstream(site: Site, job: Job) -> bool:
    """Whether the name that a job runs after now belongs to another job than it follows."""
    rule = job.schedule.rule
    named = site.store.jobs.live(rule.job) if isinstance(rule, After) else None
    return bool(named and job.waits_for and job.waits_for != event_after(named))


def upstream_of(site: Site, job: Job, name: str) -> Job:
    if name == job.name:
        raise Refused(_("{name} cannot run after itself.").format(name=name))
    try:
        upstream = link = find_job(site, name)
    except NotFound as error:
        sentence = _('"{when}" reads as after another job. {error}')
        raise Refused(sentence.format(when=job.when, error=error)) from None
    if job.waits_for != event_after(upstream):
        _check_can_be_followed(upstream)
    if not job.seq:
        return upstream  # Nothing follows a job that is not stored yet.
    chain = [job.name or _("this job")]
    while link.id != job.id:
        chain.append(link.name)
        event = link.waits_for or ""
        found = site.store.jobs.with_prefix(event[6:]) if event.startswith("after:") else []
        if not found:
            return upstream
        link = found[0]
    raise Refused(_("That would be a cycle: {cycle}.").format(cycle=cycle_text([*chain, chain[0]])))


def cycle_text(names: Sequence[str]) -> str:
    """Each of these jobs runs after the next."""
    return pgettext("cycle of jobs", " after ").join(names)


def renamed_followers(site: Site, job: Job) -> list[Job]:
    """The job's followers, with its present name in their schedules."""
    jobs, name = site.store.jobs, job.name if _reads_as_a_name(job.name) else job.id
    return [
        replace(
            each,
            spec=replace(each.spec, when=f"after {name}"),
            schedule=replace(each.schedule, rule=After(name)),
        )
        for each in jobs.followers(job)
    ]


def event_after(job: Job) -> str:
    return f"after:{job.id}"


def _check_can_be_followed(job: Job) -> None:
    if job.state in ("cancelled", "archived"):
        sentence = _("{name} is {state}, so a job after it would never run.")
        raise Refused(sentence.format(name=job.name, state=state_name(job.state)))
    if not job.spec.policy.followable:
        sentence = _("No job can run after {name}, which is a {kind} job. Choose another job.")
        raise Refused(sentence.format(name=job.name, kind=job.spec.routine))


def _reads_as_a_name(name: str) -> bool:
    """After "5m" or "9am", a phrase names a time."""
    try:
        return read_event(f"after {name}", tidy(f"after {name}")) == After(name)
    except Refused:
        return False
