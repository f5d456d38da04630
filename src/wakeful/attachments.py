"""Keeps the files that go with messages, under `files` in wakeful's home."""

import os
import shutil
import tempfile
import threading
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from wakeful.config.settings import Home
from wakeful.errors import Refused
from wakeful.language import _
from wakeful.shell.bounds import Bounds
from wakeful.shell.files import read_bytes
from wakeful.shell.links import real

VARIABLE = "WAKEFUL_ATTACH"
MAX_FILES = 10
MAX_FILE_BYTES = 20_000_000


class Attachments:
    """The files that one attempt attaches. Every method blocks."""

    folder: Path | None = None
    """Where its commands put files to attach."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._copies: dict[Path, Path] = {}
        self._adding = threading.Lock()

    @property
    def files(self) -> tuple[str, ...]:
        return tuple(map(str, self._copies.values()))

    def open_folder(self) -> None:
        self.folder = real(self._new_folder("outgoing"))

    def add(self, bounds: Bounds, path: str | Path) -> None:
        """Copies a file as it is now, in place of any earlier copy of it."""
        # What a job may read by a grant is for its own use.
        bounds = replace(bounds, granted=(), unlocked=())
        source, content = read_bytes(bounds, path, MAX_FILE_BYTES)
        with self._adding:
            if source not in self._copies and len(self._copies) >= MAX_FILES:
                raise Refused(
                    _(
                        "A run may attach {max_files} files at most. Put them in one archive."
                    ).format(max_files=MAX_FILES)
                )
            name = "".join(each if each.isprintable() else "_" for each in source.name)
            try:
                copy = self._copies.get(source) or self._new_folder("sent") / name
                _write(copy, content)
            except OSError as error:
                raise Refused(
                    _("Cannot keep a copy of {name}: {reason}.").format(
                        name=name, reason=error.strerror
                    )
                ) from error
            self._copies[source] = copy

    def add_folder(self, bounds: Bounds) -> None:
        """Attaches all that the commands have left in the folder."""
        for path in sorted(self.folder.iterdir()) if self.folder else ():
            self.add(bounds, path)

    def is_overfull(self) -> bool:
        """Whether the folder holds far more than could ever be attached."""
        size = count = 0
        for folder, folders, files in os.walk(self.folder or ""):
            for name in (*folders, *files):
                with suppress(OSError):
                    size, count = size + Path(folder, name).lstat().st_size, count + 1
                if size > 2 * MAX_FILES * MAX_FILE_BYTES or count > 100 * MAX_FILES:
                    return True
        return False

    def close(self, *, keep: bool) -> None:
        unwanted = [] if keep else [copy.parent for copy in self._copies.values()]
        for folder in filter(None, (self.folder, *unwanted)):
            shutil.rmtree(folder, ignore_errors=True)

    def _new_folder(self, kind: str) -> Path:
        parent = self._home.create() / "files" / kind
        parent.mkdir(parents=True, exist_ok=True)
        return Path(tempfile.mkdtemp(prefix="", dir=parent))


def _write(path: Path, content: bytes) -> None:
    """It must outlast a power cut, as the message that names it will."""
    with path.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    for folder in path.parents[:3] if os.name == "posix" else ():
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def remove_older(home: Home, cutoff: datetime) -> None:
    """Removes the files that were stored by then, and the folders that held only those."""
    root, emptied = home.path / "files", set[Path]()
    for name, folders, files in os.walk(root, topdown=False):
        folder = Path(name)
        for path in (folder / each for each in (*files, *folders)):
            with suppress(OSError):  # A folder that still holds something stays.
                if path in emptied or path.lstat().st_mtime < cutoff.timestamp():
                    path.rmdir() if path.is_dir() and not path.is_symlink() else path.unlink()
                    if folder.parent != root:  # Somebody may be about to write in `sent`.
                        emptied.add(folder)
