"""Threads that can be abandoned in a send. Each stays for the next, since starting one is slow."""

import threading
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue

STAY_SECONDS = 1.0


class _Sender(threading.Thread):
    def __init__(self) -> None:
        super().__init__(name="wakeful-sender", daemon=True)
        self.tasks = SimpleQueue[tuple[Callable[[], None], threading.Event]]()
        self.start()

    def run(self) -> None:
        while True:
            try:
                work, done = self.tasks.get(timeout=STAY_SECONDS)
            except Empty:
                with suppress(ValueError):  # It has just been taken, so a task is on its way.
                    _idle.remove(self)
                    return
            else:
                work()
                _idle.append(self)
                done.set()


_idle: list[_Sender] = []
"""A list, because its changes are atomic."""


def ends_within(seconds: float, work: Callable[[], None]) -> bool:
    """Calls `work`, which must not raise, on another thread. Returns whether it ended in time."""
    done = threading.Event()
    _take().tasks.put((work, done))
    return done.wait(seconds)


def _take() -> _Sender:
    with suppress(IndexError):
        if (sender := _idle.pop()).is_alive():  # None is, after a fork.
            return sender
    return _Sender()
