"""Reads what is on record about one run: its reviews, deliveries, messages, turns and cost."""

from msgspec import Struct

from wakeful.core.jobs import Job
from wakeful.core.messages import Delivery, Message
from wakeful.core.runs import Incident, Review, Run
from wakeful.language import _, joined
from wakeful.operations.listings import get_run
from wakeful.site import Site
from wakeful.store.conversations import SavedTurn
from wakeful.store.ledger import Spending
from wakeful.timing import format_instant, format_relative

MOST_INCIDENTS = 1000


class RunDetails(Struct):
    run: Run
    job: Job | None
    reviews: list[Review]
    """Each version, oldest first."""
    deliveries: list[Delivery]
    messages: list[Message]
    spent: Spending
    incidents: list[Incident]


def run_details(site: Site, id: int) -> RunDetails:
    store, run = site.store, get_run(site, id)
    return RunDetails(
        run=run,
        job=store.jobs.by_seq([run.job_seq]).get(run.job_seq) if run.job_seq else None,
        reviews=store.reviews.of_run(id),
        deliveries=store.outbox.of_run(id),
        messages=store.inbox.of_run(id),
        spent=store.ledger.total("run", id),
        incidents=store.runs.incidents(id, limit=MOST_INCIDENTS),
    )


def model_wait(site: Site, run: Run) -> str | None:
    """Says that a run under way is waiting for its model, since when, and after what error."""
    latest = site.store.runs.incidents(run.id, limit=2) if run.state == "running" else []
    now = site.clock.now()
    match [each for each in latest if each.attempt == run.attempt]:
        case [*_before, Incident("model_failed", detail=fault, again=again)] if again:
            time = format_instant(again.replace(microsecond=0), site.tz, now=now)
            return _("{fault} The next try is at {time}.").format(fault=fault, time=time)
        case [*before, Incident("asked", at=at, detail=model)]:
            sentence = _("It asked {model} {ago}, and is waiting for the answer.")
            faults = [each.detail for each in before if each.kind == "model_failed"]
            return joined([*faults, sentence.format(model=model, ago=format_relative(at, now))])
    return None


def turns_of_run(site: Site, id: int) -> list[SavedTurn]:
    """Lists the agent's turn for each attempt, oldest first."""
    return site.store.conversations.turns_of_run(id)


def version_before(site: Site, job: Job, review: Review) -> Review | None:
    """Finds the review that this one is a revision of."""
    return site.store.glance.version_before(job, review)
