"""What passes between wakeful and a chat app, in terms that are the same for every app."""

from datetime import datetime, timedelta
from typing import Literal

from msgspec import Struct

FIRST_NUMBER = 100
"""Added to a message's id in a short reply, so that it is not taken for a review's version."""
CODE_LENGTH = 8
CODE_LIFETIME = timedelta(minutes=15)


class Connection(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A bot in a chat app, as the config holds it."""

    app: str
    token: str
    """The bot's token, or the secret that goes with `app_id`."""
    app_id: str | None = None
    app_token: str | None = None
    api: str | None = None
    """The server's base address, if it is not the app's usual one."""
    workdir: str
    allow: tuple[Literal["host"], ...] = ()
    """With `host`, commands outside the sandbox can be allowed from this app."""


class Chat(Struct, frozen=True, omit_defaults=True):
    id: str
    thread: str = ""
    private: bool = True
    """False if anyone but one person and the bot can read it."""


class Attachment(Struct, frozen=True):
    name: str
    """As the sender named it, so it is not safe as a path."""
    reference: str
    """Whatever the app needs in order to download it."""
    size: int | None = None


class Arrival(Struct, frozen=True, kw_only=True):
    """A message, or a press of a button."""

    id: str
    """Unique in the connection, and the same each time the app delivers it."""
    sender: str
    """The app's stable id for the account, never a name that can change hands."""
    sender_name: str = ""
    language: str | None = None
    """The sender's, such as "zh-hans", if the app gives it."""
    chat: Chat
    sent: datetime
    text: str = ""
    """The sender's own words, without the mention of the bot."""
    addressed: bool = False
    """Whether it mentions the bot, or replies to it. In a group, nothing else is answered."""
    quoted: str = ""
    """Text that is forwarded or quoted from someone other than the bot."""
    reply_to: str | None = None
    """The app's id for the message that it replies to."""
    files: tuple[Attachment, ...] = ()
    unreadable: Literal["voice", "encrypted", "other"] | None = None
    press: str | None = None
    """The value of the button."""


class Button(Struct, frozen=True):
    label: str
    value: str
    """At most 40 characters of ASCII."""


class Post(Struct, frozen=True):
    """One message from the bot."""

    text: str
    markdown: bool = False
    """Whether a model wrote it. Other text is shown exactly as it is."""
    buttons: tuple[Button, ...] = ()
    key: str = ""
    """The same for each try, for an app that can tell a repeat. At most 40 characters."""
