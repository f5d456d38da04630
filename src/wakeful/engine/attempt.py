"""Runs one attempt from its start to an outcome that is fit to store, whatever goes wrong."""

import asyncio
from collections.abc import Awaitable, Callable
from datetime import timedelta
from functools import partial

from wakeful.clock import Timer
from wakeful.core.facts import fact
from wakeful.core.grants import subjects
from wakeful.core.jobs import Job
from wakeful.core.messages import clip
from wakeful.core.runs import KEPT_RESULT_CHARS, Outcome, Run
from wakeful.engine.access import withheld_variables
from wakeful.engine.actions import perform
from wakeful.engine.budget import OverBudget
from wakeful.engine.failures import MAX_ERROR_CHARS, MAX_PASSED_CHARS, Failed, too_long
from wakeful.engine.service import log
from wakeful.engine.work import Work
from wakeful.errors import NotGranted, WakefulError
from wakeful.language import _, speaking
from wakeful.sharing import report_unasked
from wakeful.timing import format_duration

Routine = Callable[[Work], Awaitable[Outcome]]
Routines = Callable[[str], Routine]
"""Finds a routine by its name."""


def start(work: Work, routines: Routines, on_end: Callable[[Run, Outcome], None]) -> None:
    work.task = work.node.loop.create_task(_attempt(work, routines))
    timer = work.job and _start_timer(work, work.job.spec.timeout)

    def end(task: "asyncio.Task[Outcome]") -> None:
        if timer:
            timer.cancel()
        stopped = work.halted or Outcome(state="interrupted", error=_("its task was cancelled"))
        outcome = _stopped(work, stopped) if task.cancelled() else task.result()
        on_end(work.run, _finished(work, outcome))

    work.task.add_done_callback(end)


def _start_timer(work: Work, seconds: float) -> Timer:
    return work.node.clock.call_later(seconds, partial(_time_out, work, seconds))


def _time_out(work: Work, seconds: float) -> None:
    limit = format_duration(timedelta(seconds=seconds))
    error = (
        _("It took longer than its time limit of {limit}. Earlier: {status}")
        if work.status
        else _("It took longer than its time limit of {limit}.")
    )
    work.halt(Outcome(state="failed", error=error.format(limit=limit, status=work.status)))


def _stopped(work: Work, outcome: Outcome) -> Outcome:
    """Keeps what a command had printed, or a person had been shown, when it was stopped."""
    if work.job is None and work.streamed.strip():
        outcome.result = clip(work.node.site.mask(work.streamed.strip()), KEPT_RESULT_CHARS)
    if work.printing and (printed := work.printing.summary()):
        if outcome.state == "failed":
            outcome.error = _("{error} It had printed:\n{printed}").format(
                error=outcome.error, printed=printed
            )
        else:
            outcome.result = work.node.site.mask(printed)
    return outcome


def _check_variables(work: Work, job: Job) -> None:
    """Fails before anything is spent if one cannot be given. Tells of those now withheld."""
    spec = job.spec
    if subjects(spec.allow, "env"):
        work.access_with(spec.allow)
    if spec.given is None and (spec.ask or spec.model_wrote):  # Stored when all got `env`.
        for name in withheld_variables(work.node.site.settings, spec.allow):
            if f"env:{name}" not in job.memory.lacked:
                work.lack(f"env:{name}")


async def _perform(work: Work, routines: Routines) -> Outcome:
    if work.job is None:
        return await _answer_message(work)
    if not work.run.step:  # A routine's last step must still be able to report.
        await work.require_workdir()
        _check_variables(work, work.job)
    if work.job.spec.allow:
        await work.protect_files_in_use()
        if work.job.spec.model_writes and not work.run.step:
            store, now = work.node.store, work.node.clock.now()
            await asyncio.to_thread(report_unasked, store, work.job, now)
    if routine := work.job.spec.routine:
        return await routines(routine)(work)
    return await perform(work)


async def _answer_message(work: Work) -> Outcome:
    node, run = work.node, work.run
    work.person = node.people.get(run.conversation or "")
    envelope = work.envelope = await node.call(node.store.envelopes.of, run)
    if envelope is None:
        raise Failed(_("The record of who sent this message is damaged. Send it again."))
    if envelope.afresh:
        await node.write(node.store.conversations.clear, run.conversation or "", node.clock.now())
        return Outcome(state="done")
    await _drop_stale_grants(work, run.conversation or "")
    timer = envelope.limits.timeout and _start_timer(work, envelope.limits.timeout)
    try:
        with speaking(envelope.lang):
            return Outcome(state="done", result=await work.ask(run.input or ""))
    finally:
        if timer:
            timer.cancel()


async def _drop_stale_grants(work: Work, key: str) -> None:
    """What was allowed for a conversation ends when it starts afresh, at whichever door."""
    node = work.node
    cleared = (await node.call(node.store.conversations.get, key)).cleared
    if work.person and node.cleared.get(key) != cleared:
        work.person.grants.clear()
        node.cleared[key] = cleared


async def _kept(work: Work, result: str, *, succeeded: bool) -> str:
    """A result as it is stored: masked, and whole if other jobs will be given it."""
    mask = work.node.site.mask
    if len(result) <= MAX_ERROR_CHARS:
        return mask(result)
    if len(result) > KEPT_RESULT_CHARS and succeeded and await work.is_followed():
        if len(result) > MAX_PASSED_CHARS:
            sentence = _(
                "Its result is over the limit of {limit} characters for the jobs that run after it."
            )
            raise too_long(sentence, clip(result, 1500))
        return await asyncio.to_thread(mask, result)
    masked = await asyncio.to_thread(mask, result)
    return clip(masked, KEPT_RESULT_CHARS) if len(result) > KEPT_RESULT_CHARS else masked


async def _attempt(work: Work, routines: Routines) -> Outcome:
    try:
        node, origin = work.node, work.origin
        with speaking(origin and await node.call(node.store.chats.language_of, origin)):
            outcome = await _perform(work, routines)
        if outcome.result:
            outcome.result = await _kept(work, outcome.result, succeeded=outcome.state == "done")
        return outcome
    except OverBudget as error:
        return error.outcome
    except WakefulError as error:
        work.lack(error.grant if isinstance(error, NotGranted) else None)
        return Outcome(state="failed", error=str(error))
    except asyncio.CancelledError:
        raise
    except BaseException as error:  # Even an agent that calls `exit()` only fails its run.
        log.debug("Run %s raised", work.run.id, exc_info=True)
        return Outcome(state="failed", error=f"{type(error).__name__}: {error}")


def _finished(work: Work, outcome: Outcome) -> Outcome:
    """Adds what the agent left on the way, and makes every text fit to store."""
    mask = work.node.site.mask
    spec = work.job.spec if work.job else None
    if outcome.input and outcome.state == "done" and spec and not (spec.review or spec.routine):
        outcome.input = clip(outcome.input, KEPT_RESULT_CHARS)  # No later attempt needs it.
    if outcome.error:
        outcome.error = clip(mask(outcome.error), MAX_ERROR_CHARS)
    if work.notices:
        outcome.notices = tuple(clip(mask(text), KEPT_RESULT_CHARS) for text in work.notices)
    outcome.notes = work.notes and mask(work.notes)
    outcome.again, outcome.paced, outcome.lacked = work.again, work.paced, work.lacked
    outcome.at_gate, outcome.incidents = not work.past_gates, work.incidents
    if work.lacked and not outcome.reason:
        outcome.reason = fact("lacked", grants=", ".join(work.lacked))
    return outcome
