"""Decides which choices a review or an alert offers."""

from wakeful.core.grants import Grants
from wakeful.core.jobs import Job
from wakeful.core.messages import Choice, Verb
from wakeful.core.runs import Review, Run

Choices = tuple[Choice, ...]


def for_review(job: Job, review: Review) -> Choices:
    verbs: tuple[Verb, ...] = ("approve", "reject", "rework")
    return tuple(Choice(verb, job.id, job.name, review.run, review.version) for verb in verbs)


def for_failure(job: Job, run: Run, *, advise: Verb | None = None) -> Choices:
    """Run it again, and pause or resume it if it has later runs."""
    verbs: list[Verb] = ["run"]
    if job.state == "paused":
        verbs.append("resume")
    elif job.state == "active" and (job.next or job.waits_for):
        verbs.append("pause")
    return tuple(Choice(verb, job.id, job.name, run.id, advised=verb == advise) for verb in verbs)


def for_reminder(job: Job, run: int) -> Choices:
    """Only a message that will nag spells out how to stop it."""
    done = Choice("done", job.id, job.name, run, advised=bool(job.spec.nag))
    return done, Choice("snooze", job.id, job.name, run, advised=False)


def for_lack(job: Job, run: Run, lacked: Grants) -> Choices:
    grants = tuple(sorted({*job.spec.allow, *lacked}))
    return (Choice("allow", job.id, job.name, run.id, grants=grants),)
