"""Matrix, through the client-server API: https://spec.matrix.org/latest/client-server-api/"""

import html
import mimetypes
import re
from typing import Any
from urllib.parse import quote

from httpx2 import Request, Response

from wakeful.channels.bots.bot import Bot, Identity, Receiver
from wakeful.channels.bots.matrix_api import (
    POLL_SECONDS,
    Account,
    Event,
    Json,
    Room,
    Sent,
    T,
    TokenRefused,
    Upload,
    decode,
    in_room,
    send_path,
)
from wakeful.channels.bots.matrix_listener import Listener
from wakeful.channels.failure import SendFailed
from wakeful.channels.layout import Layout, json_bytes
from wakeful.channels.markup import Markup
from wakeful.channels.replies import Codes
from wakeful.core.chats import Attachment, Chat, Post
from wakeful.language import N_, _

TEXT_BYTES = 16_000
"""An event has 65,536 bytes at most, and an edit holds its text three times."""
MARKUP = Markup(
    escape=html.escape,
    bold="<b>{}</b>".format,
    italic="<i>{}</i>".format,
    strike="<del>{}</del>".format,
    code=lambda text: f"<code>{html.escape(text)}</code>",
    block=lambda text: "<pre><code>" + html.escape(text).replace("\n", "&#10;") + "</code></pre>",
    link=lambda label, url: f'<a href="{html.escape(url)}">{label}</a>',
)


def _as_html(markdown: str) -> str:
    return MARKUP.render(markdown).replace("\n   ", "\n\u2003").replace("\n", "<br>")


class Matrix(Bot):
    title = "Matrix"
    credentials = (("token", N_("the bot's access token")),)
    usual_api = None
    has_buttons = False
    codes = Codes()  # An empty object and a list are good answers too.
    literal = Layout(TEXT_BYTES, json_bytes)
    formatted = Layout(TEXT_BYTES, json_bytes, _as_html)

    _me = ""

    @classmethod
    def setup(cls) -> str:
        return _(
            "1. Register a new account for the bot, for example at "
            "https://app.element.io.\n"
            "2. Log it in with your homeserver's address, and copy the access_token:\n"
            "   curl https://matrix.org/_matrix/client/v3/login -d "
            '\'{"type":"m.login.password","identifier":{"type":"m.id.user","user":"NAME"},"password":"PASSWORD"}\'\n'
            "   A token from Element's settings will not do: it expires.\n"
            "3. When you have the code, start a chat with the bot from your own account. "
            "If your app\n"
            "   encrypts that chat, the bot invites you to an unencrypted one: send the "
            "code there."
        )

    def identify(self) -> Identity:
        self._me = decode(self.call(self.request("GET", "account/whoami")), Account).user_id
        return Identity(self._me, f"https://matrix.to/#/{self._me}")

    async def listen(self, receiver: Receiver) -> None:
        me = await self.ask(Account, "GET", "account/whoami")
        await Listener(self, receiver, me.user_id).run()

    def send(self, chat: Chat, post: Post) -> str:
        self._check_readers(chat)
        return self._put(chat, self.content(post) | _thread(chat), post.key)

    def edit(self, chat: Chat, id: str, post: Post) -> None:
        self._check_readers(chat)
        new = self.content(post)
        edit = {"m.new_content": new, "m.relates_to": {"rel_type": "m.replace", "event_id": id}}
        # Without the post's key, or the server would take it for a repeat of the message.
        self._put(chat, _message("m.text", f"* {new['body']}") | edit)

    def send_file(self, chat: Chat, name: str, content: bytes) -> str:
        self._check_readers(chat)
        kind = mimetypes.guess_type(name)[0] or "application/octet-stream"
        url, headers = f"{self.api}/_matrix/media/v3/upload", self._login() | {"Content-Type": kind}
        upload = Request("POST", url, params={"filename": name}, content=content, headers=headers)
        file = {
            "url": decode(self.call(upload), Upload).content_uri,
            "filename": name,
            "info": {"mimetype": kind, "size": len(content)},
        }
        shown = kind in ("image/png", "image/jpeg", "image/gif", "image/webp")
        message = _message("m.image" if shown else "m.file", name)
        return self._put(chat, message | file | _thread(chat))

    def download(self, file: Attachment) -> bytes:
        """Our own homeserver fetches it, wherever it is kept."""
        if not (found := re.fullmatch(r"mxc://([\w\[][\w.:\[\]-]*)/([\w-]+)", file.reference)):
            raise SendFailed(_("The file has no address on Matrix."), permanent=True)
        url = f"{self.api}/_matrix/client/v1/media/download/{quote(found[1])}/{found[2]}"
        return self.fetch(Request("GET", url, headers=self._login()))

    def show_typing(self, chat: Chat) -> None:
        path = in_room(chat.id, "typing", self._account())
        self.call(self.request("PUT", path, {"typing": True, "timeout": 6000}))

    def content(self, post: Post) -> Json:
        if not post.markdown:
            return _message("m.text", self.render(post))
        plain = Layout(TEXT_BYTES, escape=Markup().render).render("", post.text)[1]
        drawn = {"format": "org.matrix.custom.html", "formatted_body": self.render(post)}
        return _message("m.text", plain) | drawn

    def request(self, method: str, path: str, body: Json | None = None, **query: Any) -> Request:
        given = {name: value for name, value in query.items() if value is not None}
        url = f"{self.api}/_matrix/client/v3/{path}"
        return Request(method, url, params=given, json=body, headers=self._login())

    async def ask(
        self, answer: type[T], method: str, path: str, body: Json | None = None, **query: Any
    ) -> T:
        request = self.request(method, path, body, **query)
        return decode(await self.poll(request, POLL_SECONDS), answer)

    def judged(self, reply: Response) -> Response:
        if reply.status_code == 401:
            refusal = _(
                "Matrix refuses the access token. Log the bot in again, and connect with it."
            )
            raise TokenRefused(refusal, permanent=True, of_channel=True)
        return super().judged(reply)

    def _login(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self.connection.token}"}

    def _account(self) -> str:
        return self._me or self.identify().name

    def _check_readers(self, chat: Chat) -> None:
        """Asked each time, because a room can gain members while nobody listens."""
        if not chat.private:
            return
        state = decode(self.call(self.request("GET", in_room(chat.id, "state"))), list[Event])
        if not Room.read(chat.id, state, self._account()).person:
            raise SendFailed(
                _(
                    "The Matrix room is no longer private: you have left it, or others can "
                    "read it. Make it private again, or run `wakeful connect matrix` and "
                    "pair in a new chat."
                ),
                permanent=True,
            )

    def _put(self, chat: Chat, content: Json, key: str = "") -> str:
        return decode(
            self.call(self.request("PUT", send_path(chat.id, key), content)), Sent
        ).event_id


def _message(kind: str, body: str) -> Json:
    """Never `m.notice`, for which phones stay silent. The empty values stop pings and previews."""
    return {"msgtype": kind, "body": body, "m.mentions": {}, "com.beeper.linkpreviews": []}


def _thread(chat: Chat) -> Json:
    root = {"event_id": chat.thread}
    relation = {"rel_type": "m.thread", **root, "is_falling_back": True, "m.in_reply_to": root}
    return {"m.relates_to": relation} if chat.thread else {}
