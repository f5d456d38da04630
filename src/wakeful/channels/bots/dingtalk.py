"""DingTalk, in Stream mode: https://open-dingtalk.github.io/developerpedia/docs/learn/stream/protocol

DingTalk sends each message once, and gives a bot no history. One that nobody hears is lost.
"""

import asyncio
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import PurePath
from typing import TYPE_CHECKING, Any

from httpx2 import URL, Request, Response

from wakeful.channels.bots.access_token import AccessToken, TokenRefused
from wakeful.channels.bots.bot import Bot, Identity, Receiver
from wakeful.channels.bots.sockets import open_websocket
from wakeful.channels.client import post as json_request
from wakeful.channels.escaping import INVISIBLE
from wakeful.channels.failure import SendFailed
from wakeful.channels.layout import Layout, json_bytes
from wakeful.channels.markup import Markup
from wakeful.channels.replies import answer_in, unreachable
from wakeful.core.chats import Arrival, Attachment, Chat, Connection, Post
from wakeful.language import N_, _

if TYPE_CHECKING:
    from websockets.asyncio.client import ClientConnection

PING_SECONDS = PONG_SECONDS = 10
"""Short, because what is sent while the connection is stalled is lost."""
TEXT_BYTES = 14_000
"""A message's parameters may have 15,000 bytes, with the title."""
RATE_LIMIT_SECONDS = 60.0

_MESSAGES = "/v1.0/im/bot/messages/get"
_UPLOADS = "https://oapi.dingtalk.com"
_TOO_FAST = r"send\.too\.fast|send\.byToken\.tooFast|too\.many\.|Forbidden\.AccessDenied\.Qps"
_REMEDIES = {
    "invalidClientIdOrSecret|authFailed": N_("Copy the Client ID and Client Secret again."),
    "invalidParameter.robotCode": N_("Add the Robot capability (机器人), and publish a version."),
    "Forbidden.AccessDenied.AccessTokenPermissionDenied": N_(
        "Add the permission qyapi_robot_sendmsg (企业内机器人发送消息权限)."
    ),
}

Json = dict[str, Any]


def _without_images(text: str) -> str:
    return re.sub(r"!(?=\[|\Z)|<(?=(?i:img)\b)", rf"\g<0>{INVISIBLE}", text)


def _escape(text: str) -> str:
    """Escapes are not documented, so they are used only where the text would otherwise change."""
    marks = r"(?P<url>https?://[\w/.~%?&=#+:@-]+)|[*`]|\\(?!\w)|(?<!\w)_+|_+(?!\w)"
    text = re.sub(marks, lambda m: m["url"] or "".join(f"\\{mark}" for mark in m[0]), text)
    return _without_images(re.sub(r"<(?=[\w/])|\](?=[(:])|&(?=#?\w+;)", rf"\g<0>{INVISIBLE}", text))


MARKUP = Markup(
    escape=_escape,
    bold=lambda text: text if "**" in text or not text else f"**{text}**",
    italic="*{}*".format,
    code=lambda text: _escape(text) if "`" in text else f"`{_without_images(text)}`",
    block=lambda text: _escape(text) if "```" in text else f"\n```\n{_without_images(text)}\n```",
    quote=lambda text: re.sub("(?m)^", "> ", text),
    link=lambda label, url: f"[{label}]({url.replace('(', '%28').replace(')', '%29')})",
)


def _draw(markdown: str) -> str:
    """Outside a code block, a line ends only after two spaces."""
    return re.sub(r"(?s)(```.*?```)|\n", lambda m: m[1] or "  \n", MARKUP.render(markdown))


class DingTalk(Bot):
    title = N_("DingTalk")
    credentials = (("app_id", N_("the Client ID")), ("token", N_("the Client Secret")))
    usual_api = "https://api.dingtalk.com"
    library = "dingtalk_stream"
    has_buttons = False  # A card with buttons needs a template, drawn by hand in the console.
    literal = Layout(TEXT_BYTES, json_bytes)
    formatted = Layout(TEXT_BYTES, json_bytes, _draw)

    def __init__(self, connection: Connection) -> None:
        super().__init__(connection)
        self._token = AccessToken(self._log_in)

    @classmethod
    def setup(cls) -> str:
        return _(
            "1. At https://open-dev.dingtalk.com, open App Development (应用开发), then "
            "DingTalk Apps\n"
            "   (钉钉应用), and choose Create App (创建应用).\n"
            "2. In Add Capabilities (添加应用能力), add Robot (机器人). Set its way of "
            "receiving\n"
            "   messages (消息接收模式) to Stream mode (Stream 模式), and publish it "
            "(发布).\n"
            "3. In Permissions (权限管理), add qyapi_robot_sendmsg "
            "(企业内机器人发送消息权限).\n"
            "4. In Versions (版本管理与发布), publish a version that you can see "
            "(可见范围).\n"
            "5. Copy the Client ID and Client Secret from Credentials (凭证与基础信息).\n"
            "Make a new app for wakeful: two programs on one app each get only some of its "
            "messages."
        )

    def identify(self) -> Identity:
        self._log_in()
        return Identity(str(self.connection.app_id))

    async def listen(self, receiver: Receiver) -> None:
        # The SDK's client cannot be cancelled and hides its failures, so only its frames are used.
        from dingtalk_stream.frames import (  # type: ignore[import-untyped]
            AckMessage,
            CallbackMessage,
        )

        login = {
            "clientId": self.connection.app_id,
            "clientSecret": self.connection.token,
            "subscriptions": [{"type": "CALLBACK", "topic": _MESSAGES}],
        }
        request = json_request(f"{self.api}/v1.0/gateway/connections/open", login)
        gateway = answer_in(await self.poll(request, 0))
        url = str(URL(gateway["endpoint"], params={"ticket": gateway["ticket"]}))
        async with open_websocket(self.title, url) as socket:
            await asyncio.wrap_future(receiver.take())
            while True:
                frame = CallbackMessage.from_dict(json.loads(await _next_frame(socket, receiver)))
                if frame.headers.topic == "disconnect":
                    return
                is_message = frame.headers.topic == _MESSAGES
                await asyncio.wrap_future(receiver.take([_read(frame.data)] if is_message else []))
                ack = AckMessage()
                ack.headers.message_id = frame.headers.message_id
                ack.headers.content_type = "application/json"
                ack.message, ack.data = "OK", {"response": None} if is_message else frame.data
                await socket.send(json.dumps(ack.to_dict()))

    def send(self, chat: Chat, post: Post) -> str:
        if not post.markdown:
            return self._send(chat, "sampleText", {"content": self.render(post)})
        notice = Layout(TEXT_BYTES, escape=Markup().render).render("", post.text[:100])[1]
        title = " ".join(notice.split())[:100]
        return self._send(chat, "sampleMarkdown", {"title": title, "text": self.render(post)})

    def edit(self, chat: Chat, id: str, post: Post) -> None:
        raise SendFailed(_("DingTalk cannot change a message that has been sent."), permanent=True)

    def send_file(self, chat: Chat, name: str, content: bytes) -> str:
        url = f"{_UPLOADS if self.api == self.usual_api else self.api}/media/upload"

        def upload(token: str) -> Response:
            query, files = {"access_token": token}, {"media": (name, content)}
            return self.call(Request("POST", url, params=query, data={"type": "file"}, files=files))

        id, kind = answer_in(self._token.use(upload))["media_id"], PurePath(name).suffix[1:]
        file = {"mediaId": id, "fileName": name, "fileType": kind or "file"}
        return self._send(chat, "sampleFile", file)

    def download(self, file: Attachment) -> bytes:
        place = self._call("messageFiles/download", {"downloadCode": file.reference})
        return self.fetch(Request("GET", place["downloadUrl"]))

    def judged(self, reply: Response) -> Response:
        answer = answer_in(reply)
        code = str(answer.get("code"))
        if code == "InvalidAuthentication" or answer.get("errcode") in (40014, 42001):
            raise TokenRefused(_("DingTalk refused the access token."), of_channel=True)
        if re.match(_TOO_FAST, code) or answer.get("flowControlledStaffIdList"):
            why = _("DingTalk limits how fast the bot may send.")
            raise SendFailed(why, retry_after=RATE_LIMIT_SECONDS, of_channel=True)
        remedy = next((_(text) for key, text in _REMEDIES.items() if re.match(key, code)), "")
        if answer.get("invalidStaffIdList") or answer.get("filteredStaffIdList"):
            remedy = _("Publish a version of the app that this person can see (可见范围).")
        if remedy:
            raise SendFailed(
                _("DingTalk refused the bot. {remedy}").format(remedy=remedy),
                permanent=True,
                of_channel=True,
            )
        return super().judged(reply)

    def _log_in(self) -> tuple[str, float]:
        login = {"appKey": self.connection.app_id, "appSecret": self.connection.token}
        answer = answer_in(self.call(json_request(f"{self.api}/v1.0/oauth2/accessToken", login)))
        return answer["accessToken"], answer["expireIn"]

    def _call(self, path: str, payload: Json) -> Json:
        url, body = f"{self.api}/v1.0/robot/{path}", payload | {"robotCode": self.connection.app_id}

        def call(token: str) -> Response:
            headers = {"x-acs-dingtalk-access-token": token}
            return self.call(json_request(url, body, headers=headers))

        return answer_in(self._token.use(call))

    def _send(self, chat: Chat, kind: str, content: Json) -> str:
        message: Json = {"msgKey": kind, "msgParam": json.dumps(content, ensure_ascii=False)}
        if chat.private:
            answer = self._call("oToMessages/batchSend", message | {"userIds": [chat.id]})
        else:
            answer = self._call("groupMessages/send", message | {"openConversationId": chat.id})
        return str(answer["processQueryKey"])


async def _next_frame(socket: "ClientConnection", receiver: Receiver) -> str | bytes:
    """Pings while it waits. Each pong tells the receiver that the connection is alive."""
    while True:
        with suppress(TimeoutError):
            async with asyncio.timeout(PING_SECONDS):
                return await socket.recv()
        try:
            async with asyncio.timeout(PONG_SECONDS):
                await (await socket.ping())
        except TimeoutError:
            raise unreachable("DingTalk", _("it has stopped answering")) from None
        await asyncio.wrap_future(receiver.take())


def _read(message: Json) -> Arrival:
    private, kind = message["conversationType"] == "1", message["msgtype"]
    own, content = message.get("text") or {}, message.get("content") or {}
    replied = own.get("repliedMsg") or {}
    to_me = bool(replied) and replied.get("senderId") == message.get("chatbotUserId")
    files = tuple(_files(content)) if kind in ("picture", "file", "richText") else ()
    readable = kind in ("text", "richText") or files
    # A private chat is written to by the staff id. That can be given to another person later.
    chat = (private and message.get("senderStaffId")) or message["conversationId"]
    return Arrival(
        id=message["msgId"],
        sender=message["senderId"],
        sender_name=message.get("senderNick", ""),
        chat=Chat(chat, private=private),
        sent=datetime.fromtimestamp(message["createAt"] / 1000, UTC),
        text=(own.get("content") or (_words(content) if kind == "richText" else "")).strip(),
        addressed=bool(message.get("isInAtList")) or to_me,
        quoted="" if to_me else _words(replied.get("content")),
        reply_to=message.get("originalProcessQueryKey"),
        files=files,
        unreadable=None if readable else "voice" if kind == "audio" else "other",
    )


def _words(content: Json | str | None) -> str:
    if not isinstance(content, dict):
        return content or ""
    return "".join(piece.get("text", "") for piece in (content, *content.get("richText", ())))


def _files(content: Json) -> Iterator[Attachment]:
    for piece in (content, *content.get("richText", ())):
        if code := piece.get("downloadCode"):
            yield Attachment(piece.get("fileName", "photo.jpg"), code)
