"""The bubblewrap sandbox: whether it works here, how to enter it, and what it refused."""

import os
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import NamedTuple

from wakeful.errors import NotGranted
from wakeful.shell.bounds import Bounds
from wakeful.shell.links import real
from wakeful.shell.mounts import mount_arguments
from wakeful.shell.output import Finished
from wakeful.shell.seccomp import call_filter
from wakeful.shell.view import VISIBLE, Access, View

_ISOLATION = (
    *("--unshare-all", "--unshare-user", "--cap-drop", "ALL"),
    *("--new-session", "--die-with-parent", "--as-pid-1"),
)

_INIT = ("/bin/sh", "-c", '"$@"; exit $?', "sandbox")
"""Bubblewrap waits for this first process, and so for the end of all the others. It would not
wait for an init of its own, and a straggler could outlive the mount points that confine it."""

_VARIABLES_OF_THE_HOST = re.compile(r"XDG_.*|TMPDIR")

_NO_SANDBOX = "Commands then need the grant `command:TEXT` or `host`."

_SIGNS = {
    "write": re.compile(r"read-only file ?system|EROFS|readonly database|只读文件系统", re.I),
    "net": re.compile(
        r"network is unreachable|could ?n.t resolve (host|proxy)|temporary failure (in name|resolv)"
        r"|name or service not known|unable to resolve host|failed to lookup address"
        r"|EAI_AGAIN|ENETUNREACH|dial (tcp|udp): lookup|could ?n.t connect to server"
        r"|网络不可达|域名解析暂时失败|域名解析出现暂时性错误|无法解析主机",
        re.I,
    ),
}


class Launch(NamedTuple):
    argv: list[str]
    env: dict[str, str]
    fds: tuple[int, ...] = ()


def system_program(name: str) -> str | None:
    """The system's copy comes first, since PATH may begin with a folder that a model can write."""
    return shutil.which(name, path=os.defpath) or shutil.which(name)


@cache
def sandbox_fault() -> str | None:
    """None if the sandbox works here, otherwise why not and what to do."""
    if sys.platform != "linux":
        return f"The sandbox needs Linux. {_NO_SANDBOX}"
    if (bwrap := _bubblewrap()) is None:
        return (
            "The sandbox needs bubblewrap. Install it with `sudo apt install bubblewrap`, "
            "`sudo dnf install bubblewrap` or `sudo pacman -S bubblewrap`, and start wakeful again."
        )
    trial = [bwrap, *_ISOLATION, "--ro-bind", "/", "/", "--proc", "/proc", "--dev", "/dev"]
    try:
        tried = subprocess.run(
            [*trial, *_INIT, "true"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=30,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return f"Bubblewrap does not start ({error}). Install it again."
    if tried.returncode == 0:
        return None
    return (
        f"Bubblewrap cannot make a sandbox here ({tried.stderr.strip()}). It needs user "
        "namespaces. On Ubuntu, AppArmor withholds them: install `apparmor-profiles` and load its "
        "`bwrap-userns-restrict` profile. Elsewhere, check `sysctl user.max_user_namespaces`. "
        f"Most containers forbid them. {_NO_SANDBOX}"
    )


@cache
def _bubblewrap() -> str | None:
    return system_program("bwrap")


def sandboxed(launch: Launch, cwd: Path, bounds: Bounds, held: ExitStack) -> Launch:
    """The same command inside the sandbox. Close `held` once it has ended."""
    if fault := sandbox_fault():
        raise NotGranted(f"The command did not run. {fault}", grant="host")
    view = View(bounds)
    if view.access(real(cwd)) not in VISIBLE:
        raise NotGranted(f"The sandbox does not show {cwd}. Choose another workdir.")
    argv = [str(_bubblewrap()), *_ISOLATION, *mount_arguments(view, held)]
    argv += ["--chdir", str(real(cwd)), *(["--share-net"] if bounds.net else [])]
    fds: tuple[int, ...] = ()
    if program := call_filter(unix_sockets=not bounds.net):
        reader, writer = os.pipe()
        held.callback(os.close, reader)
        with os.fdopen(writer, "wb") as pipe:
            pipe.write(program)
        argv += ["--seccomp", str(reader)]
        fds = (reader,)
    env = {k: v for k, v in launch.env.items() if not _VARIABLES_OF_THE_HOST.fullmatch(k)}
    for name in ("SSL_CERT_FILE", "SSL_CERT_DIR"):
        if name in env and view.access(real(Path(env[name]))) not in VISIBLE:
            del env[name]  # out of sight, it would stand in the way of the system's certificates
    # The scratch home stands where the real one does, so toolchains find their files under it.
    env["HOME"] = str(view.home) if view.access(view.home) is not Access.ABSENT else "/tmp"
    return Launch([*argv, "--", *_INIT, *launch.argv], env, fds)


def denied_grant(finished: Finished, bounds: Bounds | None) -> str | None:
    """The grant whose lack a sandboxed command ran into, as far as its output shows.

    A pipeline or `|| true` can hide a failure, so after success its standard error still counts.
    What it printed on standard output does not: that may be a log that it was asked to read.
    """
    if bounds is None:
        return None
    complaints = finished.output
    if finished.status == 0:
        complaints = "\n".join(set(complaints.splitlines()) - set(finished.stdout.splitlines()))
    for grant, held in (("write", bounds.write), ("net", bounds.net)):
        if not held and _SIGNS[grant].search(complaints):
            return grant
    return None
