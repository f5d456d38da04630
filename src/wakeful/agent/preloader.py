"""Loads the model's client shortly before it is needed, since that takes seconds and 80 MB."""

from datetime import datetime, timedelta

from wakeful.agent import warm_up
from wakeful.core.jobs import DEFAULT_AGENT, Spec
from wakeful.engine.node import Node
from wakeful.engine.service import Service

LEAD = timedelta(minutes=1)
LOOK_EVERY = timedelta(seconds=1)
"""Every write wakes a service, and a burst has thousands."""
SOONEST = 100
"""How many jobs a look reads, so that it costs the same in a store of any size."""


class Preloader(Service):
    node: Node
    _looked: datetime | None = None

    async def step(self) -> datetime | None:
        node, now, settings = self.node, self.clock.now(), self.node.site.settings
        if not (agents := node.enrolment.agents):
            return None
        if self._looked and timedelta() <= now - self._looked < LOOK_EVERY:
            return self._looked + LOOK_EVERY
        self._looked = now
        jobs = await node.call(
            lambda: self.store.jobs.page(["active"], search=None, limit=SOONEST, offset=0)
        )
        # A job that waits for an event, like a person at a chat app, may need it at any moment.
        coming: list[tuple[datetime, Spec | None]] = [
            (job.next or now, job.spec)
            for job in jobs
            if job.spec.ask and job.spec.agent_name in agents and (job.next or job.waits_for)
        ]
        if settings.connections and DEFAULT_AGENT in agents:
            coming.append((now, None))
        first = min((due for due, _ in coming), default=None)
        if first is None or first - now > LEAD:
            return first and first - LEAD
        # Not awaited: neither a turn nor a stop should wait for more than it needs.
        node.agent_threads.call(warm_up, settings, [spec for _, spec in coming])
        self.stop()
        return None
