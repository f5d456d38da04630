"""Queries for what may be wrong. Each reads only unfinished work, or an index made for it."""

from datetime import datetime
from itertools import takewhile
from typing import NamedTuple

from wakeful.core.policies import POLICIES
from wakeful.core.runs import Run
from wakeful.store.database import Database, marks
from wakeful.store.glance import Glance
from wakeful.store.jobs import Jobs
from wakeful.store.rows import to_instant
from wakeful.store.runs import Runs

_WAITING = """r.finished IS NULL AND r.job IS NOT NULL AND r.state || '' <> 'review'
              AND (r.retried > 0 OR r.state || '' = 'queued')"""
"""A run that has yet to start, or that is between its attempts or in a later one."""


class Orphan(NamedTuple):
    id: str
    name: str
    leader: str | None
    state: str


class Symptoms:
    def __init__(self, db: Database, jobs: Jobs, runs: Runs, glance: Glance) -> None:
        self.db = db
        self._jobs = jobs
        self._runs = runs
        self._glance = glance

    def waiting(self, due_by: datetime, now: datetime, *, limit: int, need: str = "") -> list[Run]:
        """Each job's oldest run that was due by then, and is neither held nor put off."""
        return self._runs.where(
            f"""r.id IN (SELECT min(r.id) FROM runs r
                         WHERE {_WAITING} AND r.slot <= ? AND ? IN ('', r.need)
                           AND (r.due + 0 <= ? OR r.state || '' = 'running'
                                OR (r.retried > 0 AND r.due IS NOT NULL))
                         GROUP BY r.job LIMIT ?)""",
            *(due_by.timestamp(), need, now.timestamp(), limit),
        )

    def first_slot_after(self, instant: datetime) -> datetime | None:
        """The earliest slot after that instant among the runs that are waiting."""
        sql = f"SELECT min(r.slot + 0) FROM runs r WHERE {_WAITING} AND r.slot > ?"
        return to_instant(self.db.value(sql, instant.timestamp()))

    def blocking(self) -> list[tuple[Run, datetime]]:
        """Each run under way or plan under review, with the first slot that it caused to skip."""
        rows = self.db.rows(
            """SELECT r.id, (SELECT s.slot FROM runs s
                             WHERE s.job = r.job AND s.id > r.id AND s.state || '' = 'skipped'
                             ORDER BY s.id LIMIT 1)
               FROM runs r WHERE r.finished IS NULL AND r.job IS NOT NULL AND r.step IS NULL
                 AND (r.state || '' = 'running' OR (r.state || '' = 'review' AND r.phase = 'plan'))
            """
        )
        skipped = {id: at for id, slot in rows if (at := to_instant(slot))}
        return [(run, skipped[id]) for id, run in self._glance.runs(skipped).items()]

    def replaced_since(self, run: Run) -> datetime | None:
        """The first slot of the runs before this one, if several in a row were cancelled."""
        sql = "SELECT slot, state FROM runs WHERE job = ? AND id < ? ORDER BY id DESC LIMIT ?"
        job = self._jobs.by_seq([run.job_seq or 0]).get(run.job_seq or 0)
        if not job or job.spec.overlap != "replace":
            return None
        earlier = self.db.rows(sql, job.seq, run.id, 2000)
        cancelled = list(takewhile(lambda row: row[1] == "cancelled", earlier))
        return to_instant(cancelled[-1][0]) if len(cancelled) > 1 else None

    def unfinished(self, *, limit: int) -> list[Run]:
        """The last run of each job that works in steps, has ended, and did not succeed."""
        routines = ["", *(name for name, policy in POLICIES.items() if policy.in_steps)]
        return self._runs.where(
            f"""r.id IN (SELECT (SELECT n.id FROM runs n WHERE n.job = done.seq
                                 ORDER BY n.id DESC LIMIT 1)
                         FROM jobs done
                         WHERE done.routine IN ({marks(routines)}) AND done.state || '' = 'done')
                AND r.state || '' IN ('failed', 'interrupted') LIMIT ?""",
            *routines,
            limit,
        )

    def orphans(self, *, limit: int) -> list[Orphan]:
        """Jobs that wait for one that has ended, apart from those that it led once, as planned."""
        rows = self.db.rows(
            """SELECT f.id, f.name, l.name, coalesce(l.state, 'deleted')
               FROM jobs f LEFT JOIN jobs l ON l.id = substr(f.waits_for, 7)
               WHERE f.waits_for > 'after:' AND f.waits_for < 'after;' AND f.state || '' = 'active'
                 AND (l.seq IS NULL OR l.state = 'cancelled' OR (
                      l.state IN ('done', 'archived') AND (l.fires > 1 OR f.fires = 0)))
               LIMIT ?""",
            limit,
        )
        return [Orphan(*row) for row in rows]
