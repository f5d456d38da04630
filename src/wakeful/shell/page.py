"""An HTML page as the text that a reader would see, and where its links lead."""

import re
from collections.abc import Container
from contextlib import suppress
from itertools import accumulate
from urllib.parse import urljoin

from selectolax.lexbor import LexborHTMLParser, LexborNode, SelectolaxError

from wakeful.errors import Refused
from wakeful.shell.page_parts import hidden_parts, surrounding_parts
from wakeful.text.translation import _

MAX_DEPTH = 5000
"""The parser's time grows with the square of the depth. Browsers stop at 512."""

_NESTING = re.compile(r"(?i)<(/?)(?:div|[uod]l|section|article|blockquote|center|table)[\s>]")
_UNSEEN = re.compile(r"head|title|script|style|template|iframe|noframes|desc|defs|metadata|-.*")
_LINES = re.compile(
    r"p|[bht]r|div|h[1-6]|li|[uod]l|d[dt]|pre|section|article|blockquote|table|caption|main|nav"
    r"|header|footer|aside|form|fieldset|legend|figure|figcaption|details|summary|address|center"
    r"|option|dialog"
)
_APART = ("button", "label", "select", "textarea", "del", "ins", "s", "text")
"""Drawn apart from their neighbours, with or without a space between them."""
_CELL_BOUNDS = re.compile(r"t[dh]|table|pre|h[1-6]|[uod]l")
"""A cell stays on its row's line, apart from what shows that its table only lays out the page."""
_NO_VALUE = ("hidden", "password", "checkbox", "radio", "image", "file")
_FEED_TYPE = re.compile(r"(?i)\s*application/(?:(?:rss|atom|rdf)\+xml|feed\+json)")


def page_text(html: str, url: str) -> str:
    """All the text of a page or a fragment, with the address of each link."""
    return Page(html, url, links=True).text()


class Page:
    """A parsed page. With `links`, its text has the address after each link."""

    def __init__(self, html: str, url: str, *, links: bool = False) -> None:
        steps = (-1 if closes else 1 for closes in _NESTING.findall(html))
        if html.count("<") > MAX_DEPTH and max(accumulate(steps), default=0) > MAX_DEPTH:
            sentence = _("Its elements are nested more than {depth:,} deep.")
            raise Refused(sentence.format(depth=MAX_DEPTH))
        self._tree, self._url, self._links = LexborHTMLParser(html), url, links
        if base := self._tree.css_first("base[href]"):
            self._url = self._address(base) or url
        self._hidden = hidden_parts(self._tree)

    @property
    def title(self) -> str:
        found = self._tree.css_first("title:not(svg *)") or self._tree.css_first("h1")
        return " ".join(found.text().split()) if found else ""

    @property
    def feeds(self) -> tuple[str, ...]:
        """The addresses of the feeds that it offers."""
        links = self._tree.css("link[rel~=alternate i][type][href]")
        found = (self._address(link) for link in links if _FEED_TYPE.match(link.attrs.sget("type")))
        return tuple(dict.fromkeys(filter(None, found)))

    @property
    def has_scripts(self) -> bool:
        return self._tree.css_first("script") is not None

    def text(self) -> str:
        return self._text(self._tree.root, self._hidden)

    def main_text(self) -> str:
        """The text without the site's menus, header, footer, side bars and cookie notices."""
        return self._text(self._tree.root, self._hidden | surrounding_parts(self._tree))

    def select(self, css: str) -> list[str]:
        """The text of each element that matches. One inside another is not repeated."""
        try:
            found = {node.mem_id: node for node in self._tree.css(css)}
        except SelectolaxError:
            sentence = _("{selector} is not a CSS selector. Write one like .price or #news li.")
            raise Refused(sentence.format(selector=css)) from None
        return [self._selected(node) for node in found.values() if not _is_within(node, found)]

    def _selected(self, node: LexborNode) -> str:
        """What a person names is read even if it is not drawn."""
        if node.tag in ("script", "title"):
            return node.text().strip()
        stated = node.attrs.sget("content") or node.attrs.sget("value") or node.attrs.sget("alt")
        return self._text(node, self._hidden) or stated.strip()

    def _address(self, node: LexborNode) -> str:
        href = node.attrs.sget("href").strip()
        if href and not href.lower().startswith(("#", "javascript:", "data:")):
            with suppress(ValueError):
                return urljoin(self._url, href)
        return ""

    def _text(self, root: LexborNode | None, left_out: Container[int]) -> str:
        text = _Text()
        waiting: list[LexborNode | tuple[str, str]] = [root] if root else []
        while waiting:
            node = waiting.pop()
            if isinstance(node, tuple):
                text.close(*node)
            elif node.mem_id in left_out and node is not root:
                continue
            elif (tag := node.tag or "-") == "-text":
                text.add(node.text_content or "")
            elif not _UNSEEN.fullmatch(tag):
                text.open(tag)
                if tag == "input" and node.attrs.sget("type").lower() not in _NO_VALUE:
                    text.add(f" {node.attrs.sget('value')} ")
                waiting.append((tag, self._address(node) if tag == "a" and self._links else ""))
                waiting += reversed([*node.iter(include_text=True)])
        return str(text)


def _is_within(node: LexborNode, others: Container[int]) -> bool:
    parent = node.parent
    while parent and parent.mem_id not in others:
        parent = parent.parent
    return parent is not None


class _Text:
    """Gathers lines: one for each block, and one for each row of a table."""

    def __init__(self) -> None:
        self._lines: list[str] = []
        self._line: list[str] = []
        self._verbatim = 0
        self._in_cell = [False]

    def add(self, text: str) -> None:
        self._line.append(text)

    def open(self, tag: str) -> None:
        if tag in ("td", "th"):
            self._line.append(" | ")
        if _CELL_BOUNDS.fullmatch(tag):
            self._in_cell.append(tag in ("td", "th"))
        self._separate(tag)
        self._verbatim += tag == "pre"

    def close(self, tag: str, address: str) -> None:
        if address:
            self.add(f" ({address})")
        self._separate(tag)
        if _CELL_BOUNDS.fullmatch(tag):
            self._in_cell.pop()
        self._verbatim -= tag == "pre"

    def _separate(self, tag: str) -> None:
        if tag in _APART:
            self._line.append(" ")
        elif self._line and _LINES.fullmatch(tag):
            if self._in_cell[-1]:
                self._line.append(" ")
            else:
                self._end_line()

    def _end_line(self) -> None:
        line, self._line = "".join(self._line), []
        self._lines += line.splitlines() if self._verbatim else [" ".join(line.split())]

    def __str__(self) -> str:
        self._end_line()
        return "\n".join(line.rstrip() for line in self._lines if line.replace("|", "").strip())
