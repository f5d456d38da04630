import asyncio
import gzip
import socket
import threading
from contextlib import suppress
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.channel_servers import Webhook, certify
from wakeful.agent import web_text
from wakeful.errors import Refused
from wakeful.shell import requests, web

PAGE = """<title>镕新闻</title><style>p {}</style><script>if (a < b) {}</script>
<nav>Home</nav><p>One &amp;
  <b>two</b> <a href="/next">more</a><pre>a\n  b</pre><table><tr><td>x<td>y</table>"""

APP = "<link rel=alternate type=application/rss+xml href=feed><script src=app.js></script>"

FEED = "<rss><channel><title>News</title>{}</channel></rss>".format(
    "".join(
        f"<item><title>Story {day}</title><link>https://news.test/{day}</link><pubDate>{day} Jan "
        f"2027 08:00 GMT</pubDate><description>&lt;b>Long&lt;/b> {'words ' * 99}end"
        "</description></item>"
        for day in (1, 2, 3)
    )
)

CALENDAR = "BEGIN:VCALENDAR\n{}END:VCALENDAR\n".format(
    "".join(
        f"BEGIN:VEVENT\nUID:{day}\nSUMMARY:Talk {day}\nDTSTART:202701{day}T010000Z\n"
        "DURATION:PT1H\nLOCATION:Hall\nEND:VEVENT\n"
        for day in ("03", "20", "04")
    )
)

ANSWERS = {
    "/calendar": (200, {}, CALENDAR.encode()),
    "/feed": (200, {"Content-Type": "text/html"}, FEED.encode()),
    "/page": (200, {"Content-Type": "text/html; charset=gb2312"}, PAGE.encode("gbk")),
    "/app": (200, {"Content-Type": "text/html"}, APP.encode()),
    "/json": (200, {"Content-Type": "application/json"}, b'{"a": "<b>"}'),
    "/image": (200, {"Content-Type": "image/png"}, b"\x89PNG\0"),
    "/bomb": (200, {"Content-Encoding": "gzip"}, gzip.compress(b"a" * 10**6)),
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


def get(url, start=0, room=1000):
    async def permit(host, port, private):
        pass

    now = datetime(2027, 1, 4, 12, tzinfo=UTC)
    return asyncio.run(
        web_text.fetch(url, permit, now=now, tz="Asia/Shanghai", start=start, room=room)
    )


def test_page_becomes_readable_text(site):
    assert get(f"{site}/page") == f"镕新闻\nOne & two more ({site}/next)\na\n  b\n| x | y"


def test_other_text_comes_as_it_is_through_a_redirect(site):
    assert get(f"{site}/moved") == '{"a": "<b>"}'


def test_page_with_no_text_says_so_and_names_its_feed(site):
    feed, remark = get(f"{site}/app").splitlines()
    assert feed == f"Feed: {site}/feed"
    assert "JavaScript" in remark


def test_every_entry_of_a_feed_is_seen_first_and_its_whole_text_later(site):
    first = get(f"{site}/feed")
    assert first.startswith(
        "News\nEntries, newest first: 3\n- Story 3\n  2027-01-03T16:00:00+08:00\n"
        "  https://news.test/3\n  Long words"
    )
    assert "https://news.test/1" in first
    rest = (get(f"{site}/feed", start).partition("\n[…")[0] for start in (1000, 2000))
    assert "".join(rest).count("words end") == 3


def test_calendar_is_its_events_from_the_start_of_today(site):
    assert get(f"{site}/calendar") == (
        "Events in the 90 days from today: 2\n"
        "- Talk 04\n  2027-01-04T09:00:00+08:00 to 2027-01-04T10:00:00+08:00\n  Hall\n"
        "- Talk 20\n  2027-01-20T09:00:00+08:00 to 2027-01-20T10:00:00+08:00\n  Hall"
    )


def test_cut_text_says_where_to_read_on(site):
    assert get(f"{site}/json", 0, 7) == '{"a": "\n[… cut at 7 of 12 characters. Read on: start=7]'
    assert get(f"{site}/json", 7, 7) == '<b>"}'
    for start, words in ((12, "only 12 characters"), (-1, "from 0 up")):
        with pytest.raises(Refused, match=words):
            get(f"{site}/json", start)


def test_unpacked_bytes_are_bounded(site, monkeypatch):
    monkeypatch.setattr(web_text, "MAX_BYTES", 2000)
    assert get(f"{site}/bomb", room=10**8) == "a" * 2000 + "\n[… cut after 2,000 bytes]"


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
