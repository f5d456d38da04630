"""Runs a node on a thread of its own, for a program that is not async."""

import asyncio
import concurrent.futures.thread  # noqa: F401  Loaded first, so that its exit hook runs last.
import threading
from collections.abc import Coroutine
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import AbstractAsyncContextManager, ExitStack, suppress
from typing import Any, TypeVar

from wakeful.engine.node import Node
from wakeful.errors import Refused
from wakeful.language import _

T = TypeVar("T")


class Background:
    def __init__(self, running: AbstractAsyncContextManager[Node]) -> None:
        self._stop = asyncio.Event()
        self._ready, self._ended = Future[Node](), Future[None]()
        threading.Thread(target=self._run, args=[running], name="wakeful", daemon=True).start()
        self.node = self._ready.result()
        _running.add(self)

    def call(self, work: Coroutine[Any, Any, T]) -> T:
        """Runs it on the node's loop. If the node ends first, raises whatever broke it."""
        try:
            future = asyncio.run_coroutine_threadsafe(work, self.node.loop)
        except RuntimeError:  # The loop has closed.
            work.close()
        else:
            try:
                either: list[Future[Any]] = [future, self._ended]
                wait(either, return_when=FIRST_COMPLETED)
                if future.done() and self.node in Node.serving:
                    return future.result()
            finally:
                future.cancel()
        self._ended.result()
        raise Refused(_("This Wakeful was closed meanwhile."))

    def stop(self) -> None:
        """Waits for the node to leave, and raises whatever broke it."""
        _running.discard(self)
        with suppress(RuntimeError):  # The loop has closed already.
            self.node.loop.call_soon_threadsafe(self._stop.set)
        self._ended.result()

    def _run(self, running: AbstractAsyncContextManager[Node]) -> None:
        async def serve() -> None:
            async with running as node:
                self._ready.set_result(node)
                await self._stop.wait()

        try:
            asyncio.run(serve())
        except BaseException as error:
            (self._ended if self._ready.done() else self._ready).set_exception(error)
        else:
            self._ended.set_result(None)


_running: set[Background] = set()


def _stop_all() -> None:
    with ExitStack() as stopping:
        for background in list(_running):
            stopping.callback(background.stop)


# Private, but no public hook comes soon enough: `atexit`, and a thread that joins the main one,
# both run after the thread pools have closed, when a node can neither record nor send anything.
threading._register_atexit(_stop_all)  # type: ignore[attr-defined]
