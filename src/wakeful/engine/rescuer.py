"""Settles the work of nodes that have died, and work whose record is damaged."""

from datetime import datetime, timedelta

from wakeful.engine.context import Context
from wakeful.engine.enrolment import Enrolment
from wakeful.engine.service import Service, log

LOOK_EVERY = timedelta(seconds=1)


class Rescuer(Service):
    _looked: datetime | None = None

    def __init__(self, node: Context, enrolment: Enrolment) -> None:
        super().__init__(node)
        self._enrolment = enrolment

    async def step(self) -> None:
        now = self.clock.now()
        if self._looked and abs(now - self._looked) < LOOK_EVERY:
            return
        if not await self.node.call(self.rescue):
            log.warning("This node was taken for dead. It joins again.")
            await self._enrolment.rejoin()
        self._looked = now

    def rescue(self) -> bool:
        """Returns whether this node is itself on record."""
        self.store.db.check_format()
        self.store.damage.sweep(self.clock.now())
        self.store.recovery.rescue(self.clock.now())
        return self.store.nodes.has(self.node.id)
