"""Stores the owner's accounts in chat apps, and the chat in which each conversation takes place."""

from contextlib import suppress
from datetime import datetime

import msgspec

from wakeful.core.chats import Chat
from wakeful.store.database import Database
from wakeful.store.rows import to_json
from wakeful.store.shapes import LATEST


class Chats:
    def __init__(self, db: Database) -> None:
        self.db = db

    def pair(self, channel: str, account: str, name: str, chat: Chat, sent: datetime) -> None:
        """`sent` is the time of the code by the app's clock, which also dates what follows."""
        self.db.execute("DELETE FROM accounts WHERE channel = ? AND id = ?", channel, account)
        self.db.execute(
            "INSERT INTO accounts VALUES (?, ?, ?, ?, ?)",
            *(channel, account, name, to_json(Chat(chat.id)), sent.timestamp()),
        )

    def unpair(self, channel: str, account: str) -> list[str]:
        """Unpairs one account. Returns the conversations of its private chat, which is let go."""
        mine = "FROM accounts WHERE channel = ? AND id = ?"
        own = to_chat(self.db.value(f"SELECT chat {mine}", channel, account))
        self.db.execute(f"DELETE {mine}", channel, account)
        rows = self.db.rows("SELECT conversation, chat FROM chats WHERE channel = ?", channel)
        keys = [key for key, kept in rows if own and (chat := to_chat(kept)) and chat.id == own.id]
        self.db.many("UPDATE chats SET channel = '' WHERE conversation = ?", [(k,) for k in keys])
        return keys

    def accounts(self, channel: str) -> dict[str, str]:
        """The name of each paired account, by its id."""
        sql = "SELECT id, name FROM accounts WHERE channel = ? ORDER BY paired"
        return {id: str(name) for id, name in self.db.rows(sql, channel)}

    def hears(self, channel: str, account: str, sent: datetime | None) -> bool:
        """Whether the account is paired, and was when it sent something."""
        sql = "SELECT 1 FROM accounts WHERE channel = ? AND id = ? AND paired <= ?"
        return bool(self.db.value(sql, channel, account, sent.timestamp() if sent else LATEST))

    def home(self, channel: str) -> Chat | None:
        """Where messages go that belong to no chat: that of the account which was paired last."""
        sql = "SELECT chat FROM accounts WHERE channel = ? ORDER BY paired DESC LIMIT 1"
        return to_chat(self.db.value(sql, channel))

    def bind(self, conversation: str, channel: str, chat: Chat) -> None:
        self.db.execute(
            "INSERT INTO chats VALUES (?, ?, ?, NULL) ON CONFLICT (conversation) DO UPDATE "
            "SET channel = excluded.channel, chat = excluded.chat",
            *(conversation, channel, to_json(chat)),
        )

    def of(self, conversation: str | None) -> tuple[str, Chat] | None:
        """The channel and the chat of a conversation that takes place in an app.

        The channel is empty if it has been removed since.
        """
        sql = "SELECT channel, chat FROM chats WHERE conversation = ?"
        for channel, stored in self.db.rows(sql, conversation) if conversation else ():
            if chat := to_chat(stored):
                return channel, chat
        return None

    def language(self, channel: str, chat: Chat) -> str | None:
        """That of the paired account which was last heard there, if the app gave it."""
        sql = "SELECT max(language) FROM chats WHERE channel = ? AND chat = ?"
        tag = self.db.value(sql, channel, to_json(chat))
        return tag if isinstance(tag, str) else None

    def language_of(self, conversation: str | None) -> str | None:
        return self.language(*bound) if (bound := self.of(conversation)) else None

    def set_language(self, channel: str, chat: Chat, tag: str | None) -> None:
        sql = "UPDATE chats SET language = ? WHERE channel = ? AND chat = ?"
        self.db.execute(sql, tag, channel, to_json(chat))

    def is_shared(self, conversation: str | None) -> bool:
        """Whether people other than the owner can read the conversation."""
        return bool((found := self.of(conversation)) and not found[1].private)

    def on(self, channel: str) -> list[Chat]:
        sql = """SELECT chat FROM chats WHERE channel = ?
                 UNION SELECT chat FROM accounts WHERE channel = ?"""
        return [
            chat for (stored,) in self.db.rows(sql, channel, channel) if (chat := to_chat(stored))
        ]

    def forget(self, channel: str) -> None:
        """Unpairs every account. A chat's ids mean nothing to another bot."""
        for table in ("accounts", "posts"):
            self.db.execute(f"DELETE FROM {table} WHERE channel = ?", channel)
        # The rows stay, so that what was said in a group is never taken for private.
        self.db.execute("UPDATE chats SET channel = '' WHERE channel = ?", channel)


def to_chat(stored: object) -> Chat | None:
    with suppress(msgspec.DecodeError):
        return msgspec.json.decode(stored, type=Chat) if isinstance(stored, str) else None
    return None
