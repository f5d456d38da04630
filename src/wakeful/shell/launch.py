"""A command that is ready to start, and what a back end needs in order to confine one."""

from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from wakeful.shell.guard import GUARD
from wakeful.shell.limits import Limits, Usage
from wakeful.shell.startup import Renamed
from wakeful.shell.view import VISIBLE, View


class Launch(NamedTuple):
    argv: list[str]
    env: dict[str, str]
    fds: tuple[int, ...] = ()
    usage: Usage | None = None
    leaves_group: bool = False
    """Whether nothing in the sandbox ends what the command leaves behind."""


class Confinement(NamedTuple):
    view: View
    cwd: Path
    net: bool
    limits: Limits
    held: ExitStack
    """Closed once the command has ended."""
    renamed: Renamed


def scratch_folder(view: View, held: ExitStack) -> tuple[Path, dict[str, str]]:
    """For a back end that cannot mount: a folder for one command, and the variables that name it.

    Its home has links to what is shown of the real one, so toolchains find their files under it.
    """
    scratch = held.enter_context(GUARD.temporary_folder(on_disk=True))
    home, temporary = scratch / "home", scratch / "tmp"
    temporary.mkdir()
    home.mkdir()
    if view.access(view.home) in VISIBLE:
        return scratch, {"HOME": str(view.home), "TMPDIR": str(temporary)}
    shown = {*view.links, *(path for path, access in view.layers.items() if access in VISIBLE)}
    shown = {path for path in shown if view.home in path.parents}
    for path in (path for path in shown if shown.isdisjoint(path.parents)):
        link = home / path.relative_to(view.home)
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(path)
    return scratch, {"HOME": str(home), "TMPDIR": str(temporary)}
