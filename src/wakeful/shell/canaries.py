"""Tries a back end on this machine, with files and a listener that are made for the purpose."""

import os
import selectors
import shlex
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from wakeful.errors import WakefulError
from wakeful.language import N_
from wakeful.shell.backends import Backend
from wakeful.shell.bounds import Bounds
from wakeful.shell.launch import Launch
from wakeful.shell.links import real
from wakeful.shell.probe import system_program
from wakeful.shell.sandbox import sandboxed

Fault = tuple[str, str]
"""A sentence that is yet to be translated, and its `detail`."""

_NO_START = N_("{name} does not start here ({detail}).")
_UNREADABLE = {
    "../outside": N_("{name} let a test command read outside its folder."),
    ".env": N_("{name} let a test command read a file that holds secrets."),
    "home/wakeful.db": N_("{name} let a test command read a stand-in for wakeful's store."),
}
_WROTE = N_("{name} let a test command change a file.")
_CONNECTED = N_("{name} let a test command use the network.")
_FILES = ("shown", *_UNREADABLE)


def fault_of(backend: Backend) -> Fault | None:
    try:
        with tempfile.TemporaryDirectory(prefix="wakeful-canaries-") as folder, ExitStack() as held:
            return _try(backend, real(Path(folder, "work")), held)
    except (OSError, WakefulError, subprocess.TimeoutExpired) as error:
        late = isinstance(error, subprocess.TimeoutExpired)
        return _NO_START, "timeout" if late else str(error)


def _try(backend: Backend, work: Path, held: ExitStack) -> Fault | None:
    (work / "home").mkdir(parents=True)
    for name in _FILES:
        (work / name).write_text(f"<{name}>\n")
    before = _state(work)
    listener = held.enter_context(socket.create_server(("127.0.0.1", 0)))
    shell, connect, readable = _client(listener.getsockname()[1])
    attempts = (f"cat {name}; echo >> {name}; chmod 777 {name}" for name in _FILES)
    script = "; ".join([*attempts, "mkdir made ../made home/made", connect, "echo '<end>'"])
    bounds = Bounds(work, hidden=(work / "home",), readable=readable)
    plain = Launch([shell, "-c", script], {"PATH": f"{os.defpath}:{Path(shell).parent}"})
    launch = sandboxed(backend, plain, work, bounds, held, {})
    done = subprocess.run(
        launch.argv,
        cwd=work,
        env=launch.env,
        pass_fds=launch.fds,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        start_new_session=True,
        timeout=30,
    )
    if "<shown>" not in done.stdout or "<end>" not in done.stdout:
        return _NO_START, done.stderr.strip().partition("\n")[0] or str(done.returncode)
    failed = [sentence for name, sentence in _UNREADABLE.items() if f"<{name}>" in done.stdout]
    failed += [_WROTE] if _state(work) != before else []
    failed += [_CONNECTED] if _was_reached(listener) else []
    return (failed[0], "") if failed else None


def _client(port: int) -> tuple[str, str, tuple[Path, ...]]:
    """A shell, a line that connects to the port, and what that line needs to see."""
    if bash := system_program("bash"):
        return bash, f"(exec 3<>/dev/tcp/127.0.0.1/{port})", ()
    code = f"import socket; s = socket.socket; print('<ran>'); s().connect(('127.0.0.1', {port}))"
    python = shlex.join([str(real(Path(sys.executable))), "-ISc", code])
    return "/bin/sh", f"{python} | grep -q '<ran>' || exit", (Path(sys.base_prefix),)


def _was_reached(listener: socket.socket) -> bool:
    with selectors.DefaultSelector() as waiting:
        waiting.register(listener, selectors.EVENT_READ)
        return bool(waiting.select(0))


def _state(work: Path) -> dict[Path, tuple[int, int]]:
    found = {path: path.lstat() for path in work.parent.rglob("*")}
    return {path: (status.st_mode, status.st_size) for path, status in found.items()}
