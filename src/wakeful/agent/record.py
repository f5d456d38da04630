"""Saves a turn as it goes, so that a crash leaves all that had happened."""

from collections.abc import Sequence
from typing import Self

import msgspec
from msgspec.structs import replace

from wakeful.agent.transcript import Step, steps
from wakeful.engine.actions import Failed
from wakeful.engine.turn import Turn


class Record:
    def __init__(self, turn: Turn, earlier: list[Step]) -> None:
        self._turn, self._steps = turn, earlier

    @classmethod
    async def open(cls, turn: Turn) -> Self:
        """A routine may take several turns in one attempt, and they share its transcript."""
        node = turn.work.node
        saved = await node.call(node.store.conversations.turns_of_run, turn.id)
        own = (each.transcript for each in saved if each.attempt == turn.attempt)
        return cls(turn, steps(next(own, "[]")))

    async def add(self, new: Sequence[Step], *, answer: str | None = None) -> None:
        turn, node = self._turn, self._turn.work.node
        if turn.bare and turn.conversation:
            return  # It has not seen the conversation, so it does not join it.
        mask = node.site.mask
        self._steps += [replace(step, text=mask(step.text)) for step in new]
        held = await node.write(
            node.store.conversations.save_turn,
            turn.work.run,
            mask(turn.message),
            answer and mask(answer),
            msgspec.json.encode(self._steps).decode(),
            node.clock.now(),
        )
        if not held:
            raise Failed("Its node lost hold of it.")
