"""The file of a backup: a zip with a manifest, the store as a SQLite file, and the home's files."""

import os
import re
import shutil
import socket
import stat
import time
import zlib
from calendar import timegm
from collections.abc import Collection, Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Annotated
from urllib.parse import quote, unquote
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile, ZipInfo

import msgspec

from wakeful.config.settings import Home
from wakeful.errors import Refused
from wakeful.language import _
from wakeful.store.database import Database
from wakeful.store.new_files import new_file, sync

FORMAT = 1
MANIFEST, STORE, FILES = "backup.json", "store.db", "home"
_OF_THE_MACHINE = ("worktrees", "service.env", "serve.log")
_DAMAGE = (BadZipFile, zlib.error, EOFError, KeyError, RuntimeError, ValueError, OverflowError)
_NOT_AS_IT_SEEMS = getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0)
"""A job that runs meanwhile could put a link or a pipe in a file's place."""


class _Header(msgspec.Struct):
    """The part of the manifest that every format has."""

    format: int


class Manifest(_Header):
    taken: Annotated[datetime, msgspec.Meta(tz=True)]
    host: str
    homes: tuple[str, ...]
    """The home's path, as it was given and with its links followed."""
    entries: int


def left_out(home: Home, store_files: Collection[Path]) -> set[Path]:
    """What a backup does not copy as files, and a restore leaves alone."""
    root = home.path.resolve()
    names = (*_OF_THE_MACHINE, home.backups.name, home.restoring.name)
    return {*(root / name for name in names), *store_files}


def pack(home: Home, db: Database | None, skipped: set[Path], target: Path, now: datetime) -> None:
    root = home.create().resolve()
    with new_file(target) as draft, ZipFile(draft, "w", ZIP_DEFLATED) as archive:
        if db:  # The store goes first, so that the files which it names are there.
            db.back_up(copy := draft.with_name(STORE))
            archive.write(copy, STORE)
        try:
            for name, path in _walk(root, FILES, skipped, follow=True):
                with suppress(FileNotFoundError):  # It has just been removed.
                    _add(archive, name, path)
        except PermissionError as error:
            sentence = _("Cannot read {path}: {cause}. No backup was made.")
            raise Refused(sentence.format(path=error.filename, cause=error.strerror)) from None
        homes = str(home.path), str(root)
        manifest = Manifest(FORMAT, now, socket.gethostname(), homes, len(archive.filelist))
        archive.writestr(MANIFEST, msgspec.json.encode(manifest))


def unpack(source: Path, folder: Path) -> Manifest:
    """Fills an empty folder with `STORE` and `FILES`. Every byte is checked on the way."""
    try:
        with ZipFile(source) as archive:
            manifest = _read_manifest(archive, source)
            entries = [each for each in archive.infolist() if each.filename != MANIFEST]
            if len(entries) != manifest.entries or STORE not in archive.namelist():
                raise BadZipFile(_("part of it is missing"))
            paths = {entry: folder / _safe_name(entry.filename) for entry in entries}
            # Folders are made first and links last, so that nothing is written through a link.
            for path in (folder / FILES / "any", *paths.values()):
                path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            for entry in sorted(entries, key=lambda each: stat.S_ISLNK(each.external_attr >> 16)):
                _extract(archive, entry, paths[entry])
    except (*_DAMAGE, msgspec.DecodeError, FileExistsError, NotADirectoryError) as error:
        if isinstance(error, Refused):
            raise
        raise damaged(source, error) from None
    return manifest


def _read_manifest(archive: ZipFile, source: Path) -> Manifest:
    if MANIFEST not in archive.namelist():
        raise BadZipFile(_("it has no {name}").format(name=MANIFEST))
    text = archive.read(MANIFEST)
    if msgspec.json.decode(text, type=_Header).format > FORMAT:
        raise from_newer_release(source)
    return msgspec.json.decode(text, type=Manifest)


def from_newer_release(source: Path) -> Refused:
    sentence = _("{file} is from a newer release of wakeful. Nothing was changed. Upgrade wakeful.")
    return Refused(sentence.format(file=source))


def damaged(source: Path, cause: object) -> Refused:
    sentence = _("{file} is damaged, or is not a backup ({cause}). Nothing was changed.")
    return Refused(sentence.format(file=source, cause=cause))


def _walk(
    folder: Path, name: str, skipped: set[Path], *, follow: bool = False
) -> Iterator[tuple[str, Path]]:
    """Only the home's own entries are followed if they are links: a model can make the others."""
    with suppress(FileNotFoundError):
        for entry in sorted(folder.iterdir()):
            path = Path(os.path.realpath(entry)) if follow else entry
            if not skipped.intersection((entry, path)):
                yield (inner := f"{name}/{_escaped(entry.name)}"), path
                if path.is_dir() and not path.is_symlink():
                    yield from _walk(path, inner, skipped)


def _escaped(name: str) -> str:
    """A zip's names are UTF-8, and a backslash in one is a separator on Windows."""
    return re.sub(r"[%\\\udc80-\udcff]", lambda found: quote(os.fsencode(found[0])), name)


def _add(archive: ZipFile, name: str, path: Path) -> None:
    status = path.lstat()
    changed = min(max(status.st_mtime, 4e8), 4e9)  # A zip's dates run from 1980 to 2107.
    entry = ZipInfo(name + "/" * stat.S_ISDIR(status.st_mode), time.gmtime(changed)[:6])
    entry.external_attr, entry.file_size = status.st_mode << 16, status.st_size
    if stat.S_ISDIR(status.st_mode):
        archive.writestr(entry, b"")
    elif stat.S_ISLNK(status.st_mode):
        archive.writestr(entry, os.fsencode(path.readlink()))
    elif stat.S_ISREG(status.st_mode):
        entry.compress_type = ZIP_DEFLATED
        with (
            open(
                path, "rb", opener=lambda file, how: os.open(file, how | _NOT_AS_IT_SEEMS)
            ) as file,
            archive.open(entry, "w") as copy,
        ):
            shutil.copyfileobj(file, copy)


def _safe_name(written: str) -> Path:
    parts = [unquote(each, errors="surrogateescape") for each in written.rstrip("/").split("/")]
    plain = all(each not in ("", "..") and Path(each).name == each for each in parts)
    if not (written == STORE or (plain and parts[0] == FILES and parts[1:])):
        raise BadZipFile(_("it holds the unsafe path {path}").format(path=repr(written)))
    return Path(*parts)


def _extract(archive: ZipFile, entry: ZipInfo, path: Path) -> None:
    mode = entry.external_attr >> 16
    if entry.is_dir():
        path.mkdir(mode=0o700, exist_ok=True)
    elif stat.S_ISLNK(mode):
        if entry.filename.count("/") < 2:  # wakeful itself would write through it.
            raise BadZipFile(_("it holds the unsafe path {path}").format(path=repr(entry.filename)))
        path.symlink_to(os.fsdecode(archive.read(entry)))
    else:
        path.touch(mode=0o600 | mode & 0o100, exist_ok=False)
        with archive.open(entry) as stored, path.open("wb") as file:
            shutil.copyfileobj(stored, file)
        os.utime(path, (changed := timegm(entry.date_time), changed))
        sync(path)
