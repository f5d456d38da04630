"""Copies whole tables from one database to another."""

from collections.abc import Callable, Iterator
from functools import partial

from wakeful.store.database import Database, Row, marks

PAGE = 5000


def replace_rows(old: Database, new: Database) -> None:
    """Inside a transaction of `new`, puts the rows of a SQLite store in place of all its own."""
    for table in tables_of(new):
        new.execute(f"DELETE FROM {table}")
    copy_rows(old, new, tables_of(new))


def tables_of(db: Database) -> list[str]:
    """Without those that are about the database, and not in it."""
    own = ("migrations", "leases")
    return [name for name in db.tables() if name not in own and not name.startswith("sqlite_")]


def copy_rows(
    old: Database,
    new: Database,
    tables: list[str],
    *,
    pages: Callable[[str], Iterator[list[Row]]] | None = None,
    progress: Callable[[int], None] = lambda rows: None,
) -> dict[str, int]:
    """Counts the rows that it copies. `pages` reads a store that is not SQLite's."""
    pages = pages or partial(_pages, old)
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
