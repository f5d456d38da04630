"""OpenClaw: `cron/jobs.json`, or in later versions the table `cron_jobs` of its database."""

import re
import shlex
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from msgspec import Struct

from wakeful.config.documents import parse_json
from wakeful.core.messages import INBOX
from wakeful.errors import Refused
from wakeful.importers import foreign
from wakeful.importers.foreign import Foreign, Format, Record
from wakeful.language import _

COMMAND_TIMEOUT = 600
_OWN_JOBS = ("heartbeat:", "skill-collection-review:", "memory-core:")
"""How the `declarationKey` of a job begins, if OpenClaw made the job for itself."""
_UNIT_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_LENGTH = r"(\d{1,9}(?:\.\d+)?)(ms|[smhd])"


class _Schedule(Struct, rename="camel"):
    kind: str
    at: str | None = None
    at_ms: float | None = None
    every_ms: float | None = None
    anchor_ms: float | None = None
    expr: str | None = None
    tz: str | None = None
    stagger_ms: float | None = None


class _Payload(Struct, rename="camel"):
    kind: str = "agentTurn"
    message: str | None = None
    text: str | None = None
    timeout_seconds: float | None = None
    argv: list[str] = []
    cwd: str | None = None
    env: dict[str, str] = {}
    input: str | None = None


class _Pacing(Struct):
    min: str | None = None
    max: str | None = None


class _State(Struct, rename="camel"):
    next_run_at_ms: float | None = None


class _Job(Struct, rename="camel"):
    schedule: _Schedule
    payload: _Payload
    name: str | None = None
    enabled: bool = True
    created_at_ms: float | None = None
    session_target: str | None = None
    declaration_key: str | None = None
    pacing: _Pacing | None = None
    state: _State | None = None


def jobs_in_database(path: Path) -> list[Any]:
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as database:
            database.row_factory = sqlite3.Row
            rows = [dict(row) for row in database.execute("SELECT * FROM cron_jobs")]
    except sqlite3.Error as error:
        raise Refused(
            _("{path} cannot be read as OpenClaw's database: {error}.").format(
                path=path, error=error
            )
        ) from None
    jobs = [parse_json(str(row.get("job_json")), path) for row in rows]
    for job, row in zip(jobs, rows, strict=True):
        if isinstance(job, dict) and row.get("state_json"):
            job["state"] = parse_json(str(row["state_json"]), path)
    return jobs


def _read(record: Record) -> Foreign:
    job, payload = record.shaped(_Job), record.part("payload")
    if job.payload.kind == "heartbeat" or (job.declaration_key or "").startswith(_OWN_JOBS):
        raise Refused(
            _("It is one of OpenClaw's own. See `wakeful heartbeat` and `wakeful dream`.")
        )
    if record.data.get("trigger"):
        raise Refused(
            _("Only OpenClaw can run its trigger script. Add the job with an --if command.")
        )
    schedule, seconds = job.schedule, job.payload.timeout_seconds
    due = job.state.next_run_at_ms if job.state else None
    unset = ("model", "fallbacks", "thinking", "noOutputTimeoutSeconds", "outputMaxBytes")
    here = Foreign(
        when=_when(schedule),
        options={
            "name": job.name,
            "tz": schedule.tz,
            "timeout": foreign.NO_TIMEOUT if seconds == 0 else seconds,
            "days_match": "all" if "+" in (schedule.expr or "") else None,
        },
        paused=not job.enabled,
        slot=foreign.from_milliseconds(due or schedule.anchor_ms or job.created_at_ms)
        if schedule.kind == "every"
        else None,
        jitter=(schedule.stagger_ms or 0) / 1000,
        lost=foreign.unset(
            **{key: payload.get(key) for key in unset},
            **{key: record.data.get(key) for key in ("agentId", "failureAlert")},
            toolsAllow=payload.get("toolsAllow") not in (None, ["*"]),
            sessionTarget=job.session_target == "current",
            pacing=job.pacing and job.payload.kind == "command",
        ),
    )
    days = (schedule.expr or "").split()[-3::2]
    if "?" in days and not set(days) <= {"?", "*"}:
        here.lost.append(
            _('Its "?" makes OpenClaw run it every day. Here it runs on the days that it names.')
        )
    match job.payload.kind:
        case "agentTurn" | "systemEvent":
            _add_prompt(here, job)
        case "command" if job.payload.argv:
            _add_command(here, job.payload)
        case kind:
            raise Refused(
                _('Its payload, of the kind "{kind}", has no counterpart here.').format(kind=kind)
            )
    _add_delivery(here, job, record)
    return here


def _add_prompt(here: Foreign, job: _Job) -> None:
    here.options["ask"] = job.payload.message or job.payload.text
    if (target := job.session_target or "") == "main" or target.startswith("session:"):
        here.options["conversation"] = target.removeprefix("session:")
    if pacing := job.pacing:
        # A prompt here runs once a minute at most, and a pace needs both of its ends.
        least = max(_seconds(pacing.min or "1m"), 60)
        most = max(_seconds(pacing.max or "30d"), least)
        here.options["pace"] = f"{foreign.length(least)}-{foreign.length(most)}"


def _seconds(text: str) -> int:
    if not re.fullmatch(f"(?:{_LENGTH})+", text := text.strip().lower()):
        raise Refused(_('Its pacing, "{text}", is not a length of time.').format(text=text))
    return round(sum(float(n) * _UNIT_SECONDS[unit] for n, unit in re.findall(_LENGTH, text)))


def _add_command(here: Foreign, payload: _Payload) -> None:
    if odd := [name for name in payload.env if not (name.isascii() and name.isidentifier())]:
        raise Refused(_('A shell cannot set its variable "{name}".').format(name=odd[0]))
    here.secrets = {n: value for n, value in payload.env.items() if foreign.is_secret(n, value)}
    plain = (
        f"{n}={shlex.quote(value)} " for n, value in payload.env.items() if n not in here.secrets
    )
    command = "".join(plain) + shlex.join(payload.argv)
    if payload.input:
        command = f"printf %s {shlex.quote(payload.input)} | {command}"
    # There, a command that prints only NO_REPLY sends nothing.
    command = (
        f'out=$({command}); status=$?; test "$out" = NO_REPLY || printf %s "$out"; exit $status'
    )
    if here.secrets:
        command = foreign.needing(here.secrets, command)
        here.lost.append(foreign.kept_private(here.secrets))
    here.gist = payload.argv[-1]
    here.options |= {"run": command, "workdir": payload.cwd or "~"}
    here.options["timeout"] = here.options["timeout"] or COMMAND_TIMEOUT


def _add_delivery(here: Foreign, job: _Job, record: Record) -> None:
    payload, delivery = record.part("payload"), record.part("delivery")
    mode = delivery.get("mode") or ("none" if payload.get("deliver") is False else "announce")
    if mode == "webhook":
        here.options["to"] = INBOX
        here.lost.append(foreign.undelivered(mode))
    elif job.session_target == "main":
        return  # It answers where the person last spoke, whatever the mode.
    elif mode == "none":
        # Its agent could still send a message there, as a quiet one can here.
        here.options["quiet"] = True
        here.lost.append(
            _("Its results were not delivered, so it is quiet: only notices and failures are sent.")
        )
    elif (channel := delivery.get("channel") or payload.get("channel")) not in (None, "last"):
        here.lost.append(foreign.undelivered(channel))


def _when(schedule: _Schedule) -> str | datetime | timedelta:
    match schedule:
        case _Schedule(kind="cron", expr=str(expression)):
            # A "+" before the weekdays means that the day of the month must match too.
            return foreign.from_croner(expression.replace("+", ""))
        case _Schedule(kind="every", every_ms=float(span)):
            return foreign.interval(span / 1000)
        case _Schedule(kind="at", at=str(text)):
            written = foreign.instant(text)
            return written if written.tzinfo else written.replace(tzinfo=UTC)
        case _Schedule(kind="at") if at := foreign.from_milliseconds(schedule.at_ms):
            return at
    raise foreign.unknown_schedule(schedule.kind)


FORMAT = Format(
    "OpenClaw",
    ("state/openclaw.sqlite", "openclaw.sqlite", "cron/jobs.json", "jobs.json"),
    lambda record: "kind" in record.part("schedule") and "payload" in record.data,
    _read,
)
