"""Everything that wakeful has told people, whether or not a channel carried it."""

from collections import Counter
from collections.abc import Collection, Iterable
from datetime import datetime

from wakeful.core.jobs import Job, conversation_key
from wakeful.core.messages import INWARD, LAST, MAIN, Draft, Message
from wakeful.core.runs import Run
from wakeful.store.database import Row, marks
from wakeful.store.rows import MESSAGE, Part, to_message

MOST_SENT = 300
_INSERT = "INSERT INTO messages (at, kind, text, name, run, conversation) VALUES (?, ?, ?, ?, ?, ?)"

Post = tuple[Draft, Job | None, Run | None]


class Inbox(Part):
    def post(
        self,
        draft: Draft,
        now: datetime,
        *,
        job: Job | None = None,
        run: Run | None = None,
        avoid: str | None = None,
    ) -> None:
        """Stores a message, with a delivery for each of its job's channels."""
        self.post_all([(draft, job, run)], now, avoid=avoid)

    def post_all(self, posts: Iterable[Post], now: datetime, *, avoid: str | None = None) -> None:
        """Messages that no channel carries need no id, so a row of them shares one statement."""
        at, unsent = now.timestamp(), list[Row]()
        for draft, job, run in posts:
            conversation, channels = self._addressees(job)
            row = at, draft.kind, draft.text, job and job.name, run and run.id, conversation
            if not (draft.send and channels):
                unsent.append(row)
                continue
            self.db.many(_INSERT, unsent)
            unsent.clear()
            id = self.db.insert(_INSERT, *row)
            self.db.many(
                "INSERT INTO deliveries (message, channel, state, can_wait) "
                "VALUES (?, ?, 'pending', ?)",
                [(id, channel, int(draft.can_wait)) for channel in channels if channel != avoid],
            )
        self.db.many(_INSERT, unsent)

    def latest(
        self, *, limit: int, before: int | None = None, unseen: bool = False
    ) -> list[Message]:
        """Newest first."""
        clause = "m.id < ?" + (" AND m.seen = 0" if unseen else "")
        return self._where(f"{clause} ORDER BY m.id DESC LIMIT ?", before or 1 << 62, limit)

    def after(self, id: int, *, limit: int = 200) -> list[Message]:
        """Oldest first, for following the inbox."""
        clause = "m.id > ? ORDER BY m.id LIMIT ?"
        if (found := self._where(clause, id, limit)) and self.db.shared:
            # Another node may have yet to commit a lower id. A write waits for it.
            with self.store.write():
                return self._where(clause, id, limit)
        return found

    def of_run(self, run: int) -> list[Message]:
        return self._where("m.run = ? ORDER BY m.id", run)

    def sent_to(self, conversation: str, since: datetime | None, *, per_job: int) -> list[Message]:
        """The latest messages of each job that reports to a conversation, newest first."""
        ids, places = list[int](), Counter[str | None]()
        sql = "SELECT id, name FROM messages WHERE conversation = ? AND id < ? ORDER BY id DESC"
        id = 1 << 62
        while len(ids) < MOST_SENT and (
            rows := self.db.rows(f"{sql} LIMIT 1000", conversation, id)
        ):
            for id, name in rows:
                places[name] += 1
                if places[name] <= per_job and len(ids) < MOST_SENT:
                    ids.append(id)
        found = self._where(f"m.id IN ({marks(ids)}) ORDER BY m.id DESC", *ids) if ids else []
        return [message for message in found if since is None or message.at >= since]

    def mark_seen(self, ids: Collection[int]) -> None:
        if ids:
            self.db.execute(f"UPDATE messages SET seen = 1 WHERE id IN ({marks(ids)})", *ids)

    def mark_seen_through(self, id: int) -> int:
        return self.db.execute("UPDATE messages SET seen = 1 WHERE seen = 0 AND id <= ?", id)

    def _addressees(self, job: Job | None) -> tuple[str | None, Collection[str]]:
        """The conversation that sees a job's messages, and the channels that carry them."""
        defaults = self.store.default_channels()
        if job is None:
            return None, [name for name in defaults if name not in INWARD]
        spec = job.spec
        conversation = spec.origin or job.conversation
        if not (names := dict.fromkeys(spec.to or defaults)):
            return conversation, ()
        if LAST in names:
            conversation = self.store.conversations.last_spoken(spec.workdir)
            names.update(dict.fromkeys(defaults))
        if MAIN in names or (LAST in names and not conversation):
            conversation = conversation_key(MAIN, spec.workdir)
        return conversation, [name for name in names if name not in INWARD]

    def _where(self, clause: str, *values: object) -> list[Message]:
        rows = self.db.rows(f"SELECT {MESSAGE} FROM messages m WHERE {clause}", *values)
        return [to_message(row) for row in rows]
