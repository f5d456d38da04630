"""What `fetch` shows: a page's main text, a feed's entries or a calendar's events, in parts."""

import asyncio
from contextlib import suppress
from datetime import datetime, time, timedelta
from zoneinfo import ZoneInfo

from wakeful.core.watches import Item
from wakeful.errors import Refused
from wakeful.shell import web
from wakeful.shell.charsets import text_of
from wakeful.shell.page import Page
from wakeful.shell.requests import Permit, without_login
from wakeful.watches.documents import kind_of, read_document
from wakeful.watches.reading import MAX_BYTES, Document, Look, Unreadable

DAYS_AHEAD = 90
MAX_FEEDS = 3


async def fetch(url: str, permit: Permit, *, now: datetime, tz: str, start: int, room: int) -> str:
    """Up to `room` characters of the text at an address, from the character `start`."""
    if start < 0:
        raise Refused("start is a number of characters, from 0 up.")
    response, body = await web.download(url, permit, MAX_BYTES)
    reached = without_login(response.url)
    document = Document(body[:MAX_BYTES], reached, response.headers.get("content-type", ""))
    today = datetime.combine(now.astimezone(zone := ZoneInfo(tz)), time(), zone)
    look = Look(now=today, horizon=today + timedelta(days=DAYS_AHEAD), tz=tz)
    text = await asyncio.to_thread(_text, document, look, room)
    if response.is_error:
        status = f"{url} answered with status {response.status_code}."
        raise Refused(f"{status} {(text or '')[:500]}".strip())
    if text is None:
        kind = document.content_type or "no stated type"
        raise Refused(f"{reached} is not text ({kind}). Download it with a command.")
    if start and start >= len(text):
        raise Refused(f"It has only {len(text)} characters.")
    if (end := start + room) < len(text):
        return (
            f"{text[start:end]}\n[… cut at {end} of {len(text)} characters. Read on: start={end}]"
        )
    return text[start:] + (f"\n[… cut after {MAX_BYTES:,} bytes]" if len(body) > MAX_BYTES else "")


def _text(document: Document, look: Look, room: int) -> str | None:
    if (kind := kind_of(document)) != "page":
        with suppress(Unreadable):  # A broken one is shown as it is.
            reading = read_document(kind, document, look)
            if kind == "feed":
                heading, items = "Entries, newest first", reading.items[::-1]
            else:
                heading, items = f"Events in the {DAYS_AHEAD} days from today", reading.items
            return f"{reading.title}\n{heading}: {len(items)}\n{_listing(items, room)}".strip()
    text = text_of(document.body, document.content_type)
    if text is None or "html" not in document.content_type.lower():
        return text
    page = Page(text, document.url or "", links=True)
    title, text = page.title, page.main_text() or page.text()
    if not text and page.has_scripts:
        text = "[It has no text. It may be built by JavaScript, which fetch does not run.]"
    feeds = [f"Feed: {feed}" for feed in page.feeds[:MAX_FEEDS]]
    return "\n".join(["" if text.startswith(title) else title, *feeds, text]).strip()


def _listing(items: list[Item], room: int) -> str:
    """If they do not all fit, they come twice: shortened so that all can be seen, then whole."""
    whole = "\n".join(_entry(item, item.text) for item in items)
    if len(whole) <= room or not any(item.text for item in items):
        return whole
    spare = room * 9 // 10 - sum(len(_entry(item, "…")) for item in items)
    share = max(spare // len(items), 0)
    texts = (" ".join(item.text.split()) for item in items)
    starts = (text if len(text) <= share else f"{text[:share]}…" for text in texts)
    return "\n".join([*map(_entry, items, starts), "The same, with their whole texts:", whole])


def _entry(item: Item, text: str) -> str:
    when = " to ".join(filter(None, (item.date, item.end)))
    fields = (item.title, when, item.location, item.link, text)
    return "- " + "\n  ".join(line for field in fields if field for line in field.splitlines())
