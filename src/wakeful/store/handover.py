"""Stops an earlier release's `wakeful serve`, so that a new one can take its place.

Format 1 looks at the format only when it starts, so an upgrade alone would not stop it.
"""

import os
import re
import signal
import socket
import subprocess
import time
from contextlib import closing, suppress

from wakeful.language import _
from wakeful.store.store import DEFAULT_LEASE, connect
from wakeful.store.upgrades import Process, running_nodes

PATIENCE = 40.0
"""Seconds. A node takes up to 22 to stop, and then its process has to end."""
_NOTICE = "INSERT INTO messages (at, kind, text, seen) VALUES (?, 'notice', ?, 1)"


def stop_earlier_release(location: str) -> list[int]:
    """Returns the processes that were stopped. If any node is not ours to stop, none is."""
    with closing(connect(location, DEFAULT_LEASE)) as db:
        nodes = running_nodes(db)
        if not nodes or not all(map(_is_serve_here, nodes.values())):
            return []
        with db.write():  # `serve` prints what reaches the inbox, which is how it says why.
            why = _("The earlier release of wakeful stops, because a newer one takes its place.")
            db.execute(_NOTICE, time.time(), why)
        for process in nodes.values():
            with suppress(OSError):  # The upgrade is refused again, and names it.
                os.kill(process.pid, signal.SIGTERM)
        deadline = time.monotonic() + PATIENCE
        while any(map(db.is_held, nodes)) and time.monotonic() < deadline:
            time.sleep(0.05)
        return [process.pid for node, process in nodes.items() if not db.is_held(node)]


def _is_serve_here(process: Process) -> bool:
    """A chat, or a program that embeds wakeful, has work that no `serve` would take over."""
    if os.name != "posix" or process.host != socket.gethostname():
        return False
    if process.pid <= 0 or process.pid == os.getpid():  # As it can be in another container.
        return False
    with suppress(OSError):
        command = ["ps", "-ww", "-o", "args=", "-p", str(process.pid)]
        line = subprocess.run(command, capture_output=True, check=False).stdout
        return bool(re.search(rb"(^|[/ ])wakeful serve(\s|$)", line))
    return False
