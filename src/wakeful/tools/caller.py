"""Who is calling the tools, and from where."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Self

from wakeful.core.controls import spelled_out
from wakeful.core.jobs import conversation_key
from wakeful.core.runs import Run
from wakeful.engine.turn import Person, Turn

if TYPE_CHECKING:
    from wakeful.engine.node import Node

YES, NO = "yes", "no"


@dataclass(frozen=True)
class Caller:
    workdir: Path
    conversation: str | None = None
    """The name of the conversation that its jobs report to."""
    person: Person | None = None
    """Without one, nothing that needs a person's yes is done."""
    run: Run | None = None
    node: "Node | None" = None
    show: Callable[[str], None] = lambda receipt: None
    """Puts a receipt before the person, whatever the model goes on to say."""
    pulls: Callable[[], bool] = lambda: False
    """Whether the calling program takes the `ask` turns itself."""

    @classmethod
    def of_turn(cls, turn: Turn) -> Self:
        work = turn.work
        show = partial(work.emit, "receipt")
        return cls(turn.workdir, turn.conversation, work.person, work.run, work.node, show)

    @property
    def origin(self) -> str | None:
        """The key of its conversation."""
        if self.run:
            return self.run.conversation
        return self.conversation and conversation_key(self.conversation, str(self.workdir))

    async def agrees(self, question: str, details: str) -> bool:
        """Silence is a no."""
        return bool(self.person and await self.person.ask(question, details, (YES, NO)) == YES)


def in_full(question: str, details: str) -> str:
    """As one text, for a screen that is not ours."""
    return spelled_out(f"{question}\n\n{details}")
