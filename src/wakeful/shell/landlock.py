"""A view, put as Landlock's rules. It needs no namespace, and so works in a container.

A rule only allows, and it covers all that lies below. So a folder that holds something hidden gets
no rule: its other entries do, and the supervisor opens the folder itself to be listed.
"""

import marshal
import os
import signal
import stat
import struct
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryFile

from wakeful.shell import supervisor
from wakeful.shell.covers import covers
from wakeful.shell.guard import GUARD
from wakeful.shell.launch import Confinement, Launch, scratch_folder
from wakeful.shell.limits import FILE_BYTES, Limits, Usage
from wakeful.shell.seccomp import call_numbers, landlock_filter
from wakeful.shell.view import VISIBLE, Access, View

assert sys.platform == "linux"

_CREATE_RULESET, _ADD_RULE = 444, 445
_EXECUTE, _WRITE_FILE, _READ_FILE, _READ_DIR = 1, 2, 4, 8
_MAKE_DEVICES, _REFER, _TRUNCATE = 1 << 6 | 1 << 11, 1 << 13, 1 << 14
_READ = _EXECUTE | _READ_FILE | _READ_DIR
_OF_FILES = _EXECUTE | _WRITE_FILE | _READ_FILE | _TRUNCATE
_SCOPE_SIGNAL = 2

_DEVICES = [Path("/dev", name) for name in ("null", "zero", "full", "random", "urandom")]
_OF_THE_MACHINE = [
    Path("/proc", name)
    for name in ("cpuinfo", "filesystems", "loadavg", "meminfo", "stat", "sys", "uptime", "version")
]


@cache
def abi() -> int:
    """The version of Landlock in this kernel. Raises OSError if it has none."""
    return supervisor.system_call(_CREATE_RULESET, None, 0, 1)


def wrap(launch: Launch, to: Confinement) -> Launch:
    if not call_numbers():
        raise OSError(f"no system call filter for {os.uname().machine}")
    view, held, version = to.view, to.held, abi()
    known = (_REFER - 1) | (_REFER if version >= 2 else 0) | (_TRUNCATE if version >= 3 else 0)
    scope = _SCOPE_SIGNAL if version >= 6 else 0
    rules = supervisor.system_call(_CREATE_RULESET, struct.pack("QQQ", known, 0, scope), 24, 0)
    held.callback(os.close, rules)

    scratch, variables = scratch_folder(view, held)
    writable = [scratch, *(path for path, access in view.layers.items() if access is Access.WRITE)]
    shown = covers(view, held)
    whole, listed = _readable(view, shown)
    shown |= {folder: folder for folder in listed} | _ways_down(view, held)
    _allow(rules, (*whole, *_OF_THE_MACHINE), _READ)
    _allow(rules, _DEVICES, known & _OF_FILES)
    _allow(rules, writable, known & ~_MAKE_DEVICES)

    plan = {
        "rules": rules,
        "seccomp": call_numbers()["seccomp"],
        "filter": landlock_filter(
            net=to.net, holds_signals=bool(scope), holds_truncation=bool(known & _TRUNCATE)
        ),
        "names": {number: name for name, number in call_numbers().items()},
        "covers": {bytes(path): bytes(cover) for path, cover in shown.items()},
        "writable": [bytes(folder) + b"/" for folder in writable],
        "env": launch.env | variables,
    }
    # Not `memfd_create`, which conda's builds of Python lack.
    file = held.enter_context(TemporaryFile()).fileno()  # noqa: SIM115
    os.pwrite(file, marshal.dumps(plan), 0)
    most = 2 * to.limits.processes
    backstops = f"ulimit -u {most} || ulimit -p {most}; ulimit -f {to.limits.scratch // 512}"
    init = ["/bin/sh", "-c", f'{{ {backstops}; }} 2>/dev/null; exec "$@"', "sandbox"]
    argv = [sys.executable, "-I", "-S", supervisor.__file__, str(file), *init, *launch.argv]
    return Launch(argv, launch.env, (file, rules), _Usage(to.limits, scratch))


def _readable(view: View, covered: Iterable[Path]) -> tuple[list[Path], list[Path]]:
    """What can be read with all that is below it, and the folders that can only be listed."""
    unseen = {path for path, access in view.layers.items() if access not in VISIBLE}
    unseen |= {*view.closed, *covered}
    divided = {folder for path in unseen for folder in path.parents}
    whole, listed = [], []
    ahead = [path for path in view.layers if view.closed.isdisjoint(path.parents)]
    while ahead:
        if (path := ahead.pop()) in unseen:
            continue
        if path not in divided:
            whole.append(path)
            continue
        listed.append(path)
        with suppress(OSError):
            ahead += (entry for entry in path.iterdir() if entry not in view.layers)
    return whole, listed


def _ways_down(view: View, held: ExitStack) -> dict[Path, Path]:
    """Git lists the folders from a checkout down to the workdir. These have only the next step."""
    made: dict[Path, Path] = {}
    for checkout in view.sealed:
        top = held.enter_context(GUARD.temporary_folder())
        (top / (way := view.workdir.relative_to(checkout))).mkdir(parents=True, exist_ok=True)
        made |= {checkout / step: top / step for step in way.parents}
    return {path: cover for path, cover in made.items() if view.access(path) not in VISIBLE}


def _allow(rules: int, paths: Iterable[Path], rights: int) -> None:
    for path in paths:
        try:
            file = os.open(path, os.O_PATH | os.O_NOFOLLOW)
        except (FileNotFoundError, NotADirectoryError, PermissionError):
            continue
        try:
            given = rights if stat.S_ISDIR(os.fstat(file).st_mode) else rights & _OF_FILES
            supervisor.system_call(_ADD_RULE, rules, 1, struct.pack("=Qi", given, file), 0)
        finally:
            os.close(file)


class _Usage(Usage):
    def __init__(self, limits: Limits, scratch: Path) -> None:
        super().__init__(limits)
        self._scratch = scratch

    def _processes(self, leader: int) -> list[Path]:
        return [Path(f"/proc/{pid}") for pid in supervisor.descendants(leader)]

    def _scratch_sizes(self) -> Iterator[int]:
        for folder, folders, names in os.walk(self._scratch):
            for name in (*folders, *names):
                with suppress(OSError):
                    yield max(Path(folder, name).lstat().st_blocks * 512, FILE_BYTES)

    def _stop(self, leader: int) -> None:
        for pid in supervisor.descendants(leader):
            with suppress(OSError):
                os.kill(pid, signal.SIGKILL)
