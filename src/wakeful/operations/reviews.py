"""A person's decisions on plans and results. No tool of a model leads here without them."""

import getpass
from datetime import timedelta
from typing import Literal

from msgspec.structs import replace

from wakeful.core.failures import REMEMBERED_CHARS
from wakeful.core.jobs import Job, Objection
from wakeful.core.messages import clip
from wakeful.core.runs import Review, Run
from wakeful.errors import Refused
from wakeful.language import _
from wakeful.operations.hooks import hooks_of
from wakeful.operations.jobs import JobRef, find_job
from wakeful.site import Site
from wakeful.text.terms import announcement

MAX_REASON_CHARS = 10_000
REMEMBERED_OBJECTIONS = 3
OBJECTED_CHARS = 600


class NotUnderReview(Refused):
    """What was asked about has been decided, or replaced by a newer version."""


def pending_reviews(site: Site, job: JobRef | None = None) -> list[Review]:
    """What waits for a person, from one job or from all. Plans come first."""
    return site.store.reviews.pending(None if job is None else find_job(site, job))


def find_review(
    site: Site, job: JobRef, version: int | None = None, *, revised: bool = False
) -> Review:
    """What the job waits to hear about. Any other `version` is refused.

    With `revised`, an edited plan, or one with a new follower, first becomes a new version.
    """
    job = find_job(site, job)
    if revised:
        _revise(site, job)
    if not (pending := site.store.reviews.pending(job)):
        sentence = _("{name} has nothing waiting for review. See: {command}")
        raise NotUnderReview(sentence.format(name=job.name, command=job.command("why")))
    for review in pending:
        if version in (None, review.version):
            return review
    current = announcement(job, pending[0], terms_of(site, job, pending[0]))
    sentence = _("Version {version} is not under review.\n\n{current}")
    raise NotUnderReview(sentence.format(version=version, current=current))


def terms_of(site: Site, job: JobRef, review: Review | None = None) -> list[str]:
    """What a person agrees to by approving the review, or without one by running the job."""
    return site.store.reviews.terms(job if isinstance(job, Job) else find_job(site, job), review)


def approve(
    site: Site,
    job: JobRef,
    note: str | None = None,
    *,
    version: int | None = None,
    by: str | None = None,
    where: str = "library",
) -> Run:
    """Lets a plan execute, or confirms a result. Pass the `version` that the person saw.

    A `note` goes on the record, and to the agent that carries the plan out.
    """
    return _decide(site, job, "approved", version, note, by, where)


def reject(
    site: Site,
    job: JobRef,
    reason: str | None = None,
    *,
    version: int | None = None,
    by: str | None = None,
    where: str = "library",
) -> Run:
    """Cancels the run. A recurring job goes on to its next slot."""
    return _decide(site, job, "rejected", version, reason, by, where)


def rework(
    site: Site,
    job: JobRef,
    reason: str,
    *,
    version: int | None = None,
    by: str | None = None,
    where: str = "library",
) -> Run:
    """Asks for a new plan, or for another attempt at the result."""
    if not reason.strip():
        raise Refused(_("Say what should change: the agent gets your reason."))
    return _decide(site, job, "rework", version, reason, by, where)


def _revise(site: Site, job: JobRef) -> None:
    job = find_job(site, job)
    for run in site.store.runs.open(job):
        planned = (run.state, run.phase) == ("review", "plan")
        # It can be slow, so it is made outside the transaction.
        if planned and (revision := hooks_of(job).revision(site, job, run)):
            text, data = site.mask(revision[0]), revision[1]
            with site.store.write():
                as_read = site.store.runs.get(run.id) == run
                if as_read and (text, data) != (run.result, run.input):
                    site.store.reviews.replace(job, run, text, data, site.clock.now())
    with site.store.write():
        site.store.reviews.renew_outdated(find_job(site, job), site.clock.now())


def _decide(
    site: Site,
    job: JobRef,
    decision: Literal["approved", "rejected", "rework"],
    version: int | None,
    reason: str | None,
    by: str | None,
    where: str,
) -> Run:
    if reason and len(reason) > MAX_REASON_CHARS:
        sentence = _("A reason may have {limit:,} characters at most.")
        raise Refused(sentence.format(limit=MAX_REASON_CHARS))
    with site.store.write():
        # Whether or not a node is running, a plan that is too old cannot be approved.
        site.store.decisions.expire(site.clock.now())
    if decision != "rejected":  # The next plan replaces the file, so edits to it are kept first.
        _revise(site, job)
    with site.store.write():
        job = find_job(site, job)
        review = find_review(site, job, version)
        review.decision, review.by, review.where = decision, by or current_user(), where
        review.reason = site.mask(reason.strip()) if reason else None
        if decision != "approved":
            _remember_objection(site, job, review, decision)
            if review.phase == "execute":
                _drop_next_look(site, job, review)
        run = site.store.decisions.decide(job, review, site.clock.now())
        if job.state == "paused":
            site.store.runs.hold(job)
        return run


def _remember_objection(
    site: Site, job: Job, review: Review, decision: Literal["rejected", "rework"]
) -> None:
    """Later runs are told of it. Notes and notices stand: the work behind them was done."""
    memory, text = job.memory, clip(review.text, REMEMBERED_CHARS)
    if review.phase == "execute" and memory.result == text:
        memory = replace(memory, result=None)
    reason = review.reason and clip(review.reason, REMEMBERED_CHARS)
    excerpt = clip(review.text, OBJECTED_CHARS)
    new = Objection(review.run, site.clock.now(), review.subject, decision, excerpt, reason)
    job.memory = replace(memory, objections=(*memory.objections, new)[-REMEMBERED_OBJECTIONS:])
    site.store.jobs.save([job])


def _drop_next_look(site: Site, job: Job, review: Review) -> None:
    """A `check_again` is part of the result that asked for it, and falls with that result."""
    if not (job.next and job.memory.looks):
        return
    latest = site.store.runs.last_started(job)
    set_by_person = job.schedule.next_after(job.next - timedelta.resolution) == job.next
    if latest and latest.id == review.run and not set_by_person:
        job.next = None
        site.store.jobs.save([job])


def current_user() -> str:
    try:
        return getpass.getuser()
    except (OSError, KeyError):
        return "unknown user"
