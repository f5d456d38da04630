"""Stores what wakeful has told a conversation that it did."""

from collections.abc import Sequence
from datetime import UTC, datetime

from wakeful.core.conversations import Receipt
from wakeful.core.runs import Run
from wakeful.store.database import Database, marks
from wakeful.store.shapes import INSTANT


class Receipts:
    def __init__(self, db: Database) -> None:
        self.db = db

    def add(
        self, conversation: str, text: str, run: Run | None, now: datetime, key: str | None
    ) -> None:
        self.db.execute(
            "INSERT INTO receipts (conversation, at, run, text, key) VALUES (?, ?, ?, ?, ?) "
            "ON CONFLICT DO NOTHING",
            *(conversation, now.timestamp(), run and run.id, text, key),
        )

    def text_of(self, key: str) -> str | None:
        found = self.db.rows("SELECT text FROM receipts WHERE key = ?", key)
        return next((str(text) for (text,) in found), None)

    def latest(self, conversation: str, limit: int) -> list[Receipt]:
        """Oldest first."""
        return self._where(conversation, "ORDER BY id DESC LIMIT ?", limit)

    def of_commands(self, conversation: str, since: datetime | None, limit: int) -> list[Receipt]:
        clause = "AND run IS NULL AND text <> '' AND at >= ? ORDER BY id DESC LIMIT ?"
        return self._where(conversation, clause, since.timestamp() if since else 0, limit)

    def of_runs(self, conversation: str, runs: Sequence[int]) -> list[Receipt]:
        clause = f"AND run IN ({marks(runs)}) ORDER BY id DESC"
        return self._where(conversation, clause, *runs) if runs else []

    def _where(self, conversation: str, newest_first: str, *values: object) -> list[Receipt]:
        sql = f"SELECT id, at, run, text FROM receipts WHERE conversation = ? {newest_first}"
        return [
            Receipt(id, datetime.fromtimestamp(at, UTC), run, text)
            for id, at, run, text in reversed(self.db.rows(sql, conversation, *values))
            if INSTANT.accepts(at) and isinstance(text, str) and text
        ]
