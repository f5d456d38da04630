"""nanobot: `cron/jobs.json` in its workspace."""

from datetime import datetime, timedelta

from msgspec import Struct

from wakeful.core.messages import INBOX
from wakeful.errors import Refused
from wakeful.importers import foreign
from wakeful.importers.foreign import Foreign, Format, Record
from wakeful.language import _


class _Schedule(Struct, rename="camel"):
    kind: str
    at_ms: float | None = None
    every_ms: float | None = None
    expr: str | None = None
    tz: str | None = None


class _Payload(Struct, rename="camel"):
    kind: str
    message: str = ""
    deliver: bool | None = None
    channel: str | None = None
    origin_channel: str | None = None


class _State(Struct, rename="camel"):
    next_run_at_ms: float | None = None


class _Job(Struct):
    schedule: _Schedule
    payload: _Payload
    name: str | None = None
    enabled: bool = True
    state: _State | None = None


def _read(record: Record) -> Foreign:
    job = record.shaped(_Job)
    if job.payload.kind == "system_event":
        raise Refused(_("It is one of nanobot's own. See `wakeful heartbeat` and `wakeful dream`."))
    channel = job.payload.origin_channel or job.payload.channel
    options = {"name": job.name, "ask": job.payload.message, "tz": job.schedule.tz}
    lost = [foreign.undelivered(channel)] if channel not in (None, "cli") else []
    # A job that is bound to a chat answers there, whatever `deliver` says.
    if job.payload.deliver is False and not channel:
        options["to"], lost = INBOX, [foreign.stays_in_inbox()]
    return Foreign(
        when=_when(job.schedule),
        options=options,
        paused=not job.enabled,
        slot=foreign.from_milliseconds(job.state.next_run_at_ms if job.state else None),
        lost=lost,
    )


def _when(schedule: _Schedule) -> str | datetime | timedelta:
    match schedule:
        case _Schedule(kind="cron", expr=str(expression)):
            return foreign.from_croniter(expression)
        case _Schedule(kind="every", every_ms=float(span)):
            return foreign.interval(span / 1000)
        case _Schedule(kind="at") if at := foreign.from_milliseconds(schedule.at_ms):
            return at
    raise foreign.unknown_schedule(schedule.kind)


FORMAT = Format(
    "nanobot",
    ("workspace/cron/jobs.json", "cron/jobs.json", "jobs.json"),
    lambda record: record.part("payload").get("kind") in ("agent_turn", "system_event"),
    _read,
)
