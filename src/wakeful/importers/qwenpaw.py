"""QwenPaw: `jobs.json` in each workspace."""

import re
from datetime import UTC, datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from msgspec import Struct

from wakeful.importers import foreign
from wakeful.importers.foreign import Foreign, Format, Record
from wakeful.timing import check_zone
from wakeful.timing.durations import MAX_YEARS
from wakeful.timing.zones import DAY


class _Schedule(Struct):
    type: str = "cron"
    cron: str | None = None
    run_at: str | None = None
    timezone: str = "UTC"
    repeat_every_days: int | None = None
    repeat_end_type: str | None = None
    repeat_until: str | None = None
    repeat_count: int | None = None


class _Job(Struct):
    schedule: _Schedule
    name: str | None = None
    enabled: bool = True
    task_type: str = "agent"
    text: str | None = None


def _read(record: Record) -> Foreign:
    job, dispatch, runtime = record.shaped(_Job), record.part("dispatch"), record.part("runtime")
    options: dict[str, Any] = {"name": job.name, "tz": job.schedule.timezone, "say": job.text}
    if job.task_type != "text":
        options |= {
            "say": None,
            "ask": _words(record.part("request").get("input")) or job.text,
            "quiet": dispatch.get("silent"),
            "timeout": runtime.get("timeout_seconds"),
        }
    lost = foreign.unset(
        share_session=runtime.get("share_session"),
        max_concurrency=runtime.get("max_concurrency", 1) != 1,
    )
    if dispatch.get("channel", "console") != "console":
        lost.append(foreign.undelivered(dispatch["channel"]))
    slot = None
    when: str | datetime | timedelta
    match schedule := job.schedule:
        case _Schedule(type="cron", cron=str(expression)) if expression.strip():
            when, options["days_match"] = _cron(expression), "all"
        case _Schedule(type="once", run_at=str(text), repeat_every_days=int(days)):
            when, slot = foreign.interval(days * DAY), _instant(text, schedule)
            if schedule.repeat_end_type == "until":
                options["until"] = _instant(schedule.repeat_until or "", schedule)
            elif schedule.repeat_end_type == "count" and schedule.repeat_count:
                later_runs = min(max(schedule.repeat_count - 1, 0), MAX_YEARS * 365 // days)
                options["until"] = slot.astimezone(UTC) + when * later_runs
        case _Schedule(type="once", run_at=str(text)):
            when = _instant(text, schedule)
        case _:
            raise foreign.unknown_schedule(schedule.type)
    return Foreign(when=when, options=options, paused=not job.enabled, slot=slot, lost=lost)


def _cron(expression: str) -> str:
    """The minute and hour may be left out, and a step over all weekdays starts on Monday."""
    *fields, weekdays = expression.split()
    padding = ["0"] * (4 - len(fields)) if len(fields) >= 2 else []
    weekdays = re.sub(r"\*(?=/)", "1-7", weekdays)
    return " ".join([*padding, *fields, weekdays]).replace("last", "L")


def _instant(text: str, schedule: _Schedule) -> datetime:
    at = foreign.instant(text)
    return at if at.tzinfo else at.replace(tzinfo=ZoneInfo(check_zone(schedule.timezone)))


def _words(content: Any) -> str:
    """The text of a request: a string, or messages that hold parts."""
    if isinstance(content, list):
        return "\n".join(filter(None, map(_words, content)))
    if isinstance(content, dict):
        return _words(content.get("content") or content.get("text"))
    return content if isinstance(content, str) else ""


FORMAT = Format(
    "QwenPaw",
    ("workspaces/*/jobs.json", "jobs.json"),
    lambda record: "task_type" in record.data or "dispatch" in record.data,
    _read,
)
