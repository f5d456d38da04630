"""A mission's first run: it draws up the contract, and hands it on once it is approved."""

import asyncio
from pathlib import Path

import msgspec
from msgspec.structs import replace

from wakeful.core.jobs import Job
from wakeful.core.runs import Outcome
from wakeful.engine.actions import scheduled_message
from wakeful.engine.failures import Failed
from wakeful.engine.gates import reviews_of
from wakeful.engine.work import Work
from wakeful.language import _
from wakeful.routines.mission import prompts
from wakeful.routines.mission.contract import Contract, Story, read_stories
from wakeful.routines.mission.folder import PRD, write_view
from wakeful.routines.mission.progress import Progress, replay
from wakeful.routines.mission.trials import tried
from wakeful.routines.mission.wording import continuation, plan_text
from wakeful.shell.git import find_checkout


async def perform(work: Work, progress: Progress, folder: Path) -> Outcome:
    job = progress.job
    if progress.steps:
        raise Failed(
            _("A mission is planned once. To continue it: {command}").format(
                command=continuation(progress)
            )
        )
    if work.run.phase == "execute":
        reviews = await reviews_of(work)
        if not reviews or reviews[-1].decision != "approved":
            raise Failed(_("A mission needs an approved plan, so review cannot be turned off."))
        approved = replace(Contract.decode(work.run.input), note=reviews[-1].reason)
        return Outcome(state="done", input=approved.encode())
    checkout = await asyncio.to_thread(find_checkout, job)
    contract = Contract(await _stories(work, job), job.spec.workdir, checkout)
    contract = await tried(work.node.site, job, work.run, contract, folder)
    await asyncio.to_thread(write_view, folder, replay(job, (), contract))
    text = plan_text(job, contract, work.node.site.settings, str(folder / PRD))
    return Outcome(state="done", result=text, input=contract.encode())


async def _stories(work: Work, job: Job) -> list[Story]:
    submitted: list[Story] = []

    def submit_plan(stories: list[Story]) -> str:
        """Submit the mission's stories for the owner's review. A later call replaces them."""
        submitted[:] = read_stories(msgspec.to_builtins(stories), _("The plan"))
        return "Submitted. Now answer in one line."

    prompt = prompts.PLANNER.format(task=job.spec.text)
    message = await scheduled_message(work, job, Outcome(state="done"), prompt)
    if await reviews_of(work):
        message += f"\n\n{prompts.REPLANNER}"
    answer = await work.ask(message, tools=[submit_plan])
    if not submitted:
        raise Failed(
            _(
                "The agent submitted no valid plan. To try again: {command}\nIt said: {answer}"
            ).format(command=job.command("run"), answer=answer or _("nothing"))
        )
    return submitted
