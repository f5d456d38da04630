"""Parses RSS, Atom and JSON Feed into one shape."""

import codecs
import io
import json
import re
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

import feedparser  # type: ignore[import-untyped]
from msgspec import Struct

from wakeful.language import _
from wakeful.watches.documents import feed_root
from wakeful.watches.reading import Document, Unreadable

MAX_ENTRIES = 10_000
MAX_TAGS = 500_000
"""The time that parsing takes goes with this, more than with the size."""

_CDATA = r"<!\[CDATA\[(?s:.*?)(?:\]\]>|\Z)"
_BOMS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (b"<\0\0\0", "utf-32-le"),
    (b"\0\0\0<", "utf-32-be"),
    (b"<\0", "utf-16-le"),
    (b"\0<", "utf-16-be"),
)
_SUPERSETS = {"gb2312": "gb18030", "gbk": "gb18030", "iso8859-1": "cp1252", "big5": "cp950"}


class Text(Struct, frozen=True):
    value: str = ""
    is_html: bool = False


class Entry(Struct, frozen=True, kw_only=True):
    guid: str
    link: str
    enclosure: str
    title: Text
    body: Text
    published: datetime | None
    updated: datetime | None


class Feed(Struct, frozen=True):
    title: Text
    home: str
    entries: list[Entry]


def parse(document: Document) -> Feed:
    text = _decoded(document).lstrip("\ufeff \t\r\n")
    return _json_feed(text) if text.startswith("{") else _xml_feed(text)


def _decoded(document: Document) -> str:
    """Labels are often wrong, and text in another encoding is hardly ever valid UTF-8."""
    body = document.body
    for start, name in _BOMS:
        if body.startswith(start):
            return body.decode(name, "replace")
    labels = re.findall(r"<\?xml[^>]*encoding\s*=\s*[\"']([\w-]+)", body[:200].decode("latin-1"))
    labels += re.findall(r"(?i)charset=[\"']?([\w-]+)", document.content_type)
    names = []
    for label in labels:
        with suppress(LookupError, ValueError):
            name = codecs.lookup(label).name
            if b"<a>".decode(name) == "<a>":
                names.append(_SUPERSETS.get(name, name))
    # Seven-bit encodings, such as ISO-2022-JP, do pass for UTF-8.
    for name in names if body.isascii() else ("utf-8", *names):
        with suppress(ValueError):
            return body.decode(name)
    return body.decode(names[0] if names else "utf-8", "replace")


def _xml_feed(text: str) -> Feed:
    text = re.sub(r"(?:&#(?:[xX][0-9a-fA-F]+|[0-9]+);?)+", _valid_references, text)
    # feedparser would read `R&D` as `R&D;`, and `&copy=1` in a link as `©=1`.
    text = re.sub(rf"({_CDATA})|&(?!#?\w+;)", lambda found: found[1] or "&amp;", text)
    data = text.encode(errors="replace")
    if not (root := feed_root(data)):
        raise _not_a_feed()
    data = data[root.start(1) - 1 :]  # Entities can only be declared in what this leaves out.
    _require_whole(data, root[1])
    # Given bytes rather than a stream, feedparser would try them as the name of a file.
    parsed = feedparser.parse(io.BytesIO(data), sanitize_html=False, resolve_relative_uris=False)
    entries = [_xml_entry(entry) for entry in parsed.entries]
    return Feed(_xml_text(parsed.feed, "title"), _string(parsed.feed, "link"), entries)


def _valid_references(run: re.Match[str]) -> str:
    """feedparser fails on a number that is no character, such as half of an emoji."""
    numbers = [
        int(digits.lstrip("0")[:8] or "0", 16 if x else 10)
        for x, digits in re.findall(r"#([xX]?)(\w+)", run[0])
    ]
    if all(number < 0xD800 for number in numbers) and len(run[0]) < 1000:
        return run[0]
    text = "".join(chr(number) if number <= 0x10FFFF else "\ufffd" for number in numbers)
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return "".join(f"&#{ord(character)};" for character in text)


def _require_whole(data: bytes, root: bytes) -> None:
    """Half an entry would pass for a new one, and a first look at half a feed leaves a backlog."""
    markup = re.sub(_CDATA.encode(), b"", data)
    if not (
        re.search(rb"(?i)</%b\s*(?:>|\Z)" % re.escape(root), data) or re.match(rb"[^>]*/>", data)
    ):
        raise Unreadable(_("The feed stops before its end."))
    if markup.count(b"<") > MAX_TAGS:
        sentence = _("The feed has more than the limit of {count:,} XML tags.")
        raise Unreadable(sentence.format(count=MAX_TAGS))
    _require_few(len(re.findall(rb"<(?:item|entry)[\s>/]", markup)))


def _xml_entry(entry: Any) -> Entry:
    guid, link = _string(entry, "id"), _string(entry, "link")
    if entry.get("guidislink") and link == guid and "://" not in link:
        link = ""  # feedparser takes any guid for a link.
    enclosures = [each for each in entry.get("links", ()) if each.get("rel") == "enclosure"]
    bodies = [
        Text(each["value"], "html" in each["type"])
        for each in entry.get("content", ())
        if re.search("^text/|html", each.get("type", "")) and each.get("value")
    ]
    return Entry(
        guid=guid,
        link=_string(entry, "feedburner_origlink") or link,
        enclosure=_string(enclosures[0], "href") if enclosures else "",
        title=_xml_text(entry, "title"),
        body=max([*bodies, _xml_text(entry, "summary")], key=lambda body: len(body.value)),
        published=_xml_date(entry, "published"),
        updated=_xml_date(entry, "updated"),
    )


def _xml_text(element: Any, name: str) -> Text:
    kind = element.get(f"{name}_detail", {}).get("type", "html")
    return Text(_string(element, name), "html" in kind)


def _xml_date(entry: Any, name: str) -> datetime | None:
    with suppress(TypeError, ValueError):
        year, month, day, hour, minute, second = dict(entry).get(f"{name}_parsed", [])[:6]
        return datetime(year, month, day, hour, minute, second, tzinfo=UTC)
    return None


def _json_feed(text: str) -> Feed:
    try:
        feed = json.loads(text, strict=False)
    except (ValueError, RecursionError):
        raise Unreadable(_("The feed is not valid JSON.")) from None
    if not isinstance(items := feed.get("items"), list):
        raise _not_a_feed()
    _require_few(len(items))
    entries = [_json_entry(item) for item in items if isinstance(item, dict)]
    return Feed(Text(_string(feed, "title")), _string(feed, "home_page_url"), entries)


def _json_entry(item: dict[str, Any]) -> Entry:
    plain, html = _string(item, "content_text"), _string(item, "content_html")
    return Entry(
        guid=_string(item, "id"),
        link=_string(item, "url") or _string(item, "external_url"),
        enclosure="",
        title=Text(_string(item, "title")),
        body=Text(html, True) if html and not plain else Text(plain or _string(item, "summary")),
        published=_json_date(_string(item, "date_published")),
        updated=_json_date(_string(item, "date_modified")),
    )


def _json_date(text: str) -> datetime | None:
    with suppress(ValueError, OverflowError):
        date = datetime.fromisoformat(text.upper())
        return date.replace(tzinfo=date.tzinfo or UTC, microsecond=0).astimezone(UTC)
    return None


def _string(fields: Any, name: str) -> str:
    value = fields.get(name)
    text = str(value) if isinstance(value, str | int | float) else ""
    return text.strip().encode(errors="replace").decode()


def _require_few(entries: int) -> None:
    if entries > MAX_ENTRIES:
        sentence = _("The feed has more than the limit of {count:,} entries.")
        raise Unreadable(sentence.format(count=MAX_ENTRIES))


def _not_a_feed() -> Unreadable:
    return Unreadable(_("It holds something other than a feed, such as an error page."))
