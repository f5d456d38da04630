"""Tells of time that went wrong: what was missed in downtime, and a clock that went back."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from wakeful.core.jobs import Job
from wakeful.core.runs import Run
from wakeful.core.slots import MAX_WAITING
from wakeful.language import _, joined, ngettext
from wakeful.timing import format_duration, format_instant
from wakeful.timing.display import listed

MOST_NAMED = 20


def summary(missed: Sequence[tuple[Job, Run]], total: int, tz: str, now: datetime) -> str:
    """Lists what was missed. `total` counts the jobs, of which `missed` may be only the first."""
    back = max(run.finished or now for job, run in missed).replace(second=0, microsecond=0)
    heading = _("wakeful was not running, or its computer was asleep, until {at}. It missed:")
    items = [_missed(job, run, now) for job, run in missed[:MOST_NAMED]]
    if (rest := total - len(items)) > 0:
        more = ngettext(
            "{count} more job. See: wakeful runs", "{count} more jobs. See: wakeful runs", rest
        )
        items.append(more.format(count=rest))
    return "\n- ".join([heading.format(at=format_instant(back, tz, now=now)), *items])


def clock_went_back(step: timedelta, ran_early: Sequence[str]) -> str:
    rounded = timedelta(minutes=round(step / timedelta(minutes=1)))
    text = _(
        "The clock went back by {step}, so the next times of jobs were worked out again. "
        "Check the clock, and any one-off jobs that were added while it was ahead."
    ).format(step=format_duration(rounded))
    if ran_early:
        early = _("These ran early, and will not run again for the same due time: {names}.")
        text = joined([text, early.format(names=listed(ran_early[:MOST_NAMED]))])
    return text


def _missed(job: Job, run: Run, now: datetime) -> str:
    what = _("{name}, due {at}.") if run.count == 1 else _("{name}, from {at} on.")
    if job.spec.missed == "skip":
        sequel = _("To run it now: {command}").format(command=job.command("run"))
    elif job.spec.missed == "all":
        sequel = _("Catching up stops at {most} runs.").format(most=MAX_WAITING)
    else:
        sequel = _("It runs once to make up for that.")
    return f"{what.format(name=job.name, at=format_instant(run.slot, job.tz, now=now))} {sequel}"
