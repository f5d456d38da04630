"""Discord, through its Gateway: https://docs.discord.com/developers/events/gateway

It asks for no privileged intent: private chats, and messages that mention the bot, need none.
"""

import asyncio
import json
import re
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import partial
from hashlib import sha256
from typing import Any

from httpx2 import Request, Response

from wakeful.channels.bots.bot import Bot, Identity, Receiver
from wakeful.channels.bots.sockets import CLOSE_SECONDS, connector_for
from wakeful.channels.escaping import INVISIBLE, for_discord
from wakeful.channels.failure import SendFailed
from wakeful.channels.layout import Layout
from wakeful.channels.markup import Markup
from wakeful.channels.replies import Codes, answer_in, unreachable
from wakeful.core.chats import Arrival, Attachment, Chat, Post
from wakeful.language import N_, _

CONNECT_SECONDS = 20
HISTORY_PAGE = 100
SPARE_LOGINS = 20
"""Discord resets the token of a bot that uses up its 1,000 logins in a day."""

_EPOCH_MS = 1_420_070_400_000
_NO_PREVIEWS, _VOICE = 1 << 2, 1 << 13
_WRITTEN = (0, 19)
"""A message and a reply. The other types are notices, such as that someone has joined."""
_PRESS, _PRESS_TAKEN = 3, 6
_ROW, _BUTTON, _GREY, _ROW_LENGTH = 1, 2, 2, 5
_BAD_TOKEN = 4004
_QUIET = {"allowed_mentions": {"parse": []}, "flags": _NO_PREVIEWS}

Json = dict[str, Any]


def _within_ticks(text: str) -> str:
    return text.replace("`", f"{INVISIBLE}`{INVISIBLE}")


MARKUP = Markup(
    escape=for_discord,
    bold=lambda text: text if text.startswith("**") else f"**{text}**",
    italic="*{}*".format,
    strike="~~{}~~".format,
    code=lambda text: f"``{_within_ticks(text)}``",
    block=lambda text: f"```\n{_within_ticks(text)}\n```",
)


class Discord(Bot):
    title = "Discord"
    credentials = (("token", N_("the bot's token")),)
    usual_api = "https://discord.com/api/v10"
    library = "discord"
    codes = Codes(
        code_field="code",
        refusals={
            **dict.fromkeys((50001, 50013), N_("Let the bot view the channel and send to it.")),
            **dict.fromkeys(
                (50007, 50278), N_("Share a server with the bot, and allow its messages.")
            ),
        },
    )
    literal = Layout(2000, escape=for_discord)
    formatted = Layout(2000, escape=MARKUP.render)

    @classmethod
    def setup(cls) -> str:
        return _(
            "1. Open https://discord.com/developers/applications and create an "
            "application.\n"
            "2. Under OAuth2, tick the scope bot, and the permissions View Channels, Send "
            "Messages, Send Messages in Threads, Attach Files and Read Message History.\n"
            "3. Open the link that it makes, and add the bot to a server of yours. Discord "
            "allows a private chat with it only then.\n"
            "4. Under Bot, press Reset Token, and copy the token."
        )

    def identify(self) -> Identity:
        me = _created(self.call(self._request("GET", "users/@me")))
        return Identity(f"@{me['username']}", f"https://discord.com/users/{me['id']}")

    async def listen(self, receiver: Receiver) -> None:
        reply = await self.poll(self._request("GET", "gateway/bot"), 0)
        gateway, me = answer_in(reply), ""
        if (logins := gateway["session_start_limit"])["remaining"] < SPARE_LOGINS:
            raise SendFailed(
                _("The bot has nearly used up the connections that Discord allows in a day."),
                retry_after=logins["reset_after"] / 1000,
            )
        # The cursor is a message's id, or the lowest that Discord could give at some time.
        cursor = int(receiver.cursor or _id_at(parsedate_to_datetime(reply.headers["Date"])))
        async with aclosing(_frames(gateway["url"], self.connection.token)) as frames:
            async for frame in frames:
                kind, data = frame.get("t"), frame.get("d") or {}
                arrivals, moved = [], None
                if kind == "READY":
                    me = data["user"]["id"]
                    arrivals = await self._missed(receiver, cursor, me)
                    moved = cursor = max([cursor, *(int(each.id) for each in arrivals)])
                elif kind == "MESSAGE_CREATE":
                    arrivals = _read_message(data, "guild_id" not in data, me)
                    if arrivals:
                        moved = cursor = max(cursor, int(data["id"]))
                elif kind == "INTERACTION_CREATE" and data["type"] == _PRESS:
                    arrivals = [_read_press(data)]
                await asyncio.wrap_future(receiver.take(arrivals, str(moved) if moved else None))
                if kind == "INTERACTION_CREATE" and arrivals:
                    await self._acknowledge(data)

    async def _missed(self, receiver: Receiver, cursor: int, me: str) -> list[Arrival]:
        """A new session is told nothing of the time before it."""
        missed: list[Arrival] = []
        for chat in receiver.chats:
            after = cursor
            while page := await self._history(chat, after):
                missed += [each for data in page for each in _read_message(data, chat.private, me)]
                after = max(int(data["id"]) for data in page)
        return sorted(missed, key=lambda arrival: int(arrival.id))

    async def _history(self, chat: Chat, after: int) -> list[Json]:
        path = f"channels/{chat.id}/messages?after={after}&limit={HISTORY_PAGE}"
        try:
            return list((await self.poll(self._request("GET", path), 0)).json())
        except SendFailed as failure:
            if failure.permanent:  # The channel is deleted, or closed to the bot.
                return []
            if failure.retry_after is None:
                raise
            await asyncio.sleep(failure.retry_after)
        return await self._history(chat, after)

    async def _acknowledge(self, press: Json) -> None:
        path = f"interactions/{press['id']}/{press['token']}/callback"
        with suppress(SendFailed):  # It only ends the button's animation.
            await self.poll(self._request("POST", path, json={"type": _PRESS_TAKEN}), 0)

    def send(self, chat: Chat, post: Post) -> str:
        nonce = sha256(post.key.encode()).hexdigest()[:25]
        once = {"nonce": nonce, "enforce_nonce": True} if post.key else {}
        return self._create(chat, json=self._content(post) | once)

    def edit(self, chat: Chat, id: str, post: Post) -> None:
        path = f"channels/{chat.id}/messages/{id}"
        _created(self.call(self._request("PATCH", path, json=self._content(post))))

    def send_file(self, chat: Chat, name: str, content: bytes) -> str:
        payload = json.dumps({"attachments": [{"id": 0, "filename": name}]})
        files = {"files[0]": (name, content)}
        return self._create(chat, data={"payload_json": payload}, files=files)

    def download(self, file: Attachment) -> bytes:
        return self.fetch(Request("GET", file.reference))

    def show_typing(self, chat: Chat) -> None:
        self.call(self._request("POST", f"channels/{chat.id}/typing"))

    def judged(self, reply: Response) -> Response:
        if reply.status_code == 401:
            raise _refused()
        return super().judged(reply)

    def _content(self, post: Post) -> Json:
        buttons = [
            {"type": _BUTTON, "style": _GREY, "label": each.label, "custom_id": each.value}
            for each in post.buttons
        ]
        rows = [
            {"type": _ROW, "components": buttons[start : start + _ROW_LENGTH]}
            for start in range(0, len(buttons), _ROW_LENGTH)
        ]
        return {"content": self.render(post), "components": rows, **_QUIET}

    def _create(self, chat: Chat, **body: Any) -> str:
        request = self._request("POST", f"channels/{chat.id}/messages", **body)
        return str(_created(self.call(request))["id"])

    def _request(self, method: str, path: str, **body: Any) -> Request:
        token = self.connection.token
        headers = {"Authorization": f"Bot {token}", "User-Agent": "DiscordBot (wakeful, 1)"}
        return Request(method, f"{self.api}/{path}", headers=headers, **body)


async def _frames(url: str, token: str) -> AsyncGenerator[Json, None]:
    """The frames of one session, in order, with the answers to its heartbeats.

    `Client.start` would reconnect for ever in silence, and takes its addresses from globals that
    the host program shares. So this drives the library's socket itself.
    """
    import aiohttp
    import discord
    from aiohttp_socks import ProxyConnectionError, ProxyError, ProxyTimeoutError
    from discord.gateway import DiscordWebSocket, ReconnectWebSocket
    from yarl import URL

    frames: list[Json] = []

    class Client(discord.Client):
        def dispatch(self, event: str, /, *args: Any, **_: Any) -> None:
            if event == "socket_raw_receive":
                frames.append(json.loads(args[0]))

    # It warns once that it lacks the libraries for voice.
    discord.VoiceClient.warn_nacl = discord.VoiceClient.warn_dave = False
    intents = discord.Intents(guilds=True, messages=True)
    async with (
        aiohttp.ClientSession(connector=connector_for("Discord", url)) as session,
        Client(intents=intents, enable_debug_events=True) as client,
    ):
        client._connection.parsers.clear()
        client.http.token = token
        client.http.ws_connect = partial(session.ws_connect, max_msg_size=0)  # type: ignore[method-assign]
        socket = None
        try:
            async with asyncio.timeout(CONNECT_SECONDS):
                socket = await DiscordWebSocket.from_client(client, initial=True, gateway=URL(url))
            while True:
                await socket.poll_event()
                while frames:
                    yield frames.pop(0)
        except ReconnectWebSocket:
            return
        except discord.ConnectionClosed as closed:
            if closed.code == _BAD_TOKEN:
                raise _refused() from None
            raise SendFailed(
                _("Discord closed the connection with code {code}.").format(code=closed.code)
            ) from None
        except (aiohttp.ClientError, OSError, ProxyConnectionError, ProxyError, ProxyTimeoutError):
            raise unreachable("Discord", _("its WebSocket failed")) from None
        finally:
            with suppress(TimeoutError):
                async with asyncio.timeout(CLOSE_SECONDS):
                    if socket:
                        await socket.close(code=1000)


def _refused() -> SendFailed:
    return SendFailed(_("Discord refused the bot's token."), permanent=True, of_channel=True)


def _created(reply: Response) -> Json:
    if "id" not in (answer := answer_in(reply)):
        raise SendFailed(
            _("The reply was not Discord's own. A proxy or a login page may be in the way."),
            uncertain=True,
        )
    return answer


def _id_at(time: datetime) -> int:
    return (int(time.timestamp() * 1000) - _EPOCH_MS) << 22


def _read_press(press: Json) -> Arrival:
    user = press.get("member", press)["user"]
    return Arrival(
        id=f"press:{press['id']}",
        sender=user["id"],
        sender_name=user.get("global_name") or user["username"],
        chat=Chat(press["channel_id"], private="guild_id" not in press),
        sent=datetime.now(UTC),
        press=press["data"]["custom_id"],
        language=press.get("locale"),
    )


def _read_message(message: Json, private: bool, me: str) -> list[Arrival]:
    """A thread is a channel of its own."""
    author, replied = message["author"], message.get("referenced_message") or {}
    to_me = replied.get("author", {}).get("id") == me
    addressed = to_me or any(user["id"] == me for user in message.get("mentions", []))
    if author.get("bot") or message["type"] not in _WRITTEN or not (private or addressed):
        return []
    text = re.sub(f"<@!?{me}>", "", message["content"]).strip()
    quote = r"(?m)^>>> ((?s:.*))|^> (.*)\n?"
    forwarded = [each["message"] for each in message.get("message_snapshots", [])]
    quotes = [
        *map("".join, re.findall(quote, text)),
        *(each.get("content") for each in (*forwarded, {} if to_me else replied)),
    ]
    files = tuple(
        Attachment(file["filename"], file["url"], file["size"])
        for each in (message, *forwarded)
        for file in each.get("attachments", [])
    )
    spoken = message.get("flags", 0) & _VOICE
    empty = not (message["content"] or any(quotes) or files)
    arrival = Arrival(
        id=message["id"],
        sender=author["id"],
        sender_name=author.get("global_name") or author["username"],
        chat=Chat(message["channel_id"], private=private),
        sent=datetime.fromisoformat(message["timestamp"]),
        text=re.sub(quote, "", text).strip(),
        addressed=addressed,
        quoted="\n".join(filter(None, quotes)),
        reply_to=replied["id"] if to_me else None,
        files=() if spoken else files,
        unreadable="voice" if spoken else "other" if empty else None,
    )
    return [arrival]
