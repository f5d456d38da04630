"""Fetching a web page as text."""

import asyncio

import httpx2

from wakeful.errors import Refused
from wakeful.shell.charsets import text_of
from wakeful.shell.page import Page
from wakeful.shell.requests import FAILURES, Permit, new_client, send

MAX_BYTES = 2_000_000
MAX_SECONDS = 30


async def fetch(url: str, permit: Permit, *, max_chars: int = 64_000) -> str:
    """The text at an http or https address."""
    loop = asyncio.get_running_loop()
    try:
        async with asyncio.timeout(MAX_SECONDS) as limit:

            async def untimed(host: str, port: int, private: bool) -> None:
                left = (limit.when() or 0) - loop.time()
                limit.reschedule(None)  # A person may be asked.
                await permit(host, port, private)
                limit.reschedule(loop.time() + left)

            response, body = await _get(url, untimed)
    except TimeoutError:
        raise Refused(f"{url} did not answer in full within {MAX_SECONDS} seconds.") from None
    text = await asyncio.to_thread(_as_text, response, body[:MAX_BYTES])
    if response.is_error:
        raise Refused(f"{url} answered with status {response.status_code}. {text[:500]}".strip())
    if len(text) > max_chars:
        return f"{text[:max_chars]}\n[… cut after {max_chars:,} characters]"
    return text + (f"\n[… cut after {MAX_BYTES:,} bytes]" if len(body) > MAX_BYTES else "")


async def _get(url: str, permit: Permit) -> tuple[httpx2.Response, bytes]:
    try:
        async with await new_client() as client:
            return await send(client, client.build_request("GET", url), permit, MAX_BYTES)
    except FAILURES as error:
        raise Refused(f"Cannot fetch {url!r}: {str(error) or type(error).__name__}.") from error


def _as_text(response: httpx2.Response, body: bytes) -> str:
    kind = response.headers.get("content-type", "no stated type")
    if (text := text_of(body, kind)) is None:
        raise Refused(f"{response.url} is not text ({kind}). Download it with a command.")
    if "html" not in kind.lower():
        return text
    page = Page(text, str(response.url), links=True)
    return f"{page.title}\n{page.main_text() or page.text()}".strip()
