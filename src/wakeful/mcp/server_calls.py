"""Runs a client's tool calls, and puts their questions to the person through elicitation.

Up to the protocol's 2025 versions a server asks in mid-call. Since then it ends the request with
the question, and the client repeats the request with the answer. Either way the tool itself just
waits, so a yes applies to exactly what was shown.
"""

import asyncio
import secrets
from collections.abc import Callable, Sequence
from itertools import count
from typing import Any

from mcp import MCPError, types
from mcp.server.context import ServerRequestContext
from pydantic import ValidationError

from wakeful.engine.person import Person
from wakeful.errors import Refused
from wakeful.language import _
from wakeful.operations.reviews import current_user
from wakeful.tools import Answer, Tool
from wakeful.tools.caller import NO, in_full
from wakeful.tools.calls import dispatch

Context = ServerRequestContext[Any, Any]
Form = types.ElicitRequestFormParams

FIELD = "answer"
PATIENCE = 900.0
"""Seconds that a call waits for its client to come back with an answer."""

PROGRESS_SECONDS = 10

_FORMS = types.ClientCapabilities(
    elicitation=types.ElicitationCapability(form=types.FormElicitationCapability())
)


class Calls:
    def __init__(self, tools_for: Callable[[Person], list[Tool]]) -> None:
        self._tools_for = tools_for
        self._free: list[_Line] = []
        self._held: dict[str, tuple[_Line, asyncio.TimerHandle]] = {}

    async def answer(
        self, context: Context, request: types.CallToolRequestParams
    ) -> Answer | types.InputRequiredResult:
        line = self._resume(request) if request.request_state else self._start(request)
        progress = asyncio.create_task(_report_progress(context))
        try:
            while form := await line.next_question():
                if not context.session.check_client_capability(_FORMS):
                    line.reply(None)
                elif context.session.can_send_request:
                    line.reply(await _elicit(context, form))
                else:
                    return self._hold(line, form)
        except asyncio.CancelledError:
            line.task.cancel()
            raise
        finally:
            progress.cancel()
        self._free.append(line)
        return line.task.result()

    def _start(self, request: types.CallToolRequestParams) -> "_Line":
        line = self._free.pop() if self._free else _Line(self._tools_for)
        line.start(request)
        return line

    def _hold(self, line: "_Line", form: Form) -> types.InputRequiredResult:
        key = secrets.token_urlsafe()
        timer = line.task.get_loop().call_later(
            PATIENCE, lambda: self._held.pop(key)[0].task.cancel()
        )
        self._held[key] = line, timer
        question = types.ElicitRequest(params=form)
        return types.InputRequiredResult(input_requests={FIELD: question}, request_state=key)

    def _resume(self, request: types.CallToolRequestParams) -> "_Line":
        if (held := self._held.pop(request.request_state or "", None)) is None:
            raise Refused("That question is no longer open, so nothing was done. Call again.")
        line, timer = held
        timer.cancel()
        line.reply((request.input_responses or {}).get(FIELD))
        return line


class _Line:
    """The person, as one call at a time reaches them.

    Its tools are its own, so an open question holds up no other call. It is used again, because
    they remember what has lately been made or turned down.
    """

    place = "MCP client"
    task: asyncio.Task[Answer]

    def __init__(self, tools_for: Callable[[Person], list[Tool]]) -> None:
        self.name, self.grants = current_user(), set[str]()
        self._tools = tools_for(self)
        self._questions = asyncio.Queue[Form | None]()
        self._replies = asyncio.Queue[object]()

    def start(self, request: types.CallToolRequestParams) -> None:
        async def call() -> Answer:
            try:
                return await dispatch(self._tools, request.name, request.arguments)
            finally:
                self._questions.put_nowait(None)

        self.task = asyncio.create_task(call())

    async def next_question(self) -> Form | None:
        """None once the call has ended."""
        return await self._questions.get()

    def reply(self, result: object) -> None:
        self._replies.put_nowait(result)

    async def ask(self, question: str, details: str, choices: Sequence[str]) -> str | None:
        # A choice, and no bare "accept": a client can give that with nobody looking.
        field = {"type": "string", "title": _("Your answer"), "enum": list(choices), "default": NO}
        schema = {"type": "object", "properties": {FIELD: field}, "required": [FIELD]}
        form = Form(message=in_full(question, details), requested_schema=schema)
        self._questions.put_nowait(form)
        match await self._replies.get():
            case types.ElicitResult(action="accept", content=dict(content)):
                return next((each for each in choices if each == content.get(FIELD)), None)
        return None


async def _report_progress(context: Context) -> None:
    """Tells a client that asked for progress the seconds so far, so that it may wait longer."""
    for waited in count(PROGRESS_SECONDS, PROGRESS_SECONDS):
        await asyncio.sleep(PROGRESS_SECONDS)
        await context.session.report_progress(waited)


async def _elicit(context: Context, form: Form) -> types.ElicitResult | None:
    try:
        return await context.session.elicit_form(
            form.message, form.requested_schema, context.request_id
        )
    except (MCPError, ValidationError):
        return None
