"""Tells from its content whether a document is a calendar, a feed or a page, and has it read."""

import re
from importlib import import_module

from wakeful.core.watches import Kind
from wakeful.watches.reading import Document, Look, Reading

HEAD_BYTES = 4096
_FIRST_ELEMENT = rb"(?s)(?:\s|<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^>\[]*(?:\[.*?\])?\s*>)*+<([\w:.-]+)"


def kind_of(document: Document) -> Kind:
    """Servers often give the wrong type, so only the content counts."""
    head = document.body[:HEAD_BYTES].replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xfe\xff \t\r\n")
    if head.upper().startswith(b"BEGIN:VCALENDAR"):
        return "calendar"
    if head.startswith(b"{"):
        return "feed" if re.search(rb'"https?:[\\/]+jsonfeed\.org', document.body) else "page"
    return "feed" if feed_root(head) else "page"


def feed_root(xml: bytes) -> re.Match[bytes] | None:
    """The first element, if it is a feed's. Group 1 is its name."""
    root = re.match(_FIRST_ELEMENT, xml)
    return root if root and re.fullmatch(rb"(?i)(\w.*:)?(rss|feed|rdf)", root[1]) else None


def read_document(kind: Kind, document: Document, look: Look) -> Reading:
    reading: Reading = import_module(f"wakeful.watches.{kind}").read(document, look)
    return reading
