"""Calls blocking functions from the event loop, at a small part of an executor's cost.

An executor takes a lock, two futures and a wake-up of the loop for each call. In a burst that is
more than the rest of a run costs. Here all the calls that end together share one wake-up.
"""

import asyncio
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue
from typing import Any, TypeVar, TypeVarTuple

from wakeful.language import language, speaking

T = TypeVar("T")
Values = TypeVarTuple("Values")

_Call = tuple[asyncio.Future[Any], Callable[..., Any], tuple[Any, ...], str]


class Threads:
    """With `single`, calls run in order on one thread. Otherwise none waits for another."""

    def __init__(self, name: str, *, single: bool = False) -> None:
        self._name, self._single = name, single
        self._loop = asyncio.get_running_loop()
        self._calls: SimpleQueue[_Call | None] = SimpleQueue()
        self._answers: deque[tuple[asyncio.Future[Any], Any, BaseException | None]] = deque()
        self._delivering = self._closed = False
        self._free: list[None] = []
        """One entry for each thread with nothing to do. A list, because its changes are atomic."""
        self._first = self._add_thread()

    def call(self, work: Callable[[*Values], T], *values: *Values) -> asyncio.Future[T]:
        """Cancelling the future skips a call that has not begun, and abandons one that has."""
        if self._closed:
            raise RuntimeError("wakeful has stopped.")
        future: asyncio.Future[T] = self._loop.create_future()
        self._calls.put((future, work, values, language()))
        return future

    def close(self) -> None:
        """A single thread finishes its calls first. An agent that hangs must not hang its node."""
        self._closed = True
        self._calls.put(None)
        if self._single:
            self._first.join()

    def _add_thread(self) -> threading.Thread:
        self._free.append(None)
        thread = threading.Thread(target=self._serve, name=self._name, daemon=True)
        thread.start()
        return thread

    def _serve(self) -> None:
        while call := self._calls.get():
            self._free.pop()
            future, work, values, callers_language = call
            try:
                if not self._free and not self._single:
                    self._add_thread()  # This call may block, so the next needs a thread.
                if not future.cancelled():
                    with speaking(callers_language):
                        self._answers.append((future, work(*values), None))
            except StopIteration as error:  # A future cannot carry one.
                self._answers.append((future, None, RuntimeError(repr(error))))
            except BaseException as error:
                self._answers.append((future, None, error))
            self._free.append(None)
            if not self._delivering:
                self._delivering = True
                with suppress(RuntimeError):  # The loop has closed.
                    self._loop.call_soon_threadsafe(self._deliver)
        self._calls.put(None)

    def _deliver(self) -> None:
        self._delivering = False
        while self._answers:
            future, answer, error = self._answers.popleft()
            if future.cancelled():
                continue
            if error is None:
                future.set_result(answer)
            else:
                future.set_exception(error)
