"""Fits a title and a text to a service: what is sent for them, and where a long text breaks.

Apprise can split too, but it does not count our escapes, UTF-16 or JSON, or break Chinese text.
"""

import json
import re
import unicodedata
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from wakeful.channels.failure import SendFailed
from wakeful.channels.markup import PLAIN, CodeBlock, literally, with_plain_fences
from wakeful.language import _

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
    markdown: bool = False
    """Whether `escape` draws Markdown. Each part is then valid Markdown by itself."""

    def drawing(self, draw: Callable[[str], str] | None = None) -> "Layout":
        """The same layout for Markdown, which is drawn as plain text unless `draw` is given."""
        draw = draw or (lambda text: self.escape(PLAIN.render(text)))
        return replace(self, escape=draw, markdown=True)

    def render(self, title: str, part: str) -> tuple[str, str]:
        """The title field and the body, as they go to the service."""
        title = self._shortened(title)
        if not part.strip():
            part = self._literally(title) or "(empty)"
        elif title and not self.title_limit:
            part = self._literally(title) + self._gap + part
        field = self.escape(title) if self.title_limit and not self.markdown else title
        return field if self.title_limit else "", self.escape(_printable(part))

    def fits(self, title: str, part: str) -> bool:
        body = self.render(title, part)[1]
        return self.size(body) <= self.limit and not 0 < self.lines <= body.rstrip().count("\n")

    def split(self, title: str, text: str, footer: str = "") -> list[str]:
        """A title that has to be shortened is also given whole, at the top of the text."""
        if footer:
            text = with_plain_fences(text)[0] if self.markdown else text
            text = f"{text}\n\n{self._literally(footer)}" if text else self._literally(footer)
        if self._shortened(title) != _one_line(title):
            text = self._literally(title) + self._gap + text
        if len(text) <= self.limit and self.fits(title, text):
            return [text]
        text, blocks = with_plain_fences(text) if self.markdown else (text, [])
        # The numbers take room too, and how much depends on how many parts there are.
        # Markdown grows as it is drawn, and is slow to split a second time.
        most = 10 ** len(str(len(text) // self.limit * (3 if self.markdown else 1))) - 1
        while len(pieces := self._pieces(title, text, blocks, self._number(most, most))) > most:
            most = 10 ** len(str(len(pieces))) - 1
        if len(pieces) == 1:
            return pieces
        return [self._number(n, len(pieces)) + piece for n, piece in enumerate(pieces, 1)]

    @property
    def _gap(self) -> str:
        """What ends a line of ours. In Markdown the next line could otherwise join it."""
        return "\n\n" if self.markdown else "\n"

    def _literally(self, text: str) -> str:
        return literally(text) if self.markdown else text

    def _number(self, part: int, parts: int) -> str:
        return f"({part}/{parts})" + (" " if self.lines and not self.markdown else self._gap)

    def _pieces(self, title: str, text: str, blocks: list[CodeBlock], number: str) -> list[str]:
        def piece(start: int, head: str) -> str:
            return _made_whole(head, start, blocks) if self.markdown else head

        def fits(start: int, head: str) -> bool:
            return self.fits(title, number + piece(start, head))

        pieces, start, guess = [], 0, self.limit
        while start < len(text):
            window = text[start : start + self.limit + 1]
            if self.markdown:
                head, guess = _rough_head(window, partial(fits, start), guess)
                guess = min(guess + guess // 8 + 1, self.limit)
            else:
                head = _head(window, partial(fits, start))
            if not head:
                raise SendFailed(
                    _("The service's size limit leaves no room for text."), permanent=True
                )
            pieces.append(piece(start, head))
            start += len(head)
            if (block := _block_at(start, blocks)) and start == block.end:  # The piece closed it.
                start += len(block.fence) + 1
        return [each for each in pieces if each] or [""]

    def _shortened(self, title: str) -> str:
        title, room = _one_line(title), min(self.title_limit or self.limit, self.limit // 4)
        if self.size(self.escape(title[: room + 1])) <= room:
            return title
        return _head(title[:room], lambda head: self.size(self.escape(head + "…")) <= room) + "…"


def _made_whole(head: str, start: int, blocks: list[CodeBlock]) -> str:
    """Opens again the code block in which a piece starts, and closes the one in which it ends."""
    opening, closing = _block_at(start, blocks), _block_at(start + len(head), blocks)
    head = f"{opening.fence}\n{head}" if opening else head.lstrip()
    return head.removesuffix("\n") + f"\n{closing.fence}" if closing else head


def _block_at(at: int, blocks: list[CodeBlock]) -> CodeBlock | None:
    found = bisect_left(blocks, at, key=lambda block: block.start)
    return blocks[found - 1] if found and at <= blocks[found - 1].end else None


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


def _rough_head(text: str, fits: Callable[[str], bool], most: int) -> tuple[str, int]:
    """Like `_head`, in few tries, since drawing is slow. Also gives the bound that worked."""
    while most:
        head = text if len(text) <= most else text[: _break_before(text, most)]
        if fits(head):
            return head, most
        most = len(head) * 3 // 4
    return "", 0


def _break_before(text: str, end: int) -> int:
    for pattern in _BREAKS:
        if found := list(re.compile(pattern).finditer(text, end // 2, end)):
            return found[-1].end()
    return next((at for at in range(end, end // 2, -1) if not _inside_character(text, at)), end)


def _inside_character(text: str, at: int) -> bool:
    """Whether a break here would part an accent from its letter, or an emoji from its rest."""
    return _JOINER in text[at - 1 : at + 1] or unicodedata.category(text[at]) in ("Mn", "Me", "Sk")
