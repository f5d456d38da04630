"""Claude Code and the agents modelled on it, whose jobs are a prompt and a local cron time."""

import re
from datetime import UTC, datetime
from pathlib import Path

from msgspec import Struct, field

from wakeful.errors import Refused
from wakeful.importers.foreign import Foreign, Format, Record, either_day, from_milliseconds
from wakeful.language import _


class _Task(Struct):
    cron: str
    prompt: str
    recurring: bool | None = None
    created_ms: float | None = field(name="createdAt", default=None)
    created_at: float | None = None
    last_fired_at: float | None = None
    last_fired: str | None = None


def _job(record: Record, home: str, *, recurs: bool) -> Foreign:
    """`home` is the tool's file or folder inside a project. `recurs` is the tool's default."""
    task, file = record.shaped(_Task), record.file
    project = next((place.parent for place in (file, file.parent) if place.name == home), None)
    job = Foreign(when=either_day(task.cron), options={"ask": task.prompt, "workdir": project})
    if not (recurs if task.recurring is None else task.recurring):
        if task.last_fired_at or task.last_fired:
            raise Refused(_("It has run already."))
        made = from_milliseconds(task.created_ms or (task.created_at or 0) * 1000)
        job.once_after = made or _last_written(record.file)
    return job


def _last_written(file: Path) -> datetime:
    """These tools drop a one-shot when it fires, so it was still to come then."""
    return datetime.fromtimestamp(file.stat().st_mtime, UTC)


def _claude_code(record: Record) -> Foreign:
    job = _job(record, ".claude", recurs=False)
    if not job.once_after and not record.data.get("permanent"):
        job.lost.append(_("Claude Code ends a repeating task after some days. Here it goes on."))
    if command := re.match(r"/[\w:-]+(?!\S)", job.options["ask"]):
        job.lost.append(
            _("{command} is a command of Claude Code. Here it is only text.").format(
                command=command[0]
            )
        )
    return job


def _tutorial(record: Record) -> Foreign:
    job = _job(record, ".schedules", recurs=True)
    job.options["days_match"] = "all"
    return job


def _harness(record: Record) -> Foreign:
    """There "*/2" takes the even days or months, where cron counts from the first."""
    job = _job(record, ".scheduled_tasks.json", recurs=True)
    fields = record.data["cron"].split()
    fields[2:4] = (
        re.sub(r"^\*/(\d+)$", rf"\1-{last}/\1", text)
        for text, last in zip(fields[2:4], (31, 12), strict=False)
    )
    job.when = either_day(" ".join(fields))
    return job


def _is_task(record: Record) -> bool:
    return "cron" in record.data and "prompt" in record.data


CLAUDE_CODE = Format(
    "Claude Code",
    (".claude/scheduled_tasks.json", "scheduled_tasks.json"),
    lambda record: _is_task(record) and record.under == "tasks",
    _claude_code,
)
TUTORIAL = Format(
    "a tutorial agent",
    (".schedules/*.json",),
    lambda record: _is_task(record) and record.under is None,
    _tutorial,
)
HARNESSX = Format("learn-claude-code or HarnessX", (".scheduled_tasks.json",), _is_task, _harness)
