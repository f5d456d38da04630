"""The scheduling tools, served to one client over standard input and output."""

import asyncio
import os
import sys
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import anyio
from mcp import types
from mcp.server import Server
from mcp.server.stdio import stdio_server

from wakeful.api import Wakeful
from wakeful.core.messages import clip
from wakeful.engine.person import Person
from wakeful.errors import NoAgent, WakefulError
from wakeful.language import N_, _
from wakeful.mcp.server_calls import Calls, Context
from wakeful.tools import Caller, Tool, scheduling_tools
from wakeful.tools.read_inbox import has_news, inbox_tool
from wakeful.tools.schemas import describe
from wakeful.tools.wait_job import MAX_SHOWN_CHARS

INSTRUCTIONS = (
    "Use these tools for anything that should happen later or on repeat. Jobs are stored, and "
    "outlast this conversation. No job can wake you: an ask job is answered by wakeful's own "
    "agent, which sees only its prompt. Results go to the person's channels and to read_inbox. "
    "Tell the person when an answer says that a job runs only while this server is open. "
    "Only the person grants permissions and approves plans: give them any command that an answer "
    "offers for that, and never run it yourself."
)
NO_AGENT = (
    "No ask job was stored: a server cannot start a turn in its client, so wakeful needs an agent "
    "of its own for that. Use say for a reminder or run for a command, or tell the person this:"
)
UNREAD = "The inbox has unread messages: read_inbox()"

RESULT = {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]}


def _hints(title: str, *traits: str) -> types.ToolAnnotations:
    every = ("read_only", "destructive", "idempotent", "open_world")
    hints = {f"{trait}_hint": trait in traits for trait in every}
    return types.ToolAnnotations.model_validate({"title": _(title), **hints})


HINTS = {
    "schedule": (N_("Schedule a job"), "open_world"),
    "list_jobs": (N_("List jobs"), "read_only", "idempotent"),
    "manage_job": (N_("Change a job"), "destructive", "open_world"),
    "wait_job": (N_("Wait for a job"), "read_only", "idempotent"),
    "resolve_job": (N_("Ask the person to review"), "destructive", "open_world"),
    "search_history": (N_("Search past results and conversations"), "read_only", "idempotent"),
    "remember": (N_("Remember a fact"), "idempotent"),
    "forget": (N_("Forget a fact"), "destructive", "idempotent"),
    "edit_heartbeat": (N_("Change the heartbeat's checklist"), "destructive"),
    "read_memory": (N_("Read what is remembered"), "read_only", "idempotent"),
    "read_inbox": (N_("Read new results")),
}


class SchedulingServer:
    def __init__(self, wake: Wakeful, workdir: Path) -> None:
        self._wake, self._workdir = wake, workdir
        self._caller = Caller(workdir)
        """Calls made side by side share its allowance, and what it may read."""
        self._calls = Calls(self._tools)

    async def serve(self) -> None:
        """Serves the client until it has gone."""
        server = Server[Any](
            "wakeful",
            version=version("wakeful"),
            instructions=INSTRUCTIONS,
            on_list_tools=self._list,
            on_call_tool=self._call,
        )
        try:
            async with stdio_server(_Input.of_process()) as (read, write):
                await server.run(read, write, server.create_initialization_options())
        except* ConnectionError:
            pass  # It went without closing our input first.

    def _tools(self, person: Person | None) -> list[Tool]:
        caller = replace(self._caller, person=person)
        return [*scheduling_tools(self._wake.site, caller), inbox_tool(self._wake.site, caller)]

    async def _list(self, *_request: object) -> types.ListToolsResult:
        tools = [
            types.Tool(
                name=name,
                description=text,
                input_schema=parameters,
                output_schema=RESULT,
                annotations=_hints(*HINTS[name]),
            )
            for name, text, parameters in map(describe, await asyncio.to_thread(self._tools, None))
        ]
        return types.ListToolsResult(tools=tools)

    async def _call(
        self, context: Context, request: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        try:
            answer = await self._calls.answer(context, request)
            if isinstance(answer, types.InputRequiredResult):
                return answer
        except WakefulError as error:
            text = f"{NO_AGENT}\n{error}" if isinstance(error, NoAgent) else str(error)
            return types.CallToolResult(content=self._content(text), is_error=True)
        unread = await asyncio.to_thread(has_news, self._wake.site, self._workdir)
        content = self._content(f"{answer}\n{UNREAD}" if unread else answer)
        # Some clients show their model the structured result alone, so it holds the text too.
        data = self._fit(answer.data) | {"text": content[0].text}
        return types.CallToolResult(content=content, structured_content=data)

    def _content(self, text: str) -> list[Any]:
        return [types.TextContent(text=self._wake.site.mask(str(text)))]

    def _fit(self, value: Any) -> Any:
        """Masks and clips the strings of a structured result, which reaches a model too."""
        match value:
            case str():
                return clip(self._wake.site.mask(value), MAX_SHOWN_CHARS)
            case dict():
                return {key: self._fit(each) for key, each in value.items()}
            case list() | tuple():
                return [self._fit(each) for each in value]
        return value


class _Input(anyio.AsyncFile[str]):
    """Reads standard input. The SDK's own reader cannot be cancelled by a signal."""

    @classmethod
    def of_process(cls) -> "_Input":
        # Not `sys.stdin` itself, which Python cannot close while a thread is still reading it.
        return cls(os.fdopen(sys.stdin.fileno(), encoding="utf-8", errors="replace", closefd=False))

    async def readline(self) -> str:
        return await anyio.to_thread.run_sync(self.wrapped.readline, abandon_on_cancel=True)
