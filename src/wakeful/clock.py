"""Time, as everything else sees it, so that a test can put another clock in its place."""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import Protocol

MAX_NAP = 5.0
"""Timers stand still while a laptop sleeps, so the wall clock is read again this often."""


class Timer(Protocol):
    def cancel(self) -> None: ...


class Clock:
    """The system's clock. Timers belong to the running event loop."""

    def now(self) -> datetime:
        return datetime.now(UTC)

    def call_later(self, seconds: float, callback: Callable[[], object]) -> Timer:
        """Calls back after that much waking time."""
        import asyncio

        return asyncio.get_running_loop().call_later(seconds, callback)

    def call_at(self, instant: datetime | None, callback: Callable[[], object]) -> Timer:
        """Calls back when the wall clock shows that instant, or sooner."""
        seconds = (instant - self.now()).total_seconds() if instant else MAX_NAP
        return self.call_later(min(seconds, MAX_NAP), callback)

    async def sleep(self, seconds: float) -> None:
        import asyncio

        await asyncio.sleep(seconds)

    def stalled(self) -> int:
        """How many of the running loop's tasks wait for time that will not pass by itself."""
        return 0
