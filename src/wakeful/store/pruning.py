"""Removes history, a little in each transaction, so that no job can fill the disk."""

from collections.abc import Collection
from datetime import datetime

from wakeful.core.jobs import Job
from wakeful.core.policies import POLICIES
from wakeful.store.database import Database, marks
from wakeful.store.job_search import JobSearch
from wakeful.store.marks import Marks

BATCH = 500
_UNHEARD = """EXISTS (
    SELECT 1 FROM messages m WHERE m.run = r.id AND m.seen + 0 = 0 AND (m.kind <> 'result' OR EXISTS
      (SELECT 1 FROM deliveries d WHERE d.message = m.id AND d.state || '' <> 'sent')))"""
"""A run with an unread alert or notice, or a result that no one has had. It goes only with age."""


class Pruning:
    def __init__(self, db: Database, marks: Marks, search: JobSearch) -> None:
        self.db = db
        self._marks = marks
        self._search = search

    def by_count(self, keep: int) -> bool:
        """Trims the jobs that have run since last time. Returns whether there is more to do."""
        seen = int(self._marks.number("pruned"))
        fresh = self.db.rows(
            f"SELECT id, job FROM runs WHERE id > ? ORDER BY id LIMIT {BATCH}", seen
        )
        jobs = {job for _, job in fresh if job} or {0}
        crowded = f"""SELECT seq FROM jobs WHERE seq IN ({marks(jobs)})
                      AND EXISTS (SELECT 1 FROM runs WHERE job = jobs.seq LIMIT 1 OFFSET ?)"""
        for (job,) in self.db.rows(crowded, *jobs, keep):
            # Counted apart, so that a monitor's many silent runs do not push out its few notices.
            for kind in ("EXISTS", "NOT EXISTS"):
                alike = f"r.job = ? AND {kind} (SELECT 1 FROM messages m WHERE m.run = r.id)"
                # A routine reads its steps back, so they stay as long as their job does.
                excess = self.db.rows(
                    f"""SELECT r.id FROM runs r
                        WHERE {alike} AND r.finished IS NOT NULL AND r.step IS NULL AND r.id <= (
                          SELECT r.id FROM runs r WHERE {alike} ORDER BY r.id DESC LIMIT 1 OFFSET ?)
                          AND NOT {_UNHEARD}
                        ORDER BY r.id LIMIT {2 * BATCH}""",
                    *(job, job, keep),
                )
                self.forget([id for (id,) in excess])
        if fresh:
            self._marks.set("pruned", str(fresh[-1][0]))
        return len(fresh) == BATCH

    def by_age(self, cutoff: datetime) -> bool:
        """Removes what ended before the cutoff. Returns whether there is more to do.

        A routine that has stopped can be continued from its steps, so they all age with its last.
        """
        seconds, seen = cutoff.timestamp(), int(self._marks.number("aged"))
        oldest = self.db.rows(
            f"""SELECT r.id, r.job, coalesce(r.finished, r.slot) < ?, r.finished IS NOT NULL AND
                  (j.seq IS NULL OR j.state NOT IN ('active', 'paused') OR (r.step IS NULL AND
                   EXISTS (SELECT 1 FROM runs n WHERE n.job = r.job AND n.id > r.id)))
                  AND (r.step IS NULL OR (SELECT n.finished FROM runs n WHERE n.job = r.job
                                          ORDER BY n.id DESC LIMIT 1) < ?)
                FROM runs r LEFT JOIN jobs j ON j.seq = r.job WHERE r.id > ?
                ORDER BY r.id LIMIT {BATCH}""",
            *(seconds, seconds, seen),
        )
        old = [(id, job) for id, job, is_old, spare in oldest if is_old and spare]
        self.forget([id for id, _ in old])
        if jobs := {job for _, job in old if job}:
            self.db.execute(
                f"""DELETE FROM jobs
                    WHERE seq IN ({marks(jobs)}) AND state || '' IN ('done', 'cancelled')
                      AND NOT EXISTS (SELECT 1 FROM runs r WHERE r.job = jobs.seq)""",
                *jobs,
            )
            self._forget_watches(jobs)
            self._search.forget(jobs)
        more = len(oldest) == BATCH and any(is_old for _, _, is_old, _ in oldest)
        self._marks.set("aged", str(oldest[-1][0] if more else 0))
        if not more:
            more = self._forget_unused_jobs(seconds)
            self._forget_messages("run IS NULL AND at < ?", seconds)
            for table in ("questions", "receipts"):
                self.db.execute(f"DELETE FROM {table} WHERE at < ?", seconds)
            # Work in steps has one budget, which lasts as long as the work can be continued.
            in_steps = ["", *(name for name, policy in POLICIES.items() if policy.in_steps)]
            self.db.execute(
                f"""DELETE FROM ledger WHERE day < ? AND NOT EXISTS
                     (SELECT 1 FROM jobs j
                      WHERE j.seq = ledger.job AND j.routine IN ({marks(in_steps)}))""",
                cutoff.date().isoformat(),
                *in_steps,
            )
            self._forget_turns(
                """SELECT t.id FROM conversations CROSS JOIN turns t
                   WHERE t.conversation = key AND t.id <= start AND t.at < ?""",
                seconds,
            )
        return more

    def delete(self, job: Job) -> None:
        """Removes a finished job and its history. What it spent stays in the ledger."""
        while ids := self.db.rows(f"SELECT id FROM runs WHERE job = ? LIMIT {BATCH}", job.seq):
            self.forget([id for (id,) in ids])
        self.db.execute("DELETE FROM jobs WHERE seq = ?", job.seq)
        self._forget_watches([job.seq])
        self._search.forget([job.seq])

    def forget(self, runs: Collection[int]) -> None:
        if not runs:
            return
        among = f"IN ({marks(runs)})"
        self._forget_messages(f"run {among}", *runs)
        for table in ("reviews", "envelopes", "incidents"):
            self.db.execute(f"DELETE FROM {table} WHERE run {among}", *runs)
        # What a person said is part of their conversation until it has been summarised.
        self._forget_turns(f"SELECT id FROM turns WHERE run {among} AND attended = 0", *runs)
        self.db.execute(f"DELETE FROM runs WHERE id {among}", *runs)

    def _forget_unused_jobs(self, before: float) -> bool:
        """Those that were cancelled with no run to age by. Returns whether there may be more."""
        rows = self.db.rows(
            f"""SELECT seq FROM jobs WHERE state || '' = 'cancelled' AND created < ?
                  AND NOT EXISTS (SELECT 1 FROM runs r WHERE r.job = jobs.seq) LIMIT {BATCH}""",
            before,
        )
        if jobs := [seq for (seq,) in rows]:
            self.db.execute(f"DELETE FROM jobs WHERE seq IN ({marks(jobs)})", *jobs)
            self._forget_watches(jobs)
            self._search.forget(jobs)
        return len(jobs) == BATCH

    def _forget_watches(self, jobs: Collection[int]) -> None:
        """Those of the jobs that have been deleted."""
        for table in ("sources", "items"):
            self.db.execute(
                f"""DELETE FROM {table} WHERE job IN ({marks(jobs)})
                      AND NOT EXISTS (SELECT 1 FROM jobs WHERE seq = {table}.job)""",
                *jobs,
            )

    def _forget_turns(self, chosen: str, *values: object) -> None:
        self.db.execute(f"DELETE FROM steps WHERE turn IN ({chosen})", *values)
        self.db.execute(f"DELETE FROM turns WHERE id IN ({chosen})", *values)

    def _forget_messages(self, clause: str, *values: object) -> None:
        """Deletes messages. One that has yet to go out stays, and then ages by its own time."""
        chosen = f"SELECT id FROM messages WHERE {clause}"
        self.db.execute(
            "DELETE FROM deliveries "
            f"WHERE state || '' IN ('sent', 'failed') AND message IN ({chosen})",
            *values,
        )
        self.db.execute(f"DELETE FROM posts WHERE message IN ({chosen})", *values)
        self.db.execute(
            f"""DELETE FROM messages WHERE {clause}
                  AND NOT EXISTS (SELECT 1 FROM deliveries d WHERE d.message = messages.id)""",
            *values,
        )
        self.db.execute(
            f"UPDATE messages SET run = NULL WHERE run IS NOT NULL AND {clause}", *values
        )
