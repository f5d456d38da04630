"""Decides what a job's failure, or its first success after one, means for it and for its owner."""

import re
from datetime import datetime, timedelta

from msgspec.structs import replace

from wakeful.core.choices import for_failure
from wakeful.core.facts import fact
from wakeful.core.jobs import Job
from wakeful.core.messages import Draft, clip
from wakeful.core.problems import CALM, MOST_TELLINGS
from wakeful.core.runs import Run

FIRST_REST = timedelta(minutes=2)
LONGEST_REST = timedelta(hours=4)
FAILURES_TO_PAUSE = 10
SPAN_TO_PAUSE = timedelta(days=1)
"""An outage of an afternoon should not pause a job that runs every minute."""
MOST_ALERTS_A_DAY = 5
"""An error whose words never repeat would otherwise be news at every run."""
REMEMBERED_CHARS = 2000
_WORD = r"[A-Za-z0-9_:.,-]+"
_STATUS = (
    r"(?i)(?:status|code|errno|error|HTTP[/\d.]*|状态码?|错误码|退出码)\W{0,3}(\d{1,3})\b"
    r"|\b([45]\d\d)\b(?! ?m?s\b)"
)


def backoff(first: timedelta, tries: int, longest: timedelta) -> timedelta:
    return min(first * (1 << min(tries, 20)), longest)


def fail(job: Job, run: Run, error: str, now: datetime, *, at_gate: bool) -> list[Draft]:
    memory, kept = job.memory, clip(error, REMEMBERED_CHARS)
    failures, since = memory.failures + 1, memory.failing_since or now
    relapses = memory.relapses
    if not memory.failures:
        relapses = relapses + 1 if _worked_lately(job, now) else 0
    alerted = tuple(at for at in memory.alerted if abs(now - at) < timedelta(days=1))
    # A person who has just acted, or a job with no later run, gets word of any failure.
    watched = (memory.failures and not memory.failing_since) or not (
        job.state == "active" and (job.next or job.waits_for)
    )
    relapsed = not memory.failures and relapses < MOST_TELLINGS
    changed = _gist(kept) != _gist(memory.heard or memory.error or "")
    alerts = []
    if watched or relapsed or (changed and len(alerted) < MOST_ALERTS_A_DAY):
        last_telling = relapsed and relapses == MOST_TELLINGS - 1
        text = fact("failed_again" if last_telling else "failed", name=job.name, error=error)
        alerts.append(Draft("alert", text, choices=for_failure(job, run)))
        memory = replace(memory, heard=kept, alerted=(*alerted, now)[-MOST_ALERTS_A_DAY:])

    resting_until = None
    if job.spec.ask and failures > 1:
        resting_until = now + backoff(FIRST_REST, failures - 2, LONGEST_REST)
        if failures >= FAILURES_TO_PAUSE and now - since >= SPAN_TO_PAUSE and job.state == "active":
            job.state = "paused"
            text = fact("paused", name=job.name, failures=failures, error=error)
            alerts.append(Draft("alert", text, choices=for_failure(job, run, advise="resume")))
    job.memory = replace(
        memory,
        failures=failures,
        failing_since=since,
        gate_failed=at_gate and (memory.gate_failed or not memory.failures),
        error=kept,
        resting_until=resting_until,
        relapses=relapses,
    )
    return alerts


def succeed(job: Job, now: datetime) -> list[Draft]:
    """A job that keeps relapsing is said to work only once it has done so for a while."""
    memory = job.memory
    unsteady = memory.relapses >= MOST_TELLINGS - 1
    if memory.failures:
        job.memory = replace(
            memory,
            failures=0,
            failing_since=None,
            gate_failed=False,
            error=None,
            resting_until=None,
            working_since=now,
        )
        text = fact("recovered", name=job.name, failures=memory.failures)
        return [] if unsteady else [Draft("alert", text)]
    if not memory.working_since or _worked_lately(job, now):
        return []
    job.memory = replace(memory, relapses=0, working_since=None, heard=None, alerted=())
    return [Draft("alert", fact("steady", name=job.name))] * unsteady


def _worked_lately(job: Job, now: datetime) -> bool:
    return bool((since := job.memory.working_since) and abs(now - since) < CALM)


def _gist(error: str) -> tuple[str, list[tuple[str, str]]]:
    """An error without its times, counts and ids, but with its statuses."""
    words = re.sub(_WORD, lambda word: "#" if re.search(r"\d", word[0]) else word[0], error)
    return words, re.findall(_STATUS, error)
