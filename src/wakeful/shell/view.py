"""The file system as bounded work sees it. The sandbox mounts this; the file tools consult it."""

import os
from collections.abc import Iterable
from enum import Enum, auto
from pathlib import Path

from wakeful.shell.bounds import Bounds
from wakeful.shell.links import real, route
from wakeful.shell.repository import git_paths, repository
from wakeful.shell.toolchains import interpreter, toolchains

SYSTEM = tuple(
    Path("/", name)
    for name in (
        *("usr", "bin", "sbin", "lib", "lib32", "lib64", "etc", "opt", "sys"),
        *("var/lib/dpkg", "var/lib/rpm", "var/log", "nix/store", "gnu/store", "snap"),
    )
)

_SYSTEM_SECRETS = ("/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/ssl/private")
"""File modes keep these from everyone but root, and in a container everyone is root."""

_LINKED_SETTINGS = ("/etc/resolv.conf", "/etc/localtime")
"""Often symlinks into /run, which is not shown."""

ALWAYS_PROTECTED = (".git", "HEARTBEAT.md", "AGENTS.md")
"""Each of these steers something that runs later with more rights."""


class Access(Enum):
    ABSENT = auto()
    SCRATCH = auto()
    HIDDEN = auto()
    READ = auto()
    WRITE = auto()


VISIBLE = (Access.READ, Access.WRITE)


class View:
    """Layers over an empty root, keyed by real path. The deepest layer over a path decides."""

    def __init__(self, bounds: Bounds) -> None:
        self.workdir = workdir = real(bounds.workdir)
        self.home = real(Path.home())
        self.layers: dict[Path, Access] = {}
        self.links: dict[Path, Path] = {}
        """Symlinks on the way to what is shown, with their targets."""
        self.mounts = {
            real(workdir / target): real(workdir / source)
            for source, target in bounds.mounts
            if (workdir / source).is_dir()
        }
        """The source of each mounted folder, by the place where it is seen."""
        secrets = (Path(name) for name in _SYSTEM_SECRETS if os.access(name, os.R_OK))
        self.hidden = {real(workdir / path) for path in (*bounds.hidden, *secrets)}
        self.protected: set[Path] = set()
        """Also each symlink on the way to a protected file: replacing it replaces the file."""
        of_git = git_paths(workdir) if bounds.write else ()
        inside = (path for path in of_git if path.is_relative_to(workdir))
        for path in {*map(Path, ALWAYS_PROTECTED), *inside, *bounds.protected}:
            end, links = route(workdir / path)
            self.protected |= {end, *links}
        for path in bounds.hidden:
            self.protected.update(route(workdir / path).links)

        for scratch in (Path("/tmp"), Path("/var/tmp"), self.home):
            if scratch != scratch.parent:
                self.layers[self._reach(scratch)] = Access.SCRATCH
        self._reach(Path.home())
        self.layers[self._reach(bounds.workdir)] = Access.WRITE if bounds.write else Access.READ
        self.layers |= dict.fromkeys((Path("/proc"), Path("/dev"), Path("/run")), Access.SCRATCH)
        self.layers |= dict.fromkeys(self.hidden, Access.HIDDEN)
        self._show((*SYSTEM, *map(Path, _LINKED_SETTINGS)))
        self._show(workdir / path.expanduser() for path in bounds.readable)
        # Scripts in a mounted virtual environment name their interpreter by its first place.
        self._show(self.mounts.values())
        self._show(toolchains(bounds.path, workdir, SYSTEM), over_scratch=False)
        for venv in (workdir / ".venv", *self.mounts.values()):
            self._show(interpreter(venv), over_scratch=False)
        for folder in repository(workdir, self.hidden):
            if folder not in self.layers and self.access(folder) not in VISIBLE:
                self.layers[folder] = Access.READ
        self._mount()

    def access(self, path: Path) -> Access:
        """What may be done with a real path, before `protected` is counted."""
        while path not in self.layers:
            if path == (path := path.parent):
                return Access.ABSENT
        return self.layers[path]

    def _reach(self, path: Path) -> Path:
        end, links = route(path)
        self.links |= links
        return end

    def _show(self, paths: Iterable[Path], *, over_scratch: bool = True) -> None:
        for way in [route(path) for path in dict.fromkeys(paths) if os.access(path, os.F_OK)]:
            self.links |= way.links
            if way.turns_in(self.workdir) or way.end.parts[1:2] == ("proc",):
                continue
            unseen = self.access(way.end) in (Access.ABSENT, Access.SCRATCH)
            if unseen and (over_scratch or way.end not in self.layers):
                self.layers[way.end] = Access.READ

    def _mount(self) -> None:
        for target, source in self.mounts.items():
            self.layers[target] = Access.READ
            for path in self.hidden:
                if path.is_relative_to(source):
                    self.layers[target / path.relative_to(source)] = Access.HIDDEN

    def source(self, path: Path) -> Path:
        """Where the host keeps what is seen at a path."""
        for target, source in self.mounts.items():
            if path.is_relative_to(target):
                return source / path.relative_to(target)
        return path
