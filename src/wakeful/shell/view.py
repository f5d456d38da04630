"""The file system as bounded work sees it. The sandbox mounts this; the file tools consult it."""

import os
from collections.abc import Iterable, Iterator
from enum import Enum, auto
from functools import cached_property
from pathlib import Path

from wakeful.shell.bounds import Bounds, holds_home
from wakeful.shell.links import real, route
from wakeful.shell.repository import (
    enclosing_checkout,
    history,
    needed_by_git,
    settings_files,
    steering_paths,
)
from wakeful.shell.secrets import FOLDERS, has_secret_name, holds_secrets, is_example
from wakeful.shell.survey import Survey, hard_links, survey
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

_SEARCHED_SYSTEM = tuple(map(Path, ("/etc", "/opt", "/usr/local/etc", "/usr/src/app")))
"""The system's folders where people keep files of their own."""

_TOOLCHAIN_DEPTH = 1
"""How far down an installation is searched for secrets. Below that lies published software."""

_LINKED_SETTINGS = ("/etc/resolv.conf", "/etc/localtime")
"""Often symlinks into /run, which is not shown."""

ALWAYS_PROTECTED = (".git", "HEARTBEAT.md", "AGENTS.md")
"""Each of these steers something that runs later with more rights."""

_RESERVED = (".envrc", ".mcp.json", ".claude", ".vscode")
"""The startup files that cannot be made at the top of the workdir even for a moment."""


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
        self.unlocked = {real(workdir / path) for path in bounds.unlocked}
        self.sealed: set[Path] = set()
        """Scratch folders that only hold deeper layers, and cannot be written."""
        self._bounds = bounds
        self._granted = [*filter(self._is_fixed, (workdir / path for path in bounds.granted))]

        for scratch in (Path("/tmp"), Path("/var/tmp"), self.home):
            if scratch != scratch.parent:
                self.layers[self._reach(scratch)] = Access.SCRATCH
        self._reach(Path.home())
        self.layers[self._reach(bounds.workdir)] = Access.WRITE if bounds.write else Access.READ
        self.layers |= dict.fromkeys((Path("/proc"), Path("/dev"), Path("/run")), Access.SCRATCH)
        self.layers |= dict.fromkeys(self.hidden, Access.HIDDEN)
        if bounds.outgoing:
            self.layers[bounds.outgoing] = Access.WRITE
        self._show((*SYSTEM, *map(Path, _LINKED_SETTINGS)))
        self._show(workdir / path.expanduser() for path in bounds.readable)
        self._show(self._granted)
        # Scripts in a mounted virtual environment name their interpreter by its first place.
        self._show(self.mounts.values())
        before = set(self.layers)
        self._show(toolchains(bounds.path, workdir, SYSTEM), over_scratch=False)
        for venv in (workdir / ".venv", *self.mounts.values()):
            self._show(interpreter(venv), over_scratch=False)
        on_path = {real(Path(entry)) for entry in bounds.path.split(os.pathsep)}
        self._installed = set(self.layers) - before - on_path
        self._checkout = enclosing_checkout(workdir, self.hidden)
        self._show_history()
        self._mount()

    @cached_property
    def found(self) -> Survey:
        """What the workdir holds."""
        return survey(self.workdir, skip=self.unsearched)

    @cached_property
    def unsearched(self) -> list[str]:
        """The folders in the workdir whose own contents are not shown."""
        return [str(path) for path in (*self.hidden, *self.mounts) if self.workdir in path.parents]

    @cached_property
    def checkouts(self) -> set[Path]:
        found = {path for each in self._surveys for path in each.checkouts}
        return found | ({self._checkout} if self._checkout else set())

    @cached_property
    def secrets(self) -> set[Path]:
        """The files in sight that hold secrets, and that no grant names."""
        return self._secrets_among({path for each in self._surveys for path in each.secrets})

    def secrets_in_workdir(self) -> set[Path]:
        """Those that a search of the workdir finds. It spares the search of all else in sight."""
        found = self._secrets_among(set(self.found.secrets))
        return {path for path in found if self.workdir in path.parents}

    def _secrets_among(self, named: set[Path]) -> set[Path]:
        files = {path for path in named if not path.is_symlink()}
        inside = [path for path in files if self.workdir in path.parents]
        # A model can make links, and must not blank out a check's script or a program with one.
        aliases = {*map(real, named - files), *hard_links(self.workdir, inside)} - files
        files |= {
            path
            for path in aliases
            if self.workdir in path.parents
            and not is_example(path.name)
            and self.protected.isdisjoint((path, *path.parents))
        }
        files = {path for path in files if not self._is_revealed(path)}
        for target, source in self.mounts.items():
            files |= {target / path.relative_to(source) for path in files if source in path.parents}
        return {path for path in files if self.access(path) in VISIBLE}

    @cached_property
    def closed(self) -> set[Path]:
        """Folders that cannot be searched for secrets, but which a command could get into."""
        closed = (path for each in self._surveys for path in each.closed)
        return {p for p in closed if os.access(p, os.X_OK) or self.access(p) is Access.WRITE}

    @cached_property
    def git_settings(self) -> set[Path]:
        """The files that are shown without the credentials in them."""
        files = (real(file) for checkout in self.checkouts for file in settings_files(checkout))
        shown = (file for file in files if self.access(file) in VISIBLE and file.is_file())
        return {file for file in shown if not self._is_revealed(file)}

    @cached_property
    def git(self) -> set[Path]:
        """Each `.git` in the workdir, and what it points to there."""
        checkouts = (self.workdir, *self.found.checkouts)
        paths = (path for each in checkouts for path in (each / ".git", *history(each)))
        return _with_links(path for path in paths if path.is_relative_to(self.workdir))

    @cached_property
    def protected(self) -> set[Path]:
        """Also each symlink on the way to a protected file: replacing it replaces the file."""
        workdir = self.workdir
        named = (*map(Path, ALWAYS_PROTECTED), *self._bounds.protected)
        paths = _with_links(workdir / path for path in named)
        checkouts = {*self.found.checkouts, self._checkout or workdir}
        of_git = (path for checkout in checkouts for path in steering_paths(checkout))
        # Holding a link in place would close its folder to new files, so those are put back later.
        ends = map(real, (*self.found.startup, *(workdir / name for name in _RESERVED), *of_git))
        paths |= {path for path in ends if workdir in path.parents}
        paths = {path for path in paths if self.unlocked.isdisjoint((path, *path.parents))}
        for path in self._bounds.hidden:
            paths.update(route(workdir / path).links)
        return paths | self.git

    @cached_property
    def tool_scratch(self) -> list[Path]:
        """Folders among read-only packages that Vite, and so Vitest, must write to start at all."""
        return [
            folder / ".vite-temp"
            for folder in {self.workdir / "node_modules", *self.mounts}
            if self.access(folder) is Access.READ
            and not self.source(folder).is_symlink()
            and any(os.access(self.source(folder) / name, os.F_OK) for name in ("vite", "vitest"))
        ]

    def read_grant(self, path: Path) -> str:
        """The grant that would show a real path."""
        return f"read:{self.spelled(self.source(path))}"

    def spelled(self, path: Path) -> str:
        """A real path as a person would type it in the workdir."""
        if path.is_relative_to(self.workdir):
            return path.relative_to(self.workdir).as_posix()
        if path.is_relative_to(self.home):
            return ("~" / path.relative_to(self.home)).as_posix()
        return path.as_posix()

    def could_show(self, path: Path) -> bool:
        """Whether `read:PATH` would bring a real path into sight."""
        return self.access(path) in (Access.ABSENT, Access.SCRATCH) and not _of_kernel(path)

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
            if way.turns_in(self.workdir) or _of_kernel(way.end):
                continue
            unseen = self.access(way.end) in (Access.ABSENT, Access.SCRATCH)
            if unseen and (over_scratch or way.end not in self.layers):
                self.layers[way.end] = Access.READ

    def _is_fixed(self, path: Path) -> bool:
        """Whether no model, of this job or another, can have chosen where a path leads."""
        way = route(path)
        folders = (link.parent for link in way.links)
        beyond_models = (holds_home(each) or not os.access(each, os.W_OK) for each in folders)
        return not way.turns_in(self.workdir) and all(beyond_models)

    def _is_revealed(self, file: Path) -> bool:
        """A grant of a folder shows the secrets in it only if it is a folder for secrets."""
        named = {*map(real, self._granted), *self.unlocked}
        return file in named or (file.parent.name in FOLDERS and file.parent in named)

    def _show_history(self) -> None:
        if (checkout := self._checkout) is None:
            return
        for path in needed_by_git(checkout, self.workdir):
            if path not in self.layers and self.could_show(path) and not path.is_symlink():
                self.layers[path] = Access.READ
        for path in history(checkout):  # A mission's is in wakeful's home, or in the checkout.
            if path not in self.layers and self.access(path) not in VISIBLE:
                self.layers[path] = Access.READ
        if checkout not in self.layers and self.access(checkout) not in VISIBLE:
            self.layers[checkout] = Access.SCRATCH
            self.sealed.add(checkout)

    @cached_property
    def _surveys(self) -> list[Survey]:
        return [self.found, *self._surveys_outside()]

    def _surveys_outside(self) -> Iterator[Survey]:
        shown = {path for path, access in self.layers.items() if access is Access.READ}
        of_git = history(self._checkout) if self._checkout else ()
        passed = {*map(real, SYSTEM), *self.mounts, *of_git, self.workdir}
        # A layer is not made for what is in sight already, such as a folder in /usr.
        named = (*self._granted, *(self.workdir / p.expanduser() for p in self._bounds.readable))
        within = {path for path in map(real, named) if self.workdir not in path.parents}
        roots = ((shown | within) - passed) | set(_SEARCHED_SYSTEM)
        skip = {str(path) for path in (*self.layers, *roots)}
        for root in roots - {self.workdir}:
            if self.access(root) not in VISIBLE:
                continue
            if root.is_dir():
                depth = _TOOLCHAIN_DEPTH if root in self._installed else -1
                yield survey(root, skip=skip, depth=depth)
            elif has_secret_name(root.name) and holds_secrets(root, root.parent):
                yield Survey(secrets=[root])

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


def _with_links(paths: Iterable[Path]) -> set[Path]:
    return {step for end, links in map(route, paths) for step in (end, *links)}


def _of_kernel(path: Path) -> bool:
    return path.parts[1:2] in (("proc",), ("dev",))
