"""The conditions that let a run act or not: `only_if`, then `if_changed`, then `watch`."""

import asyncio
from datetime import timedelta

from wakeful.core.facts import Fact, fact
from wakeful.core.jobs import Job
from wakeful.core.runs import Outcome, Review
from wakeful.engine.failures import Failed, describe_exit, quote, too_long
from wakeful.engine.time_limit import time_limit
from wakeful.engine.work import Work
from wakeful.language import _
from wakeful.shell.output import Finished
from wakeful.timing import format_duration

GATE_LIMIT = timedelta(minutes=2)
"""A gate is meant to be cheap, and it holds a place in its job's lane."""


async def pass_gates(work: Work, job: Job, outcome: Outcome) -> Outcome | None:
    """Returns how the run ends, if it is not to act. One that has been reviewed has passed."""
    reviewed = await reviews_of(work)
    if not reviewed and (why := await _closed_gate(work, job, outcome)):
        return Outcome(state="skipped", reason=why)
    if not job.spec.watch:
        return None
    from wakeful.engine.watching import closed_watch

    return await closed_watch(work, job, reviewed=bool(reviewed))


async def reviews_of(work: Work) -> list[Review]:
    if work.job and work.job.spec.review and work.run.attempt > 1:
        return await work.node.call(work.node.store.reviews.of_run, work.run.id)
    return []


async def _closed_gate(work: Work, job: Job, outcome: Outcome) -> Fact | None:
    """Returns why the run is skipped. What an open gate printed joins the run's input."""
    seen = [outcome.input or ""]
    if job.spec.only_if:
        finished = await _gate(work, "only_if", "--if", allowed=(0, 1))
        if finished.status:
            return _closed(work, finished, "condition_unmet")
        seen.append(await _gate_output(work, finished, "--if"))
    if job.spec.if_changed:
        finished = await _gate(work, "if_changed", "--if-changed", allowed=(0,))
        if finished.digest == job.memory.digest:
            return _closed(work, finished, "unchanged")
        output = await _gate_output(work, finished, "--if-changed")
        outcome.baseline = finished.digest, output
        if job.memory.digest:
            from wakeful.core.diff import difference

            output = await asyncio.to_thread(difference, job.memory.output, output)
            output = output or _("The output changed, but only in its line ends or in a secret.")
        seen.append(output)
    outcome.input = "\n".join(text.rstrip() for text in seen if text.strip()) or None
    return None


def _closed(work: Work, finished: Finished, code: str) -> Fact:
    if printed := finished.printed.summary():
        work.incidents += (work.incident("gate_closed", printed),)
    return fact(code)


async def _gate(work: Work, option: str, flag: str, *, allowed: tuple[int, ...]) -> Finished:
    try:
        async with time_limit(work, GATE_LIMIT):
            finished = await work.command(option)
    except TimeoutError:
        limit = format_duration(GATE_LIMIT)
        raise Failed(
            _("Its {flag} command took over {limit}{ending}").format(
                flag=flag, limit=limit, ending=quote(work.printing)
            )
        ) from None
    if finished.status not in allowed:
        raise Failed(
            _("Its {flag} command failed with {exit}").format(
                flag=flag, exit=describe_exit(finished)
            )
        )
    return finished


async def _gate_output(work: Work, finished: Finished, flag: str) -> str:
    if finished.printed.stdout.cut:
        sentence = _(
            "What its {flag} command printed is over the limit of {limit} characters "
            "for a condition."
        )
        raise too_long(sentence, finished.printed.summary(), flag=flag)
    return await asyncio.to_thread(work.node.site.mask, finished.stdout)
