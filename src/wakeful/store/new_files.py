"""Writes a backup's file so that it is private, and is whole or absent after a crash."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from zlib import crc32

from wakeful.errors import Refused
from wakeful.language import _


@contextmanager
def new_file(target: Path, *, replace: bool = False) -> Iterator[Path]:
    """Gives an empty draft, in a folder of its own, which becomes `target` when the block ends."""
    if not replace and os.path.lexists(target):
        raise Refused(_("{target} exists already. Name a new file.").format(target=target))
    try:
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=_drafts_of(target)) as folder:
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


def make_room(target: Path) -> Path:
    """Makes the folder of a file that one process writes at a time, and clears a killed try."""
    with suppress(OSError):  # Writing the file fails too, and says why.
        target.parent.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        target.parent.mkdir(mode=0o700, exist_ok=True)
    for drafts in target.parent.glob(f"{_drafts_of(target)}*"):
        shutil.rmtree(drafts, ignore_errors=True)
    return target


def _drafts_of(target: Path) -> str:
    return f".backup-{crc32(os.fsencode(target.name)):08x}-"


def sync(path: Path) -> None:
    """Waits until a file, or the names in a folder, are on disk. Windows cannot sync a folder."""
    if os.name == "posix" or path.is_file():
        descriptor = os.open(path, os.O_RDONLY if os.name == "posix" else os.O_RDWR)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
