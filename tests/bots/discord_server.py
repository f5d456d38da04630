"""A stand-in for Discord, written from these pages under https://docs.discord.com/developers:

/events/gateway, /resources/message, /interactions/receiving-and-responding, /reference and
/topics/opcodes-and-status-codes.
"""

import json
import re
import time
from datetime import UTC, datetime

from aiohttp import WSMsgType, web

from tests.bots.socket_server import SocketServer, on_loop
from tests.bots.stand_in import Shown

TOKEN = "MTAw.stand-in.bottokenbottoken"
BOT = {"id": "100", "username": "wakeful", "bot": True}
USERS = {
    "owner": {"id": "101", "username": "sam", "global_name": "Sam"},
    "stranger": {"id": "102", "username": "sam_", "global_name": "Sam"},
}
CHANNELS = {"private": "201", "stranger": "202", "group": "203", "thread": "204"}
IN_SERVER = ("203", "204")
PRIVILEGED_INTENTS = 1 << 1 | 1 << 8 | 1 << 15
MESSAGE_INTENTS = 1 << 9 | 1 << 12
PAGE = 5
"""Fewer than Discord's hundred, so that a test needs few messages to fill one."""


def refusal(status, code, message):
    return web.json_response({"code": code, "message": message}, status=status)


class DiscordServer(SocketServer):
    app = "discord"
    lacks = frozenset({"sharing"})
    unacknowledged = 0

    def __init__(self):
        super().__init__()
        self.history = {channel: {} for channel in CHANNELS.values()}
        self.logins_left, self.heartbeat_ms = 1000, 41_250
        self.answered_presses = []
        self.files, self.nonces, self.latest, self.sequence = {}, {}, 0, 0

    @property
    def options(self):
        return {"token": TOKEN, "api": f"{self.url}/api/v10"}

    def routes(self):
        return [
            web.route("*", "/api/v10/{path:.*}", self._api),
            web.get("/gateway", self._gateway),
            web.get("/attachments/{id}", self._download),
        ]

    # The people

    def publish(self, draft):
        channel = CHANNELS[draft.chat]
        fields = {
            "author": USERS[draft.sender],
            "content": f"<@100> {draft.text}" if draft.mention else draft.text,
        }
        fields["mentions"] = [BOT] if draft.mention or draft.reply_to else []
        if draft.reply_to:
            fields |= {"type": 19, "referenced_message": self.history[channel][draft.reply_to.id]}
        if draft.forwarded:
            fields["message_snapshots"] = [{"message": {"content": draft.forwarded}}]
        if draft.file or draft.voice:
            id, (name, content) = self._id(), draft.file or ("voice-message.ogg", b"")
            self.files[id] = content
            kept = {"filename": name, "size": len(content), "url": f"{self.url}/attachments/{id}"}
            fields |= {"attachments": [kept], "flags": draft.voice << 13}
        if draft.sent:
            fields["timestamp"] = draft.sent.isoformat()
        if channel in IN_SERVER and not fields["mentions"]:  # That takes a privileged intent.
            fields |= {"content": "", "attachments": []}
        return self.happen(channel, **fields)

    @on_loop
    async def happen(self, channel="201", **fields):
        """A message with any fields."""
        return await self._publish(channel, fields)

    def press(self, shown, value, *, sender="owner"):
        channel, user = CHANNELS[shown.chat], {"user": USERS[sender]}
        who = {"guild_id": "300", "member": user} if channel in IN_SERVER else user
        press = {"id": self._id(), "type": 3, "token": "press-token", "channel_id": channel}
        press["locale"] = self.language
        written = "INTERACTION_CREATE", press | who | {"data": {"custom_id": value}}
        self.deliver_again(written)
        return written

    @on_loop
    async def deliver_again(self, written):
        await self._dispatch(*written)

    @on_loop
    async def close_with(self, code):
        for socket in list(self.sockets):
            await socket.close(code=code)

    # The Gateway

    async def _gateway(self, request):
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        await socket.send_json({"op": 10, "d": {"heartbeat_interval": self.heartbeat_ms}})
        try:
            async for frame in socket:
                if frame.type == WSMsgType.TEXT and frame.json()["op"] == 1:
                    await socket.send_json({"op": 11})
                elif frame.type == WSMsgType.TEXT and frame.json()["op"] == 2:
                    await self._identify(socket, request.transport, frame.json()["d"])
        finally:
            self.sockets.pop(socket, None)
        return socket

    async def _identify(self, socket, transport, given):
        if given["token"] != TOKEN or self.revoked:
            await socket.close(code=4004)
        elif given["intents"] & PRIVILEGED_INTENTS:
            await socket.close(code=4014)
        elif given["intents"] & MESSAGE_INTENTS == MESSAGE_INTENTS:
            ready = {"user": BOT, "session_id": "session", "resume_gateway_url": self.url}
            await socket.send_json({"op": 0, "s": 1, "t": "READY", "d": ready})
            self.sockets[socket] = transport
            self.connections, self.logins_left = self.connections + 1, self.logins_left - 1

    async def _dispatch(self, kind, data):
        self.sequence += 1
        for socket, transport in list(self.sockets.items()):
            if not transport.is_closing():
                await socket.send_json({"op": 0, "s": self.sequence, "t": kind, "d": data})

    async def _publish(self, channel, fields):
        now = datetime.now(UTC).isoformat()
        message = {"id": self._id(), "type": 0, "channel_id": channel, "timestamp": now} | fields
        self.history[channel][message["id"]] = message
        # Only the event says which server a message is in.
        written = "MESSAGE_CREATE", message | ({"guild_id": "300"} if channel in IN_SERVER else {})
        await self._dispatch(*written)
        return written

    def _id(self):
        self.latest = max((int(time.time() * 1000) - 1_420_070_400_000) << 22, self.latest) + 1
        return str(self.latest)

    # The HTTP API

    async def _api(self, request):
        if not request.headers["User-Agent"].startswith("DiscordBot ("):
            return web.Response(status=403)
        if request.headers.get("Authorization") != f"Bot {TOKEN}" or self.revoked:
            return refusal(401, 0, "401: Unauthorized")
        match request.method, *request.match_info["path"].split("/"):
            case "GET", "users", "@me":
                return web.json_response(BOT)
            case "GET", "gateway", "bot":
                limit = {"remaining": self.logins_left, "reset_after": 3_600_000}
                url = f"ws{self.url[4:]}/gateway"
                return web.json_response({"url": url, "session_start_limit": limit})
            case "POST", "interactions", id, "press-token", "callback":
                self.answered_presses.append((await request.json())["type"])
                return web.Response(status=204)
            case _, "channels", channel, *_ if channel not in self.history:
                return refusal(404, 10003, "Unknown Channel")
            case "POST", "channels", channel, "typing":
                self.typing.append(_chat(channel))
                return web.Response(status=204)
            case "GET", "channels", channel, "messages":
                after = int(request.query["after"])
                later = [each for id, each in self.history[channel].items() if int(id) > after]
                return web.json_response(later[:PAGE][::-1])
            case "POST", "channels", channel, "messages":
                return await self._create(channel, request)
            case "PATCH", "channels", channel, "messages", id:
                if not (drawn := _drawn(await request.json())):
                    return refusal(400, 50035, "Invalid Form Body")
                vars(next(shown for shown in self.shown if shown.id == id)).update(drawn)
                await self._dispatch("MESSAGE_UPDATE", self.history[channel][id])
                return web.json_response({"id": id})
        return refusal(404, 0, "404: Not Found")

    async def _create(self, channel, request):
        if self.failing_sends:
            self.failing_sends -= 1
            return web.Response(status=503)
        if request.content_type == "application/json":
            given = await request.json()
            drawn = _drawn(given)
        else:
            form = await request.post()
            given = json.loads(form["payload_json"])
            with form["files[0]"].file as file:
                drawn = {"file": (given["attachments"][0]["filename"], file.read())}
        if not drawn:
            return refusal(400, 50035, "Invalid Form Body")
        if given.get("enforce_nonce") and given["nonce"] in self.nonces:
            return web.json_response({"id": self.nonces[given["nonce"]]})
        _, sent = await self._publish(channel, {"author": BOT, "content": given.get("content", "")})
        self.nonces[given.get("nonce")] = sent["id"]
        self.shown.append(Shown(sent["id"], _chat(channel), **drawn))
        return web.json_response(sent)

    async def _download(self, request):
        if "Authorization" in request.headers:
            return web.Response(status=400)
        return web.Response(body=self.files[request.match_info["id"]])


def _chat(channel):
    return next(name for name, id in CHANNELS.items() if id == channel)


def _drawn(given):
    """What a message shows, or None if it is past a limit."""
    content, rows = given["content"], [row["components"] for row in given["components"]]
    buttons = {button["label"]: button["custom_id"] for row in rows for button in row}
    if not 0 < len(content.strip()) <= 2000 or len(given.get("nonce", "")) > 25:
        return None
    if any(len(row) > 5 for row in rows) or any(len(label) > 80 for label in buttons):
        return None
    bold = []

    def read(found):
        if found["bold"]:
            bold.append(re.sub(marks, read, found["bold"]))
            return bold[-1]
        inner = found["italic"] or found["strike"]
        return re.sub(marks, read, inner) if inner else found[found.lastgroup]

    marks = (
        r"(?s)\\(?P<escaped>[^\w\s]|_)|```\n?(?P<block>.+?)\n?```|``?(?P<code>.+?)``?"
        r"|(?P<url>https?://[^\s<]+)|\*\*(?P<bold>(?:\\.|[^\\])+?)\*\*(?!\*)"
        r"|\*(?P<italic>(?:\\.|[^\\])+?)\*|~~(?P<strike>.+?)~~"
    )
    text = re.sub(marks, read, content).replace("\u200b", "")
    allowed = given.get("allowed_mentions") != {"parse": []}
    return {
        "text": text,
        "bold": bold,
        "buttons": buttons,
        "pings": allowed and bool(re.search("@everyone|@here|<@", content)),
        "previews": "http" in content and not given.get("flags", 0) & 1 << 2,
    }
