"""Claude Code, HarnessX and tutorial agents, whose jobs are all a prompt and a local cron time."""

from datetime import UTC, datetime
from pathlib import Path

from msgspec import Struct, field

from wakeful.errors import Refused
from wakeful.importers.foreign import Foreign, Format, Record, either_day, from_milliseconds


class _Task(Struct):
    cron: str
    prompt: str
    recurring: bool | None = None
    created_ms: float | None = field(name="createdAt", default=None)
    created_at: float | None = None
    last_fired_at: float | None = None


def _job(record: Record, folder: str | None, *, recurs: bool) -> Foreign:
    """`folder` is the one inside the project that holds the file. `recurs` is the default."""
    task, parent = record.shaped(_Task), record.file.parent
    job = Foreign(when=either_day(task.cron), options={"ask": task.prompt})
    if parent.name == folder or (folder is None and record.file.name == ".scheduled_tasks.json"):
        job.options["workdir"] = parent.parent if folder else parent
    if not (recurs if task.recurring is None else task.recurring):
        if task.last_fired_at:
            raise Refused("It has fired.")
        made = from_milliseconds(task.created_ms or (task.created_at or 0) * 1000)
        job.once_after = made or _last_written(record.file)
    return job


def _last_written(file: Path) -> datetime:
    """These tools drop a one-shot when it fires, so it was still to come then."""
    return datetime.fromtimestamp(file.stat().st_mtime, UTC)


def _claude_code(record: Record) -> Foreign:
    job = _job(record, ".claude", recurs=False)
    if not job.once_after and not record.data.get("permanent"):
        job.lost.append("Claude Code ends a repeating task after some days. Here it goes on.")
    return job


def _tutorial(record: Record) -> Foreign:
    job = _job(record, ".schedules", recurs=True)
    job.options["days_match"] = "all"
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
HARNESSX = Format(
    "HarnessX", (".scheduled_tasks.json",), _is_task, lambda record: _job(record, None, recurs=True)
)
