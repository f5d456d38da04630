"""Turns rows into the core's types."""

from datetime import UTC, datetime
from typing import TYPE_CHECKING

import msgspec

from wakeful.core.jobs import Job, Memory, Spec
from wakeful.core.messages import Message
from wakeful.core.runs import Run
from wakeful.errors import StoreError
from wakeful.store.database import Row
from wakeful.timing import Schedule

if TYPE_CHECKING:
    from wakeful.store.store import Store

NEVER = 1e18
READY = 0.0

JOB = (
    "j.seq, j.id, j.name, j.state, j.spec, j.schedule, j.next_at, j.created, j.fired, j.memory, "
    "j.node, j.waits_for"
)
RUN = (
    "r.id, r.job, j.id, j.name, r.state, r.phase, r.attempt, r.slot, r.need, r.conversation, "
    "r.step, r.input, r.node, r.retried, r.crashes, r.stop, r.due, r.started, r.finished, "
    "r.result, r.error, r.reason, r.tokens, r.usd, r.count, r.last_slot"
)
RUNS = "runs r LEFT JOIN jobs j ON j.seq = r.job"
MESSAGE = "m.id, m.at, m.kind, m.text, m.name, m.run, m.conversation, m.seen"

_encode = msgspec.json.Encoder().encode
_spec = msgspec.json.Decoder(Spec).decode
_schedule = msgspec.json.Decoder(Schedule).decode
_memory = msgspec.json.Decoder(Memory).decode
_NO_MEMORY = Memory()
_instant = datetime.fromtimestamp


class Part:
    """One subject of the store."""

    def __init__(self, store: "Store") -> None:
        self.store = store
        self.db = store.db


def to_json(value: object) -> str:
    return _encode(value).decode()


def to_instant(seconds: float | None) -> datetime | None:
    return _instant(seconds, UTC) if seconds and seconds < NEVER else None


def to_seconds(instant: datetime | None, otherwise: float | None = None) -> float | None:
    return instant.timestamp() if instant else otherwise


def to_job(row: Row) -> Job:
    seq, id, name, state, spec, schedule, next_at, created, fired, memory, node, waits_for = row
    try:
        return Job(
            seq,
            id,
            name,
            state,
            _spec(spec),
            _schedule(schedule),
            _instant(next_at, UTC) if next_at < NEVER else None,
            _instant(created, UTC),
            fired,
            _memory(memory) if memory else _NO_MEMORY,
            node,
            waits_for,
        )
    except msgspec.DecodeError as error:
        raise StoreError(f"The store's record of the job {name} is damaged ({error}).") from None


def to_run(row: Row) -> Run:
    values = list(row)
    values[7] = _instant(values[7], UTC)
    for column in (16, 17, 18, 25):
        values[column] = _instant(values[column], UTC) if values[column] else None
    return Run(*values)


def to_message(row: Row) -> Message:
    id, at, kind, text, name, run, conversation, seen = row
    return Message(id, _instant(at, UTC), kind, text, name, run, conversation, bool(seen))
