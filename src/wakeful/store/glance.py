"""Queries for looking over the whole store. Each reads a bounded part of an index."""

from collections.abc import Collection
from datetime import datetime, timedelta
from typing import Literal, NamedTuple

from wakeful.core.jobs import Job
from wakeful.core.messages import Message
from wakeful.core.runs import Review, Run, RunState
from wakeful.store.database import Database, marks
from wakeful.store.jobs import IS_LIVE, Jobs
from wakeful.store.reviews import Reviews
from wakeful.store.rows import MESSAGE, to_instant, to_message
from wakeful.store.runs import Runs

_COUNTED = {
    "reviews": "reviews WHERE decision IS NULL",
    "unseen": "messages WHERE seen = 0",
    "queued": "runs WHERE state = 'queued' AND conversation IS NULL",
}


class SpanCount(NamedTuple):
    """The runs of a job that came due in one span of time and are in one state."""

    span: int
    """Counted from the start that was asked for. All earlier runs are in span -1."""
    state: RunState
    runs: int
    latest: int
    slots: int
    """More than `runs` for a record that stands for many. Such a record is counted by itself."""
    first: datetime | None
    last: datetime | None


class Glance:
    def __init__(self, db: Database, jobs: Jobs, runs: Runs, reviews: Reviews) -> None:
        self.db = db
        self._jobs = jobs
        self._runs = runs
        self._reviews = reviews

    def count(self, what: Literal["reviews", "unseen", "queued"], *, at_most: int) -> int:
        sql = f"SELECT count(*) FROM (SELECT 1 FROM {_COUNTED[what]} LIMIT ?) AS found"
        return int(self.db.value(sql, at_most))

    def failing(self, *, limit: int) -> list[Job]:
        return self._jobs.where(f"failures > 0 AND {IS_LIVE} ORDER BY seq DESC LIMIT ?", limit)

    def unseen_alerts(self, *, limit: int) -> list[Message]:
        return self._latest_messages("m.seen = 0 AND m.kind = 'alert'", limit)

    def lately_run(self, since: datetime, *, among: int) -> list[tuple[int, RunState]]:
        """The job and the state of the latest runs, the most recent first."""
        sql = """SELECT job, state, coalesce(finished, slot) FROM runs ORDER BY id DESC LIMIT ?"""
        start = since.timestamp()
        return [(job, state) for job, state, at in self.db.rows(sql, among) if job and at >= start]

    def retrying(self, now: datetime, *, limit: int) -> list[Run]:
        """The runs that have failed and wait to be tried again, the soonest first."""
        clause = "r.state = 'queued' AND r.due > 0 AND r.due > ? AND r.error IS NOT NULL"
        return self._runs.where(f"{clause} ORDER BY r.due LIMIT ?", now.timestamp(), limit)

    def confirmed(self, *, limit: int) -> list[Run]:
        """The runs whose results a person approved last."""
        sql = """SELECT run FROM reviews WHERE decision = 'approved' AND phase = 'execute'
                 ORDER BY decided DESC LIMIT ?"""
        return list(self.runs(self.db.integers(sql, limit)).values())

    def outcomes(self, job: Job, *, limit: int) -> list[tuple[int, RunState]]:
        """The id and state of the latest runs, oldest first."""
        sql = "SELECT id, state FROM runs WHERE job = ? ORDER BY id DESC LIMIT ?"
        return [(id, state) for id, state in reversed(self.db.rows(sql, job.seq, limit))]

    def tallies(self, job: Job, start: datetime, span: timedelta, *, among: int) -> list[SpanCount]:
        # It rounds down by way of `round`, because not every SQLite has `floor`.
        rows = self.db.rows(
            """SELECT CASE WHEN age < 0 THEN -1 ELSE round(age / ? + 0.5000001) - 1 END, state,
                      count(*), max(id), sum(count), min(slot), max(last_slot)
               FROM (SELECT id, state, count, slot, last_slot, coalesce(last_slot, slot) - ? AS age
                     FROM runs WHERE job = ? ORDER BY id DESC LIMIT ?) AS latest
               GROUP BY 1, 2, CASE WHEN count > 1 THEN id END""",
            *(span.total_seconds(), start.timestamp(), job.seq, among),
        )
        return [
            SpanCount(int(index), state, runs, id, int(slots), to_instant(first), to_instant(last))
            for index, state, runs, id, slots, first, last in rows
        ]

    def runs(self, ids: Collection[int]) -> dict[int, Run]:
        found = self._runs.where(f"r.id IN ({marks(ids)})", *ids) if ids else []
        return {run.id: run for run in found}

    def waiting_turns(self, conversation: str, *, limit: int) -> list[Run]:
        clause = "r.conversation = ? AND r.state = 'queued' ORDER BY r.priority, r.id LIMIT ?"
        return self._runs.where(clause, conversation, limit)

    def version_before(self, job: Job, review: Review) -> Review | None:
        """The review before this one. For a job that recurs, it can be an earlier run's."""
        for run, version in self.db.rows(
            """SELECT run, version FROM reviews WHERE job = ? AND version < ? AND phase = ?
               ORDER BY version DESC LIMIT 1""",
            *(job.seq, review.version, review.phase),
        ):
            return next((r for r in self._reviews.of_run(run) if r.version == version), None)
        return None

    def _latest_messages(self, clause: str, *values: object) -> list[Message]:
        sql = f"SELECT {MESSAGE} FROM messages m WHERE {clause} ORDER BY m.id DESC LIMIT ?"
        return [to_message(row) for row in self.db.rows(sql, *values)]
