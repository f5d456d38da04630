"""Feishu and Lark, through a custom app's long connection: https://open.feishu.cn/document"""

import asyncio
import json
import re
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import aclosing, suppress
from datetime import UTC, datetime
from importlib import import_module
from typing import TYPE_CHECKING, Any

from httpx2 import Request, Response

from wakeful.channels.bots.access_token import AccessToken, TokenRefused
from wakeful.channels.bots.bot import Bot, BotInUse, Identity, Receiver
from wakeful.channels.bots.feishu_cards import CARD_BYTES, MARKUP, Json, card, card_bytes
from wakeful.channels.bots.feishu_frames import DATA, PING_SECONDS, read_frames
from wakeful.channels.bots.sockets import open_websocket
from wakeful.channels.client import post as json_request
from wakeful.channels.failure import SendFailed
from wakeful.channels.layout import Layout
from wakeful.channels.replies import Codes, answer_in
from wakeful.core.chats import Arrival, Attachment, Chat, Connection, Post
from wakeful.language import N_, _

if TYPE_CHECKING:
    from websockets.asyncio.client import ClientConnection

OVERLAP_SECONDS = 120
"""History is read from this long before the cursor, since our clock and Feishu's differ."""
PONGS_BETWEEN_COUNTS = 30
"""Connections are counted rarely, because a free plan limits the calls in a month."""
COUNTS_TO_BE_SURE = 6
"""A connection of our own that was lost is still counted for some minutes."""

_STALE_TOKEN = (99991661, 99991663)
_CHECK_CREDENTIALS = N_(
    "Copy the App ID and App Secret again, and check whether it is Feishu or Lark."
)
_SCOPES = (
    "im:message:send_as_bot",
    "im:message:readonly",
    "im:message.p2p_msg:readonly",
    "im:message.group_at_msg:readonly",
    "im:resource",
)
_SETUP = N_("""\
1. At {console}/app, choose Create Custom App (创建企业自建应用).
2. In Add Features (添加应用能力), add Bot (机器人).
3. In Permissions & Scopes (权限管理), choose Batch import (批量导入), and paste:
   {scopes}
   They send as the bot (以应用的身份发消息), read messages (获取单聊、群组消息), receive private
   ones (读取用户发给机器人的单聊消息) and mentions (接收群聊中@机器人消息事件), and carry files
   (获取与上传图片或文件资源).
4. In Version Management & Release (版本管理与发布), publish a version.
5. Copy the App ID and App Secret from Credentials & Basic Info (凭证与基础信息).
6. The console saves this step only while wakeful is connected, so do it when you see the code.
   In Events & Callbacks (事件与回调), choose persistent connection (长连接) on both tabs. Add the
   event im.message.receive_v1 (接收消息) and the callback card.action.trigger (卡片回传交互).
   Publish another version.""")


class Feishu(Bot):
    """Sends every text as a card: only a card has buttons, and shows a link with no preview."""

    title = N_("Feishu")
    usual_api = "https://open.feishu.cn"
    credentials = (("app_id", N_("the App ID")), ("token", N_("the App Secret")))
    library = "lark_channel"
    longest_silence = 2.5 * PING_SECONDS
    literal = Layout(CARD_BYTES, card_bytes)
    formatted = Layout(CARD_BYTES, card_bytes, MARKUP.render)
    codes = Codes(
        always_json=True,
        code_field="code",
        refusals={
            **dict.fromkeys((10003, 10014, 10015, 1000040345, 1000040351), _CHECK_CREDENTIALS),
            **dict.fromkeys(
                (11205, 230006), N_("Add the Bot feature (机器人), and publish a version.")
            ),
            99991672: N_("Add the scope (权限管理), and publish a version."),
            99991401: N_("Add this computer's IP address in Security Settings (安全设置)."),
        },
        rate_limits=(11232, 11233, 230020, 99991400),
        penalty=5.0,
    )

    def __init__(self, connection: Connection) -> None:
        super().__init__(connection)
        self._token = AccessToken(self._log_in)
        self._own_ids = {connection.app_id}
        self._in_use = False

    @classmethod
    def setup(cls) -> str:
        return _(_SETUP).format(
            console=cls.usual_api, scopes=json.dumps({"scopes": {"tenant": _SCOPES}})
        )

    def identify(self) -> Identity:
        self._log_in()  # A token that is held outlasts the secret.
        me = self._call("GET", "bot/v3/info")["bot"]
        self._own_ids.add(me["open_id"])
        links = str(self.usual_api).replace("//open.", "//applink.")
        return Identity(me["app_name"], f"{links}/client/bot/open?appId={self.connection.app_id}")

    async def listen(self, receiver: Receiver) -> None:
        # The SDK's client runs on one global event loop and hides its failures, so only its frames
        # are used. It takes that loop from the thread that imports it, which must not be this one.
        frames = await asyncio.to_thread(import_module, "lark_channel.ws.pb.pbbp2_pb2")
        await asyncio.to_thread(self.identify)
        if self._in_use and await asyncio.to_thread(self._count_connections) > 0:
            raise self._shared()
        self._in_use = False
        login = {"AppID": self.connection.app_id, "AppSecret": self.connection.token}
        reply = await self.poll(json_request(f"{self.api}/callback/ws/endpoint", login), 0)
        endpoint = answer_in(reply)["data"]
        async with open_websocket(self.title, endpoint["URL"]) as socket:
            opened = int(time.time())
            missed = await asyncio.to_thread(self._missed, receiver)
            await asyncio.wrap_future(receiver.take(missed, str(opened)))
            async with aclosing(read_frames(socket, endpoint, frames.Frame)) as incoming:
                await self._follow(socket, incoming, receiver, opened)

    async def _follow(
        self, socket: "ClientConnection", frames: AsyncIterator[Any], receiver: Receiver, heard: int
    ) -> None:
        pongs = crowded = 0
        async for frame in frames:
            if frame.method == DATA:
                arrival = await asyncio.to_thread(self._read_event, json.loads(frame.payload))
                await asyncio.wrap_future(receiver.take([arrival] if arrival else []))
                frame.payload = b'{"code":200}'
                await socket.send(frame.SerializeToString())
                continue
            # The cursor is one pong behind, since a pong may be read after the computer has slept.
            await asyncio.wrap_future(receiver.take(cursor=str(heard)))
            heard = int(time.time())
            if crowded or pongs % PONGS_BETWEEN_COUNTS == 0:
                crowded = crowded + 1 if await asyncio.to_thread(self._count_connections) > 1 else 0
            pongs += 1
            if crowded == COUNTS_TO_BE_SURE:
                self._in_use = True
                raise self._shared()

    def send(self, chat: Chat, post: Post) -> str:
        return self._send(chat, "interactive", card(chat, post, self.render(post)), post.key)

    def edit(self, chat: Chat, id: str, post: Post) -> None:
        self._call(
            "PATCH", f"im/v1/messages/{id}", json={"content": card(chat, post, self.render(post))}
        )

    def send_file(self, chat: Chat, name: str, content: bytes) -> str:
        fields, files = {"file_type": "stream", "file_name": name}, {"file": (name, content)}
        key = self._call("POST", "im/v1/files", data=fields, files=files)["file_key"]
        return self._send(chat, "file", json.dumps({"file_key": key}))

    def download(self, file: Attachment) -> bytes:
        path = f"im/v1/messages/{file.reference}"
        return self._token.use(lambda token: self.fetch(self._request(token, "GET", path)))

    def judged(self, reply: Response) -> Response:
        if answer_in(reply).get("code") in _STALE_TOKEN:
            raise TokenRefused(
                _("{app} refused the access token.").format(app=self.title), of_channel=True
            )
        return super().judged(reply)

    def _log_in(self) -> tuple[str, float]:
        url = f"{self.api}/open-apis/auth/v3/tenant_access_token/internal"
        login = {"app_id": self.connection.app_id, "app_secret": self.connection.token}
        answer = answer_in(self.call(json_request(url, login)))
        return answer["tenant_access_token"], answer["expire"]

    def _request(self, token: str, method: str, path: str, **content: Any) -> Request:
        headers = {"Authorization": f"Bearer {token}"}
        return Request(method, f"{self.api}/open-apis/{path}", headers=headers, **content)

    def _call(self, method: str, path: str, **content: Any) -> Any:
        answer = answer_in(
            self._token.use(lambda token: self.call(self._request(token, method, path, **content)))
        )
        return answer.get("data", answer)

    def _send(self, chat: Chat, kind: str, content: str, key: str = "") -> str:
        message: Json = {"msg_type": kind, "content": content} | ({"uuid": key} if key else {})
        if chat.thread:
            path, place = f"im/v1/messages/{chat.thread}/reply", {"reply_in_thread": True}
            return str(self._call("POST", path, json=message | place)["message_id"])
        path = "im/v1/messages?receive_id_type=chat_id"
        return str(self._call("POST", path, json=message | {"receive_id": chat.id})["message_id"])

    def _count_connections(self) -> int:
        with suppress(SendFailed):  # It is no reason to stop listening.
            return int(self._call("GET", "event/v1/connection").get("online_instance_cnt", 0))
        return 0

    def _shared(self) -> BotInUse:
        return BotInUse(
            _("{app} gives each message to only one of an app's connections.").format(
                app=self.title
            )
        )

    def _missed(self, receiver: Receiver) -> list[Arrival]:
        """Feishu tries an event again for only 7 hours, and its last wait is 6 of them."""
        if receiver.cursor is None:
            return []
        since, found = int(receiver.cursor) - OVERLAP_SECONDS, []
        for chat in receiver.chats:
            try:
                found += [self._read(each, chat.private) for each in self._history(chat, since)]
            except SendFailed as error:
                # A chat may have gone, and a group's history needs a scope that is optional.
                if not error.permanent or (chat.private and error.of_channel):
                    raise
        return sorted(filter(None, reversed(found)), key=lambda arrival: arrival.sent)

    def _history(self, chat: Chat, since: int) -> Iterator[Json]:
        """Newest first, because a thread cannot be asked for a range of time."""
        query = {"container_id_type": "chat", "container_id": chat.id, "start_time": since}
        if chat.thread:
            if not (root := self._look_up(chat.thread)):
                return
            query = {"container_id_type": "thread", "container_id": root[0].get("thread_id", "")}
        query |= {"sort_type": "ByCreateTimeDesc", "page_size": 50}
        while True:
            page = self._call("GET", "im/v1/messages", params=query)
            for message in page.get("items") or ():
                if int(message["create_time"]) < since * 1000:
                    return
                yield message
            if not page.get("has_more"):
                return
            query["page_token"] = page["page_token"]

    def _look_up(self, id: str) -> list[Json]:
        """A message, then any that it forwards. Nothing if the bot may not read it."""
        try:
            return list(self._call("GET", f"im/v1/messages/{id}")["items"])
        except SendFailed as error:
            if not error.permanent:
                raise
            return []

    def _read_event(self, payload: Json) -> Arrival | None:
        header, event = payload.get("header", {}), payload.get("event", {})
        if header.get("event_type") == "card.action.trigger":
            return _read_press(header, event)
        if header.get("event_type") != "im.message.receive_v1":
            return None
        message, sender = event["message"], event["sender"]
        as_in_history = message | {
            "msg_type": message["message_type"],
            "body": {"content": message["content"]},
            "sender": sender | {"id": sender.get("sender_id", {}).get("open_id")},
            "mentions": [m | {"id": m["id"].get("open_id")} for m in message.get("mentions") or ()],
        }
        return self._read(as_in_history, message["chat_type"] == "p2p")

    def _read(self, message: Json, private: bool) -> Arrival | None:
        id, kind, sender = message["message_id"], message["msg_type"], message["sender"]
        if sender.get("sender_type") != "user" or message.get("deleted") or kind == "system":
            return None
        parent = message.get("parent_id")
        sources = self._look_up(parent) if parent else []
        to_me = bool(sources) and sources[0]["sender"].get("id") in self._own_ids
        reply_to = parent if to_me or not sources else None
        if to_me:
            sources = []
        if kind == "merge_forward":
            sources += self._look_up(id)
        quoted = "\n".join(filter(None, map(self._text_of, sources)))
        text, files = self._text_of(message), tuple(_files(message))
        readable = kind in ("text", "post") or files or (kind == "merge_forward" and quoted)
        mentioned = any(each["id"] in self._own_ids for each in message.get("mentions") or ())
        thread = message.get("root_id") or id if message.get("thread_id") else ""
        return Arrival(
            id=id,
            sender=sender["id"],
            chat=Chat(message["chat_id"], thread, private),
            sent=datetime.fromtimestamp(int(message["create_time"]) / 1000, UTC),
            text=text,
            addressed=mentioned or to_me,
            quoted=quoted,
            reply_to=reply_to or None,
            files=files,
            unreadable=None if readable else "voice" if kind == "audio" else "other",
        )

    def _text_of(self, message: Json) -> str:
        """The words of a message, with names in place of its numbered mentions."""
        content = _content(message)
        lines = ["".join(map(_words, line)) for line in content.get("content") or ()]
        text = "\n".join([content.get("title") or "", content.get("text") or "", *lines])
        names = {
            each["key"]: "" if each["id"] in self._own_ids else f"@{each.get('name', '')}"
            for each in message.get("mentions") or ()
        }
        return re.sub(r"@_user_\d+", lambda m: names.get(m[0], m[0]), text).strip()


class Lark(Feishu):
    title = "Lark"
    usual_api = "https://open.larksuite.com"


def _read_press(header: Json, event: Json) -> Arrival | None:
    value = event["action"].get("value")
    if not (isinstance(value, dict) and "press" in value):
        return None  # A card that another program sent through this app.
    return Arrival(
        id=f"press:{header['event_id']}",
        sender=event["operator"]["open_id"],
        chat=Chat(event["context"]["open_chat_id"], value["thread"], value["private"]),
        sent=datetime.now(UTC),
        press=value["press"],
    )


def _content(message: Json) -> Json:
    """Other kinds hold nothing that is read, and not all of them hold JSON."""
    known = message["msg_type"] in ("text", "post", "image", "file") and not message.get("deleted")
    return json.loads(message["body"]["content"]) if known else {}


def _words(node: Json) -> str:
    text, address = node.get("text", ""), node.get("href")
    if node.get("tag") == "at":
        return str(node.get("user_id", ""))
    return f"{text} ({address})" if address and address != text else str(text)


def _files(message: Json) -> Iterator[Attachment]:
    content, place = _content(message), f"{message['message_id']}/resources"
    inline = [node for line in content.get("content") or () for node in line]
    for node in (content, *inline, *(content.get("files") or ())):
        if (key := node.get("file_key")) and not node.get("is_folder"):
            yield Attachment(node.get("file_name") or "file", f"{place}/{key}?type=file")
        elif key := node.get("image_key"):
            yield Attachment("photo.jpg", f"{place}/{key}?type=image")
