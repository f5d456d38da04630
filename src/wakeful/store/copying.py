"""Copies whole stores, between SQLite and PostgreSQL."""

from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from wakeful.errors import Refused
from wakeful.language import _
from wakeful.store.database import Database, Row, marks
from wakeful.store.sqlite import SQLite
from wakeful.store.store import Store

PAGE = 5000


def copy_store(
    source: Store, target: Store, host: str, progress: Callable[[int], None]
) -> dict[str, int]:
    """Copies a SQLite store into an empty one, whole or not at all, and counts the rows."""
    old, new = source.db, target.db
    # Holding the source's write lock keeps it still, and keeps a node from starting on it.
    with source.write(), target.write():
        if source.nodes.all():
            raise Refused(
                _("wakeful is running on this store. Stop it first, or jobs would run twice.")
            )
        tables = [table for table in tables_of(old) if table != "nodes"]
        if any(new.value(f"SELECT 1 FROM {table} LIMIT 1") for table in tables if table != "marks"):
            raise Refused(
                _("{name} already holds data. Copy into an empty store.").format(name=new.name)
            )
        new.execute("DELETE FROM marks")
        copied = _copy(old, new, tables, partial(_pages, old), progress)
        _tie_to_host(target, host)
    return copied


def save_as_sqlite(db: Database, file: Path) -> None:
    """Writes a store of either kind, as it is at one instant, to a new file in a private folder."""
    if isinstance(db, SQLite):
        db.back_up(file)
        return
    from wakeful.store.postgres import Postgres

    assert isinstance(db, Postgres)
    with closing(Store(str(file)).db) as new, new.write(), db.snapshot(PAGE) as pages:
        _copy(db, new, tables_of(new), pages)


def replace_rows(old: Database, new: Database) -> None:
    """Inside a transaction of `new`, puts the rows of a SQLite store in place of all its own."""
    for table in tables_of(new):
        new.execute(f"DELETE FROM {table}")
    _copy(old, new, tables_of(new), partial(_pages, old))


def tables_of(db: Database) -> list[str]:
    """Without those that are about the database, and not in it."""
    own = ("migrations", "leases")
    return [name for name in db.tables() if name not in own and not name.startswith("sqlite_")]


def _copy(
    old: Database,
    new: Database,
    tables: list[str],
    pages: Callable[[str], Iterator[list[Row]]],
    progress: Callable[[int], None] = lambda rows: None,
) -> dict[str, int]:
    copied = dict.fromkeys(tables, 0)
    for table in tables:
        names = ", ".join(columns := new.columns(table))
        for page in pages(f"SELECT {names} FROM {table}"):
            new.many(f"INSERT INTO {table} ({names}) VALUES ({marks(columns)})", page)
            copied[table] += len(page)
            progress(sum(copied.values()))
    # Numbers that pruning has freed must not come back: a run's id is a promise.
    for table, last in old.numbering().items():
        new.continue_numbering(table, new.columns(table)[0], last)
    return copied


def _pages(db: Database, sql: str) -> Iterator[list[Row]]:
    """Reads a whole table of a SQLite store."""
    select = sql.replace("SELECT", "SELECT rowid,", 1)
    after = 0
    while page := db.rows(f"{select} WHERE rowid > ? ORDER BY rowid LIMIT {PAGE}", after):
        yield [row[1:] for row in page]
        after = page[-1][0]


def _tie_to_host(store: Store, host: str) -> None:
    """Records which machine has each job's workdir, since several may now share the store."""
    for job in store.jobs.each(["active", "paused", "done", "cancelled", "archived"]):
        if job.spec.path:
            job.spec = replace(job.spec, host=host)
            store.jobs.redefine(job, store.jobs.fingerprint(job))
            store.runs.route(job, store.runs.open(job))
