"""Which jobs a model may read or change unasked: those of its own folder, or of its group chat."""

from asyncio import to_thread
from datetime import timedelta
from pathlib import Path
from typing import Any

from wakeful.core.jobs import Job, split_conversation
from wakeful.errors import NotFound
from wakeful.language import _
from wakeful.operations.jobs import find_job
from wakeful.site import Site
from wakeful.text.terms import one_line
from wakeful.timing import After, Webhook
from wakeful.tools.caller import Caller
from wakeful.views import job_view

READABLE_FOR = timedelta(minutes=15)
"""How long a yes lets a model read a job, so that waiting for a run takes one question."""

WITHHELD = "It belongs to another folder. wait_job asks the person whether you may read it."
_OUTLINE = ("id", "name", "state", "description", "next", "action", "workdir", "failures")


def in_group(site: Site, caller: Caller) -> bool:
    """Whether others than the owner read the caller's answers, and the questions that it puts."""
    return site.store.chats.is_shared(caller.origin)


def made_here(caller: Caller, job: Job) -> bool:
    return caller.origin is not None and caller.origin in (job.spec.origin, job.conversation)


def belonging(site: Site, caller: Caller) -> str:
    """Completes "It belongs to …" for a model, of a job that is not the caller's own."""
    return "another conversation" if in_group(site, caller) else "another folder"


def is_own(site: Site, caller: Caller, job: Job) -> bool:
    """Whether the job works where the caller's own jobs do. A group owns only what it made."""
    if in_group(site, caller):
        return made_here(caller, job)
    folder = Path(job.spec.workdir)
    if folder == caller.folder:
        return True
    return _holds_home(caller) and folder == site.home.path.resolve() / "workspace"


def may_read(site: Site, caller: Caller, job: Job) -> bool:
    """Whether the caller may see the job's text, plans, results and errors."""
    until = caller.readable.get(job.id)
    if made_here(caller, job) or (until is not None and site.clock.now() < until):
        return True
    return not in_group(site, caller) and (
        is_own(site, caller, job)
        or (Path(job.spec.workdir).is_relative_to(caller.folder) and not _holds_home(caller))
        or _is_plain_reminder(job)
    )


def may_read_conversation(site: Site, caller: Caller, key: str) -> bool:
    """Its own, and unless it is in a group, those of the folders whose jobs it may read."""
    if key == caller.origin or in_group(site, caller):
        return key == caller.origin
    folder = Path(split_conversation(key)[1])
    if _holds_home(caller):
        return folder == site.home.path.resolve() / "workspace"
    return folder.is_relative_to(caller.folder)


def visible_view(site: Site, caller: Caller, job: Job) -> dict[str, Any]:
    view = {**job_view(job)}
    return view if may_read(site, caller, job) else {key: view[key] for key in _OUTLINE}


def unreadable_upstream(site: Site, caller: Caller, job: Job) -> Job | None:
    """The job that it runs after, if that one's results are not the caller's to read."""
    if not isinstance(rule := job.schedule.rule, After):
        return None
    try:
        upstream = find_job(site, (job.waits_for or "").removeprefix("after:") or rule.job)
    except NotFound:
        return None  # It has been deleted, so no result will come.
    # A yes to reading lapses, and a follower would get results for good.
    return None if may_read(site, caller.unaided(), upstream) else upstream


async def agrees_about(site: Site, caller: Caller, job: Job, question: str, details: str) -> bool:
    """Asks about a job. If it is another folder's, the person is told, and a yes opens it."""
    if await to_thread(is_own, site, caller, job):
        return await caller.agrees(question, details)
    if await to_thread(in_group, site, caller):
        return await _opened_to_group(site, caller, job) and (
            not details or await caller.agrees(question, details)
        )
    sentence = _(
        "{name} belongs to another folder, {folder}. If you agree, the agent in {here} can read "
        "its text and its results."
    )
    note = one_line(sentence.format(name=job.name, folder=job.spec.workdir, here=caller.folder))
    if agreed := await caller.agrees(question, f"{note}\n{details}".rstrip()):
        caller.readable[job.id] = site.clock.now() + READABLE_FOR
    return agreed


async def _opened_to_group(site: Site, caller: Caller, job: Job) -> bool:
    """This is asked by itself, because the details of any other question would show the job."""
    if await to_thread(may_read, site, caller, job):
        return True
    question = _("May the agent read {name} in this group?").format(name=job.name)
    details = _("It belongs to another conversation. Everyone here could see its text and results.")
    if agreed := await caller.agrees(question, details):
        caller.readable[job.id] = site.clock.now() + READABLE_FOR
    return agreed


def _holds_home(caller: Caller) -> bool:
    """Every project is below the home folder, which is why no model works there."""
    return Path.home().resolve().is_relative_to(caller.folder)


def _is_plain_reminder(job: Job) -> bool:
    """One that the clock fires. A gate or an event would add its output to the text."""
    spec = job.spec
    fed = spec.gated or spec.check or spec.routine
    return bool(spec.say) and not fed and not isinstance(job.schedule.rule, After | Webhook)
