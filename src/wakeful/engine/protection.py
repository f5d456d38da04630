"""Keeps a model from changing the files that its job's check and conditions run."""

import asyncio
import hashlib
import os
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

from wakeful.core.jobs import COMMANDS, Job
from wakeful.engine.work import Work
from wakeful.errors import WakefulError
from wakeful.language import _
from wakeful.shell import Bounds
from wakeful.text import branches


class Version(NamedTuple):
    digest: str
    modified: int


def guarded_commands(job: Job) -> list[str]:
    """The commands that judge a model's work, or decide whether it works at all."""
    spec = job.spec
    if not (spec.ask or "run" in spec.model_wrote):
        return []
    return [line for option in COMMANDS if option != "run" and (line := getattr(spec, option))]


@asynccontextmanager
async def protecting(work: Work, job: Job) -> AsyncIterator[Callable[[], Awaitable[None]]]:
    """Makes those files read-only, and fails the run if they change all the same.

    It yields the test, which it also makes at the end. A change is remembered, or the next run
    would take the changed file for the owner's.
    """
    node, lines, key = work.node, guarded_commands(job), f"changed:{job.id}"
    before: dict[str, Version] = {}

    async def verify() -> None:
        if not lines:
            return
        now = await asyncio.to_thread(_versions, lines, work.access.bounds)
        changed = [
            name
            for name in before | now
            if name not in before or name not in now or before[name].digest != now[name].digest
        ]
        workdir = work.access.bounds.workdir
        if (
            changed
            and job.spec.branch
            and all(workdir in Path(n).resolve().parents for n in changed)
        ):
            # They go with the worktree, so there is nothing to put back.
            names = sorted(os.path.relpath(name, workdir) for name in changed)
            raise WakefulError(branches.trespassed(names))
        if changed:
            suspect = {name: now[name] for name in changed if name in now}
            await node.write(node.store.set_mark, key, msgspec.json.encode(suspect).decode())
            raise _changed(changed, earlier=False)

    if lines:
        before = await asyncio.to_thread(_versions, lines, work.access.bounds)
        mark = await node.call(node.store.mark, key)
        suspect = msgspec.json.decode(mark or "{}", type=dict[str, Version])
        if unseen := [name for name, version in suspect.items() if before.get(name) == version]:
            raise _changed(unseen, earlier=True)
        work.protect([Path(name) for name in before])
    try:
        yield verify
    except BaseException:
        with suppress(WakefulError):  # What went wrong first is the error to report.
            await verify()
        raise
    await verify()


def _changed(names: Sequence[str], *, earlier: bool) -> WakefulError:
    sentence = (
        _(
            "Files that its check or its conditions run were changed during an earlier "
            "run, so they cannot be trusted: {names}. Put them back, or `touch` them "
            "to accept them."
        )
        if earlier
        else _(
            "Files that its check or its conditions run were changed during this run, "
            "so they cannot be trusted: {names}. Put them back, or `touch` them to "
            "accept them."
        )
    )
    return WakefulError(sentence.format(names=", ".join(sorted(names))))


def _versions(lines: Sequence[str], bounds: Bounds) -> dict[str, Version]:
    """Leaves out what this user cannot change, such as the system's programs."""
    from wakeful.shell.scripts import files_run

    versions = {}
    for file in {file for line in lines for file in files_run(line, bounds.workdir, bounds.path)}:
        if os.access(file, os.W_OK) or os.access(file.parent, os.W_OK):
            with suppress(OSError), file.open("rb") as stream:
                digest = hashlib.file_digest(stream, "sha256").hexdigest()
                versions[str(file)] = Version(digest, file.stat().st_mtime_ns)
    return versions
