"""Runs a node on a thread of its own, for a program that is not async."""

import asyncio
import threading
from collections.abc import Coroutine
from concurrent.futures import Future
from contextlib import AbstractAsyncContextManager, suppress
from typing import Any, TypeVar

from wakeful.engine.node import Node

T = TypeVar("T")


class Background:
    def __init__(self, running: AbstractAsyncContextManager[Node]) -> None:
        self._stop = asyncio.Event()
        self._ready, self._ended = Future[Node](), Future[None]()
        threading.Thread(target=self._run, args=[running], name="wakeful", daemon=True).start()
        self.node = self._ready.result()
        # `atexit` would be too late: by then the store's thread takes no more work.
        threading._register_atexit(self.stop)  # type: ignore[attr-defined]

    def call(self, work: Coroutine[Any, Any, T]) -> T:
        if self._ended.done():
            work.close()
            self._ended.result()
        future = asyncio.run_coroutine_threadsafe(work, self.node.loop)
        try:
            return future.result()
        finally:
            future.cancel()

    def stop(self) -> None:
        """Waits for the node to leave, and raises whatever broke it."""
        if not self._stop.is_set():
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
            if not self._ready.done():
                self._ready.set_exception(error)
                return
            self._ended.set_exception(error)
            raise
        self._ended.set_result(None)
