"""Reads the skips, the moves and the end of a pause that a job file holds."""

from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Any

from msgspec.structs import replace

from wakeful.core import overrides
from wakeful.core.jobs import Job
from wakeful.errors import Refused
from wakeful.language import _
from wakeful.timing.moments import parse_span
from wakeful.timing.zones import TICK


def with_one_off_keys(job: Job, keys: Mapping[str, Any], now: datetime) -> Job:
    """A copy of the job with them. What is over, or is not among its times, changes nothing."""
    job = replace(job)
    if (keys.get("skip") or keys.get("move")) and not job.schedule.recurring:
        raise Refused(_("Only a job that repeats takes skip or move."))
    if len(keys.get("skip", ())) + len(keys.get("move", ())) > overrides.MOST_OVERRIDES:
        sentence = _("A job may have {most} skips and moves at most.")
        raise Refused(sentence.format(most=overrides.MOST_OVERRIDES))
    for text in keys.get("skip", ()):
        start, end = _span(text, job, now)
        if end > now and not any((o.start, o.end) == (start, end) for o in job.schedule.overrides):
            overrides.skip(job, start, end, now)
    for text in keys.get("move", ()):
        before, arrow, after = text.partition("->")
        if not arrow:
            raise Refused(_('Write each move as two instants with "->" between them.'))
        slot, to = (_span(each, job, now)[0] for each in (before, after))
        if to > now and job.schedule.next_after(slot - TICK) == slot:
            overrides.move(job, slot, to, now)
    if text := keys.get("paused_until"):
        until = _span(text, job, now)[0]
        job.state = "paused" if until > now else "active"
        job.memory = replace(job.memory, paused_until=until if until > now else None)
    return job


def _span(text: str, job: Job, now: datetime) -> tuple[datetime, datetime]:
    """Only dates: "friday" would mean another day each time that the file is applied."""
    try:
        at = datetime.fromisoformat(text.strip().upper())
    except ValueError:
        sentence = _('"{text}" is not a date such as 2030-05-01, or an instant.')
        raise Refused(sentence.format(text=text[:50])) from None
    return parse_span(
        text.strip(), min(now, at.replace(tzinfo=now.tzinfo)) - timedelta(days=2), job.tz
    )
