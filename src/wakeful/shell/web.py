"""Downloads what a model asks for, within limits of time and size."""

import asyncio

import httpx2

from wakeful.errors import Refused
from wakeful.language import _
from wakeful.shell.requests import FAILURES, Permit, new_client, send

MAX_SECONDS = 30


async def download(url: str, permit: Permit, max_bytes: int) -> tuple[httpx2.Response, bytes]:
    """The last response and its body. A body over the limit is cut somewhere past it."""
    loop = asyncio.get_running_loop()
    try:
        async with asyncio.timeout(MAX_SECONDS) as limit:

            async def untimed(host: str, port: int, private: bool) -> None:
                left = (limit.when() or 0) - loop.time()
                limit.reschedule(None)  # A person may be asked.
                await permit(host, port, private)
                limit.reschedule(loop.time() + left)

            async with await new_client() as client:
                return await send(client, client.build_request("GET", url), untimed, max_bytes)
    except TimeoutError:
        raise Refused(
            _("{url} did not answer in full within {most} seconds.").format(
                url=url, most=MAX_SECONDS
            )
        ) from None
    except FAILURES as error:
        raise Refused(
            _("Cannot fetch {url}: {error}.").format(
                url=repr(url), error=str(error) or type(error).__name__
            )
        ) from error
