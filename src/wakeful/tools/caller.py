"""Who is calling the tools, and from where."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property, partial
from pathlib import Path
from typing import Self
from weakref import WeakKeyDictionary

from wakeful.core.controls import spelled_out
from wakeful.core.jobs import conversation_key
from wakeful.core.messages import clip
from wakeful.core.runs import Run
from wakeful.engine.context import Context
from wakeful.engine.person import Person
from wakeful.engine.turn import Turn
from wakeful.engine.work import Work
from wakeful.language import _
from wakeful.operations.additions import waited_since
from wakeful.text.terms import labelled
from wakeful.tools.allowance import Allowance

YES, NO = "yes", "no"
SHOWN_CHARS = 300

_ALLOWANCES: WeakKeyDictionary[Work, Allowance] = WeakKeyDictionary()
"""All the tools of a turn draw on one."""


@dataclass(frozen=True)
class Caller:
    workdir: Path
    conversation: str | None = None
    """The name of the conversation that its jobs report to."""
    person: Person | None = None
    """Without one, nothing that needs a person's yes is done."""
    run: Run | None = None
    node: Context | None = None
    show: Callable[[str], None] = lambda receipt: None
    """Puts a receipt before the person, whatever the model goes on to say."""
    pulls: Callable[[], bool] = lambda: False
    """Whether the calling program takes the `ask` turns itself."""
    allowance: Allowance = field(default_factory=Allowance)
    readable: dict[str, datetime] = field(default_factory=dict)
    """Other folders' jobs that the person has let it read, by id, and until when."""
    work: Work | None = None

    @classmethod
    def of_turn(cls, turn: Turn) -> Self:
        work = turn.work
        show = partial(work.emit, "receipt")
        allowance = _ALLOWANCES.setdefault(work, Allowance(window=None))
        where = turn.workdir, turn.conversation
        return cls(*where, work.person, work.run, work.node, show, allowance=allowance, work=work)

    @cached_property
    def folder(self) -> Path:
        """Its workdir, spelled as a job's is."""
        return self.workdir.resolve()

    def unaided(self) -> Self:
        """The same caller, without what the person has let it read."""
        return replace(self, readable={})

    @property
    def origin(self) -> str | None:
        """The key of its conversation."""
        if self.run:
            return self.run.conversation
        return self.conversation and conversation_key(self.conversation, str(self.workdir))

    @property
    def said(self) -> datetime | None:
        """When its person's message was sent, if that waited so long that times count from then."""
        return waited_since(self.run.slot, self.run.started) if self.run else None

    async def agrees(self, question: str, details: str) -> bool:
        """Silence is a no."""
        return bool(self.person and await self.person.ask(question, details, (YES, NO)) == YES)

    async def may_go_on(self, now: datetime, change: str) -> bool:
        """Counts one more change, and asks the person once there have been many."""
        details = labelled(_("The next"), clip(change, SHOWN_CHARS))
        return await self.allowance.take(now, lambda question: self.agrees(question, details))


def in_full(question: str, details: str) -> str:
    """As one text, for a screen that is not ours."""
    return spelled_out(f"{question}\n\n{details}")
