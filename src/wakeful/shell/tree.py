"""Ending a command together with all that it started."""

import os
import signal
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path

MARK = "WAKEFUL_PROCESS"
"""A variable that descendants inherit. It finds those that left both session and parent."""

GRACE = 1.0
"""Seconds between SIGTERM and SIGKILL, in which a program such as git removes its locks."""

PATIENCE = 5.0
"""Seconds after which to stop waiting for a process that even SIGKILL does not end."""


def end_trees(leaders: Collection[int], mark: str) -> None:
    """End these session leaders, and every process whose mark begins with `mark`. Blocks."""
    if sys.platform == "win32":
        for leader in leaders:
            subprocess.run(["taskkill", "/T", "/F", "/PID", str(leader)], capture_output=True)
    elif sys.platform == "linux":
        known: set[tuple[int, bytes]] = set()
        _end(lambda: _members(leaders, mark, known))
    else:
        _end(lambda: [-leader for leader in leaders if _send(-leader, 0)])


def _end(survivors: Callable[[], list[int]]) -> None:
    started = time.monotonic()
    for pid in survivors():
        _send(pid, signal.SIGTERM)
    while (left := survivors()) and (waited := time.monotonic() - started) < PATIENCE:
        if waited > GRACE and sys.platform != "win32":
            for pid in left:
                _send(pid, signal.SIGKILL)
        time.sleep(min(0.05, waited))


def _send(pid: int, number: int) -> bool:
    try:
        os.kill(pid, number)
    except (ProcessLookupError, PermissionError):
        return False
    return True


def _members(leaders: Collection[int], mark: str, known: set[tuple[int, bytes]]) -> list[int]:
    """The living members. `known` remembers them by start time, for when their parents die."""
    children: dict[int, list[tuple[int, bytes]]] = defaultdict(list)
    found = []
    for pid in (int(entry.name) for entry in os.scandir("/proc") if entry.name.isdigit()):
        with suppress(OSError):  # it has ended, or is another user's
            fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
            state, parent, session, process = fields[0], fields[1], fields[3], (pid, fields[19])
            if state in (b"Z", b"X"):
                continue
            children[int(parent)].append(process)
            if (
                process in known
                or int(session) in leaders
                or f"{MARK}={mark}".encode() in Path(f"/proc/{pid}/environ").read_bytes()
            ):
                found.append(process)
    for pid, _ in found:
        found += children.pop(pid, ())
    known.update(found)
    return sorted({pid for pid, _ in found})
