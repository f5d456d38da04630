"""Expires unanswered plans, prunes history and old files, and keeps searches quick."""

import asyncio
from contextlib import suppress
from datetime import datetime, timedelta

from wakeful.attachments import remove_older
from wakeful.engine.context import Context
from wakeful.engine.leftovers import settle_leftovers
from wakeful.engine.service import Service
from wakeful.engine.ticker import Ticker
from wakeful.errors import StoreError
from wakeful.repositories import clear_repositories

ROUND_EVERY = timedelta(minutes=1)
AGEING_EVERY = timedelta(hours=6)
TRUST_AFTER = timedelta(days=1)
"""History can wait, so it is not aged by a clock that has leapt within this time."""


class Janitor(Service):
    _last_round: datetime | None = None
    _last_ageing: datetime | None = None

    def __init__(self, node: Context, ticker: Ticker) -> None:
        super().__init__(node)
        self._ticker = ticker

    async def run(self) -> None:
        await super().run()
        if self._last_ageing is None:
            # A program that always ends before its first round must not fill the disk either.
            with suppress(StoreError):
                await self._prune(await self._ticker.check_clock())

    async def step(self) -> datetime | None:
        now = await self._ticker.check_clock()
        # The first round waits, so that starting up costs the same with any amount of history.
        self._last_round = self._last_round or now
        if abs(now - self._last_round) >= ROUND_EVERY:
            await self._prune(now)
            await self._gather_words()
            self._last_round = now
        return await self.node.call(self._expire_plans, now)

    async def _prune(self, now: datetime) -> None:
        """A node that is stopping does one batch of each kind."""
        node, pruning, settings = self.node, self.store.pruning, self.node.site.settings
        await settle_leftovers(node)  # First, since it reads the runs that left them.
        while await node.write(pruning.by_count, settings.keep_runs) and not self._stopped:
            pass
        if self._last_ageing is None or abs(now - self._last_ageing) >= AGEING_EVERY:
            trusted = await node.call(self.store.time.trusted, now, TRUST_AFTER)
            cutoff = trusted - timedelta(days=min(settings.keep_days, 15_000))
            owners = await node.call(self._owners_of_secrets)
            while await node.write(pruning.by_age, cutoff) and not self._stopped:
                pass
            # Only those that were here before: another store may use the same home.
            for job_id in owners - await node.call(self._owners_of_secrets):
                await node.call(node.site.job_secrets.remove, job_id)
            await asyncio.to_thread(clear_repositories, node.site)
            await asyncio.to_thread(remove_older, node.site.home, cutoff)
            self._last_ageing = now

    async def _gather_words(self) -> None:
        search = self.store.job_search
        while not self._stopped and await self.node.call(search.next_block) is not None:
            await self.node.write(search.gather)

    def _owners_of_secrets(self) -> set[str]:
        return set(filter(self.store.jobs.with_prefix, self.node.site.job_secrets.owners()))

    def _expire_plans(self, now: datetime) -> datetime | None:
        expiry = self.store.reviews.next_expiry()
        if expiry is None or expiry > now:
            return expiry
        if doubted_until := self.store.time.doubted_until(now):
            return doubted_until
        with self.store.write():
            self.store.decisions.expire(now)
        return None
