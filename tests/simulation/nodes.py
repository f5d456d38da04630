"""Nodes that move one transaction at a time, so that a test decides every interleaving.

The store, the rules, the path of a run, and the steps of the ticker, the courier and the monitor
are the real ones. Only the timers, the shell, the model and the channels are stood in for.
"""

from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import nullcontext, suppress
from functools import partial
from itertools import count

from wakeful.channels import SendFailed
from wakeful.core.jobs import DEFAULT_AGENT
from wakeful.core.needs import lane_of, needs_met
from wakeful.engine import attempt, budget
from wakeful.engine.courier import Courier
from wakeful.engine.monitor import Monitor
from wakeful.engine.ticker import Ticker
from wakeful.engine.turn import take_turn
from wakeful.engine.work import Work
from wakeful.operations.drafts import this_host
from wakeful.shell.output import Output
from wakeful.store.nodes import Profile

REQUEST_TOKENS = 1000
_numbers = count()


class PowerCut(Exception):
    pass


class Inline(ThreadPoolExecutor):
    """Keeps all the work on the test's thread."""

    def submit(self, work, *values):
        done = Future()
        done.set_result(work(*values))
        return done


class SteppedNode:
    store_fault = None

    def __init__(self, wake, loop, channels):
        self.site, self.store, self.clock = wake.site, wake.store, wake.clock
        self.id = f"node{next(_numbers)}"
        self.claimed, self.hung, self.ended = [], [], []
        self.wait_for = loop.run_until_complete
        self.ticker = Ticker(self, fire_and_start=None)
        self.monitor = Monitor(self, self.ticker)
        self.courier = _ScriptedCourier(self, channels)
        self.store.db.hold(self.id)
        needs = needs_met(self.id, [DEFAULT_AGENT], ["", f"host:{this_host()}"])
        profile = Profile(
            role="serve",
            host="",
            pid=0,
            started=self.clock.now(),
            defers=False,
            needs=needs,
            fires=True,
            channels=frozenset(self.site.channels),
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
        self.transact(self.ticker._tick, torn=torn)

    def look(self):
        """Returns when the monitor asks for its next step."""
        self.store.damage.sweep(self.clock.now())
        return self.wait_for(self.monitor.step())

    def claim(self, torn=False):
        taken = [lane_of(run.need) for run, _ in self.hung]
        room = {lane: 2 - taken.count(lane) for lane in ("say", "run", "ask")}
        new = self.transact(self.store.claiming.claim, self.id, room, self.clock.now(), torn=torn)
        self.claimed += new or []
        return new or []

    def perform(self, *, succeeds, passes_check):
        """Does the work of every claimed run. Returns those runs."""
        done, self.claimed = self.claimed, []
        for run, job in done:
            work = _ScriptedWork(self, run, job, succeeds, passes_check)
            self.ended.append(
                (run, attempt._finished(work, self.wait_for(attempt._attempt(work, None))))
            )
        return done

    def finish(self, torn=False):
        """Returns the endings that the store accepted."""
        endings, self.ended = self.ended, []
        now = self.clock.now()
        return self.transact(self.store.finishing.finish, endings, now, torn=torn) or []

    def send(self, torn=False):
        """Records the last sends and makes the next. Returns when there will be more."""
        courier, addresses = self.courier, self.site.channels
        unsaved, courier._unsaved = courier._unsaved, []
        turn = self.transact(courier._turn_over, unsaved, set(addresses), torn=torn)
        started, due = turn or ([], None)
        for delivery in started:
            courier.sending[delivery.channel] = None
            self.wait_for(courier._carry(delivery, addresses[delivery.channel]))
        return self.clock.now() if started else due

    record = send

    # What `Work` and the services ask of their node.

    async def call(self, work, *values):
        return work(*values)

    async def write(self, work, *values):
        return self.transact(work, *values)

    only_deliveries = nullcontext

    def emit(self, *event):
        pass


class _ScriptedCourier(Courier):
    def __init__(self, node, channels):
        super().__init__(node)
        self._channels = channels

    async def _send_parts(self, delivery, address):
        message = delivery.message
        if not self._channels[delivery.channel].take(message.id, marked=delivery.uncertain):
            raise SendFailed("It answered 503.")


class _ScriptedWork(Work):
    def __init__(self, node, run, job, succeeds, passes_check):
        async def agent(turn):
            await budget.reserve(self, "model", REQUEST_TOKENS - 200, 200, lambda *tokens: None)
            if not succeeds:
                raise RuntimeError("the model failed")
            return self.signature

        super().__init__(node, run, job, partial(take_turn, agent), own_agent=True)
        self.signature = f"attempt {run.attempt}"
        self._passes = {"run": succeeds, "check": passes_check}

    async def command(self, option, *, stdin=None):
        passes, printed = self._passes[option], Output(1000)
        printed.add(1, self.signature.encode() if passes else b"")
        return printed.finished(int(not passes))
