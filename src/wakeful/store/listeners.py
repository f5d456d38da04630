"""Stores, for each bot: which node listens, how far it has got, its fault and its pairing code."""

from datetime import datetime
from hashlib import sha256
from typing import NamedTuple

from wakeful.store.database import Database


class Listening(NamedTuple):
    bot: str
    node: str | None
    cursor: str | None
    cause: str | None
    detail: str | None


class Listeners:
    def __init__(self, db: Database) -> None:
        self.db = db

    def all(self) -> dict[str, Listening]:
        rows = self.db.rows("SELECT channel, bot, node, cursor, cause, detail FROM listeners")
        return {
            channel: Listening(
                str(bot), *(each if isinstance(each, str) else None for each in rest)
            )
            for channel, bot, *rest in rows
        }

    def connect(self, channel: str, bot: str, code: str, expires: datetime) -> None:
        """Any earlier code ends."""
        self.db.execute(
            """INSERT INTO listeners (channel, bot, code, code_expires) VALUES (?, ?, ?, ?)
               ON CONFLICT (channel) DO UPDATE SET bot = excluded.bot, code = excluded.code,
                 code_expires = excluded.code_expires""",
            *(channel, bot, _digest(code), expires.timestamp()),
        )

    def use_code(self, channel: str, code: str, now: datetime) -> bool:
        """Returns whether it was the channel's code, and had not expired or been used."""
        sql = "UPDATE listeners SET code = NULL WHERE channel = ? AND code = ? AND code_expires > ?"
        return self.db.execute(sql, channel, _digest(code), now.timestamp()) > 0

    def has_code(self, channel: str, now: datetime) -> bool:
        sql = "SELECT 1 FROM listeners WHERE channel = ? AND code IS NOT NULL AND code_expires > ?"
        return bool(self.db.value(sql, channel, now.timestamp()))

    def is_code(self, channel: str, code: str, now: datetime) -> bool:
        """Whether this code would still pair an account."""
        sql = "SELECT 1 FROM listeners WHERE channel = ? AND code = ? AND code_expires > ?"
        return bool(self.db.value(sql, channel, _digest(code), now.timestamp()))

    def hand_to(self, channel: str, node: str) -> None:
        self.db.execute("UPDATE listeners SET node = ? WHERE channel = ?", node, channel)

    def save_cursor(self, channel: str, node: str, cursor: str) -> None:
        sql = "UPDATE listeners SET cursor = ? WHERE channel = ? AND node = ?"
        self.db.execute(sql, cursor, channel, node)

    def save_fault(self, channel: str, node: str, cause: str | None, detail: str | None) -> None:
        sql = "UPDATE listeners SET cause = ?, detail = ? WHERE channel = ? AND node = ?"
        self.db.execute(sql, cause, detail, channel, node)

    def forget(self, channel: str) -> None:
        self.db.execute("DELETE FROM listeners WHERE channel = ?", channel)


def _digest(code: str) -> str:
    return sha256(code.encode()).hexdigest()
