"""Listens on Matrix: answers invitations, and reads what is new in the bot's rooms."""

import asyncio
import html
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Protocol
from urllib.parse import unquote

import msgspec

from wakeful.channels.bots.bot import Receiver
from wakeful.channels.bots.matrix_api import (
    MADE_FOR,
    POLL_SECONDS,
    Content,
    Event,
    Events,
    Json,
    Page,
    Room,
    Sent,
    Sync,
    T,
    TokenRefused,
    in_room,
    send_path,
)
from wakeful.channels.failure import SendFailed
from wakeful.core.chats import CODE_LIFETIME, Arrival, Attachment, Chat, Post
from wakeful.language import _

PAGE = 20

_SAID = ("m.room.message", "m.room.encrypted", "m.sticker")
_EVENTS = {"types": [*_SAID, "m.room.member"], "limit": PAGE, "lazy_load_members": True}
_NONE: dict[str, list[str]] = {"types": []}
_FILTER = {
    "presence": _NONE,
    "account_data": _NONE,
    "room": {"timeline": _EVENTS, "state": _NONE, "ephemeral": _NONE, "account_data": _NONE},
}


class Client(Protocol):
    """What the listener needs of the bot."""

    async def ask(
        self, answer: type[T], method: str, path: str, body: Json | None = None, **query: Any
    ) -> T: ...

    def content(self, post: Post) -> Json: ...


@dataclass
class Listener:
    """Follows the bot's rooms. What fails before the cursor is stored is done again."""

    bot: Client
    receiver: Receiver
    me: str

    async def run(self) -> None:
        since, wait = self.receiver.cursor, 0
        while True:
            query: Json = {"since": since, "timeout": wait, "filter": json.dumps(_FILTER)}
            sync = await self.bot.ask(Sync, "GET", "sync", **query)
            for id, news in sync.rooms.get("invite", {}).items():
                await self._answer_invitation(id, news.invite_state.get("events", []))
            arrivals = []
            for id, news in sync.rooms.get("join", {}).items():
                with _unless_refused():  # The bot has been put out of the room since.
                    arrivals += await self._hear(id, await self._events(id, news.timeline, since))
            since, wait = sync.next_batch, POLL_SECONDS * 1000
            await asyncio.wrap_future(self.receiver.take(arrivals, since))

    async def _welcomes(self, account: str) -> bool:
        return account != self.me and await asyncio.wrap_future(self.receiver.welcomes(account))

    async def _answer_invitation(self, id: str, state: list[Any]) -> None:
        inviter = self.me
        for event in state:
            match event:
                case {"type": "m.room.member", "state_key": self.me, "sender": str(sender)}:
                    inviter = sender
        if await self._welcomes(inviter):
            with _unless_refused():  # It has been withdrawn.
                await self.bot.ask(Json, "POST", in_room(id, "join"), {})
        else:
            with suppress(SendFailed):  # A stranger's server must not hold up the rest.
                await self.bot.ask(Json, "POST", in_room(id, "leave"), {})
        self.receiver.take()

    async def _events(self, id: str, timeline: Events, since: str | None) -> list[Event]:
        """All that is new in a room, oldest first. A sync holds only the last of it."""
        events, start = timeline.events, timeline.prev_batch if timeline.limited else None
        if not since:  # The code may have been sent before wakeful was started.
            oldest = (datetime.now(UTC) - CODE_LIFETIME).timestamp() * 1000
            return [event for event in events if event.origin_server_ts > oldest]
        joined, path, wanted = False, in_room(id, "messages"), json.dumps(_EVENTS)
        while start and not joined:
            # What was written between the invitation and joining may be older than the cursor.
            joined = any(event.makes(self.me, "join") for event in events)
            query: Json = {"from": start, "to": None if joined else since, "dir": "b"}
            page = await self.bot.ask(Page, "GET", path, limit=PAGE, filter=wanted, **query)
            events, start = page.chunk[::-1] + events, page.end if page.end != start else None
            self.receiver.take()
        for membership in ("invite", "join"):  # What came before was not meant for the bot.
            if found := [at for at, each in enumerate(events) if each.makes(self.me, membership)]:
                return events[found[-1] :]
        return events

    async def _hear(self, id: str, events: list[Event]) -> list[Arrival]:
        senders = {event.sender for event in events if event.type in _SAID}
        welcome = {sender for sender in senders if await self._welcomes(sender)}
        joined = any(event.makes(self.me, "join") for event in events)
        if not (welcome or joined):
            return []
        room = await self._room(id)
        if room.encrypted:
            await self._offer_plain_room(room, joined)
        arrivals, private = [], room.person is not None
        for event in reversed(events):
            if event.type == "m.room.member" and event.state_key not in (self.me, room.person):
                private = False  # Someone who has left since could read what came before.
            elif event.type in _SAID and event.sender in welcome:
                arrivals.append(await self._read(event, room, private))
        return [arrival for arrival in reversed(arrivals) if arrival]

    async def _room(self, id: str) -> Room:
        state = await self.bot.ask(list[Event], "GET", in_room(id, "state"))
        self.receiver.take()
        return Room.read(id, state, self.me)

    async def _offer_plain_room(self, room: Room, joined: bool) -> None:
        """Some apps encrypt every chat that they start, but they can join one that is not."""
        plain, made = None, False
        if room.person and await self._welcomes(room.person):
            with _unless_refused():
                if made := not (plain := await self._room_made_for(room.person)):
                    plain = await self._make_room(room.person)
        if not (joined or made):
            return
        if plain and not plain.encrypted:
            text = _(
                "I cannot read encrypted chats, so I have invited you to one without encryption, "
                'named "wakeful". Write to me there, starting with the code if you have one.'
            )
        else:
            text = _(
                "I cannot read encrypted rooms. Make a room with encryption turned off, and invite "
                "me. If your homeserver encrypts every room, its administrator must allow that."
            )
        with _unless_refused():
            path = send_path(room.id, "encrypted")
            await self.bot.ask(Sent, "PUT", path, self.bot.content(Post(text)))

    async def _room_made_for(self, person: str) -> Room | None:
        for id in (await self.bot.ask(Json, "GET", "joined_rooms"))["joined_rooms"]:
            room = await self._room(id)
            if room.made_by_bot and room.person == person:
                return room
        return None

    async def _make_room(self, person: str) -> Room:
        no_previews = {"type": "org.matrix.room.preview_urls", "content": {"disable": True}}
        wanted = {
            "name": "wakeful",
            "preset": "private_chat",
            "is_direct": True,
            "invite": [person],
            "creation_content": {MADE_FOR: person},
            "initial_state": [no_previews],
        }
        return await self._room((await self.bot.ask(Json, "POST", "createRoom", wanted))["room_id"])

    async def _read(self, event: Event, room: Room, private: bool) -> Arrival | None:
        try:
            content = msgspec.convert(event.content, Content)
            sent = datetime.fromtimestamp(event.origin_server_ts / 1000, UTC)
        except (ValueError, OverflowError, OSError):
            return None
        relation = content.relation
        # A deleted message has no content, and a notice is what bots send.
        if not event.content or content.msgtype == "m.notice":
            return None
        if relation.rel_type not in (None, "m.thread"):  # An edit or a reaction.
            return None
        thread = relation.event_id or "" if relation.rel_type else ""
        text, quoted, mentioned = _words(content, self.me)
        # In a thread every message points at the one before, and only the first answers it.
        target, reply_to = relation.reply.event_id, None
        if target and (target == thread or not relation.is_falling_back):
            with _unless_refused():
                replied = await self.bot.ask(Event, "GET", in_room(room.id, "event", target))
                if replied.sender == self.me:
                    reply_to = target
                else:
                    quoted = f"{replied.content.get('body', '')}\n{quoted}".strip()
        files: tuple[Attachment, ...] = ()
        if content.msgtype in ("m.file", "m.image") and content.url:
            size = (content.info or {}).get("size")
            name = content.filename or content.body
            files = (Attachment(name, content.url, size if isinstance(size, int) else None),)
        arrival = Arrival(
            id=event.event_id,
            sender=event.sender,
            sender_name=room.names.get(event.sender, ""),
            chat=Chat(room.id, thread, private),
            sent=sent,
            text=text,
            addressed=mentioned or reply_to is not None,
            quoted=quoted,
            reply_to=reply_to,
            files=files,
        )
        if files or content.msgtype in ("m.text", "m.emote"):
            return arrival
        kind = "voice" if content.msgtype == "m.audio" else "other"
        encrypted = event.type == "m.room.encrypted"
        return msgspec.structs.replace(arrival, unreadable="encrypted" if encrypted else kind)


@contextmanager
def _unless_refused() -> Iterator[None]:
    """Goes on without what the server will never give. A revoked token is still raised."""
    try:
        yield
    except SendFailed as failure:
        if not failure.permanent or isinstance(failure, TokenRefused):
            raise


def _words(content: Content, me: str) -> tuple[str, str, bool]:
    """The sender's own words, what they quote, and whether they mention the bot."""
    text, drawn = content.body, (content.formatted_body or "").rpartition("</mx-reply>")[2]
    if content.msgtype not in ("m.text", "m.emote") and content.filename in (None, text):
        text = ""  # It is the file's name, and no caption.
    if content.relation.reply.event_id:  # Older apps copy in the message that is answered.
        text = re.sub(r"\A> (\* )?<@.*(\n>.*)*", "", text)
    quote_line = r"(?m)^>(?: |$)(.*)\n?"
    text, quoted = re.sub(quote_line, "", text), "\n".join(re.findall(quote_line, text))

    links = re.findall(r'<a href=["\']https://matrix\.to/#/([^"\'?]+)[^<>]*>([^<]+)</a>', drawn)
    labels = [html.unescape(label) for account, label in links if unquote(account) == me]
    name = "|".join(map(re.escape, (me, *labels)))
    mention = rf"(?:\[(?:{name})\]\(https://matrix\.to/[^)\s]*\)|(?:{name})(?![.-]?[A-Za-z0-9])):?"
    text, named = re.subn(mention, "", text, count=1)
    listed = content.mentions.get("user_ids")
    return text.strip(), quoted, bool(named) or (isinstance(listed, list) and me in listed)
