"""Finds damaged records of work that is still to be done, settles them, and tells the owner.

Readers cope with a damaged value when they meet one. This finds those that no reader would meet,
such as a next time that never comes. History is left as it is.
"""

from datetime import datetime, timedelta

from wakeful.core.facts import fact
from wakeful.core.messages import Draft
from wakeful.language import _
from wakeful.store.database import Database, Row
from wakeful.store.inbox import Inbox
from wakeful.store.jobs import Jobs
from wakeful.store.problems import Problems
from wakeful.store.readable import ReadableJobs
from wakeful.store.rows import DamagedJob, DamagedRun, update
from wakeful.store.runs import Runs
from wakeful.store.shapes import (
    DELIVERY_SHAPE,
    FLAG,
    NUMBER,
    REVIEW_SHAPE,
    Shape,
    damage,
)
from wakeful.store.stopping import OPEN, Stopping

SWEEP_EVERY = timedelta(minutes=1)
SPAN = 2000
"""How many rows of each table one sweep looks at, so that it takes milliseconds."""

_DELIVERY = Shape(**DELIVERY_SHAPE.columns, can_wait=FLAG, message=NUMBER)


class Damage:
    def __init__(
        self,
        db: Database,
        problems: Problems,
        jobs: Jobs,
        runs: Runs,
        inbox: Inbox,
        readable: ReadableJobs,
        stopping: Stopping,
    ) -> None:
        self.db = db
        self._problems = problems
        self._jobs = jobs
        self._runs = runs
        self._inbox = inbox
        self._readable = readable
        self._stopping = stopping
        self._swept: datetime | None = None
        self._places: dict[str, int] = {}

    def sweep(self, now: datetime) -> None:
        """Looks at the next part of each table. It writes only if it finds damage."""
        if self._swept and abs(now - self._swept) < SWEEP_EVERY:
            return
        runs = self._span("runs", "id")
        jobs = self._jobs.where(
            "seq > ? AND seq <= ? AND state || '' NOT IN ('done', 'cancelled', 'archived')",
            *self._span("jobs", "seq"),
        )
        if damaged := [job for job in jobs if isinstance(job, DamagedJob)]:
            known = self._problems.subjects("damaged")
            for job in damaged:
                if job.id not in known:
                    with self.db.write():
                        self._readable.where(now, "seq = ?", job.seq)
        for run in self._runs.where(f"r.id > ? AND r.id <= ? AND {OPEN}", *runs):
            if isinstance(run, DamagedRun):
                self._stopping.fail_damaged(run.id, run.error or "", now)
            elif run.state == "review" and (columns := self._faults_of_review(run.id)):
                self._stopping.fail_damaged(
                    run.id, damage(_("the review of run {id}").format(id=run.id), columns), now
                )
        for row in self.db.rows(
            f"""SELECT {", ".join(_DELIVERY.columns)} FROM deliveries
                WHERE id > ? AND id <= ? AND state || '' <> 'sent'""",
            *self._span("deliveries", "id"),
        ):
            self._mend_delivery(row, now)
        self._swept = now

    def _faults_of_review(self, run: int) -> list[str]:
        for row in self.db.rows(
            f"SELECT {', '.join(REVIEW_SHAPE.columns)}, job FROM reviews "
            "WHERE run = ? AND decision IS NULL",
            run,
        ):
            owner = self.db.value("SELECT job FROM runs WHERE id = ?", run)
            return REVIEW_SHAPE.read(row)[1] + ([] if row[-1] == owner else ["job"])
        # It may have been decided since the run was read.
        waiting = """SELECT 1 FROM runs WHERE id = ? AND state = 'review' AND NOT EXISTS
                       (SELECT 1 FROM reviews WHERE run = runs.id AND decision IS NULL)"""
        return ["run or decision"] if self.db.value(waiting, run) else []

    def _mend_delivery(self, row: Row, now: datetime) -> None:
        if not (mended := _DELIVERY.stand_ins(row)):
            return
        fault = damage(_("a message that was to be sent"), list(mended))
        with self.db.write():
            if mended.keys() & {"channel", "message"}:
                done = self.db.execute("DELETE FROM deliveries WHERE id = ?", row[0])
                text = fact("delivery_dropped", fault=fault)
            else:
                done = update(self.db, "deliveries", row[0], mended | {"uncertain": 1})
                text = fact("delivery_repaired", fault=fault)
            if done:
                self._inbox.post(Draft("alert", text), now)

    def _span(self, table: str, key: str) -> tuple[int, int]:
        """The next range of keys: the newest first, and round again after the oldest."""
        newest = f"SELECT max({key}) FROM {table} WHERE {key} <= ?"
        top = self.db.value(newest, self._places.get(table, 0))
        top = top or self.db.value(newest, 1 << 62) or 0
        self._places[table] = top - SPAN
        return top - SPAN, top
