"""Takes one look at each of a job's sources, side by side. It stores nothing."""

import asyncio
import re
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from hashlib import blake2b
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar
from urllib.parse import unquote, urlsplit

from msgspec.structs import replace

from wakeful.config.settings import CalendarServer, Mailbox, Settings
from wakeful.core.jobs import Job
from wakeful.core.watches import (
    LASTING,
    MAX_ITEM_CHARS,
    Finding,
    Item,
    Kind,
    Sight,
    Source,
    Trouble,
    account_of,
    has_unescaped_login,
    is_address,
    keys_in,
    place_of,
    places_of,
    shown,
    text_without,
)
from wakeful.errors import Refused
from wakeful.journal import log
from wakeful.language import _
from wakeful.site import Site
from wakeful.watches.documents import HEAD_BYTES, kind_of, read_document
from wakeful.watches.reading import MAX_BYTES, Document, Look, Reading, Unreadable, too_large
from wakeful.watches.threads import parse, wait_for

if TYPE_CHECKING:
    from wakeful.watches.web import Web

T = TypeVar("T")

SAMPLE_CHARS = 120
MAX_TITLE_CHARS = 500
MOST_ATTACHED = 50
_OPTIONAL_TEXTS = ("link", "location", "before", "after", "sender", "story")

Seen = tuple[Source, Reading | None]
"""The source with its kind and validators, and no reading if its content is as it was."""


async def look_for(
    job: Job, sources: Sequence[str], known: Mapping[str, Source], site: Site, now: datetime
) -> list[Finding]:
    """Looks at some of a job's sources."""
    spec = job.spec
    lead = timedelta(seconds=(spec.lead or 0) + (spec.jitter or 0))
    until = max(job.next, now) if job.next else now if lead else now + timedelta(days=1)
    look = Look(now=now, horizon=until + lead, tz=job.tz, select=spec.select, hidden=site.hidden)
    # A run that timed out on one slow host would lose what the other sources gave, every time.
    look = replace(look, seconds=spec.timeout / 2)
    if spec.model_writes:
        look = replace(look, written_by_model=spec.workdir)
    places = places_of(spec.watch, spec.workdir)
    distinct = [name for name in sources if name in places]
    findings = await look_at(distinct, known, look, spec.workdir, site.settings)
    for each in findings:
        if trouble := each.after.trouble:
            masked = replace(trouble, error=site.mask(trouble.error))
            each.after = replace(each.after, trouble=masked)
    return findings


async def look_at(
    sources: Sequence[str],
    known: Mapping[str, Source],
    look: Look,
    workdir: str,
    settings: Settings,
) -> list[Finding]:
    """A source that cannot be read has a `trouble`, and raises nothing."""
    looker = _Looker(look, workdir, settings)
    try:
        return await asyncio.gather(*(looker.find(source, known.get(source)) for source in sources))
    finally:
        await looker.close()


class _Looker:
    def __init__(self, look: Look, workdir: str, settings: Settings) -> None:
        self._look, self._workdir, self._settings = look, workdir, settings
        self._web: Web | None = None

    @property
    def web(self) -> "Web":
        from wakeful.watches.web import Web

        self._web = self._web or Web(self._look.now)
        return self._web

    async def close(self) -> None:
        if self._web:
            await self._web.close()

    async def find(self, source: str, before: Source | None) -> Finding:
        now, known = self._look.now, before or Source()
        if (trouble := known.trouble) and trouble.not_before and now < trouble.not_before:
            return Finding(source, before, self._troubled(known, trouble))
        if known.kind == "page" and known.select != self._look.select:
            known = Source(trouble=known.trouble)  # Another part of a page is not a change to it.
        look = replace(self._look, state=known.state)
        try:
            async with asyncio.timeout(look.seconds) as limit:
                after, reading = await self._see(source, known, look)
        except Exception as error:  # No stranger's bytes may hold back the other sources.
            late = Unreadable(_("It was not read within half of the job's timeout."))
            failed = self._failed(source, known, late if limit.expired() else error)
            return Finding(source, before, failed)
        after = replace(after, trouble=None)
        if reading is None:
            return Finding(source, before, after)
        items = [_bounded(item, source) for item in reading.items]
        after = replace(
            after,
            state=reading.state,
            stale_at=reading.stale_at,
            tz=reading.stale_at and self._look.tz,
        )
        if known.kind is None:
            select = self._look.select if after.kind == "page" else None
            after = replace(after, select=select, sight=_sight(reading, items, keys_in([source])))
        return Finding(source, before, after, items, known.state is None, reading.more)

    def _failed(self, source: str, known: Source, error: Exception) -> Source:
        cause, wait = str(error), isinstance(error, Unreadable) and error.retry_after
        if not isinstance(error, Refused):
            log.debug("A source could not be read", exc_info=error)
            reason = f"{type(error).__name__}: {error}"[:300]
            cause = _("It could not be read ({reason}).").format(reason=reason)
        cause = " ".join(text_without(keys_in([source]), cause).split())  # It may quote a stranger.
        now = self._look.now
        since = min(known.trouble.since, now) if known.trouble else now
        trouble = Trouble(shown(source), cause, since, not_before=now + wait if wait else None)
        return self._troubled(known, trouble)

    def _troubled(self, known: Source, trouble: Trouble) -> Source:
        lasting = self._look.now - trouble.since >= LASTING
        return replace(known, trouble=replace(trouble, lasting=lasting))

    async def _see(self, source: str, known: Source, look: Look) -> Seen:
        match account_of(source):
            case "mail", name:
                box = _account("mail", name, self._settings.mail)
                return replace(known, kind="mail"), await wait_for(_read_mail, box, look)
            case "caldav", name:
                server = _account("caldav", name, self._settings.caldav)
                return await self._see_caldav(server, known, look)
        if is_address(source):
            return await self._see_address(source, known, look)
        path = place_of(source, self._workdir)
        await wait_for(_check_path, Path(path), look)
        if document := await wait_for(_document_at, Path(path), known.kind, look):
            return await parse(_read, document, known, look)
        from wakeful.watches import folder

        return replace(known, kind="folder"), await folder.read(source, self._workdir, look)

    async def _see_caldav(self, server: CalendarServer, known: Source, look: Look) -> Seen:
        caldav = await parse(import_module, "wakeful.watches.caldav")
        return replace(known, kind="calendar"), await caldav.read(self.web, server, look)

    async def _see_address(self, url: str, known: Source, look: Look) -> Seen:
        if has_unescaped_login(url):
            raise Unreadable(_("In its password, write / as %2F, ? as %3F and # as %23."))
        url = re.sub("^webcals?:", "https:", url)
        if known.kind == "calendar" and not known.digest:  # Only a document has a digest.
            return await self._see_caldav(_server_at(url), known, look)
        headers = {}
        if not _is_stale(known, look):
            headers = {"If-None-Match": known.etag, "If-Modified-Since": known.modified}
        sent = {name: value for name, value in headers.items() if value}
        response, body = await self.web.request("GET", url, sent)
        if sent and response.status_code == 304:
            return known, None
        if not known.kind and await self._is_caldav(url, response.status_code, body):
            return await self._see_caldav(_server_at(url), known, look)
        self.web.require_success(response)
        header = response.headers.get
        known = replace(known, etag=header("etag"), modified=header("last-modified"))
        document = Document(body, self.web.reached(response), header("content-type", ""))
        return await parse(_read, document, known, look)

    async def _is_caldav(self, url: str, status: int, body: bytes) -> bool:
        """A CalDAV server answers a plain request with a refusal, or with a page about itself."""
        is_page = status == 200 and kind_of(Document(body)) == "page"
        if not (urlsplit(url).password and (is_page or status in (400, 403, 404, 405, 501))):
            return False
        caldav = await parse(import_module, "wakeful.watches.caldav")
        return bool(await caldav.has_calendars(self.web, _server_at(url)))


def _server_at(url: str) -> CalendarServer:
    parts = urlsplit(url)
    user, password = unquote(parts.username or ""), unquote(parts.password or "")
    return CalendarServer(url=url, user=user, password=password)


def _account(table: str, name: str, accounts: Mapping[str, T]) -> T:
    if name not in accounts:
        sentence = _("The config has no [{table}.{name}]. A person adds it there.")
        raise Unreadable(sentence.format(table=table, name=name))
    return accounts[name]


def _check_path(path: Path, look: Look) -> None:
    real = path.resolve()
    if any(real.is_relative_to(hidden.resolve()) for hidden in look.hidden) and not any(
        real.is_relative_to(hidden.resolve() / "workspace") for hidden in look.hidden
    ):
        raise Unreadable(_("It is one of wakeful's own files."))
    folder = look.written_by_model
    if folder and path.is_relative_to(folder) and not real.is_relative_to(Path(folder).resolve()):
        raise Unreadable(_("It is a link out of a folder that the job's model may change."))


def _read_mail(box: Mailbox, look: Look) -> Reading:
    from wakeful.watches import mail

    return mail.read(box, look)


def _document_at(path: Path, kind: Kind | None, look: Look) -> Document | None:
    """None for what is watched as files: a folder, a pattern, or a file of any other kind."""
    if kind == "folder" or not (kind or path.is_file()):
        return None
    try:
        if path.exists() and not path.is_file():
            raise Unreadable(_("It is no longer a file."))
        with path.open("rb") as file:
            head = file.read(HEAD_BYTES)
            if not kind and path.suffix.lower() == ".ics" and kind_of(Document(head)) != "calendar":
                raise Unreadable(_("It is not a calendar.") if head else _("It is empty."))
            if not (kind or look.select or kind_of(Document(head)) != "page"):
                return None
            body = head + file.read(MAX_BYTES)
    except OSError as error:
        raise Unreadable(f"{error.strerror}.") from None
    if len(body) > MAX_BYTES:
        raise too_large()
    return Document(body)


def _read(document: Document, known: Source, look: Look) -> Seen:
    digest = blake2b(document.body, digest_size=12).hexdigest()
    if digest == known.digest and not _is_stale(known, look):
        return known, None
    kind = known.kind or kind_of(document)
    reading = read_document(kind, document, look)
    if kind == "page" and reading.state == known.state:
        return known, None  # Or a token that is new each time would have it stored each time.
    return replace(known, kind=kind, digest=digest), reading


def _is_stale(known: Source, look: Look) -> bool:
    return bool(known.stale_at and (look.horizon > known.stale_at or look.tz != known.tz))


def _bounded(item: Item, source: str) -> Item:
    def cut(text: str, limit: int = MAX_ITEM_CHARS) -> str:
        text = re.sub("[\0\ud800-\udfff]", "\ufffd", text)  # No store takes these.
        if len(text) <= limit:
            return text
        return text[:limit] + _(" [… cut after {count:,} characters]").format(count=limit)

    return replace(
        item,
        source=shown(source),
        title=cut(item.title, MAX_TITLE_CHARS),
        text=cut(item.text),
        attachments=tuple(cut(name, MAX_TITLE_CHARS) for name in item.attachments[:MOST_ATTACHED]),
        **{key: cut(text) for key in _OPTIONAL_TEXTS if (text := getattr(item, key))},
    )


def _sight(reading: Reading, items: list[Item], keys: list[str]) -> Sight:
    sample = ""
    if items:
        item = items[0] if items[0].kind == "calendar" else items[-1]
        sample = " ".join((item.text if item.kind == "page" else item.title).split())
    sample, title = text_without(keys, sample), text_without(keys, reading.title)
    if len(sample) > SAMPLE_CHARS:
        sample = f"{sample[:SAMPLE_CHARS]}…"
    count = len(items) if reading.total is None else reading.total
    feeds = tuple(text_without(keys, feed) for feed in reading.feeds[:3])
    return Sight(title[:SAMPLE_CHARS], count, sample, feeds)
