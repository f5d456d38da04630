"""What a node's services and its work share: the store's thread, and word of what changes."""

import asyncio
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Literal, TypeVar, TypeVarTuple

from wakeful.core.runs import Run
from wakeful.engine.events import Event, EventKind
from wakeful.engine.person import Person
from wakeful.engine.threads import Threads
from wakeful.site import Site

T = TypeVar("T")
Values = TypeVarTuple("Values")

Role = Literal["serve", "chat", "mcp", "once"]
"""`chat` and `mcp` defer to a `serve`; `once` does only what is handed to it."""


class Context:
    loop: asyncio.AbstractEventLoop

    def __init__(self, id: str, site: Site, role: Role) -> None:
        self.id, self.role = id, role
        self.site, self.store, self.clock = site, site.store, site.clock
        self.people: dict[str, Person] = {}
        """Who is at each conversation that is open here."""
        self.cleared: dict[str, datetime | None] = {}
        """When each of those had last started afresh, as of its latest turn here."""
        self.watchers: list[Callable[[Event], None]] = []
        self.agent_threads = Threads("wakeful-agent")
        self.store_fault: str | None = None
        """The error that a service last met, until the monitor has seen the store work again."""
        self.on_store_fault: Callable[[], None] = lambda: None
        self._store_thread = Threads("wakeful-store", single=True)
        self._changed = asyncio.Event()
        self._calls = 0
        self._delivering: int | None = None
        """The thread that is in `only_deliveries`."""

    async def call(self, work: Callable[[*Values], T], *values: *Values) -> T:
        """Uses the store from its own thread, so that it never holds up a timer."""
        self._calls += 1
        try:
            return await self._store_thread.call(work, *values)
        finally:
            self._calls -= 1

    async def write(self, work: Callable[[*Values], T], *values: *Values) -> T:
        """Like `call`, in a transaction."""

        def transact() -> T:
            with self.store.write():
                return work(*values)

        return await self.call(transact)

    @contextmanager
    def only_deliveries(self) -> Iterator[None]:
        """This thread's writes in the block change no job or run, so they wake fewer services."""
        self._delivering = threading.get_ident()
        try:
            yield
        finally:
            self._delivering = None

    async def until_ended(self, run: Run) -> Run:
        """Waits for the run's last attempt, on whichever node, and returns the run as it ended."""
        while True:
            change = self.next_change()
            stored = await self.call(self.store.runs.get, run.id)
            assert stored is not None
            if stored.ended:
                return stored
            await change.wait()

    async def until_recorded(self, run: Run) -> None:
        """Waits until the end of this attempt is on disk."""
        while True:
            change = self.next_change()
            if not await self.call(self.store.runs.is_held, run):
                return
            await change.wait()

    def next_change(self) -> asyncio.Event:
        """Set at the next write by any process. Get it before reading what you then wait on."""
        return self._changed

    def emit(self, kind: EventKind, run: Run, text: str = "") -> None:
        for watcher in self.watchers:
            watcher(Event(kind, run, text))

    def ring(self) -> None:
        """Wakes whatever waits for the next change."""
        changed, self._changed = self._changed, asyncio.Event()
        changed.set()
