"""Records what a run with `branch` makes outside the store, and settles it after a crash.

Git and the store share no transaction, so a worktree or a branch is written down before it is made.
"""

import asyncio
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import msgspec
from msgspec import Struct

from wakeful.config.documents import write_privately
from wakeful.core.messages import Draft
from wakeful.core.runs import Run
from wakeful.core.verdict import extras_of
from wakeful.engine.context import Context
from wakeful.engine.service import log
from wakeful.repositories import worktrees_folder
from wakeful.shell.branches import Branch, Branches
from wakeful.shell.git import Checkout, GitFailed, Worktrees
from wakeful.site import Site
from wakeful.text import branches as words


class Offer(Struct, frozen=True):
    """A branch, and the message that tells of it."""

    branch: Branch
    summary: str | None
    report: str
    reviews: int
    """How many reviews the run had had. One more means that the person was shown this."""

    @property
    def text(self) -> str:
        return f"{self.summary or ''}\n\n{self.report}".lstrip()


class Record(Struct, frozen=True):
    job: str
    name: str
    run: int
    checkout: Checkout
    offer: Offer | None = None

    def worktrees(self, site: Site) -> Worktrees:
        return Worktrees(self.checkout, self.job, worktrees_folder(site))

    def standing_offer(self, site: Site) -> Offer | None:
        """The offer, unless the run was cut short before its branch was made."""
        made = Branches(self.worktrees(site), self.job).made() if self.offer else []
        return self.offer if self.offer and self.offer.branch in made else None

    def save(self, site: Site) -> None:
        worktrees_folder(site).mkdir(mode=0o700, parents=True, exist_ok=True)
        write_privately(_path(site, self.job, self.run), msgspec.json.encode(self).decode())

    def remove(self, site: Site) -> None:
        _path(site, self.job, self.run).unlink(missing_ok=True)


def record_of(site: Site, job: str, run: int) -> Record | None:
    """What an earlier attempt at the run left."""
    return _read(_path(site, job, run))


async def settle_leftovers(node: Context) -> None:
    """For each run that has ended: removes its worktrees, and tells of a branch that it did not."""
    site = node.site
    for record in await asyncio.to_thread(_records, site):
        run = await node.call(node.store.runs.get, record.run)
        run = run if run and run.job == record.job else None
        if run and not run.ended:
            continue
        await asyncio.to_thread(record.worktrees(site).remove_trees, record.run)
        try:
            offer = await asyncio.to_thread(record.standing_offer, site)
        except GitFailed:  # Its repository is out of reach, and may well hold the branch.
            offer = record.offer
        if offer and run:  # With the run deleted, it is not known what the person was told.
            await node.write(_tell, site, record, offer, run, node.clock.now())
        try:
            await asyncio.to_thread(record.remove, site)
        except OSError as error:
            log.warning("Could not remove %s: %s", error.filename, error.strerror)


def _tell(site: Site, record: Record, offer: Offer, run: Run, now: datetime) -> None:
    store = site.store
    if run.state == "done" or len(store.reviews.of_run(run.id)) > offer.reviews:
        return
    if store.set_mark(f"branch:{record.job}:{record.run}", "told"):
        text = words.cut_short(record.name, offer.text)
        draft = Draft("result", text, extras=extras_of(run))
        job = next(iter(store.jobs.with_prefix(record.job)), None)
        store.inbox.post(draft, now, job=job, run=run)


def _records(site: Site) -> list[Record]:
    return [record for path in worktrees_folder(site).glob("*.json") if (record := _read(path))]


def _read(path: Path) -> Record | None:
    with suppress(OSError, msgspec.DecodeError):
        return msgspec.json.decode(path.read_bytes(), type=Record)
    return None


def _path(site: Site, job: str, run: int) -> Path:
    return worktrees_folder(site) / f"{job}-{run}.json"
