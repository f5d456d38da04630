"""One turn's requests to its model: each one counted, budgeted, streamed and tried again."""

import asyncio
import json
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from pydantic_ai.exceptions import ModelAPIError, UnexpectedModelBehavior
from pydantic_ai.messages import (
    BinaryContent,
    ModelMessage,
    ModelResponse,
    ToolCallPart,
    UserPromptPart,
)
from pydantic_ai.tools import ToolDefinition
from pydantic_ai.usage import RequestUsage

from wakeful.agent import faults
from wakeful.agent.client import is_counted
from wakeful.agent.fallback import Models, Tries
from wakeful.agent.meter import Meter
from wakeful.engine import budget
from wakeful.engine.failures import Failed
from wakeful.engine.work import Work
from wakeful.language import _

IMAGE_TOKENS = 2000
"""Providers scale an image down to about this much."""


def with_images(messages: Sequence[ModelMessage]) -> list[UserPromptPart]:
    """The parts that hold images. Each is a text, then its images."""
    parts = (part for message in messages for part in message.parts)
    return [p for p in parts if isinstance(p, UserPromptPart) and not isinstance(p.content, str)]


def estimate(messages: Sequence[ModelMessage], tools: Sequence[ToolDefinition] = ()) -> int:
    """Tokens, on the high side: three bytes are one Chinese character, or most of a word."""
    texts = [f"{tool.description}{json.dumps(tool.parameters_json_schema)}" for tool in tools]
    images = 0
    for part in (part for message in messages for part in message.parts):
        content = getattr(part, "args" if isinstance(part, ToolCallPart) else "content", "")
        for piece in content if isinstance(content, list) else [content]:
            if isinstance(piece, BinaryContent):
                images += 1
            else:
                texts.append(str(piece))
    return images * IMAGE_TOKENS + sum(len(t.encode(errors="replace")) // 3 + 10 for t in texts)


class Connection:
    """Make it in a thread. A subagent shares its parent's, and so its limits."""

    def __init__(self, work: Work) -> None:
        self._work, self._settings = work, work.node.site.settings
        self._models = Models(work)
        self._requests = 0
        self._cap = 0
        """The output cap of the latest request."""
        self._rationed = False
        """Whether the run's budget lowered it."""

    async def aclose(self) -> None:
        await self._models.aclose()

    async def room(self) -> int:
        """The size that a request is kept within."""
        with suppress(ModelAPIError):  # The request meets it again, and knows what to do.
            await self._models.current.measure()
        return self._models.current.room

    async def reply(
        self, messages: Sequence[ModelMessage], tools: Sequence[ToolDefinition], *, aloud: bool
    ) -> ModelResponse:
        """Only the request is tried again, so no tool runs twice."""
        if self._requests >= (limit := self._settings.max_requests):
            text = _("It reached its limit of {limit} requests in one turn (max_requests).")
            raise Failed(text.format(limit=limit))
        self._requests += 1
        tries = Tries()
        while True:
            asked = self._models.current.endpoint
            try:
                response = await self._paid_request(messages, tools, aloud)
            except ModelAPIError as error:
                if with_images(messages) and faults.may_be_about_images(error, tries.waits):
                    raise faults.ImagesRefused from None
                await self._models.recover(error, tries)
            except UnexpectedModelBehavior as error:
                raise faults.unusable(error, asked) from None
            else:
                await self._models.report_change()
                if not self._found_room_to_think(response):
                    return response

    def unfinished(self, reply: ModelResponse) -> str | None:
        """Why the latest reply is not whole, if it is not."""
        client = self._models.current
        if reply.finish_reason == "content_filter":
            return _("The provider's content filter stopped the answer.")
        if reply.finish_reason != "length":
            return None
        if self._rationed:
            text = _(
                "The model's answer was cut off at {cap} tokens, which is all that the run's "
                "budget had left. Ask for less at a time, or raise max_tokens or max_usd."
            )
        elif self._cap < client.output_cap:
            full = _("The model's answer was cut off at {cap} tokens, when its context was full.")
            text = faults.with_context_advice(full)
        else:
            text = _(
                "The model's answer was cut off at {cap} tokens. Ask for less at a time, or set a "
                "higher output_tokens under {table} in config.toml."
            )
        return text.format(cap=f"{self._cap:,}", table=client.endpoint.table)

    def _found_room_to_think(self, response: ModelResponse) -> bool:
        """Raises the cap of a model that was not known to think, and was cut off for thinking."""
        client, usage = self._models.current, response.usage
        thought = response.thinking or usage.details.get("reasoning_tokens") or not response.parts
        if response.finish_reason != "length" or not thought:
            return False
        before, client.thinks = client.output_cap, True
        if more := not self._rationed and self._cap == before < client.output_cap:
            self._work.emit(
                "status", _("The model ran out of tokens while thinking. Asking again.")
            )
        return more

    async def _paid_request(
        self, messages: Sequence[ModelMessage], tools: Sequence[ToolDefinition], aloud: bool
    ) -> ModelResponse:
        work, client, size = self._work, self._models.current, estimate(messages, tools)
        await client.measure()
        if (wanted := client.cap_after(size)) is None:
            fault = faults.too_small(client.endpoint, client.window or 0, size)
            raise faults.Overflow(self._models.with_earlier_faults(fault))
        booked = await budget.reserve(work, client.endpoint.model, size, wanted, self._price)
        self._rationed = booked.max_output < wanted
        self._cap = booked.max_output
        meter = Meter(client.endpoint.label, booked.ceiling, work.node.clock)
        on_text = partial(work.emit, "text") if aloud else None
        try:
            response = await client.request(messages, tools, self._cap, meter, on_text)
        except (Exception, asyncio.CancelledError) as error:
            if isinstance(error, ModelAPIError) and faults.was_free(error) and not meter.fault:
                await budget.settle(work, booked, 0, 0.0)
            else:
                await self._settle_unreported(booked, meter)
            if meter.fault and isinstance(error, Exception):
                text = _("{fault} It had asked for {cap} tokens at most.")
                raise Failed(text.format(fault=meter.fault, cap=f"{self._cap:,}")) from None
            raise
        if is_counted(response):
            usage, reported = response.usage, response.usage.output_tokens
            usage.output_tokens = meter.output_tokens(reported)
            usd, doubted = (
                client.cost(response, work.node.clock.now()),
                usage.output_tokens != reported,
            )
            await budget.settle(work, booked, usage.total_tokens, usd, estimated=doubted)
        else:
            await self._settle_unreported(booked, meter)
            await work.note("answered")
        client.require_whole(response)
        return response

    async def _settle_unreported(self, booked: budget.Reservation, meter: Meter) -> None:
        """The booking stands, unless more than that arrived."""
        if meter.tokens > booked.max_output:
            used = booked.input_tokens, meter.tokens
            await budget.settle(self._work, booked, sum(used), self._price(*used), estimated=True)

    def _price(self, input_tokens: int, output_tokens: int) -> float | None:
        usage = RequestUsage(input_tokens=input_tokens, output_tokens=output_tokens)
        return self._models.current.price(usage, self._work.node.clock.now())
