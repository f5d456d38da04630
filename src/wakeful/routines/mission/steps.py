"""What each kind of step does. Any of them can be repeated after a crash."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec.structs import replace

from wakeful.core.grants import holds
from wakeful.core.messages import clip
from wakeful.core.needs import lane_of
from wakeful.core.runs import Outcome
from wakeful.engine.budget import OverBudget
from wakeful.engine.failures import MAX_ERROR_CHARS, describe_exit
from wakeful.engine.work import Work
from wakeful.errors import WakefulError
from wakeful.language import _
from wakeful.routines.mission import planning, prompts
from wakeful.routines.mission.bench import bench_for, digests
from wakeful.routines.mission.folder import write_view
from wakeful.routines.mission.operations import folder_of
from wakeful.routines.mission.progress import Finding, Progress, Step
from wakeful.routines.mission.repository import Repository
from wakeful.routines.mission.sequel import load
from wakeful.routines.mission.wording import report
from wakeful.shell.git import GitFailed

_MARKER = "-G^<<<<<<< HEAD"
"""Has git list only the files in which a conflict marker came or went."""


async def perform(work: Work) -> Outcome:
    node, job = work.node, work.job
    assert job is not None
    progress, folder = await node.call(load, node.store, job), folder_of(node.site, job)
    try:
        if not work.run.step:
            return await planning.perform(work, progress, folder)
        return await Steps(work, progress, folder).take()
    except OverBudget as error:
        outcome = error.outcome
        if outcome.state == "failed" and work.run.step:
            stop = _("Its budget is spent. {error}").format(error=outcome.error)
            return _failed(work, Finding(stop=stop, limit=error.limit))
        return outcome


class Steps:
    """Each public method but `take` is the step of that name."""

    def __init__(self, work: Work, progress: Progress, folder: Path) -> None:
        assert progress.contract is not None
        self._work, self._progress, self._folder = work, progress, folder
        self._contract = progress.contract
        self._bench, self._repository = bench_for(progress.job, work.run, self._contract, folder)
        self._kind, self._id = Step.of(work.run)

    async def take(self) -> Outcome:
        if self._kind == "end":
            return await self.end()
        try:
            await asyncio.to_thread(write_view, self._folder, self._progress)
            if self._kind == "start":
                return await self.start()
            if self._kind != "work" and lane_of(self._work.run.need) == "ask":
                self._work.grants = ()  # The controller and the judge only read.
            tip = self._repository.tip if self._repository else None
            async with self._bench.set_up(tip, linked=holds(self._work.grants, "host")):
                self._work.relocate(str(self._bench.workdir), self._bench.confine)
                outcome: Outcome = await getattr(self, self._kind)()
                return outcome
        except OverBudget:
            raise
        except (WakefulError, OSError) as error:
            if self._kind == "start":  # Its input must stay the contract.
                return Outcome(state="failed", error=str(error))
            return _failed(self._work, Finding(stop=str(error)))

    async def start(self) -> Outcome:
        contract = self._contract
        if self._repository:
            # After a restore, the store can know of a start whose record has been tidied away.
            if not any(each.attempts for each in self._progress.stories.values()):
                await asyncio.to_thread(self._repository.begin)
        elif contract.digests is None:
            contract = replace(contract, digests=await asyncio.to_thread(digests, contract))
        return Outcome(state="done", result=_("Started."), input=contract.encode())

    async def brief(self) -> Outcome:
        return await self._turn(prompts.controller(self._progress))

    async def work(self) -> Outcome:
        bench, repository, each = self._bench, self._repository, self._progress.stories[self._id]
        if not (repository and (tree := bench.tree)):
            return await self._worker_turn(prompts.worker(self._progress, each, False, []))
        earlier = await bench.do(repository.draft, self._id)
        conflicts = await bench.do(tree.take_in, earlier) if earlier else []
        resumed = earlier is not None and bool(await bench.do(tree.changes, earlier))
        message = prompts.worker(self._progress, each, resumed, conflicts)
        try:
            outcome = await self._worker_turn(message)
        except OverBudget:
            await self._keep_draft(repository)  # It has been paid for.
            raise
        fault = await self._keep_draft(repository)
        return self._setback(fault) if fault else outcome

    async def merge(self) -> Outcome:
        """The story is checked as merged, from commits alone, before the branch moves."""
        bench, repository, story = self._bench, self._repository, self._progress.stories[self._id]
        merged, changed = None, list[str]()
        if repository and (tree := bench.tree):
            draft = await bench.do(repository.draft, self._id) or tree.start
            if conflicts := await bench.do(tree.take_in, draft):
                why = _("Its work conflicts with another story's, in {names}.").format(
                    names=", ".join(conflicts)
                )
                return _failed(self._work, Finding({self._id: why}, conflict=True))
            merged = await bench.do(tree.merged, draft, f"Merge: {story.story.title}")
            changed = await bench.do(tree.changes, merged)
        check = story.story.check
        fault = await self._tampering()
        if fault := fault or await (self._run_check(check) if check else self._judge(changed)):
            return self._setback(fault)
        if repository and bench.tree and merged:
            await bench.do(repository.advance, bench.tree.start, merged)
        return Outcome(state="done", result=f"[{self._id}] {'verified' if check else 'judged'}")

    async def check(self) -> Outcome:
        if fault := await self._tampering():
            return _failed(self._work, Finding(stop=fault))
        checks = {story.id: story.check for story in self._contract.stories if story.check}
        faults = {check: await self._run_check(check) for check in dict.fromkeys(checks.values())}
        failed = {
            id: _("It had passed, but not with all the stories in place. {fault}").format(
                fault=faults[check]
            )
            for id, check in checks.items()
            if faults[check]
        }
        if failed:
            return _failed(self._work, Finding(failed))
        return Outcome(
            state="done", result=_("{count} of {count} checks pass.").format(count=len(checks))
        )

    async def end(self) -> Outcome:
        progress = self._progress
        # What stopped the mission may stop the tidying too, and the report must still go out.
        with suppress(WakefulError, OSError):
            await asyncio.to_thread(write_view, self._folder, progress)
        if self._repository:
            await asyncio.to_thread(self._repository.remove_trees)
        if self._repository and progress.confirmed:
            with suppress(GitFailed):
                await asyncio.to_thread(self._repository.forget_drafts)
        text = report(progress)
        if progress.confirmed:
            return Outcome(state="done", result=text)
        return Outcome(state="failed", result=text, error=progress.obstacle)

    async def _turn(self, message: str, *tools: Callable[..., str]) -> Outcome:
        """A turn that goes wrong costs an attempt, and does not stop the mission."""
        try:
            return Outcome(state="done", result=await self._work.ask(message, tools=tools))
        except OverBudget:
            raise
        except WakefulError as error:
            return Outcome(state="failed", error=str(error))

    async def _worker_turn(self, message: str) -> Outcome:
        """In a list of runs, a worker's "all tests pass" must not read as the runtime's word."""
        outcome = await self._turn(message)
        if outcome.state == "done":
            outcome.result = _("[{id}] drafted, not yet checked. Its worker: {result}").format(
                id=self._id, result=outcome.result
            )
        return outcome

    async def _keep_draft(self, repository: Repository) -> str | None:
        """Returns what is wrong with the worker's changes, if anything."""
        bench, story = self._bench, self._progress.stories[self._id].story
        assert bench.tree is not None
        message = self._work.node.site.mask(f"{story.title}\n\n{story.description}".strip())
        draft = await bench.do(bench.snapshot, message.replace("\0", ""))
        if paths := await bench.do(bench.trespasses, draft):
            return _("It changed protected paths, so its work was thrown away: {names}").format(
                names=", ".join(paths)
            )
        await bench.do(repository.keep_draft, self._id, draft)
        if paths := await bench.do(bench.tree.changes, draft, _MARKER):
            return _("It left conflict markers in {names}.").format(names=", ".join(paths))
        return None

    async def _tampering(self) -> str | None:
        if (before := self._contract.digests) is None:
            return None
        now = await self._bench.do(digests, self._contract)
        paths = ", ".join(sorted({path for path, _ in before.items() ^ now.items()}))
        return (
            _("Protected files were changed, and must be put back: {paths}").format(paths=paths)
            if paths
            else None
        )

    async def _run_check(self, check: str) -> str | None:
        finished, lacked = await self._work.access.run(check)
        if not finished.status:
            return None
        self._work.lack(lacked)
        return _("Its check failed with {exit}").format(exit=describe_exit(finished))

    async def _judge(self, changed: list[str]) -> str | None:
        fault: str | None = _("The model that judges the work gave no verdict.")

        def verdict(met: bool, reason: str) -> str:
            """Say whether every criterion holds, and what you saw."""
            nonlocal fault
            fault = (
                None if met else _("A model judged it unfinished: {reason}").format(reason=reason)
            )
            return "Recorded."

        message = prompts.judge(self._progress.stories[self._id], changed)
        error = (await self._turn(message, verdict)).error
        return (
            _("The model that judges the work could not finish: {error}").format(error=error)
            if error
            else fault
        )

    def _setback(self, why: str) -> Outcome:
        return _failed(self._work, Finding({self._id: why}))


def _failed(work: Work, finding: Finding) -> Outcome:
    def storable(text: str) -> str:
        return clip(work.node.site.mask(text), MAX_ERROR_CHARS).encode(errors="replace").decode()

    failed = {id: storable(why) for id, why in finding.failed.items()}
    finding = replace(finding, failed=failed, stop=finding.stop and storable(finding.stop))
    error = finding.stop or "\n".join(f"[{id}] {why}" for id, why in failed.items())
    return Outcome(state="failed", error=error, input=msgspec.json.encode(finding).decode())
