"""Saves a turn as it goes, so that a crash leaves all that had happened."""

from collections.abc import Sequence

import msgspec
from msgspec.structs import replace

from wakeful.agent.transcript import TurnPart
from wakeful.engine.failures import Failed
from wakeful.engine.turn import Turn
from wakeful.language import _


class Record:
    """Appends to an attempt's transcript, which all the turns of that attempt share."""

    def __init__(self, turn: Turn) -> None:
        self._turn, self._prompt = turn, turn.work.node.site.mask(turn.message)

    async def add(self, new: Sequence[TurnPart], *, answer: str | None = None) -> None:
        turn, node = self._turn, self._turn.work.node
        if turn.bare and turn.conversation:
            return  # It has not seen the conversation, so it does not join it.
        mask = node.site.mask
        added = [
            replace(
                step,
                text=mask(step.text),
                thinking=step.thinking and replace(step.thinking, text=mask(step.thinking.text)),
            )
            for step in new
        ]
        held = await node.write(
            node.store.conversations.save_turn,
            turn.work.run,
            self._prompt,
            answer and mask(answer),
            msgspec.json.encode(added).decode(),
            node.clock.now(),
        )
        if not held:
            raise Failed(_("The wakeful that was running it lost control of the run."))
