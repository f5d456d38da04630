"""Watches the HTTP requests that an Apprise plugin makes.

A plugin returns only True or False, and some sleep and retry by themselves. Apprise has no hook
for this, so the transport of `requests` is wrapped. Outside an `Exchange` it behaves as before.
"""

import json
import logging
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import requests
from requests.adapters import HTTPAdapter
from urllib3.util import create_urllib3_context

from wakeful.channels.failure import SendFailed
from wakeful.channels.replies import judge_reply, judge_silence
from wakeful.channels.services import Service

_exchange: ContextVar["Exchange | None"] = ContextVar("exchange", default=None)
_muted = ContextVar("muted", default=False)
_transport = HTTPAdapter.send


@contextmanager
def muted() -> Iterator[None]:
    """Drops the log records of Apprise and urllib3, which quote URLs, tokens and all."""
    token = _muted.set(True)
    try:
        yield
    finally:
        _muted.reset(token)


@dataclass
class Exchange:
    """The requests made for one part."""

    service: Service
    address: str
    failure: SendFailed | None = None
    accepted: int = 0
    stopped: bool = False

    def watch(self) -> None:
        """Watches the current thread for the rest of its life."""
        _exchange.set(self)

    def stop(self, failure: SendFailed) -> SendFailed:
        """Lets no further request out, even if the plugin catches the failure."""
        self.failure, self.stopped = failure, True
        return failure

    def carry(
        self, adapter: HTTPAdapter, request: requests.PreparedRequest, **options: Any
    ) -> requests.Response:
        if self.failure and self.stopped:
            raise self.failure
        self._amend(request)
        adapter.cert_verify = partial(_verify, adapter)  # type: ignore[method-assign]
        try:
            reply = _transport(adapter, request, **options)
            failure = judge_reply(reply, self.service, self.address)
        except requests.RequestException as error:
            raise self.stop(judge_silence(error, self.service)) from None
        if failure is None:
            self.accepted += 1
        elif failure.permanent and reply.status_code >= 300:
            # A plugin may have an answer to this, such as logging in again.
            self.failure = failure
        else:
            raise self.stop(failure)
        return reply

    def _amend(self, request: requests.PreparedRequest) -> None:
        if self.service.query:
            request.prepare_url(str(request.url), self.service.query)
        if self.service.amend and isinstance(request.body, str | bytes):
            payload = self.service.amend(json.loads(request.body))
            request.headers["Content-Type"] = "application/json; charset=utf-8"
            request.prepare_body(json.dumps(payload, ensure_ascii=False).encode(), None)


def _verify(adapter: HTTPAdapter, pool: Any, url: str, verify: Any, cert: Any) -> None:
    """`requests` reads the trusted certificates for each connection, which is most of its work."""
    HTTPAdapter.cert_verify(adapter, pool, url, verify, cert)
    # A client's certificate would be added to the shared context, and a proxy needs the file.
    if pool.ca_certs and not cert and not pool.proxy:
        pool.conn_kw["ssl_context"], pool.ca_certs = _trusting(pool.ca_certs), None


@cache
def _trusting(bundle: str) -> ssl.SSLContext:
    context = create_urllib3_context()
    context.load_verify_locations(bundle)
    return context


def _send(adapter: HTTPAdapter, request: Any, *args: Any, **options: Any) -> requests.Response:
    if exchange := _exchange.get():
        return exchange.carry(adapter, request, **options)
    return _transport(adapter, request, *args, **options)


HTTPAdapter.send = _send  # type: ignore[method-assign, assignment]
for _name in ("apprise", "urllib3.connectionpool", "urllib3.connection"):
    logging.getLogger(_name).addFilter(lambda _: not _muted.get())
