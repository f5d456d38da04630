"""Expires unanswered plans, reports work that no node can do, and prunes history."""

from contextlib import suppress
from datetime import datetime, timedelta

from wakeful.core.messages import Draft
from wakeful.core.needs import PERSON, describe_need, lane_of
from wakeful.engine.service import Service
from wakeful.errors import StoreError

ROUND_EVERY = timedelta(minutes=1)
AGEING_EVERY = timedelta(hours=6)
UNCLAIMED_AFTER = timedelta(minutes=1)
"""Long enough for a node to restart."""


class Janitor(Service):
    _last_round: datetime | None = None
    _last_ageing: datetime | None = None

    async def run(self) -> None:
        await super().run()
        if self._last_ageing is None:
            # A program that always ends before its first round must not fill the disk either.
            with suppress(StoreError):
                await self._prune(self.clock.now())

    async def step(self) -> datetime | None:
        now = self.clock.now()
        # The first round waits, so that starting up costs the same with any amount of history.
        self._last_round = self._last_round or now
        if abs(now - self._last_round) >= ROUND_EVERY:
            await self.node.call(self._report_unclaimed, now)
            await self._prune(now)
            self._last_round = now
        return await self.node.call(self._expire_plans, now)

    async def _prune(self, now: datetime) -> None:
        """A node that is stopping does one batch of each kind."""
        node, pruning, settings = self.node, self.store.pruning, self.node.site.settings
        while await node.write(pruning.by_count, settings.keep_runs) and not self._stopped:
            pass
        if self._last_ageing is None or abs(now - self._last_ageing) >= AGEING_EVERY:
            cutoff = now - timedelta(days=min(settings.keep_days, 15_000))
            while await node.write(pruning.by_age, cutoff) and not self._stopped:
                pass
            self._last_ageing = now

    def _expire_plans(self, now: datetime) -> datetime | None:
        expiry = self.store.reviews.next_expiry()
        if expiry is None or expiry > now:
            return expiry
        with self.store.write():
            self.store.reviews.expire(now)
        return None

    def _report_unclaimed(self, now: datetime) -> None:
        store = self.store
        needs, waiting = store.claiming.queued_needs(), list(store.outbox.channels())
        if not needs and not waiting:
            return
        nodes = store.nodes.alive().values()
        with store.write():
            for need in needs:
                if lane_of(need) == PERSON or any(need in node.needs for node in nodes):
                    continue
                reason = f"waiting for a node {describe_need(need)}"
                if runs := store.runs.explain_wait(need, reason, now - UNCLAIMED_AFTER):
                    names = ", ".join(dict.fromkeys(run.name or "" for run in runs))
                    text = f"Due, but {reason}: {names}. `wakeful doctor` says how to start one."
                    store.inbox.post(Draft("alert", text), now)
            for channel in waiting:
                known = any(channel in node.channels for node in nodes)
                if not known and store.set_mark(f"channel:{channel}", "unknown"):
                    text = f'Messages are waiting for the channel "{channel}", which no node has.'
                    store.inbox.post(Draft("alert", text), now, avoid=channel)
