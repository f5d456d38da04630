"""Gets one message from its folder as an item, and leaves its large attachments on the server."""

from collections.abc import Iterator
from datetime import UTC, datetime
from email.message import Message
from imaplib import IMAP4
from itertools import islice
from typing import Any, NamedTuple

from wakeful.core.watches import Item
from wakeful.journal import log
from wakeful.language import _
from wakeful.watches.mail_server import Answer, Entry, Folder
from wakeful.watches.mail_text import MAX_PARTS, is_text, item_of, parse
from wakeful.watches.reading import Unreadable

WHOLE_BYTES = 128 << 10
"""A message up to this size is fetched whole, and a larger one part by part."""
TEXT_BYTES = 1 << 20


class Heading(NamedTuple):
    """The headers that name a message, and its size. Empty if the server cannot give them."""

    headers: bytes = b""
    size: int = 0


def headings(folder: Folder, entries: list[Entry]) -> list[Heading]:
    fields = ["RFC822.SIZE", "BODY.PEEK[HEADER.FIELDS (MESSAGE-ID DATE FROM SUBJECT)]"]
    answers = folder.fetch([entry.uid for entry in entries], fields)
    found = (answers.get(entry.uid, {}) for entry in entries)
    return [Heading(_body(answer), answer.get(b"RFC822.SIZE") or 0) for answer in found]


def download(folder: Folder, entry: Entry, heading: Heading, tz: str) -> Item:
    """A message that cannot be read is still an item, with its sender and subject."""
    arrived = datetime.fromtimestamp(entry.arrived, UTC)
    try:
        if got := _Download(folder, entry.uid, heading.size).message():
            message, whole = got
            note = "" if whole else _("[Only the start of this message was read.]")
            return item_of(message, arrived, tz, note)
    except (Unreadable, OSError, IMAP4.error):
        raise
    except Exception:
        log.debug("A mail message could not be read", exc_info=True)
    note = _("[The text of this message could not be read. Open it in your mail program.]")
    return item_of(parse(heading.headers), arrived, tz, note)


class _Download:
    def __init__(self, folder: Folder, uid: int, size: int) -> None:
        self._folder, self._uid, self._size = folder, uid, size
        self._whole = True

    def message(self) -> tuple[Message, bool] | None:
        """The message, and whether it has all of its text and the headers of all its parts."""
        limit = TEXT_BYTES
        if self._size > WHOLE_BYTES:
            answer = self._ask("BODYSTRUCTURE", "BODY.PEEK[HEADER]")
            structure, message = answer.get(b"BODYSTRUCTURE"), parse(_body(answer))
            if structure and not structure.is_multipart and not is_text(message):
                return message, True
            if structure and structure.is_multipart and self._fill(message, structure):
                return message, self._whole
            limit = TEXT_BYTES if structure and not structure.is_multipart else WHOLE_BYTES
        content = self._start_of("", limit)
        return (parse(content), self._whole) if content else None

    def _fill(self, message: Message, structure: Any) -> bool:
        """Gives the message its parts, with content only in those that are text."""
        sections = list(islice(_sections(structure), MAX_PARTS + 1))
        self._whole, sections = len(sections) <= MAX_PARTS, sections[:MAX_PARTS]
        answer = self._ask(*(f"BODY.PEEK[{section}.MIME]" for section in sections))
        parts, room = {"": message}, TEXT_BYTES
        message.set_payload([])
        for section in sections:
            if not (headers := answer.get(f"BODY[{section}.MIME]".encode())):
                return False
            parts[section] = part = parse(headers)
            if part.get_content_maintype() == "multipart":
                part.set_payload([])
            elif is_text(part):
                content = self._start_of(section, room)
                part.set_payload(content.decode("ascii", "surrogateescape"))
                room -= len(content)
            parts[section.rpartition(".")[0]].attach(part)
        return True

    def _start_of(self, section: str, limit: int) -> bytes:
        answer = self._ask(f"BODY.PEEK[{section}]<0.{limit + 1}>")
        content = _body(answer)
        self._whole &= bool(answer) and len(content) <= limit
        if len(content) <= limit:
            return content
        end = content.rfind(b"\n", limit // 2, limit)  # Part of a line of base64 does not decode.
        return content[: end if end > 0 else limit]

    def _ask(self, *fields: str) -> Answer:
        return self._folder.fetch([self._uid], fields).get(self._uid, {})


def _sections(structure: Any, prefix: str = "") -> Iterator[str]:
    for number, part in enumerate(structure[0] if structure.is_multipart else (), 1):
        yield f"{prefix}{number}"
        yield from _sections(part, f"{prefix}{number}.")


def _body(answer: Answer) -> bytes:
    """Servers differ in how they spell the section that was asked for."""
    return next((value or b"" for key, value in answer.items() if key.startswith(b"BODY[")), b"")
