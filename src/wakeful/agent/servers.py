"""The MCP servers of the config, as one turn uses them. They end when it does.

pydantic-ai's own MCP toolset would need fastmcp, and an `Agent` to run in.
"""

import asyncio
import json
import os
import re
import tempfile
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Any, TextIO, cast

import httpx2
import mcp_types as types
from mcp import Client, MCPError, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from pydantic_ai.tools import ToolDefinition

from wakeful import shell
from wakeful.agent.client import http_client
from wakeful.agent.toolbox import Broken, Remote
from wakeful.agent.workspace_tools import COMMAND_LIMIT, AttendedWorkspaceTools, output_room
from wakeful.config.documents import suggest
from wakeful.config.settings import McpServer
from wakeful.core.grants import holds, subjects
from wakeful.core.messages import as_data, clip
from wakeful.core.secret_shapes import mask_error
from wakeful.engine.failures import TAIL_CHARS
from wakeful.engine.time_limit import time_limit
from wakeful.engine.work import Work
from wakeful.errors import Refused
from wakeful.language import _
from wakeful.shell.guard import GUARD
from wakeful.shell.tree import MARK, end_trees
from wakeful.timing import format_duration

START_LIMIT = timedelta(minutes=2)
"""`npx` and `uvx` may have to download the server first."""
MAX_TOOLS = 100
MAX_LISTED = 1000
NAME_CHARS = 48
"""Providers take 64, and an outside agent adds a prefix."""


class Servers:
    def __init__(self, work: Work) -> None:
        self._work, self._settings = work, work.node.site.settings
        self._links: dict[str, tuple[Client, list[types.Tool]]] = {}
        self._holders: list[asyncio.Task[None]] = []
        self._marks: list[str] = []
        self._fault = Broken if work.job else Refused
        """A job that could not look must fail. A person can be told, and carry on."""

    async def aclose(self) -> None:
        for holder in self._holders:
            holder.cancel()
        ending = [asyncio.to_thread(end_trees, (), mark) for mark in self._marks]
        await asyncio.gather(*self._holders, *ending, return_exceptions=True)

    async def tools(self, server: str) -> list[Remote]:
        """Those that the job is granted."""
        _client, offered = await self._link(server)
        grants = self._work.grants
        names = [tool.name for tool in offered]
        for name in subjects(grants, f"mcp:{server}"):
            if name not in names:
                text = _('The MCP server {server} has no tool "{tool}".')
                raise Broken(text.format(server=server, tool=name) + suggest(name, names))
        listed = [tool for tool in offered if holds(grants, f"mcp:{server}:{tool.name}")]
        if len(listed) > MAX_TOOLS:
            text = _(
                "The MCP server {server} has over {most} tools. Allow only some of them: "
                "mcp:{server}:TOOL"
            )
            raise Broken(text.format(server=server, most=MAX_TOOLS))
        return [
            Remote(
                ToolDefinition(
                    name=re.sub(r"[^A-Za-z0-9_-]", "_", f"{server}__{tool.name}")[-NAME_CHARS:],
                    description=clip(tool.description or "", 1000),
                    parameters_json_schema=tool.input_schema,
                    strict=False,
                ),
                partial(self._call, server, tool.name),
            )
            for tool in listed
        ]

    def on_request(self, workspace: AttendedWorkspaceTools) -> Callable[..., Awaitable[str]]:
        """One tool for all of them, so that a person's turn starts only those that it needs."""

        async def mcp(server: str, tool: str = "", arguments: dict[str, Any] | str = "") -> str:
            self._settings.mcp_server(server)
            if not tool:
                _client, listed = await self._link(server)
                lines = (f"{t.name}: {t.description} {_json(t.input_schema)}" for t in listed)
                return self._marked(server, "\n".join(lines))
            given = _object(arguments)
            await workspace.obtain(f"mcp:{server}:{tool}", f"{tool} {_json(given)}")
            return await self._call(server, tool, given)

        mcp.__doc__ = (
            f"Use an MCP server: {', '.join(self._settings.mcp)}. Without `tool`, lists its tools. "
            'A job can use one only if it is scheduled with allow=["mcp:NAME:TOOL"].'
        )
        return mcp

    async def _call(self, server: str, tool: str, arguments: dict[str, Any]) -> str:
        client, _tools = await self._link(server)
        try:
            async with time_limit(self._work, COMMAND_LIMIT):
                result = await client.call_tool(tool, arguments)
        except TimeoutError:
            fault = _("The MCP server {server} did not answer {tool} in time.")
            raise self._fault(fault.format(server=server, tool=tool)) from None
        except MCPError as error:
            if error.code in (types.INVALID_PARAMS, types.METHOD_NOT_FOUND):
                raise Refused(self._marked(server, str(error))) from None
            said = self._marked(server, str(error)) if self._work.person else error
            fault = _("The MCP server {server} failed in {tool}: {error}")
            raise self._fault(fault.format(server=server, tool=tool, error=said)) from None
        text = "\n".join(map(_text, result.content)) or _json(result.structured_content or "")
        if result.is_error:
            raise Refused(self._marked(server, text))
        return self._marked(server, text)

    def _marked(self, server: str, text: str) -> str:
        masked = self._work.node.site.mask(text)  # First, since a cut could halve a secret.
        return as_data(f"the MCP server {server}", clip(masked, output_room(self._settings)))

    async def _link(self, name: str) -> tuple[Client, list[types.Tool]]:
        if name not in self._links:
            server, ready = self._settings.mcp_server(name), asyncio.Future[None]()
            # A file, so that a server that logs without end can neither block nor fill memory.
            with tempfile.TemporaryFile("w+", errors="replace") as log:
                holder = asyncio.create_task(self._hold(name, server, cast(TextIO, log), ready))
                self._holders.append(holder)
                await asyncio.wait([holder, ready], return_when=asyncio.FIRST_COMPLETED)
                if not ready.done():
                    log.seek(0)
                    said = self._work.node.site.mask(log.read(100_000)).strip()[-TAIL_CHARS:]
                    why = f"{_cause(holder.exception())}\n{said}".strip()
                    fault = _("The MCP server {server} did not start: {why}")
                    raise self._fault(fault.format(server=name, why=why))
        return self._links[name]

    async def _hold(
        self, name: str, server: McpServer, log: TextIO, ready: asyncio.Future[None]
    ) -> None:
        """A task of its own, or the SDK would cancel the turn and wrap its errors in groups."""
        async with AsyncExitStack() as held:
            async with time_limit(self._work, START_LIMIT):
                if server.url:
                    http = await held.enter_async_context(http_client(server.url))
                    http.headers.update(server.headers)
                    http.timeout = httpx2.Timeout(None, connect=10)
                    transport = streamable_http_client(server.url, http_client=http)
                else:
                    transport = stdio_client(self._process(server), log)
                client = await held.enter_async_context(Client(transport))
                page = await client.list_tools()
                tools = list(page.tools)
                while page.next_cursor and len(tools) <= MAX_LISTED:
                    page = await client.list_tools(cursor=page.next_cursor)
                    tools += page.tools
            self._links[name] = client, tools
            ready.set_result(None)
            await asyncio.Future()

    def _process(self, server: McpServer) -> StdioServerParameters:
        """It starts away from the workdir, where a model could plant what it would load."""
        self._marks.append(mark := GUARD.new_mark())
        path = os.environ.get("PATH", os.defpath)
        env = shell.command_env(path=path, tz=self._work.tz, passed=self._settings.env)
        program, *arguments = server.argv
        return StdioServerParameters(
            command=program, args=arguments, env=env | server.env | {MARK: mark}, cwd=Path.home()
        )


def _cause(error: BaseException | None) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, TimeoutError):
        return _("It was silent for {duration}.").format(duration=format_duration(START_LIMIT))
    return mask_error(str(error)) or type(error).__name__


def _object(arguments: dict[str, Any] | str) -> dict[str, Any]:
    try:
        return dict(json.loads(arguments or "{}")) if isinstance(arguments, str) else arguments
    except (ValueError, TypeError):
        raise Refused('arguments must be a JSON object, such as {"query": "invoice"}.') from None


def _text(block: types.ContentBlock) -> str:
    source = getattr(block, "resource", block)
    return str(getattr(source, "text", None) or getattr(source, "uri", f"({block.type} left out)"))


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
