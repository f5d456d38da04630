"""A virtual clock, on which months of schedule pass in moments."""

import asyncio
import itertools
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from wakeful.clock import Clock
from wakeful.engine.node import Node

PATIENCE = 30.0
"""Real seconds that work may take before the clock gives up on its coming to rest."""


@dataclass(eq=False)
class _Timer:
    pending: dict["_Timer", None]
    due: datetime
    on_wall: bool
    callback: Callable[[], object]
    loop: asyncio.AbstractEventLoop

    def cancel(self) -> None:
        self.pending.pop(self, None)

    def fire(self) -> None:
        if self.pending.pop(self, False) is None:
            self.callback()


class VirtualClock(Clock):
    """Moves only when told to. Drive it from outside the nodes' threads, as in `with wake:`."""

    def __init__(self, start: datetime) -> None:
        self._now = start.astimezone(UTC)
        self._pending: dict[_Timer, None] = {}
        self._sleepers: set[asyncio.Future[None]] = set()

    def now(self) -> datetime:
        return self._now

    def call_later(self, seconds: float, callback: Callable[[], object]) -> _Timer:
        return self._set(self._now + timedelta(seconds=seconds), False, callback)

    def call_at(self, instant: datetime | None, callback: Callable[[], object]) -> _Timer:
        return self._set(instant or datetime.max.replace(tzinfo=UTC), True, callback)

    async def sleep(self, seconds: float) -> None:
        """Work that sleeps here counts as at rest."""
        woken = asyncio.get_running_loop().create_future()
        timer = self.call_later(seconds, lambda: None if woken.done() else woken.set_result(None))
        self._sleepers.add(woken)
        try:
            await woken
        finally:
            timer.cancel()
            self._sleepers.discard(woken)

    def advance(self, *, settle: bool = True, **span: float) -> None:
        """Lives through a span, given as to `timedelta`, stopping at each timer on the way."""
        self.advance_to(self._now + timedelta(**span), settle=settle)

    def advance_to(self, instant: datetime, *, settle: bool = True) -> None:
        """With `settle=False` it does not wait for work that takes real time."""
        rest = self.settle if settle else lambda: None
        rest()
        while due := [timer for timer in list(self._pending) if timer.due <= instant]:
            self._now = max(self._now, min(timer.due for timer in due))
            for timer in due:
                if timer.due <= self._now:
                    _run_in(timer.loop, timer.fire)
                    timer.cancel()
            rest()
        self._now = instant.astimezone(UTC)
        rest()

    def jump(self, **span: float) -> None:
        """Moves the wall clock alone, either way, as a sleeping laptop or a wrong clock does."""
        self.settle()
        step = timedelta(**span)
        for timer in list(self._pending):
            if not timer.on_wall:
                timer.due += step
        self._now += step
        self.settle()

    def settle(self) -> None:
        """Waits until every node on this clock has done all that it can do now."""
        deadline = time.monotonic() + PATIENCE
        nodes = [node for node in list(Node.serving) if node.clock is self]
        # What one node does can give another work, so each must be found at rest after the last.
        for _ in range(2 * len(nodes) - 1):
            for node in nodes:
                _run_in(node.loop, node.ring)
            for pause in itertools.chain([0.0002] * 50, itertools.repeat(0.002)):
                if self._at_rest(nodes):
                    break
                if time.monotonic() > deadline:
                    raise TimeoutError("The work did not come to rest on the virtual clock.")
                time.sleep(pause)

    def _at_rest(self, nodes: list[Node]) -> bool:
        def check(node: Node) -> bool:
            asleep = [s for s in list(self._sleepers) if s.get_loop() is node.loop and not s.done()]
            return node.at_rest(len(asleep))

        return all(_run_in(node.loop, check, node) is not False for node in nodes)

    def _set(self, due: datetime, on_wall: bool, callback: Callable[[], object]) -> _Timer:
        loop = asyncio.get_running_loop()
        timer = _Timer(self._pending, due, on_wall, callback, loop)
        self._pending[timer] = None
        if due <= self._now:
            loop.call_soon(timer.fire)
        return timer


def _run_in(
    loop: asyncio.AbstractEventLoop, work: Callable[..., object], *values: object
) -> object:
    """Calls a function on a loop's thread and waits for it. A closed loop gives None."""
    done, answers = threading.Event(), []

    def call() -> None:
        try:
            answers.append(work(*values))
        finally:
            done.set()

    with suppress(RuntimeError):
        loop.call_soon_threadsafe(call)
        while not done.wait(0.05) and not loop.is_closed():
            pass
    return answers[0] if answers else None
