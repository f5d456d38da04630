"""Wraps a command in bubblewrap."""

import json
import os
import signal
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from wakeful.shell.launch import Confinement, Launch
from wakeful.shell.limits import FILE_BYTES, Limits, Usage
from wakeful.shell.mounts import mount_arguments
from wakeful.shell.probe import system_program
from wakeful.shell.seccomp import call_filter
from wakeful.shell.view import Access, View

assert sys.platform == "linux"

ISOLATION = (
    *("--unshare-all", "--unshare-user", "--cap-drop", "ALL"),
    *("--new-session", "--die-with-parent", "--as-pid-1"),
)

INIT = ("/bin/sh", "-c", '"$@"; exit $?', "sandbox")
"""Bubblewrap waits for this first process, and so for the end of all the others. It would not
wait for an init of its own, and a straggler could outlive the mount points that confine it."""

_SHARED_MEMORY = Path("/dev/shm")


@cache
def _program() -> str:
    if found := system_program("bwrap"):
        return found
    raise FileNotFoundError("bwrap: command not found")


def wrap(launch: Launch, to: Confinement) -> Launch:
    view, held, limits = to.view, to.held, to.limits
    argv = [_program(), *ISOLATION]
    mounts, scratch = _sized(mount_arguments(view, held, to.renamed), view, limits.scratch)
    argv += [*mounts, "--chdir", str(to.cwd), *(["--share-net"] if to.net else [])]
    info, info_writer = os.pipe()
    held.callback(os.close, info)
    held.callback(os.close, info_writer)
    argv += ["--info-fd", str(info_writer)]
    fds: tuple[int, ...] = (info_writer,)
    if program := call_filter(unix_sockets=not to.net):
        reader, writer = os.pipe()
        held.callback(os.close, reader)
        with os.fdopen(writer, "wb") as pipe:
            pipe.write(program)
        argv += ["--seccomp", str(reader)]
        fds += (reader,)
    # The scratch home stands where the real one does, so toolchains find their files under it.
    home = str(view.home) if view.access(view.home) is not Access.ABSENT else "/tmp"
    argv += ["--", *_init(limits), *launch.argv]
    return Launch(argv, launch.env | {"HOME": home}, fds, _Usage(limits, scratch, info))


def _sized(mounts: list[str], view: View, size: int) -> tuple[list[str], list[Path]]:
    """The mounts with a size for each scratch folder, and those folders."""
    option = ["--size", str(size)] if _can_size() else []
    sized, scratch = [], [_SHARED_MEMORY]
    folders = {path for path, access in view.layers.items() if access is Access.SCRATCH}
    for before, argument in zip(["", *mounts], mounts, strict=False):
        sized.append(argument)
        if before == "--tmpfs" and Path(argument) in (*folders, *view.tool_scratch):
            sized[-2:-2] = option
            scratch.append(Path(argument))
        elif before == "--dev":  # It takes no size, so only a folder within it is left writable.
            sized += [*option, "--tmpfs", str(_SHARED_MEMORY)]
    return [*sized, *(["--remount-ro", "/dev"] if "--dev" in mounts else [])], scratch


@cache
def _can_size() -> bool:
    """Older versions of bubblewrap lack the option."""
    return b"--size" in subprocess.run([_program(), "--help"], capture_output=True).stdout


def _init(limits: Limits) -> list[str]:
    """Sets the backstops for a command that outruns its measurement.

    If memory runs out, the kernel ends the command first. Shells name the process limit -u or -p.
    """
    shell, option, script, name = INIT
    most = 2 * limits.processes
    backstops = f"echo 1000 >/proc/self/oom_score_adj; ulimit -u {most} || ulimit -p {most}"
    return [shell, option, f"{{ {backstops}; }} 2>/dev/null; {script}", name]


class _Usage(Usage):
    """`info` is a pipe on which bubblewrap names its first process."""

    def __init__(self, limits: Limits, scratch: Sequence[Path], info: int) -> None:
        super().__init__(limits)
        self._scratch, self._info, self._told = scratch, info, b""
        os.set_blocking(info, False)

    @property
    def _first(self) -> int:
        with suppress(BlockingIOError):
            self._told += os.read(self._info, 4096)
        return int(json.loads(self._told)["child-pid"])

    def _processes(self, leader: int) -> list[Path]:
        proc = Path(f"/proc/{self._first}/root/proc")
        if proc.stat().st_dev == Path("/proc").stat().st_dev:
            return []  # Until it is set up, it sees the host's files.
        return [path for path in proc.iterdir() if path.name.isdigit()]

    def _scratch_sizes(self) -> Iterator[int]:
        for folder in self._scratch:
            with suppress(OSError):
                found = os.statvfs(f"/proc/{self._first}/root{folder}")
                yield (found.f_blocks - found.f_bfree) * found.f_frsize
                yield (found.f_files - found.f_ffree) * FILE_BYTES

    def _stop(self, leader: int) -> None:
        os.kill(self._first, signal.SIGKILL)  # The kernel ends all the others with it.
