"""Serves the application on a socket that is listening already."""

import asyncio
import socket
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager

import uvicorn

from wakeful.api import Wakeful
from wakeful.engine.node import Node
from wakeful.web.access import Access
from wakeful.web.app import create_app
from wakeful.web.changes import Changes
from wakeful.web.door import PageDoor

STOP_GRACE = 2
"""Seconds that requests under way get to finish."""


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Whoever starts the server decides when it stops."""
        yield


@asynccontextmanager
async def serving(wake: Wakeful, listener: socket.socket, access: Access) -> AsyncIterator[Node]:
    """Answers requests for as long as the block lasts."""
    # Connections inherit this. Without it a body waits some 40 ms behind its own headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    async with wake.running("once") as node, asyncio.TaskGroup() as tasks:
        changes, door = Changes(node), PageDoor(node)
        await door.sessions.resume()
        config = uvicorn.Config(
            create_app(wake, door, changes, access),
            interface="asgi3",
            lifespan="off",
            ws="none",
            log_config=None,
            access_log=False,  # Addresses hold the token and the secrets of webhooks.
            server_header=False,
            proxy_headers=False,
            reset_contextvars=True,  # Or a language could outlast its request.
            timeout_graceful_shutdown=STOP_GRACE,
        )
        server = _Server(config)
        tasks.create_task(server.serve([listener]))
        try:
            yield node
        finally:
            changes.close()
            server.should_exit = True
