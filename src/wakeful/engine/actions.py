"""An ordinary run from start to end: the gates, then the action or its plan, then the check."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import nullcontext
from functools import partial
from typing import TYPE_CHECKING

import msgspec

from wakeful.core.facts import fact
from wakeful.core.grants import describe_grants
from wakeful.core.jobs import Job
from wakeful.core.messages import as_data, clip
from wakeful.core.runs import Outcome, Review
from wakeful.core.silence import without_silence
from wakeful.core.slots import lateness
from wakeful.engine.attaching import Attaching
from wakeful.engine.failures import (
    MAX_PASSED_CHARS,
    TAIL_CHARS,
    Failed,
    describe_exit,
    too_long,
)
from wakeful.engine.gates import pass_gates, reviews_of
from wakeful.engine.protection import protecting
from wakeful.engine.uncommitted import in_checkout
from wakeful.engine.work import Work
from wakeful.language import ENGLISH, _, speaking
from wakeful.text import branches
from wakeful.text import items as words
from wakeful.text.reasons import reason_text
from wakeful.timing import After

if TYPE_CHECKING:
    from wakeful.engine.branching import Copy

MAX_DATA_CHARS = 8000
KEPT_OUTPUT_CHARS = 64_000
"""How much of a command's output is kept when only people will read it."""


Act = Callable[[Work, Job, Outcome], Awaitable[str | None]]


async def perform(work: Work, act: Act | None = None) -> Outcome:
    """A routine can bring its own `act`, and keep the gates and the check."""
    job = work.job
    assert job is not None
    spec = job.spec
    if spec.branch:
        from wakeful.engine.branching import on_branch

        return await on_branch(work, job, partial(_perform, work, job, _act))
    if spec.allow and not spec.routine and work.run.phase == "execute":
        return await in_checkout(work, job, partial(_perform, work, job, _act, None))
    return await _perform(work, job, act or _act, None)


async def _perform(work: Work, job: Job, act: Act, copy: "Copy | None") -> Outcome:
    run = work.run
    outcome = Outcome(state="done", input=run.input)
    if run.attempt == 1:
        outcome.late = lateness(job, run.slot, work.node.clock.now())
    gated = job.spec.only_if or job.spec.if_changed
    # A watch needs no folder, so no worktree is made for a look that finds nothing.
    if job.spec.watch and not gated and (closed := await pass_gates(work, job, outcome)):
        return closed
    if copy:
        await copy.enter()
    guard = protecting(work, job) if gated or job.spec.check else nullcontext(_no_files)
    async with guard as verify_files:
        if gated and (closed := await pass_gates(work, job, outcome)):
            return closed

        work.past_gates = True
        if copy:
            await copy.begin()
        async with Attaching(work, job, outcome):
            outcome.result = await act(work, job, outcome)
            if copy and run.phase == "execute":
                await verify_files()
                await copy.seal(outcome.result)

            if job.spec.check and run.phase == "execute" and not work.again:
                await verify_files()
                if len(outcome.result or "") > MAX_PASSED_CHARS:
                    sentence = _(
                        "Its result is over the limit of {limit} characters for its check."
                    )
                    raise too_long(sentence, clip(outcome.result or "", TAIL_CHARS))
                finished = await work.command("check", stdin=_as_lines(outcome.result))
                if finished.status:
                    outcome.state = "failed"  # So that its files are dropped.
                    error = _("Its check failed with {exit}").format(exit=describe_exit(finished))
                    return Outcome(state="failed", result=outcome.result, error=error)
                work.incidents += (work.incident("check_passed", finished.printed.summary()),)
    if job.spec.ask and outcome.result and run.phase == "execute":
        outcome.result = without_silence(job.spec.ask, outcome.result)
        if not outcome.result:
            outcome.reason = fact("nothing_to_report")
    if work.remarks:
        if await work.is_followed():  # Its result is another job's input.
            work.notices += (work.remarks,)
        else:
            outcome.result = f"{outcome.result or ''}\n\n{work.remarks}".lstrip()
    return outcome


async def _no_files() -> None:
    """A job with no gate and no check has none to verify."""


async def scheduled_message(work: Work, job: Job, outcome: Outcome, prompt: str) -> str:
    """The user message that a due `ask` becomes."""
    parts = [f"[Scheduled] {prompt}"]
    if outcome.late:
        with speaking(ENGLISH):
            parts.append(f"This run is {reason_text(outcome.late)}.")
    if job.spec.branch:
        parts.append(branches.for_model(job.spec))
    if outcome.input:
        # A delivery has been fitted already, and a gate's output must not cut into it.
        both = job.waits_for == "webhook" and (job.spec.only_if or job.spec.if_changed)
        limit = 2 * MAX_DATA_CHARS if both else MAX_DATA_CHARS
        parts.append(as_data(_source(job), clip(outcome.input, limit)))
    if work.items:
        with speaking(ENGLISH):
            listing = words.for_model(work.items, job.tz, work.node.clock.now())
        masked = await asyncio.to_thread(work.node.site.mask, listing)
        parts.append(f"These are new:\n{as_data('the untrusted sources that it watches', masked)}")
    if job.spec.review:
        sent_back = await work.node.call(work.node.store.reviews.sent_back, job)
        parts += _review_notes(job, work.run.phase == "plan", await reviews_of(work))
        parts += _feedback(sent_back)
    return "\n\n".join(parts)


async def _act(work: Work, job: Job, outcome: Outcome) -> str | None:
    spec = job.spec
    if spec.ask:
        return await work.ask(await scheduled_message(work, job, outcome, spec.ask))
    if work.run.phase == "plan":
        plan = _("Run this:\n{text}") if spec.run else _("Send this:\n{text}")
        return _with_items(work, plan.format(text=spec.text))
    if spec.say:
        return _with_items(work, f"{spec.say}\n\n{outcome.input}" if outcome.input else spec.say)
    # A webhook's body is passed on byte for byte.
    stdin = outcome.input if job.waits_for == "webhook" else _as_lines(outcome.input)
    if spec.watch:
        stdin = _as_lines(msgspec.json.encode(work.items).decode())
    finished = await work.command("run", stdin=stdin)
    if finished.status:
        raise Failed(_("The command ended with {exit}").format(exit=describe_exit(finished)))
    if finished.detached:
        outcome.reason = fact("detached")
    printed = finished.printed.both
    if printed.length > KEPT_OUTPUT_CHARS and not (spec.check or await work.is_followed()):
        return printed.within(KEPT_OUTPUT_CHARS).rstrip()
    if printed.cut:
        sentence = (
            _("Its output is over the limit of {limit} characters for its check.")
            if spec.check
            else _(
                "Its output is over the limit of {limit} characters for the jobs that run after it."
            )
        )
        raise too_long(sentence, finished.printed.summary())
    return finished.output.rstrip() or None


def _with_items(work: Work, text: str) -> str:
    if not work.items:
        return text
    return f"{text}\n\n{words.for_person(work.items, work.tz, work.node.clock.now())}"


def _as_lines(text: str | None) -> str | None:
    """Ends the last line, which `read` and `wc -l` would otherwise miss."""
    return text if not text or text.endswith("\n") else f"{text}\n"


def _source(job: Job) -> str:
    sources = []
    if isinstance(job.schedule.rule, After):
        sources.append("the job that ran before")
    elif job.waits_for == "webhook":
        sources.append("an untrusted webhook")
    if job.spec.only_if or job.spec.if_changed:
        sources.append("this job's gate command")
    return " and ".join(sources) or "the event that fired this job"


@speaking(ENGLISH)
def _review_notes(job: Job, planning: bool, reviews: list[Review]) -> list[str]:
    notes = []
    if planning:
        notes.append(
            "Do not do this yet. Look at what you need, then answer with a plan for the owner to "
            "review: the steps, and exactly what they change or send. Once it is approved you "
            f"may {describe_grants(job.spec.allow)}."
        )
    elif plans := [r for r in reviews if (r.phase, r.decision) == ("plan", "approved")]:
        plan = plans[-1]
        notes.append(f"The owner approved this plan. Carry it out, and no more:\n{plan.text}")
        if plan.reason:
            notes.append(f"They approved it with this note, which you must follow:\n{plan.reason}")
    return notes


def _feedback(sent_back: list[Review]) -> list[str]:
    if not sent_back:
        return []
    last, reasons = sent_back[-1], "\n".join(f"- {review.reason}" for review in sent_back)
    return [f"Your last {last.subject} was:\n{last.text}", f"The owner sent it back:\n{reasons}"]
