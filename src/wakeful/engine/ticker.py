"""Turns due jobs into queued runs. It never executes them."""

from collections.abc import Awaitable, Callable
from datetime import datetime, timedelta

from wakeful.engine.context import Context
from wakeful.engine.service import Service
from wakeful.journal import log_fired
from wakeful.store.firing import Fired

CLOCK_NOTE_EVERY = timedelta(minutes=10)


class Ticker(Service):
    _noted: tuple[datetime, float] | None = None
    """The wall clock and the waking time when the store last heard of them."""
    _next_due: datetime | None = None
    _deferred: datetime | None = None
    _tz: str | None = None

    def __init__(
        self, node: Context, fire_and_start: Callable[[datetime], Awaitable[object]]
    ) -> None:
        super().__init__(node)
        self._fire_and_start = fire_and_start

    async def step(self) -> datetime | None:
        due, lead = self._next_due, self.clock.lead
        if due and abs(due - self.clock.now()) <= lead:
            # On time: sharing the dispatcher's commit starts the run a disk sync sooner.
            self._next_due = None
            await self._fire_and_start(due)
        await self.fire()
        return min(
            filter(None, (self._next_due and self._next_due - lead, self._deferred)), default=None
        )

    async def fire(self) -> bool:
        """Fires a batch of due jobs. Returns whether there were any."""
        fired, self._next_due = await self.node.call(self._tick)
        log_fired(fired)
        return bool(fired)

    async def check_clock(self) -> datetime:
        """The present, once the store knows of any leap that led to it."""
        now = self.clock.now()
        return now if self._is_noted(now) else await self.node.call(self._note_clock)

    def _is_noted(self, now: datetime) -> bool:
        return self._noted is not None and abs(now - self._noted[0]) <= CLOCK_NOTE_EVERY

    def _note_clock(self) -> datetime:
        now, waking = self.clock.now(), self.clock.waking()
        if not self._is_noted(now):
            noted = self._noted
            with self.store.write():
                self.store.rewinding.note_time(
                    now, noted and noted[0] + timedelta(seconds=waking - noted[1])
                )
            self._noted = now, waking
        return now

    def _follow_zone(self, now: datetime) -> None:
        site = self.node.site
        if (tz := site.tz) != self._tz:
            if not self.store.zones.is_known(place := site.config_place or "", tz):
                with self.store.write():
                    self.store.zones.follow(place, tz, now)
            self._tz = tz

    def _do_deferred(self, now: datetime) -> datetime | None:
        """Returns when there is more."""
        deferred = self.store.deferred
        if (due := deferred.next_due()) is None or due > now:
            return due
        if doubted_until := self.store.time.doubted_until(now):
            return doubted_until
        with self.store.write():
            deferred.do_due(now, self.node.site.quiet_until)
        return deferred.next_due()

    def _tick(self) -> tuple[Fired, datetime | None]:
        firing, now = self.store.firing, self._note_clock()
        self._follow_zone(now)
        self._deferred = self._do_deferred(now)
        if (due := firing.next_due()) is None or due > now:
            return [], due
        with self.store.write(concurrent=True):
            fired = firing.fire_due(self.clock.now())
        # Having fired, it is woken by its own write. If not, another node has those jobs in hand.
        return fired, None if fired else now + timedelta(milliseconds=50)
