"""Writes a backup's file so that it is private, and is whole or absent after a crash."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from wakeful.errors import Refused
from wakeful.language import _

DRAFTS = ".backup-"
"""How the name of the folder starts in which a file is made."""


@contextmanager
def new_file(target: Path, *, replace: bool = False) -> Iterator[Path]:
    """Gives an empty draft, in a folder of its own, which becomes `target` when the block ends."""
    if not replace and os.path.lexists(target):
        raise Refused(_("{target} exists already. Name a new file.").format(target=target))
    try:
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=DRAFTS) as folder:
            draft = Path(folder, "draft")
            draft.touch(mode=0o600)
            yield draft
            sync(draft)
            draft.replace(target)
        sync(target.parent)
    except OSError as error:
        raise Refused(
            _("Cannot write {target}: {cause}.").format(target=target, cause=error.strerror)
        ) from None


def sync(path: Path) -> None:
    """Waits until a file, or the names in a folder, are on disk. Windows cannot sync a folder."""
    if os.name == "posix" or path.is_file():
        descriptor = os.open(path, os.O_RDONLY if os.name == "posix" else os.O_RDWR)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
