"""Fits a title and a text to a service: what is sent for them, and where a long text breaks.

Apprise can split too, but it does not count our escapes, UTF-16 or JSON, or break Chinese text.
"""

import json
import re
import unicodedata
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass

from wakeful.channels.failure import SendFailed

_BREAKS = (r"\n\s*\n", r"\n", r"[ \t]|[。！？；]", r"[，、]")
"""Best first. Chinese has no spaces, so its punctuation ends a word."""
_CONTROLS = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\ud800-\udfff]")
_JOINER = "\u200d"


def utf8_bytes(text: str) -> int:
    return len(text.encode())


def utf16_units(text: str) -> int:
    """Characters as JavaScript counts them, where most emoji are two."""
    return len(text.encode("utf-16-le")) // 2


def json_bytes(text: str) -> int:
    """For a service that limits the request, where a quote or a line break takes two bytes."""
    return utf8_bytes(json.dumps(text, ensure_ascii=False))


@dataclass(frozen=True)
class Layout:
    limit: int
    """The most that one message may measure, after escaping."""
    size: Callable[[str], int] = utf16_units
    escape: Callable[[str], str] = str
    title_limit: int = 0
    """The size of the service's own title field. With none, the title is the first line."""
    lines: int = 0
    """The most lines that the service shows, if it limits them."""

    def render(self, title: str, part: str) -> tuple[str, str]:
        """The title field and the body, as they go to the service."""
        title = self._shortened(title)
        if not part.strip():
            part = title or "(empty)"
        elif title and not self.title_limit:
            part = f"{title}\n{part}"
        return self.escape(title) if self.title_limit else "", self.escape(_printable(part))

    def fits(self, title: str, part: str) -> bool:
        body = self.render(title, part)[1]
        return self.size(body) <= self.limit and not 0 < self.lines <= body.rstrip().count("\n")

    def split(self, title: str, text: str) -> list[str]:
        """A title that has to be shortened is also given whole, at the top of the text."""
        if self._shortened(title) != _one_line(title):
            text = f"{title}\n{text}"
        if self.fits(title, text):
            return [text]
        # The numbers take room too, and how much depends on how many parts there are.
        most = 9
        while len(pieces := self._pieces(title, text, self._number(most, most))) > most:
            most = 10 ** len(str(len(pieces))) - 1
        return [self._number(n, len(pieces)) + piece for n, piece in enumerate(pieces, 1)]

    def _number(self, part: int, parts: int) -> str:
        return f"({part}/{parts})" + (" " if self.lines else "\n")

    def _pieces(self, title: str, text: str, number: str) -> list[str]:
        pieces, start = [], 0
        while start < len(text):
            window = text[start : start + self.limit + 1]
            piece = _head(window, lambda head: self.fits(title, number + head))
            if not piece:
                raise SendFailed("The service has no room for any text.", permanent=True)
            pieces.append(piece)
            start += len(piece)
        return pieces

    def _shortened(self, title: str) -> str:
        title, room = _one_line(title), min(self.title_limit or self.limit, self.limit // 4)
        if self.size(self.escape(title[: room + 1])) <= room:
            return title
        return _head(title[:room], lambda head: self.size(self.escape(head + "…")) <= room) + "…"


def _printable(text: str) -> str:
    return _CONTROLS.sub("\ufffd", text)


def _one_line(title: str) -> str:
    return _printable(" ".join(title.split()))


def _head(text: str, fits: Callable[[str], bool]) -> str:
    """The start of `text` that fits, up to the best break in its second half."""
    if fits(text):
        return text
    end = bisect_left(range(1, len(text)), True, key=lambda length: not fits(text[:length]))
    # Escaping depends on what follows, so a shorter head is not certain to fit too.
    while end and not fits(head := text[: _break_before(text, end)]):
        end = len(head) - 1
    return head if end else ""


def _break_before(text: str, end: int) -> int:
    for pattern in _BREAKS:
        if found := list(re.compile(pattern).finditer(text, end // 2, end)):
            return found[-1].end()
    return next((at for at in range(end, end // 2, -1) if not _inside_character(text, at)), end)


def _inside_character(text: str, at: int) -> bool:
    """Whether a break here would part an accent from its letter, or an emoji from its rest."""
    return _JOINER in text[at - 1 : at + 1] or unicodedata.category(text[at]) in ("Mn", "Me", "Sk")
