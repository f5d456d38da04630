import asyncio
import io
import logging
import threading
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace
from wsgiref.simple_server import WSGIRequestHandler, make_server

import httpx2
import pytest

from tests.watches.calendars import calendar, event
from wakeful.config.settings import CalendarServer, Settings
from wakeful.watches.caldav import may_receive_password
from wakeful.watches.looking import look_at
from wakeful.watches.reading import Look

MONDAY = datetime(2027, 1, 4, 7, tzinfo=UTC)
PASSWORD = "open-sesame"
USERS = [f"user{number}" for number in range(50)]


class Quiet(WSGIRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def radicale(tmp_path_factory):
    """Radicale on loopback. A test may set `detour` to answer some requests in its place."""
    from radicale import Application, config

    folder = tmp_path_factory.mktemp("radicale")
    (folder / "users").write_text("".join(f"{user}:{PASSWORD}\n" for user in USERS))
    settings = config.load()
    auth = {"htpasswd_filename": str(folder / "users"), "htpasswd_encryption": "plain"}
    storage = {"filesystem_folder": str(folder / "data"), "filesystem_fsync": "False"}
    settings.update({"auth": {"type": "htpasswd", "delay": "0", **auth}, "storage": storage})
    logging.getLogger("radicale").setLevel(logging.ERROR)
    application = Application(settings)
    seen = SimpleNamespace(requests=[], detour=None, users=iter(USERS))

    def serve(request, respond):
        body = request["wsgi.input"].read(int(request.get("CONTENT_LENGTH") or 0))
        seen.requests.append(request)
        request["body"] = body
        if answer := seen.detour and seen.detour(request):
            respond(answer[0], list(answer[1].items()))
            return [answer[2].encode()]
        request["wsgi.input"] = io.BytesIO(request["body"])
        request["CONTENT_LENGTH"] = str(len(request["body"]))
        return application(request, respond)

    with make_server("127.0.0.1", 0, serve, handler_class=Quiet) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        seen.port = server.server_port
        with httpx2.Client(trust_env=False, verify=False) as seen.client:
            yield seen
        server.shutdown()


class Account:
    def __init__(self, server):
        self.server, self.user, self.known = server, next(server.users), {}
        self.root = f"http://127.0.0.1:{server.port}"

    def send(self, method, path, content=""):
        url, login = f"{self.root}/{self.user}/{path}", (self.user, PASSWORD)
        self.server.client.request(method, url, content=content, auth=login).raise_for_status()

    def put(self, path, *parts):
        self.send("PUT", path, calendar(*parts))

    def look(self, path="/", hour=0, source="caldav:home", **login):
        url = self.root + path.format(user=self.user)
        server = CalendarServer(url=url, user=self.user, **login or {"password": PASSWORD})
        now = MONDAY + timedelta(hours=hour)
        look = Look(now=now, horizon=now + timedelta(hours=12), tz="UTC")
        self.server.requests.clear()
        settings = Settings(caldav={"home": server})
        [found] = asyncio.run(look_at([source], self.known, look, "/", settings))
        self.known[source] = self.source = found.after
        if found.after.trouble:
            return found.after.trouble.error
        return [f"{item.status} {item.title} {item.date[:13]}" for item in found.items]

    def methods(self):
        return {request["REQUEST_METHOD"] for request in self.server.requests}


@pytest.fixture
def account(radicale):
    radicale.detour = None
    account = Account(radicale)
    for name, start in (("home", "04T18"), ("work", "04T09")):
        account.send("MKCALENDAR", f"{name}/")
        account.put(f"{name}/1.ics", event(name, start))
    return account


WORK, HOME = "new work 2027-01-04T09", "new home 2027-01-04T18"


@pytest.mark.parametrize(
    ("path", "items"),
    [
        ("/{user}/work", [WORK]),
        ("/{user}/", [WORK, HOME]),
        ("", [WORK, HOME]),
        ("/.well-known/caldav", [WORK, HOME]),
    ],
)
def test_calendars_are_found_from_any_address_of_the_account(account, path, items):
    assert account.look(path, password_command=("echo", PASSWORD)) == items


def test_event_comes_once_and_again_when_it_moves_or_is_deleted(account):
    account.put("work/2.ics", event("daily", ":20260101T080000Z", "RRULE:FREQ=DAILY;BYDAY=TU"))
    assert account.look() == [WORK, HOME]
    before = account.source
    assert (account.look(hour=1), account.source, account.methods()) == ([], before, {"PROPFIND"})
    account.put("work/1.ics", event("work", ":20280601T090000Z"))
    account.send("DELETE", "home/1.ics")
    assert account.look(hour=1) == ["cancelled home 2027-01-04T18", "moved work 2028-06-01T09"]
    assert account.look(hour=20) == ["new daily 2027-01-05T08"]
    assert account.look(hour=514 * 24) == ["new work 2028-06-01T09"]


def test_deleted_event_has_not_moved_to_a_later_one_of_its_name(account):
    account.put("work/2.ics", event("work", ":20270601T090000Z", uid="2"))
    account.look()
    account.send("DELETE", "work/1.ics")
    assert account.look() == ["cancelled work 2027-01-04T09"]


@pytest.mark.parametrize(("path", "items"), [("/{user}/work/", [WORK]), ("/", [WORK, HOME])])
@pytest.mark.parametrize("answer", [None, ("200 OK", {}, "This is the WebDAV interface.")])
def test_address_with_a_login_is_told_to_be_a_calendar(account, path, items, answer):
    account.server.detour = lambda request: request["REQUEST_METHOD"] == "GET" and answer
    source = account.root.replace("//", f"//{account.user}:{PASSWORD}@")
    source += path.format(user=account.user)
    assert account.look(source=source) == items
    account.put("work/1.ics", event("work", "04T10"))
    assert account.look(source=source) == ["moved work 2027-01-04T10"]


def test_wrong_password_address_or_name_is_named(account):
    assert account.look(password="wrong").startswith("It refused the user name or password.")
    assert account.look("/{user}/typo/") == "No calendar was found at its address."
    assert account.look(source="caldav:other").startswith("The config has no [caldav.other].")


def multistatus(*responses):
    inner = "".join(f"<response>{each}</response>" for each in responses)
    return "207 Multi-Status", {}, f'<multistatus xmlns="DAV:">{inner}</multistatus>'


def test_failed_or_partial_answer_cancels_nothing(account):
    account.look()
    account.put("work/2.ics", event("next", "04T12"))
    for answer in (
        ("503 Busy", {}, ""),
        ("200 OK", {}, "<html>Sign in</html>"),
        ("207 Multi-Status", {}, "<multistatus"),
        multistatus("<href>/</href><status>HTTP/1.1 507 Too Many</status>"),
        multistatus("<href>1.ics</href>"),
    ):
        account.server.detour = lambda asked, a=answer: asked["REQUEST_METHOD"] == "REPORT" and a
        assert isinstance(account.look(), str)
    account.server.detour = None
    assert account.look() == ["new next 2027-01-04T12"]


def test_events_are_fetched_from_a_server_that_lists_only_their_names(account):
    names = multistatus(f"<href>/{account.user}/work/1.ics</href>")
    account.server.detour = lambda request: b"calendar-query" in request["body"] and names
    assert account.look("/{user}/work/") == [WORK]


def test_server_that_answers_only_at_its_well_known_address_is_found(account):
    answers = {
        "/": ("405 Not Allowed", {}, ""),
        "/.well-known/caldav": ("302 Found", {"Location": f"/{account.user}/"}, ""),
    }
    account.server.detour = lambda request: answers.get(request["PATH_INFO"])
    assert account.look() == [WORK, HOME]


@pytest.mark.parametrize("by_redirect", [False, True])
def test_password_is_not_sent_to_another_host(account, by_redirect):
    other = f"http://localhost:{account.server.port}"
    link = f"<current-user-principal><href>{other}/{account.user}/</href></current-user-principal>"
    answer = multistatus(f"<href>/</href>{link}")
    if by_redirect:
        answer = ("301 Moved", {"Location": f"{other}/{account.user}/"}, "")
    account.server.detour = lambda request: request["PATH_INFO"] == "/" and answer
    assert account.look().startswith(f"It points to {other}, which was not sent the password.")
    logins = [each for each in account.server.requests if "HTTP_AUTHORIZATION" in each]
    assert {each["HTTP_HOST"] for each in logins} == {f"127.0.0.1:{account.server.port}"}


@pytest.mark.parametrize(
    ("given", "other", "may"),
    [
        ("https://caldav.icloud.com", "https://p42-caldav.icloud.com:443/1/calendars/", True),
        ("http://example.org", "https://dav.example.org", True),
        ("https://example.org", "http://example.org", False),
        ("https://example.org", "https://badexample.org", False),
        ("https://me.example.org", "https://you.example.org", False),
        ("https://example.org", "https://p42-caldav.icloud.com", False),
    ],
)
def test_which_hosts_may_receive_the_password(given, other, may):
    assert may_receive_password(httpx2.URL(given), httpx2.URL(other)) is may
