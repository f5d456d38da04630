"""Tries a plan's checks before it is approved, whether a model wrote them or a person did."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path

from msgspec.structs import replace

from wakeful import shell
from wakeful.core.jobs import Job
from wakeful.core.runs import Run
from wakeful.engine.access import Access
from wakeful.language import _
from wakeful.routines.mission.bench import bench_for
from wakeful.routines.mission.contract import Contract
from wakeful.site import Site
from wakeful.timing import format_duration

TRIAL_LIMIT = timedelta(minutes=2)
NOT_FOUND = 127


async def tried(site: Site, job: Job, run: Run, contract: Contract, folder: Path) -> Contract:
    """Nothing is approved yet, so a check may write only to a worktree that is thrown away."""
    bench, repository = bench_for(job, run, contract, folder)
    trials = dict(contract.trials)
    grants = ("write",) if repository else ()
    async with bench.set_up(None, linked=False):
        absent = tuple(path for path in contract.protected if not (bench.workdir / path).exists())
        access = bench.confine(Access.of(site, str(bench.workdir), grants, bench.path, job.tz))
        for story in contract.stories:
            if story.check and story.check not in trials:
                trials[story.check] = await _trial(access, story.check)
        dirty = bool(repository and await bench.do(repository.is_dirty))
    return replace(contract, trials=trials, absent=absent, dirty=dirty)


def tried_here(site: Site, job: Job, run: Run, contract: Contract, folder: Path) -> Contract:
    """For a synchronous call, which an async program may make too."""
    trying = tried(site, job, run, contract, folder)
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(asyncio.run, trying).result()
    return asyncio.run(trying)  # On this thread, Ctrl-C stops a check.


async def _trial(access: Access, check: str) -> str:
    if await asyncio.to_thread(shell.sandbox_fault):
        return _("It was not tried, because there is no sandbox here.")
    try:
        async with asyncio.timeout(TRIAL_LIMIT.total_seconds()):
            finished, lacked = await access.run(check)
    except TimeoutError:
        return _("WARNING: it was still running after {limit}.").format(
            limit=format_duration(TRIAL_LIMIT)
        )
    if finished.status == 0:
        return _("WARNING: it already passes, so it proves nothing about this story.")
    if finished.status == NOT_FOUND:
        return _("WARNING: it fails now because a program was not found.")
    if lacked == "net":
        return _("WARNING: it fails now, and seems to need the network (the grant net).")
    if lacked == "host":
        return _(
            "WARNING: it fails now, and seems to change files, which needs the grant host here."
        )
    return _("It fails now, as it should.")
