"""Reads past results and conversations, newest first, for a search that stops when it likes."""

from collections.abc import Iterator
from typing import NamedTuple

from wakeful.core.jobs import Job
from wakeful.store.database import Database
from wakeful.store.shapes import INSTANT

PAGE = 100
SLACK_SECONDS = 3600
"""Ids follow time only roughly, since clocks differ and are set."""

Span = tuple[float, float]


class Passage(NamedTuple):
    at: float
    text: str
    """Empty for a row that is no result, so that passing it over is counted too."""
    run: int | None
    job: int | None
    """The `seq` of the job whose result it is."""
    conversation: str | None
    """The key of the conversation, for a person's turn."""


def results(db: Database, span: Span | None) -> Iterator[Passage]:
    """What any job sent."""
    select = """SELECT x.id, x.at, CASE WHEN x.reply = 0 AND x.kind IN ('result', 'notice')
                  THEN x.text ELSE '' END, x.run, (SELECT job FROM runs WHERE id = x.run), NULL
                FROM messages x WHERE x.id >= ?"""
    return _newest(db, select, *_ids(db, "messages", span))


def turns(db: Database, span: Span | None) -> Iterator[Passage]:
    """What the person said, each time with its answer."""
    select = """SELECT x.id, x.at, CASE WHEN x.attended = 1
                  THEN '> ' || x.prompt || ? || coalesce(x.answer, '') ELSE '' END,
                  x.run, NULL, x.conversation FROM turns x WHERE x.id >= ?"""
    return _newest(db, select, "\n\n", *_ids(db, "turns", span))


def results_of(db: Database, job: Job, span: Span | None) -> Iterator[Passage]:
    """One job's results, also those that it did not send, and its notices."""
    start, end = span or (0, 1e18)
    select = """SELECT x.id, x.finished, coalesce(x.result, ''), x.id, x.job, NULL FROM runs x
                WHERE x.job = ? AND x.finished >= ? AND x.finished < ?"""
    notices = "SELECT text FROM messages WHERE run = ? AND kind || '' = 'notice' ORDER BY id"
    for passage in _newest(db, select, job.seq, start, end, 1 << 62):
        sent = [text for (text,) in db.rows(notices, passage.run) if isinstance(text, str)]
        yield passage._replace(text="\n\n".join([*sent, passage.text]).strip())


def _newest(db: Database, select: str, *values: object) -> Iterator[Passage]:
    """The last value is the id below which to start."""
    *fixed, before = values
    while rows := db.rows(f"{select} AND x.id < ? ORDER BY x.id DESC LIMIT {PAGE}", *fixed, before):
        for _, at, text, *source in rows:
            if INSTANT.accepts(at) and isinstance(text, str):
                yield Passage(at, text, *source)
        before = rows[-1][0]


def _ids(db: Database, table: str, span: Span | None) -> tuple[int, int]:
    """The range of ids that holds a span of time. No index has the time, so it is bisected."""
    end = (db.value(f"SELECT max(id) FROM {table}") or 0) + 1

    def first_from(instant: float) -> int:
        low, high = 0, end
        while low < high:
            middle = (low + high) // 2
            at = db.value(f"SELECT at FROM {table} WHERE id >= ? ORDER BY id LIMIT 1", middle)
            low, high = (
                (middle + 1, high) if INSTANT.accepts(at) and at < instant else (low, middle)
            )
        return low

    if span is None:
        return 0, end
    return first_from(span[0] - SLACK_SECONDS), first_from(span[1] + SLACK_SECONDS)
