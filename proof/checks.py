"""Holds the record against what was seen. Each check yields its violations."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from math import inf

from proof import chat_checks, watch_checks
from proof.evidence import REPEAT, WAKING_SECONDS, Evidence, Run, Start

REPEATS_AFTER_A_CRASH = 3
MOST_COUNTED = 10_000
"""The record of a longer stretch of missed slots has both its ends, and says "at least"."""


def missing_jobs(seen: Evidence) -> Iterator[str]:
    for name in (*seen.acknowledged, *seen.recurring):
        if name not in seen.jobs:
            yield f"{name} was acknowledged, and is not in the store"


def lost_slots(seen: Evidence) -> Iterator[str]:
    runs = _by_job(seen)
    for name in seen.jobs:
        if name in seen.recurring:
            yield from _gaps(name, runs[name], *seen.recurring[name], seen.cutoff)
        elif len(runs[name]) != 1 and name not in seen.watches:
            yield f"{name} has one slot, and {len(runs[name])} runs"
    for run in seen.runs:
        passed_over = (run.name in seen.recurring or run.name in seen.watches) and (
            (run.state in ("skipped", "missed") and not run.attempt)
            or (run.state == "cancelled" and run.slot > seen.cutoff)
        )
        # A watch finds nothing new, or fails on purpose, only once its run has begun.
        passed_over |= run.name in seen.watches and run.state in ("skipped", "failed")
        if not (passed_over or run.state == "done" or _given_up(seen, run)):
            yield f"run {run.id} of {run.name} is {run.state} after {run.attempt} attempts"
    # A look fails its run if the store refuses to write it.
    refused = inf if seen.dealt["full disk"] else seen.dealt["restart"] + seen.dealt["crash"]
    for name, watch in seen.watches.items():
        failed = sum(run.state == "failed" for run in runs[name])
        if failed - refused > (meant := sum(not each.passes for each in watch.handovers)):
            yield f"{name} failed {failed} times, and only {meant} were on purpose"


def unrecorded_starts(seen: Evidence) -> Iterator[str]:
    runs = {run.id: run for run in seen.runs}
    for (id, attempt), times in Counter((s.run, s.attempt) for s in seen.starts).items():
        if times > 1:
            yield f"attempt {attempt} of run {id} started {times} times"
    for start in seen.starts:
        run = runs.get(start.run)
        if not run or run.name != start.name or abs(run.slot - start.slot) > 0.001:
            yield f"{start.name} started as run {start.run}, which is not on record"
        elif start.attempt > run.attempt:
            yield f"attempt {start.attempt} of run {run.id} is not on record"
    for name, own in _by_job(seen).items():
        if (job := seen.jobs[name]).action == "run":
            allowed = sum(min(run.attempt, 1 + job.retries) for run in own)
            if seen.commands[name] > allowed:
                yield f"the command of {name} started {seen.commands[name]} times, not {allowed}"


def false_results(seen: Evidence) -> Iterator[str]:
    yield from watch_checks.false_successes(seen)
    done = [run for run in seen.runs if run.state == "done" and run.name not in seen.watches]
    for run in done:
        if seen.jobs[run.name].action == "ask" and not (
            (run.id, run.attempt) in seen.ends
            and run.result == f"{run.name} {run.id} {run.attempt}"
        ):
            yield f"run {run.id} is done, but not with the answer of attempt {run.attempt}"
    for name, times in Counter(run.name for run in done).items():
        if seen.jobs[name].action == "run" and seen.commands[name] < times:
            yield f"{name} is done {times} times, and its command ran {seen.commands[name]}"


def overlapping_turns(seen: Evidence) -> Iterator[str]:
    finished = {(run.id, run.attempt) for run in seen.runs if run.state == "done"}
    busy: dict[str, tuple[float, Start]] = {}
    for start in sorted(seen.starts, key=lambda start: start.at):
        attempt = start.run, start.attempt
        end = seen.ends.get(attempt) or seen.killed.get(start.node, inf)
        for node, since, until in seen.frozen if attempt not in finished else ():
            if node == start.node and since <= end <= until + WAKING_SECONDS:
                end = since  # A frozen process cannot be made to stop, only to have no effect.
        if end <= start.at:
            continue
        free, holder = busy.get(start.lane, (0, start))
        if start.at < free:
            yield f"runs {holder.run} and {start.run} of {start.lane} overlapped"
        busy[start.lane] = max((free, holder), (end, start))


def untold(seen: Evidence) -> Iterator[str]:
    told = Counter((message.run, message.kind) for message in seen.messages)
    for run in seen.runs:
        kind = {"done": "result", "interrupted": "alert"}.get(run.state)
        silent = kind == "result" and seen.jobs[run.name].quiet
        if kind and told[run.id, kind] != (0 if silent else 1):
            yield f"run {run.id} is {run.state}, with {told[run.id, kind]} of its {kind} posted"


def undelivered(seen: Evidence) -> Iterator[str]:
    received = Counter((title.removesuffix(REPEAT), text) for title, text in seen.received)
    for (name, text), times in (_owed(seen) - received).items():
        yield f"{name}: {text!r} arrived {times} times too few"


def unmarked_repeats(seen: Evidence) -> Iterator[str]:
    unmarked = Counter(message for message in seen.received if not message[0].endswith(REPEAT))
    for (name, text), times in (unmarked - _owed(seen)).items():
        yield f"{name}: {text!r} arrived {times} times too many, with no warning"


def unreported(seen: Evidence) -> Iterator[str]:
    for number, hour in enumerate(seen.hours, 1):
        for what in hour.unheard:
            yield f"after slow hour {number}, no channel had heard of {what}"


CHECKS: dict[str, Callable[[Evidence], Iterator[str]]] = {
    "Acknowledged jobs missing": missing_jobs,
    "Slots lost or recorded twice": lost_slots,
    "Starts with no attempt on record": unrecorded_starts,
    "Runs done without their work": false_results,
    "Turns at once in a conversation or job": overlapping_turns,
    "Endings not in the inbox once": untold,
    "Messages never delivered": undelivered,
    "Repeats with no warning": unmarked_repeats,
    "Held up for an hour, and not reported": unreported,
    "Chat messages heard twice": chat_checks.heard_twice,
    "Chat replies that never arrived": chat_checks.unanswered,
    "Chat replies repeated with no warning": chat_checks.unmarked_replies,
    "Commands and presses not done once": chat_checks.wrong_effects,
    "Traces of the stranger": chat_checks.strangers_text,
    "False alerts about the bot": chat_checks.false_alarms,
    "Watched items lost": watch_checks.lost_items,
    "Items in two successful runs": watch_checks.doubled_items,
    "Items handed over after a success": watch_checks.late_handovers,
    "Backlog or unstored items handed over": watch_checks.false_items,
    "Nodes stuck or broken": lambda seen: iter(seen.troubles),
}


def violations(seen: Evidence) -> dict[str, list[str]]:
    return {title: list(check(seen)) for title, check in CHECKS.items()}


def _by_job(seen: Evidence) -> dict[str, list[Run]]:
    runs = defaultdict(list)
    for run in seen.runs:
        runs[run.name].append(run)
    return runs


def _gaps(name: str, runs: list[Run], due: float, interval: int, cutoff: float) -> Iterator[str]:
    """A recurring job's records must follow on from each other, with every slot in just one."""
    for run in runs:
        last = run.last_slot or run.slot
        if abs(run.slot - due) > 0.001:
            yield f"{name} was due at {due}, and its next record is for {run.slot}"
        elif min(round((last - run.slot) / interval) + 1, MOST_COUNTED) != run.slots:
            yield f"run {run.id} of {name} miscounts its slots as {run.slots}"
        due = last + interval
    if due <= cutoff:
        yield f"{name} has no record from {due} on"


def _given_up(seen: Evidence, run: Run) -> bool:
    """Whether the crash rule lets it end as interrupted."""
    job = seen.jobs[run.name]
    repeats = job.retries if job.action == "run" else REPEATS_AFTER_A_CRASH
    return run.state == "interrupted" and run.attempt > repeats


def _owed(seen: Evidence) -> Counter[tuple[str, str]]:
    """A run's message goes to its job's channel. An alert may go round one that is down."""
    owed = Counter[tuple[str, str]]()
    for message in seen.messages:
        job = seen.jobs.get(message.name or "")
        least = bool(message.run and job and job.has_channel)
        times = least if message.kind == "result" else max(least, message.deliveries)
        owed[message.name or "wakeful", message.text] += times
    return owed
