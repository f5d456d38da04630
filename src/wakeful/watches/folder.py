"""Finds the files that are new or changed in a folder, once they have stopped growing."""

import asyncio
import os
import stat
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

from msgspec import Struct, json

from wakeful.core.watches import Item, place_of
from wakeful.language import _
from wakeful.watches.listing import MAX_FILES, files_in, pattern_length
from wakeful.watches.marks import mark
from wakeful.watches.reading import Look, Reading, Unreadable

MAX_SECONDS = 30
QUIET_SECONDS = 60
"""A file that nothing has written for this long is whole, without a second look."""
STEADY = timedelta(seconds=2)
"""So is one that two looks this far apart find the same."""

# A network drive that hangs must not take the threads that runs need.
_threads = ThreadPoolExecutor(16, "wakeful-folder")


class _File(Struct, frozen=True, array_like=True):
    version: str
    """A mark of its size and modification time."""
    inode: int
    ctime: int


class _Growing(Struct, frozen=True, array_like=True):
    version: str
    since: datetime
    new: bool


class _State(Struct, omit_defaults=True):
    """Files are kept under a mark of their name, which may be long or not be text."""

    pattern_length: int = 0
    single: bool = False
    mounted: bool = False
    files: dict[str, _File] = {}
    growing: dict[str, _Growing] = {}
    gone: list[str] = []
    """Marks of the latest files that went, so that a drive's return does not make them new."""


async def read(source: str, workdir: str, look: Look) -> Reading:
    place = Path(place_of(source, workdir))
    work = asyncio.get_running_loop().run_in_executor(_threads, _read, place, Path(workdir), look)
    try:
        return await asyncio.wait_for(work, MAX_SECONDS)
    except TimeoutError:
        sentence = _("Its files could not be listed within {seconds} seconds.")
        raise Unreadable(sentence.format(seconds=MAX_SECONDS)) from None
    except OSError as error:
        sentence = _("{path} could not be read: {reason}.")
        if isinstance(error, FileNotFoundError):
            sentence = _("{path} does not exist.")
        path = _text(error.filename or place)
        raise Unreadable(sentence.format(path=path, reason=error.strerror)) from None


def _read(place: Path, workdir: Path, look: Look) -> Reading:
    before = json.decode(look.state, type=_State) if look.state else None
    folder, found, after = _list(place, workdir, before)
    if before is None:
        news = _begin(found, after, look.now)
    else:
        news = _compare(found, before, after, look.now)
    items = [
        _item(folder, name, found[name], news[name], look.tz)
        for name in sorted(news, key=lambda name: (found[name].st_mtime_ns, name))
    ]
    return Reading(items=items, state=json.encode(after, order="deterministic").decode())


_Found = dict[str, os.stat_result]
_News = dict[str, bool]
"""For each name to report, whether the file is new rather than changed."""


def _list(place: Path, workdir: Path, before: _State | None) -> tuple[Path, _Found, _State]:
    length = pattern_length(place, workdir)
    if before:  # A folder named `Scans [2027]` does not turn into a pattern by going missing.
        length = min(length, before.pattern_length)
    single = not length and (
        bool(before and before.single and not place.exists())
        or not stat.S_ISDIR(place.stat().st_mode)
    )
    folder = place.parents[max(length - 1, 0)] if length or single else place
    if not single:
        found = files_in(folder, place.parts[-length:] if length else ["*"])
    elif place.is_file():
        found = {place.name: place.stat()}
    elif place.exists():
        raise Unreadable(_("It is neither a folder nor an ordinary file."))
    else:
        folder.stat()  # The file may come and go, but its folder must be there.
        found = {}
    mounted = os.path.ismount(folder.resolve())
    if before and before.mounted and not (mounted or found):
        raise Unreadable(_("No drive is mounted at {path} any more.").format(path=_text(folder)))
    return folder, found, _State(length, single, mounted)


def _begin(found: _Found, after: _State, now: datetime) -> _News:
    """Takes every file as known. One that turns out to be still growing is new when it stops."""
    for name, status in found.items():
        file = after.files[mark(name)] = _file(status)
        if not _is_quiet(status):
            after.growing[mark(name)] = _Growing(file.version, now, new=True)
    return dict.fromkeys(found, True)


def _compare(found: _Found, before: _State, after: _State, now: datetime) -> _News:
    """Fills in `after`."""
    keys = {mark(name): name for name in found}
    missing = {key: file for key, file in before.files.items() if key not in keys}
    renamed = {(file.inode, file.version) for file in missing.values() if file.inode}
    gone = dict.fromkeys([*before.gone, *(_trace(*each) for each in missing.items())])
    news: _News = {}
    for key, name in keys.items():
        file, known, growing = _file(found[name]), before.files.get(key), before.growing.get(key)
        handled = (
            (known and _is_same(file, known))
            or (file.inode, file.version) in renamed
            or _trace(key, file) in gone
        )
        new = growing.new if growing else not known
        since = min(growing.since, now) if growing and growing.version == file.version else now
        settled = now - since >= STEADY or _is_quiet(found[name])
        if not settled and (growing or not handled):
            after.growing[key] = _Growing(file.version, since, new)
        if handled or settled:
            after.files[key] = file
            gone.pop(_trace(key, file), None)
        elif known:
            after.files[key] = known
        if settled and not handled:
            news[name] = new
    after.gone = list(gone)[-MAX_FILES:]
    return news


def _file(status: os.stat_result) -> _File:
    return _File(mark(status.st_size, status.st_mtime_ns), status.st_ino, status.st_ctime_ns)


def _is_same(file: _File, known: _File) -> bool:
    """`chmod` changes only the ctime, and mounting again only the inode. A copy changes both."""
    return file.version == known.version and (
        file.inode == known.inode or file.ctime == known.ctime
    )


def _trace(key: str, file: _File) -> str:
    """Differs once a file has been moved or copied back, because that sets its ctime."""
    return mark(key, file.version, file.ctime)


def _is_quiet(status: os.stat_result) -> bool:
    """By the real clock, which is the one that stamps files. A copy may keep an old mtime."""
    return time.time() - max(status.st_mtime, status.st_ctime) > QUIET_SECONDS


def _item(folder: Path, name: str, status: os.stat_result, new: bool, tz: str) -> Item:
    path = folder / name
    try:
        date = datetime.fromtimestamp(int(status.st_mtime), ZoneInfo(tz)).isoformat()
    except (ValueError, OverflowError, OSError):
        date = None
    return Item(
        kind="folder",
        status="new" if new else "changed",
        title=_text(name),
        path=_text(path),
        link=None if _text(path) == str(path) else path.as_uri(),
        size=status.st_size,
        date=date,
        story=mark(str(path), _file(status)),
    )


def _text(path: str | Path) -> str:
    """JSON cannot hold a name that is not UTF-8."""
    return os.fsencode(path).decode(errors="backslashreplace")
