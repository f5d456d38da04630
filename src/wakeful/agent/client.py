"""One model: what it holds, what it costs, and a single request to it."""

import asyncio
import dataclasses
from collections.abc import Callable, Sequence
from datetime import datetime
from functools import cache
from urllib.parse import urlsplit

import httpx2
from genai_prices import calc_price
from pydantic_ai.direct import model_request_stream
from pydantic_ai.exceptions import ModelEmptyResponseError, UserError
from pydantic_ai.messages import (
    ModelMessage,
    ModelResponse,
    PartDeltaEvent,
    PartStartEvent,
    TextPart,
    TextPartDelta,
    ThinkingPart,
)
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.tools import ToolDefinition
from pydantic_ai.usage import RequestUsage

from wakeful.agent import ollama
from wakeful.agent.meter import Meter
from wakeful.agent.protocols import build_model
from wakeful.agent.providers import Endpoint
from wakeful.core.jobs import CUSTOM
from wakeful.errors import Refused
from wakeful.language import _

SILENCE = httpx2.Timeout(600, connect=10)
"""A local model can read a long prompt for minutes before its first word."""
LEAST_OUTPUT = 128
MAX_OUTPUT = 8192
"""The most that every provider accepts."""
THINKING_OUTPUT = 32_000
"""For a model that thinks, since the cap includes its thinking."""

_PRICE_LISTS = {"gemini": "google", "moonshot": "moonshotai", "xai": "x-ai"}

_certificates = cache(httpx2.create_ssl_context)
"""Reading them takes longer than all the rest of a turn."""


def http_client(url: str) -> httpx2.AsyncClient:
    # A proxy that is set for the internet cannot reach a server on this machine.
    local = urlsplit(url).hostname in ("localhost", "127.0.0.1", "::1")
    # An answer is measured as it arrives, and compression would hide its size.
    plain = {"Accept-Encoding": "identity"}
    try:
        trusted = _certificates(trust_env=not local)
        return httpx2.AsyncClient(
            timeout=SILENCE, trust_env=not local, verify=trusted, headers=plain
        )
    except (ValueError, OSError, httpx2.InvalidURL):
        raise Refused(
            _(
                "The proxy or certificate setting is not valid. Check ALL_PROXY, HTTPS_PROXY, "
                "HTTP_PROXY and SSL_CERT_FILE. A proxy's address starts with http:// or socks5://."
            )
        ) from None


class Client:
    """Making one loads everything that a request needs, and blocks: use a thread."""

    def __init__(self, endpoint: Endpoint, context_tokens: int) -> None:
        self.endpoint, self._context_tokens = endpoint, context_tokens
        self._http = http_client(endpoint.url)
        try:
            self._model = build_model(endpoint, self._http)
            profile = self._model.profile
        except UserError as error:
            raise Refused(f"{endpoint.model}: {error}") from None
        self.price(RequestUsage(), None)  # Loads the price list.
        # A server of one's own may refuse a cap that the model's makers would take.
        self.thinks = endpoint.service != CUSTOM and bool(
            profile.get("thinking_always_enabled") or profile.get("thinking_enabled_by_default")
        )
        self.drops_messages = ollama.runs_locally(endpoint)
        """Whether its server takes a request that is too long, and says nothing."""
        self.window = endpoint.facts.context_tokens or self._model.context_window
        """What it can hold, if that is known: a request and its answer together."""
        self._measured = not self.drops_messages

    async def aclose(self) -> None:
        await asyncio.shield(self._http.aclose())

    async def measure(self) -> None:
        """Asks the server for the window, where its own word is all that counts."""
        if not self._measured:
            stated = self.endpoint.facts.context_tokens
            sizes = filter(None, (await ollama.context_size(self.endpoint, self._http), stated))
            self.window, self._measured = min(sizes, default=ollama.USUAL_CONTEXT), True

    @property
    def output_cap(self) -> int:
        facts, window = self.endpoint.facts, self.window
        if facts.output_tokens:
            return min(facts.output_tokens, window * 7 // 8) if window else facts.output_tokens
        if self.thinks:
            return min(THINKING_OUTPUT, window // 2) if window else THINKING_OUTPUT
        size = facts.context_tokens or self._context_tokens
        return max(LEAST_OUTPUT, min(MAX_OUTPUT, min(size, window or size) // 4))

    @property
    def room(self) -> int:
        """The size that a request is kept within."""
        size = self.endpoint.facts.context_tokens or self._context_tokens
        if not self.window:
            return size
        answer = min(self.output_cap, self.window // 4) if self.drops_messages else self.output_cap
        return min(size, self.window - answer)

    def cap_after(self, size: int) -> int | None:
        """The output cap for a request of this size. None if the server would drop part of it."""
        if not (self.drops_messages and self.window):
            return self.output_cap
        left = self.window - size
        return min(self.output_cap, left) if left >= self.window // 8 else None

    def price(self, usage: RequestUsage, at: datetime | None) -> float | None:
        """In dollars, or None if the model's price is not known."""
        name, url, facts = self.endpoint.name, self.endpoint.url, self.endpoint.facts
        if facts.input_usd is not None and facts.output_usd is not None:
            usd = usage.input_tokens * facts.input_usd + usage.output_tokens * facts.output_usd
            return usd / 1_000_000
        try:
            if (service := self.endpoint.service) == CUSTOM:
                found = calc_price(usage, name, provider_api_url=url, genai_request_timestamp=at)
            else:
                listed = _PRICE_LISTS.get(service, service)
                found = calc_price(usage, name, provider_id=listed, genai_request_timestamp=at)
        except (LookupError, ValueError):
            return None
        return float(found.total_price)

    def cost(self, response: ModelResponse, at: datetime) -> float | None:
        """What an answer cost. OpenRouter says so itself, for models that are on no list too."""
        price = self.price(response.usage, at)
        return (response.provider_details or {}).get("cost") if price is None else price

    async def request(
        self,
        messages: Sequence[ModelMessage],
        tools: Sequence[ToolDefinition],
        cap: int,
        meter: Meter,
        on_text: Callable[[str], None] | None,
    ) -> ModelResponse:
        self._http.event_hooks = {"response": [meter.watch]}
        async with model_request_stream(
            self._model,
            [self._own_thinking(message) for message in messages],
            model_settings={"max_tokens": cap},
            model_request_parameters=ModelRequestParameters(function_tools=list(tools)),
            instrument=False,
        ) as stream:
            async for event in stream:
                meter.count_event(event)
                match event:
                    case (
                        PartStartEvent(part=TextPart(content=text))
                        | PartDeltaEvent(delta=TextPartDelta(content_delta=text))
                    ) if on_text and text:
                        on_text(text)
        return stream.get()

    def require_whole(self, response: ModelResponse) -> None:
        # pydantic-ai reports "stop" for a stream that merely ended. The details tell the two apart.
        said = (response.provider_details or {}).get("finish_reason")
        if response.finish_reason == "error" or not (
            said or (is_counted(response) and response.finish_reason)
        ):
            why = said or _("it stopped before the end")
            raise ModelEmptyResponseError(self.endpoint.name, why)

    def _own_thinking(self, message: ModelMessage) -> ModelMessage:
        """Another provider's thinking would be sent as if it had been said aloud."""
        if not isinstance(message, ModelResponse):
            return message
        own = self._model.system
        parts = [
            p for p in message.parts if not isinstance(p, ThinkingPart) or p.provider_name == own
        ]
        return dataclasses.replace(message, parts=parts)


def is_counted(response: ModelResponse) -> bool:
    """Whether the provider said how many tokens it took."""
    return bool(response.usage.input_tokens) and not response.usage.unmeasured_requests
