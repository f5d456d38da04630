"""Reports that change nothing: a schedule's times, the forecast, spending, status and faults."""

from typing import Annotated, Literal

from litestar.params import FromQuery, JSONBody, QueryParameter

from wakeful.operations.doctor import Finding
from wakeful.operations.previews import preview
from wakeful.views.reports import (
    ForecastView,
    PeekView,
    PreviewView,
    StatusView,
    UsageView,
    forecast_view,
    peek_view,
    preview_view,
    status_view,
    usage_view,
)
from wakeful.web.api.bodies import Body
from wakeful.web.api.routing import Wake, operation


@operation("GET /when")
def when(
    wake: Wake,
    when: FromQuery[str],
    start: Annotated[
        str | None, QueryParameter(name="from", description="As if it were then.")
    ] = None,
    n: FromQuery[int] = 5,
    tz: FromQuery[str | None] = None,
    calendar: FromQuery[str | None] = None,
    hours: FromQuery[str | None] = None,
    until: FromQuery[str | None] = None,
    times: FromQuery[int | None] = None,
    days_match: FromQuery[Literal["any", "all"]] = "any",
    recurring: FromQuery[bool | None] = None,
) -> PreviewView:
    """What a schedule means, and its next times. Nothing is stored."""
    options = {"tz": tz, "calendar": calendar, "hours": hours, "until": until, "times": times}
    more = {"days_match": days_match, "recurring": recurring}
    return preview_view(preview(when, wake.settings, wake.clock.now(), options | more, start, n))


class PeekRequest(Body, kw_only=True):
    source: str
    select: str | None = None
    match: str | None = None
    lead: str | float | None = None
    workdir: str | None = None


@operation("POST /peek")
def peek(wake: Wake, data: JSONBody[PeekRequest]) -> PeekView:
    """What a watch would see in a source. Nothing is stored."""
    return peek_view(wake.peek(**data.given()))


@operation("GET /forecast")
def forecast(wake: Wake, days: FromQuery[int] = 7) -> ForecastView:
    """What will fire, and what it may cost."""
    return forecast_view(wake.forecast(days))


@operation("GET /usage")
def usage(wake: Wake, days: FromQuery[int] = 30) -> UsageView:
    """What has been spent, by job and by day."""
    return usage_view(wake.usage(days))


@operation("GET /status")
def status(wake: Wake) -> StatusView:
    """Open problems, what is running, what is next, and today's spending."""
    return status_view(wake.status(), wake.site.tz)


@operation("GET /doctor")
def doctor(wake: Wake) -> list[Finding]:
    """Checks what unattended work depends on. Nothing is sent."""
    return wake.doctor()


ROUTES = [when, peek, forecast, usage, status, doctor]
