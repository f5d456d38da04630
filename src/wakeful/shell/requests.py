"""Makes HTTP requests to addresses that have been checked, redirects included."""

import asyncio
import ipaddress
import os
import socket
import ssl
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache, partial
from typing import Any

import httpx2

from wakeful.errors import Refused
from wakeful.language import _

MAX_REDIRECTS = 5
NEXT_ADDRESS_AFTER = 4
"""Seconds to wait for a connection, when the host has another address to try."""

_METADATA_SERVICES = {ipaddress.ip_address(text) for text in ("100.100.100.200", "fd00:ec2::254")}
"""Alibaba Cloud and AWS hand out credentials here, as other clouds do at a link-local address."""

_PROXY_STAND_INS = ipaddress.ip_network("198.18.0.0/15")
"""Proxies such as Clash and Surge answer every name lookup with one of these."""

_lookups = ThreadPoolExecutor(32, "wakeful-lookup")
"""Slow lookups of many names would take all of the loop's own threads, which every run needs."""

FAILURES = (httpx2.HTTPError, httpx2.InvalidURL, UnicodeError)
"""What building or sending a request may raise, besides a refusal."""

Permit = Callable[[str, int, bool], Awaitable[None]]
"""Raises unless a host and port may be reached. The flag says that its address is private."""


def is_forbidden(address: str) -> bool:
    ip = ipaddress.ip_address(address)
    ip = getattr(ip, "ipv4_mapped", None) or ip
    return ip.is_link_local or ip in _METADATA_SERVICES


def is_private(address: str) -> bool:
    ip = ipaddress.ip_address(address)
    ip = getattr(ip, "ipv4_mapped", None) or ip
    return not ip.is_global and ip not in _PROXY_STAND_INS


class _Pinned(httpx2.AsyncHTTPTransport):
    """Connects to the addresses that were checked. A second lookup could give others."""

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        if not (addresses := request.extensions["addresses"]):
            raise httpx2.ConnectError(_("its host name was not found"))
        for address in addresses[:-1]:
            with suppress(httpx2.ConnectError, httpx2.ConnectTimeout):
                return await self._send_to(address, request, NEXT_ADDRESS_AFTER)
        return await self._send_to(addresses[-1], request, None)

    async def _send_to(
        self, address: str, request: httpx2.Request, patience: float | None
    ) -> httpx2.Response:
        # The Host header keeps the name, and the certificate must still be the name's.
        options = {"sni_hostname": request.url.raw_host.decode(), "timeout": {"connect": patience}}
        url = request.url.copy_with(host=address)
        pinned = httpx2.Request(
            request.method, url, headers=request.headers, stream=request.stream, extensions=options
        )
        return await super().handle_async_request(pinned)


class _Client(httpx2.AsyncClient):
    def _init_transport(self, *_: Any, **options: Any) -> _Pinned:
        """Private, but `transport=` switches proxies off, and `mounts=` misses NO_PROXY's hosts."""
        # A kept connection would serve another name at its address, with no check of certificate.
        return _Pinned(options["verify"], limits=httpx2.Limits(max_keepalive_connections=0))


@cache
def _trust(*places: str | None) -> ssl.SSLContext:
    """Kept for as long as the variables stay, since the certificates are slow to load."""
    return httpx2.create_ssl_context()


async def new_client() -> httpx2.AsyncClient:
    def build() -> _Client:
        trust = _trust(os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR"))
        return _Client(headers={"User-Agent": "wakeful"}, timeout=None, verify=trust)

    return await asyncio.to_thread(build)


async def send(
    client: httpx2.AsyncClient, request: httpx2.Request, permit: Permit, max_bytes: int
) -> tuple[httpx2.Response, bytes]:
    """The last response and its body. A body over the limit is cut somewhere past it."""
    first = request.url
    for _hop in range(MAX_REDIRECTS + 1):
        request.extensions["addresses"] = await _checked_addresses(request.url, permit)
        response = await client.send(request, stream=True)
        try:
            if response.next_request is None:
                return response, await _body(response, max_bytes)
        finally:
            await response.aclose()
        request = response.next_request
    raise Refused(
        _("{url} redirects more than {most} times.").format(
            url=without_login(first), most=MAX_REDIRECTS
        )
    )


def without_login(url: httpx2.URL) -> str:
    return str(url.copy_with(userinfo=b"") if url.userinfo else url)  # A copy is parsed again.


async def _checked_addresses(url: httpx2.URL, permit: Permit) -> list[str]:
    if url.scheme not in ("http", "https") or not url.host or not 0 <= (url.port or 0) < 2**16:
        raise Refused(
            _("{url} is not a web address. Write one like https://example.org/.").format(
                url=repr(str(url))
            )
        )
    host, port = url.raw_host.decode(), url.port or (443 if url.scheme == "https" else 80)
    await permit(host, port, False)  # First, because even a lookup carries a name out.
    lookup = partial(socket.getaddrinfo, url.raw_host, None, type=socket.SOCK_STREAM)
    try:
        found = await asyncio.get_running_loop().run_in_executor(_lookups, lookup)
    except OSError:
        return []  # A proxy may still know the name.
    addresses = [str(address[0]) for *_, address in found]
    if any(map(is_forbidden, addresses)):
        raise Refused(
            _("{host} is a link-local or cloud metadata address. Use another.").format(
                host=url.host
            )
        )
    if any(map(is_private, addresses)):
        await permit(host, port, True)
    return addresses


async def _body(response: httpx2.Response, max_bytes: int) -> bytes:
    body = bytearray()
    async for piece in response.aiter_bytes():
        body += piece
        if len(body) > max_bytes:
            break
    return bytes(body)
