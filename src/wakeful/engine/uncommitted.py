"""Says so when a job without `branch` leaves changes in a checkout, or tries to commit them."""

import asyncio
import os
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from wakeful.core.jobs import OWN_AGENT, Job
from wakeful.core.runs import Outcome
from wakeful.engine.work import Work
from wakeful.shell.git import Git, GitFailed
from wakeful.shell.repository import enclosing_checkout
from wakeful.text import branches as words


async def in_checkout(work: Work, job: Job, perform: Callable[[], Awaitable[Outcome]]) -> Outcome:
    spec, denied = job.spec, False
    workdir = Path(spec.workdir)
    root = await asyncio.to_thread(enclosing_checkout, workdir, work.node.site.hidden)
    if root is None or spec.agent == OWN_AGENT:
        return await perform()

    def advise() -> str:
        nonlocal denied
        denied = True
        return words.git_is_read_only(spec)

    async def look() -> dict[str, int | None]:
        return await asyncio.to_thread(_uncommitted, root, workdir) if spec.model_writes else {}

    work.relocate(spec.workdir, lambda access: replace(access, on_git_denied=advise))
    before = await look()
    outcome = await perform()
    changed = work.past_gates and bool((await look()).items() - before.items())
    if not (changed or denied):
        return outcome
    note = words.left_uncommitted(job, changed=changed)
    if outcome.state == "failed":
        outcome.error = f"{outcome.error}\n{note}"
    elif spec.quiet or await work.is_followed():
        work.notices += (note,)
    else:
        outcome.result = f"{outcome.result or ''}\n\n{note}".lstrip()
    return outcome


def _uncommitted(root: Path, workdir: Path) -> dict[str, int | None]:
    """When each file that differs from git's index was last written. None if it was deleted."""
    found: dict[str, int | None] = {}
    with suppress(GitFailed):  # The job itself may have no use for git.
        git = Git(root, GIT_LITERAL_PATHSPECS="1")
        for name in git.paths("ls-files", "-mo", "--exclude-standard", "--", str(workdir)):
            found[name] = None
            with suppress(OSError):
                found[name] = os.lstat(root / name).st_mtime_ns
    return found
