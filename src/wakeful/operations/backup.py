"""Backs up a SQLite store, and moves one to PostgreSQL."""

import os
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from wakeful.errors import Refused
from wakeful.language import _
from wakeful.operations.drafts import this_host
from wakeful.site import Site
from wakeful.store import Store
from wakeful.store.sqlite import SQLite
from wakeful.store.store import is_postgres


def back_up(site: Site, path: str | os.PathLike[str]) -> Path:
    """Writes the store as it is at one instant to a new file. Nodes may go on running."""
    if not isinstance(db := site.store.db, SQLite):
        raise Refused(_("This store is on PostgreSQL. Back it up with: pg_dump --schema wakeful"))
    target = Path(path).expanduser().absolute()
    db.back_up(target)
    return target


def copy_to(
    site: Site, url: str, *, progress: Callable[[int], None] = lambda rows: None
) -> dict[str, int]:
    """Copies everything into an empty PostgreSQL store, and leaves this one as it is."""
    from wakeful.store.copying import copy_store

    if site.store.db.shared or not is_postgres(url):
        raise Refused(_("This copies a SQLite store to a postgresql:// URL."))
    site.store.recovery.rescue(site.clock.now())
    target = Store(url)
    with closing(target.db):
        return copy_store(site.store, target, this_host(), progress)
