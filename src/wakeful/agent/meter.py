"""Measures an answer as it arrives, and stops one that does not end."""

from collections.abc import AsyncIterator
from datetime import datetime, timedelta

import httpx2
from pydantic_ai.messages import ModelResponseStreamEvent, PartDeltaEvent, PartStartEvent

from wakeful.clock import Clock
from wakeful.language import _
from wakeful.timing import format_duration

BYTES_PER_TOKEN = 4
MOST_BYTES_PER_TOKEN = 10
"""A provider that reports fewer tokens than this allows is not believed."""
SPARE_BYTES = 1_000_000
"""For what is no part of the answer, such as an echo of the request."""
WRAPPING = 400
"""The bytes that a stream may take for each byte of the answer."""
LONGEST_STALL = timedelta(minutes=15)

_FIELDS = ("content", "args", "tool_name", "content_delta", "args_delta", "tool_name_delta")


class Overrun(Exception):
    """Breaks off the reading. A client may wrap it, so `Meter.fault` is what tells."""


class Meter:
    def __init__(self, provider: str, ceiling: int, clock: Clock) -> None:
        self._provider, self._ceiling, self._clock = provider, ceiling, clock
        self._received = self._content = 0
        self._stalled: datetime | None = None
        self.fault: str | None = None
        """What the provider did, if the reading was stopped."""

    @property
    def tokens(self) -> int:
        """An estimate. An answer that could not be read counts as the most that it might be."""
        return max(self._content // BYTES_PER_TOKEN, self._ceiling if self.fault else 0)

    def output_tokens(self, reported: int) -> int:
        return reported if reported >= self._content // MOST_BYTES_PER_TOKEN else self.tokens

    async def watch(self, response: httpx2.Response) -> None:
        assert isinstance(response.stream, httpx2.AsyncByteStream)
        response.stream = _Body(response.stream, self)

    def count_bytes(self, size: int) -> None:
        now = self._clock.now()
        self._received += size
        self._stalled = self._stalled or now
        if self._received > SPARE_BYTES + WRAPPING * self._content:
            text = _(
                "{provider} sent {amount} bytes with little or no answer in them, so "
                "wakeful stopped reading."
            )
            self._stop(text, f"{self._received:,}")
        if now - self._stalled > LONGEST_STALL:
            text = _(
                "{provider} added nothing to its answer for {amount}, so wakeful stopped reading."
            )
            self._stop(text, format_duration(LONGEST_STALL))

    def count_event(self, event: ModelResponseStreamEvent) -> None:
        """Text, thinking and tool calls all count."""
        if isinstance(event, PartStartEvent | PartDeltaEvent):
            piece = event.part if isinstance(event, PartStartEvent) else event.delta
            if text := "".join(str(getattr(piece, name, None) or "") for name in _FIELDS):
                self._content += len(text.encode(errors="replace"))
                self._stalled = None
            if self.tokens > self._ceiling:
                fault = _(
                    "{provider} sent over {amount} tokens in one answer, so wakeful stopped "
                    "reading."
                )
                self._stop(fault, f"{self._ceiling:,}")

    def _stop(self, sentence: str, amount: str) -> None:
        self.fault = sentence.format(provider=self._provider, amount=amount)
        raise Overrun(self.fault)


class _Body(httpx2.AsyncByteStream):
    def __init__(self, stream: httpx2.AsyncByteStream, meter: Meter) -> None:
        self._stream, self._meter = stream, meter

    async def __aiter__(self) -> AsyncIterator[bytes]:
        async for data in self._stream:
            self._meter.count_bytes(len(data))
            yield data

    async def aclose(self) -> None:
        await self._stream.aclose()
