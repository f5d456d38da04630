"""Sets aside the startup files that a command made.

Only what exists can be mounted read-only, and these may be made in any folder. They are renamed
and not removed, since the person may have made one while the command ran.
"""

import itertools
import logging
import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from wakeful.language import _
from wakeful.shell.repository import programs_of
from wakeful.shell.survey import Survey, survey

SUFFIX = ".proposed"
MOST_SHOWN = 10

Renamed = dict[Path, Path]
"""The new path of each file, by the path that it was made at."""


def snapshot(found: Survey) -> dict[str, str]:
    """Each startup file and `.git`, with its target if it is a symlink."""
    paths = (*found.startup, *(checkout / ".git" for checkout in found.checkouts))
    return {str(path): _target(path) for path in paths}


def set_aside(workdir: Path, before: Mapping[str, str], skip: list[str]) -> Renamed:
    """Renames what is new since the `snapshot`, and puts back the symlinks that it had."""
    renamed = {}
    for path in _new(workdir, before, skip):
        names = (f"{path}{SUFFIX}{number or ''}" for number in itertools.count())
        free = next(name for name in names if not os.path.lexists(name))
        with suppress(OSError):
            path.parent.chmod(path.parent.stat().st_mode | 0o200)
        with suppress(OSError):  # Another command's end may have come first.
            renamed[path] = path.rename(free)
            logging.getLogger("wakeful").warning("A command made %s. It is now %s.", path, free)
    for name, target in before.items():
        link = Path(name)
        if target and os.path.realpath(link.parent) == str(link.parent):
            with suppress(OSError):
                link.symlink_to(target)
    return renamed


def describe_renamed(renamed: Renamed) -> str:
    lines = [
        _("{old} is now {name}").format(old=old, name=new.name)
        for old, new in sorted(renamed.items())[:MOST_SHOWN]
    ]
    if (more := len(renamed) - MOST_SHOWN) > 0:
        lines.append(_("and {more:,} more").format(more=more))
    head = _(
        "A sandboxed command made files that other programs run or obey, so they were renamed:"
    )
    return "\n".join([head, *lines]).encode(errors="replace").decode()


def _new(workdir: Path, before: Mapping[str, str], skip: list[str]) -> Iterator[Path]:
    # The deepest first, while the folders above them have their names.
    for name, target in sorted(snapshot(survey(workdir, skip=skip)).items(), reverse=True):
        path = Path(name)
        if before.get(name) == target or any(map(path.is_relative_to, skip)):
            continue
        if target or not path.is_dir():
            yield path
        elif path.name == ".git":
            yield from programs_of(path)
        elif not os.access(path, os.R_OK) or any(path.iterdir()):  # A placeholder is empty.
            yield path


def _target(path: Path) -> str:
    try:
        return os.readlink(path)  # noqa: PTH115
    except OSError:
        return ""
