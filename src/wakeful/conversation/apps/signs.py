"""Keeps a chat current: the typing sign, and the outcome in place of buttons that are spent."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from wakeful.channels.bots import open_bot
from wakeful.conversation.apps.presses import outcome
from wakeful.core.chats import Connection, Post
from wakeful.engine.events import Event
from wakeful.engine.node import Node
from wakeful.engine.service import log
from wakeful.errors import StoreError
from wakeful.language import speaking
from wakeful.store.posts import Posted

TYPING_SECONDS = 4.5
LOOK_SECONDS = 0.05
"""The least time between two looks, however busy the store is."""
RETRY_SECONDS = 30.0


class Signs:
    def __init__(self, node: Node, channel: str, connection: Connection) -> None:
        self._node, self._channel, self._connection = node, channel, connection
        self._typing: dict[int, asyncio.Task[None]] = {}

    @asynccontextmanager
    async def shown(self) -> AsyncIterator[None]:
        self._node.watchers.append(self._watch)
        settling = asyncio.create_task(self._keep_settling())
        try:
            yield
        finally:
            self._node.watchers.remove(self._watch)
            for task in (settling, *self._typing.values()):
                task.cancel()

    def _watch(self, event: Event) -> None:
        run = event.run
        if event.kind == "started" and run.job is None and run.id not in self._typing:
            self._typing[run.id] = asyncio.create_task(self._type(run.conversation or ""))
        elif event.kind == "ended" and (task := self._typing.pop(run.id, None)):
            task.cancel()

    async def _type(self, conversation: str) -> None:
        node, store = self._node, self._node.store
        with suppress(Exception):  # It is only a sign, and a send reports what is wrong.
            bound = await node.call(store.chats.of, conversation)
            while bound and bound[0] == self._channel:
                if not await node.call(store.questions.open, conversation, self._channel):
                    await asyncio.to_thread(open_bot(self._connection).show_typing, bound[1])
                await asyncio.sleep(TYPING_SECONDS)

    async def _keep_settling(self) -> None:
        node, resting = self._node, dict[int, float]()
        while True:
            change = node.next_change()
            with suppress(StoreError):
                for posted, text in await node.call(self._decided):
                    id = posted.message.id
                    if resting.get(id, 0) > time.monotonic():
                        continue
                    if await self._edit(posted, text):
                        resting.pop(id, None)
                        await node.write(node.store.posts.settle, self._channel, posted.message)
                    else:
                        resting[id] = time.monotonic() + RETRY_SECONDS
            await asyncio.sleep(LOOK_SECONDS)
            with suppress(TimeoutError):
                await asyncio.wait_for(change.wait(), RETRY_SECONDS if resting else None)

    def _decided(self) -> list[tuple[Posted, str]]:
        waiting = self._node.store.posts.waiting(self._channel)
        return [(each, text) for each in waiting if (text := self._outcome(each))]

    def _outcome(self, posted: Posted) -> str | None:
        store = self._node.store
        with speaking(store.chats.language(self._channel, posted.chat)):
            return outcome(store, posted.message)

    async def _edit(self, posted: Posted, outcome: str) -> bool:
        """Returns False if it is worth another try. A press does nothing meanwhile."""
        post = Post(f"{posted.text}\n\n{outcome}", posted.message.extras.markdown)
        try:
            await asyncio.to_thread(
                lambda: open_bot(self._connection).edit(posted.chat, posted.id, post)
            )
        except Exception as error:
            log.info("A message on %s could not be changed: %s", self._channel, error)
            return getattr(error, "permanent", False)
        return True
