"""Explanations, plans, spending, the status and the forecast as JSON."""

from datetime import datetime
from typing import TYPE_CHECKING, Any, TypedDict

import msgspec
from msgspec.structs import replace

from wakeful.core.jobs import Job
from wakeful.core.problems import OF_CHANNELS, OF_JOBS, Problem
from wakeful.core.problems import Kind as ProblemKind
from wakeful.core.watches import Item, shown
from wakeful.core.watches import Kind as SourceKind
from wakeful.operations.explanations import Explanation
from wakeful.operations.exports import Export
from wakeful.operations.forecast import Forecast
from wakeful.operations.plans import Plan
from wakeful.operations.status import Status
from wakeful.operations.usage import Statement
from wakeful.operations.watches import Peek
from wakeful.text.problems import Words
from wakeful.views import (
    Date,
    Instant,
    JobView,
    RunView,
    View,
    iso,
    job_view,
    naming,
    run_view,
    view_of,
)

if TYPE_CHECKING:  # Most commands never load these.
    from wakeful.operations.previews import Preview

STEP_DONE = {"add": "added", "change": "changed", "cancel": "cancelled"}


class ExplanationView(TypedDict):
    job: str
    name: str
    past: list[str]
    next: list[str]


def explanation_view(explanation: Explanation) -> ExplanationView:
    return view_of(ExplanationView, explanation, **naming(explanation.job))


class PreviewView(TypedDict):
    description: str
    next: list[Instant]
    tz: str
    notes: list[str]


def preview_view(preview: "Preview") -> PreviewView:
    schedule = preview.schedule
    slots = [iso(slot, schedule.tz) for slot in preview.slots]
    return view_of(
        PreviewView, preview, description=schedule.describe(), next=slots, tz=schedule.tz
    )


class ExportView(TypedDict):
    toml: str
    jobs: list[str]
    notes: list[str]


def export_view(export: Export) -> ExportView:
    return {"toml": export.text, "jobs": export.names, "notes": export.notes}


class PlannedJobView(JobView):
    model_wrote: list[str]
    changes: dict[str, dict[str, Any]]
    notes: list[str]


class LeftOutView(TypedDict):
    name: str
    reason: str


class PlanView(TypedDict):
    source: str
    applied: bool
    added: list[PlannedJobView]
    changed: list[PlannedJobView]
    cancelled: list[PlannedJobView]
    unchanged: list[str]
    left_out: list[LeftOutView]
    notes: list[str]


def plan_view(plan: Plan, jobs: list[Job], applied: bool) -> PlanView:
    """Shows a plan. `jobs` are those of its steps, as they are or as they would be."""
    done: dict[str, list[View]] = {key: [] for key in STEP_DONE.values()}
    for step, job in zip(plan.steps, jobs, strict=True):
        changes = {key: {"from": old, "to": new} for key, (old, new) in step.changes.items()}
        more = {"model_wrote": job.spec.model_wrote, "changes": changes, "notes": step.notes}
        done[STEP_DONE[step.verb]].append(job_view(job) | more)
    left_out = [LeftOutView(name=label, reason=reason) for label, reason in plan.left_out]
    return view_of(PlanView, plan, applied=applied, left_out=left_out, **done)


class SpendingView(TypedDict):
    requests: int
    tokens: int
    usd: float | None
    known_usd: float


class JobSpendingView(SpendingView):
    name: str | None


class DaySpendingView(SpendingView):
    day: Date


class UsageView(TypedDict):
    today: SpendingView
    daily_tokens: int
    daily_usd: float
    by_job: list[JobSpendingView]
    by_day: list[DaySpendingView]


def usage_view(statement: Statement) -> UsageView:
    return view_of(
        UsageView,
        statement,
        today=view_of(SpendingView, statement.today),
        by_job=[view_of(JobSpendingView, s, name=name) for name, s in statement.by_job.items()],
        by_day=[view_of(DaySpendingView, s, day=day) for day, s in statement.by_day.items()],
    )


class FireView(TypedDict):
    at: Instant
    job: str
    name: str


class ProblemView(TypedDict):
    kind: ProblemKind
    job: str | None
    name: str | None
    since: Instant | None
    text: str
    fix: str | None


class StatusView(TypedDict):
    problems: list[ProblemView]
    firing: bool
    running: list[RunView]
    next: list[FireView]
    reviews: int
    unread: int
    today: SpendingView
    daily_tokens: int
    daily_usd: float


def status_view(status: Status, tz: str) -> StatusView:
    return view_of(
        StatusView,
        status,
        problems=[_problem_view(problem, words, tz) for problem, words in status.problems],
        running=[run_view(run, tz) for run in status.running],
        next=[_fire_view(job.next, job, tz) for job in status.next],
        today=view_of(SpendingView, status.today),
    )


class DayView(TypedDict):
    date: Date
    flags: list[str]
    fires: list[FireView]


class OutlookView(TypedDict):
    job: str
    name: str
    description: str
    summarised: bool
    count: int
    tokens: int | None
    usd: float | None


class ForecastView(TypedDict):
    tz: str
    days: list[DayView]
    jobs: list[OutlookView]
    on_events: list[str]
    flags: list[str]
    tokens: int | None
    usd: float | None


def forecast_view(forecast: Forecast) -> ForecastView:
    tz, outlooks = forecast.tz, forecast.outlooks
    days, jobs = [], []
    for day in forecast.days:
        fires = [_fire_view(at, job, tz) for at, job in day.fires]
        days.append(DayView(date=day.date.isoformat(), flags=day.flags, fires=fires))
    for each in outlooks:
        about = naming(each.job) | {"description": each.job.description}
        jobs.append(view_of(OutlookView, each, summarised=not each.slots, **about))
    return {
        "tz": tz,
        "days": days,
        "jobs": jobs,
        "on_events": [job.name for job in forecast.on_events],
        "flags": forecast.flags,
        "tokens": None if any(o.tokens is None for o in outlooks) else forecast.tokens,
        "usd": None if any(o.usd is None for o in outlooks) else forecast.usd,
    }


class ChannelView(TypedDict):
    name: str
    to: str
    default: bool


def _problem_view(problem: Problem, words: Words, tz: str) -> ProblemView:
    job = problem.subject if problem.kind in OF_JOBS else None
    name = problem.name or (problem.subject if problem.kind in OF_CHANNELS else None)
    return view_of(ProblemView, problem, tz, job=job, name=name, **words._asdict())


def _fire_view(at: datetime | None, job: Job, tz: str) -> FireView:
    return view_of(FireView, None, tz, at=at, **naming(job))


class PeekView(TypedDict):
    source: str
    kind: SourceKind
    title: str
    count: int
    feeds: list[str]
    items: list[Item]


def peek_view(peek: Peek) -> PeekView:
    items = [msgspec.to_builtins(replace(item, story=None)) for item in peek.items]
    return view_of(
        PeekView, peek.source.sight, source=shown(peek.name), kind=peek.source.kind, items=items
    )
