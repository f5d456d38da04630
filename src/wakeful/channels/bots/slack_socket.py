"""One Socket Mode connection, through Slack's SDK, with every failure left to the caller."""

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

from aiohttp import ClientSession
from slack_sdk.socket_mode.aiohttp import SocketModeClient

from wakeful.channels.bots.sockets import CLOSE_SECONDS, SILENT_LOG, connector_for
from wakeful.channels.replies import unreachable
from wakeful.language import _

PING_SECONDS = 20
CONNECT_SECONDS = 15
"""The SDK would try for ever."""
LOOK_SECONDS = 0.5
"""The SDK reports neither a pong nor a dropped connection, so it is asked this often."""


class Socket(SocketModeClient):
    async def next_frame(self) -> dict[str, Any] | None:
        """The next frame, an empty one for a pong, or None once the connection has ended."""
        pong = self.last_ping_pong_time
        while not self.message_queue.empty() or await self.is_connected():
            with suppress(TimeoutError):
                async with asyncio.timeout(LOOK_SECONDS):
                    text = await self.message_queue.get()
                return dict(json.loads(text)) if text.startswith("{") else {}
            if self.last_ping_pong_time != pong:
                return {}
        return None

    async def process_messages(self) -> None:
        """Does nothing. The SDK's would take frames in any order, and only log a failure."""


@asynccontextmanager
async def open_socket(url: str) -> AsyncIterator[Socket]:
    connector = connector_for("Slack", url)
    socket = Socket("", SILENT_LOG, auto_reconnect_enabled=False, ping_interval=PING_SECONDS)
    await socket.aiohttp_client_session.close()
    socket.aiohttp_client_session = ClientSession(connector=connector)
    socket.wss_uri, socket.proxy = url, None
    try:
        try:
            async with asyncio.timeout(CONNECT_SECONDS):
                await socket.connect()  # type: ignore[no-untyped-call]
        except TimeoutError:
            raise unreachable("Slack", _("its WebSocket did not connect")) from None
        yield socket
    finally:
        with suppress(TimeoutError):
            async with asyncio.timeout(CLOSE_SECONDS):
                await socket.disconnect()  # type: ignore[no-untyped-call]
        await socket.close()  # type: ignore[no-untyped-call]
