"""What a piece of work may touch."""

import os
from dataclasses import dataclass
from pathlib import Path

from wakeful.errors import WakefulError
from wakeful.language import _
from wakeful.shell.links import real


@dataclass(frozen=True)
class Bounds:
    """The limits that the sandbox and the file tools both keep.

    Relative paths count from the workdir.
    """

    workdir: Path
    write: bool = False
    net: bool = False
    path: str = os.defpath
    """The job's PATH. The toolchains on it are readable."""
    hidden: tuple[Path, ...] = ()
    """Files and folders that are never seen. A workdir inside one of them still is."""
    readable: tuple[Path, ...] = ()
    granted: tuple[Path, ...] = ()
    """What `read:PATH` names. Unlike `readable`, it lifts the hiding of files that hold secrets."""
    protected: tuple[Path, ...] = ()
    """Paths that stay read-only under `write`, and cannot be made if they are absent."""
    unlocked: tuple[Path, ...] = ()
    """Protected paths that a person let this one call write. It never opens a `.git`."""
    mounts: tuple[tuple[Path, Path], ...] = ()
    """Pairs of a source folder and the place where it is also seen, read-only."""
    outgoing: Path | None = None
    """A folder for files to attach, which commands may write even without `write`."""


def holds_home(folder: Path) -> bool:
    return real(Path.home()).is_relative_to(real(folder))


def safe_workdir(start: Path, workspace: Path) -> Path:
    """`start`, unless working there would lay the user's whole home open."""
    if not holds_home(start):
        return start
    try:
        workspace.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        workspace.mkdir(mode=0o700, exist_ok=True)
    except OSError as error:
        raise WakefulError(
            _(
                "Cannot make the workspace {workspace}: {cause}. Start in a project's folder."
            ).format(workspace=workspace, cause=error.strerror)
        ) from error
    return workspace
