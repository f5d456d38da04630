"""Lets the processes that share a SQLite file find each other, through a folder beside it.

A node holds a lock on `<id>.lock`, which the system drops when the process dies. A process that
wants to hear of writes leaves `<port>.port`, and is sent an empty datagram on loopback.
"""

import os
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from wakeful.errors import StoreError
from wakeful.language import _

if TYPE_CHECKING:
    import socket

    from filelock import BaseFileLock

LOOPBACK = "127.0.0.1"


class Peers:
    def __init__(self, folder: Path) -> None:
        self._folder, self._folder_name = folder, str(folder)
        self._held: dict[str, BaseFileLock] = {}
        self._own_port: int | None = None

    def hold(self, node: str) -> None:
        if node not in self._held:
            self.create()
            self._held[node] = self._lock(node)
            self._held[node].acquire()

    def release(self, node: str) -> None:
        if lock := self._held.pop(node, None):
            lock.release()
        with suppress(OSError):
            (self._folder / f"{node}.lock").unlink()

    def is_held(self, node: str) -> bool:
        if node in self._held:
            return True
        if not (self._folder / f"{node}.lock").exists():
            return False
        try:
            with self._lock(node).acquire(blocking=False):
                return False
        except TimeoutError:
            return True

    def announce(self) -> None:
        if ports := [port for port in self._ports() if port != self._own_port]:
            # A lost datagram only costs time: every listener also looks every few seconds.
            with suppress(OSError), _datagram_socket() as sender:
                for port in ports:
                    sender.sendto(b"", (LOOPBACK, port))

    def listen(self, on_change: Callable[[], None]) -> Callable[[], None]:
        self.create()
        self._forget_the_dead()
        receiver = _datagram_socket()
        receiver.bind((LOOPBACK, 0))
        self._own_port = port = receiver.getsockname()[1]
        sign = self._folder / f"{port}.port"
        sign.touch(mode=0o600)
        stopped = threading.Event()

        def hear() -> None:
            with receiver:
                while not stopped.is_set():
                    receiver.recv(1)
                    on_change()

        def stop() -> None:
            stopped.set()
            sign.unlink(missing_ok=True)
            self._own_port = None
            with _datagram_socket() as sender:
                sender.sendto(b"", (LOOPBACK, port))

        threading.Thread(target=hear, name="wakeful-listener", daemon=True).start()
        return stop

    def _forget_the_dead(self) -> None:
        """Removes the files of ports that can be bound, since those have no listener any more."""
        for port in self._ports():
            with suppress(OSError), _datagram_socket() as probe:
                probe.bind((LOOPBACK, port))
                (self._folder / f"{port}.port").unlink()

    def _ports(self) -> list[int]:
        try:
            names = os.listdir(self._folder_name)  # noqa: PTH208 (this runs after every write)
        except OSError:
            return []
        return [int(name[:-5]) for name in names if name.endswith(".port") and name[:-5].isdigit()]

    def _lock(self, node: str) -> "BaseFileLock":
        from filelock import FileLock

        return FileLock(self._folder / f"{node}.lock", mode=0o600, thread_local=False)

    def remove_folder(self) -> None:
        """Removes the folder, unless some process has left a file in it."""
        with suppress(OSError):
            self._folder.rmdir()

    def create(self) -> None:
        try:
            self._folder.mkdir(mode=0o700, exist_ok=True)
        except OSError as error:
            raise StoreError(
                _("Cannot make {folder}: {cause}.").format(
                    folder=self._folder, cause=error.strerror
                )
            ) from None


def _datagram_socket() -> "socket.socket":
    import socket

    return socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
