"""Turns the body of a web page into text, as browsers do."""

import codecs
import re

import webencodings

HEAD_BYTES = 16_384

_IN_HEADER = re.compile(r"""(?i)charset\s*=\s*["']?([\w:.-]+)""")
_IN_MARKUP = re.compile(
    r"""(?is)<!--.*?(?:-->|\Z)|<(?:meta\s[^<>]*?charset|\?xml\s[^<>]*?encoding)\s*=["'\s]*([\w:.-]+)"""
)
_BINARY_STARTS = (b"%PDF-", b"\x89PNG", b"\xff\xd8\xff", b"GIF87a", b"GIF89a", b"PK\x03\x04")
_GB18030 = webencodings.Encoding("gb18030", codecs.lookup("gb18030"))


def text_of(body: bytes, content_type: str) -> str | None:
    """None for what is not text. A byte order mark counts first, then the header, then `<meta>`."""
    if body.startswith(_BINARY_STARTS):
        return None
    stated = _IN_HEADER.search(content_type)
    encoding = (stated and webencodings.lookup(stated[1])) or _declared(body) or webencodings.UTF8
    # A page that says gb2312 or gbk may hold any of GB 18030.
    text: str = webencodings.decode(body, _GB18030 if encoding.name == "gbk" else encoding)[0]
    return None if "\0" in text[:1024] else text


def _declared(body: bytes) -> webencodings.Encoding | None:
    head = body[:HEAD_BYTES].decode("latin-1")
    if head.lstrip().startswith("<"):
        for label in filter(None, _IN_MARKUP.findall(head)):
            # What could be read as ASCII is not UTF-16.
            if (encoding := webencodings.lookup(label)) and not encoding.name.startswith("utf-16"):
                return encoding
    return None
