"""Performs a run that has `branch`: in a worktree, and with a new branch if all goes well."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path

import msgspec

from wakeful.core.grants import holds
from wakeful.core.jobs import OWN_AGENT, Job
from wakeful.core.messages import clip
from wakeful.core.runners import outside_agent, unconfined
from wakeful.core.runs import KEPT_RESULT_CHARS, Outcome
from wakeful.core.watches import is_path, place_of
from wakeful.engine.access import Access
from wakeful.engine.bench import Bench
from wakeful.engine.failures import Failed
from wakeful.engine.leftovers import Offer, Record, record_of, settle_leftovers
from wakeful.engine.work import Work
from wakeful.repositories import note_repository
from wakeful.shell.branches import Branch, Branches
from wakeful.shell.git import Tree, require_checkout
from wakeful.text import branches as words

SUBJECT_CHARS = 72
BODY_CHARS = 4000


async def on_branch(
    work: Work, job: Job, perform: Callable[["Copy"], Awaitable[Outcome]]
) -> Outcome:
    node, site = work.node, work.node.site
    await settle_leftovers(node)
    reviews = len(await node.call(node.store.reviews.of_run, work.run.id))
    record = await asyncio.to_thread(record_of, site, job.id, work.run.id)
    earlier = await asyncio.to_thread(record.standing_offer, site) if record else None
    if record and earlier and earlier.reviews == reviews:  # Only its message is missing.
        await asyncio.to_thread(record.worktrees(site).remove_trees, record.run)
        work.past_gates = True
        return await _offered(work, job, Outcome(state="done", result=earlier.summary), earlier)
    async with AsyncExitStack() as stack:
        copy = Copy(work, job, stack, earlier)
        outcome = await perform(copy)
        if not copy.sealed:
            return outcome
        if outcome.state == "failed":
            if copy.changed:
                outcome.error = f"{outcome.error}\n{words.discarded()}"
            return outcome
        if not copy.changed:
            note = outcome.result and words.unchanged()
        elif work.again:  # The check has not been run.
            note = words.discarded()
        elif isinstance(made := await copy.offer(outcome.result, reviews), Offer):
            return await _offered(work, job, outcome, made)
        else:
            note = made
    if note and not await work.is_followed():
        outcome.result = f"{outcome.result or ''}\n\n{note}".lstrip()
    return outcome


async def _offered(work: Work, job: Job, outcome: Outcome, offer: Offer) -> Outcome:
    """A branch is announced even by a quiet job, and stays out of another job's input."""
    followed = await work.is_followed()
    if followed or job.spec.quiet:
        work.notices += (offer.text if job.spec.quiet else offer.report,)
    if not followed:
        outcome.result = offer.text
    return outcome


class Copy:
    """The worktree of one attempt. It lasts from `enter` until `stack` is closed."""

    sealed: str | None = None
    """The commit of the work's changes, or the one that it started from if there are none."""
    _bench: Bench
    _tree: Tree
    _record: Record

    def __init__(
        self, work: Work, job: Job, stack: AsyncExitStack, sent_back: Offer | None
    ) -> None:
        self._work, self._job, self._stack, self._sent_back = work, job, stack, sent_back
        self._site = work.node.site

    @property
    def changed(self) -> bool:
        return self.sealed != self._tree.start

    async def enter(self) -> None:
        """Moves the rest of the attempt into a worktree of the checkout's last commit."""
        work, job, site = self._work, self._job, self._site
        checkout = await asyncio.to_thread(require_checkout, job)
        self._record = Record(job.id, job.name, work.run.id, checkout, self._sent_back)
        await asyncio.to_thread(self._record.save, site)
        self._stack.push_async_callback(asyncio.to_thread, self._forget)
        bench = self._bench = Bench(job, work.run, job.spec.workdir, self._record.worktrees(site))
        await self._stack.enter_async_context(bench.set_up(None, linked=self._leaves_sandbox()))
        assert bench.tree is not None
        self._tree = bench.tree
        work.relocate(str(bench.workdir), self._confine)
        await work.protect_files_in_use()

    async def begin(self) -> None:
        """Clears away what the gates wrote. Work that was sent back goes on from where it was."""
        bench, tree, spec = self._bench, self._tree, self._job.spec
        if self._sent_back:
            if await bench.do(tree.take_in, self._sent_back.branch.commit):
                await bench.do(bench.reset, tree.start)  # It conflicts with a later commit.
        elif spec.only_if or spec.if_changed:
            await bench.do(bench.reset, tree.start)

    async def seal(self, summary: str | None) -> None:
        """Commits the files before the check runs, so that what it leaves behind stays out."""
        bench, spec = self._bench, self._job.spec
        commit = await bench.do(lambda: bench.snapshot(self._message(summary)))
        if spec.ask or spec.model_wrote:
            if paths := await bench.do(bench.trespasses, commit):
                raise Failed(words.trespassed(paths))
            # An ignored file must not make the check pass, since the branch will not have it.
            await bench.do(bench.reset, commit)
        self.sealed = commit

    async def offer(self, summary: str | None, reviews: int) -> Offer | str:
        """Makes the branch, or says why there is no need."""
        return await self._bench.do(self._offer, summary, reviews)

    def _offer(self, summary: str | None, reviews: int) -> Offer | str:
        assert self.sealed is not None
        site, record, root = self._site, self._record, self._record.checkout.root
        branches = Branches(record.worktrees(site), record.job)
        new = branches.draft(self.sealed, record.run)
        for old in branches.made():
            if old.change == new.change:
                return _repeat(branches, old, root)
        removed = branches.surplus(self._sent_back.branch if self._sent_back else None)
        diffstat, checked = branches.diffstat(new.commit), bool(self._job.spec.check)
        lines = [words.committed(root, new.name, diffstat, checked=checked)]
        for old in removed:
            lines.append(words.removed(root, old.name, old.commit, merged=branches.is_merged(old)))
        summary = summary and clip(site.mask(summary), KEPT_RESULT_CHARS // 2)
        offer = Offer(new, summary, site.mask("\n".join(lines)), reviews)
        self._record = msgspec.structs.replace(record, offer=offer)
        self._record.save(site)
        note_repository(site, record.job, record.checkout)
        branches.add(new, removed)
        return offer

    def _forget(self) -> None:
        """The record of a branch stays until its message is known to be stored."""
        if self._record.offer is None:
            self._record.remove(self._site)

    def _message(self, summary: str | None) -> str:
        job, mask = self._job, self._site.mask
        subject = " ".join(mask(f"{job.name}: {job.spec.text}").split())[:SUBJECT_CHARS]
        body = clip(mask(summary or ""), BODY_CHARS)
        return f"{subject}\n\n{body}".strip().replace("\0", "")

    def _leaves_sandbox(self) -> bool:
        spec = self._job.spec
        agent = outside_agent(spec, self._site.settings.agent)
        free_agent = spec.agent == OWN_AGENT or unconfined(agent)
        return free_agent or holds(spec.allow, "host") or bool(spec.host_commands())

    def _confine(self, access: Access) -> Access:
        access, spec = self._bench.confine(access), self._job.spec
        # A watched file in the job's folder is seldom committed, so the worktree lacks it.
        watched = (Path(place_of(name, spec.workdir)) for name in spec.watch if is_path(name))
        inside = (path for path in watched if path.resolve().is_relative_to(spec.workdir))
        bounds = replace(access.bounds, readable=(*access.bounds.readable, *inside))
        return replace(access, bounds=bounds, on_git_denied=partial(words.git_is_read_only, spec))


def _repeat(branches: Branches, old: Branch, root: str) -> str:
    if branches.tip(old.name) and not branches.is_merged(old):
        return words.still_waiting(root, old.name)
    return words.offered_before(root, old.name, old.commit)
