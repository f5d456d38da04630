"""Asks web servers for sources, as a good client does."""

import asyncio
import re
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from weakref import WeakKeyDictionary, WeakValueDictionary

import httpx2

from wakeful.errors import Refused
from wakeful.language import _
from wakeful.shell.requests import FAILURES, new_client, send, without_login
from wakeful.watches.reading import MAX_BYTES, Unreadable, too_large

MAX_SECONDS = 30
FOR_A_HOST = 6
"""Requests at once, as a browser makes. All the jobs of a process share it."""
IN_ALL = 64
PASSES_BETWEEN_STARTS = 4
"""Of the event loop. They take microseconds unless it is busy."""
LONGEST_WAIT = timedelta(days=1)

_Turns = WeakValueDictionary[str, asyncio.Semaphore]
_turns: WeakKeyDictionary[asyncio.AbstractEventLoop, _Turns] = WeakKeyDictionary()


class Web:
    """The requests of one look."""

    def __init__(self, now: datetime) -> None:
        self._now = now
        self._client: httpx2.AsyncClient | None = None
        self._opening = asyncio.Lock()

    async def close(self) -> None:
        if self._client:
            await self._client.aclose()

    async def request(
        self, method: str, url: str, headers: Mapping[str, str] = {}, body: bytes | None = None
    ) -> tuple[httpx2.Response, bytes]:
        """Raises `Unreadable` unless there is a whole answer. A login in the address is sent."""
        async with self._opening:
            client = self._client = self._client or await new_client()
        try:
            async with _turn(_host_of(url)), asyncio.timeout(MAX_SECONDS):
                request = client.build_request(method, url, headers=headers, content=body)
                response, content = await send(client, request, _Permit(), MAX_BYTES)
        except TimeoutError:
            sentence = _("It did not answer in full within {seconds} seconds.")
            raise Unreadable(sentence.format(seconds=MAX_SECONDS)) from None
        except FAILURES as error:
            reason = str(error).rstrip(".") or type(error).__name__
            raise Unreadable(
                _("It could not be reached: {reason}.").format(reason=reason)
            ) from None
        if len(content) > MAX_BYTES:
            raise too_large()
        return response, content

    def reached(self, response: httpx2.Response) -> str:
        """The address after any redirects."""
        return without_login(response.url)

    def require_success(self, response: httpx2.Response) -> None:
        if not response.is_success:
            status = (
                f"{response.status_code} {httpx2.codes.get_reason_phrase(response.status_code)}"
            )
            cause = _("It answered with status {status}.").format(status=status.strip())
            raise Unreadable(cause, self._wait(response.headers.get("retry-after", "")))

    def _wait(self, asked: str) -> timedelta | None:
        with suppress(ValueError, OverflowError):
            if asked.isdecimal():
                return timedelta(seconds=min(int(asked), LONGEST_WAIT.total_seconds()))
            until = parsedate_to_datetime(asked)
            return min(until.replace(tzinfo=until.tzinfo or UTC) - self._now, LONGEST_WAIT)
        return None


class _Permit:
    """A person named the first host. A public one may not lead on into a private network."""

    def __init__(self) -> None:
        self._hops, self._began_private = 0, False

    async def __call__(self, host: str, port: int, private: bool) -> None:
        self._hops += not private
        self._began_private |= private and self._hops == 1
        if private and not self._began_private:
            raise Refused(_("It redirects to {host}, a private address.").format(host=host))


def _host_of(url: str) -> str:
    """With its port. The whole address is parsed later, when its turn has come."""
    return re.split("[/?#]", url.partition("://")[2])[0].rpartition("@")[2].lower()


@asynccontextmanager
async def _turn(host: str) -> AsyncIterator[None]:
    turns = _turns.setdefault(asyncio.get_running_loop(), _Turns())
    of_host = turns.setdefault(host, asyncio.Semaphore(FOR_A_HOST))
    async with of_host, turns.setdefault("/all", asyncio.Semaphore(IN_ALL)):
        # Requests that start together take each step together, and a due job waits for them all.
        async with turns.setdefault("/start", asyncio.Semaphore()):
            for _pass in range(PASSES_BETWEEN_STARTS):
                await asyncio.sleep(0)
        yield
