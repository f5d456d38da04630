"""The requests of a model's trial. They take the same way to the model as those of a turn."""

import asyncio
import os
import secrets
from collections.abc import AsyncIterator, Awaitable
from contextlib import aclosing

from pydantic_ai.exceptions import ModelAPIError, UnexpectedModelBehavior
from pydantic_ai.messages import (
    ModelMessage,
    ModelRequest,
    ModelResponse,
    ToolReturnPart,
    UserPromptPart,
)
from pydantic_ai.tools import ToolDefinition

from wakeful.agent import faults
from wakeful.agent.client import Client, is_counted
from wakeful.agent.meter import Meter, Overrun
from wakeful.agent.providers import endpoint
from wakeful.agent.trial_step import Step
from wakeful.clock import Clock
from wakeful.config.settings import Settings
from wakeful.core.messages import clip
from wakeful.core.secrets import Masker
from wakeful.engine.failures import Failed
from wakeful.errors import WakefulError
from wakeful.language import _

SECONDS = 180
"""For one request. A local model may have to be loaded first."""
OUTPUT = 2048
CONVERSATION_TOKENS = 8192
"""A conversation's instructions and tools do not fit in less."""

_TOOL = ToolDefinition(
    name="get_code",
    description="Get the code of a door.",
    parameters_json_schema={
        "type": "object",
        "properties": {"door": {"type": "string", "description": "The name of the door."}},
        "required": ["door"],
    },
)


async def tell(settings: Settings, model: str | None, *, full: bool) -> list[Step]:
    steps = []
    try:
        async with aclosing(Client(endpoint(settings, model), settings.context_tokens)) as client:
            steps += [step async for step in _Story(client).steps(full)]
    except WakefulError as error:
        steps.append(Step("answer", False, str(error)))
    mask = Masker(settings.secrets, os.environ, [])
    return [step._replace(text=mask(step.text)) for step in steps]


async def check_context(client: Client) -> tuple[bool, str]:
    """Whether Ollama gives the model enough for a conversation."""
    await client.measure()
    text = _("Ollama gives {model} a context of {size} tokens.").format(
        model=client.endpoint.name, size=f"{client.window:,}"
    )
    if (client.window or 0) >= CONVERSATION_TOKENS:
        return True, text
    return False, faults.with_context_advice(
        _("{size} A conversation needs more.").format(size=text)
    )


class _Story:
    def __init__(self, client: Client) -> None:
        self._client, self._code = client, str(1000 + secrets.randbelow(9000))
        self._messages: list[ModelMessage] = []
        self._replies: list[ModelResponse] = []
        self._pieces: list[str] = []

    async def steps(self, full: bool) -> AsyncIterator[Step]:
        answer = await self._step("answer", self._answer(with_tool=not full))
        yield answer
        if not answer.ok:
            return
        if self._client.drops_messages:
            yield await self._step("context", self._context())
        if not full:
            return
        with_tools = {
            "tool call": self._call,
            "tool result": self._result,
            "second turn": self._second_turn,
        }
        for name, take in with_tools.items():
            step = await self._step(name, take())
            yield step
            if not step.ok:
                break
        yield await self._step("usage", self._usage())

    async def _step(self, name: str, step: Awaitable[str]) -> Step:
        try:
            return Step(name, True, await self._take(step))
        except Failed as error:
            return Step(name, False, str(error))

    async def _take(self, step: Awaitable[str]) -> str:
        asked = self._client.endpoint
        try:
            async with asyncio.timeout(SECONDS):
                return await step
        except ModelAPIError as error:
            if faults.may_pass(error, asked):
                raise Failed(faults.describe(error, asked)) from None
            raise faults.failure(error, asked) from None
        except TimeoutError:
            text = _("{provider} did not finish its answer in {seconds} seconds.")
            raise Failed(text.format(provider=asked.label, seconds=SECONDS)) from None
        except UnexpectedModelBehavior as error:
            raise faults.unusable(error, asked) from None
        except Overrun as error:
            raise Failed(str(error)) from None

    async def _answer(self, *, with_tool: bool) -> str:
        """A tool shows that the server takes tools, but a small model calls it and says nothing."""
        reply = await self._ask(UserPromptPart("Say hello."), with_tool=with_tool)
        self._messages.clear()
        if not reply.parts and reply.finish_reason != "length":
            raise Failed(_("The model's answer was empty."))
        if len(self._pieces) > 1:
            text = _("{model} answered, streamed in {count} pieces.")
        else:
            text = _("{model} answered.")
        return text.format(model=self._client.endpoint.model, count=len(self._pieces))

    async def _call(self) -> str:
        reply = await self._ask(UserPromptPart("Get the code of the front door."))
        if not any(c.tool_name == _TOOL.name and c.args for c in reply.tool_calls):
            raise _wrong(_("It was asked to call a tool, and did not. It said: {text}"), reply)
        return _("It called the tool that it was offered.")

    async def _result(self) -> str:
        text, calls = f"The code is {self._code}.", self._replies[-1].tool_calls
        reply = await self._ask(*(ToolReturnPart(c.tool_name, text, c.tool_call_id) for c in calls))
        if reply.tool_calls or self._code not in (reply.text or ""):
            raise _wrong(_("It did not answer with the tool's result. It said: {text}"), reply)
        return _("It answered with the tool's result.")

    async def _second_turn(self) -> str:
        reply = await self._ask(UserPromptPart("What was that code? Repeat it."))
        if self._code not in (reply.text or ""):
            raise _wrong(_("It did not recall the earlier turn. It said: {text}"), reply)
        return _("It recalled the earlier turn.")

    async def _usage(self) -> str:
        if not all(map(is_counted, self._replies)):
            raise Failed(
                _(
                    "It does not report its tokens, so each request counts against the budget at "
                    "its largest possible size."
                )
            )
        tokens = sum(reply.usage.total_tokens for reply in self._replies)
        costs = [self._client.cost(reply, Clock().now()) for reply in self._replies]
        if None in costs:
            text = _("It reported {tokens} tokens. Its price is not known.")
        else:
            text = _("It reported {tokens} tokens, which cost ${usd}.")
        return text.format(tokens=f"{tokens:,}", usd=f"{sum(filter(None, costs)):.4f}")

    async def _context(self) -> str:
        enough, text = await check_context(self._client)
        if not enough:
            raise Failed(text)
        return text

    async def _ask(
        self, *parts: UserPromptPart | ToolReturnPart, with_tool: bool = True
    ) -> ModelResponse:
        client, tools = self._client, [_TOOL] if with_tool else []
        self._messages.append(ModelRequest(parts))
        cap = min(OUTPUT, client.output_cap)
        meter = Meter(client.endpoint.label, 4 * OUTPUT, Clock())
        reply = await client.request(self._messages, tools, cap, meter, self._pieces.append)
        client.require_whole(reply)
        self._messages.append(reply)
        self._replies.append(reply)
        return reply


def _wrong(sentence: str, reply: ModelResponse) -> Failed:
    calls = (f"{call.tool_name}({call.args_as_json_str()})" for call in reply.tool_calls)
    said = " ".join([reply.text or "", *calls]).strip() or _("(nothing)")
    return Failed(sentence.format(text=clip(said, 200)))
