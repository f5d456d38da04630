"""What each chat app's file must provide. It knows nothing of owners, jobs or the store."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import replace
from typing import ClassVar, NamedTuple, Protocol

import httpx2

from wakeful.channels.client import open_async_client, open_client
from wakeful.channels.failure import SendFailed
from wakeful.channels.layout import Layout
from wakeful.channels.logs import muted
from wakeful.channels.replies import Codes, judge_reply
from wakeful.core.chats import Arrival, Attachment, Chat, Connection, Post
from wakeful.errors import WakefulError
from wakeful.language import N_, _

TIMEOUT = httpx2.Timeout(30, connect=10)
MAX_FILE_BYTES = 20_000_000
ROOM_FOR_OUTCOME = 300
"""Kept free in each message, to add who decided it."""


class BotInUse(WakefulError):
    """Another program takes this bot's messages, or some of them."""


class Identity(NamedTuple):
    name: str
    link: str | None = None
    """Opens a private chat with the bot. `{code}` in it stands for the pairing code."""


class Receiver(Protocol):
    """Takes what a bot hears."""

    cursor: str | None
    """The last that was passed to `take`, on any node. None for a new connection."""
    chats: Sequence[Chat]
    """Those in which the owner has spoken, for an app that must be asked what was missed."""

    def take(self, arrivals: Sequence[Arrival] = (), cursor: str | None = None) -> Future[None]:
        """Done once they are on disk: only then acknowledge them. A repeat does no harm.

        Call it from any thread. With nothing, it says that the connection is alive.
        """

    def welcomes(self, account: str) -> Future[bool]:
        """Whether the account is paired, or could pair now because a code is waiting."""


class Bot(ABC):
    """Every method but `listen` blocks, works without `listen`, and raises `SendFailed`."""

    title: ClassVar[str]
    credentials: ClassVar[Sequence[tuple[str, str]]]
    """The fields of `Connection` that it needs, and what the app calls each, marked with `N_`."""
    usual_api: ClassVar[str | None]
    library: ClassVar[str | None] = None
    """The module that its extra installs. Import it only inside `listen`."""
    has_buttons: ClassVar[bool] = True
    longest_silence: ClassVar[float] = 120
    """Seconds without a call of `Receiver.take`, after which `listen` is started afresh."""
    codes: ClassVar[Codes] = Codes(always_json=True)
    literal: ClassVar[Layout]
    formatted: ClassVar[Layout]
    """For Markdown. Neither layout lets a text ping anybody."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.api = (connection.api or self.usual_api or "").rstrip("/")

    @classmethod
    @abstractmethod
    def setup(cls) -> str:
        """Where to get the credentials, step by step."""

    @abstractmethod
    def identify(self) -> Identity:
        """Checks the credentials."""

    @abstractmethod
    async def listen(self, receiver: Receiver) -> None:
        """Passes on all that people send, until it is cancelled or the connection ends.

        It has a thread and an event loop to itself, and is called again whenever it ends. It
        raises `BotInUse`, or a permanent `SendFailed` if the credentials are refused.
        """

    @abstractmethod
    def send(self, chat: Chat, post: Post) -> str:
        """Sends once, with link previews off. Returns the app's id for the message."""

    @abstractmethod
    def edit(self, chat: Chat, id: str, post: Post) -> None:
        """Replaces a message and its buttons."""

    @abstractmethod
    def send_file(self, chat: Chat, name: str, content: bytes) -> str: ...

    @abstractmethod
    def download(self, file: Attachment) -> bytes: ...

    def show_typing(self, chat: Chat) -> None:  # noqa: B027 (not every app has such a sign)
        """Shows for some seconds that the bot is at work."""

    def language_of(self, account: str) -> str | None:
        """The account's language, for an app that gives it only when asked."""
        return None

    def split(self, title: str, text: str, *, markdown: bool) -> list[str]:
        layout = self.formatted if markdown else self.literal
        return replace(layout, limit=layout.limit - ROOM_FOR_OUTCOME, markdown=markdown).split(
            title, text
        )

    def render(self, post: Post) -> str:
        """The post's text as it goes to the app."""
        return (self.formatted if post.markdown else self.literal).render("", post.text)[1]

    def call(self, request: httpx2.Request) -> httpx2.Response:
        """Makes one request through the environment's proxy. A reply that is an error is raised."""
        with muted(), open_client(self.title, request, True, TIMEOUT) as client:
            return self.judged(client.send(request))

    async def poll(self, request: httpx2.Request, seconds: float) -> httpx2.Response:
        """Like `call`, for a request that the server may hold for this long."""
        timeout = httpx2.Timeout(seconds + 15, connect=10)
        async with open_async_client(self.title, request, timeout) as client:
            return self.judged(await client.send(request))

    def fetch(self, request: httpx2.Request) -> bytes:
        """Downloads a file, and stops at `MAX_FILE_BYTES`."""
        content = bytearray()
        with muted(), open_client(self.title, request, True, TIMEOUT) as client:
            reply = client.send(request, stream=True, follow_redirects=True)
            if reply.status_code != 200:
                raise SendFailed(
                    _("{app} answered with HTTP {status}.").format(
                        app=self.title, status=reply.status_code
                    )
                )
            for piece in reply.iter_bytes():
                content += piece
                if len(content) > MAX_FILE_BYTES:
                    raise too_large()
        return bytes(content)

    def judged(self, reply: httpx2.Response) -> httpx2.Response:
        connection = self.connection
        secrets = (
            f"bot://?token={connection.token}&secret={connection.app_token or connection.token}"
        )
        codes = replace(self.codes, advice=N_("Check the bot's credentials and permissions."))
        if failure := judge_reply(reply, self.title, codes, secrets):
            raise failure
        return reply


def too_large() -> SendFailed:
    return SendFailed(
        _("A file may have {most} MB at most.").format(most=MAX_FILE_BYTES // 10**6), permanent=True
    )
