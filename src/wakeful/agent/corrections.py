"""Compares what a model said with what its turn did, and tells the person where they differ."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from wakeful.agent import claims
from wakeful.agent.record import Record
from wakeful.agent.toolbox import Attempt
from wakeful.agent.transcript import TurnPart
from wakeful.core.jobs import Job
from wakeful.core.words import covers, stems
from wakeful.engine.turn import Turn
from wakeful.errors import Refused
from wakeful.language import N_, _, speaking
from wakeful.operations.listings import list_jobs
from wakeful.operations.memory import read_memory
from wakeful.provenance import has_outside_text
from wakeful.site import Site

JOBS_COMPARED = 500

NOT_SCHEDULED = N_(
    "Nothing was scheduled in this turn, so do not count on this. Ask again, or use `wakeful add`."
)
PARTLY_SCHEDULED = N_("Only part of this was scheduled. `wakeful list` shows which jobs exist.")
NOT_CHANGED = N_("That change to a job was not made. `wakeful list` shows the jobs as they are.")
NOT_AGAIN = N_(
    "Nothing was scheduled, and this job will not run again. To run it again: `{command}`"
)
NOT_IN_MEMORY = {
    "remember": N_("Nothing was saved to memory in this turn. To keep it: /memory add TEXT"),
    "forget": N_("Nothing was removed from memory in this turn. To remove it: /memory forget TEXT"),
}


async def corrected(
    site: Site, turn: Turn, record: Record, answer: str, attempts: Sequence[Attempt]
) -> str:
    """Returns the answer, followed by a correction if it needs one. The record gets that too."""
    await _note_if_clean(site, turn)
    if turn.job:
        note = await asyncio.to_thread(_correct_job, site, turn, turn.job, answer)
    else:
        found = await asyncio.to_thread(_correct_reply, site, turn, answer, attempts)
        unkept = await asyncio.to_thread(_correct_memory, site, turn, answer, attempts)
        notes = [_worded(each, answer or turn.message) for each in (found, unkept) if each]
        note = "\n".join(notes) or None
    if note is None:
        return answer
    answer = f"{answer}\n\n{note}".lstrip()
    await record.add([TurnPart("correction", note)], answer=answer)
    turn.work.emit("correction", note)
    return answer


async def _note_if_clean(site: Site, turn: Turn) -> None:
    """Only a turn with this mark has its answer read by the dream."""
    run, node = turn.work.run, turn.work.node
    if turn.bare or not run.conversation:
        return
    if not await asyncio.to_thread(has_outside_text, site, run, turn.job):
        await node.write(node.store.recall.mark_clean, run)


def _correct_memory(site: Site, turn: Turn, answer: str, attempts: Sequence[Attempt]) -> str | None:
    done = {attempt.tool for attempt in attempts if attempt.facts}
    claimed = claims.memory_claims(answer)
    if not claims.hedges(answer):  # An answer that passes over a refusal.
        claimed |= {attempt.tool for attempt in attempts} & NOT_IN_MEMORY.keys()
    # "记下了" is also said of a reminder.
    if any(attempt.took_effect for attempt in attempts) or _is_kept(site, turn, claimed):
        done.add("remember")
    return next((NOT_IN_MEMORY[tool] for tool in sorted(claimed - done)), None)


def _is_kept(site: Site, turn: Turn, claimed: set[str]) -> bool:
    """Whether the person said again what is remembered already."""
    if "remember" not in claimed or site.store.chats.is_shared(turn.work.origin):
        return False
    with suppress(Refused):
        held, said = read_memory(site, workdir=turn.workdir), stems(turn.message)
        return any(covers(said, stems(fact)) for fact in (*held.person, *held.project))
    return False


def _correct_reply(site: Site, turn: Turn, answer: str, attempts: Sequence[Attempt]) -> str | None:
    said = claims.claims(answer)
    made = any(each.took_effect or (each.facts or {}).get("beats") for each in attempts)
    promises = [claim.sentence for claim in said if claim.kind == "promise"]
    if said or not claims.hedges(answer):
        refused = {attempt.tool for attempt in _never_made_good(attempts)}
        if refused - {"schedule"}:
            return NOT_CHANGED
        if refused and made:
            return PARTLY_SCHEDULED
        if refused and not promises:
            promises = [answer.lower()]
    if made:
        return None
    if not all(_has_job(site, turn, promise) for promise in promises):
        return NOT_SCHEDULED
    # After any other tool, what was stopped or deleted may well be no job.
    if all(attempt.tool == "list_jobs" for attempt in attempts):
        stopped = (claim.sentence for claim in said if claim.kind == "stopped")
        if any(_is_about(job, text, turn) for text in stopped for job in _active_jobs(site)):
            return NOT_CHANGED
    return None


def _correct_job(site: Site, turn: Turn, job: Job, answer: str) -> str | None:
    """Corrects the turn's notices, and returns the correction for its answer."""
    work = turn.work
    goes_on = work.again or job.next or job.waits_for
    if goes_on or work.gave_up or turn.bare or turn.phase == "plan" or job.spec.policy.in_steps:
        return None

    def note_for(text: str) -> str | None:
        promises = (claim.sentence for claim in claims.claims(text) if claim.kind == "promise")
        if all(_has_job(site, turn, promise) for promise in promises):
            return None
        return _worded(NOT_AGAIN, text).format(command=job.command("run"))

    work.notices = tuple(f"{text}\n\n{note_for(text) or ''}".strip() for text in work.notices)
    note = note_for(answer)
    if note and job.spec.quiet and not (work.notices or job.spec.routine):
        work.notices = (f"{answer}\n\n{note}",)  # Its owner would take silence for good news.
    return note


def _never_made_good(attempts: Sequence[Attempt]) -> list[Attempt]:
    return [
        attempt
        for index, attempt in enumerate(attempts)
        if attempt.refused
        and not any(later.took_effect and _retries(attempt, later) for later in attempts[index:])
    ]


def _retries(refused: Attempt, later: Attempt) -> bool:
    """Whether the later call is for the same thing, as far as their arguments tell."""
    if refused.tool != "schedule":
        # A call that was in error names no job, and is often put right under another name.
        return refused.job in (None, later.job) or later.tool == "schedule"
    first, second = (
        claims.topic(" ".join(str(each.arguments.get(key, "")) for key in ("say", "ask", "run")))
        for each in (refused, later)
    )
    same_time = refused.arguments.get("when") == later.arguments.get("when")
    return bool(first & second) or same_time or not (first and second)


def _has_job(site: Site, turn: Turn, promise: str) -> bool:
    now = site.clock.now()
    return any(
        _is_about(job, promise, turn) and _is_on_time(job, promise, now)
        for job in _active_jobs(site)
        if not (turn.job and turn.job.id == job.id)
    )


def _active_jobs(site: Site) -> list[Job]:
    """The soonest and the newest."""
    newest = (
        job for job in list_jobs(site, all=True, limit=JOBS_COMPARED) if job.state == "active"
    )
    return [*list_jobs(site, states=["active"], limit=JOBS_COMPARED), *newest]


def _is_about(job: Job, sentence: str, turn: Turn) -> bool:
    said = claims.topic(sentence)
    asked = claims.topic(turn.message) if turn.attended else set()
    for subject in (claims.topic(job.spec.text), claims.topic(job.name)):
        if any(2 * len(subject & words) > min(len(subject), len(words)) for words in (said, asked)):
            return True
    # With no subject and no new request, the talk is of a job that this conversation made.
    new_request = not turn.attended or (asked and claims.asks_for_later(turn.message))
    return not (said or new_request) and job.spec.origin == turn.work.run.conversation


def _is_on_time(job: Job, promise: str, now: datetime) -> bool:
    """Only a one-off job has a single time to compare."""
    if job.next is None or job.schedule.recurring:
        return True
    at, today = (instant.astimezone(ZoneInfo(job.tz)) for instant in (job.next, now))
    if claims.names_tomorrow(promise) and at.date() != today.date() + timedelta(days=1):
        return False
    return at.hour % 12 in (claims.hours_named(promise) or range(12))


def _worded(correction: str, exchange: str) -> str:
    """Who writes Chinese is corrected in Chinese, whatever the setting."""
    with speaking("zh" if claims.is_chinese(exchange) else None):
        return f"[wakeful] {_(correction)}"
