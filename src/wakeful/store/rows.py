"""Turns rows into the core's types."""

from datetime import UTC, datetime

import msgspec

from wakeful.core.facts import Fact
from wakeful.core.jobs import Job, Memory, Spec
from wakeful.core.messages import NO_EXTRAS, Choice, Extras, Message
from wakeful.core.problems import Problem
from wakeful.core.runs import Run
from wakeful.errors import Refused
from wakeful.language import _
from wakeful.store.database import Database, Row
from wakeful.store.shapes import EARLIEST, JOB_SHAPE, LATEST, MESSAGE_SHAPE, RUN_SHAPE, damage
from wakeful.text.choices import with_commands
from wakeful.text.problems import describe
from wakeful.text.reasons import reason_text
from wakeful.timing import Once, Schedule

NEVER = 1e18
READY = 0.0

JOB = (
    "j.seq, j.id, j.name, j.state, j.spec, j.schedule, j.next_at, j.created, j.fires, j.memory, "
    "j.node, j.waits_for"
)
RUN = (
    "r.id, r.job, j.id, j.name, r.state, r.phase, r.attempt, r.slot, r.need, r.conversation, "
    "r.step, r.input, r.node, r.retried, r.crashes, r.stop, r.due, r.started, r.finished, "
    "r.result, r.error, r.reason, r.tokens, r.usd, r.count, r.last_slot, r.reason_values"
)
RUNS = "runs r LEFT JOIN jobs j ON j.seq = r.job"
MESSAGE = "m.id, m.at, m.kind, m.text, m.name, m.run, m.conversation, m.seen, m.choices, m.extras"

_encode = msgspec.json.Encoder().encode
_spec = msgspec.json.Decoder(Spec).decode
_schedule = msgspec.json.Decoder(Schedule).decode
_memory = msgspec.json.Decoder(Memory).decode
_choices = msgspec.json.Decoder(tuple[Choice, ...]).decode
_values = msgspec.json.Decoder(dict[str, str | int | float | Fact | None]).decode
_NO_MEMORY = Memory()
_instant = datetime.fromtimestamp


class DamagedJob(Job, gc=False):
    """What can be read of a job whose record is damaged. It can be listed, ended and deleted."""

    fault: str = ""

    @property
    def description(self) -> str:
        return "damaged"

    @property
    def advice(self) -> str:
        if self.state != "paused":
            return _("{fault} To remove it: {command}").format(
                fault=self.fault, command=self.command("delete")
            )
        return str(describe(self.problem, self.tz, self.created))

    @property
    def problem(self) -> Problem:
        return Problem("damaged", self.id, self.name, detail=self.fault, seq=self.seq)


class DamagedRun(Run, gc=False):
    """What can be read of a run whose record is damaged. Its `error` says what is wrong."""


def following(db: Database, column: str, rows: str, after: str) -> str | None:
    """The next value of an indexed column among `rows`, passing over any that is not text."""
    found = db.value(f"SELECT min({column}) FROM {rows} AND {column} > ?", after)
    if isinstance(found, str | None):
        return found
    rest = db.rows(f"SELECT DISTINCT {column} FROM {rows} AND {column} > ?", after)
    return min((value for (value,) in rest if isinstance(value, str)), default=None)


def update(db: Database, table: str, id: int, values: dict[str, object]) -> int:
    """Sets columns of one row, and returns how many rows changed."""
    sql = f"UPDATE {table} SET {' = ?, '.join(values)} = ? WHERE id = ?"
    return db.execute(sql, *values.values(), id)


def refuse_damaged(job: Job) -> None:
    if isinstance(job, DamagedJob):
        raise Refused(job.advice)


def to_json(value: object) -> str:
    return _encode(value).decode()


def to_instant(seconds: float | None) -> datetime | None:
    """Reads a time. A damaged value is never, unless the database takes it for long ago."""
    if seconds and isinstance(seconds, float | int) and seconds < LATEST:
        return _instant(max(seconds, EARLIEST), UTC)
    return None


def to_seconds(instant: datetime | None, otherwise: float | None = None) -> float | None:
    return instant.timestamp() if instant else otherwise


def to_job(row: Row) -> Job:
    """Reads a job. It is a `DamagedJob` if any value cannot be read."""
    seq, id, name, state, spec, schedule, next_at, created, fired, memory, node, waits_for = row
    try:
        msgspec.convert(row, JOB_SHAPE.type)
        return Job(
            seq,
            id,
            name,
            state,
            _spec(spec),
            _schedule(schedule),
            None if next_at == NEVER else _instant(next_at, UTC),
            _instant(created, UTC),
            fired,
            _NO_MEMORY if memory is None else _memory(memory),
            node,
            waits_for,
        )
    except (msgspec.DecodeError, ValueError, OverflowError, OSError):
        return _to_damaged_job(row)


def _to_damaged_job(row: Row) -> DamagedJob:
    (seq, id, name, state, spec, schedule, _next, created, fired, *_rest), bad = JOB_SHAPE.read(row)
    id = id or f"row{seq}"
    return DamagedJob(
        *(seq, id, name or id, "paused" if state == "active" else state),
        _spec(spec) if spec else Spec(when="", tz="UTC", workdir=""),
        _schedule(schedule) if schedule else Schedule(rule=Once(_instant(created, UTC)), tz="UTC"),
        None,
        _instant(created, UTC),
        fired,
        fault=damage(_("the job {name}").format(name=name or id), bad or ["next_at"]),
    )


def to_run(row: Row) -> Run:
    """Reads a run. It is a `DamagedRun` if any value cannot be read."""
    row, bad = RUN_SHAPE.read(row)
    values = list(row)
    values[7] = _instant(values[7], UTC)
    for column in (16, 17, 18, 25):
        values[column] = _instant(values[column], UTC) if values[column] else None
    if code := values[21]:
        values[26] = _to_cause(code, values[26])
        values[21] = reason_text(values[26])
    else:
        values[26] = None
    if values[1] is not None and values[2] is None:
        bad.append("job")
    if not bad or not (own := [name for name in bad if not name.startswith("job_")]):
        return Run(*values)
    run = DamagedRun(*values)
    run.error = damage(_("run {id}").format(id=run.id), own)
    return run


def _to_cause(code: str, values: str | None) -> Fact:
    try:
        return Fact(code, _values(values) if values else {})
    except msgspec.DecodeError:
        return Fact(code)  # No work depends on the values, so their damage does not fail a run.


def cause_columns(cause: Fact | None) -> Row:
    """The values for a run's `reason` and `reason_values`."""
    if cause is None:
        return None, None
    return cause.code, to_json(cause.values) if cause.values else None


def to_message(row: Row) -> Message:
    """Reads a message. The text of a damaged one says so."""
    values, bad = MESSAGE_SHAPE.read(row)
    id, at, kind, body, name, run, conversation, seen, offered, more = values
    if bad:
        body += "\n[" + damage(_("this message"), bad) + "]"
    choices = _choices(offered) if offered else ()
    text = with_commands(body, choices)
    extras = msgspec.json.decode(more, type=Extras) if more else NO_EXTRAS
    when = _instant(at, UTC)
    return Message(id, when, kind, text, name, run, conversation, bool(seen), body, choices, extras)
