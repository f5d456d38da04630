"""Finds the calendars of a CalDAV account, and asks them for the events of the coming days."""

from base64 import b64encode
from datetime import UTC, datetime, timedelta
from hashlib import blake2b
from xml.etree import ElementTree
from xml.sax.saxutils import escape

from httpx2 import URL
from msgspec import Struct, json
from msgspec.structs import replace

from wakeful.config.settings import CalendarServer
from wakeful.language import _
from wakeful.watches.calendar import read_calendars, scope_of
from wakeful.watches.ics import calendars_in
from wakeful.watches.occurrences import MARGIN, instant
from wakeful.watches.passwords import password_of
from wakeful.watches.reading import Look, Reading, Unreadable
from wakeful.watches.threads import parse, wait_for
from wakeful.watches.web import Web

FAR = timedelta(days=3650)
"""How far ahead an event is looked for before it is called cancelled."""
MAX_CALENDARS = 100
MAX_REDIRECTS = 3
FAMILIES = ("icloud.com", "icloud.com.cn")
"""iCloud keeps each account on a numbered host beside the one that people are given."""

_NAMES = {"d": "DAV:", "c": "urn:ietf:params:xml:ns:caldav", "s": "http://calendarserver.org/ns/"}
_XMLNS = " ".join(f'xmlns:{prefix}="{name}"' for prefix, name in _NAMES.items())
_PROPERTIES = (
    f"<d:propfind {_XMLNS}><d:prop><d:resourcetype/><d:displayname/><d:current-user-principal/>"
    "<c:calendar-home-set/><c:supported-calendar-component-set/><s:getctag/><d:sync-token/>"
    "</d:prop></d:propfind>"
)
_DATA = "<d:prop><d:getetag/><c:calendar-data/></d:prop>"


class _State(Struct, frozen=True):
    events: str | None = None
    """The state of the calendar reader."""
    version: str | None = None
    stale_at: datetime | None = None


class _Resource(Struct, frozen=True):
    url: URL
    element: ElementTree.Element

    def text(self, name: str) -> str:
        texts = (found.text or "" for found in self.element.iterfind(f".//{name}", _NAMES))
        return next(filter(None, map(str.strip, texts)), "")

    def links(self, name: str) -> list[URL]:
        found = self.element.iterfind(f".//{name}/d:href", _NAMES)
        return [self.url.join(href.text.strip()) for href in found if href.text]

    @property
    def holds_events(self) -> bool:
        kinds = self.element.findall(".//c:supported-calendar-component-set/c:comp", _NAMES)
        return self.element.find(".//d:resourcetype/c:calendar", _NAMES) is not None and (
            not kinds or any(kind.get("name") == "VEVENT" for kind in kinds)
        )


async def read(web: Web, server: CalendarServer, look: Look) -> Reading:
    account = _Account(web, server, await wait_for(password_of, server))
    if not (calendars := await account.calendars()):
        raise Unreadable(_("No calendar was found at its address."))
    before = json.decode(look.state or "{}", type=_State)
    version = _version(calendars, look)
    is_fresh = before.stale_at and look.horizon <= before.stale_at
    if look.state and version and version == before.version and is_fresh:
        return Reading(items=[], state=look.state)
    look = replace(look, state=before.events)
    scope = await parse(scope_of, look)
    last = max([scope.until, *(instant(start, UTC) for start in scope.starts)])
    for until in (last + MARGIN, last + FAR):
        texts = []
        for calendar in calendars:
            texts += await account.events(calendar.url, scope.since - MARGIN, until)
        reading = await parse(_read_texts, texts, look)
        if all(item.status != "cancelled" for item in reading.items):
            break
    state = json.encode(_State(reading.state, version, reading.stale_at)).decode()
    names = (calendar.text("d:displayname") for calendar in calendars)
    return replace(reading, state=state, title=", ".join(filter(None, names)), stale_at=None)


async def has_calendars(web: Web, server: CalendarServer) -> bool:
    """Whatever a plain web server makes of the question means no."""
    try:
        return bool(await _Account(web, server, server.password or "").calendars(ask_host=False))
    except Unreadable:
        return False


def may_receive_password(given: URL, url: URL) -> bool:
    """The given server, or over HTTPS a host under its name. A neighbour may be a stranger."""
    if (url.scheme, url.netloc) == (given.scheme, given.netloc):
        return True
    names = [given.host, *(name for name in FAMILIES if f".{given.host}".endswith(f".{name}"))]
    return url.scheme == "https" and any(f".{url.host}".endswith(f".{name}") for name in names)


def _read_texts(texts: list[str], look: Look) -> Reading:
    calendars = [calendar for text in texts for calendar in calendars_in(text)]
    return read_calendars(calendars, look, is_whole=False)


def _version(calendars: list[_Resource], look: Look) -> str | None:
    """Changes whenever an event does. None if the server does not say."""
    tags = {
        str(each.url): each.text("s:getctag") or each.text("d:sync-token") for each in calendars
    }
    digest = blake2b(json.encode([sorted(tags.items()), look.tz]), digest_size=12)
    return digest.hexdigest() if all(tags.values()) else None


class _Account:
    def __init__(self, web: Web, server: CalendarServer, password: str) -> None:
        self._web, self._url = web, URL(server.url).copy_with(userinfo=b"")
        self._login = "Basic " + b64encode(f"{server.user}:{password}".encode()).decode()

    async def calendars(self, ask_host: bool = True) -> list[_Resource]:
        """The calendar at the address, or those in it, or else all of the user's (RFC 6764)."""
        found = await self._properties(self._url, depth=0)
        if not found and ask_host and self._url.path == "/":
            found = await self._properties(self._url.join("/.well-known/caldav"), depth=0)
        if not found:
            return []
        start = found[0]
        if start.element.find(".//d:resourcetype/c:calendar", _NAMES) is not None:
            return [start]
        if calendars := await self._within([start.url]):
            return calendars
        homes = start.links("c:calendar-home-set")
        for url in [] if homes else start.links("d:current-user-principal")[:1]:
            for principal in await self._properties(url, depth=0):
                homes += principal.links("c:calendar-home-set")
        return await self._within(homes[:MAX_CALENDARS])

    async def events(self, url: URL, since: datetime, until: datetime) -> list[str]:
        span = f'<c:time-range start="{since:%Y%m%dT%H%M%SZ}" end="{until:%Y%m%dT%H%M%SZ}"/>'
        query = (
            f'<c:calendar-query {_XMLNS}>{_DATA}<c:filter><c:comp-filter name="VCALENDAR">'
            f'<c:comp-filter name="VEVENT">{span}</c:comp-filter></c:comp-filter></c:filter>'
            "</c:calendar-query>"
        )
        found = await self._report(url, query)
        if not all(event.text("c:calendar-data") for event in found):  # Some send only names.
            hrefs = "".join(f"<d:href>{escape(event.text('d:href'))}</d:href>" for event in found)
            query = f"<c:calendar-multiget {_XMLNS}>{_DATA}{hrefs}</c:calendar-multiget>"
            asked, found = found, await self._report(url, query)
            if len(found) < len(asked) or not all(each.text("c:calendar-data") for each in found):
                raise _incomplete()
        return [event.text("c:calendar-data") for event in found]

    async def _within(self, urls: list[URL]) -> list[_Resource]:
        found = [each for url in urls for each in await self._properties(url, depth=1)]
        calendars = [each for each in found if each.holds_events]
        if len(calendars) > MAX_CALENDARS:
            sentence = _("It has more than {count} calendars. Give the address of one of them.")
            raise Unreadable(sentence.format(count=MAX_CALENDARS))
        return sorted(calendars, key=lambda calendar: str(calendar.url))

    async def _properties(self, url: URL, depth: int) -> list[_Resource]:
        return await self._ask("PROPFIND", url, _PROPERTIES, depth) or []

    async def _report(self, url: URL, query: str) -> list[_Resource]:
        if (found := await self._ask("REPORT", url, query, depth=1)) is None:
            raise _incomplete()
        return [each for each in found if each.url.path.rstrip("/") != url.path.rstrip("/")]

    async def _ask(self, method: str, url: URL, query: str, depth: int) -> list[_Resource] | None:
        """None if the address does not speak WebDAV."""
        headers = {
            "Authorization": self._login,
            "Depth": str(depth),
            "Content-Type": "application/xml; charset=utf-8",
        }
        for _hop in range(MAX_REDIRECTS):
            self._require_related(url)
            response, body = await self._web.request(method, str(url), headers, query.encode())
            if response.url == url or response.status_code == 207:
                break
            url = response.url  # A redirect may have dropped the method or the login.
        if response.status_code == 401:
            if response.headers.get("www-authenticate", "").lower().startswith("digest"):
                raise Unreadable(_("It asks for a Digest login. Only Basic is supported."))
            raise Unreadable(
                _("It refused the user name or password. Many services need an app password.")
            )
        if response.status_code not in (400, 403, 404, 405, 501) or method == "REPORT":
            self._web.require_success(response)
        return await parse(_resources, body, response.url) if response.status_code == 207 else None

    def _require_related(self, url: URL) -> None:
        if not may_receive_password(self._url, url):
            sentence = _(
                "It points to {address}, which was not sent the password. "
                "If you trust that address, use it instead."
            )
            raise Unreadable(sentence.format(address=f"{url.scheme}://{url.netloc.decode()}"))


def _resources(body: bytes, url: URL) -> list[_Resource]:
    try:
        root = ElementTree.fromstring(body.strip())
    except ElementTree.ParseError:
        raise _incomplete() from None
    found = [
        _Resource(url.join(each.findtext("d:href", "", _NAMES).strip()), each)
        for each in root.iterfind("d:response", _NAMES)
    ]
    # What a server fails to list has not been deleted.
    statuses = root.iterfind(".//d:status", _NAMES)
    if root.tag != "{DAV:}multistatus" or any(" 5" in (each.text or "") for each in statuses):
        raise _incomplete()
    return found


def _incomplete() -> Unreadable:
    return Unreadable(_("The calendar server's answer was incomplete."))
