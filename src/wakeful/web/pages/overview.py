"""The first page, and the stream that keeps every page current."""

import asyncio
from collections.abc import AsyncIterator
from datetime import date, datetime, timedelta
from functools import partial
from typing import NamedTuple
from zoneinfo import ZoneInfo

from litestar import get
from litestar.di import NamedDependency
from litestar.params import FromQuery
from litestar.response import ServerSentEvent, ServerSentEventMessage

from wakeful.api import Wakeful
from wakeful.operations.listings import running_runs
from wakeful.operations.overview import (
    SPAN,
    SPANS_A_DAY,
    count_of,
    latest_results,
    make_timeline,
    needs_attention,
    retrying_runs,
)
from wakeful.operations.run_details import model_wait
from wakeful.operations.usage import spending_by_day
from wakeful.store.ledger import Spending
from wakeful.timing.display import format_date, format_long_date
from wakeful.web.changes import Changes
from wakeful.web.pages.rendering import COUNTED, Page, render
from wakeful.web.refusals import AnyRequest

SHOWN = 5
CHARTED_DAYS = 14
SPANS = 2 * SPANS_A_DAY + 1
REST = 0.75
"""Seconds of rest after an event, so that an open page costs a busy store little."""


class Bar(NamedTuple):
    day: str
    spent: Spending
    share: float
    """Of whichever daily limit it came nearer to."""


@get("/", sync_to_thread=True)
def overview(request: AnyRequest, wake: NamedDependency[Wakeful]) -> Page:
    now, today, timeline = wake.clock.now(), wake.site.today(), make_timeline(wake.site)
    soonest = wake.jobs(states=["active"], limit=SHOWN)
    return render(
        request,
        wake,
        "overview.html",
        date=format_long_date(today),
        unused=not wake.jobs(all=True, limit=1),
        attention=needs_attention(wake.site, SHOWN),
        explain=wake.explain_problem,
        running=running_runs(wake.site),
        model_wait=partial(model_wait, wake.site),
        retrying=retrying_runs(wake.site, SHOWN),
        queued=count_of(wake.site, "queued", COUNTED),
        soonest=[job for job in soonest if job.next],
        timeline=timeline,
        spans=SPANS,
        present=100 * (now - timeline.start) / (SPANS * SPAN),
        ticks=_ticks(timeline.start, ZoneInfo(wake.site.tz)),
        span_start=lambda span: timeline.start + span * SPAN,
        news=latest_results(wake.site, SHOWN),
        settings=wake.settings,
        bars=_bars(wake, today),
        dearest=list(wake.usage(1).by_job.items())[:3],
    )


@get("/events")
async def events(
    changes: NamedDependency[Changes], eager: FromQuery[bool] = False
) -> ServerSentEvent:
    async def follow() -> AsyncIterator[ServerSentEventMessage]:
        async for changed in changes:
            yield ServerSentEventMessage("1", event="message" if changed else "alive")
            await asyncio.sleep(0 if eager else REST)

    return ServerSentEvent(follow())


def _ticks(start: datetime, zone: ZoneInfo) -> list[tuple[float, datetime]]:
    """Every sixth hour of the local clock, and how many percent along the timeline it is."""
    # Some zones are a quarter of an hour off the spans.
    instants = ((step, (start + step * SPAN / 2).astimezone(zone)) for step in range(2 * SPANS))
    return [(50 * step / SPANS, at) for step, at in instants if not (at.hour % 6 or at.minute)]


def _bars(wake: Wakeful, today: date) -> list[Bar]:
    days = [today - timedelta(back) for back in reversed(range(CHARTED_DAYS))]
    by_day, settings = spending_by_day(wake.site, days[0].isoformat()), wake.settings
    bars = []
    for day in days:
        spent = by_day.get(day.isoformat(), Spending())
        limits = ((spent.tokens, settings.daily_tokens), (spent.known_usd, settings.daily_usd))
        share = max(used / limit if limit else 0 for used, limit in limits)
        bars.append(Bar(format_date(day, year=False), spent, share))
    return bars


HANDLERS = [overview, events]
