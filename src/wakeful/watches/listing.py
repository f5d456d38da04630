"""Lists the files that a folder, a pattern or a file's name stands for."""

import errno
import os
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from wakeful.language import _
from wakeful.watches.reading import Unreadable

MAX_FILES = 10_000
MAX_NAMES = 100_000
"""How many names are searched for those files."""

ANY_DEPTH = "**"

_SKIPPED = [
    re.compile(rule, re.IGNORECASE)
    for rule in (
        r"^\.",
        r"^~\$",
        r"(\.(part|partial|filepart|crdownload|download|opdownload|aria2|!qb|te?mp|swp)|~)$",
        r"^(thumbs\.db|desktop\.ini|lost\+found|\$recycle\.bin|system volume information)$",
    )
]
_NOT_THERE = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP)


def pattern_length(place: Path, workdir: Path) -> int:
    """How many of the last parts are a pattern. A name that exists is none, whatever it holds."""
    for path in (*reversed(place.parents), place):
        if re.search(r"[*?]|\[.+\]", path.name) and not (
            workdir.is_relative_to(path) or os.path.lexists(path)
        ):
            return len(place.parts) - len(path.parts) + 1
    return 0


def files_in(folder: Path, pattern: Sequence[str]) -> dict[str, os.stat_result]:
    """By name within the folder. Unlike `glob`, it fails on a folder that cannot be read."""
    files: dict[str, os.stat_result] = {}
    for name, entry in _matches(folder, [*pattern, "*"] if pattern[-1] == ANY_DEPTH else pattern):
        try:
            if entry.is_file() and not _is_placeholder(entry):
                files[name] = entry.stat()
        except OSError as error:
            if error.errno not in _NOT_THERE:
                raise
        if len(files) > MAX_FILES:
            sentence = _("It has more than {count:,} files. Watch a narrower pattern.")
            raise Unreadable(sentence.format(count=MAX_FILES))
    return files


def _matches(folder: Path, pattern: Sequence[str]) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Reads each folder once, with all the positions in the pattern that lead to it."""
    searched, last = 0, len(pattern) - 1
    waiting = [("", {0})]
    while waiting:
        prefix, positions = waiting.pop()
        for at in range(last):
            if at in positions and pattern[at] == ANY_DEPTH:
                positions.add(at + 1)
        for entry in _entries(folder, prefix):
            if (searched := searched + 1) > MAX_NAMES:
                sentence = _("It has more than {count:,} names to search. Watch a smaller folder.")
                raise Unreadable(sentence.format(count=MAX_NAMES))
            fitting = {at for at in positions if _fits(entry.name, pattern[at])}
            if last in fitting:
                yield prefix + entry.name, entry
            onward = {at + 1 for at in fitting if at < last and pattern[at] != ANY_DEPTH}
            if entry.is_dir(follow_symlinks=False):  # A link may lead in a circle.
                onward |= {at for at in fitting if pattern[at] == ANY_DEPTH}
            if onward and os.path.isdir(entry):  # noqa: PTH112
                waiting.append((f"{prefix}{entry.name}/", onward))


def _entries(folder: Path, prefix: str) -> Iterator[os.DirEntry[str]]:
    try:
        with os.scandir(folder / prefix) as entries:
            yield from entries
    except OSError as error:
        if not prefix or error.errno not in _NOT_THERE:
            raise


def _fits(name: str, part: str) -> bool:
    return name == part or (
        fnmatchcase(name, part)
        and not any(rule.search(name) and not rule.search(part) for rule in _SKIPPED)
    )


def _is_placeholder(entry: os.DirEntry[str]) -> bool:
    """Firefox keeps an empty file under the final name while it downloads."""
    return not entry.stat().st_size and os.path.lexists(f"{entry.path}.part")
