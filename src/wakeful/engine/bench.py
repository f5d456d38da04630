"""Where one attempt works: a fresh worktree with the checkout's dependencies, or the workdir."""

import asyncio
import os
import re
from collections.abc import AsyncIterator, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from dataclasses import replace
from pathlib import Path
from typing import TypeVar, TypeVarTuple

from wakeful.core.jobs import Job
from wakeful.core.runs import Run
from wakeful.engine.access import Access
from wakeful.shell.git import Tree, Worktrees
from wakeful.shell.survey import is_startup_path
from wakeful.shell.view import ALWAYS_PROTECTED

T = TypeVar("T")
Values = TypeVarTuple("Values")

_VARIABLES = {"PYTHONDONTWRITEBYTECODE": "1", "UV_NO_SYNC": "1"}
"""Stale bytecode can pass for new code, and `uv run` would reinstall into the person's .venv."""


class Bench:
    tree: Tree | None = None

    def __init__(
        self,
        job: Job,
        run: Run,
        workdir: str,
        worktrees: Worktrees | None,
        protected: Sequence[str] = (),
    ) -> None:
        self._run, self._worktrees, self._protected = run, worktrees, protected
        self.path = job.spec.search_path
        self.workdir = self._origin = Path(workdir)
        self._linked = False
        self._mounts: tuple[tuple[Path, Path], ...] = ()
        self._variables = dict(_VARIABLES)
        self._off_limits: list[Path] = []
        # One thread, so that clearing up waits for whatever a cancellation left running.
        self._thread = ThreadPoolExecutor(1, "wakeful-bench")

    async def do(self, action: Callable[[*Values], T], *values: *Values) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._thread, action, *values)

    @asynccontextmanager
    async def set_up(self, start: Callable[[], str] | None, *, linked: bool) -> AsyncIterator[None]:
        """Makes `workdir` hold the commit that `start` finds, or else the checkout's last.

        Outside the sandbox nothing is mounted, so commands there need the dependencies `linked`.
        """
        self._linked = linked
        try:
            if self._worktrees:
                await self.do(self._make_tree, self._worktrees, start)
            yield
        finally:
            if self._worktrees:
                clearing = self._thread.submit(self._worktrees.remove_trees, self._run.id)
                await asyncio.shield(asyncio.wrap_future(clearing))
            self._thread.shutdown(wait=False)

    def confine(self, access: Access) -> Access:
        protected = (*access.bounds.protected, *map(Path, self._protected))
        # A path such as ../notes counts from the job's folder, not from the worktree.
        granted = access.bounds.granted
        granted += tuple(self._origin / path for path in granted)
        mounts = (*access.bounds.mounts, *self._mounts)
        path = self._variables.get("PATH", access.bounds.path)
        bounds = replace(
            access.bounds, protected=protected, granted=granted, mounts=mounts, path=path
        )
        return replace(access, bounds=bounds, env={**access.env, **self._variables})

    def snapshot(self, message: str) -> str:
        assert self.tree is not None
        for source, target in self._mounts:
            if target.is_symlink() and target.readlink() == source:
                target.unlink()
        commit = self.tree.snapshot(message)
        self._place_dependencies()
        return commit

    def reset(self, commit: str) -> None:
        """Leaves only a commit's files and the dependencies."""
        assert self.tree is not None
        self.tree.reset(commit)
        self._place_dependencies()

    def trespasses(self, commit: str) -> list[str]:
        """The protected paths that a commit changes. Under `host`, nothing else guards them."""
        assert self.tree is not None
        root, guarded = self.tree.path, {Path(str(path).casefold()) for path in self._off_limits}
        changed = {name: Path(str(root / name).casefold()) for name in self.tree.changes(commit)}
        return [
            name
            for name, path in changed.items()
            if guarded & {path, *path.parents} or is_startup_path(Path(name))
        ]

    def _make_tree(self, worktrees: Worktrees, start: Callable[[], str] | None) -> None:
        run, root = self._run, Path(worktrees.checkout.root)
        commit = start() if start else worktrees.git("rev-parse", "HEAD")
        self.tree = tree = worktrees.add_tree(run.id, run.attempt, commit)
        self.workdir = tree.path / worktrees.checkout.prefix
        places = ((root / name, tree.path / name) for name in worktrees.dependencies())
        self._mounts = tuple(
            (source, target)
            for source, target in places
            if target.parent.is_dir() and target.resolve() == target and not target.exists()
        )
        protected = [self.workdir / name for name in (*ALWAYS_PROTECTED, *self._protected)]
        self._off_limits = [*protected, *(Path(os.path.realpath(path)) for path in protected)]
        self._off_limits += (target for _, target in self._mounts)
        self._place_dependencies()

        def moved(path: Path) -> str:
            return str(tree.path / path.relative_to(root) if path.is_relative_to(root) else path)

        # A folder that git does not track is only in the checkout, so each entry stays too.
        entries = (
            each for entry in self.path.split(os.pathsep) for each in (moved(Path(entry)), entry)
        )
        self._variables["PATH"] = os.pathsep.join(dict.fromkeys(entries))
        if sources := [moved(p) for venv, _ in self._mounts for p in _editable(venv, root)]:
            self._variables["PYTHONPATH"] = os.pathsep.join(dict.fromkeys(sources))

    def _place_dependencies(self) -> None:
        for source, target in self._mounts:
            # The work may have removed the folder above, or put a link in its place.
            if os.path.lexists(target) or target.resolve() != target or not target.parent.is_dir():
                continue
            if self._linked:
                target.symlink_to(source, target_is_directory=True)
            else:
                target.mkdir()


def _editable(venv: Path, root: Path) -> list[Path]:
    """The folders of the checkout from which a virtual environment imports."""
    found: list[Path] = []
    for packages in (*venv.glob("lib/python*/site-packages"), venv / "Lib/site-packages"):
        for file in packages.glob("*.pth"):
            found += map(Path, file.read_text("utf-8", "replace").splitlines())
        # Some build tools write an import hook, which names each package and not its folder.
        for file in packages.glob("_*editable*.py"):
            named = re.findall(r"""[:,] ?['"]([^'"\n]+)['"]""", file.read_text("utf-8", "replace"))
            found += (Path(path.removesuffix("__init__.py")).parent for path in named)
    resolved = (Path(os.path.realpath(path)) for path in found if path.is_absolute())
    return [path for path in resolved if path.is_relative_to(root)]
