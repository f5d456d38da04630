"""Remembers what a request made, so that a retry of it makes nothing more."""

from datetime import datetime, timedelta
from hashlib import sha256

from wakeful.core.runs import Run
from wakeful.errors import Refused
from wakeful.language import _
from wakeful.store.database import Database

KEPT = timedelta(days=30)


class Requests:
    def __init__(self, db: Database) -> None:
        self.db = db

    def made(self, key: str, request: bytes) -> str | None:
        """The id of what the request with this key made, if it has come before."""
        sql = "SELECT digest, made FROM requests WHERE key = ?"
        for digest, made in self.db.rows(sql, _digest(key.encode())):
            if digest != _digest(request):
                raise Refused(_("This Idempotency-Key came with another request. Use a new key."))
            return str(made)
        return None

    def record(self, key: str, request: bytes, made: str, now: datetime) -> None:
        self.db.execute("DELETE FROM requests WHERE at < ?", (now - KEPT).timestamp())
        self.db.execute(
            "INSERT INTO requests VALUES (?, ?, ?, ?)",
            *(_digest(key.encode()), _digest(request), made, now.timestamp()),
        )

    def amend(self, key: str, made: str | None) -> None:
        """Replaces what the request made. `None` lets the key be used again."""
        if made is None:
            self.db.execute("DELETE FROM requests WHERE key = ?", _digest(key.encode()))
        else:
            self.db.execute(
                "UPDATE requests SET made = ? WHERE key = ?", made, _digest(key.encode())
            )

    def free_key(self, skipped: Run) -> None:
        """Keeps the record of a delivery that was turned away, and lets its id be used again."""
        sql = "UPDATE runs SET key = ?, input = NULL WHERE id = ?"
        self.db.execute(sql, f"refused:{skipped.id}", skipped.id)


def _digest(content: bytes) -> str:
    return sha256(content).hexdigest()
