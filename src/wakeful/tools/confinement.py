"""Keeps what a confined turn writes from running outside the sandbox by way of a job."""

from asyncio import to_thread

from wakeful.core.jobs import LIVE, Job
from wakeful.core.runners import outside_agent, unconfined
from wakeful.engine.person import leaves_sandbox
from wakeful.language import _
from wakeful.sharing import sharing_among
from wakeful.site import Site
from wakeful.tools.caller import Caller

_HARMLESS = frozenset(
    ("when", "tz", "until", "times", "calendar", "hours", "missed", "recurring", "overlap")
) | {"to", "quiet", "given", "nag", "jitter", "local_tz"}
"""The fields of a spec that say when a job runs and who hears of it, and not what it does."""


async def require_sandboxed(site: Site, caller: Caller, job: Job, what: str) -> None:
    """Refuses a confined turn `what` if words that it gives this job could get out."""
    work = caller.work
    if work and work.limits.confined and (way := await to_thread(_way_out, site, job)):
        work.require_unconfined(_("{what}, because {way}").format(what=what, way=way))


async def check_edit(site: Site, caller: Caller, old: Job, new: Job) -> None:
    changed = {
        name
        for name in new.spec.__struct_fields__
        if getattr(new.spec, name) != getattr(old.spec, name)
    }
    if changed - _HARMLESS or new.waits_for not in (None, old.waits_for):
        what = _("change {name} like this").format(name=old.name)
        await require_sandboxed(site, caller, new, what)
    await check_run(site, caller, old)


async def check_run(site: Site, caller: Caller, job: Job) -> None:
    """Only a live job's scripts are protected, so a model may have rewritten an ended one's."""
    if job.state not in LIVE and job.spec.host_commands():
        what = _("start {name} again after it has ended").format(name=job.name)
        await require_sandboxed(site, caller, job, what)


def _way_out(site: Site, job: Job) -> str | None:
    if _runs_outside(site, job):
        return _("it runs commands outside the sandbox")
    followers = site.store.reviews.downstream(job)
    for follower in followers:
        if _runs_outside(site, follower):
            way = _("{name} gets its result and runs commands outside the sandbox")
            return way.format(name=follower.name)
    for each in (job, *followers):
        for sharing in sharing_among(site.store, [each]):
            way = _("{name} runs code from {folder} outside the sandbox")
            return way.format(name=sharing.runner.name, folder=sharing.folder)
    return None


def _runs_outside(site: Site, job: Job) -> bool:
    spec = job.spec
    return (
        any(map(leaves_sandbox, (*spec.allow, *spec.proposed)))
        or bool(spec.host_commands())
        or unconfined(outside_agent(spec, site.settings.agent))
    )
