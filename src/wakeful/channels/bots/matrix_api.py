"""The paths of Matrix's client-server API, and the shapes of its answers."""

from dataclasses import dataclass
from typing import Annotated, Any, TypeVar
from urllib.parse import quote
from uuid import uuid4

import msgspec
from httpx2 import Response
from msgspec import Meta, Struct, field

from wakeful.channels.failure import SendFailed
from wakeful.language import _

POLL_SECONDS = 30
MADE_FOR = "wakeful.person"
"""In the creation of a room that the bot made: the account that it is for."""

Json = dict[str, Any]
T = TypeVar("T")
EventId = Annotated[str, Meta(pattern=r"^\$", max_length=255)]


class TokenRefused(SendFailed):
    """Unlike a refusal in one room, it ends all listening."""


class Account(Struct):
    user_id: str


class Sent(Struct):
    event_id: str


class Upload(Struct):
    content_uri: str


class Event(Struct):
    type: str
    sender: str
    content: Json = {}
    event_id: str = ""
    origin_server_ts: int = 0
    state_key: str | None = None
    unsigned: Json = {}

    def makes(self, account: str, membership: str) -> bool:
        """Whether it changes the account's membership to this. A new display name does not."""
        before = self.unsigned.get("prev_content", {}).get("membership")
        about = (self.type, self.state_key) == ("m.room.member", account)
        return about and self.content.get("membership") == membership != before


class Events(Struct):
    events: list[Event] = []
    limited: bool = False
    prev_batch: str | None = None


class News(Struct):
    timeline: Events = field(default_factory=Events)
    invite_state: dict[str, list[Any]] = {}
    """The inviter's server wrote most of it, so it may have any shape."""


class Sync(Struct):
    next_batch: str
    rooms: dict[str, dict[str, News]] = {}


class Page(Struct):
    chunk: list[Event]
    end: str | None = None


class Target(Struct, frozen=True):
    event_id: EventId | None = None


class Relation(Struct, frozen=True):
    rel_type: str | None = None
    event_id: EventId | None = None
    reply: Target = field(default=Target(), name="m.in_reply_to")
    is_falling_back: bool = False


class Content(Struct):
    """The server passes on whatever a sender's program wrote, so its shape is checked."""

    msgtype: str = ""
    body: str = ""
    formatted_body: str | None = None
    filename: str | None = None
    url: str | None = None
    info: Json | None = None
    mentions: Json = field(default={}, name="m.mentions")
    relation: Relation = field(default=Relation(), name="m.relates_to")


@dataclass(frozen=True)
class Room:
    id: str
    names: dict[str, str]
    """Of the accounts that have joined or are invited."""
    person: str | None
    """Whose private chat it is, if it is one."""
    encrypted: bool
    made_by_bot: bool

    @classmethod
    def read(cls, id: str, state: list[Event], me: str) -> "Room":
        """It is private only with the person who began it, so nobody can take their place."""
        names = {
            str(event.state_key): str(event.content.get("displayname") or "")
            for event in state
            if event.type == "m.room.member"
            and event.content.get("membership") in ("join", "invite")
        }
        settings = {event.type: event.content for event in state if event.state_key == ""}
        creator = next(event.sender for event in state if event.type == "m.room.create")
        first = settings["m.room.create"].get(MADE_FOR) if creator == me else creator
        rule = settings.get("m.room.join_rules", {}).get("join_rule", "invite")
        readers = settings.get("m.room.history_visibility", {}).get("history_visibility")
        closed = rule in ("invite", "knock") and readers != "world_readable"
        person = first if closed and names.keys() == {me, first} else None
        return cls(id, names, person, "m.room.encryption" in settings, creator == me)


def decode(reply: Response, answer: type[T]) -> T:
    try:
        return msgspec.json.decode(reply.content, type=answer)
    except msgspec.DecodeError:
        raise SendFailed(
            _("The reply was not a Matrix homeserver's. Check the address, and any proxy."),
            uncertain=True,
        ) from None


def in_room(*parts: str) -> str:
    return "/".join(quote(part, safe="") for part in ("rooms", *parts))


def send_path(room: str, key: str) -> str:
    """The server answers a repeat of a path with the first one's id, and shows it once."""
    return in_room(room, "send", "m.room.message", key or uuid4().hex)
