"""Receivers on loopback for whatever a channel sends.

with Webhook() as hook:
    send(hook.address, "title", "text")
    assert hook.texts == ["text"]
"""

import asyncio
import email
import email.policy
import json
import shutil
import ssl
import subprocess
import threading
from collections import deque
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit
from uuid import uuid4

import pytest
from aiosmtpd.smtp import SMTP, AuthResult

HOST = "127.0.0.1"


def certify(pem, name):
    """Writes a self-signed certificate for a name such as "DNS:site.test", and serves with it."""
    if not shutil.which("openssl"):
        pytest.skip("needs openssl")
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
    named = ["-subj", f"/CN={name}", "-addext", f"subjectAltName={name}"]
    subprocess.run(
        [*make.split(), *named, "-keyout", pem, "-out", pem], check=True, capture_output=True
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pem)
    return context


@dataclass
class Request:
    path: str
    query: dict
    headers: dict
    body: bytes
    port: int
    """The sender's, which tells its connections apart."""

    @property
    def json(self):
        return json.loads(self.body)


@dataclass
class Reply:
    status: int | None = 200
    """None hangs up without a word."""
    body: str | dict = "ok"
    headers: dict = field(default_factory=dict)
    delay: float = 0


class Webhook:
    """An HTTP server. `requests` holds all that came, and `accepted` those that got a 2xx."""

    def __init__(self, tls=None):
        self.requests, self.accepted = [], []
        self.port = 0
        self._tls = tls
        self._path = f"/hook/{uuid4().hex}"
        self._usual, self._next = Reply(), deque()
        self._picky = None
        self._changed = threading.Condition()
        self._server = None
        self.come_up()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.go_down()

    @property
    def url(self):
        return f"http://{HOST}:{self.port}"

    @property
    def address(self):
        """The channel address that posts here."""
        return f"json://{HOST}:{self.port}{self._path}"

    @property
    def texts(self):
        return [request.json["message"] for request in self.accepted]

    @property
    def titles(self):
        return [request.json["title"] for request in self.accepted]

    def answer(self, status=200, body="ok", *, headers=None, delay=0, times=None):
        """Sets the reply from now on, or for the next `times` requests only."""
        reply = Reply(status, body, headers or {}, delay)
        if times is None:
            self._usual = reply
        else:
            self._next.extend([reply] * times)

    def refuse(self, status=404, *, retry_after=None, times=None):
        headers = {} if retry_after is None else {"Retry-After": str(retry_after)}
        self.answer(status, "refused", headers=headers, times=times)

    def refuse_text(self, text, status=500):
        """Refuses each message that holds the text, and answers the others as usual."""
        self._picky = text.encode(), Reply(status, "refused")

    def answer_slowly(self, seconds, *, times=None):
        """Takes each message at once, but holds back the reply."""
        self.answer(delay=seconds, times=times)

    def go_down(self):
        """Closes the port, so that connections are refused."""
        if self._server:
            self._closing.set()
            self._server.shutdown()
            self._server.server_close()
            self._server = None

    def come_up(self):
        """Listens on the same port as before, and accepts everything again."""
        self.answer()
        self._picky = None
        if self._server:
            return
        self._closing = threading.Event()
        self._server = ThreadingHTTPServer((HOST, self.port), _Handler)
        if self._tls:
            self._server.socket = self._tls.wrap_socket(self._server.socket, server_side=True)
        self._server.webhook, self.port = self, self._server.server_port
        threading.Thread(target=self._server.serve_forever, args=(0.005,), daemon=True).start()

    def stand_in_for_every_host(self, monkeypatch):
        """Sends here what channels address to real services. `Host` says where it was bound."""
        import httpx2

        handle = httpx2.HTTPTransport.handle_request

        def to_loopback(transport, request):
            request.url = request.url.copy_with(scheme="http", host=HOST, port=self.port)
            return handle(transport, request)

        monkeypatch.setattr(httpx2.HTTPTransport, "handle_request", to_loopback)

    def wait_for(self, count, timeout=10):
        """Blocks until `count` messages have been accepted."""
        with self._changed:
            arrived = self._changed.wait_for(lambda: len(self.accepted) >= count, timeout)
        assert arrived, f"{len(self.accepted)} of {count} messages arrived"

    def take(self, request):
        with self._changed:
            reply = self._next.popleft() if self._next else self._usual
            if self._picky and self._picky[0] in request.body:
                reply = self._picky[1]
            self.requests.append(request)
            if reply.status and reply.status < 300:
                self.accepted.append(request)
            self._changed.notify_all()
        self._closing.wait(reply.delay)
        return reply


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        url = urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        query, port = dict(parse_qsl(url.query)), self.client_address[1]
        request = Request(url.path, query, dict(self.headers), body, port)
        reply = self.server.webhook.take(request)
        if reply.status is None:
            self.close_connection = True
            return
        content = (reply.body if isinstance(reply.body, str) else json.dumps(reply.body)).encode()
        try:
            self.send_response(reply.status)
            for name, value in {"Content-Length": len(content), **reply.headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content)
        except ConnectionError:
            pass  # The sender gave up waiting.

    do_GET = do_PUT = do_POST

    def log_message(self, *_):
        pass


class MailServer:
    """An SMTP server. `messages` holds the parsed mail, and `recipients` each envelope's."""

    def __init__(self, password=None, tls=None):
        self.messages, self.recipients = [], []
        self.data_reply = "250 OK"
        """None takes the mail and hangs up without a word."""
        self.unknown_recipients = set()

        def check(_server, _session, _envelope, _mechanism, login):
            return AuthResult(success=login.password.decode() == password, handled=False)

        def session():
            return SMTP(
                self, hostname="test", authenticator=check, auth_require_tls=False, tls_context=tls
            )

        self._loop = asyncio.new_event_loop()
        self._server = self._loop.run_until_complete(self._loop.create_server(session, HOST, 0))
        self.port = self._server.sockets[0].getsockname()[1]
        self.address = f"mailto://{HOST}:{self.port}?from=bot@example.org&to=me@example.org"
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        asyncio.run_coroutine_threadsafe(self._close(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _close(self):
        self._server.close()
        sessions = asyncio.all_tasks() - {asyncio.current_task()}
        for session in sessions:
            session.cancel()
        await asyncio.gather(*sessions, return_exceptions=True)

    async def handle_RCPT(self, _server, _session, envelope, address, _options):
        if address in self.unknown_recipients:
            return "550 No such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, _session, envelope):
        if self.data_reply in ("250 OK", None):
            message = email.message_from_bytes(envelope.content, policy=email.policy.default)
            self.messages.append(message)
            self.recipients.append(envelope.rcpt_tos)
        if self.data_reply is None:
            server.transport.abort()
        return self.data_reply or "250 OK"
