"""Fetching a web page as text."""

import asyncio
import ipaddress
import re
from contextlib import suppress
from html.parser import HTMLParser
from typing import TYPE_CHECKING
from urllib.parse import urljoin

from wakeful.errors import Refused

if TYPE_CHECKING:
    import httpx2

MAX_BYTES = 2_000_000
MAX_SECONDS = 30
MAX_REDIRECTS = 5

_METADATA_SERVICES = {ipaddress.ip_address(text) for text in ("100.100.100.200", "fd00:ec2::254")}
"""Alibaba Cloud and AWS hand out credentials here, as other clouds do at a link-local address."""


def is_forbidden(address: str) -> bool:
    ip = ipaddress.ip_address(address)
    ip = getattr(ip, "ipv4_mapped", None) or ip
    return ip.is_link_local or ip in _METADATA_SERVICES


async def fetch(url: str, *, max_chars: int = 64_000) -> str:
    """The text at an http or https address. The caller checks the `net` grant."""
    try:
        async with asyncio.timeout(MAX_SECONDS):
            response, body = await _get(url)
    except TimeoutError:
        raise Refused(f"{url} did not answer in full within {MAX_SECONDS} seconds.") from None
    text = await asyncio.to_thread(_as_text, response, body[:MAX_BYTES])
    if response.is_error:
        raise Refused(f"{url} answered with status {response.status_code}. {text[:500]}".strip())
    if len(text) > max_chars:
        return f"{text[:max_chars]}\n[… cut after {max_chars:,} characters]"
    return text + (f"\n[… cut after {MAX_BYTES:,} bytes]" if len(body) > MAX_BYTES else "")


def _client() -> "httpx2.AsyncClient":
    import httpx2

    return httpx2.AsyncClient(headers={"User-Agent": "wakeful"}, timeout=None)


async def _get(url: str) -> tuple["httpx2.Response", bytes]:
    client = await asyncio.to_thread(_client)  # the import and the certificates are slow to load
    import httpx2

    try:
        async with client:
            request = client.build_request("GET", url)
            for _ in range(MAX_REDIRECTS + 1):
                await _check(request.url)
                response = await client.send(request, stream=True)
                try:
                    if response.next_request is None:
                        return response, await _body(response)
                finally:
                    await response.aclose()
                request = response.next_request
    except (httpx2.HTTPError, httpx2.InvalidURL, UnicodeError) as error:
        raise Refused(f"Cannot fetch {url!r}: {str(error) or type(error).__name__}.") from error
    raise Refused(f"{url} redirects more than {MAX_REDIRECTS} times.")


async def _check(url: "httpx2.URL") -> None:
    if url.scheme not in ("http", "https") or not url.host or not 0 <= (url.port or 0) < 2**16:
        raise Refused(f"{str(url)!r} is not a web address. Write one like https://example.org/.")
    with suppress(OSError):  # a proxy may know the name, and otherwise the request says so
        found = await asyncio.get_running_loop().getaddrinfo(url.raw_host, None)
        if any(is_forbidden(str(address[0])) for *_, address in found):
            raise Refused(f"{url.host} is a link-local or cloud metadata address. Use another.")


async def _body(response: "httpx2.Response") -> bytes:
    body = bytearray()
    async for piece in response.aiter_bytes():
        body += piece
        if len(body) > MAX_BYTES:
            break
    return bytes(body)


def _as_text(response: "httpx2.Response", body: bytes) -> str:
    try:
        text = body.decode(response.encoding or "utf-8", "replace")
    except (LookupError, UnicodeError):
        raise Refused(f"{response.url} names an encoding that is not one of text.") from None
    kind = response.headers.get("content-type", "no stated type")
    if "\0" in text:
        raise Refused(f"{response.url} is not text ({kind}). Download it with a command.")
    if "html" not in kind.lower():
        return text
    page = _Page(str(response.url))
    page.feed(text)
    page.close()
    lines = (line.rstrip() for line in "".join(page.pieces).splitlines())
    return "\n".join(line for line in lines if line)


class _Page(HTMLParser):
    """Keeps what a reader would see, and where its links lead."""

    UNSEEN = frozenset(("script", "style", "svg", "template"))
    LINES = re.compile(r"p|br|div|h[1-6]|li|tr|d[dt]|pre|title|section|article|blockquote|table")

    def __init__(self, url: str) -> None:
        super().__init__()
        self.pieces = ["\n"]
        self._url = url
        self._unseen: str | None = None
        self._link = ""
        self._verbatim = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag in self.UNSEEN:
            self._unseen = self._unseen or tag
        elif tag == "a":
            self._link = dict(attrs).get("href") or ""
        elif tag in ("td", "th"):
            self.pieces.append("| " if self.pieces[-1].endswith("\n") else " | ")
        elif self.LINES.fullmatch(tag):
            self.pieces.append("\n")
            self._verbatim |= tag == "pre"

    def handle_endtag(self, tag: str) -> None:
        if tag == self._unseen:
            self._unseen = None
        elif tag == "a" and self._link and not self._link.startswith(("#", "javascript:", "data:")):
            with suppress(ValueError):
                self.handle_data(f" ({urljoin(self._url, self._link)})")
            self._link = ""
        elif self.LINES.fullmatch(tag):
            self.pieces.append("\n")
            self._verbatim &= tag != "pre"

    def handle_data(self, data: str) -> None:
        if not self._verbatim:
            data = re.sub(r"\s+", " ", data)
            data = data.lstrip() if self.pieces[-1][-1].isspace() else data
        if data and not self._unseen:
            self.pieces.append(data)
