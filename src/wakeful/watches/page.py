"""Reads a page, JSON or plain text, and reports a change to it or to the selected part."""

import re
from contextlib import suppress
from hashlib import blake2b
from itertools import islice
from typing import Any, Literal
from urllib.parse import urlsplit

import msgspec
from msgspec import Struct

from wakeful.core.watches import Item, shown
from wakeful.errors import Refused
from wakeful.language import N_, _, joined
from wakeful.shell.charsets import text_of
from wakeful.shell.page import Page
from wakeful.watches import json_text
from wakeful.watches.changes import UNKNOWN, describe, lines_of
from wakeful.watches.reading import Document, Look, Reading, Unreadable

KEPT_CHARS = 100_000
MARKED_LINES = 20_000
MARK_BYTES = 4
MAX_FEEDS = 20

Form = Literal["html", "json", "text", "binary"]


class _Content(Struct):
    form: Form
    text: str
    title: str = ""
    feeds: tuple[str, ...] = ()
    markup: str = ""
    english: str = ""
    """What is hashed in place of a text in wakeful's own words, whose language can change."""


class _State(Struct, omit_defaults=True):
    form: Form
    digest: str
    """Of the whole text, so that a change anywhere is noticed."""
    text: str
    """Its start."""
    marks: bytes = b""
    """If that is not all of it, a short digest of each line, which shows where a change is."""
    markup: str = ""
    """A digest of markup that gave this text."""


def read(document: Document, look: Look) -> Reading:
    last = msgspec.json.decode(look.state, type=_State) if look.state else None
    try:
        content = _content(document, look.select, last)
    except Refused as error:
        raise Unreadable(str(error)) from None
    except RecursionError:
        raise Unreadable(_("Its JSON is nested too deeply.")) from None
    text, url = content.text, document.url
    title = content.title or urlsplit(url or "").hostname or ""
    state, items = look.state, []
    is_same = last and last.text == text and not last.marks
    digest = last.digest if last and is_same else _digest(content.english or text)
    if not (state and last and last.digest == digest):
        is_long = len(text) > KEPT_CHARS
        marks = b"".join(map(_mark, islice(lines_of(text), MARKED_LINES))) if is_long else b""
        kept = _State(content.form, digest, text[:KEPT_CHARS], marks, content.markup)
        state = msgspec.json.encode(kept).decode()
        item = Item(
            kind="page",
            status="changed" if last else "new",
            title=title,
            text=_change(last, text) if last else text,
            link=url if url and shown(url) == url else None,  # Else it may hold a key.
            before=last.text if last else None,
            after=text,
        )
        items = [item]
    return Reading(items=items, state=state, title=title, feeds=content.feeds[:MAX_FEEDS])


def _content(document: Document, select: str | None, last: _State | None) -> _Content:
    text = text_of(document.body, document.content_type)
    if text is not None and not text.strip():
        raise Unreadable(_("It is empty."))
    form, value = _form(text, document.content_type.partition(";")[0].lower(), select)
    if last and form != last.form and (last.form, form) != ("text", "json"):
        names = {"html": "HTML", "json": "JSON", "text": _("plain text"), "binary": _("a file")}
        sentence = _("It was {before} and is now {now}, which may be an error page.")
        raise Unreadable(sentence.format(before=names[last.form], now=names[form]))
    if form == "html":
        return _of_html(Page(value, document.url or ""), select, last)
    if form == "json":
        return _of_json(value, select)
    if select:
        raise Unreadable(_("It is not HTML or JSON, so no part of it can be selected."))
    if form == "text":
        return _Content(form, value)
    digest = blake2b(document.body, digest_size=6).hexdigest()
    sentence = N_("A file of {size:,} bytes ({digest})")
    values = {"size": len(document.body), "digest": digest}
    return _Content(form, _(sentence).format(**values), english=sentence.format(**values))


def _form(text: str | None, media_type: str, select: str | None) -> tuple[Form, Any]:
    """Servers often give the wrong type, so the content counts first."""
    if text is None:
        return "binary", None
    text = text.strip()
    if text[0] in "{[" or media_type.endswith("json"):
        with suppress(ValueError):
            return "json", json_text.parse(text)
    if text[0] == "<":
        is_xml = text.startswith("<?xml") or media_type.endswith("/xml")
        if select or not is_xml or re.search(r"(?i)<html\b", text[:2048]):
            return "html", text
        return "text", re.sub(r">\s*<(?!/)", ">\n<", text)  # XML has data in its attributes too.
    if media_type.endswith("json") and text[0] in "{[":
        raise Unreadable(_("Its JSON is not valid."))
    return "html" if "html" in media_type else "text", text


def _of_html(page: Page, select: str | None, last: _State | None) -> _Content:
    markup = "" if select else _hash(page.strip())
    if markup and last and markup == last.markup and not last.marks:
        return _Content("html", last.text, page.title, page.feeds, markup)
    parts = page.select(select) if select else [page.main_text()]
    if text := "\n".join(filter(None, parts)):
        return _Content("html", text, page.title, page.feeds, markup)
    if not select or not page.main_text():
        causes = [_("It has no text.") if not page.text() else _("It has only menus and the like.")]
    elif parts:
        causes = [_("What {selector} matches has no text.").format(selector=select)]
    else:
        causes = [_("Nothing on the page matches {selector}.").format(selector=select)]
    if page.has_scripts:
        causes.append(
            _(
                "Text that a page builds with JavaScript cannot be seen: "
                "if this one does, watch the JSON or the feed that it loads."
            )
        )
    raise Unreadable(joined(causes))


def _of_json(value: Any, select: str | None) -> _Content:
    if not (found := json_text.select(value, select or "")):
        raise Unreadable(_("Nothing in the JSON matches {selector}.").format(selector=select))
    if text := json_text.as_text(found).strip():
        return _Content("json", text)
    raise Unreadable(_("What {selector} matches has no text.").format(selector=select or "$"))


def _digest(text: str) -> str:
    """White space counts only between digits, where it parts two numbers."""
    parted = re.sub(r"(\d)\s+(?=\d)", "\\1\0", text)
    return _hash("".join(parted.split()))


def _hash(text: str) -> str:
    return blake2b(text.encode(), digest_size=12).hexdigest()


def _mark(line: str) -> bytes:
    return blake2b(line.encode(), digest_size=MARK_BYTES).digest()


def _change(last: _State, text: str) -> str:
    old, new = list(lines_of(last.text)), list(islice(lines_of(text), KEPT_CHARS))
    if not last.marks:
        return "\n".join(describe(old, new))
    known = {_mark(line): line for line in (*old, *new)}
    places = range(0, len(last.marks), MARK_BYTES)
    old = [known.get(last.marks[at : at + MARK_BYTES], UNKNOWN) for at in places]
    if len(old) < MARKED_LINES:
        return "\n".join(describe(old, new))
    # The old lines stop short of the page's end, so the new ones are cut at the same line.
    ends = (at + 1 for at, line in enumerate(new) if line == old[-1])
    end = min(ends, key=lambda end: abs(end - MARKED_LINES), default=MARKED_LINES)
    sentence = _("It is very long, so changes after its first {count:,} lines cannot be shown.")
    return "\n".join([*describe(old, new[:end]), sentence.format(count=MARKED_LINES)])
