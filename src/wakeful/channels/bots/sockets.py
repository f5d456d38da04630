"""Leads WebSockets through the same proxy and certificates as our HTTP client.

Slack's and Discord's SDKs use aiohttp, and the other apps use websockets. An app's extra installs
only one of the two, so each is imported where it is used.
"""

import logging
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

from wakeful.channels.client import proxy_for, trust_for
from wakeful.channels.replies import unreachable
from wakeful.language import _

if TYPE_CHECKING:
    from aiohttp import TCPConnector
    from websockets.asyncio.client import ClientConnection

CLOSE_SECONDS = 1.0
"""How long the other end has to confirm a close. A stalled one never does."""
SILENT_LOG = logging.Logger(__name__, logging.CRITICAL)
"""Outside the program's tree of loggers, because a socket's address holds a key to it."""


def connector_for(name: str, url: str) -> "TCPConnector":
    """For an SDK that opens its own socket."""
    from aiohttp import TCPConnector
    from aiohttp_socks import ProxyConnector

    try:
        if not (proxy := proxy_for(url)):
            return TCPConnector(ssl=trust_for(url))
        # The proxy looks up host names, as it does for our HTTP client.
        return ProxyConnector.from_url(
            re.sub("^https", "http", re.sub("^socks5h", "socks5", proxy)),
            rdns=True,
            ssl=trust_for(url),
            proxy_ssl=trust_for(proxy) if proxy.startswith("https:") else None,
        )
    except (ValueError, OSError):
        raise unreachable(name, _("the proxy or certificate setting is not valid")) from None


@asynccontextmanager
async def open_websocket(name: str, url: str) -> AsyncIterator["ClientConnection"]:
    """Raises `SendFailed` if it does not open. The block ends quietly when it closes."""
    from websockets.asyncio.client import connect
    from websockets.exceptions import ConnectionClosed, InvalidStatus, WebSocketException

    proxy = proxy_for(url)
    try:
        secure = {"ssl": trust_for(url)} if url.startswith("wss:") else {}
        socket = await connect(
            url,
            proxy=proxy,
            logger=SILENT_LOG,
            ping_interval=None,
            close_timeout=CLOSE_SECONDS,
            **secure,  # type: ignore[arg-type]
        )
    except InvalidStatus as error:
        why = _("it refused the WebSocket with HTTP {status}").format(
            status=error.response.status_code
        )
        raise unreachable(name, why) from None
    except (OSError, ValueError, WebSocketException):
        why = _("the proxy did not connect") if proxy else _("the WebSocket did not open")
        raise unreachable(name, why) from None
    try:
        yield socket
    except ConnectionClosed:
        pass
    finally:
        await socket.close()
