"""A mission's first run: it draws up the contract, and hands it on once it is approved."""

import asyncio
from datetime import timedelta
from pathlib import Path

import msgspec
from msgspec.structs import replace

from wakeful import shell
from wakeful.autonomy.mission import prompts
from wakeful.autonomy.mission.bench import Bench
from wakeful.autonomy.mission.contract import Contract, Story, read_stories
from wakeful.autonomy.mission.folder import PRD, write_view
from wakeful.autonomy.mission.git import find_checkout
from wakeful.autonomy.mission.progress import Progress, replay
from wakeful.autonomy.mission.wording import continuation, plan_text
from wakeful.core.jobs import Job
from wakeful.core.runs import Outcome
from wakeful.engine.access import Access
from wakeful.engine.actions import Failed, reviews_of, scheduled_message, time_limit
from wakeful.engine.work import Work
from wakeful.timing import format_duration

TRIAL_LIMIT = timedelta(minutes=2)
NOT_FOUND = 127


async def perform(work: Work, progress: Progress, folder: Path) -> Outcome:
    job = progress.job
    if progress.steps:
        raise Failed(f"A mission is planned once. To take it further: {continuation(progress)}")
    if work.run.phase == "execute":
        if [review.decision for review in await reviews_of(work)][-1:] != ["approved"]:
            raise Failed("A mission needs an approved plan, so it cannot do without review.")
        return Outcome(state="done")
    checkout = await asyncio.to_thread(find_checkout, job)
    contract = Contract(await _stories(work, job), job.spec.workdir, checkout)
    contract = await _tried(Bench(work, contract, folder))
    await asyncio.to_thread(write_view, folder, replay(job, (), contract))
    text = plan_text(job, contract, work.node.site.settings, str(folder / PRD))
    return Outcome(state="done", result=text, input=contract.encode())


async def _stories(work: Work, job: Job) -> list[Story]:
    submitted: list[Story] = []

    def submit_plan(stories: list[Story]) -> str:
        """Submit the mission's stories for the owner's review. A later call replaces them."""
        submitted[:] = read_stories(msgspec.to_builtins(stories), "The plan")
        return "Submitted. Now answer in one line."

    prompt = prompts.PLANNER.format(task=job.spec.text)
    message = await scheduled_message(work, job, Outcome(state="done"), prompt)
    answer = await work.ask(message, tools=[submit_plan])
    if not submitted:
        raise Failed(
            f"The agent submitted no valid plan. To try again: {job.command('run')}\n"
            f"It said: {answer or 'nothing'}"
        )
    return submitted


async def _tried(bench: Bench) -> Contract:
    """Nothing is approved yet, so a check may write only to a worktree that is thrown away."""
    contract, repository = bench.contract, bench.repository
    checks = dict.fromkeys(story.check for story in contract.stories if story.check)
    head = await bench.do(repository.git, "rev-parse", "HEAD") if repository else None
    async with bench.set_up(head):
        absent = tuple(path for path in contract.protected if not (bench.workdir / path).exists())
        access = bench.work.access_with(("write",) if repository else ())
        trials = {check: await _trial(bench.work, access, check) for check in checks}
        dirty = bool(repository and await bench.do(repository.is_dirty))
    return replace(contract, trials=trials, absent=absent, dirty=dirty)


async def _trial(work: Work, access: Access, check: str) -> str:
    if await asyncio.to_thread(shell.sandbox_fault):
        return "It was not tried, because there is no sandbox here."
    try:
        async with time_limit(work, TRIAL_LIMIT):
            finished, lacked = await access.run(check)
    except TimeoutError:
        return f"WARNING: it was still running after {format_duration(TRIAL_LIMIT)}."
    if finished.status == 0:
        return "WARNING: it already passes, so it proves nothing about this story."
    if finished.status == NOT_FOUND:
        return "WARNING: it fails now because a program was not found."
    if lacked == "net":
        return "WARNING: it fails now, and seems to need the network (the grant net)."
    return "It fails now, as it should."
