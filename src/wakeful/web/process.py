"""Keeps the web server in a process of its own, where no page can hold up a job that is due."""

import asyncio
import sys
import time
from asyncio.subprocess import PIPE, Process
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import msgspec

from wakeful.api import Wakeful
from wakeful.errors import Refused, StoreError, WakefulError
from wakeful.journal import log
from wakeful.language import _
from wakeful.operations.inbox import post_alert
from wakeful.web.address import Address

STOP_SECONDS = 15.0
LONGEST_REST = 60.0
"""Seconds between restarts. A server that outlives this counts as having recovered."""


class WebProcess:
    """The child leaves when its standard input closes, as it does however this process ends."""

    _child: Process

    def __init__(self, wake: Wakeful, address: Address) -> None:
        self.wake, self.address = wake, address

    @asynccontextmanager
    async def running(self) -> AsyncIterator[Address]:
        """Gives the address with the port that was picked, once it takes connections."""
        await self._start()
        keeper = asyncio.create_task(self._keep_up())
        try:
            yield self.address
        finally:
            keeper.cancel()
            await asyncio.wait([keeper])
            await self._stop()

    async def _start(self) -> None:
        # -P: the current folder must not supply modules.
        command = (sys.executable, "-P", "-m", "wakeful.web", msgspec.json.encode(self.address))
        self._child = await asyncio.create_subprocess_exec(
            *command, stdin=PIPE, stdout=PIPE, start_new_session=True
        )
        assert self._child.stdout
        answer = (await self._child.stdout.readline()).decode(errors="replace").strip()
        if not answer.isdecimal():
            await self._stop()
            raise Refused(answer) if answer else WakefulError(_("The web server could not start."))
        self.address = msgspec.structs.replace(self.address, port=int(answer))

    async def _stop(self) -> None:
        assert self._child.stdin
        self._child.stdin.close()
        try:
            await asyncio.wait_for(self._child.wait(), STOP_SECONDS)
        except TimeoutError:
            self._child.kill()
            await self._child.wait()

    async def _keep_up(self) -> None:
        rest = 0.0
        while True:
            started = time.monotonic()
            status = await self._child.wait()
            text = _(
                "The web server ended with status {status}, and is being started again. Jobs keep "
                "running, but webhooks do not arrive until it is back."
            ).format(status=status)
            log.error(text)
            if time.monotonic() - started > LONGEST_REST:
                rest = 0.0
            if not rest:
                await asyncio.to_thread(self._alert, text)
            await asyncio.sleep(rest)
            rest = min(2 * rest + 1, LONGEST_REST)
            try:
                await self._start()
            except (WakefulError, OSError) as error:
                log.error("%s", error)

    def _alert(self, text: str) -> None:
        with suppress(StoreError):  # The engine reports a store that fails.
            post_alert(self.wake.site, text)
