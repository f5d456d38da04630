"""Jobs, runs and messages as JSON, the same from every front end."""

from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from wakeful.core.jobs import Job, split_conversation
from wakeful.core.messages import Message
from wakeful.core.runs import Review, Run
from wakeful.operations.options import options_of
from wakeful.operations.waiting import Standing

View = dict[str, Any]

_INTERNAL = ("tuning", "origin")


def iso(instant: datetime | None, tz: str) -> str | None:
    return instant.astimezone(ZoneInfo(tz)).isoformat() if instant else None


def job_view(job: Job) -> View:
    options = options_of(job.spec)
    return {
        "id": job.id,
        "name": job.name,
        "state": job.state,
        "description": job.description,
        "next": iso(job.next if job.state == "active" else None, job.tz),
        "action": job.spec.action,
        **{key: value for key, value in options.items() if key not in _INTERNAL},
        "proposed": job.spec.proposed,
        "created": iso(job.created, job.tz),
        "fired": job.fired,
        "failures": job.memory.failures,
    }


def run_view(run: Run, tz: str) -> View:
    plain = ("id", "job", "name", "state", "phase", "attempt", "step", "result", "error", "reason")
    instants = ("slot", "last_slot", "started", "finished", "due")
    return {
        **{key: getattr(run, key) for key in (*plain, "tokens", "usd", "count")},
        **{key: iso(getattr(run, key), tz) for key in instants},
    }


def standing_view(standing: Standing) -> View:
    """The run that was waited for. Before there is one, its fields are null."""
    job = standing.job
    if standing.run:
        view = run_view(standing.run, job.tz)
    else:
        blank = Run(0, job.seq, job.id, job.name, "queued", "execute", 0, job.created, "")
        view = dict.fromkeys(run_view(blank, job.tz))
        view |= {"job": job.id, "name": job.name, "state": "timeout", "slot": iso(job.next, job.tz)}
    return view | {"reason": standing.note or view["reason"], "timed_out": not standing.settled}


def message_view(message: Message, tz: str) -> View:
    return {
        **{key: getattr(message, key) for key in ("id", "kind", "name", "run", "text", "seen")},
        "at": iso(message.at, tz),
        "conversation": message.conversation and split_conversation(message.conversation)[0],
    }


def review_view(review: Review, tz: str) -> View:
    plain = ("run", "version", "phase", "text", "grants", "decision", "reason", "by", "where")
    return {
        **{key: getattr(review, key) for key in plain},
        "asked": iso(review.asked, tz),
        "decided": iso(review.decided, tz),
    }
