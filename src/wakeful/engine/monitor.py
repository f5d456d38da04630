"""Looks for problems, tells the owner of each that opens or closes, and calls `ping_url`."""

import asyncio
from contextlib import suppress
from datetime import datetime, timedelta

from wakeful.core.messages import INWARD, Draft
from wakeful.core.problems import HINDERING, PATIENCE, UNWATCHED, Problem
from wakeful.core.slots import GRACE
from wakeful.direct import send_now
from wakeful.engine.context import Context
from wakeful.engine.service import Service, log
from wakeful.engine.ticker import Ticker
from wakeful.errors import StoreError, WakefulError
from wakeful.problems import find_problems, next_look
from wakeful.text.problems import describe, recovery

LOOK_EVERY = timedelta(minutes=1)
PING_SECONDS = 10


class Monitor(Service):
    _looked: datetime | None = None
    _seen: object = None
    """What the last look knew of. While it is the same, only time can bring news."""
    _next: datetime | None = None
    _catching_up: datetime | None = None
    _outage: Problem | None = None
    _outage_told = False
    _ping_fault: str | None = None

    def __init__(self, node: Context, ticker: Ticker) -> None:
        super().__init__(node)
        self._ticker = ticker
        node.on_store_fault = self.ring

    async def step(self) -> datetime | None:
        now = self.clock.now()
        if self._looked and timedelta() <= now - self._looked < LOOK_EVERY:
            busy = self._seen != self._standing() or self.node.site.settings.ping_url
            return self._looked + LOOK_EVERY if busy or self._outage else self._next
        try:
            if await self._ticker_is_behind(now):
                return now + LOOK_EVERY
            self._looked, self._seen = now, self._standing()
            found, due = await asyncio.to_thread(self._look, now)
        except StoreError as error:
            self._looked = now
            await self._report_outage(error, now)
            return now + LOOK_EVERY
        self._next = due and max(due, now + LOOK_EVERY)
        url = self.node.site.settings.ping_url
        if url and not any(problem.kind in HINDERING for problem in found):
            await self._ping(url)
        return now + LOOK_EVERY if url else self._next

    def _standing(self) -> object:
        site = self.node.site
        return self.store.db.writes, site.settings, site.config_fault, self.node.store_fault

    async def _ticker_is_behind(self, now: datetime) -> bool:
        """After downtime the ticker goes first, so that one summary covers all that was missed."""
        await self._ticker.check_clock()
        due = await self.node.call(self.store.firing.next_due)
        if due is None or now - due <= GRACE or self.node.store_fault or self._outage:
            self._catching_up = None
            return False
        self._catching_up = self._catching_up or now
        return abs(now - self._catching_up) < LOOK_EVERY

    def _look(self, now: datetime) -> tuple[list[Problem], datetime | None]:
        """It has a thread to itself, since a long queue makes it slow, and writes only for news."""
        site, store = self.node.site, self.store
        if fault := self.node.store_fault:
            with store.write():  # Fails in its turn, unless the store works again.
                store.set_mark("last fault", f"{now} {site.mask(fault)}")
            self.node.store_fault = None
        for name, address in site.channels.items():
            if store.outbox.has_new_address(name, address):
                with store.write():
                    store.outbox.try_new_address(name, address)
        before = store.problems.records()
        found = find_problems(site)
        watched = [problem for problem in found if problem.kind not in UNWATCHED]
        doubted = store.time.doubted_until(now)
        missed = not doubted and store.downtime.has_news()
        if self._outage_told or missed or store.problems.changes(watched, before, now):
            with store.write():
                if self._outage and self._outage_told:
                    store.inbox.post(Draft("alert", recovery(self._outage) or ""), now)
                store.alerts.settle(store.problems.changes(watched, before, now), site.tz, now)
                if missed:
                    store.downtime.report(site.tz, now)
        self._outage, self._outage_told = None, False
        return found, min(filter(None, [next_look(site, now), doubted]), default=None)

    async def _report_outage(self, error: StoreError, now: datetime) -> None:
        """The outbox is in the store, so this one alert goes straight to the channels."""
        site = self.node.site
        since = self._outage.since if self._outage and self._outage.since else now
        self._outage = Problem("store", detail=site.mask(str(error)), since=since)
        if self._outage_told or now - since < PATIENCE["store"]:
            return
        text, addresses = str(describe(self._outage, site.tz, now)), site.channels
        log.error("%s", text)
        for name in site.default_channels():
            if name in addresses and name not in INWARD:
                with suppress(WakefulError):  # The next look tries again.
                    await asyncio.to_thread(send_now, site, name, text)
                    self._outage_told = True

    async def _ping(self, url: str) -> None:
        try:
            # On a thread that can be abandoned: a socket's timeout does not cover a name lookup.
            await asyncio.wait_for(self.node.agent_threads.call(_get, url), PING_SECONDS)
            self._ping_fault = None
        except Exception as error:  # The silence tells the outside monitor, and it tells the owner.
            if (fault := self.node.site.mask(repr(error))) != self._ping_fault:
                log.warning("Calling ping_url failed: %s", fault)
            self._ping_fault = fault


def _get(url: str) -> None:
    from urllib.request import urlopen

    urlopen(url, timeout=PING_SECONDS).close()
