"""One run: what happened when, why it stands as it does, and all that was said and sent."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from litestar import get
from litestar.di import NamedDependency
from litestar.params import FromPath

from wakeful.api import Wakeful
from wakeful.core.runs import Review, Run
from wakeful.language import N_, _, pgettext
from wakeful.operations.run_details import run_details, turns_of_run
from wakeful.store.conversations import SavedTurn
from wakeful.text.states import state_name
from wakeful.web.pages.rendering import Page, render
from wakeful.web.pages.transcript import entries
from wakeful.web.refusals import AnyRequest

DECISIONS = {
    "approved": N_("{subject} approved"),
    "rejected": N_("{subject} rejected"),
    "rework": N_("{subject} sent back"),
    "expired": N_("{subject} expired"),
    "withdrawn": N_("{subject} withdrawn"),
}


class Moment(NamedTuple):
    at: datetime
    attempt: float
    """Orders what happened in the same instant."""
    tone: str
    what: str
    why: str | None = None


@get("/runs/{id:int}", sync_to_thread=True)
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
        moments=sorted(_moments(run, turns, reviews), key=lambda moment: moment[:2]),
        pending=next((review for review in reviews if review.decision is None), None),
        turns=[(turn, entries(turn)) for turn in turns],
        spent=details.spent,
        deliveries=details.deliveries,
        messages=details.messages,
    )


def _moments(run: Run, turns: Sequence[SavedTurn], reviews: Sequence[Review]) -> Iterator[Moment]:
    yield Moment(
        run.slot, 0, "", pgettext("moment", "Due") if run.job else pgettext("moment", "Sent")
    )
    starts = {turn.attempt: turn.at for turn in turns}
    if run.started:
        starts[run.attempt] = run.started
    for attempt, at in starts.items():
        what = _("Attempt {number} started") if run.attempt > 1 else pgettext("moment", "Started")
        yield Moment(at, attempt, "queued", what.format(number=attempt))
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


HANDLERS = [run]
