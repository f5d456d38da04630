"""Lends turns to a program with a loop of its own. To the node, that program is just an agent."""

import asyncio
from contextlib import suppress

from wakeful.core.runs import Outcome
from wakeful.engine.failures import Failed
from wakeful.engine.node import Node
from wakeful.engine.turn import Agent, Turn
from wakeful.engine.work import Work
from wakeful.errors import Refused
from wakeful.language import _


class TakenTurn(Turn):
    """A turn that stays open until `done` or `fail`, its timeout, or the end of the process."""

    def __init__(self, turn: Turn, answer: asyncio.Future[str | None]) -> None:
        super().__init__(turn.work, turn.message)
        self._answer = answer

    def done(self, result: str | None = None) -> None:
        """Returns once the result is on disk."""
        if result is not None and not isinstance(result, str):
            raise Refused(
                _("A result must be text or None, not {type}.").format(type=type(result).__name__)
            )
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
                _("Turn {id} has ended already: it was answered, cancelled or timed out.").format(
                    id=self.id
                )
            )

    async def _give(self, answer: str | Failed | None) -> bool:
        if self._answer.done():
            return False
        if isinstance(answer, Failed):
            self._answer.set_exception(answer)
        else:
            self._answer.set_result(answer)
        await self.work.node.until_recorded(self.work.run)
        return True


async def take(node: Node, conversation: str | None, timeout: float) -> TakenTurn | None:
    node.enrolment.pulled = True
    await node.enrolment.keep()
    deadline = node.loop.time() + timeout
    while True:
        change, now = node.next_change(), node.clock.now()
        fired = await node.ticker.fire()
        offer: asyncio.Future[TakenTurn] = node.loop.create_future()
        if work := await node.dispatcher.pull(_lender(node, offer), conversation):
            if turn := await _offered(offer, work):
                return turn
        elif not fired:
            if node.loop.time() >= deadline:
                return None
            # A retry comes due without any write.
            retry = await node.call(node.store.claiming.next_retry, now)
            timer = node.clock.call_at(retry, node.ring)
            try:
                with suppress(TimeoutError):
                    async with asyncio.timeout_at(deadline):
                        await change.wait()
            finally:
                timer.cancel()


async def _offered(offer: asyncio.Future[TakenTurn], work: Work) -> TakenTurn | None:
    """None if the run ended before it came to a turn, as when its gate is shut."""
    try:
        await asyncio.wait([offer, work.task], return_when=asyncio.FIRST_COMPLETED)  # type: ignore[type-var]
    except asyncio.CancelledError:
        work.halt(
            Outcome(state="interrupted", error=_("no program picked up the work"), blameless=True)
        )
        raise
    if offer.done():
        return offer.result()
    await work.node.until_recorded(work.run)  # Only then may the job's next run start.
    return None


def _lender(node: Node, offer: asyncio.Future[TakenTurn]) -> Agent:
    async def lend(turn: Turn) -> str | None:
        answer: asyncio.Future[str | None] = node.loop.create_future()
        node.lent.add(answer)
        answer.add_done_callback(node.lent.discard)
        offer.set_result(TakenTurn(turn, answer))
        return await answer

    return lend
