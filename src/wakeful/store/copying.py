"""Copies a whole SQLite store into an empty PostgreSQL one."""

from collections.abc import Callable

from msgspec.structs import replace

from wakeful.errors import Refused
from wakeful.language import _
from wakeful.store.database import marks
from wakeful.store.sqlite import SQLite
from wakeful.store.store import Store

PAGE = 5000
_OWN = ("migrations", "sqlite_sequence", "nodes")
"""Tables that are about the database, not in it."""


def copy_store(
    source: Store, target: Store, host: str, progress: Callable[[int], None]
) -> dict[str, int]:
    """Copies every table or none, and returns how many rows each had."""
    from wakeful.store.postgres import Postgres

    old, new = source.db, target.db
    assert isinstance(old, SQLite) and isinstance(new, Postgres)
    # Holding the source's write lock keeps it still, and keeps a node from starting on it.
    with source.write(), target.write():
        if source.nodes.all():
            raise Refused(
                _("wakeful is running on this store. Stop it first, or jobs would run twice.")
            )
        tables = [table for table in old.tables() if table not in _OWN]
        if any(new.value(f"SELECT 1 FROM {table} LIMIT 1") for table in tables if table != "marks"):
            raise Refused(
                _("{name} already holds data. Copy into an empty store.").format(name=new.name)
            )
        new.execute("DELETE FROM marks")
        copied = dict.fromkeys(tables, 0)
        for table in tables:
            columns = [column for _, column, *_ in old.rows(f"PRAGMA table_info({table})")]
            names, after = ", ".join(columns), 0
            select = (
                f"SELECT rowid, {names} FROM {table} WHERE rowid > ? ORDER BY rowid LIMIT {PAGE}"
            )
            while page := old.rows(select, after):
                insert = f"INSERT INTO {table} ({names}) VALUES ({marks(columns)})"
                new.many(insert, [row[1:] for row in page])
                after = page[-1][0]
                copied[table] += len(page)
                progress(sum(copied.values()))
            # Numbers that pruning has freed must not come back: a run's id is a promise.
            if last := old.value("SELECT seq FROM sqlite_sequence WHERE name = ?", table):
                new.continue_numbering(table, columns[0], last)
        _tie_to_host(target, host)
    return copied


def _tie_to_host(store: Store, host: str) -> None:
    """Records which machine has each job's workdir, since several may now share the store."""
    for job in store.jobs.each(["active", "paused", "done", "cancelled", "archived"]):
        if job.spec.path:
            job.spec = replace(job.spec, host=host)
            store.jobs.redefine(job, store.jobs.fingerprint(job))
            store.runs.route(job, store.runs.open(job))
