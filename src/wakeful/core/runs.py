"""A run: the durable record of one slot's work, and the moves that it may make."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from wakeful.core.facts import Fact
from wakeful.core.grants import Grants
from wakeful.errors import Refused
from wakeful.language import _

RunState = Literal[
    "queued", "running", "review", "done", "failed", "cancelled", "skipped", "missed", "interrupted"
]
Phase = Literal["plan", "execute"]

KEPT_RESULT_CHARS = 200_000
"""How much of a result is stored and sent. The jobs that run after it are given all of it."""

MOVES: dict[RunState, frozenset[RunState]] = {
    "queued": frozenset({"running", "cancelled", "skipped", "interrupted"}),
    "running": frozenset(
        {"queued", "review", "done", "failed", "cancelled", "skipped", "interrupted"}
    ),
    "review": frozenset({"queued", "done", "cancelled"}),
}
"""A state with no entry is final. `missed` is only ever a run's first state."""


def check_move(old: RunState, new: RunState) -> None:
    if new not in MOVES.get(old, ()):
        raise Refused(_("A run that is {old} cannot become {new}.").format(old=old, new=new))


class Run(Struct, gc=False):
    id: int
    job_seq: int | None
    job: str | None
    """The job's id. A person's message has none."""
    name: str | None
    state: RunState
    phase: Phase
    attempt: int
    slot: datetime
    need: str
    conversation: str | None = None
    step: str | None = None
    """Set on the runs that a routine queues for itself. They may run side by side."""
    input: str | None = None
    """A person's message, or the data that came with the event that fired the job."""
    node: str | None = None
    retried: int = 0
    crashes: int = 0
    stop: str | None = None
    """The code for why the run's node has been asked to cancel it."""
    due: datetime | None = None
    """When a queued run is tried again, or a plan under review expires."""
    started: datetime | None = None
    finished: datetime | None = None
    result: str | None = None
    error: str | None = None
    reason: str | None = None
    """`cause` in words, for people."""
    tokens: int = 0
    usd: float | None = 0.0
    """None when a model's price is not known."""
    count: int = 1
    """How many slots the record stands for: from `slot` to `last_slot`."""
    last_slot: datetime | None = None
    cause: Fact | None = None
    """Why it is in its state."""

    @property
    def ended(self) -> bool:
        return self.state not in MOVES


IncidentKind = Literal[
    "started",  # an attempt that was not the last
    "failed",  # the end of such an attempt, with its error
    "asked",  # a request went to this model
    "answered",  # that request ended
    "model_failed",  # with its error
    "gate_closed",  # with what the command printed
    "check_passed",  # with what the command printed
]


class Incident(Struct, frozen=True):
    """Something that happened within an attempt, and that the run's own record does not keep."""

    kind: IncidentKind
    attempt: int
    at: datetime
    detail: str = ""
    again: datetime | None = None
    """When what failed is tried again."""


class Outcome(Struct, kw_only=True, gc=False):
    """What one attempt came to, before the job's policies are applied."""

    state: Literal["done", "failed", "cancelled", "skipped", "interrupted"]
    result: str | None = None
    error: str | None = None
    reason: Fact | None = None
    late: Fact | None = None
    notices: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    """The copies of what it attached."""
    notes: str | None = None
    lacked: Grants = ()
    again: datetime | None = None
    paced: datetime | None = None
    """The next time that the agent of a recurring job chose."""
    baseline: tuple[str, str] | None = None
    """The digest and output of `if_changed`, to keep if the run succeeds."""
    input: str | None = None
    """Data that the run's later attempts need too."""
    postponed: datetime | None = None
    """When the run is tried again, with nothing counted against it."""
    at_gate: bool = False
    """It ended before its action: a gate was closed or broke, or its folder had gone."""
    incidents: tuple[Incident, ...] = ()
    blameless: bool = False
    """The job is not at fault, as when the day's budget ran out or the node was shut down."""


class Review(Struct):
    """One version of a plan or a result that was put before a person."""

    run: int
    version: int
    phase: Phase
    text: str
    grants: Grants
    asked: datetime
    decision: Literal["approved", "rejected", "rework", "expired", "withdrawn"] | None = None
    reason: str | None = None
    by: str | None = None
    where: str | None = None
    decided: datetime | None = None

    @property
    def subject(self) -> str:
        return "plan" if self.phase == "plan" else "result"
