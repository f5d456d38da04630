"""Where git keeps its files: around a workdir, and inside it."""

import os
import re
from collections.abc import Collection, Iterator
from pathlib import Path

from wakeful.shell.bounds import holds_home
from wakeful.shell.links import real
from wakeful.shell.secrets import head

MAX_SETTINGS_BYTES = 1_000_000

_NAMED_PATH = re.compile(
    rb'(?:^|\])[ \t]*(hookspath|path)[ \t]*=[ \t]*"?([^"#;\n\0]+)', re.I | re.M
)
_PLAIN_SETTING = re.compile(
    rb"""\[(core|user|extensions|(remote|branch|submodule)\ "[^"\\]*")\]
    |(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks
        |objectformat|refstorage|name|email|url|fetch|tagopt|promisor|partialclonefilter|remote
        |merge|active)\ =\ [^\\]*|""",
    re.VERBOSE | re.IGNORECASE,
)
"""A line that `git init` or `git clone` writes."""


def enclosing_checkout(workdir: Path, hidden: Collection[Path] = ()) -> Path | None:
    """The checkout that holds the workdir. One of the whole home, as for dotfiles, is none."""
    passed = []
    for folder in (workdir, *workdir.parents):
        passed.append(folder)
        if os.path.lexists(folder / ".git") and history(folder):
            return None if any(each in hidden or holds_home(each) for each in passed) else folder
    return None


def history_shown(workdir: Path, hidden: Collection[Path] = ()) -> Path | None:
    """The repository above the workdir whose whole history a job there can read, if any."""
    checkout = enclosing_checkout(workdir := real(workdir), hidden)
    return None if checkout == workdir else checkout


def needed_by_git(checkout: Path, workdir: Path) -> Iterator[Path]:
    """What git reads outside a workdir to tell the truth about it."""
    yield from history(checkout)
    above = (folder for folder in workdir.parents if folder.is_relative_to(checkout))
    rules = (folder / name for folder in above for name in (".gitignore", ".gitattributes"))
    yield from (file for file in (checkout / ".git", *rules) if file.is_file())


def settings_files(checkout: Path) -> Iterator[Path]:
    """Those of a repository and its submodules. A remote's address there may hold a token."""
    for top in dict.fromkeys(history(checkout)):
        yield from (top / name for name in ("config", "config.worktree"))
        for folder, folders, names in os.walk(top / "modules"):
            if "HEAD" in names:
                folders[:] = {"modules"}.intersection(folders)
                yield Path(folder, "config")


def steering_paths(checkout: Path) -> Iterator[Path]:
    """The folders of hooks and the included settings that git is told to use for a checkout."""
    own = (folder / name for folder in history(checkout) for name in ("config", "config.worktree"))
    ahead, seen = [*own, Path.home() / ".gitconfig", Path.home() / ".config/git/config"], set()
    while ahead:
        if (file := real(ahead.pop())) in seen or not os.path.isfile(file):  # noqa: PTH113
            continue
        seen.add(file)
        for key, value in _NAMED_PATH.findall(head(file, MAX_SETTINGS_BYTES)):
            path = os.path.expanduser(os.fsdecode(value.strip()))  # noqa: PTH111
            if key.lower() == b"path":
                ahead.append(file.parent / path)
                yield file.parent / path
            else:
                yield checkout / path


def programs_of(git: Path) -> Iterator[Path]:
    """What in a `.git` folder could make git run a program. A fresh clone has nothing."""
    hooks, settings = git / "hooks", git / "config"
    if hooks.is_symlink() or any(hook.suffix != ".sample" for hook in hooks.glob("*")):
        yield hooks
    lines = head(settings, MAX_SETTINGS_BYTES).split(b"\n")
    if settings.is_symlink() or not all(_PLAIN_SETTING.fullmatch(line.strip()) for line in lines):
        yield settings
    if os.path.lexists(git / "commondir"):
        yield git / "commondir"


def history(checkout: Path) -> list[Path]:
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
