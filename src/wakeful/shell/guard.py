"""A small process that cleans up when its node is gone, even after `kill -9`.

The node tells it through a pipe what is running. However the node ends, the pipe closes.
"""

import itertools
import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from wakeful.shell.placeholders import remove_placeholder
from wakeful.shell.startup import set_aside
from wakeful.shell.tree import end_trees

Charge = int | str | tuple[str]
"""The id of a process to end, the path of a placeholder to remove, or a search for new startup
files, as its arguments in JSON."""


class Guard:
    """The node's end of the pipe. The process starts with the first command."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._begin()
        if sys.platform != "win32":
            os.register_at_fork(after_in_child=self._begin)

    def _begin(self) -> None:
        # A fork of the node must not keep the pipe open, and gets a guard of its own.
        if self._process and self._process.stdin:
            self._process.stdin.close()
        self._process = None
        self._lock = threading.Lock()
        self._charges: Counter[Charge] = Counter()
        self._node = os.urandom(8).hex()
        self._numbers = itertools.count()

    def new_mark(self) -> str:
        """A mark for one command, by which the guard finds it even before it has a process id."""
        with self._lock:
            self._revive()
            return f"{self._node}.{next(self._numbers)}."

    @contextmanager
    def temporary_folder(self, *, on_disk: bool = False) -> Iterator[Path]:
        root = tempfile.gettempdir() if on_disk else _temporary_root()
        folder = Path(tempfile.mkdtemp(prefix=f"wakeful-{self._node}-", dir=root)).resolve()
        try:
            yield folder
        finally:
            _remove(folder)

    @contextmanager
    def watching(self, charge: Charge) -> Iterator[None]:
        self._count(charge, 1)
        try:
            yield
        finally:
            self._count(charge, -1)

    def _count(self, charge: Charge, change: int) -> None:
        with self._lock:
            self._charges += Counter({charge: change})
            self._tell(charge, change)

    def _tell(self, charge: Charge, change: int) -> None:
        if self._process and self._process.stdin:
            with suppress(OSError):  # someone ended the guard, and the next command revives it
                self._process.stdin.write(json.dumps([charge, change]).encode() + b"\n")

    def _revive(self) -> None:
        if self._process and self._process.poll() is None:
            return
        program = f"from {__name__} import keep_watch; keep_watch({self._node!r})"
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", program],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd=Path(sys.executable).anchor,
            env={**os.environ, "PYTHONPATH": str(Path(__file__).parents[2])},
            start_new_session=True,
            creationflags=OWN_CONSOLE_GROUP,
        )
        for charge, count in self._charges.items():
            self._tell(charge, count)


OWN_CONSOLE_GROUP: int = getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0)
"""On Windows, what keeps Ctrl-C away from a child, as a new session does elsewhere."""

GUARD = Guard()


def keep_watch(node: str) -> None:
    charges: Counter[Charge] = Counter()
    for line in sys.stdin.buffer:
        charge, change = json.loads(line)
        charges += Counter({tuple(charge) if isinstance(charge, list) else charge: change})
    end_trees([charge for charge in charges if isinstance(charge, int)], f"{node}.")
    for path in sorted((charge for charge in charges if isinstance(charge, str)), reverse=True):
        remove_placeholder(Path(path))
    for root in (_temporary_root(), tempfile.gettempdir()):
        for folder in Path(root).glob(f"wakeful-{node}-*"):
            _remove(folder)
    for (search,) in (charge for charge in charges if isinstance(charge, tuple)):
        workdir, before, skip = json.loads(search)
        set_aside(Path(workdir), before, skip)


def _remove(top: Path) -> None:
    """A command may have left folders that are read-only, and links that lead anywhere."""
    with suppress(RecursionError):
        for folder, folders, _ in os.walk(top):
            for path in (Path(folder, name) for name in folders):
                with suppress(OSError):
                    if not path.is_symlink():
                        path.chmod(0o700, follow_symlinks=sys.platform != "darwin")
        shutil.rmtree(top, ignore_errors=True)


def _temporary_root() -> str:
    """By choice a folder that no sandbox shows, whatever its workdir."""
    return "/dev/shm" if os.access("/dev/shm", os.W_OK) else tempfile.gettempdir()
