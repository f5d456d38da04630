"""Slack, through Socket Mode: https://docs.slack.dev/apis/events-api/using-socket-mode

Slack gives up on an event after some minutes, and may give it to a connection that is dead.
So the socket only makes messages quick. The chats' history is what makes sure of them.
"""

import asyncio
import html
import re
import time
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import TYPE_CHECKING

from httpx2 import URL, Request, Response

from wakeful.channels.bots.bot import Bot, BotInUse, Identity, Receiver
from wakeful.channels.bots.slack_blocks import MARKUP, Json, rich_text, without_marks
from wakeful.channels.bots.slack_manifest import SCOPES, creation_link
from wakeful.channels.client import post as json_request
from wakeful.channels.escaping import for_slack
from wakeful.channels.failure import SendFailed
from wakeful.channels.layout import Layout
from wakeful.channels.replies import Codes, answer_in
from wakeful.core.chats import Arrival, Attachment, Button, Chat, Connection, Post
from wakeful.journal import log
from wakeful.language import N_, _

if TYPE_CHECKING:
    from wakeful.channels.bots.slack_socket import Socket

HISTORY_SECONDS = 60
"""How often the history is read while the socket is open."""
HISTORY_LAG = 5
"""Seconds of history that are read again, since a message may show there late."""
SHARED_SECONDS = 180
"""Slack counts a dead connection for a while, so a second one is reported only after this long."""
NOTIFICATION_LENGTH = 300

_REFUSED_TOKEN = r"invalid_auth|not_authed|token_|account_inactive|not_allowed_token_type"
_GONE = r"\w+_not_found|not_in_channel|is_archived"
_REFUSALS = (
    rf"{_REFUSED_TOKEN}|{_GONE}|invalid_|missing_|no_permission|restricted_action|msg_\w*too_long"
    r"|cant_update_message|messages_tab_disabled|file_upload"
    r"|\w*access_denied|team_access_not_granted|method_not_supported"
)
_WRITTEN = (None, "file_share", "thread_broadcast", "me_message")
"""The other subtypes are edits, and notices such as that someone has joined."""


class ChatGone(SendFailed):
    """The chat or the message is deleted, or the bot was removed from it."""


class Slack(Bot):
    title = "Slack"
    credentials = (
        ("token", N_("the Bot User OAuth Token (xoxb-…)")),
        ("app_token", N_("the app-level token (xapp-…)")),
    )
    usual_api = "https://slack.com/api"
    library = "slack_sdk"
    codes = Codes(refusal_pattern=_REFUSALS)
    literal = Layout(3000)
    formatted = Layout(3000, escape=MARKUP.render)

    def __init__(self, connection: Connection) -> None:
        super().__init__(connection)
        self._heard: dict[str, datetime] = {}
        """What has been passed on, and is still to be met in the history."""
        self._shared_since: float | None = None
        self._replies_refused = False

    @classmethod
    def setup(cls) -> str:
        return _(
            "1. Open this link, choose your workspace, and create the app:\n"
            "{link}\n"
            "2. Under Basic Information, generate an app-level token with the scope "
            "connections:write.\n"
            "3. Under Install App, install it, and copy the Bot User OAuth Token.\n"
            "Slack keeps / for its own commands, so write !stop for /stop, and so on."
        ).format(link=creation_link())

    def identify(self) -> Identity:
        app_token = self.connection.app_token or ""
        if not (self.connection.token.startswith("xoxb-") and app_token.startswith("xapp-")):
            raise _refusal(
                _("Slack's bot token starts with xoxb-, and its app-level one with xapp-.")
            )
        reply = self.call(self._form("auth.test"))
        me, granted = answer_in(reply), re.split(", *", reply.headers.get("X-OAuth-Scopes", ""))
        if missing := [scope for scope in SCOPES if scope not in granted]:
            raise _refusal(
                _(
                    "The Slack app lacks these scopes: {names}. Add them under OAuth & "
                    "Permissions, and install the app again."
                ).format(names=", ".join(missing))
            )
        self.call(self._form("apps.connections.open", app_token))
        app = answer_in(self.call(self._form("bots.info", bot=me["bot_id"])))["bot"]["app_id"]
        if re.match(rf"xapp-\d+-(?!{app}-)A\w+-", app_token):
            raise _refusal(_("The two tokens are of different Slack apps. Copy both from one app."))
        link = f"https://slack.com/app_redirect?app={app}&team={me['team_id']}"
        return Identity(f"@{me['user']}", link)

    async def listen(self, receiver: Receiver) -> None:
        from wakeful.channels.bots.slack_socket import open_socket

        me = (await self._ask("auth.test"))["user_id"]
        opened = await self.poll(self._form("apps.connections.open", self.connection.app_token), 0)
        async with open_socket(answer_in(opened)["url"]) as socket:
            await self._follow(socket, receiver, me)

    async def _follow(self, socket: "Socket", receiver: Receiver, me: str) -> None:
        read_at, shared_until = time.monotonic(), float("inf")
        while (frame := await socket.next_frame()) is not None:
            if frame.get("type") == "disconnect":
                if frame.get("reason") == "link_disabled":
                    raise _refusal(_("Socket Mode is off. Turn it on in the Slack app's settings."))
                if frame.get("reason") == "too_many_websockets":
                    raise _shared()
                return
            if frame.get("type") == "hello":
                await self._catch_up(receiver, me, old_threads=True)
                shared_until = self._note_connections(frame.get("num_connections", 1))
                if time.monotonic() >= shared_until:
                    raise _shared()
            known, arrivals = {chat.id for chat in receiver.chats}, _read_frame(frame, me)
            await self._pass_on(receiver, arrivals)
            if "envelope_id" in frame:
                with suppress(ConnectionError):  # Slack will deliver it again.
                    await socket.send_socket_mode_response({"envelope_id": frame["envelope_id"]})
            if arrivals and {chat.id for chat in receiver.chats} - known:
                # What was ignored before the pairing must not come back as the owner's word.
                await self._catch_up(receiver, me, past=arrivals[-1].sent.timestamp())
            missed = False
            if time.monotonic() >= read_at + HISTORY_SECONDS:
                missed, read_at = await self._catch_up(receiver, me), time.monotonic()
            # A new connection may hear better, and is told how many others there are.
            if (missed or time.monotonic() >= shared_until) and socket.message_queue.empty():
                return

    def _note_connections(self, count: int) -> float:
        """Returns the time from which the other connections count as another program's."""
        self._shared_since = (self._shared_since or time.monotonic()) if count > 1 else None
        return (self._shared_since or float("inf")) + SHARED_SECONDS

    async def _pass_on(self, receiver: Receiver, arrivals: list[Arrival]) -> None:
        await asyncio.wrap_future(receiver.take(arrivals))
        self._heard |= {arrival.id: arrival.sent for arrival in arrivals}

    async def _catch_up(
        self, receiver: Receiver, me: str, *, old_threads: bool = False, past: float = 0
    ) -> bool:
        """Passes on what the history has after the cursor. Returns whether any of it was new.

        The cursor moves to a little before now, and at least to `past`.
        """
        # The cursor is on Slack's clock, which stamps the messages.
        reply = await self.poll(self._form("auth.test"), 0)
        now = parsedate_to_datetime(reply.headers["Date"]).timestamp()
        since, chats = float(receiver.cursor or now), receiver.chats
        found: dict[str, Arrival] = {}
        for channel, private in {chat.id: chat.private for chat in chats}.items():
            threads = {chat.thread for chat in chats if chat.id == channel and old_threads} - {""}
            for message in await self._history(receiver, channel, threads, since):
                if arrival := _read_message(message, channel, private, me):
                    found[arrival.id] = arrival
        missed = [arrival for id, arrival in found.items() if id not in self._heard]
        cursor = max(since, now - HISTORY_LAG, past)
        missed.sort(key=lambda arrival: arrival.sent)
        await asyncio.wrap_future(receiver.take(missed, f"{cursor:.6f}"))
        heard = self._heard | {arrival.id: arrival.sent for arrival in missed}
        self._heard = {id: sent for id, sent in heard.items() if sent.timestamp() >= cursor}
        return bool(missed)

    async def _history(
        self, receiver: Receiver, channel: str, threads: set[str], since: float
    ) -> list[Json]:
        """Replies are listed apart, so a page of older messages is read to find their threads."""
        messages: list[Json] = []
        async with aclosing(self._pages("conversations.history", channel=channel)) as pages:
            async for page in pages:
                messages += page
                if page and float(page[-1]["ts"]) < since:
                    break
        threads = threads - {each["ts"] for each in messages}
        threads |= {each["ts"] for each in messages if float(each.get("latest_reply", 0)) > since}
        for thread in threads:
            messages += await self._replies(channel, thread, since)
            receiver.take()  # Under a rate limit, many threads take minutes.
        return [message for message in messages if float(message["ts"]) > since]

    async def _replies(self, channel: str, thread: str, since: float) -> list[Json]:
        """Nothing if the bot may not read the thread. The socket still brings its new replies."""
        pages = self._pages(
            "conversations.replies", channel=channel, ts=thread, oldest=f"{since:.6f}"
        )
        try:
            return [message async for page in pages for message in page]
        except SendFailed as failure:
            if not failure.permanent:
                raise
        await self._ask("auth.test")  # If the token is revoked, the cursor must stay where it is.
        if not self._replies_refused:
            self._replies_refused = True
            log.warning(
                "Slack does not let the bot read earlier replies in %s. Replies that are written "
                "in its threads while wakeful is not connected may be missed.",
                channel,
            )
        return []

    async def _pages(self, method: str, **fields: str) -> AsyncGenerator[list[Json], None]:
        with suppress(ChatGone):
            while True:
                answer = await self._ask(method, limit="200", **fields)
                yield answer["messages"]
                fields["cursor"] = answer.get("response_metadata", {}).get("next_cursor")
                if not fields["cursor"]:
                    return

    async def _ask(self, method: str, **fields: str) -> Json:
        """Waits out a rate limit once, because starting afresh would only meet it again."""
        try:
            return answer_in(await self.poll(self._form(method, **fields), 0))
        except SendFailed as failure:
            if failure.retry_after is None:
                raise
            await asyncio.sleep(failure.retry_after)
        return answer_in(await self.poll(self._form(method, **fields), 0))

    def send(self, chat: Chat, post: Post) -> str:
        place = {"channel": chat.id, "thread_ts": chat.thread or None}
        return str(self._write("chat.postMessage", place | self._content(post))["ts"])

    def edit(self, chat: Chat, id: str, post: Post) -> None:
        self._write("chat.update", {"channel": chat.id, "ts": id} | self._content(post))

    def send_file(self, chat: Chat, name: str, content: bytes) -> str:
        request = self._form("files.getUploadURLExternal", filename=name, length=str(len(content)))
        upload = answer_in(self.call(request))
        self.call(Request("POST", upload["upload_url"], content=content))
        place = {"channel_id": chat.id, "thread_ts": chat.thread or None}
        self._write("files.completeUploadExternal", place | {"files": [{"id": upload["file_id"]}]})
        return str(upload["file_id"])

    def download(self, file: Attachment) -> bytes:
        url, api = URL(file.reference), URL(self.api)
        if url.scheme != api.scheme or url.netloc not in (api.netloc, b"files." + api.netloc):
            raise SendFailed(_("The file is not kept by Slack."), permanent=True)
        return self.fetch(Request("GET", url, headers=self._bearer()))

    def language_of(self, account: str) -> str | None:
        reply = self.call(self._form("users.info", user=account, include_locale="true"))
        locale: str | None = answer_in(reply).get("user", {}).get("locale")
        return locale

    def judged(self, reply: Response) -> Response:
        answer = answer_in(reply)
        error = str(answer.get("error"))
        if re.match(_REFUSED_TOKEN, error):
            if reply.url.path.endswith("connections.open"):
                raise _refusal(
                    _("Slack refused the app-level token ({error}).").format(error=error)
                )
            raise _refusal(_("Slack refused the bot token ({error}).").format(error=error))
        if re.match(_GONE, error):
            raise ChatGone(
                _("Slack answered with an error: {error}.").format(error=error), permanent=True
            )
        super().judged(reply)
        # Only the address for an upload answers in plain text.
        if str(reply.request.url).startswith(self.api) and not answer.get("ok"):
            raise SendFailed(
                _("The reply was not Slack's own. A proxy or a login page may be in the way."),
                uncertain=True,
            )
        return reply

    def _content(self, post: Post) -> Json:
        marked = self.render(post)
        buttons = [_button(each) for each in post.buttons]
        actions = [{"type": "actions", "elements": buttons}] if buttons else []
        return {
            "blocks": [rich_text(marked), *actions],
            "text": for_slack(without_marks(marked)[:NOTIFICATION_LENGTH]),
            "parse": "none",
            **dict.fromkeys(("mrkdwn", "unfurl_links", "unfurl_media"), False),
        }

    def _bearer(self, token: str | None = None) -> dict[str, str]:
        return {"Authorization": f"Bearer {token or self.connection.token}"}

    def _form(self, method: str, token: str | None = None, /, **fields: str) -> Request:
        """The methods that only read take no JSON."""
        return Request("POST", f"{self.api}/{method}", data=fields, headers=self._bearer(token))

    def _write(self, method: str, payload: Json) -> Json:
        request = json_request(f"{self.api}/{method}", payload, headers=self._bearer())
        return answer_in(self.call(request))


def _button(button: Button) -> Json:
    label = {"type": "plain_text", "text": button.label}
    return {"type": "button", "text": label, "value": button.value}


def _refusal(message: str) -> SendFailed:
    return SendFailed(message, permanent=True, of_channel=True)


def _shared() -> BotInUse:
    return BotInUse(_("Slack reports more than one connection for this app."))


def _read_frame(frame: Json, me: str) -> list[Arrival]:
    payload = frame.get("payload") or {}
    if payload.get("type") == "block_actions" and "channel" in payload:
        return [_read_press(payload, action) for action in payload["actions"]]
    event = payload.get("event") or {}
    if event.get("type") != "message":
        return []
    arrival = _read_message(event, event["channel"], event.get("channel_type") == "im", me)
    return [arrival] if arrival else []


def _read_press(payload: Json, action: Json) -> Arrival:
    user, channel = payload["user"], payload["channel"]["id"]
    return Arrival(
        id=f"press:{channel}:{user['id']}:{action['action_ts']}",
        sender=user["id"],
        sender_name=user.get("username", ""),
        chat=Chat(channel, _thread(payload.get("message", {})), channel.startswith("D")),
        sent=datetime.fromtimestamp(float(action["action_ts"]), UTC),
        press=action.get("value", ""),
    )


def _read_message(message: Json, channel: str, private: bool, me: str) -> Arrival | None:
    sender = message.get("user", me)
    if sender in (me, "USLACKBOT") or "bot_id" in message or message.get("subtype") not in _WRITTEN:
        return None
    text, mentions = re.subn(rf"<@{me}(\|[^>]*)?>", "", message.get("text", ""))
    quote_line = r"(?m)^&gt; ?(.*)\n?"
    quotes = re.findall(quote_line, text) + [
        each.get("text", "")
        for each in message.get("attachments", [])
        if each.get("is_share") or each.get("is_msg_unfurl")
    ]
    thread = _thread(message)
    to_me = bool(thread) and message.get("parent_user_id") == me
    given = message.get("files", [])
    spoken = any(file.get("subtype") == "slack_audio" for file in given)
    files = tuple(
        Attachment(file.get("name") or "file", file["url_private"], file.get("size"))
        for file in given
        if "url_private" in file and not (spoken or file.get("is_external"))
    )
    return Arrival(
        id=f"{channel}:{message['ts']}",
        sender=sender,
        sender_name=message.get("user_profile", {}).get("real_name", ""),
        chat=Chat(channel, thread, private),
        sent=datetime.fromtimestamp(float(message["ts"]), UTC),
        text=re.sub("^!(?=[a-z])", "/", _as_typed(re.sub(quote_line, "", text))),
        addressed=bool(mentions) or to_me,
        quoted=_as_typed("\n".join(quotes)),
        reply_to=thread if to_me else None,
        files=files,
        unreadable="voice" if spoken else "other" if len(files) < len(given) else None,
    )


def _thread(message: Json) -> str:
    """A message that has replies names itself as its thread, and is not in it."""
    thread: str = message.get("thread_ts", "")
    return "" if thread == message.get("ts") else thread


def _as_typed(text: str) -> str:
    """Undoes Slack's marks for links and names, and its escapes."""

    def undo(found: re.Match[str]) -> str:
        target, _, label = found[1].partition("|")
        if target[0] in "@#!":
            return ("#" if target[0] == "#" else "@") + (label.lstrip("@") or target[1:])
        if label and label not in (target, re.sub(r"^\w+:/*", "", target)):
            return f"{label} ({target})"
        return label or target

    return html.unescape(re.sub(r"<([^<>|][^<>]*)>", undo, text)).strip()
