"""What git needs to see outside a workdir."""

import os
from collections.abc import Collection
from pathlib import Path

from wakeful.shell.bounds import holds_home
from wakeful.shell.links import real


def repository(workdir: Path, hidden: Collection[Path]) -> list[Path]:
    """The checkout that holds the workdir, and the folders where git keeps its history.

    A repository of the whole home, as for dotfiles, does not count.
    """
    for checkout in (workdir, *workdir.parents):
        if checkout in hidden or holds_home(checkout):
            break
        own = _pointed_to(checkout / ".git") or real(checkout / ".git")
        shared = _pointed_to(own / "commondir") or own
        if all(
            os.access(folder / part, os.F_OK)
            for folder, part in ((own, "HEAD"), (shared, "objects"))
        ):
            return [checkout, shared, own]
    return []


def _pointed_to(pointer: Path) -> Path | None:
    try:
        if not pointer.is_file():
            return None
        with pointer.open("rb") as file:
            line = os.fsdecode(file.readline(4096))
        return real(pointer.parent / line.removeprefix("gitdir:").strip())
    except (OSError, ValueError):
        return None
