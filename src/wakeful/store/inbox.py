"""Stores everything that wakeful has told people, whether or not a channel carried it."""

from collections.abc import Callable, Collection, Iterable, Sequence
from datetime import datetime

from wakeful.core.jobs import Job, conversation_key, split_conversation
from wakeful.core.messages import INWARD, LAST, MAIN, NO_EXTRAS, Draft, Message
from wakeful.core.runs import Run
from wakeful.store.chats import Chats
from wakeful.store.conversations import Conversations
from wakeful.store.database import Database, Row, marks
from wakeful.store.nodes import Nodes
from wakeful.store.problems import Problems
from wakeful.store.rows import MESSAGE, to_json, to_message
from wakeful.text.alerts import message_text

_INSERT = """INSERT INTO messages (at, kind, text, choices, extras, name, run, conversation)
             VALUES (?, ?, ?, ?, ?, ?, ?, ?)"""

_OF_JOB = """m.run IN (SELECT id FROM runs WHERE job = ?)
    OR (m.run IS NULL AND m.name = ? AND m.at >= ? AND NOT EXISTS
        (SELECT 1 FROM jobs j WHERE j.name = m.name AND j.seq > ? AND j.created <= m.at))"""
"""A message with no run has only a name, which belongs to the newest job that then had it."""

RECENT_RUNS = 50

Post = tuple[Draft, Job | None, Run | None]


class Inbox:
    def __init__(
        self,
        db: Database,
        problems: Problems,
        nodes: Nodes,
        conversations: Conversations,
        chats: Chats,
        default_channels: Callable[[], tuple[str, ...]],
    ) -> None:
        self.db = db
        self._problems = problems
        self._nodes = nodes
        self._conversations = conversations
        self._chats = chats
        self._default_channels = default_channels

    def post(
        self, draft: Draft, now: datetime, *, job: Job | None = None, run: Run | None = None
    ) -> None:
        """Stores a message, with a delivery for each of its job's channels."""
        self.post_all([(draft, job, run)], now)

    def post_all(self, posts: Iterable[Post], now: datetime) -> None:
        """Stores messages. Those that no channel carries need no id, so they share a statement."""
        at, unsent = now.timestamp(), list[Row]()
        for draft, job, run in posts:
            conversation, channels = self.readers(job)
            row = at, *_content(draft), job and job.name, run and run.id, conversation
            if not (draft.send and channels):
                unsent.append(row)
                continue
            self.db.many(_INSERT, unsent)
            unsent.clear()
            if draft.kind in ("alert", "review"):
                channels = self._reachable(channels, any_channel=job is None)
            self._send(row, draft, channels)
        self.db.many(_INSERT, unsent)

    def reply(
        self, draft: Draft, channel: str, conversation: str | None, run: Run | None, now: datetime
    ) -> None:
        """Sends an answer to a person by one channel. It enters the inbox only if that fails."""
        row = now.timestamp(), *_content(draft), None, run and run.id, conversation
        id = self._send(row, draft, [channel])
        self.db.execute("UPDATE messages SET reply = 1, seen = 1 WHERE id = ?", id)

    def post_about(self, draft: Draft, jobs: Sequence[Job | None], now: datetime) -> int:
        """Stores one message about jobs that have the same channels, and returns its id."""
        conversations, channels = zip(*map(self.readers, jobs), strict=True)
        shared = conversations[0] if len(set(conversations)) == 1 else None
        name = jobs[0].name if len(jobs) == 1 and jobs[0] else None
        row = now.timestamp(), *_content(draft), name, None, shared
        return self._send(row, draft, self._reachable(channels[0], any_channel=not any(jobs)))

    def post_about_channel(self, draft: Draft, channel: str, now: datetime) -> int:
        """Stores a message about a channel. If that is down, any other way is used instead."""
        usual, down = self.readers(None)[1] or (channel,), self._problems.subjects("channel")
        channels = self._reachable(usual, any_channel=True)
        if channel in down and len(channels) > 1:
            channels = tuple(name for name in channels if name != channel)
        known = self._nodes.channels()
        row = now.timestamp(), *_content(draft), None, None, None
        return self._send(row, draft, [name for name in channels if name in known])

    def latest(
        self, job: Job | None = None, *, limit: int, before: int | None = None, unseen: bool = False
    ) -> list[Message]:
        """The latest messages, newest first."""
        clause = "m.id < ?" + (" AND m.seen = 0" if unseen else "")
        values: list[object] = [before or 1 << 62]
        if job:
            clause += f" AND ({_OF_JOB})"
            values += [job.seq, job.name, job.created.timestamp(), job.seq]
        return self._where(f"{clause} ORDER BY m.id DESC LIMIT ?", *values, limit)

    def after(self, id: int, *, limit: int = 200) -> list[Message]:
        """The messages after this id, oldest first."""
        clause = "m.id > ? ORDER BY m.id LIMIT ?"
        if (found := self._where(clause, id, limit)) and self.db.shared:
            # Another node may have yet to commit a lower id. A write waits for it.
            with self.db.write():
                return self._where(clause, id, limit)
        return found

    def of_run(self, run: int) -> list[Message]:
        return self._where("m.run = ? ORDER BY m.id", run)

    def get(self, id: int) -> Message | None:
        return next(iter(self._where("m.id = ?", id)), None)

    def last_of(self, job: Job) -> Message | None:
        """The job's latest result or notice, which may be a repeat of an older run's."""
        said = "m.run IS NOT NULL AND m.kind IN ('result', 'notice')"
        runs = self.db.integers(
            f"""SELECT r.id FROM runs r WHERE r.job = ?
                  AND EXISTS (SELECT 1 FROM messages m WHERE m.run = r.id AND {said})
                ORDER BY r.id DESC LIMIT {RECENT_RUNS}""",
            job.seq,
        )
        clause = f"m.run IN ({marks(runs)}) AND {said} ORDER BY m.id + 0 DESC LIMIT 1"
        return next(iter(self._where(clause, *runs)), None) if runs else None

    def mark_seen(self, ids: Collection[int]) -> None:
        if ids:
            self.db.execute(f"UPDATE messages SET seen = 1 WHERE id IN ({marks(ids)})", *ids)

    def mark_review_seen(self, run: Run) -> None:
        self.db.execute("UPDATE messages SET seen = 1 WHERE run = ? AND kind = 'review'", run.id)

    def mark_seen_through(self, id: int) -> int:
        return self.db.execute("UPDATE messages SET seen = 1 WHERE seen = 0 AND id <= ?", id)

    def readers(self, job: Job | None) -> tuple[str | None, tuple[str, ...]]:
        """The conversation that sees a job's messages, and the channels that carry them."""
        defaults = self._default_channels()
        if job is None:
            return None, tuple(name for name in defaults if name not in INWARD)
        spec = job.spec
        conversation = spec.origin or job.conversation
        if not (names := dict.fromkeys(spec.to or defaults)):
            return conversation, ()
        if LAST in names:
            conversation, *channel = self._last_spoken(spec.workdir)
            names.update(dict.fromkeys([*filter(None, channel), *defaults]))
        if MAIN in names or (LAST in names and not conversation):
            conversation = conversation_key(MAIN, spec.workdir)
        return conversation, tuple(name for name in names if name not in INWARD)

    def _last_spoken(self, workdir: str) -> tuple[str | None, str | None]:
        """The latest of this folder's conversations and of the private chats, with its channel."""
        for key in self._conversations.keys():  # noqa: SIM118 (it is no mapping)
            if bound := self._chats.of(key):
                if bound[0] and bound[1].private:
                    return key, bound[0]
            elif split_conversation(key)[1] == workdir:
                return key, None
        return None, None

    def _reachable(
        self, channels: tuple[str, ...], *, any_channel: bool = False
    ) -> tuple[str, ...]:
        """The channels, and if they are all down also the default ones that work.

        Only wakeful's own words, never a job's, may go to `any_channel` as a last resort.
        """
        down = self._problems.subjects("channel")
        if not channels or not down.issuperset(channels):
            return channels
        working = [name for name in self.readers(None)[1] if name not in down]
        return (
            *channels,
            *(working or (sorted(self._nodes.channels() - down) if any_channel else ())),
        )

    def _send(self, row: Row, draft: Draft, channels: Collection[str]) -> int:
        id = self.db.insert(_INSERT, *row)
        self.db.many(
            "INSERT INTO deliveries (message, channel, state, can_wait) "
            "VALUES (?, ?, 'pending', ?)",
            [(id, channel, int(draft.can_wait)) for channel in channels if draft.send],
        )
        assert id is not None
        return id

    def _where(self, clause: str, *values: object) -> list[Message]:
        rows = self.db.rows(
            f"SELECT {MESSAGE} FROM messages m WHERE m.reply = 0 AND {clause}", *values
        )
        return [to_message(row) for row in rows]


def _content(draft: Draft) -> Row:
    choices = to_json(draft.choices) if draft.choices else None
    extras = None if draft.extras is NO_EXTRAS else to_json(draft.extras)
    return draft.kind, message_text(draft.text), choices, extras
