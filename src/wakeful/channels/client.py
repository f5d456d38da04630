"""Sends to a service with our own HTTP client, which shows exactly how each request ended."""

import os
import re
import ssl
import threading
import time
import weakref
from abc import abstractmethod
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import httpx2
import requests

from wakeful.channels.destination import Destination
from wakeful.channels.failure import SendFailed
from wakeful.channels.pace import Pace
from wakeful.channels.replies import Codes, judge_reply, judge_silence, unreachable
from wakeful.language import _

REUSE_SECONDS = 1.0
"""Shorter than servers keep an idle connection. A send that crosses its closing is in doubt."""


class _Kept(NamedTuple):
    """A client that has just been answered, with its connection still open."""

    client: httpx2.Client
    route: dict[str, Any]
    origin: tuple[str, bytes]
    until: float


class HttpDestination(Destination):
    schemes: tuple[str, ...] = ()
    """Apprise's names for the service."""
    hook_pattern = ""
    """Matches the addresses that Apprise cannot read, and this class can."""
    codes = Codes()
    recipients: Sequence[Any] = (None,)
    """Each gets a request of its own."""
    login: tuple[str, str] | None = None

    def __init__(self, address: str, options: Any, pace: Pace) -> None:
        """`options` is the address as Apprise has read it."""
        super().__init__(address)
        self.options, self._pace = options, pace
        self._kept: list[_Kept] = []
        """Shared with the copies. A send takes its client out, so no later one shares it."""
        weakref.finalize(self, _close_all, self._kept)

    @abstractmethod
    def request(self, recipient: Any, title: str, body: str) -> httpx2.Request: ...

    def confirms(self, reply: httpx2.Response) -> bool:
        """Whether a reply that reports no error is the service's word that it has the message."""
        return reply.status_code == 200

    def deliver(self, title: str, body: str, late: threading.Event) -> None:
        failure, delivered = None, False
        for recipient in self.recipients:
            try:
                self._pace.wait()
                request = self.request(recipient, title, body)
                if late.is_set():
                    return
                if not self.confirms(self.call(request)):
                    raise self.unconfirmed()
                delivered = True
            except httpx2.InvalidURL:
                raise unreachable(self.name, _("the address is not valid")) from None
            except SendFailed as error:
                failure = error
                if not failure.permanent:  # Otherwise the rest would never get it.
                    break
        if failure:
            failure.uncertain |= delivered
            raise failure

    def call(self, request: httpx2.Request) -> httpx2.Response:
        """Makes one request, and raises `SendFailed` if there is no reply or it is an error."""
        options, origin = self.options, (request.url.scheme, request.url.netloc)
        kept = self._take_kept(origin)
        route = kept.route if kept else _route_to(self.name, request, options.verify_certificate)
        connect, read = options.request_timeout
        client = kept.client if kept else _client(route, httpx2.Timeout(read, connect=connect))
        try:
            with _reaching(self.name, request, route):
                reply = client.send(request, auth=self.login, follow_redirects=options.redirects)
            if failure := judge_reply(reply, self.name, self.codes, self.address):
                raise failure
        except BaseException:
            client.close()
            raise
        client.cookies.clear()
        self._kept.append(_Kept(client, route, origin, time.monotonic() + REUSE_SECONDS))
        return reply

    def _take_kept(self, origin: tuple[str, bytes]) -> _Kept | None:
        while self._kept:
            kept = self._kept.pop()
            if kept.origin == origin and time.monotonic() < kept.until:
                return kept
            kept.client.close()
        return None


def _close_all(kept: list[_Kept]) -> None:
    for each in kept:
        each.client.close()


def _client(route: dict[str, Any], timeout: httpx2.Timeout) -> httpx2.Client:
    return httpx2.Client(transport=httpx2.HTTPTransport(**route), timeout=timeout)


@contextmanager
def open_client(
    name: str, request: httpx2.Request, verify: bool, timeout: httpx2.Timeout
) -> Iterator[httpx2.Client]:
    """A client for this request. Raises `SendFailed` if there is no answer in the block."""
    route = _route_to(name, request, verify)
    with _reaching(name, request, route), _client(route, timeout) as client:
        yield client


@asynccontextmanager
async def open_async_client(
    name: str, request: httpx2.Request, timeout: httpx2.Timeout
) -> AsyncIterator[httpx2.AsyncClient]:
    """Like `open_client`, for a long wait that must be cancellable."""
    route = _route_to(name, request, True)
    with _reaching(name, request, route):
        transport = httpx2.AsyncHTTPTransport(**route)
        async with httpx2.AsyncClient(transport=transport, timeout=timeout) as client:
            yield client


def _route_to(name: str, request: httpx2.Request, verify: bool) -> dict[str, Any]:
    try:
        return _route(str(request.url), verify)
    except (ValueError, OSError, httpx2.InvalidURL):
        raise unreachable(name, _("the proxy or certificate setting is not valid")) from None


@contextmanager
def _reaching(name: str, request: httpx2.Request, route: dict[str, Any]) -> Iterator[None]:
    request.headers.setdefault("User-Agent", "wakeful")
    request.headers.setdefault("Accept", "*/*")
    try:
        yield
    except httpx2.RequestError as error:
        raise judge_silence(error, name, route["proxy"] is not None) from None


def post(url: str, payload: dict[str, Any], **options: Any) -> httpx2.Request:
    """A POST of JSON in UTF-8, without the fields that are None."""
    given = {name: value for name, value in payload.items() if value is not None}
    request = httpx2.Request("POST", url, json=given, **options)
    request.headers["Content-Type"] = "application/json; charset=utf-8"
    return request


def proxy_for(url: str) -> str | None:
    """The proxy that the environment names for an address, for a library that must be told."""
    url = re.sub("^ws", "http", url)
    via = requests.utils.select_proxy(url, requests.utils.get_environ_proxies(url))
    return via and (via if "://" in via else f"http://{via}")


def trust_for(url: str) -> ssl.SSLContext:
    """The certificates that the environment trusts, for a library that must be told."""
    trust: ssl.SSLContext = _route(re.sub("^ws", "http", url), True)["verify"]
    return trust


def _route(url: str, verify: bool) -> dict[str, Any]:
    """A transport's trust and proxy. Settings are read as for Apprise's services."""
    named = os.environ.get("REQUESTS_CA_BUNDLE") or os.environ.get("CURL_CA_BUNDLE")
    bundle = verify and (named or True)
    trust = _trusting(bundle if url.startswith("https:") else False)
    proxy = None
    if via := proxy_for(url):
        secure = via.startswith("https:")
        proxy = httpx2.Proxy(via, ssl_context=_trusting(bundle) if secure else None)
    return {"verify": trust, "proxy": proxy}


@cache
def _trusting(bundle: str | bool) -> ssl.SSLContext:
    """Kept, because reading the trusted certificates would be most of the work of each send."""
    if not bundle:
        return httpx2.create_ssl_context(verify=False)
    path = requests.utils.DEFAULT_CA_BUNDLE_PATH if bundle is True else bundle
    if Path(path).is_dir():
        return ssl.create_default_context(capath=path)
    return ssl.create_default_context(cafile=path)
