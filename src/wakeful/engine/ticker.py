"""Turns due jobs into queued runs. It never executes them."""

from datetime import datetime, timedelta

from wakeful.engine.service import Service
from wakeful.journal import log_fired
from wakeful.store.firing import Fired

CLOCK_NOTE_EVERY = timedelta(hours=1)


class Ticker(Service):
    _noted: datetime | None = None
    _next_due: datetime | None = None

    async def step(self) -> datetime | None:
        due, lead = self._next_due, self.clock.lead
        if due and abs(due - self.clock.now()) <= lead:
            # On time: sharing the dispatcher's commit starts the run a disk sync sooner.
            self._next_due = None
            await self.node.dispatcher.step(firing=due)
        await self.fire()
        return self._next_due and self._next_due - lead

    async def fire(self) -> bool:
        """Fires a batch of due jobs. Returns whether there were any."""
        fired, self._next_due = await self.node.call(self._tick)
        log_fired(fired)
        return bool(fired)

    def _tick(self) -> tuple[Fired, datetime | None]:
        firing, now = self.store.firing, self.clock.now()
        if self._noted is None or abs(now - self._noted) > CLOCK_NOTE_EVERY:
            with self.store.write():
                firing.note_clock(now)
            self._noted = now
        if (due := firing.next_due()) is None or due > now:
            return [], due
        with self.store.write(concurrent=True):
            fired = firing.fire_due(self.clock.now())
        # Having fired, it is woken by its own write. If not, another node has those jobs in hand.
        return fired, None if fired else now + timedelta(milliseconds=50)
