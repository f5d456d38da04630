"""A node: one process's engine, from enrolling in the store to leaving it tidily."""

import asyncio
import sys
import threading
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import ExitStack, asynccontextmanager, suppress
from typing import ClassVar

from wakeful.core.messages import Draft
from wakeful.core.needs import PERSON
from wakeful.engine.attempt import Routines
from wakeful.engine.context import Context, Role
from wakeful.engine.courier import Courier
from wakeful.engine.dispatcher import STOPPED, Dispatcher
from wakeful.engine.enrolment import Enrolment, FindAgents
from wakeful.engine.janitor import Janitor
from wakeful.engine.monitor import Monitor
from wakeful.engine.person import Person
from wakeful.engine.rescuer import Rescuer
from wakeful.engine.service import Service, log
from wakeful.engine.ticker import Ticker
from wakeful.errors import NewerFormat, StoreError
from wakeful.language import _
from wakeful.site import Site
from wakeful.store.finishing import Ending

SAY_LANE = 256
RUN_LANE = 8
WORK_GRACE = 2.0
"""Seconds that work under way gets to finish when the node stops."""
SEND_GRACE = 10.0
LEASE_LOOK = 0.2


class Node(Context):
    serving: ClassVar[set["Node"]] = set()

    def __init__(
        self,
        id: str,
        site: Site,
        role: Role,
        *,
        agents: FindAgents,
        routines: Routines,
        extras: Iterable[Callable[["Node"], Service]],
        concurrency: int | None = None,
        pulled: bool = False,
    ) -> None:
        super().__init__(id, site, role)
        self.lent: set[asyncio.Future[str | None]] = set()
        """The answers that a program which takes the turns itself owes."""
        self._ringing = False
        self._fault: BaseException | None = None
        asks = concurrency or site.settings.concurrency
        lanes = {PERSON: sys.maxsize, "say": SAY_LANE, "run": RUN_LANE, "ask": asks}
        self.enrolment = Enrolment(self, agents, pulled=pulled)
        self.dispatcher = Dispatcher(self, self.enrolment, lanes, routines)
        self.courier, self.rescuer = Courier(self), Rescuer(self, self.enrolment)
        self.ticker = Ticker(self, self.dispatcher.step)
        self._hear_of_deliveries: list[Service] = [Monitor(self, self.ticker)]
        self._hear_of_deliveries += [service(self) for service in extras]
        timekeepers = [self.ticker, Janitor(self, self.ticker), *self._hear_of_deliveries]
        self._timekeepers = [] if role == "once" else timekeepers
        self._services = [self.dispatcher, self.courier, *self._timekeepers, self.rescuer]
        self._tasks: list[asyncio.Task[None]] = []

    @asynccontextmanager
    async def running(self) -> AsyncIterator["Node"]:
        """Serves for as long as the block lasts. A fault in the engine ends the block."""
        self.loop = asyncio.get_running_loop()
        with ExitStack() as held:
            held.callback(self._store_thread.close)
            held.callback(self.agent_threads.close)
            self.store.db.hold(self.id)
            held.callback(self.store.db.release, self.id)
            held.enter_context(self.store.db.watch(self._hear_change))
            await self.call(self.rescuer.rescue)
            await self.enrolment.keep()
            host = asyncio.current_task()
            assert host is not None
            self._tasks = [asyncio.create_task(service.run()) for service in self._services]
            for task in self._tasks:
                task.add_done_callback(lambda task: self._note_fault(task, host))
            if self.store.db.shared:
                held.callback(asyncio.create_task(self._mind_lease()).cancel)
            Node.serving.add(self)
            try:
                yield self
            except asyncio.CancelledError:
                if self._fault is None:
                    raise
                host.uncancel()
            finally:
                Node.serving.discard(self)
                await self._shut_down()

    async def open(self, conversation: str, person: Person) -> None:
        """From now on the conversation's turns are taken here, in front of this person."""
        self.people[conversation] = person
        await self.enrolment.keep()
        self.ring()

    async def close(self, conversation: str) -> None:
        del self.people[conversation]
        await self.enrolment.keep()

    def ring(self) -> None:
        self._ringing = False
        super().ring()
        for service in self._services:
            service.ring()

    @property
    def asleep(self) -> bool:
        """Whether the engine has nothing to do, whatever work is under way."""
        return not self._calls and all(service.asleep for service in self._services)

    def at_rest(self, sleeping_runs: int) -> bool:
        """Whether nothing more will happen until time passes or the store changes."""
        return self.asleep and not self.courier.sending and not self._busy(sleeping_runs)

    async def _mind_lease(self) -> None:
        """It keeps clear of the store's thread, which an outage may be holding up."""
        while True:
            await asyncio.sleep(LEASE_LOOK)
            if self.store.db.has_lapsed(self.id):
                self.dispatcher.halt_all(_("wakeful lost its connection to the database"))

    def _hear_change(self) -> None:
        with suppress(RuntimeError):  # The loop has just closed.
            if self._delivering == threading.get_ident():
                self.loop.call_soon_threadsafe(self._ring_for_deliveries)
            elif not self._ringing:  # One ring answers all the writes that come before it.
                self._ringing = True
                self.loop.call_soon_threadsafe(self.ring)

    def _ring_for_deliveries(self) -> None:
        super().ring()
        for service in self._hear_of_deliveries:
            service.ring()

    def _busy(self, sleeping_runs: int) -> bool:
        owed = sum(not answer.done() for answer in self.lent)
        return len(self.dispatcher.working) > sleeping_runs + owed

    def _note_fault(self, task: asyncio.Task[None], host: asyncio.Task[object]) -> None:
        if self._fault is None and not task.cancelled() and (fault := task.exception()):
            self._fault = fault
            if isinstance(fault, NewerFormat):
                log.error("%s This process stops.", fault)
            else:
                log.critical("The engine broke, and this node stops.", exc_info=fault)
            if self in Node.serving:
                host.cancel()

    async def _shut_down(self) -> None:
        dispatcher, courier, stalled = self.dispatcher, self.courier, self.clock.stalled
        dispatcher.lanes = {}
        for service in self._timekeepers:
            service.stop()
        await self._until(lambda: dispatcher.asleep and not self._busy(stalled()), WORK_GRACE)
        dispatcher.halt_all()
        await self._until(lambda: dispatcher.asleep and not dispatcher.working, SEND_GRACE)
        await self._until(lambda: courier.asleep and not courier.sending, SEND_GRACE)
        for service in self._services:
            service.stop()
        await asyncio.wait(self._tasks)
        dispatcher.halt_all()  # A slow claim can have started more.
        try:
            await self.write(self._leave, list(dispatcher.ended))
        except NewerFormat as error:
            self._fault = self._fault or error
        except StoreError as error:
            log.error("%s The next node to start will tidy up.", error)
        if self._fault:
            raise self._fault

    def _leave(self, unsaved: list[Ending]) -> None:
        now = self.clock.now()
        if self._fault:
            # Its runs are left to the rescuer: ending them may be the very thing that broke.
            error = self.site.mask(f"{type(self._fault).__name__}: {self._fault}")
            text = _(
                "A running wakeful stopped with an internal error ({error}). Start it again."
            ).format(error=error)
            self.store.inbox.post(Draft("alert", text), now)
        else:
            self.store.finishing.finish(unsaved, now)
            self.store.recovery.retire(self.id, _(STOPPED), now)

    async def _until(self, condition: Callable[[], bool], seconds: float) -> None:
        """Stopping takes real time on any clock, and is not worth a signal of its own."""
        deadline = self.loop.time() + seconds
        await asyncio.sleep(0)
        while not condition() and self.loop.time() < deadline:
            await asyncio.sleep(0.002)
