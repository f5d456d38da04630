"""Empty folders that stand in for absent paths while a sandbox runs.

Only something that exists can be mounted over. Git ignores an empty folder, even one named `.git`.
Removing it would undo the mount in every sandbox, so each holds a shared lock and the last one out
removes it. The sticky bit tells a placeholder from a folder of the user's.
"""

import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


def is_placeholder(path: Path) -> bool:
    try:
        return _marked(path.lstat())
    except OSError:
        return False


def _marked(status: os.stat_result) -> bool:
    mode = status.st_mode
    return stat.S_ISDIR(mode) and stat.S_IMODE(mode) & ~stat.S_ISGID == stat.S_ISVTX | 0o700


@contextmanager
def placeholder(path: Path) -> Iterator[None]:
    """Keep something at `path`, if its folder can be written at all."""
    while True:
        try:
            path.mkdir(stat.S_ISVTX | 0o700)
        except FileExistsError:
            pass
        except OSError:
            break
        with suppress(FileNotFoundError):  # its last holder has just removed it
            if not _marked(path.lstat()):
                break
        with _locked(path, alone=False) as held:
            if held:
                yield
                return
    yield


def remove_placeholder(path: Path) -> None:
    """Remove it unless a sandbox still holds it. One that was filled becomes a plain folder."""
    if is_placeholder(path):
        with suppress(OSError), _locked(path, alone=True) as held:
            if held and any(path.iterdir()):
                path.chmod(stat.S_IMODE(path.parent.stat().st_mode) & 0o777)
            elif held:
                path.rmdir()


@contextmanager
def _locked(path: Path, *, alone: bool) -> Iterator[bool]:
    """Lock a folder, and say whether it is still the one at `path`."""
    if sys.platform == "win32":  # The guard loads this module there, but nothing is mounted.
        raise NotImplementedError
    import fcntl

    try:
        folder = os.open(path, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    except FileNotFoundError:
        yield False
        return
    try:
        fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB if alone else fcntl.LOCK_SH)
        try:
            same = os.path.samestat(os.fstat(folder), path.lstat())
        except FileNotFoundError:
            same = False
        yield same
    finally:
        # A child between fork and exec shares the lock, so closing alone might not release it.
        fcntl.flock(folder, fcntl.LOCK_UN)
        os.close(folder)
