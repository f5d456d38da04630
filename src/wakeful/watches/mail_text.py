"""Reads the headers, text and names of attachments of a mail message, as senders write them."""

import binascii
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from email import message_from_bytes
from email.message import Message
from email.policy import Compat32
from email.utils import parsedate_to_datetime
from typing import cast
from zoneinfo import ZoneInfo

import webencodings

from wakeful.core.watches import Item
from wakeful.language import _
from wakeful.shell.page import page_text

MAX_HEADER_CHARS = 4000
MAX_NAME_CHARS = 300
MAX_PARTS = 100

_WORD = re.compile(rb"=\?([\w.:-]+)(?:\*[\w-]*)?\?([bq])\?([^?]*)\?=", re.IGNORECASE)
_LABELS = {"cp936": "gbk", "euc-cn": "gbk", "cp950": "big5", "us-ascii": "", "ascii": ""}
_CODECS = {"gbk": "gb18030", "big5hkscs": "cp950"}
"""What senders mean by a label. Mail that says gb2312 has any character of GB18030."""


class _Verbatim(Compat32):
    """Leaves headers as they came. The standard policies lose the bytes that they cannot decode."""

    def header_fetch_parse(self, name: str, value: str) -> str:
        return re.sub(r"\r?\n", "", value[:MAX_HEADER_CHARS])


def parse(content: bytes) -> Message:
    return message_from_bytes(content, policy=_Verbatim())


def item_of(message: Message, arrived: datetime, tz: str, note: str = "") -> Item:
    """`note` follows the text, and says what is missing from it."""
    charset = next(filter(None, message.get_charsets()), "")
    sender = _header(message.get("from", ""), charset)
    identity = _header(message.get("message-id", ""), "").strip("<>")
    return Item(
        kind="mail",
        status="new",
        title=_header(message.get("subject", ""), charset) or _("(no subject)"),
        sender=re.sub(r'^"(.*)" ?(<[^<>]*>)$', r"\1 \2", sender).strip() or None,
        date=_date(message, arrived, tz),
        text=f"{_text(message)}\n\n{note}".strip(),
        attachments=tuple(_attachments(message, charset))[:MAX_PARTS],
        story=f"mid:{identity}" if identity else None,
    )


def is_text(part: Message) -> bool:
    """Whether a part without parts of its own is read as the message's text."""
    readable = part.get_content_type() in ("text/plain", "text/html")
    broken = part.get_content_maintype() == "multipart"
    attached = part.get_content_disposition() == "attachment" or _file_name(part, "")
    return (readable or broken) and not attached


def _parts(part: Message) -> list[Message]:
    """A message that is attached counts as one part."""
    has_parts = part.is_multipart() and part.get_content_maintype() == "multipart"
    return cast(list[Message], part.get_payload()) if has_parts else []


def _text(part: Message) -> str:
    if parts := _parts(part):
        if part.get_content_subtype() != "alternative":
            return "\n\n".join(filter(None, map(_text, parts)))
        plain_first = sorted(parts, key=lambda each: each.get_content_type() != "text/plain")
        return next(filter(None, map(_text, plain_first)), "")
    if not is_text(part):
        return ""
    content = cast(bytes | None, part.get_payload(decode=True)) or b""
    charset = part.get_content_charset("")
    if part.get_content_subtype() == "html":
        if not charset and (meta := re.search(rb"(?i)charset=[\"']?([\w-]+)", content[:2000])):
            charset = meta[1].decode()
        text = page_text(_decode(content, charset), "")
    else:
        text = _decode(content, charset)
    lines = (line.rstrip() for line in _visible(text).splitlines())
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip()


def _attachments(part: Message, charset: str, *, related: bool = False) -> Iterator[str]:
    if parts := _parts(part):
        for each in parts:
            yield from _attachments(each, charset, related=part.get_content_subtype() == "related")
        return
    shown = related and part.get_content_maintype() == "image"
    if not is_text(part) and (not shown or part.get_content_disposition() == "attachment"):
        name = _file_name(part, charset) or _header(part.get_content_type(), "")
        yield name[:MAX_NAME_CHARS]


def _file_name(part: Message, charset: str) -> str:
    name = part.get_param("filename", "", "content-disposition") or part.get_param("name", "")
    if isinstance(name, tuple):
        return _line(_decode(name[2].encode("latin-1", "surrogateescape"), name[0] or charset))
    return _header(name, charset)


def _date(message: Message, arrived: datetime, tz: str) -> str:
    with suppress(ValueError, OverflowError):
        sent = parsedate_to_datetime(message.get("date", ""))
        return sent.replace(tzinfo=sent.tzinfo or UTC).astimezone(ZoneInfo(tz)).isoformat()
    return arrived.astimezone(ZoneInfo(tz)).isoformat()


def _header(value: str, charset: str) -> str:
    """`charset` is the body's, for bytes outside encoded words."""
    pieces = _WORD.split(value.encode(errors="surrogateescape"))
    runs = [(charset, pieces[0])]
    for at in range(1, len(pieces), 4):
        label, encoding, word, between = pieces[at : at + 4]
        if encoding in b"qQ":
            word = binascii.a2b_qp(word, header=True)
        else:
            with suppress(binascii.Error):
                word = binascii.a2b_base64(word + b"==")
        if at > 1 and runs[-1][0] == label.decode().lower():
            word = runs.pop()[1] + word  # Senders split a character between two words.
        runs.append((label.decode().lower(), word))
        if between.strip():
            runs.append((charset, between))
    return _line("".join(_decode(content, label) for label, content in runs))


def _decode(content: bytes, label: str) -> str:
    """Chinese mail often has no label or a wrong one, so the bytes can overrule it."""
    known = webencodings.lookup(_LABELS.get(label.lower(), label)) if label.isascii() else None
    codec = known.codec_info.name if known else ""
    codec = "" if codec in ("replacement", "x-user-defined") else _CODECS.get(codec, codec)
    if content.isascii():
        return content.decode(codec or "ascii", "replace")
    text = content.decode(errors="replace")
    wide = len(re.findall("[\u0800-\ufffc]", text))
    faults = text.count("\ufffd")
    if codec in ("", "utf-8"):
        if faults <= wide or not faults:
            return text
        codec = "gb18030" if re.search(rb"[\x81-\xfe]{4}", content) else codec or "cp1252"
    elif not faults and (wide or codec not in _CODECS.values()):
        return text  # A few Chinese characters can pass for UTF-8, but not for its wide ones.
    return content.decode(codec, "replace")


def _visible(text: str) -> str:
    """Without control characters, and those with which newsletters pad their previews."""
    return re.sub("[\0-\x08\x0e-\x1f\x7f\xad\u034f\u200b\ufeff]|(?<!\\w)\u200c", "", text)


def _line(text: str) -> str:
    return " ".join(_visible(text).split())
