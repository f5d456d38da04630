"""Telegram, through the Bot API's long polling: https://core.telegram.org/bots/api"""

import asyncio
import re
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from httpx2 import Request, Response

from wakeful.channels.bots.bot import Bot, BotInUse, Identity, Receiver
from wakeful.channels.client import post as json_request
from wakeful.channels.escaping import for_telegram
from wakeful.channels.failure import SendFailed
from wakeful.channels.layout import Layout
from wakeful.channels.replies import answer_in
from wakeful.channels.telegram_html import MARKUP
from wakeful.core.chats import Arrival, Attachment, Chat, Post
from wakeful.language import N_, _

POLL_SECONDS = 30
QUICK_POLL_REST = 0.2
"""A server that does not hold a poll is not asked again at once."""

_WANTED = ("message", "callback_query")
_SPOKEN = ("voice", "audio", "video_note")
_UNREADABLE = ("video", "animation", "sticker", "location", "contact", "poll", "dice", "story")

Json = dict[str, Any]


class Telegram(Bot):
    title = "Telegram"
    credentials = (("token", N_("the bot's token")),)
    usual_api = "https://api.telegram.org"
    literal = Layout(4096, escape=for_telegram)
    formatted = Layout(4096, escape=MARKUP.render)

    @classmethod
    def setup(cls) -> str:
        return _(
            "1. In Telegram, open https://t.me/BotFather and send /newbot.\n"
            "2. Give the bot a name, and copy the token that BotFather sends.\n"
            "Make a new bot for wakeful: two programs cannot share one."
        )

    def identify(self) -> Identity:
        name = self._call("getMe", {})["username"]
        return Identity(f"@{name}", f"https://t.me/{name}?start={{code}}")

    async def listen(self, receiver: Receiver) -> None:
        me = _result(await self.poll(self._request("getMe", {}), 0))
        # Telegram forgets an update once a later offset is asked for, so the offset is not stored.
        # After a quiet week it numbers them afresh, and a stored one would skip them all.
        offset, wait = None, 0
        while True:
            query = {"offset": offset, "timeout": wait, "allowed_updates": _WANTED}
            updates = _result(await self.poll(self._request("getUpdates", query), wait))
            arrivals = [arrival for update in updates if (arrival := _read(update, me))]
            await asyncio.wrap_future(receiver.take(arrivals))
            for press in filter(None, (update.get("callback_query") for update in updates)):
                answer = self._request("answerCallbackQuery", {"callback_query_id": press["id"]})
                with suppress(SendFailed):  # It only ends the button's animation.
                    await self.poll(answer, 0)
            offset, wait = updates[-1]["update_id"] + 1 if updates else None, POLL_SECONDS
            if not updates:
                await asyncio.sleep(QUICK_POLL_REST)

    def send(self, chat: Chat, post: Post) -> str:
        return str(self._call("sendMessage", _place(chat) | self._content(post))["message_id"])

    def edit(self, chat: Chat, id: str, post: Post) -> None:
        place = {"chat_id": chat.id, "message_id": int(id)}
        self._call("editMessageText", place | self._content(post))

    def send_file(self, chat: Chat, name: str, content: bytes) -> str:
        fields = {key: str(value) for key, value in _place(chat).items() if value}
        url, files = self._url("sendDocument"), {"document": (name, content)}
        return str(_result(self.call(Request("POST", url, data=fields, files=files)))["message_id"])

    def download(self, file: Attachment) -> bytes:
        path = self._call("getFile", {"file_id": file.reference})["file_path"]
        return self.fetch(Request("GET", f"{self.api}/file/bot{self.connection.token}/{path}"))

    def show_typing(self, chat: Chat) -> None:
        self._call("sendChatAction", _place(chat) | {"action": "typing"})

    def judged(self, reply: Response) -> Response:
        if reply.status_code == 409:
            raise BotInUse(str(answer_in(reply).get("description", ""))[:200])
        return super().judged(reply)

    def _content(self, post: Post) -> Json:
        row = [{"text": each.label, "callback_data": each.value} for each in post.buttons]
        return {
            "text": self.render(post),
            "parse_mode": "HTML" if post.markdown else None,
            "link_preview_options": {"is_disabled": True},
            "reply_markup": {"inline_keyboard": [row]} if row else None,
        }

    def _url(self, method: str) -> str:
        return f"{self.api}/bot{self.connection.token}/{method}"

    def _request(self, method: str, payload: Json) -> Request:
        return json_request(self._url(method), payload)

    def _call(self, method: str, payload: Json) -> Any:
        return _result(self.call(self._request(method, payload)))


def _result(reply: Response) -> Any:
    return answer_in(reply).get("result")


def _place(chat: Chat) -> Json:
    return {"chat_id": chat.id, "message_thread_id": int(chat.thread) if chat.thread else None}


def _read(update: Json, me: Json) -> Arrival | None:
    press = update.get("callback_query")
    message = press.get("message") if press else update.get("message")
    sender = (press or message or {}).get("from")
    # One that is sent in the name of a group or a channel has no account behind it.
    if not (message and sender) or sender.get("is_bot") or (not press and "sender_chat" in message):
        return None
    # A reply in a plain group has a thread id too, which cannot be sent to.
    thread = str(message["message_thread_id"]) if message.get("is_topic_message") else ""
    chat = Chat(str(message["chat"]["id"]), thread, message["chat"].get("type") == "private")
    who: Json = {
        "sender": str(sender["id"]),
        "sender_name": sender.get("first_name", ""),
        "language": sender.get("language_code"),
        "chat": chat,
    }
    if press:
        id, now = f"press:{press['id']}", datetime.now(UTC)
        return Arrival(id=id, **who, sent=now, press=press.get("data", ""))

    text, quoted = message.get("text") or message.get("caption") or "", ""
    if "forward_origin" in message or "via_bot" in message:
        text, quoted = "", text
    replied = message.get("reply_to_message") or {}
    if "forum_topic_created" in replied:  # Every message in a topic replies to its first.
        replied = {}
    to_me = replied.get("from", {}).get("id") == me["id"]
    if not (to_me or quoted):
        quoted = (
            replied.get("text")
            or replied.get("caption")
            or message.get("quote", {}).get("text", "")
        )
    text, mentions = re.subn(rf"(?i)@{re.escape(me['username'])}\b", "", text)
    spoken, other = (any(key in message for key in keys) for keys in (_SPOKEN, _UNREADABLE))
    files = tuple(_files(message))
    if not (text or quoted or files or spoken or other or mentions):
        return None  # A notice, such as that someone has joined.
    return Arrival(
        id=f"{me['id']}:{chat.id}:{message['message_id']}",  # Each bot and chat counts from 1.
        **who,
        sent=datetime.fromtimestamp(message["date"], UTC),
        text=text.strip(),
        addressed=bool(mentions) or to_me,
        quoted=quoted,
        reply_to=str(replied["message_id"]) if to_me else None,
        files=files,
        unreadable="voice" if spoken else "other" if other else None,
    )


def _files(message: Json) -> list[Attachment]:
    """A photo comes in several sizes, the largest last."""
    found = [(file, "photo.jpg") for file in message.get("photo", [])[-1:]]
    if file := message.get("document"):
        found.append((file, file.get("file_name", "file")))
    return [Attachment(name, file["file_id"], file.get("file_size")) for file, name in found]
