"""An HTML page as the text that a reader would see, and where its links lead."""

import re
from contextlib import suppress
from html.parser import HTMLParser
from urllib.parse import urljoin


def page_text(html: str, url: str) -> str:
    page = _Page(url)
    page.feed(html)
    page.close()
    lines = (line.rstrip() for line in "".join(page.pieces).splitlines())
    return "\n".join(line for line in lines if line)


class _Page(HTMLParser):
    UNSEEN = frozenset(("script", "style", "svg", "template"))
    LINES = re.compile(r"p|br|div|h[1-6]|li|tr|d[dt]|pre|title|section|article|blockquote|table")

    def __init__(self, url: str) -> None:
        super().__init__()
        self.pieces = ["\n"]
        self._url = url
        self._unseen: str | None = None
        self._link = ""
        self._verbatim = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag in self.UNSEEN:
            self._unseen = self._unseen or tag
        elif tag == "a":
            self._link = dict(attrs).get("href") or ""
        elif tag in ("td", "th"):
            self.pieces.append("| " if self.pieces[-1].endswith("\n") else " | ")
        elif self.LINES.fullmatch(tag):
            self.pieces.append("\n")
            self._verbatim |= tag == "pre"

    def handle_endtag(self, tag: str) -> None:
        if tag == self._unseen:
            self._unseen = None
        elif tag == "a" and self._link and not self._link.startswith(("#", "javascript:", "data:")):
            with suppress(ValueError):
                self.handle_data(f" ({urljoin(self._url, self._link)})")
            self._link = ""
        elif self.LINES.fullmatch(tag):
            self.pieces.append("\n")
            self._verbatim &= tag != "pre"

    def handle_data(self, data: str) -> None:
        if not self._verbatim:
            data = re.sub(r"\s+", " ", data)
            data = data.lstrip() if self.pieces[-1][-1].isspace() else data
        if data and not self._unseen:
            self.pieces.append(data)
