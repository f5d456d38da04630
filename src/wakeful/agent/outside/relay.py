"""An MCP server on loopback that gives one turn's tools to one program, for as long as it runs."""

import asyncio
import secrets
import socket
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import Any

import mcp_types as types
import uvicorn
from mcp.server import Server
from pydantic_ai.messages import ToolCallPart
from pydantic_ai.tools import ToolDefinition
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from wakeful.agent.outside.preset import SERVER


class Relay:
    """Only queues the calls. The turn's task answers them, so they stop when it is cancelled."""

    def __init__(self, tools: Sequence[ToolDefinition], taken: Sequence[str]) -> None:
        self.secret = secrets.token_urlsafe(32)
        self.calls = asyncio.Queue[tuple[ToolCallPart, asyncio.Future[str]]]()
        self.listed = False
        """Whether the program has fetched the tools."""
        self._tools = {f"{'workdir_' if t.name in taken else ''}{t.name}": t for t in tools}
        self._waiting: set[asyncio.Future[str]] = set()
        server = Server(SERVER, on_list_tools=self._list, on_call_tool=self._call)
        self._app = server.streamable_http_app(stateless_http=True)

    @asynccontextmanager
    async def serving(self) -> AsyncIterator[str]:
        """Yields the address."""
        config = uvicorn.Config(
            self._admit, interface="asgi3", ws="none", log_config=None, timeout_graceful_shutdown=2
        )
        await asyncio.to_thread(config.load)
        # Its `serve` would take over the node's signals.
        server = uvicorn.Server(config)
        server.lifespan = config.lifespan_class(config)
        with socket.create_server(("127.0.0.1", 0)) as listener:
            await server.startup([listener])
            try:
                yield f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
            finally:
                for answer in self._waiting:
                    if not answer.done():
                        answer.set_result("Error: The turn has ended.")
                await server.shutdown()

    async def _admit(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            given = dict(scope["headers"]).get(b"authorization", b"")
            if not secrets.compare_digest(given, f"Bearer {self.secret}".encode()):
                return await Response(status_code=403)(scope, receive, send)
        return await self._app(scope, receive, send)

    async def _list(self, *_: Any) -> types.ListToolsResult:
        self.listed = True
        tools = [
            types.Tool(name=name, description=t.description, input_schema=t.parameters_json_schema)
            for name, t in self._tools.items()
        ]
        return types.ListToolsResult(tools=tools)

    async def _call(self, _: Any, request: types.CallToolRequestParams) -> types.CallToolResult:
        answer = asyncio.Future[str]()
        self._waiting.add(answer)
        name = self._tools[request.name].name if request.name in self._tools else request.name
        self.calls.put_nowait((ToolCallPart(name, request.arguments or {}), answer))
        text = await asyncio.shield(answer)
        content = types.TextContent(type="text", text=text)
        return types.CallToolResult(content=[content], is_error=text.startswith("Error: "))
