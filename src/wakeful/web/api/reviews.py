"""Decisions on plans and results. Each names the version that the person saw."""

from collections.abc import Callable

from litestar.params import FromPath, JSONBody

from wakeful.api import Wakeful
from wakeful.core.runs import Run
from wakeful.errors import Refused
from wakeful.language import _
from wakeful.operations.options import MAX_NAME_CHARS
from wakeful.views import (
    OpenReviewView,
    RunView,
    view_of,
)
from wakeful.web.api.bodies import Approval, Rejection, Rework
from wakeful.web.api.routing import Wake, operation
from wakeful.web.refusals import conflicts

WHERE = "api"


class PendingReviewView(OpenReviewView):
    job: str
    name: str


class DecidedRunView(RunView):
    version: int


@operation("GET /reviews")
def reviews(wake: Wake) -> list[PendingReviewView]:
    """What waits for a person, plans first. Show the `terms` with each."""
    views = []
    for review in wake.reviews():
        job = wake.job(wake.get_run(review.run).job or "")
        about = {"job": job.id, "name": job.name, "terms": wake.terms(job, review)}
        views.append(view_of(PendingReviewView, review, wake.site.tz, **about))
    return views


@operation("POST /jobs/{job:str}/approve")
def approve(wake: Wake, job: FromPath[str], data: JSONBody[Approval]) -> DecidedRunView:
    """Lets a plan execute, or confirms a result."""
    return _decide(wake, wake.approve, job, data)


@operation("POST /jobs/{job:str}/reject")
def reject(wake: Wake, job: FromPath[str], data: JSONBody[Rejection]) -> DecidedRunView:
    """Cancels the run. A recurring job goes on to its next slot."""
    return _decide(wake, wake.reject, job, data)


@operation("POST /jobs/{job:str}/rework")
def rework(wake: Wake, job: FromPath[str], data: JSONBody[Rework]) -> DecidedRunView:
    """Asks for a new plan, or for another attempt at the result."""
    return _decide(wake, wake.rework, job, data)


def _decide(
    wake: Wakeful, decision: Callable[..., Run], job: str, data: Approval
) -> DecidedRunView:
    if data.by and not (len(data.by) <= MAX_NAME_CHARS and data.by.isprintable()):
        raise Refused(
            _("by must be one line of text, of {most} characters at most.").format(
                most=MAX_NAME_CHARS
            )
        )
    found = wake.job(job)
    with conflicts():
        wake.review(found, data.version)
    run = decision(found, where=WHERE, **data.given())
    return view_of(DecidedRunView, run, found.tz, version=data.version)


ROUTES = [reviews, approve, reject, rework]
