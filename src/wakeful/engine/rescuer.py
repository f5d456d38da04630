"""Settles the work of nodes that have died."""

import time

from wakeful.engine.service import Service

LOOK_EVERY = 1.0
"""Real seconds: nodes die in real time, whatever clock the jobs follow."""


class Rescuer(Service):
    _next_look = 0.0

    async def step(self) -> None:
        if time.monotonic() >= self._next_look:
            await self.node.call(self.rescue)
            self._next_look = time.monotonic() + LOOK_EVERY

    def rescue(self) -> None:
        if not self.store.nodes.dead():
            return
        with self.store.write():
            dead = self.store.nodes.dead()
            for node in dead:
                self.store.nodes.retire(node, "its node died while it ran", self.clock.now())
        for node in dead:
            self.store.db.release(node)
