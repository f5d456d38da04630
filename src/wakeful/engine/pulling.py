"""Lends turns to a program with a loop of its own. To the node, that program is just an agent."""

import asyncio

from wakeful.engine.actions import Failed
from wakeful.engine.node import Node
from wakeful.engine.turn import Agent, Turn
from wakeful.errors import Refused


class TakenTurn(Turn):
    """A turn that stays open until `done` or `fail`, its timeout, or the end of the process."""

    def __init__(self, turn: Turn, answer: asyncio.Future[str | None]) -> None:
        super().__init__(turn.work, turn.message)
        self._answer = answer

    def done(self, result: str | None = None) -> None:
        """Returns once the result is on disk."""
        self._end(result)

    def fail(self, reason: str) -> None:
        self._end(Failed(str(reason)))

    def _end(self, answer: str | Failed | None) -> None:
        loop = self.work.node.loop
        if (
            loop.is_closed()
            or not asyncio.run_coroutine_threadsafe(self._give(answer), loop).result()
        ):
            raise Refused(
                f"Turn {self.id} has ended already: it was answered, cancelled or timed out."
            )

    async def _give(self, answer: str | Failed | None) -> bool:
        if self._answer.done():
            return False
        if isinstance(answer, Failed):
            self._answer.set_exception(answer)
        else:
            self._answer.set_result(answer)
        node = self.work.node
        while True:
            change = node.next_change()
            if not await node.call(node.store.runs.is_held, self.work.run):
                return True
            await change.wait()


async def take(node: Node, conversation: str | None, timeout: float) -> TakenTurn | None:
    node.pulled = True
    await node.keep_profile()
    deadline = node.loop.time() + timeout
    while True:
        change = node.next_change()
        fired = await node.ticker.fire()
        offer: asyncio.Future[TakenTurn] = node.loop.create_future()
        if work := await node.dispatcher.pull(_lender(offer), conversation):
            await asyncio.wait([offer, work.task], return_when=asyncio.FIRST_COMPLETED)  # type: ignore[type-var]
            if offer.done():
                return offer.result()
            await (
                node.dispatcher.step()
            )  # Its gate was shut. With that on record, others may start.
        elif not fired:
            try:
                async with asyncio.timeout_at(deadline):
                    await change.wait()
            except TimeoutError:
                return None


def _lender(offer: asyncio.Future[TakenTurn]) -> Agent:
    async def lend(turn: Turn) -> str | None:
        answer: asyncio.Future[str | None] = turn.work.node.loop.create_future()
        offer.set_result(TakenTurn(turn, answer))
        return await answer

    return lend
