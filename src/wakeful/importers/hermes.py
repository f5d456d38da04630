"""Hermes Agent: `cron/jobs.json` in its home, with the zone in `config.yaml`."""

import os
import re
import shlex
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from msgspec import Struct

from wakeful.config.documents import full_path, read_text
from wakeful.core.messages import INBOX
from wakeful.errors import Refused
from wakeful.importers import foreign
from wakeful.importers.foreign import Foreign, Format, Record
from wakeful.language import _


class _Schedule(Struct):
    kind: str
    expr: str | None = None
    minutes: float | None = None
    run_at: str | None = None


class _Repeat(Struct):
    times: int | None = None
    completed: int = 0


class _Job(Struct):
    schedule: _Schedule
    name: str | None = None
    prompt: str | None = None
    script: str | None = None
    monitor_script: str | None = None
    monitor_url: str | None = None
    interpreter: str | None = None
    no_agent: bool | None = None
    repeat: _Repeat | None = None
    enabled: bool = True
    state: str | None = None
    next_run_at: str | None = None
    deliver: Any = None
    workdir: str | None = None


_UNSET = ("skills", "skill", "model", "provider", "base_url", "context_from", "enabled_toolsets")
_NO_WAKE = r'"wakeAgent" *: *false'
_SAYS_SKIP = (
    rf"^ *([{{]([^{{]*{_NO_WAKE}.*|.*{_NO_WAKE}[^}}]*)[}}]|\[SILENT]|NO_REPLY)[[:space:]]*$"
)
"""A script's last line. The key counts only in the outermost object."""


def _read(record: Record) -> Foreign:
    job, home = record.shaped(_Job), record.file.parent.parent
    repeat = job.repeat or _Repeat()
    left = repeat.times - repeat.completed if repeat.times else None
    if job.state == "completed" or (left is not None and left <= 0):
        raise Refused(_("It has finished."))
    options = {"name": job.name, "workdir": job.workdir, "ask": job.prompt}
    lost = foreign.unset(**{key: record.data.get(key) for key in _UNSET})
    if job.script and job.no_agent:
        options |= {"ask": None, "run": _report(_gate(job, home, job.script))}
    elif job.script:
        options["only_if"] = _gate(job, home, job.script)
    if job.monitor_script:
        options["if_changed"] = _command(job, home, job.monitor_script)
    elif job.monitor_url:
        options["if_changed"] = shlex.join(["curl", "-fsSL", "--url", job.monitor_url])
    if "only_if" in options or "if_changed" in options:
        lost.append(
            _("What runs before its prompt has two minutes here. If it fails, so does the run.")
        )
    if job.deliver in ("local", ["local"], "", [], None):
        options["to"] = INBOX
        lost.append(foreign.stays_in_inbox())
    else:
        lost.append(foreign.undelivered(job.deliver))
    return Foreign(
        when=_when(job.schedule),
        options={**options, "times": None if job.schedule.kind == "once" else left},
        paused=not job.enabled or job.state == "paused",
        slot=foreign.instant(job.next_run_at) if job.next_run_at else None,
        gist=Path(job.script).stem if job.script and job.no_agent else None,
        usual_tz=_zone(home),
        lost=lost,
    )


def _when(schedule: _Schedule) -> str | datetime | timedelta:
    match schedule:
        case _Schedule(kind="cron", expr=str(expression)):
            return foreign.from_croniter(expression)
        case _Schedule(kind="interval", minutes=float(minutes)):
            return foreign.interval(minutes * 60)
        case _Schedule(kind="once", run_at=str(instant)):
            return foreign.instant(instant)
    raise foreign.unknown_schedule(schedule.kind)


def _command(job: _Job, home: Path, script: str) -> str:
    """Hermes goes by the ending, not the first line, and runs a script in its own folder."""
    path = full_path(script, home / "scripts")
    python = str(full_path(job.interpreter, home)) if job.interpreter else "python3"
    program = "bash" if path.suffix.lower() in (".sh", ".bash") else python
    return f"{shlex.join(['cd', str(path.parent)])} && {shlex.join([program, str(path)])}"


def _gate(job: _Job, home: Path, script: str) -> str:
    """Exits with 1 if the script prints nothing or says to skip, and with 2 if it fails."""
    return (
        f"out=$({_command(job, home, script)}) || "
        """{ printf '%s\\n' "$out" "The script's exit status was $?."; exit 2; }; """
        """printf '%s\\n' "$out" | grep -a '[^[:space:]]' | tail -n 1 | """
        f"""grep -Eqv {shlex.quote(_SAYS_SKIP)} && printf '%s\\n' "$out\""""
    )


def _report(gate: str) -> str:
    """Prints what the gate passes on. Standard error is shown only if the script fails."""
    return (
        f"exec 3>&1; errors=$(exec 2>&1 >&3; {gate}) || test $? = 1 || "
        """{ printf '%s\\n' "$errors"; exit 2; }"""
    )


def _zone(home: Path) -> str | None:
    config = home / "config.yaml"
    text = read_text(config) if config.is_file() else ""
    setting = re.search(r"\ntimezone:[ \t]*['\"]?(?!null\b)([\w/+-]+)", f"\n{text}")
    return os.environ.get("HERMES_TIMEZONE") or (setting[1] if setting else None)


FORMAT = Format(
    "Hermes Agent",
    ("cron/jobs.json", "jobs.json"),
    lambda record: "kind" in record.part("schedule") and "payload" not in record.data,
    _read,
)
