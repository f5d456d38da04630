"""Records runs, finds them, and makes the moves that people ask for."""

import os
from collections.abc import Collection, Sequence
from datetime import UTC, datetime

from wakeful.core.facts import BY_HAND, Fact
from wakeful.core.jobs import Action, Job
from wakeful.core.needs import lane_of, need_of
from wakeful.core.runs import Incident, Run, RunState, check_move
from wakeful.core.slots import OpenRuns, Slot
from wakeful.store.database import Database, Row, marks
from wakeful.store.rows import (
    READY,
    RUN,
    RUNS,
    cause_columns,
    refuse_damaged,
    to_instant,
    to_run,
    to_seconds,
)
from wakeful.store.shapes import INCIDENT_SHAPE
from wakeful.text.reasons import reason_text

INSERT = """
    INSERT INTO runs (job, key, state, phase, slot, need, conversation, input, due, finished,
                      reason, reason_values, count, last_slot)
    VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (job, key) DO NOTHING"""

IN_THE_WAY = "{0}.finished IS NULL AND NOT ({0}.state = 'review' AND {0}.phase = 'execute')"
"""True for a run that holds up later ones. A result that only waits to be confirmed does not."""


def slot_key(at: datetime) -> str:
    return f"{at.timestamp():.6f}"


def slot_row(
    job: Job, slot: Slot, now: float, key: str | None = None, data: str | None = None
) -> Row:
    """The values for `INSERT`. Unless an event brings its own, the key is the slot's instant."""
    at, queued = slot.at.timestamp(), slot.state == "queued"
    if slot.state == "missed":
        key = f"missed:{at:.6f}"  # If a wrong clock made it seem missed, it can still run.
    return (
        job.seq,
        key or slot_key(slot.at),
        slot.state,
        "plan" if job.spec.review else "execute",
        at,
        need_of(job),
        job.conversation,
        data,
        to_seconds(slot.due, READY) if queued else None,
        None if queued else now,
        *cause_columns(slot.reason),
        slot.count,
        to_seconds(slot.last),
    )


class Runs:
    def __init__(self, db: Database) -> None:
        self.db = db

    def where(self, clause: str, *values: object) -> list[Run]:
        """The runs that match an SQL clause, for the store's other parts."""
        rows = self.db.rows(f"SELECT {RUN} FROM {RUNS} WHERE {clause}", *values)
        return [to_run(row) for row in rows]

    def get(self, id: int) -> Run | None:
        return next(iter(self.where("r.id = ?", id)), None)

    def keyed(self, job: Job, key: str) -> Run | None:
        return next(iter(self.where("r.job = ? AND r.key = ?", job.seq, key)), None)

    def recent(
        self,
        job: Job | None,
        *,
        limit: int,
        before: int | None = None,
        states: Sequence[RunState] = (),
    ) -> list[Run]:
        """Runs of one job, or of all, newest first. People's messages are left out."""
        clause, values = ("r.job = ?", [job.seq]) if job else ("r.job + 0 IS NOT NULL", [])
        if before is not None:
            clause, values = f"{clause} AND r.id < ?", [*values, before]
        if states:
            clause += f" AND r.state || '' IN ({marks(states)})"
        return self.where(f"{clause} ORDER BY r.id DESC LIMIT ?", *values, *states, limit)

    def last_started(self, job: Job) -> Run | None:
        found = self.where("r.job = ? AND r.attempt > 0 ORDER BY r.id DESC LIMIT 1", job.seq)
        return next(iter(found), None)

    def open(self, job: Job, *, lock: bool = False) -> list[Run]:
        locking = f"{self.db.for_update} OF r" if lock and self.db.for_update else ""
        return self.where(f"r.job = ? AND r.finished IS NULL ORDER BY r.id {locking}", job.seq)

    def running(self, node: str | None = None) -> list[Run]:
        if node:
            return self.where("r.state = 'running' AND r.node = ?", node)
        return self.where("r.state = 'running' AND r.node IS NOT NULL")

    def is_held(self, run: Run) -> bool:
        """Whether this attempt is still the one that may write."""
        sql = "SELECT 1 FROM runs WHERE id = ? AND attempt = ? AND state = 'running'"
        return bool(self.db.value(sql, run.id, run.attempt))

    def turn_in(self, conversation: str) -> Run | None:
        """The turn that the conversation is busy with."""
        found = self.where("r.conversation = ? AND r.state = 'running'", conversation)
        return next(iter(found), None)

    def in_the_way(self, seqs: Collection[int]) -> dict[int, OpenRuns]:
        found: dict[int, list[tuple[int, RunState]]] = {}
        for job, id, state in self.db.rows(
            f"""SELECT r.job, r.id, r.state FROM runs r
                WHERE r.job IN ({marks(seqs)}) AND {IN_THE_WAY.format("r")} ORDER BY r.job, r.id""",
            *seqs,
        ):
            found.setdefault(job, []).append((id, state))
        return dict(found)

    def record(
        self,
        job: Job,
        slot: Slot,
        now: datetime,
        *,
        key: str | None = None,
        data: str | None = None,
    ) -> int | None:
        """Adds a run and returns its id, or None if the job already has a run with that key."""
        refuse_damaged(job)
        row = slot_row(job, slot, now.timestamp(), key, data)
        return self.db.insert(INSERT, *row)

    def queue_by_hand(self, job: Job, now: datetime) -> int:
        id = self.record(job, Slot(now, reason=BY_HAND), now, key=os.urandom(8).hex())
        assert id is not None
        return id

    def is_by_hand(self, run: Run) -> bool:
        """Whether a person asked for the run.

        The key of any other run is an instant, or starts with its kind and a colon.
        """
        return bool(self.db.value("SELECT key FROM runs WHERE id = ?", run.id).isalnum())

    def queue_step(
        self,
        job: Job,
        step: str,
        now: datetime,
        *,
        data: str | None = None,
        conversation: str | None = None,
        lane: Action | None = None,
    ) -> int | None:
        """Queues a routine's own run, once for each `step`."""
        return self.db.insert(
            """INSERT INTO runs (job, key, state, phase, slot, need, conversation, step, input, due)
               VALUES (?, ?, 'queued', 'execute', ?, ?, ?, ?, ?, ?)
               ON CONFLICT (job, key) DO NOTHING""",
            job.seq,
            f"step:{step}",
            now.timestamp(),
            need_of(job, lane=lane),
            conversation,
            step,
            data,
            None if job.state == "paused" else READY,
        )

    def queue_message(self, conversation: str, text: str, need: str, sent: datetime) -> Run:
        id = self.db.insert(
            """INSERT INTO runs (state, phase, slot, need, conversation, priority, input, due)
               VALUES ('queued', 'execute', ?, ?, ?, 0, ?, ?)""",
            *(sent.timestamp(), need, conversation, text, READY),
        )
        run = self.get(id or 0)
        assert run is not None
        return run

    def route(self, job: Job, runs: Sequence[Run], *, node: str | None = None) -> None:
        """Works out again where runs that have yet to start go: as the job says, or to one node."""
        for run in runs:
            if run.state == "running":
                continue
            lane: Action | None = None
            if run.step:
                lane = "ask" if lane_of(run.need) == "ask" else "run"
            self.db.execute(
                "UPDATE runs SET need = ?, conversation = ? WHERE id = ?",
                need_of(job, lane=lane, node=node),
                run.conversation if run.step else job.conversation,
                run.id,
            )

    def hold(self, job: Job) -> None:
        self.db.execute(
            "UPDATE runs SET due = NULL WHERE job = ? AND finished IS NULL AND state = 'queued'",
            job.seq,
        )

    def release(self, job: Job) -> None:
        self.db.execute(
            "UPDATE runs SET due = ? WHERE job = ? AND finished IS NULL AND due IS NULL "
            "AND state = 'queued'",
            READY,
            job.seq,
        )

    def explain(self, id: int, reason: Fact) -> None:
        """Records what became of an ended run's message."""
        sql = "UPDATE runs SET reason = ?, reason_values = ? WHERE id = ? AND finished IS NOT NULL"
        self.db.execute(sql, *cause_columns(reason), id)

    def note(self, run: Run, *incidents: Incident) -> None:
        self.db.many(
            "INSERT INTO incidents (run, kind, attempt, at, detail, again) "
            "VALUES (?, ?, ?, ?, ?, ?)",
            [
                (run.id, i.kind, i.attempt, i.at.timestamp(), i.detail, to_seconds(i.again))
                for i in incidents
            ],
        )

    def incidents(self, run: int, *, limit: int) -> list[Incident]:
        """The latest, oldest first. No work depends on them, so a damaged one is left out."""
        columns = ", ".join(INCIDENT_SHAPE.columns)
        sql = f"SELECT {columns} FROM incidents WHERE run = ? ORDER BY id DESC LIMIT ?"
        rows = map(INCIDENT_SHAPE.read, reversed(self.db.rows(sql, run, limit)))
        return [
            Incident(kind, attempt, datetime.fromtimestamp(at, UTC), detail, to_instant(again))
            for (kind, attempt, at, detail, again), bad in rows
            if not bad
        ]

    def move(self, run: Run, state: RunState, now: datetime, *, reason: Fact) -> None:
        """Moves a run that no node holds."""
        check_move(run.state, state)
        run.state, run.cause, run.reason = state, reason, reason_text(reason)
        run.finished = now if run.ended else None
        self.db.execute(
            """UPDATE runs SET state = ?, phase = ?, reason = ?, reason_values = ?, finished = ?,
                               due = ? WHERE id = ?""",
            state,
            run.phase,
            *cause_columns(reason),
            to_seconds(run.finished),
            None if run.ended else READY,
            run.id,
        )
