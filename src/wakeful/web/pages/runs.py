"""One run: what happened when, why it stands as it does, and all that was said and sent."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from litestar import get, post
from litestar.di import NamedDependency
from litestar.params import FromPath
from litestar.response import Redirect

from wakeful.api import Wakeful
from wakeful.core.commands import BUTTONS, commands_as
from wakeful.core.messages import Extras
from wakeful.core.runs import Incident, Review, Run
from wakeful.core.verdict import extras_of
from wakeful.language import N_, _, pgettext
from wakeful.operations.lifecycle import stop_run
from wakeful.operations.run_details import model_wait, run_details, turns_of_run
from wakeful.store.conversations import SavedTurn
from wakeful.text.states import state_name
from wakeful.web.pages.rendering import Page, render, see
from wakeful.web.pages.transcript import entries
from wakeful.web.refusals import AnyRequest

DECISIONS = {
    "approved": N_("{subject} approved"),
    "rejected": N_("{subject} rejected"),
    "rework": N_("{subject} sent back"),
    "expired": N_("{subject} expired"),
    "withdrawn": N_("{subject} withdrawn"),
}
INCIDENTS = {
    "failed": ("failed", N_("Attempt {number} failed")),
    "model_failed": ("missed", N_("A request to the model failed")),
    "gate_closed": ("skipped", N_("Its condition was not met")),
    "check_passed": ("done", N_("Its check passed")),
}


class Moment(NamedTuple):
    at: datetime
    attempt: float
    """Orders what happened in the same instant."""
    tone: str
    what: str
    why: str | None = None
    output: str = ""


@get("/runs/{id:int}", sync_to_thread=True)
@commands_as(BUTTONS)
def run(request: AnyRequest, wake: NamedDependency[Wakeful], id: FromPath[int]) -> Page:
    details = run_details(wake.site, id)
    turns = turns_of_run(wake.site, id)
    run, job, reviews = details.run, details.job, details.reviews
    return render(
        request,
        wake,
        "run.html",
        run=run,
        job=job,
        explanation=wake.explain_run(job, run) if job else run.reason,
        model_wait=model_wait(wake.site, run),
        stoppable=_is_stoppable(run),
        extras=extras_of(run) if run.job else Extras(markdown=True),
        moments=sorted(_moments(run, turns, reviews, details.incidents), key=lambda m: m[:2]),
        pending=next((review for review in reviews if review.decision is None), None),
        turns=[(turn, entries(turn)) for turn in turns],
        spent=details.spent,
        deliveries=details.deliveries,
        messages=details.messages,
    )


@post("/runs/{id:int}/stop", sync_to_thread=True)
def stop(wake: NamedDependency[Wakeful], id: FromPath[int]) -> Redirect:
    if _is_stoppable(run := wake.get_run(id)):
        stop_run(wake.site, run)
    return see(f"/runs/{id}")


def _is_stoppable(run: Run) -> bool:
    """One that is under review is answered instead."""
    return run.state in ("queued", "running") and not run.stop


def _moments(
    run: Run, turns: Sequence[SavedTurn], reviews: Sequence[Review], incidents: Sequence[Incident]
) -> Iterator[Moment]:
    yield Moment(
        run.slot, 0, "", pgettext("moment", "Due") if run.job else pgettext("moment", "Sent")
    )
    starts = {turn.attempt: turn.at for turn in turns}
    starts |= {each.attempt: each.at for each in incidents if each.kind == "started"}
    if run.started:
        starts[run.attempt] = run.started
    for attempt, at in starts.items():
        what = _("Attempt {number} started") if run.attempt > 1 else pgettext("moment", "Started")
        yield Moment(at, attempt, "queued", what.format(number=attempt))
    for each in incidents:
        if each.kind in INCIDENTS:
            tone, what = INCIDENTS[each.kind]
            what = _(what).format(number=each.attempt)
            yield Moment(each.at, each.attempt + 0.25, tone, what, output=each.detail)
    for attempt, review in enumerate(reviews, 1):
        subject = _("Plan {version}") if review.subject == "plan" else _("Result {version}")
        subject = subject.format(version=review.version)
        what = _("{subject} put up for review").format(subject=subject)
        yield Moment(review.asked, attempt + 0.5, "review", what)
        if review.decided and review.decision:
            what = _(DECISIONS[review.decision]).format(subject=subject)
            if review.by:
                signed = _("{decision} by {person} ({where})")
                what = signed.format(decision=what, person=review.by, where=review.where)
            yield Moment(review.decided, attempt + 0.5, review.decision, what, review.reason)
    if run.finished:
        yield Moment(run.finished, run.attempt + 1, run.state, state_name(run.state).capitalize())


HANDLERS = [run, stop]
