"""Wraps a command in bubblewrap."""

import os
import re
import subprocess
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import NamedTuple

from wakeful.errors import NotGranted
from wakeful.language import _
from wakeful.shell.bounds import Bounds
from wakeful.shell.environment import IN_SANDBOX
from wakeful.shell.limits import Limits, Usage, machine_limits
from wakeful.shell.links import real
from wakeful.shell.mounts import mount_arguments
from wakeful.shell.probe import INIT, ISOLATION, bubblewrap, sandbox_fault
from wakeful.shell.seccomp import call_filter
from wakeful.shell.startup import Renamed
from wakeful.shell.view import VISIBLE, Access, View

_VARIABLES_OF_THE_HOST = re.compile(r"XDG_.*|TMPDIR|WAKEFUL_(HOME|STORE)")
_SHARED_MEMORY = Path("/dev/shm")


class Launch(NamedTuple):
    argv: list[str]
    env: dict[str, str]
    fds: tuple[int, ...] = ()
    usage: Usage | None = None


def sandboxed(
    launch: Launch, cwd: Path, bounds: Bounds, held: ExitStack, renamed: Renamed
) -> Launch:
    """The same command inside the sandbox. Close `held` once it has ended."""
    if fault := sandbox_fault():
        raise NotGranted(_("The command did not run. {fault}").format(fault=fault), grant="host")
    view = View(bounds)
    if view.access(real(cwd)) not in VISIBLE:
        raise NotGranted(
            _("The sandbox does not show {cwd}. Choose another workdir.").format(cwd=cwd)
        )
    limits = machine_limits()
    mounts, scratch = _sized(mount_arguments(view, held, renamed), view, limits.scratch)
    argv = [str(bubblewrap()), *ISOLATION, *mounts]
    argv += ["--chdir", str(real(cwd)), *(["--share-net"] if bounds.net else [])]
    info, info_writer = os.pipe()
    held.callback(os.close, info)
    held.callback(os.close, info_writer)
    argv += ["--info-fd", str(info_writer)]
    fds: tuple[int, ...] = (info_writer,)
    if program := call_filter(unix_sockets=not bounds.net):
        reader, writer = os.pipe()
        held.callback(os.close, reader)
        with os.fdopen(writer, "wb") as pipe:
            pipe.write(program)
        argv += ["--seccomp", str(reader)]
        fds += (reader,)
    env = {k: v for k, v in launch.env.items() if not _VARIABLES_OF_THE_HOST.fullmatch(k)}
    for name in ("SSL_CERT_FILE", "SSL_CERT_DIR"):
        if name in env and view.access(real(Path(env[name]))) not in VISIBLE:
            del env[name]  # out of sight, it would stand in the way of the system's certificates
    # The scratch home stands where the real one does, so toolchains find their files under it.
    env["HOME"] = str(view.home) if view.access(view.home) is not Access.ABSENT else "/tmp"
    env[IN_SANDBOX] = "1"
    argv += ["--", *_init(limits), *launch.argv]
    return Launch(argv, env, fds, Usage(limits, scratch, info))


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
    return b"--size" in subprocess.run([str(bubblewrap()), "--help"], capture_output=True).stdout


def _init(limits: Limits) -> list[str]:
    """Sets the backstops for a command that outruns its measurement.

    If memory runs out, the kernel ends the command first. Shells name the process limit -u or -p.
    """
    shell, option, script, name = INIT
    most = 2 * limits.processes
    backstops = f"echo 1000 >/proc/self/oom_score_adj; ulimit -u {most} || ulimit -p {most}"
    return [shell, option, f"{{ {backstops}; }} 2>/dev/null; {script}", name]
