"""Reads a mission from the store, and queues its next steps as each run ends."""

from datetime import datetime

from wakeful.core.commands import SHELL, commands_as
from wakeful.core.jobs import Job
from wakeful.core.messages import Draft
from wakeful.core.runs import Run
from wakeful.routines.mission.contract import Contract
from wakeful.routines.mission.progress import Progress, Step, next_steps, replay
from wakeful.routines.mission.wording import news, report
from wakeful.store import Store


def load(store: Store, job: Job) -> Progress:
    runs = store.runs.where("r.job = ? ORDER BY r.id", job.seq)
    plans = [run.input for run in runs if run.input and not run.step and not run.ended]
    steps = [run for run in runs if run.step]
    progress = replay(job, steps, Contract.decode(plans[0]) if plans else None)
    progress.spent = store.ledger.total("job", job.seq)
    if not any(run.state == "running" for run in runs):
        progress.postponed = next(filter(_is_postponed, runs), None)
    return progress


def _is_postponed(run: Run) -> bool:
    return bool(run.state == "queued" and run.due and run.cause and run.cause.code == "over_budget")


def start(store: Store, progress: Progress, contract: Contract, now: datetime) -> None:
    name = Step("start").name(len(progress.steps) + 1)
    store.runs.queue_step(progress.job, name, now, data=contract.encode(), lane="run")


def follow(store: Store, job: Job, run: Run, now: datetime) -> None:
    if job.state == "cancelled":
        return
    progress = load(store, job)
    if not run.step:
        if run.state == "done" and not progress.steps:
            start(store, progress, Contract.decode(run.input), now)
        return
    if Step.of(run).kind == "end":
        with commands_as(SHELL):
            draft = Draft("result" if progress.confirmed else "alert", report(progress))
        store.inbox.post(draft, now, job=job, run=run)
        if progress.confirmed:
            store.finishing.trigger_downstream([(job, run)], now)
    elif job.spec.origin and (line := news(progress, run)):
        # For the chat in which the mission was typed, whichever node does the work.
        store.inbox.post(Draft("notice", line, send=False), now, job=job, run=run)
    for number, step in enumerate(next_steps(progress), len(progress.steps) + 1):
        judged = step.kind == "merge" and not progress.stories[step.story].story.check
        asks = judged or step.kind in ("brief", "work")
        store.runs.queue_step(job, step.name(number), now, lane="ask" if asks else "run")
