"""Keeps one bot listening: on its own thread, afresh after a stall, with its faults on record."""

import asyncio
import threading
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import suppress
from datetime import datetime, timedelta

from wakeful.channels import SendFailed
from wakeful.channels.bots import open_bot
from wakeful.channels.bots.bot import Bot, BotInUse
from wakeful.channels.logs import muted
from wakeful.conversation.apps.door import AppDoor
from wakeful.core.chats import Arrival, Chat, Connection
from wakeful.core.failures import backoff
from wakeful.engine.node import Node
from wakeful.engine.service import log
from wakeful.errors import StoreError, WakefulError
from wakeful.language import _

FIRST_REST, LONGEST_REST = timedelta(seconds=1), timedelta(minutes=1)
STEADY_AFTER = timedelta(minutes=5)
"""Two programs on one bot take turns to succeed, so only this long without a clash ends that."""
STOP_SECONDS = 2.0


class Listener:
    cursor: str | None = None
    chats: Sequence[Chat] = ()

    def __init__(self, node: Node, channel: str, connection: Connection) -> None:
        self._node, self._channel, self._connection = node, channel, connection
        self._store, self._clock = node.store, node.clock
        self._door = AppDoor(node, channel, connection)
        self._heard = self._clock.now()
        self._clashed: datetime | None = None
        self._fault: tuple[str | None, str | None] = (None, None)
        self._in_order = asyncio.Lock()

    async def run(self) -> None:
        # The door outlasts each connection, so that a turn under way keeps its person.
        async with self._door.open():
            await self._keep_listening()

    async def _keep_listening(self) -> None:
        failures = 0
        while True:
            began, asked = self._clock.now(), timedelta()
            try:
                await self._connect()
            except StoreError:
                pass  # The engine reports it, and what was not acknowledged comes again.
            except Exception as error:  # Whatever an app's library does, the owner must hear.
                asked = timedelta(seconds=getattr(error, "retry_after", None) or 0)
                with suppress(StoreError):
                    await self._note_failure(error)
            failures = 0 if self._clock.now() - began > LONGEST_REST else failures + 1
            rest = backoff(FIRST_REST, failures - 2, LONGEST_REST) if failures > 1 else asked
            if rest := max(rest, asked):
                await self._rest(rest)

    def take(self, arrivals: Sequence[Arrival] = (), cursor: str | None = None) -> Future[None]:
        return asyncio.run_coroutine_threadsafe(self._take(arrivals, cursor), self._node.loop)

    def welcomes(self, account: str) -> Future[bool]:
        def look() -> bool:
            pairing = self._store.listeners.has_code(self._channel, self._clock.now())
            return pairing or account in self._store.chats.accounts(self._channel)

        return asyncio.run_coroutine_threadsafe(self._node.call(look), self._node.loop)

    async def _connect(self) -> None:
        node, channel = self._node, self._channel
        if standing := (await node.call(self._store.listeners.all)).get(channel):
            self.cursor, self._fault = standing.cursor, (standing.cause, standing.detail)
        self.chats = await node.call(self._store.chats.on, channel)
        await self._door.sessions.resume()
        await self._listen(await asyncio.to_thread(open_bot, self._connection))

    async def _listen(self, bot: Bot) -> None:
        """Returns when the connection has ended, and raises if it failed or fell silent."""
        stop, outcome = Future[None](), Future[None]()
        threading.Thread(
            target=self._run_bot, args=(bot, stop, outcome), name="wakeful-listener", daemon=True
        ).start()
        ended, patience = asyncio.wrap_future(outcome), timedelta(seconds=bot.longest_silence)
        self._heard = self._clock.now()
        try:
            while not ended.done():
                if self._in_order.locked():
                    self._heard = self._clock.now()
                if abs(self._clock.now() - self._heard) >= patience:
                    raise WakefulError(_("{app} has stopped answering.").format(app=bot.title))
                await self._wait(ended, self._heard + patience)
            ended.result()
        finally:
            stop.set_result(None)
            await asyncio.wait([ended], timeout=STOP_SECONDS)
            ended.add_done_callback(lambda done: done.exception())

    def _run_bot(self, bot: Bot, stop: Future[None], outcome: Future[None]) -> None:
        async def listen() -> None:
            listening = asyncio.create_task(bot.listen(self))
            stopped = asyncio.wrap_future(stop)
            await asyncio.wait([listening, stopped], return_when=asyncio.FIRST_COMPLETED)
            listening.cancel()
            with suppress(asyncio.CancelledError):
                await listening

        try:
            with muted():
                asyncio.run(listen())
        except Exception as error:
            outcome.set_exception(error)
        else:
            outcome.set_result(None)

    async def _rest(self, span: timedelta) -> None:
        over = asyncio.Event()
        timer = self._clock.call_later(span.total_seconds(), over.set)
        try:
            await over.wait()
        finally:
            timer.cancel()

    async def _wait(self, ended: "asyncio.Future[None]", until: datetime) -> None:
        due: asyncio.Future[None] = self._node.loop.create_future()
        timer = self._clock.call_at(until, lambda: None if due.done() else due.set_result(None))
        try:
            await asyncio.wait([ended, due], return_when=asyncio.FIRST_COMPLETED)
        finally:
            timer.cancel()

    async def _take(self, arrivals: Sequence[Arrival], cursor: str | None) -> None:
        node = self._node
        async with self._in_order:
            for arrival in arrivals:
                await self._door.hear(arrival)
            if cursor is not None and cursor != self.cursor:
                await node.write(self._store.listeners.save_cursor, self._channel, node.id, cursor)
                self.cursor = cursor
            if arrivals:
                self.chats = await node.call(self._store.chats.on, self._channel)
            self._heard = self._clock.now()
            if not self._clashed_lately():
                await self._save_fault(None, None)

    def _clashed_lately(self) -> bool:
        return bool(self._clashed and abs(self._clock.now() - self._clashed) < STEADY_AFTER)

    async def _note_failure(self, error: Exception) -> None:
        detail = str(error) if isinstance(error, WakefulError) else repr(error)
        cause = "revoked" if isinstance(error, SendFailed) and error.permanent else "deaf"
        if isinstance(error, BotInUse):
            again, self._clashed = self._clashed_lately(), self._clock.now()
            if not again:
                return  # One clash can be with the node that listened before this one.
            cause = "shared"
        elif self._clashed_lately() and self._fault[0] == "shared":
            return
        await self._save_fault(cause, self._node.site.mask(detail)[:300])

    async def _save_fault(self, cause: str | None, detail: str | None) -> None:
        def save() -> None:
            self._store.listeners.save_fault(self._channel, self._node.id, cause, detail)
            if cause is None and self._store.outbox.outage(self._channel):
                self._store.outbox.try_again(self._channel)

        if (cause, detail) != self._fault:
            if cause:
                log.warning("Cannot listen to %s: %s", self._channel, detail)
            await self._node.write(save)
            self._fault = cause, detail
