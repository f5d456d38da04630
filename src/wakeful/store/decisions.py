"""Carries out the answer to a review, or the lack of one."""

from datetime import datetime

from wakeful.core.choices import for_failure
from wakeful.core.facts import Fact, fact
from wakeful.core.jobs import Job
from wakeful.core.messages import Draft, Extras
from wakeful.core.runs import Review, Run, RunState
from wakeful.store.database import Database
from wakeful.store.finishing import Finishing
from wakeful.store.inbox import Inbox
from wakeful.store.readable import ReadableJobs
from wakeful.store.reviews import PLAN_LIFETIME, Reviews
from wakeful.store.runs import Runs
from wakeful.text.reasons import reason_text

_UNANSWERED = fact("unanswered", days=PLAN_LIFETIME.days)


class Decisions:
    def __init__(
        self,
        db: Database,
        runs: Runs,
        inbox: Inbox,
        reviews: Reviews,
        readable: ReadableJobs,
        finishing: Finishing,
    ) -> None:
        self.db = db
        self._runs = runs
        self._inbox = inbox
        self._reviews = reviews
        self._readable = readable
        self._finishing = finishing

    def decide(self, job: Job, review: Review, now: datetime) -> Run:
        """Records the decision that `review` holds, and moves its run."""
        runs, run = self._runs, self._runs.get(review.run)
        assert run is not None
        self._reviews.record(review, now)
        self._inbox.mark_review_seen(run)
        state: RunState = "queued" if review.decision == "rework" else "cancelled"
        if review.decision == "approved":
            run.phase, state = "execute", "queued" if review.phase == "plan" else "done"
        runs.move(run, state, now, reason=_reason(review))
        if state == "done":
            self._send_held_files(job, run, now)
        if run.ended:
            self._finishing.follow([(job, run)], now)
        return run

    def _send_held_files(self, job: Job, run: Run, now: datetime) -> None:
        """Only those of the last attempt: the earlier ones were sent back."""
        shown = [each for each in self._inbox.of_run(run.id) if each.kind == "review"]
        if shown and (files := shown[-1].extras.held):
            draft = Draft("result", Fact("files_confirmed"), extras=Extras(files=files))
            self._inbox.post(draft, now, job=job, run=run)

    def expire(self, now: datetime) -> None:
        overdue = "r.state = 'review' AND r.due > 0 AND r.due <= ?"
        runs = self._runs.where(overdue, now.timestamp())
        jobs = self._readable.of_runs(runs, now)
        for run in runs:
            if (job := jobs.get(run.job_seq or 0)) is None:
                self.db.execute("UPDATE runs SET due = NULL WHERE id = ?", run.id)
                continue
            if not (reviews := self._reviews.of_run(run.id)):
                continue  # Its record is damaged, and the next look for damage ends the run.
            review = reviews[-1]
            review.decision = "expired"
            review.reason = reason_text(_UNANSWERED)
            self.decide(job, review, now)
            text = fact("expired", name=job.name, reason=_UNANSWERED)
            draft = Draft("alert", text, choices=for_failure(job, run))
            self._inbox.post(draft, now, job=job, run=run)


def _reason(review: Review) -> Fact:
    expired = review.decision == "expired"
    code = f"{review.subject}_{'rejected' if expired else review.decision}"
    decision = fact(f"{code}_by", by=review.by) if review.by else Fact(code)
    if review.decision == "approved" or not review.reason:
        return decision
    return fact("commented", decision=decision, comment=_UNANSWERED if expired else review.reason)
