"""Backs up a store or a whole home, and moves a SQLite store to PostgreSQL."""

import os
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

from wakeful.errors import Refused
from wakeful.language import _
from wakeful.operations.drafts import this_host
from wakeful.site import Site
from wakeful.store import Store
from wakeful.store.store import is_postgres


def back_up(site: Site, path: str | os.PathLike[str], *, home: bool = False) -> Path:
    """Writes the store as it is at one instant to a new file. Nodes may go on running.

    With `home`, the file is a zip that also holds the home's files, such as the config and memory.
    """
    target = Path(path).expanduser().absolute()
    if home:
        _back_up_home(site, target)
    else:
        site.store.db.back_up(target)
    return target


def _back_up_home(site: Site, target: Path) -> None:
    from wakeful.operations.archive import left_out, pack

    root, folder = site.home.create().resolve(), target.parent.resolve()
    if folder.is_relative_to(backups := site.home.backups.resolve()):
        with suppress(OSError):  # Writing the backup fails too, and says why.
            backups.mkdir(mode=0o700, exist_ok=True)
    elif folder.is_relative_to(root):
        sentence = _(
            "The next backup would hold this one. Put it outside the home, or in {folder}."
        )
        raise Refused(sentence.format(folder=backups))
    db = site.store.db
    pack(site.home, db, left_out(site.home, db.files), target, site.clock.now())


def copy_to(
    site: Site, url: str, *, progress: Callable[[int], None] = lambda rows: None
) -> dict[str, int]:
    """Copies everything into an empty PostgreSQL store, and leaves this one as it is."""
    from wakeful.store.copying import copy_store

    if site.store.db.shared or not is_postgres(url):
        raise Refused(_("This copies a SQLite database to a postgresql:// URL."))
    site.store.recovery.rescue(site.clock.now())
    target = Store(url)
    with closing(target.db):
        return copy_store(site.store, target, this_host(), progress)
