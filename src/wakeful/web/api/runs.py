"""Runs, waiting for them, and the inbox."""

import asyncio
from contextlib import suppress
from typing import Annotated, TypedDict

from litestar import Response
from litestar.di import NamedDependency
from litestar.params import FromPath, FromQuery, JSONBody, QueryParameter

from wakeful.agent.transcript import steps
from wakeful.operations.inbox import mark_seen_through
from wakeful.operations.run_details import run_details, turns_of_run
from wakeful.operations.waits import DEFAULT_WAIT
from wakeful.views import (
    Instant,
    MessageView,
    ReviewView,
    RunView,
    StandingView,
    message_view,
    review_view,
    run_view,
    standing_view,
    view_of,
)
from wakeful.web.api.bodies import Seen
from wakeful.web.api.routing import (
    LARGEST_ID,
    PAGE,
    Before,
    Key,
    Limit,
    Retry,
    Wake,
    created,
    operation,
    page,
)
from wakeful.web.changes import Changes
from wakeful.web.refusals import AnyRequest, conflicts

Timeout = Annotated[float, QueryParameter(ge=0, le=3600, description="Seconds.")]


class DeliveryView(TypedDict):
    channel: str
    state: str
    attempts: int
    error: str | None


class RunDetailView(RunView):
    input: str | None
    reviews: list[ReviewView]
    deliveries: list[DeliveryView]


class TurnPartView(TypedDict):
    role: str
    text: str
    tool: str | None
    id: str
    delegated: bool


class TurnView(TypedDict):
    attempt: int
    at: Instant
    prompt: str
    answer: str | None
    steps: list[TurnPartView]


class CountView(TypedDict):
    count: int


@operation("POST /jobs/{job:str}/run", creates=True)
def run(wake: Wake, job: FromPath[str], key: Key = None) -> Response[RunView]:
    """Queues a run now, beside the job's schedule."""
    found = wake.job(job)
    with conflicts():
        id, new = Retry(wake, key, ("run", found.id)).once(lambda: str(wake.run(found).id))
    return created(run_view(wake.get_run(int(id)), found.tz), new)


@operation("GET /jobs/{job:str}/wait")
async def wait(
    wake: Wake,
    changes: NamedDependency[Changes],
    job: FromPath[str],
    timeout: Timeout = DEFAULT_WAIT,
) -> StandingView:
    """The latest run, as soon as it has ended or needs review. Otherwise `timed_out` is true."""
    # `Wakeful.wait` would hold a thread, and a few waits would then stall every other request.
    standing = await asyncio.to_thread(wake.standing, job, timeout)
    with suppress(TimeoutError):
        async with asyncio.timeout(timeout):
            async for _ in changes:
                standing = await asyncio.to_thread(
                    wake.standing, standing.job, timeout, following=standing.run
                )
                if standing.settled or standing.note:
                    break
    return standing_view(standing)


@operation("GET /runs")
def runs(
    request: AnyRequest,
    wake: Wake,
    job: FromQuery[str | None] = None,
    limit: Limit = PAGE,
    before: Before = None,
) -> Response[list[RunView]]:
    """The runs of one job, or of all, newest first."""
    chosen = None if job is None else wake.job(job)
    tz = chosen.tz if chosen else wake.site.tz
    found = wake.runs(chosen, limit=limit + 1, before=before)
    last = found[:limit][-1].id if found else 0
    return page(request, found, limit, lambda run: run_view(run, tz), before=last)


@operation("GET /runs/{id:int}")
def get_run(wake: Wake, id: FromPath[int]) -> RunDetailView:
    """A run, with the data that fired it, its reviews and its deliveries."""
    found = run_details(wake.site, id)
    tz = found.job.tz if found.job else wake.site.tz
    reviews = [review_view(review, tz) for review in found.reviews]
    deliveries = [view_of(DeliveryView, each) for each in found.deliveries]
    return view_of(RunDetailView, found.run, tz, reviews=reviews, deliveries=deliveries)


@operation("GET /runs/{id:int}/transcript")
def transcript(wake: Wake, id: FromPath[int]) -> list[TurnView]:
    """The agent's turn for each attempt, oldest first."""
    job = wake.get_run(id).job
    tz = wake.job(job).tz if job else wake.site.tz
    return [
        view_of(
            TurnView, turn, tz, steps=[view_of(TurnPartView, p) for p in steps(turn.transcript)]
        )
        for turn in turns_of_run(wake.site, id)
    ]


@operation("GET /inbox")
def inbox(
    request: AnyRequest,
    wake: Wake,
    job: FromQuery[str | None] = None,
    unseen: FromQuery[bool] = False,
    limit: Limit = PAGE,
    before: Before = None,
) -> Response[list[MessageView]]:
    """Results, notices, alerts and reviews, newest first. Reading marks nothing as seen."""
    found, tz = wake.inbox(job, limit=limit + 1, before=before, unseen=unseen), wake.site.tz
    last = found[:limit][-1].id if found else 0
    return page(request, found, limit, lambda message: message_view(message, tz), before=last)


@operation("POST /inbox/seen")
def mark_seen(wake: Wake, data: JSONBody[Seen]) -> CountView:
    """Marks as seen each message whose id is `through` or lower."""
    return {"count": mark_seen_through(wake.site, max(0, min(data.through, LARGEST_ID)))}


ROUTES = [run, wait, runs, get_run, transcript, inbox, mark_seen]
