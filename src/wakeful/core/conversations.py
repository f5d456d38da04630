"""What passes between a person and a conversation, whichever door they came by."""

from datetime import datetime

from msgspec import Struct


class Limits(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What a person's turn is held to. At a terminal they can stop it, so none apply."""

    timeout: float | None = None
    """Seconds that the turn may take."""
    daily_budget: bool = False
    """Whether it stops when the day's budget is spent, as a job does."""
    answer_within: float | None = None
    """Seconds after which an unanswered question is a no."""
    confined: bool = False
    """Whether nothing that leads out of the sandbox can be allowed, whatever the person says."""


class Envelope(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Who sent a message, by which door, and on what terms it is answered."""

    sender: str
    door: str
    """Also where decisions are made, for the record: "terminal", "web"."""
    limits: Limits = Limits()
    lasting: bool = False
    """Whether it goes on waiting when its door closes, until the door opens again."""
    reply_to: str | None = None
    """The channel that carries the answer. None if the door shows it itself."""
    files: tuple[str, ...] = ()
    """The paths of the files that came with it."""
    lang: str | None = None
    """The sender's language, in which the turn's questions and receipts are worded."""
    afresh: bool = False
    """The message is `/new`, waiting behind those that were sent before it."""


class Question(Struct, frozen=True):
    """Something that a turn or a command has put to the person, and waits to hear."""

    id: int
    text: str
    details: str
    choices: tuple[str, ...]


class Receipt(Struct, frozen=True):
    """What wakeful itself says was done: by a turn's tools or, with no run, by a slash command."""

    id: int
    at: datetime
    run: int | None
    text: str
