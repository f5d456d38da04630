"""Nodes that move one transaction at a time, so that a test decides every interleaving.

The store, the rules and the path of a run are the real ones. Only the event loop's services, the
shell and the model are stood in for.
"""

import asyncio
from contextlib import suppress
from itertools import count
from types import SimpleNamespace

from wakeful.core.jobs import DEFAULT_AGENT
from wakeful.core.needs import needs_met
from wakeful.engine import budget
from wakeful.engine.work import Work
from wakeful.operations.drafting import this_host
from wakeful.store.nodes import Profile

REQUEST_TOKENS = 1000
_numbers = count()


class PowerCut(Exception):
    pass


class SteppedNode:
    def __init__(self, wake):
        self.site, self.store, self.clock = wake.site, wake.store, wake.clock
        self.id = f"node{next(_numbers)}"
        self.claimed, self.ended, self.sending = [], [], []
        self.store.db.hold(self.id)
        needs = needs_met(self.id, [DEFAULT_AGENT], ["", f"host:{this_host()}"])
        profile = Profile(
            role="serve", host="", pid=0, started=self.clock.now(), defers=False, needs=needs
        )
        with self.store.write():
            self.store.nodes.enrol(self.id, profile)

    def die(self):
        self.store.db.release(self.id)

    def transact(self, work, *values, torn=False):
        """A torn transaction does all its work, and never commits."""
        with suppress(PowerCut), self.store.write():
            answer = work(*values)
            if torn:
                raise PowerCut
            return answer
        return None

    def tick(self, torn=False):
        self.transact(self.store.firing.fire_due, self.clock.now(), torn=torn)

    def claim(self, torn=False):
        room = dict.fromkeys(("say", "run", "ask"), 2)
        new = self.transact(self.store.claiming.claim, self.id, room, self.clock.now(), torn=torn)
        self.claimed += new or []
        return new or []

    def perform(self, *, succeeds, passes_check):
        """Does the work of every claimed run. Returns those runs."""
        done, self.claimed = self.claimed, []
        for run, job in done:
            work = _ScriptedWork(self, run, job, succeeds, passes_check)
            self.ended.append((run, work._finished(asyncio.run(work._attempt()))))
        return done

    def finish(self, torn=False):
        """Returns the endings that the store accepted."""
        endings, self.ended = self.ended, []
        now = self.clock.now()
        return self.transact(self.store.finishing.finish, endings, now, torn=torn) or []

    def send(self, torn=False):
        head = self.store.outbox.head("phone", quiet=False)
        if head and self.transact(self.store.outbox.start, head, self.id, torn=torn):
            self.sending.append(head)
            return head
        return None

    def record(self, torn=False):
        while self.sending:
            delivery = self.sending.pop()
            delivery.state = "sent"
            self.transact(self.store.outbox.save, delivery, torn=torn)

    # What `Work` asks of its node.

    async def call(self, work, *values):
        return work(*values)

    async def write(self, work, *values):
        return self.transact(work, *values)

    def emit(self, *event):
        pass


class _ScriptedWork(Work):
    def __init__(self, node, run, job, succeeds, passes_check):
        async def agent(turn):
            await budget.reserve(self, "model", REQUEST_TOKENS - 200, 200, lambda *tokens: None)
            if not succeeds:
                raise RuntimeError("the model failed")
            return self.signature

        super().__init__(node, run, job, agent)
        self.signature = f"attempt {run.attempt}"
        self._passes = {"run": succeeds, "check": passes_check}

    async def command(self, option, *, stdin=None):
        passes = self._passes[option]
        return SimpleNamespace(status=int(not passes), output=self.signature if passes else "")
