"""OpenLoaf: one `tasks/<id>/task.json` for each task."""

from datetime import datetime, timedelta

from msgspec import Struct

from wakeful.errors import Refused
from wakeful.importers import foreign
from wakeful.importers.foreign import Foreign, Format, Record
from wakeful.language import _


class _Schedule(Struct, rename="camel"):
    type: str
    cron_expr: str | None = None
    interval_ms: float | None = None
    schedule_at: str | None = None
    timezone: str | None = None


class _Task(Struct, rename="camel"):
    schedule: _Schedule | None = None
    name: str | None = None
    description: str | None = None
    trigger_mode: str = "scheduled"
    status: str | None = None
    enabled: bool = True
    skip_plan_confirm: bool = False
    timeout_ms: float | None = None
    last_run_at: str | None = None


def _read(record: Record) -> Foreign:
    task = record.shaped(_Task)
    if task.trigger_mode != "scheduled" or not task.schedule:
        raise Refused(
            _('It has no schedule: its trigger is "{trigger_mode}".').format(
                trigger_mode=task.trigger_mode
            )
        )
    if task.status == "cancelled":
        raise Refused(_("It was cancelled."))
    unset = ("agentName", "cooldownMs", "dependsOn", "requiresReview")
    lost = foreign.unset(
        **{key: record.data.get(key) for key in unset},
        sessionMode=record.data.get("sessionMode") == "shared",
    )
    if not task.skip_plan_confirm:
        lost.append(_("Each run waits for you to approve its plan, with no time limit."))
    last_run = task.last_run_at if task.schedule.type == "interval" else None
    project = next((f.parent for f in record.file.parents if f.name == ".openloaf"), None)
    return Foreign(
        when=_when(task.schedule),
        options={
            "name": task.name,
            "ask": record.part("payload").get("message") or task.description or task.name,
            "tz": task.schedule.timezone,
            "workdir": project,
            "review": not task.skip_plan_confirm,
            "timeout": task.timeout_ms / 1000 if task.timeout_ms else None,
        },
        paused=not task.enabled,
        slot=foreign.instant(last_run) if last_run else None,
        lost=lost,
    )


def _when(schedule: _Schedule) -> str | datetime | timedelta:
    match schedule:
        case _Schedule(type="cron", cron_expr=str(expression)):
            return foreign.from_croner(expression)
        case _Schedule(type="interval", interval_ms=float(span)):
            return foreign.interval(span / 1000)
        case _Schedule(type="once", schedule_at=str(instant)):
            return foreign.instant(instant)
    raise foreign.unknown_schedule(schedule.type)


FORMAT = Format(
    "OpenLoaf",
    (".openloaf/tasks/*/task.json", "tasks/*/task.json", "*/task.json", "task.json"),
    lambda record: "triggerMode" in record.data or "type" in record.part("schedule"),
    _read,
)
