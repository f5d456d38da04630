"""What the contract suite needs from each app's stand-in: a server, and the people on it."""

from dataclasses import dataclass, field
from datetime import datetime


@dataclass
class Shown:
    """A message from the bot, as it now stands on the person's phone."""

    id: str
    chat: str
    """One of "private", "stranger" (a stranger's private chat), "group" and "thread"."""
    text: str = ""
    """What is read, with all markup applied."""
    bold: list[str] = field(default_factory=list)
    buttons: dict[str, str] = field(default_factory=dict)
    """Each label, and its value."""
    pings: bool = False
    """Whether the app would notify someone who is named in it, or everyone."""
    previews: bool = False
    """Whether the app would fetch a link in it."""
    file: tuple[str, bytes] | None = None


@dataclass
class Draft:
    """What a person writes."""

    text: str = ""
    sender: str = "owner"
    """Or "stranger", whose display name is the same."""
    chat: str = "private"
    """As in `Shown`. A stranger's "private" becomes "stranger"."""
    mention: bool = False
    reply_to: Shown | None = None
    forwarded: str | None = None
    """Someone else's text."""
    file: tuple[str, bytes] | None = None
    voice: bool = False
    sent: datetime | None = None

    def __post_init__(self):
        if (self.sender, self.chat) == ("stranger", "private"):
            self.chat = "stranger"


class StandIn:
    """A server on loopback that behaves as the service's documentation says. A context manager."""

    app: str
    lacks: frozenset[str] = frozenset()
    """What the service does not have, of: buttons, edits, typing, threads, replies, forwards,
    bold, files, voice, sharing (no sign of a second program), backlog (no way to get what was
    sent while nobody listened)."""

    language: str = "en-US"
    """That of every account. A service gives it only where the real one does."""
    options: dict[str, str]
    """For `Wakeful.connect`: the credentials, and `api`."""
    shown: list[Shown]
    typing: list[str]
    """The chats in which the typing sign has been shown."""
    listeners: int
    """How many connections or polls are open now."""
    connections: int
    """How many times a bot has begun to listen."""
    unacknowledged: int
    """How many events it would deliver again. 0 if the service has no acknowledgements."""
    failing_sends: int = 0
    """It answers this many of the next sends with 503."""

    def write(self, text="", **options):
        """A person writes, with the options of `Draft`. Returns what `deliver_again` takes."""
        return self.publish(Draft(text, **options))

    def publish(self, draft):
        """Makes the draft a message of the app, and delivers it."""
        raise NotImplementedError

    def press(self, shown, value, *, sender="owner"):
        """Presses a button with this value on that message, even if the message has lost it."""
        raise NotImplementedError

    def deliver_again(self, written):
        """Delivers a message or a press a second time, as after a lost acknowledgement."""
        raise NotImplementedError

    def cut(self):
        """Closes the open connections."""
        raise NotImplementedError

    def stall(self):
        """The open connections stay open, and never carry anything again. New ones work."""
        raise NotImplementedError

    def revoke(self, revoked=True):
        """Refuses the credentials, and closes the open connections; or accepts them again."""
        raise NotImplementedError

    def share(self, shared=True):
        """Behaves as if a second program listened on the same bot; or stops."""
        raise NotImplementedError
