"""The shape that the node's background duties share: do a step, then sleep until there is more."""

import asyncio
import logging
from abc import ABC, abstractmethod
from datetime import datetime, timedelta

from wakeful.clock import Timer
from wakeful.engine.context import Context
from wakeful.errors import Contended, NewerFormat, StoreError

log = logging.getLogger("wakeful")

RETRY_AFTER = timedelta(seconds=1)


class Service(ABC):
    def __init__(self, node: Context) -> None:
        self.node = node
        self.store = node.store
        self.clock = node.clock
        self._alarm = asyncio.Event()
        self._sleeping = False
        self._stopped = False
        self._timer: Timer | None = None

    @abstractmethod
    async def step(self) -> datetime | None:
        """Does what is due, and returns when there will be more if nothing changes."""

    @property
    def asleep(self) -> bool:
        return self._stopped or (self._sleeping and not self._alarm.is_set())

    def ring(self) -> None:
        self._alarm.set()

    def stop(self) -> None:
        """Lets the step under way finish: its transaction may already be on disk."""
        self._stopped = True
        self.ring()

    async def run(self) -> None:
        try:
            await self._step_on()
        finally:
            self._stopped = True
            if self._timer:
                self._timer.cancel()

    async def _step_on(self) -> None:
        fault = None
        while not self._stopped:
            self._alarm.clear()
            try:
                due, fault = await self.step(), None
            except Contended:
                continue
            except NewerFormat:
                raise
            except StoreError as error:
                if str(error) != fault:
                    log.error("%s Trying again.", fault := str(error))
                    self.node.on_store_fault()
                self.node.store_fault = fault
                due = self.clock.now() + RETRY_AFTER
            if not self._alarm.is_set():
                await self._sleep_until(due)

    async def _sleep_until(self, due: datetime | None) -> None:
        # A timer stays until the next replaces it, so that a virtual clock never finds a gap.
        earlier, self._timer = self._timer, self.clock.call_at(due, self.ring)
        if earlier:
            earlier.cancel()
        self._sleeping = True
        try:
            await self._alarm.wait()
        finally:
            self._sleeping = False
