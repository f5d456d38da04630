"""Stores the plans and results that wait for a person, and what was decided."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta

import msgspec

from wakeful.core.choices import for_review
from wakeful.core.facts import Fact, fact
from wakeful.core.jobs import Job
from wakeful.core.messages import Draft, Extras, clip
from wakeful.core.runs import Review, Run
from wakeful.language import _
from wakeful.store.database import Database, Row
from wakeful.store.inbox import Inbox
from wakeful.store.jobs import Jobs
from wakeful.store.rows import to_instant, to_json, to_seconds
from wakeful.store.runs import Runs
from wakeful.store.shapes import REVIEW_SHAPE, damage
from wakeful.text.reasons import reason_text
from wakeful.text.terms import Surroundings, job_terms, review_terms, under_review

PLAN_LIFETIME = timedelta(days=7)
SHOWN_RESULT_CHARS = 200_000


class Reviews:
    def __init__(
        self,
        db: Database,
        jobs: Jobs,
        runs: Runs,
        inbox: Inbox,
        default_channels: Callable[[], tuple[str, ...]],
        exposure: Callable[[Job], list[str]],
    ) -> None:
        self.db = db
        self._jobs = jobs
        self._runs = runs
        self._inbox = inbox
        self._default_channels = default_channels
        self._exposure = exposure

    def ask(
        self,
        job: Job,
        run: Run,
        now: datetime,
        *,
        announce: bool = True,
        files: tuple[str, ...] = (),
    ) -> datetime | None:
        """Puts the run's result before a person, and returns when the question lapses.

        Versions count up for each job, so that none can be taken for another run's.
        """
        version = 1 + (
            self.db.value("SELECT max(version) FROM reviews WHERE job = ?", job.seq) or 0
        )
        planning = run.phase == "plan"
        grants = job.spec.allow if planning else ()
        text = run.result or ""
        shown = text if planning else clip(text, SHOWN_RESULT_CHARS)
        review = Review(run.id, version, run.phase, shown, grants, now)
        self.db.execute(
            "INSERT INTO reviews (job, version, run, phase, text, grants, asked) "
            "VALUES (?, ?, ?, ?, ?, ?, ?)",
            *(job.seq, version, run.id, run.phase, review.text, to_json(grants), now.timestamp()),
        )
        if announce:
            text = under_review(job, review, self.terms(job, review))
            draft = Draft(
                "review", text, choices=for_review(job, review), extras=Extras(held=files)
            )
            self._inbox.post(draft, now, job=job, run=run)
        return now + PLAN_LIFETIME if planning else None

    def terms(self, job: Job, review: Review | None = None) -> list[str]:
        """What a yes to the review means, or without one a yes to the job."""
        around = self.surroundings(job)
        return review_terms(job, review, around) if review else job_terms(job, around)

    def surroundings(self, job: Job) -> Surroundings:
        return Surroundings(self._default_channels(), self.downstream(job), self._exposure(job))

    def downstream(self, job: Job) -> list[Job]:
        """The jobs that run after it, directly or not."""
        found, layer = list[Job](), [job]
        while layer := [later for each in layer for later in self._jobs.followers(each)]:
            found += layer
        return found

    def renew_outdated(self, job: Job, now: datetime) -> None:
        """Makes a new version of each review that was shown before a privileged job followed."""
        added = [each.created for each in self.downstream(job) if each.spec.privileged]
        for review in self.pending(job):
            if any(review.asked < created <= now for created in added):
                self._renew(job, review, now)

    def renew_upstream(self, job: Job, now: datetime) -> None:
        """Makes a new version of each review whose approval would now start this job."""
        while (event := job.waits_for or "").startswith("after:") and (
            leaders := self._jobs.with_prefix(event.removeprefix("after:"))
        ):
            job = leaders[0]
            for review in self.pending(job):
                self._renew(job, review, now)

    def _renew(self, job: Job, review: Review, now: datetime) -> None:
        if run := self._runs.get(review.run):
            self.withdraw(run, fact("follower_added"), now)
            self.ask(job, run, now, announce=False)

    def pending(self, job: Job | None = None, *, limit: int = 1000) -> list[Review]:
        """The reviews that wait for an answer. Plans come first, because they hold work up."""
        clause, values = ("AND job + 0 = ?", [job.seq]) if job else ("", [])
        order = "ORDER BY phase DESC, run"
        found = self._where(f"decision IS NULL {clause} {order} LIMIT ?", *values, limit)
        return [review for review in found if review.decision is None]

    def of_run(self, run: int) -> list[Review]:
        return self._where("run = ? ORDER BY version", run)

    def sent_back(self, job: Job) -> list[Review]:
        """What a person sent back, in any run, unless they have since settled a later version."""
        return self._where(
            """job = ? AND decision = 'rework' AND NOT EXISTS (
                 SELECT 1 FROM reviews later
                 WHERE later.job = reviews.job AND later.version > reviews.version
                   AND later.phase = reviews.phase AND later.decided >= reviews.decided
                   AND later.decision IN ('approved', 'rejected'))
               ORDER BY version""",
            job.seq,
        )

    def replace(self, job: Job, run: Run, text: str, data: str, now: datetime) -> None:
        """Puts a new version in place of the plan under review."""
        self.withdraw(run, fact("plan_edited"), now)
        run.result, run.input = text, data
        due = to_seconds(self.ask(job, run, now, announce=False))
        sql = "UPDATE runs SET result = ?, input = ?, due = ? WHERE id = ?"
        self.db.execute(sql, text, data, due, run.id)

    def withdraw(self, run: Run, reason: Fact, now: datetime) -> None:
        for review in self._where("run = ? AND decision IS NULL", run.id):
            review.decision, review.reason = "withdrawn", reason_text(reason)
            self.record(review, now)

    def next_expiry(self) -> datetime | None:
        sql = "SELECT min(due) FROM runs WHERE state = 'review' AND due > 0"
        return to_instant(self.db.value(sql))

    def record(self, review: Review, now: datetime) -> None:
        review.decided = now
        self.db.execute(
            "UPDATE reviews SET decision = ?, reason = ?, who = ?, place = ?, decided = ? "
            "WHERE run = ? AND version = ?",
            *(review.decision, review.reason, review.by, review.where, now.timestamp()),
            *(review.run, review.version),
        )

    def _where(self, clause: str, *values: object) -> list[Review]:
        sql = f"SELECT {', '.join(REVIEW_SHAPE.columns)} FROM reviews WHERE {clause}"
        return [_to_review(row) for row in self.db.rows(sql, *values)]


def _to_review(row: Row) -> Review:
    """Reads a review.

    A damaged one reads as withdrawn, so that nobody approves what they were not shown.
    """
    values, bad = REVIEW_SHAPE.read(row)
    run, version, phase, text, grants, asked, decision, reason, who, place, decided = values
    if bad:
        decision, reason = decision or "withdrawn", damage(_("this review"), bad)
    return Review(
        *(run, version, phase, text),
        tuple(msgspec.json.decode(grants)),
        datetime.fromtimestamp(asked, UTC),
        *(decision, reason, who, place),
        to_instant(decided),
    )
