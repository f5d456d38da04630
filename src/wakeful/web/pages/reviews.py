"""Plans and results that wait for a person, and the person's decision."""

from collections.abc import Iterator
from difflib import unified_diff
from itertools import islice

from litestar import get, post
from litestar.di import NamedDependency
from litestar.params import FromPath, FromQuery
from litestar.response import Redirect

from wakeful.api import Wakeful
from wakeful.core.runs import Review
from wakeful.core.verdict import extras_of
from wakeful.errors import NotFound, Refused
from wakeful.language import _
from wakeful.operations.overview import runs_in_review
from wakeful.operations.reviews import NotUnderReview
from wakeful.operations.run_details import run_details, version_before
from wakeful.web.pages.rendering import Form, Page, render, see, whole_number
from wakeful.web.refusals import AnyRequest

WHERE = "web"
LISTED = 100
COMPARED_LINES = 1000
"""Comparing takes a time that can grow with the square of this."""


@get("/reviews", sync_to_thread=True)
def reviews(request: AnyRequest, wake: NamedDependency[Wakeful]) -> Page:
    waiting = runs_in_review(wake.site, LISTED + 1)
    more = len(waiting) > LISTED
    return render(request, wake, "reviews.html", waiting=waiting[:LISTED], more=more)


@get("/runs/{id:int}/review", sync_to_thread=True)
def review(
    request: AnyRequest,
    wake: NamedDependency[Wakeful],
    id: FromPath[int],
    watching: FromQuery[bool] = False,
) -> Page:
    """An open page that is only `watching` must not make a version of a half-edited plan."""
    run = wake.get_run(id)
    if not watching and run.job and run.state == "review":
        try:
            wake.review(run.job, revised=True)
        except Refused as error:
            return _show(request, wake, id, error=error)
    return _show(request, wake, id)


@post("/runs/{id:int}/review", sync_to_thread=True)
def decide(
    request: AnyRequest, wake: NamedDependency[Wakeful], id: FromPath[int], data: Form
) -> Page | Redirect:
    job, version = wake.get_run(id).job or "", whole_number(data, "version")
    reason = data.get("reason", "").replace("\r\n", "\n")
    try:
        match data.get("decision"):
            case "approve":
                run = wake.approve(job, reason, version=version, where=WHERE)
            case "reject":
                run = wake.reject(job, reason, version=version, where=WHERE)
            case "rework":
                run = wake.rework(job, reason, version=version, where=WHERE)
            case _:
                raise Refused(_("Choose one of: approve, reject, rework."))
    except NotUnderReview:  # Its own words quote the newer version, which the page shows anyway.
        stale = _("Version {version} is not under review.").format(version=version)
        return _show(request, wake, id, reason, Refused(stale))
    except Refused as error:
        return _show(request, wake, id, reason, error)
    # The run of a mission's plan ends when it is approved. The work shows on the mission's page.
    return see(f"/jobs/{job}" if wake.job(job).spec.policy.in_steps else f"/runs/{run.id}")


def _show(
    request: AnyRequest, wake: Wakeful, id: int, reason: str = "", error: Refused | None = None
) -> Page:
    details = run_details(wake.site, id)
    run, versions = details.run, details.reviews
    if not (versions and run.job):
        raise NotFound(_("Run {id} has had nothing to review.").format(id=id))
    job, review = wake.job(run.job), versions[-1]
    before = version_before(wake.site, job, review)
    return render(
        request,
        wake,
        "review.html",
        error=error,
        job=job,
        run=run,
        review=review,
        terms=[] if review.decision else wake.terms(job, review),
        before=before,
        asked=next((each for each in details.messages[::-1] if each.kind == "review"), None),
        markdown=extras_of(run).markdown and not job.spec.routine,
        difference=list(_difference(before, review)) if before else [],
        reason=reason,
    )


def _difference(old: Review, new: Review) -> Iterator[tuple[str, str]]:
    """Lines, each with the element that shows it."""
    before, after = old.text.splitlines(), new.text.splitlines()
    if before != after and max(len(before), len(after)) > COMPARED_LINES:
        note = _("The versions differ. Above {most:,} lines they are not compared.")
        yield "span", note.format(most=COMPARED_LINES)
        return
    for line in islice(unified_diff(before, after, n=1), 3, None):  # Past the headers.
        yield {"+": "ins", "-": "del"}.get(line[0], "span"), "…" if line[0] == "@" else line[1:]


HANDLERS = [reviews, review, decide]
