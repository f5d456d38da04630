"""What each column may hold, and what stands in for a value that is damaged."""

from functools import cached_property
from typing import Annotated, Any, Literal, NamedTuple, get_args

import msgspec
from msgspec import Meta

from wakeful.core.jobs import JobState, Memory, Spec
from wakeful.core.messages import Choice, Extras, Kind
from wakeful.core.runs import IncidentKind, Phase, RunState
from wakeful.language import _
from wakeful.store.database import Row
from wakeful.timing import Schedule

EARLIEST, LATEST = -1e10, 253_402_300_800.0
"""The years 1653 and 10000, in seconds."""
MOST = 2_000_000_000
"""A count below this can still go up in an INTEGER column."""


class Column(NamedTuple):
    type: Any
    spare: object = None
    """What stands in for a damaged value."""
    holds: Any = None
    """The type of the JSON in it."""

    def or_null(self) -> "Column":
        return Column(self.type | None, None, self.holds)

    def accepts(self, value: Any) -> bool:
        try:
            msgspec.convert(value, self.type)
            if self.holds and value is not None:
                msgspec.json.decode(value, type=self.holds)
        except msgspec.DecodeError:
            return False
        return True

    def replacing(self, value: object) -> object:
        if self in (TEXT, NOTE) and isinstance(value, bytes):
            return value.decode(errors="replace").replace("\0", "\N{REPLACEMENT CHARACTER}")
        return self.spare


TEXT, NOTE = Column(str, ""), Column(str | None, "")
WORD, MAYBE_WORD = Column(str, "damaged"), Column(str | None)
NUMBER = Column(Annotated[int, Meta(ge=0, le=1 << 53)], 0)
COUNT = Column(Annotated[int, Meta(ge=0, le=MOST)], 0)
FLAG = Column(Literal[0, 1], 0)
INSTANT = Column(Annotated[float, Meta(ge=EARLIEST, lt=LATEST)], 0.0)
PHASE = Column(Phase, "plan")
DECISIONS = ("approved", "rejected", "rework", "expired", "withdrawn")
JOB_STATES: tuple[JobState, ...] = get_args(JobState)


class Shape:
    """The columns of a query, in order."""

    def __init__(self, **columns: Column) -> None:
        self.columns = columns

    @cached_property
    def type(self) -> Any:
        """The type by which `msgspec.convert` checks a whole row in one call, JSON apart."""
        fields = [(name, column.type) for name, column in self.columns.items()]
        return msgspec.defstruct("Row", fields, array_like=True, gc=False)

    @cached_property
    def _without_json(self) -> Any:
        """The type of a sound row whose JSON columns are all NULL, as most are."""
        fields = [(name, None if c.holds else c.type) for name, c in self.columns.items()]
        return msgspec.defstruct("Row", fields, array_like=True, gc=False)

    def stand_ins(self, row: Row) -> dict[str, object]:
        """The new value for each damaged column of the row's own table."""
        values, bad = self.read(row)
        named = zip(self.columns, values, strict=True)
        return {name: value for name, value in named if name in bad and not name.startswith("job_")}

    def read(self, row: Row) -> tuple[Row, list[str]]:
        """The row with a stand-in for each damaged value, and the names of those columns."""
        try:
            msgspec.convert(row, self._without_json)
        except msgspec.ValidationError:
            pass
        else:
            return row, []
        cells = list(zip(self.columns.items(), row, strict=False))
        bad = [name for (name, column), value in cells if not column.accepts(value)]
        return tuple(
            c.replacing(value) if name in bad else value for (name, c), value in cells
        ), bad


JOB_SHAPE = Shape(
    seq=NUMBER,
    id=Column(str),
    name=Column(str),
    state=Column(JobState, "paused"),
    spec=Column(str, None, Spec),
    schedule=Column(str, None, Schedule),
    next_at=Column(float),
    created=INSTANT,
    fires=COUNT,
    memory=Column(str | None, None, Memory),
    node=MAYBE_WORD,
    waits_for=MAYBE_WORD,
)
RUN_SHAPE = Shape(
    id=NUMBER,
    job=NUMBER.or_null(),
    job_id=NOTE,
    job_name=NOTE,
    state=Column(RunState, "failed"),
    phase=PHASE,
    attempt=COUNT,
    slot=INSTANT,
    need=WORD,
    conversation=MAYBE_WORD,
    step=MAYBE_WORD,
    input=NOTE,
    node=MAYBE_WORD,
    retried=COUNT,
    crashes=COUNT,
    stop=NOTE,
    due=INSTANT.or_null(),
    started=INSTANT.or_null(),
    finished=INSTANT.or_null(),
    result=NOTE,
    error=NOTE,
    reason=NOTE,
    tokens=NUMBER,
    usd=Column(Annotated[float, Meta(ge=-1, le=1e12)] | None),
    count=Column(COUNT.type, 1),
    last_slot=INSTANT.or_null(),
    reason_values=MAYBE_WORD,
)
INCIDENT_SHAPE = Shape(
    kind=Column(IncidentKind), attempt=COUNT, at=INSTANT, detail=TEXT, again=INSTANT.or_null()
)
MESSAGE_SHAPE = Shape(
    id=NUMBER,
    at=INSTANT,
    kind=Column(Kind, "alert"),
    text=TEXT,
    name=NOTE,
    run=NUMBER.or_null(),
    conversation=MAYBE_WORD,
    seen=FLAG,
    choices=Column(str | None, None, list[Choice]),
    extras=Column(str | None, None, Extras),
)
DELIVERY_SHAPE = Shape(
    id=NUMBER,
    channel=WORD,
    state=Column(Literal["pending", "sending", "sent", "failed"], "pending"),
    attempts=COUNT,
    parts_sent=COUNT,
    uncertain=Column(FLAG.type, 1),
    error=NOTE,
    due=INSTANT.or_null(),
)
REVIEW_SHAPE = Shape(
    run=NUMBER,
    version=COUNT,
    phase=PHASE,
    text=TEXT,
    grants=Column(str, "[]", list[str]),
    asked=INSTANT,
    decision=Column(Literal[(*DECISIONS, None)], "withdrawn"),
    reason=NOTE,
    who=NOTE,
    place=NOTE,
    decided=INSTANT.or_null(),
)

CONVERSATION_SHAPE = Shape(summary=NOTE, start=NUMBER, cleared=INSTANT, spoke=INSTANT)
TURN_SHAPE = Shape(
    id=NUMBER,
    run=NUMBER,
    attempt=COUNT,
    conversation=MAYBE_WORD,
    attended=FLAG,
    at=INSTANT,
    prompt=TEXT,
    answer=NOTE,
    transcript=TEXT,
)


def damage(subject: str, columns: list[str]) -> str:
    return _("The database's record of {subject} is damaged (in {names}).").format(
        subject=subject, names=", ".join(columns)
    )
