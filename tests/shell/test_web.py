import asyncio
import gzip
import socket
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.channel_servers import Webhook, certify
from wakeful.errors import Refused
from wakeful.shell import requests, web
from wakeful.shell.web import fetch

PAGE = """<title>镕新闻</title><style>p {}</style><script>if (a < b) {}</script>
<p>One &amp;
  <b>two</b> <a href="/next">more</a><pre>a\n  b</pre><table><tr><td>x<td>y</table>"""

ANSWERS = {
    "/page": (200, {"Content-Type": "text/html; charset=gb2312"}, PAGE.encode("gbk")),
    "/json": (200, {"Content-Type": "application/json"}, b'{"a": "<b>"}'),
    "/image": (200, {"Content-Type": "image/png"}, b"\x89PNG\0"),
    "/bomb": (200, {"Content-Encoding": "gzip"}, gzip.compress(b"a" * 10**7)),
    "/moved": (302, {"Location": "/json"}, b""),
    "/loop": (302, {"Location": "/loop"}, b""),
    "/to-ftp": (302, {"Location": "ftp://127.0.0.1/"}, b""),
    "/missing": (404, {}, b"nothing here"),
}


class Site(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.path == "/silent":
            self.rfile.read()
            return
        echo = 200, {}, f"{self.headers['Host']} {self.path}".encode()
        status, headers, body = ANSWERS.get(self.path, echo)
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        with suppress(ConnectionError):
            self.wfile.write(body)


@pytest.fixture(scope="module")
def site():
    with ThreadingHTTPServer(("127.0.0.1", 0), Site) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")


@pytest.fixture
def answers(monkeypatch):
    """A stand-in resolver. Each lookup takes the next list of addresses, until none is left."""
    answers = []

    def getaddrinfo(*_, **__):
        if not answers:
            raise socket.gaierror("no such name")
        return [(socket.AF_INET, socket.SOCK_STREAM, 6, "", (ip, 0)) for ip in answers.pop(0)]

    monkeypatch.setattr(socket, "getaddrinfo", getaddrinfo)
    return answers


def get(url, max_chars=1000):
    async def permit(host, port, private):
        pass

    return asyncio.run(fetch(url, permit, max_chars=max_chars))


def test_page_becomes_readable_text(site):
    assert get(f"{site}/page") == f"镕新闻\nOne & two more ({site}/next)\na\n  b\n| x | y"


def test_other_text_comes_as_it_is_through_a_redirect(site):
    assert get(f"{site}/moved") == '{"a": "<b>"}'


def test_characters_and_unpacked_bytes_are_bounded(site):
    assert get(f"{site}/bomb", 3) == "aaa\n[… cut after 3 characters]"
    assert get(f"{site}/bomb", 10**8) == "a" * web.MAX_BYTES + "\n[… cut after 2,000,000 bytes]"


@pytest.mark.parametrize(
    ("path", "words"),
    [
        ("/image", "not text"),
        ("/loop", "redirects more than"),
        ("/to-ftp", "not a web address"),
        ("/missing", "404. nothing here"),
    ],
)
def test_bad_answer_is_explained(site, path, words):
    with pytest.raises(Refused, match=words):
        get(site + path)


def test_name_is_looked_up_once_and_its_addresses_are_tried_in_turn(site, answers):
    answers.append(["::1", "127.0.0.1"])  # The site listens only at the second.
    host = site.replace("http://127.0.0.1", "site.test")
    assert get(f"http://{host}/echo") == f"{host} /echo"
    with pytest.raises(Refused, match="host name was not found"):
        get(f"http://{host}/echo")


def test_certificate_is_checked_against_the_name(answers, tmp_path, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "pem"))
    answers += [["127.0.0.1"]] * 2
    with Webhook(tls=certify(tmp_path / "pem", "DNS:site.test")) as server:
        assert get(f"https://site.test:{server.port}/") == "ok"
        with pytest.raises(Refused, match="mismatch"):
            get(f"https://other.test:{server.port}/")


def test_redirect_is_checked_too(site, answers, monkeypatch):
    monkeypatch.setattr(requests, "is_forbidden", lambda address: address == "::1")
    answers += [["127.0.0.1"], ["127.0.0.1", "::1"]]
    with pytest.raises(Refused, match="link-local"):
        get(site.replace("127.0.0.1", "site.test") + "/moved")


@pytest.mark.usefixtures("answers")
def test_proxy_is_given_the_name(site, monkeypatch):
    monkeypatch.setenv("no_proxy", "")
    monkeypatch.setenv("http_proxy", site)
    assert get("http://site.test/echo") == "site.test http://site.test/echo"


def test_silent_server_is_given_up(site, monkeypatch):
    monkeypatch.setattr(web, "MAX_SECONDS", 0.2)
    with pytest.raises(Refused, match="did not answer"):
        get(f"{site}/silent")


@pytest.mark.parametrize("url", ["", "file:///a", "words", "http://", "http://[", "http://\0"])
def test_what_is_no_web_address_is_refused(url):
    with pytest.raises(Refused):
        get(url)


@pytest.mark.parametrize(
    ("address", "forbidden"),
    [
        ("169.254.1.2", True),
        ("::ffff:169.254.1.2", True),
        ("fe80::1%eth0", True),
        ("100.100.100.200", True),
        ("127.0.0.1", False),
        ("192.0.2.1", False),
    ],
)
def test_link_local_addresses_are_forbidden(address, forbidden):
    assert requests.is_forbidden(address) is forbidden
