"""Copies a whole SQLite store into an empty PostgreSQL one."""

from collections.abc import Callable

from msgspec.structs import replace

from wakeful.errors import Refused
from wakeful.language import _
from wakeful.store.store import Store
from wakeful.store.tables import copy_rows, tables_of


def copy_store(
    source: Store, target: Store, host: str, progress: Callable[[int], None]
) -> dict[str, int]:
    """Copies a SQLite store into an empty one, whole or not at all, and counts the rows."""
    old, new = source.db, target.db
    # Holding the source's write lock keeps it still, and keeps a node from starting on it.
    with source.write(), target.write():
        if source.nodes.all():
            raise Refused(
                _("wakeful is running on this database. Stop it first, or jobs would run twice.")
            )
        tables = [table for table in tables_of(old) if table != "nodes"]
        if any(new.value(f"SELECT 1 FROM {table} LIMIT 1") for table in tables if table != "marks"):
            raise Refused(
                _("{name} already holds data. Copy into an empty database.").format(name=new.name)
            )
        new.execute("DELETE FROM marks")
        copied = copy_rows(old, new, tables, progress=progress)
        _tie_to_host(target, host)
    return copied


def _tie_to_host(store: Store, host: str) -> None:
    """Records which machine has each job's workdir, since several may now share the store."""
    for job in store.jobs.each(["active", "paused", "done", "cancelled", "archived"]):
        if job.spec.path:
            job.spec = replace(job.spec, host=host)
            store.jobs.redefine(job, store.jobs.fingerprint(job))
            store.runs.route(job, store.runs.open(job))
