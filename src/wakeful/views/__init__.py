"""Jobs, runs, reviews and messages as JSON, the same for `--json`, the API and the tools.

Each shape is a `TypedDict`, which is also its schema in OpenAPI. A field is read from the attribute
of the same name, unless the function below the shape gives it.
"""

from collections.abc import Mapping
from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Any, Literal, NotRequired, TypedDict, TypeVar, cast

from wakeful.core.jobs import Action, Job, JobState, Spec, split_conversation
from wakeful.core.messages import Kind, Message
from wakeful.core.options import NAMES
from wakeful.core.runs import Phase, Review, Run, RunState
from wakeful.store.rows import DamagedJob
from wakeful.timing.display import zone_to_show

if TYPE_CHECKING:  # Most commands never load these.
    from wakeful.operations.waits import Standing
    from wakeful.routines.mission.progress import Progress

View = Mapping[str, Any]
V = TypeVar("V", bound=View)

Instant = Annotated[str, "date-time"]
Date = Annotated[str, "date"]

INTERNAL = ("routine_data", "origin")


def view_of(shape: type[V], source: object, zone: str = "UTC", /, **given: Any) -> V:
    """Fills a shape from `given`, or else from the source's attributes. Times are in the zone."""
    view = {}
    for key in shape.__annotations__:
        value = given[key] if key in given else getattr(source, key)
        view[key] = iso(value, zone) if isinstance(value, datetime) else value
    return cast(V, view)


def iso(instant: datetime | None, tz: str) -> str | None:
    return instant.astimezone(zone_to_show(tz)).isoformat() if instant else None


class _RunOutcome(TypedDict):
    job: str | None
    name: str | None
    step: str | None
    result: str | None
    error: str | None
    reason: str | None
    usd: float | None
    last_slot: Instant | None
    started: Instant | None
    finished: Instant | None
    due: Instant | None


class _RunState(TypedDict):
    id: int
    state: RunState
    phase: Phase
    attempt: int
    slot: Instant
    tokens: int
    count: int


class RunView(_RunState, _RunOutcome): ...


def run_view(run: Run, tz: str) -> RunView:
    return view_of(RunView, run, tz)


class StandingView(_RunOutcome):
    id: int | None
    state: Literal[RunState, "timeout"]
    phase: Phase | None
    attempt: int | None
    slot: Instant | None
    tokens: int | None
    count: int | None
    timed_out: bool


def standing_view(standing: "Standing") -> StandingView:
    """Shows the run that was waited for. Before there is one, its fields are null."""
    job, run = standing.job, standing.run
    given: dict[str, Any] = {}
    if run is None:
        given = dict.fromkeys(RunView.__annotations__)
        given |= {"job": job.id, "name": job.name, "state": "timeout", "slot": job.next}
    if standing.note:
        given["reason"] = standing.note
    return view_of(StandingView, run, job.tz, timed_out=not standing.settled, **given)


class ReviewView(TypedDict):
    run: int
    version: int
    phase: Phase
    text: str
    grants: list[str]
    decision: str | None
    reason: str | None
    by: str | None
    where: str | None
    asked: Instant
    decided: Instant | None


def review_view(review: Review, tz: str) -> ReviewView:
    return view_of(ReviewView, review, tz)


class OpenReviewView(ReviewView):
    terms: list[str]


class _JobState(TypedDict):
    id: str
    name: str
    state: JobState
    description: str
    next: Instant | None
    action: Action
    proposed: list[str]
    created: Instant
    fired: int
    failures: int
    paused_until: Instant | None
    again: Instant | None


_OPTIONS = {
    key: list[str] if key in ("allow", "to", "watch") else kind
    for key, kind in Spec.__annotations__.items()
    if key in NAMES and key not in INTERNAL
}
_JobOptions = TypedDict("_JobOptions", _OPTIONS)  # type: ignore[misc]


class JobView(_JobState, _JobOptions):
    local_tz: bool
    damage: NotRequired[str]


def job_view(job: Job) -> JobView:
    spec, due = job.spec, job.next if job.state == "active" else None
    given = {"action": spec.action, "proposed": spec.proposed, "failures": job.memory.failures}
    times = {"next": due, "again": job.again, "paused_until": job.memory.paused_until}
    view = {**view_of(_JobState, job, job.tz, **times, **given)}
    view |= {key: getattr(spec, key) for key in _OPTIONS}
    view["local_tz"] = spec.local_tz
    view["run"], view["watch"] = spec.shown_run, spec.shown_watch
    if isinstance(job, DamagedJob):
        view["damage"] = job.fault
    return cast(JobView, view)


class ListedJobView(JobView):
    last: RunView | None


def listed_view(job: Job, last: Run | None) -> ListedJobView:
    return {**job_view(job), "last": run_view(last, job.tz) if last else None}


class JobDetailView(ListedJobView):
    review: OpenReviewView | None
    webhook: str | None


def detail_view(
    job: Job, last: Run | None, review: Review | None, terms: list[str], webhook: str | None
) -> JobDetailView:
    """Shows a job with what waits for review. It is for a person only: `webhook` is a secret."""
    waiting = view_of(OpenReviewView, review, job.tz, terms=terms) if review else None
    return {**listed_view(job, last), "review": waiting, "webhook": webhook}


class SavedJobView(JobView):
    receipt: str
    webhook: str | None


class AddedJobView(SavedJobView):
    existed: bool


class MessageView(TypedDict):
    id: int
    kind: Kind
    name: str | None
    run: int | None
    text: str
    seen: bool
    at: Instant
    conversation: str | None
    files: list[str]


def message_view(message: Message, tz: str) -> MessageView:
    conversation = message.conversation and split_conversation(message.conversation)[0]
    return view_of(
        MessageView, message, tz, conversation=conversation, files=[*message.extras.files]
    )


class StoryView(TypedDict):
    id: str
    title: str
    description: str
    acceptance: list[str]
    priority: int
    check: str | None
    protect: list[str]
    state: str
    stage: str | None
    attempts: int
    setbacks: list[str]
    tokens: int
    usd: float | None


class ProgressView(TypedDict):
    job: str
    name: str
    state: str
    iterations: int
    max_iterations: int
    obstacle: str | None
    branch: str | None
    tokens: int
    usd: float | None
    stories: list[StoryView]


def progress_view(progress: "Progress") -> ProgressView:
    checkout = progress.contract and progress.contract.checkout
    return view_of(
        ProgressView,
        progress,
        **naming(progress.job),
        branch=checkout.branch if checkout else None,
        tokens=progress.spent.tokens,
        usd=progress.spent.usd,
        stories=[view_of(StoryView, s, **vars(s.story)) for s in progress.stories.values()],
    )


def naming(job: Job) -> dict[str, str]:
    return {"job": job.id, "name": job.name}
