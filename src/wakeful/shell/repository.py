"""Where git keeps its files: around a workdir, and inside it."""

import os
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from wakeful.shell.bounds import holds_home
from wakeful.shell.links import real

NESTING = 3
"""How many folders down to look for repositories. The search runs before each writing command."""


def repository(workdir: Path, hidden: Collection[Path]) -> list[Path]:
    """The checkout that holds the workdir, and the folders where git keeps its history.

    A repository of the whole home, as for dotfiles, does not count.
    """
    for checkout in (workdir, *workdir.parents):
        if checkout in hidden or holds_home(checkout):
            break
        if history := _history(checkout):
            return [checkout, *history]
    return []


def git_paths(folder: Path, depth: int = NESTING) -> Iterator[Path]:
    """Each `.git` in or below a folder, and what it points to. Git runs the hooks kept there."""
    if not os.access(folder, os.R_OK | os.X_OK):
        if os.access(folder, os.F_OK):
            yield folder  # It may hold one, and a command could unlock it.
        return
    with suppress(FileNotFoundError), os.scandir(folder) as entries:  # Other work may remove it.
        for entry in entries:
            if entry.name == ".git":
                yield from (folder / ".git", *_history(folder))
            elif depth and entry.is_dir(follow_symlinks=False):
                yield from git_paths(folder / entry.name, depth - 1)


def _history(checkout: Path) -> list[Path]:
    """The folder that a repository's worktrees share, and this one's own. Often they are one."""
    own = _pointed_to(checkout / ".git") or real(checkout / ".git")
    shared = _pointed_to(own / "commondir") or own
    found = os.access(own / "HEAD", os.F_OK) and os.access(shared / "objects", os.F_OK)
    return [shared, own] if found else []


def _pointed_to(pointer: Path) -> Path | None:
    try:
        if not pointer.is_file():
            return None
        with pointer.open("rb") as file:
            line = os.fsdecode(file.readline(4096))
        return real(pointer.parent / line.removeprefix("gitdir:").strip())
    except (OSError, ValueError):
        return None
