"""A stand-in for Slack, written from these pages under https://docs.slack.dev:

/apis/events-api/using-socket-mode, /reference/methods/chat.postMessage, chat.update,
conversations.history and conversations.replies, /reference/block-kit/blocks/rich-text-block,
/messaging/formatting-message-text and /messaging/working-with-files.
"""

import html
import json
import re
import time
from itertools import count
from unittest.mock import patch

from aiohttp import WSMsgType, web

from tests.bots.socket_server import SocketServer, on_loop
from tests.bots.stand_in import Shown

TOKEN, APP_TOKEN = "xoxb-1111-2222-bottokenbottoken", "xapp-1-A0WAKEFUL-3333-apptokenapptoken"
BOT = "U0BOT"
USERS = {"owner": "U0OWNER", "stranger": "U0STRANGER"}
CHANNELS = {"private": "D0OWNER", "stranger": "D0STRANGER", "group": "C0GROUP", "thread": "C0GROUP"}
THREAD = "1600000000.000100"
PAGE = 5
"""Slack may return fewer messages than were asked for."""


class Refusal(Exception):
    pass


def require(condition, error):
    if not condition:
        raise Refusal(error)


class SlackServer(SocketServer):
    app = "slack"
    lacks = frozenset({"typing"})

    def __init__(self):
        super().__init__()
        self.scopes = (
            "chat:write,files:read,files:write,users:read,"
            "im:history,mpim:history,channels:history,groups:history"
        )
        self.history = {channel: {} for channel in CHANNELS.values()}
        self.history["C0GROUP"][THREAD] = {"user": USERS["stranger"], "text": "Plans", "ts": THREAD}
        self.pending = {}
        """The envelopes that Slack would try again."""
        self.deaf = False
        """Whether events go to a connection that is dead."""
        self.others = 0
        self.rate_limited = set()
        """The methods whose next call is answered with 429."""
        self.refuses_replies = None
        """The error with which the threads of a channel are refused."""
        self.files, self.tickets, self.numbers, self.latest = {}, set(), count(1), 0
        # A test cannot wait the minutes for which a second connection is tolerated.
        self._impatience = patch("wakeful.channels.bots.slack.SHARED_SECONDS", 0)

    def __exit__(self, *error):
        self._impatience.stop()
        super().__exit__(*error)

    @property
    def options(self):
        return {"token": TOKEN, "app_token": APP_TOKEN, "api": f"{self.url}/api"}

    @property
    def unacknowledged(self):
        return len(self.pending)

    def routes(self):
        return [
            web.post("/api/{method}", self._api),
            web.get("/link", self._link),
            web.post("/upload/{id}", self._upload),
            web.get("/files/{id}", self._download),
        ]

    # The people

    def publish(self, draft):
        channel = CHANNELS[draft.chat]
        # Slack's client takes a leading slash for a command of its own.
        text = html.escape(re.sub("^/(?=[a-z])", "!", draft.text), quote=False)
        text = re.sub(r"https?://\S+", r"<\g<0>>", text)
        fields = {"text": f"<@{BOT}> {text}" if draft.mention else text}
        if draft.reply_to:
            fields["thread_ts"] = self.history[channel][draft.reply_to.id].get(
                "thread_ts", draft.reply_to.id
            )
        elif draft.chat == "thread":
            fields["thread_ts"] = THREAD
        if draft.forwarded:
            fields["attachments"] = [
                {"is_share": True, "text": html.escape(draft.forwarded, False)}
            ]
        if draft.file or draft.voice:
            id, (name, content) = f"F{next(self.numbers)}", draft.file or ("audio_message.m4a", b"")
            self.files[id] = name, content
            kept = {"name": name, "size": len(content), "url_private": f"{self.url}/files/{id}"}
            kept |= {"subtype": "slack_audio"} if draft.voice else {}
            fields |= {"subtype": "file_share", "files": [kept]}
        return self.happen(channel, user=USERS[draft.sender], ts=self._stamp(draft.sent), **fields)

    @on_loop
    async def happen(self, channel="D0OWNER", **fields):
        """A message event with any fields."""
        return await self._publish(channel, fields)

    def press(self, shown, value, *, sender="owner"):
        channel = CHANNELS[shown.chat]
        payload = {
            "type": "block_actions",
            "user": {"id": USERS[sender], "username": "sam"},
            "channel": {"id": channel},
            "message": self.history[channel][shown.id],
            "actions": [{"type": "button", "value": value, "action_ts": self._stamp()}],
        }
        written = {"type": "interactive", "payload": payload}
        self.deliver_again(written)
        return written

    @on_loop
    async def deliver_again(self, written):
        await self._deliver(written)

    def give_up(self):
        """The minutes pass in which Slack tries an event again."""
        self.pending.clear()

    @on_loop
    async def disconnect(self, reason):
        for socket in list(self.sockets):
            await socket.send_json({"type": "disconnect", "reason": reason})

    def share(self, shared=True):
        self.others = int(shared)
        if shared:
            self._impatience.start()
            self.disconnect("refresh_requested")  # Only a new connection is told the count.

    # Socket Mode

    async def _link(self, request):
        self.tickets.remove(request.query["ticket"])
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        number = len(self.sockets) + len(self.stalled) + self.others + 1
        await socket.send_json({"type": "hello", "num_connections": number})
        self.sockets[socket] = request.transport
        self.connections += 1
        try:
            for envelope in list(self.pending.values()):
                await socket.send_json(envelope)
            async for frame in socket:
                if frame.type == WSMsgType.TEXT:
                    self.pending.pop(frame.json()["envelope_id"], None)
        finally:
            self.sockets.pop(socket, None)
        return socket

    async def _deliver(self, written):
        if self.deaf:
            return
        envelope = written | {"envelope_id": f"envelope-{next(self.numbers)}"}
        self.pending[envelope["envelope_id"]] = envelope
        for socket in list(self.sockets)[-1:]:
            if not self.sockets[socket].is_closing():
                await socket.send_json(envelope)

    async def _publish(self, channel, fields):
        message = {"type": "message", "ts": self._stamp()} | fields
        if parent := self.history[channel].get(message.get("thread_ts")):
            message["parent_user_id"] = parent["user"]
            parent |= {"thread_ts": parent["ts"], "latest_reply": message["ts"]}
        if not message.get("hidden"):
            self.history[channel][message["ts"]] = message
        place = {"channel": channel, "channel_type": "im" if channel[0] == "D" else "channel"}
        written = {"type": "events_api", "payload": {"event": message | place}}
        await self._deliver(written)
        return written

    def _stamp(self, sent=None):
        if sent:
            return f"{int(sent.timestamp())}.{next(self.numbers):06}"
        self.latest = max(time.time(), self.latest + 1e-5)
        return f"{self.latest:.6f}"

    # The Web API

    async def _api(self, request):
        method = request.match_info["method"]
        if method in self.rate_limited:
            self.rate_limited.remove(method)
            answer = {"ok": False, "error": "ratelimited"}
            return web.json_response(answer, status=429, headers={"Retry-After": "0"})
        if method == "chat.postMessage" and self.failing_sends:
            self.failing_sends -= 1
            return web.Response(status=503)
        takes_json = method.startswith(("chat.", "files.complete"))
        as_json = takes_json and request.content_type == "application/json"
        given = await request.json() if as_json else dict(await request.post())
        token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        try:
            require(token in (TOKEN, APP_TOKEN), "invalid_auth")
            require(not self.revoked, "token_revoked")
            require((token == APP_TOKEN) == method.startswith("apps."), "not_allowed_token_type")
            channel = given.get("channel") or given.get("channel_id")
            require(not channel or channel in self.history, "channel_not_found")
            answer = {"ok": True} | await self._answer(method, channel, given)
        except Refusal as refusal:
            answer = {"ok": False, "error": str(refusal)}
        return web.json_response(answer, headers={"X-OAuth-Scopes": self.scopes})

    async def _answer(self, method, channel, given):
        match method:
            case "auth.test":
                return {"user": "wakeful", "user_id": BOT, "bot_id": "B0BOT", "team_id": "T0TEAM"}
            case "users.info":
                locale = {"locale": self.language} if given.get("include_locale") else {}
                return {"user": {"id": given["user"], **locale}}
            case "bots.info":
                return {"bot": {"id": given["bot"], "app_id": "A0WAKEFUL"}}
            case "apps.connections.open":
                self.tickets.add(ticket := f"ticket-{next(self.numbers)}")
                return {"url": f"ws{self.url[4:]}/link?ticket={ticket}"}
            case "chat.postMessage":
                return {"ts": await self._post(channel, given, **_drawn(given))}
            case "chat.update":
                require(given["ts"] in self.history[channel], "message_not_found")
                vars(next(s for s in self.shown if s.id == given["ts"])).update(_drawn(given))
                edit = {"subtype": "message_changed", "hidden": True, "message": {"user": BOT}}
                await self._publish(channel, edit)
                return {}
            case "conversations.history":
                messages = self.history[channel].values()
                tops = [each for each in messages if each.get("thread_ts") in (None, each["ts"])]
                return _page(sorted(tops, key=lambda each: -float(each["ts"])), given)
            case "conversations.replies":
                self.revoked = self.refuses_replies == "token_revoked"
                require(channel[0] == "D" or not self.refuses_replies, self.refuses_replies)
                require(given["ts"] in self.history[channel], "thread_not_found")
                messages = self.history[channel].values()
                return _page([m for m in messages if m.get("thread_ts") == given["ts"]], given)
            case "files.getUploadURLExternal":
                require(int(given["length"]), "missing_argument")
                self.files[id := f"F{next(self.numbers)}"] = given["filename"], None
                return {"file_id": id, "upload_url": f"{self.url}/upload/{id}"}
            case "files.completeUploadExternal":
                await self._post(channel, given, file=self.files[given["files"][0]["id"]])
                return {}
        raise Refusal("unknown_method")

    async def _post(self, channel, given, **drawn):
        ts, thread = self._stamp(), given.get("thread_ts")
        chat = "thread" if thread == THREAD else next(k for k in CHANNELS if CHANNELS[k] == channel)
        message = {"user": BOT, "bot_id": "B0BOT", "ts": ts, "text": given.get("text", "")}
        await self._publish(channel, message | ({"thread_ts": thread} if thread else {}))
        self.blocks = given.get("blocks")
        self.shown.append(Shown(ts, chat, **drawn))
        return ts

    async def _upload(self, request):
        id, content = request.match_info["id"], await request.read()
        self.files[id] = self.files[id][0], content
        return web.Response(text=f"OK - {len(content)}")

    async def _download(self, request):
        if request.headers.get("Authorization") != f"Bearer {TOKEN}":
            return web.Response(text="<html>Sign in to Slack</html>", content_type="text/html")
        return web.Response(body=self.files[request.match_info["id"]][1])


def _page(messages, given):
    messages = [each for each in messages if float(each["ts"]) > float(given.get("oldest", 0))]
    start = int(given.get("cursor", 0))
    following = str(start + PAGE) if messages[start + PAGE :] else ""
    return {"messages": messages[start:][:PAGE], "response_metadata": {"next_cursor": following}}


def _drawn(given):
    """What a message shows. With blocks, its `text` is only for the notification."""
    require(len(given["text"]) <= 4000, "msg_too_long")
    lines, bold, buttons, pings = [], [], {}, bool(re.search("<[@!]", given["text"]))
    for block in given["blocks"]:
        require(block["type"] in ("rich_text", "actions") and block["elements"], "invalid_blocks")
        for part in block["elements"]:
            if part["type"] == "button":
                require(0 < len(part["text"]["text"]) <= 75 and part["value"], "invalid_blocks")
                buttons[part["text"]["text"]] = part["value"]
                continue
            spans = part["elements"]
            require(spans and all(span.get("text") for span in spans), "invalid_blocks")
            pings |= any(span["type"] not in ("text", "link") for span in spans)
            bold += [span["text"] for span in spans if span.get("style", {}).get("bold")]
            lines.append("".join(span["text"] for span in spans))
    require(len("".join(lines)) <= 12_000, "msg_blocks_too_long")
    unfurls = given.get("unfurl_links", True) or given.get("unfurl_media", True)
    previews = unfurls and "http" in json.dumps(given)
    text = "\n".join(lines)
    return {"text": text, "bold": bold, "buttons": buttons, "pings": pings, "previews": previews}
