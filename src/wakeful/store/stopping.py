"""Ends or restarts a run before its time, together with any review that it waits for."""

from collections.abc import Callable
from datetime import datetime

from wakeful.core.choices import for_failure
from wakeful.core.facts import Fact, fact
from wakeful.core.jobs import Job
from wakeful.core.messages import Draft
from wakeful.core.runs import Run
from wakeful.store.database import Database
from wakeful.store.inbox import Inbox
from wakeful.store.jobs import Jobs
from wakeful.store.readable import ReadableJobs
from wakeful.store.reviews import Reviews
from wakeful.store.rows import (
    RUN,
    RUNS,
    DamagedRun,
    to_run,
    update,
)
from wakeful.store.runs import Runs
from wakeful.store.shapes import (
    RUN_SHAPE,
)

OPEN = "(r.finished IS NULL OR r.state || '' IN ('queued', 'running', 'review'))"

QueueSequel = Callable[[Job, Run, datetime], bool]
"""Lets the job's routine queue what follows a run. Returns False if it has no sequel."""


class Stopping:
    def __init__(
        self,
        db: Database,
        jobs: Jobs,
        runs: Runs,
        inbox: Inbox,
        reviews: Reviews,
        readable: ReadableJobs,
        queue_sequel: QueueSequel,
    ) -> None:
        self.db = db
        self._jobs = jobs
        self._runs = runs
        self._inbox = inbox
        self._reviews = reviews
        self._readable = readable
        self._queue_sequel = queue_sequel

    def stop(self, run: Run, code: str, now: datetime) -> None:
        """Cancels a run. A running one is its node's to end, so that nothing overlaps it."""
        if isinstance(run, DamagedRun):
            self.fail_damaged(run.id, run.error or "", now)
            return
        if run.state == "running":
            self.db.execute("UPDATE runs SET stop = ? WHERE id = ? AND stop IS NULL", code, run.id)
            return
        if run.state == "review":
            self._reviews.withdraw(run, Fact(code), now)
            self._inbox.mark_review_seen(run)
        self._runs.move(run, "cancelled", now, reason=Fact(code))

    def restart(self, job: Job, run: Run, code: str, now: datetime) -> None:
        """Takes a run that no node holds back to its first phase."""
        run.phase = "plan" if job.spec.review else "execute"
        if run.state == "review":
            self._reviews.withdraw(run, Fact(code), now)
            self._inbox.mark_review_seen(run)
            self._runs.move(run, "queued", now, reason=Fact(code))
        else:
            self.db.execute("UPDATE runs SET phase = ? WHERE id = ?", run.phase, run.id)

    def fail_damaged(self, id: int, fault: str, now: datetime) -> None:
        """Fails an open run, because nothing may be done or approved on guessed values."""
        with self.db.write():
            for row in self.db.rows(f"SELECT {RUN} FROM {RUNS} WHERE r.id = ? AND {OPEN}", id):
                ending = {"state": "failed", "error": fault, "finished": now.timestamp()}
                update(self.db, "runs", id, RUN_SHAPE.stand_ins(row) | ending | {"due": None})
                self.db.execute(
                    "UPDATE reviews SET decision = 'withdrawn', reason = ?, decided = ? "
                    "WHERE run = ? AND decision IS NULL",
                    *(fault, now.timestamp(), id),
                )
                run = self._runs.get(id) or to_run(row)
                job = self._readable.of_runs([run], now).get(run.job_seq or 0)
                choices = for_failure(job, run, advise="run") if job else ()
                text = fact("run_damaged", fault=fault)
                self._inbox.post(Draft("alert", text, choices=choices), now, job=job, run=run)
                if job:
                    self._queue_sequel(job, run, now)
                    self._jobs.retire([] if job.next else [job.seq])
