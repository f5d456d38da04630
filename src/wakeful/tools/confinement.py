"""Keeps what a confined turn writes from running outside the sandbox by way of a job."""

from asyncio import to_thread

from wakeful.core.jobs import LIVE, Job
from wakeful.core.runners import outside_agent, unconfined
from wakeful.engine.person import leaves_sandbox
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
        work.require_unconfined(f"{what}, because {way}")


async def check_edit(site: Site, caller: Caller, old: Job, new: Job) -> None:
    changed = {
        name
        for name in new.spec.__struct_fields__
        if getattr(new.spec, name) != getattr(old.spec, name)
    }
    if changed - _HARMLESS or new.waits_for not in (None, old.waits_for):
        await require_sandboxed(site, caller, new, f"change {old.name} like this")
    await check_run(site, caller, old)


async def check_run(site: Site, caller: Caller, job: Job) -> None:
    """Only a live job's scripts are protected, so a model may have rewritten an ended one's."""
    if job.state not in LIVE and job.spec.host_commands():
        await require_sandboxed(site, caller, job, f"start {job.name} again after it has ended")


def _way_out(site: Site, job: Job) -> str | None:
    if _runs_outside(site, job):
        return "it runs commands outside the sandbox"
    followers = site.store.reviews.downstream(job)
    for follower in followers:
        if _runs_outside(site, follower):
            return f"{follower.name} gets its result and runs commands outside the sandbox"
    for each in (job, *followers):
        for sharing in sharing_among(site.store, [each]):
            return f"{sharing.runner.name} runs code from {sharing.folder} outside the sandbox"
    return None


def _runs_outside(site: Site, job: Job) -> bool:
    spec = job.spec
    return (
        any(map(leaves_sandbox, (*spec.allow, *spec.proposed)))
        or bool(spec.host_commands())
        or unconfined(outside_agent(spec, site.settings.agent))
    )
