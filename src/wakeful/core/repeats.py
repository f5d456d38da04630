"""Decides when a job's message is sent again: it was snoozed, or it nags until it is confirmed."""

from collections.abc import Callable
from datetime import datetime, timedelta

from msgspec.structs import replace

from wakeful.core.choices import for_reminder
from wakeful.core.jobs import Job, Repeat
from wakeful.core.messages import Draft, Extras, clip

MOST_NAGS = 6
MOST_REPEATS = 20
"""Of one job, at one time."""
KEPT_CHARS = 20_000
DEFAULT_SNOOZE = timedelta(minutes=10)

QuietUntil = Callable[[datetime], datetime | None]


def start_nagging(job: Job, run: int, text: str, markdown: bool, now: datetime) -> None:
    """The new message takes over from any that still nags, which then goes on record at once."""
    assert job.spec.nag
    earlier = (
        each if each.snoozed else replace(each, due=now, nags=0) for each in job.memory.repeats
    )
    due = now + timedelta(seconds=job.spec.nag)
    _set(job, [*earlier, Repeat(run, clip(text, KEPT_CHARS), markdown, due, MOST_NAGS)])


def snooze(job: Job, run: int, text: str, markdown: bool, until: datetime) -> None:
    others = [each for each in job.memory.repeats if each.run != run]
    nags = MOST_NAGS if job.spec.nag else 0
    _set(job, [*others, Repeat(run, clip(text, KEPT_CHARS), markdown, until, nags, snoozed=True)])


def confirm(job: Job, run: int | None) -> None:
    """Ends the repeats of one run's message, or of all."""
    _set(job, [each for each in job.memory.repeats if run not in (None, each.run)])


def take_due(
    job: Job, now: datetime, quiet_until: QuietUntil, on_its_way: Callable[[int], bool]
) -> tuple[list[tuple[int, Draft]], list[int]]:
    """The messages to send again now, each with its run; and the runs that stay unconfirmed.

    However late it is, a message is sent once, and the next nag counts from now. It does not nag
    while a run's last message is `on_its_way`, or a channel that comes back would bring them all.
    """
    kept, sent, unconfirmed = list[Repeat](), list[tuple[int, Draft]](), list[int]()
    for each in job.memory.repeats:
        if each.due > now:
            kept.append(each)
        elif not (each.snoozed or each.nags):
            unconfirmed.append(each.run)
        elif not each.snoozed and (morning := quiet_until(now)):
            kept.append(replace(each, due=morning))
        elif not each.snoozed and job.spec.nag and on_its_way(each.run):
            kept.append(replace(each, due=now + timedelta(seconds=job.spec.nag)))
        else:
            choices, extras = for_reminder(job, each.run), Extras(markdown=each.markdown)
            sent.append((each.run, Draft("result", each.text, choices=choices, extras=extras)))
            if job.spec.nag:
                due, nags = now + timedelta(seconds=job.spec.nag), each.nags - (not each.snoozed)
                kept.append(replace(each, due=due, nags=nags, snoozed=False))
    _set(job, kept)
    return sent, unconfirmed


def _set(job: Job, repeats: list[Repeat]) -> None:
    job.memory = replace(job.memory, repeats=tuple(repeats))
