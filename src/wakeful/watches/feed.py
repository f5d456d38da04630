"""Finds the new entries of a feed."""

import re
from collections import Counter
from collections.abc import Set
from contextlib import suppress
from zoneinfo import ZoneInfo

from msgspec import Struct, json

from wakeful.core.watches import Item
from wakeful.errors import Refused
from wakeful.language import _
from wakeful.shell.page import page_text
from wakeful.watches.feed_formats import Entry, Text, parse
from wakeful.watches.links import canonical, web_link
from wakeful.watches.marks import mark
from wakeful.watches.reading import Document, Look, Reading

LEAST_ROOM = 8_000
"""How many marks are kept. An entry has up to four, so that is the latest 2,000 entries."""
TITLE_CHARS = 80
"""How much of its text stands in for the title of an entry that has none."""


class _State(Struct):
    marks: list[str] = []
    """Those that have been out of the feed for longest come first."""
    room: int = LEAST_ROOM
    """Twice what the feed has needed at most, so that a short answer pushes nothing out."""


class _Identity(Struct, frozen=True):
    """The marks of an entry, from the one that survives any edit to the one that survives none."""

    name: str
    """Of its guid, or else its link, or else its heading."""
    aliases: tuple[str, ...]
    """Any of these shows that the name still stands for the same entry."""
    heading: str
    content: str
    link: str
    """Canonical."""
    dated: bool


def read(document: Document, look: Look) -> Reading:
    feed = parse(document)
    state = json.decode(look.state, type=_State) if look.state else _State()
    # The query of a private feed's address may hold its token.
    base = (document.url or web_link(feed.home) or "").partition("?")[0]
    entries = {_identity(entry, base): entry for entry in _oldest_first(feed.entries)}
    links = Counter(each.link for each in entries)
    links.update(["", canonical(web_link(feed.home, base) or "")])
    own_links = {link for link, count in links.items() if count == 1}
    new, marks = _sift(list(entries), set(state.marks), own_links)
    items = [
        _item(entries[each], base, each.link if each.link in own_links else None, look.tz)
        for each in new
    ]
    return Reading(
        items=items,
        state=json.encode(_remembering(state, marks)).decode(),
        title=_line(feed.title),
    )


def _oldest_first(entries: list[Entry]) -> list[Entry]:
    """Without dates to go by, a feed is taken to put its newest entry first."""
    entries = [
        entry
        for entry in reversed(entries)
        if entry.title.value or entry.body.value or entry.link or entry.enclosure or entry.guid
    ]
    dated = [(date, entry) for entry in entries if (date := entry.published or entry.updated)]
    if len(dated) < len(entries):
        return entries
    return [entry for _date, entry in sorted(dated, key=lambda pair: pair[0])]


def _identity(entry: Entry, base: str) -> _Identity:
    link = canonical(web_link(entry.link or entry.enclosure, base) or entry.link)
    title, date = entry.title.value, entry.published.isoformat() if entry.published else ""
    # Addresses in the text are left out, since their tracking changes.
    content = mark(link, title, date, re.sub(r"\?[^\s\"'<>]*", "", entry.body.value))
    aliases: tuple[str, ...] = ()
    if entry.guid:
        name = mark("guid", canonical(entry.guid))
    elif link:
        name = mark("link", link)
        aliases = (mark(name, "title", title), mark(name, "date", date))
    else:
        name = mark("heading", title, date) if title or date else content
    heading = mark(name, link, title, date)
    return _Identity(name, aliases or (name,), heading, content, link, bool(date))


def _sift(
    entries: list[_Identity], seen: Set[str], own_links: Set[str]
) -> tuple[list[_Identity], list[str]]:
    """The new entries, and the marks to remember of them all."""
    uses = Counter(key for each in entries for key in (each.name, each.heading))
    new, marks = [], []
    for each in entries:
        keys = each.aliases
        # A feed that has once given one name to several entries may do so again.
        if uses[each.name] > 1 or mark("shared", each.name) in seen:
            marks.append(mark("shared", each.name))
            keys = (each.content if uses[each.heading] > 1 else each.heading,)
        elif each.dated and each.link in own_links and each.content in seen:
            marks += keys  # Only its guid has changed.
            keys = (each.content,)
        details = [each.heading, each.content]
        if any(key in seen for key in keys):
            marks += [*keys, *(key for key in details if key in seen)]
        else:
            marks += [*keys, *details]
            new.append(each)
    return new, marks


def _remembering(state: _State, marks: list[str]) -> _State:
    present = dict.fromkeys(marks)
    if present.keys() <= set(state.marks):
        return state
    room = max(state.room, 2 * len(present))
    return _State([*(key for key in state.marks if key not in present), *present][-room:], room)


def _item(entry: Entry, base: str, story: str | None, tz: str) -> Item:
    link = web_link(entry.link, base) or web_link(entry.enclosure, base)
    text = _plain(entry.body, link or base)
    opening = " ".join(text[: TITLE_CHARS * 10].split())
    if len(opening) > TITLE_CHARS:
        opening = f"{opening[:TITLE_CHARS]}…"
    if date := entry.published or entry.updated:
        with suppress(OverflowError):
            date = date.astimezone(ZoneInfo(tz))
    return Item(
        kind="feed",
        status="new",
        title=_line(entry.title) or opening or link or _line(Text(entry.guid)),
        text=text,
        link=link,
        date=date.isoformat() if date else None,
        story=story if link else None,
    )


def _line(text: Text) -> str:
    return " ".join(_plain(text, "").split())


def _plain(text: Text, base: str) -> str:
    try:
        plain = page_text(text.value, base) if text.is_html else text.value
    except Refused as refusal:  # One entry may not hold back the rest.
        plain = _("The text could not be read. {reason}").format(reason=refusal)
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "", plain).strip()
