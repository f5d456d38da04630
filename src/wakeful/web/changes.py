"""Tells long-lived responses, such as server-sent events, when the store has changed."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress

from wakeful.engine.node import Node

GAP = 0.25
"""Seconds between one round and the next, so that a burst of writes is one change."""
KEEP_ALIVE = 15.0


class Changes:
    """`async for changed in changes:` goes round at once, and then after each write.

    `changed` is False in a round that only says that `KEEP_ALIVE` seconds passed quietly. No write
    is missed while the body of the loop runs. The loop ends when the server stops.
    """

    def __init__(self, node: Node) -> None:
        self._node = node
        self._closed = False

    async def __aiter__(self) -> AsyncIterator[bool]:
        changed = True
        while not self._closed:
            change = self._node.next_change()
            yield changed
            await asyncio.sleep(GAP)
            with suppress(TimeoutError):
                await asyncio.wait_for(change.wait(), KEEP_ALIVE)
            changed = change.is_set()

    def close(self) -> None:
        self._closed = True
        self._node.ring()
