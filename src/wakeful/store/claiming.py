"""Hands queued runs to a node: those that it can do, and that nothing stands in front of."""

from collections.abc import Collection, Iterator, Mapping
from datetime import datetime

from wakeful.core.jobs import Job
from wakeful.core.needs import PERSON, lane_of
from wakeful.core.runs import Run
from wakeful.store.database import Database, marks
from wakeful.store.nodes import Nodes, Profile
from wakeful.store.readable import ReadableJobs
from wakeful.store.rows import RUN, RUNS, DamagedRun, following, to_instant, to_run
from wakeful.store.runs import IN_THE_WAY
from wakeful.store.stopping import Stopping

Claimed = list[tuple[Run, Job | None]]

_READY = f"""
    r.state = 'queued' AND r.due + 0 <= ? AND (r.step IS NOT NULL OR NOT EXISTS (
        SELECT 1 FROM runs o
        WHERE o.job = r.job AND {IN_THE_WAY.format("o")} AND o.step IS NULL
          AND (o.state = 'running' OR (o.id < r.id AND o.due IS NOT NULL))))"""
"""True for a run that may start. A job's runs go one at a time, in order."""
_ISOLATED = "runs WHERE state = 'queued' AND conversation IS NULL"
_QUEUED = f"""
    SELECT (SELECT min(conversation) FROM runs WHERE state = 'queued' AND conversation > ''),
           (SELECT min(need) FROM {_ISOLATED} AND need > ''),
           (SELECT max(need) FROM {_ISOLATED} AND need > '')"""
"""One look that says whether any turn waits, and often the only need of the other runs."""


class Claiming:
    def __init__(
        self, db: Database, nodes: Nodes, readable: ReadableJobs, stopping: Stopping
    ) -> None:
        self.db = db
        self._nodes = nodes
        self._readable = readable
        self._stopping = stopping
        self._last_conversation = ""
        """Conversations take turns, so that no claim has to look at them all."""

    def anything_queued(self) -> bool:
        return any(self.db.rows(_QUEUED)[0])

    def next_retry(self, now: datetime) -> datetime | None:
        sql = "SELECT min(due) FROM runs WHERE state = 'queued' AND due > 0 AND due > ?"
        return to_instant(self.db.value(sql, now.timestamp()))

    def owned(self, node: str) -> dict[tuple[int, int], str | None]:
        """Each run and attempt that the node holds, with any request to stop it."""
        sql = "SELECT id, attempt, stop FROM runs WHERE state = 'running' AND node = ?"
        return {(id, attempt): stop for id, attempt, stop in self.db.rows(sql, node)}

    def queued_needs(self) -> list[str]:
        sql = "SELECT DISTINCT need FROM runs WHERE state = 'queued' AND conversation IS NOT NULL"
        return sorted(
            {
                *self._isolated_needs(),
                *(need for (need,) in self.db.rows(sql) if isinstance(need, str)),
            }
        )

    def claim(
        self, node: str, room: Mapping[str, int], now: datetime, *, conversation: str | None = None
    ) -> Claimed:
        """Starts as many runs as each lane has room for; with `conversation`, only of that name."""
        nodes = self._nodes.all()
        if (me := nodes.pop(node, None)) is None:
            return []
        room = {lane: places for lane, places in room.items() if places > 0}
        able = {need for need in me.needs if lane_of(need) in room}
        willing = set(able)
        if me.defers:
            willing -= {
                need for other in nodes.values() if not other.defers for need in other.needs
            }

        seconds = now.timestamp()
        any_turn, first, last = self.db.rows(_QUEUED)[0]
        found: list[Run] = []
        if any_turn:
            found += self._turns(me, nodes.values(), able, willing, room, seconds, conversation)
        if conversation is None:
            for need in willing.intersection([first] if first == last else self._isolated_needs()):
                clause = f"r.need = ? AND r.conversation IS NULL AND {_READY} ORDER BY r.id LIMIT ?"
                found += self._lock(clause, need, seconds, room[lane_of(need)])

        fitting = []
        for run in sorted(found, key=lambda run: run.id):
            if isinstance(run, DamagedRun):
                self._stopping.fail_damaged(run.id, run.error or "", now)
            elif room[lane := lane_of(run.need)] > 0:
                room[lane] -= 1
                fitting.append(run)
        jobs = self._readable.of_runs(fitting, now)
        chosen = [run for run in fitting if run.job_seq is None or run.job_seq in jobs]
        for run in chosen:
            run.state, run.node, run.started, run.due = "running", node, now, None
            run.attempt += 1
        if ids := [run.id for run in chosen]:
            self.db.execute(
                f"""UPDATE runs SET state = 'running', node = ?, started = ?, attempt = attempt + 1,
                                    due = NULL WHERE id IN ({marks(ids)})""",
                node,
                seconds,
                *ids,
            )
        return [(run, jobs.get(run.job_seq or 0)) for run in chosen]

    def _turns(
        self,
        me: Profile,
        others: Collection[Profile],
        able: set[str],
        willing: set[str],
        room: Mapping[str, int],
        seconds: float,
        name: str | None,
    ) -> Iterator[Run]:
        """The next turn of each idle conversation."""
        keys, wanted = me.conversations, room.get("ask", 0)
        messages = {
            need for node in (me, *others) for need in node.needs if lane_of(need) == PERSON
        }
        for key in keys:
            yield from self._next_turn(key, able, messages, seconds)
        for key in self._conversations_in_turn(f"{name}@" if name else "") if wanted else ():
            if key in keys:
                continue
            hosts = [other for other in others if key in other.conversations]
            needs = willing.difference(*(host.needs for host in hosts))
            for run in self._next_turn(key, needs, messages, seconds):
                yield run
                self._last_conversation, wanted = key, wanted - 1
            if not wanted:
                return

    def _next_turn(
        self, key: str, needs: set[str], messages: set[str], seconds: float
    ) -> list[Run]:
        busy = "SELECT 1 FROM runs WHERE conversation = ? AND state = 'running'"
        if not needs or self.db.value(busy, key):
            return []
        # A person's message goes first, even if it is for another node. One whose door is closed
        # holds up nothing.
        awaited = needs | messages
        head = self._lock(
            f"""r.state || '' = 'queued' AND r.id = (
                  SELECT r.id FROM runs r
                  WHERE r.conversation = ? AND r.need IN ({marks(awaited)})
                    AND {_READY} ORDER BY r.priority, r.id LIMIT 1)""",
            key,
            *awaited,
            seconds,
        )
        return [run for run in head if run.need in needs]

    def _lock(self, clause: str, *values: object) -> list[Run]:
        locking = self.db.skip_locked.replace("UPDATE", "UPDATE OF r")
        rows = self.db.rows(f"SELECT {RUN} FROM {RUNS} WHERE {clause} {locking}", *values)
        return [to_run(row) for row in rows]

    def _conversations_in_turn(self, prefix: str) -> Iterator[str]:
        start = self._last_conversation if self._last_conversation.startswith(prefix) else prefix
        key: str | None = start
        while key is not None and (key := self._conversation_after(key)) and key.startswith(prefix):
            yield key
        key = None if start == prefix else prefix
        while key is not None and (key := self._conversation_after(key)) and key <= start:
            yield key

    def _conversation_after(self, key: str) -> str | None:
        return following(self.db, "conversation", "runs WHERE state = 'queued'", key)

    def _isolated_needs(self) -> Iterator[str]:
        """Hops from one need to the next in the index, however many runs have each."""
        need = ""
        while need := following(self.db, "need", _ISOLATED, need) or "":
            yield need
