"""Stores the questions that are put to a person, and their answers."""

from contextlib import suppress
from datetime import datetime

import msgspec
from msgspec.structs import replace

from wakeful.core.conversations import Question
from wakeful.store.database import Database
from wakeful.store.rows import to_instant, to_json

_OPEN = "closed = 0 AND node IN (SELECT id FROM nodes)"


class Questions:
    def __init__(self, db: Database) -> None:
        self.db = db

    def put(
        self, conversation: str, door: str, node: str, now: datetime, question: Question
    ) -> Question:
        """Returns it with its id. It is open until it is closed, or its node has gone."""
        id = self.db.insert(
            "INSERT INTO questions (conversation, door, node, at, question) VALUES (?, ?, ?, ?, ?)",
            *(conversation, door, node, now.timestamp(), to_json(question)),
        )
        assert id is not None
        return replace(question, id=id)

    def get(self, id: int) -> Question | None:
        return next(iter(self._where("id = ?", id)), None)

    def open(self, conversation: str, door: str) -> list[Question]:
        return self._where(f"conversation = ? AND door = ? AND {_OPEN}", conversation, door)

    def waiting(self, *, limit: int) -> list[tuple[str, str, str, datetime | None]]:
        """Each conversation with an open question: its key, door and node, and since when."""
        sql = f"""SELECT conversation, min(door), min(node), min(at) FROM questions WHERE {_OPEN}
                  GROUP BY conversation LIMIT ?"""
        rows = self.db.rows(sql, limit)
        return [(str(key), str(door), node, to_instant(at)) for key, door, node, at in rows]

    def close(self, id: int, answer: str | None = None) -> None:
        sql = "UPDATE questions SET closed = 1, answer = ? WHERE id = ? AND closed = 0"
        self.db.execute(sql, answer, id)

    def outcome(self, id: int) -> tuple[bool, str | None]:
        """Whether it is closed, and the answer if it had one."""
        sql = f"SELECT {_OPEN}, answer FROM questions WHERE id = ?"
        for is_open, answer in self.db.rows(sql, id):
            return not is_open, answer
        return True, None

    def _where(self, clause: str, *values: object) -> list[Question]:
        """One that is damaged is left out, so that nobody says yes to what they cannot read."""
        found, sql = [], f"SELECT id, question FROM questions WHERE {clause} ORDER BY id"
        for id, stored in self.db.rows(sql, *values):
            with suppress(msgspec.DecodeError, TypeError):
                found.append(replace(msgspec.json.decode(stored, type=Question), id=id))
        return found
