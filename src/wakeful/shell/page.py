"""An HTML page as the text that a reader would see, and where its links lead."""

import re
from collections.abc import Container, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import accumulate
from urllib.parse import urljoin

from selectolax.lexbor import LexborHTMLParser, LexborNode, SelectolaxError

from wakeful.errors import Refused
from wakeful.language import _
from wakeful.shell.page_parts import hidden_parts, surrounding_parts

MAX_DEPTH = 5000
"""The parser's time grows with the square of the depth. Browsers stop at 512."""

_NESTING = re.compile(
    r"(?i)<(/?)(?:div|[uod]l|section|article|aside|nav|header|footer|main|blockquote|center|table)\b"
)
_UNSEEN = {"head", "title", "script", "style", "template", "iframe", "noframes", "desc", "defs"}
_CELLS = {"td", "th"}
_OUTSIDE_CELLS = {"table", "pre", "ul", "ol", "h1", "h2", "h3", "h4", "h5", "h6"}
"""A cell stays on its row's line, apart from these, which show that it only lays out the page."""
_BLOCKS = _OUTSIDE_CELLS | {
    *("p", "br", "hr", "tr", "div", "li", "dl", "dd", "dt", "section", "article", "blockquote"),
    *("caption", "main", "nav", "header", "footer", "aside", "form", "fieldset", "legend"),
    *("figure", "figcaption", "details", "summary", "address", "center", "option", "dialog"),
}
_APART = {"button", "label", "select", "textarea", "del", "ins", "s", "text"}
"""Drawn apart from their neighbours, with or without a space between them."""
_PARTING = _CELLS | _BLOCKS | _APART
_NO_VALUE = ("hidden", "password", "checkbox", "radio", "image", "file")
_FEED_TYPE = re.compile(r"(?i)\s*application/(?:(?:rss|atom|rdf)\+xml|feed\+json)")


def page_text(html: str, url: str) -> str:
    """All the text of a page or a fragment, with the address of each link."""
    return Page(html, url, links=True).text()


class Page:
    """A parsed page. With `links`, its text has the address after each link."""

    def __init__(self, html: str, url: str, *, links: bool = False) -> None:
        if html.count("<") > MAX_DEPTH and _depth(html) > MAX_DEPTH:
            sentence = _("Its elements are nested more than {depth:,} deep.")
            raise Refused(sentence.format(depth=MAX_DEPTH))
        self._tree, self._url, self._links = LexborHTMLParser(html), url, links
        if base := self._tree.css_first("base[href]"):
            self._url = self._address(base) or url
        self.has_scripts = self._tree.css_first("script") is not None

    @cached_property
    def _hidden(self) -> set[int]:
        return hidden_parts(self._tree)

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

    def strip(self) -> str:
        """Removes the parts where tokens are usually kept, and returns the body's markup.

        While that is the same, so is the text, which takes several times as long to find.
        """
        for node in self._tree.css("script, style, input[type=hidden]"):
            node.decompose(recursive=False)
        return (self._tree.body and self._tree.body.html) or ""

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
        if root is None:
            return ""
        text = _Text()
        add, links = text.pieces.append, self._links
        # A stack, since pages nest deeper than Python's calls may.
        unfinished: list[tuple[Iterator[LexborNode], str, str]] = [(iter([root]), "", "")]
        while unfinished:
            for node in unfinished[-1][0]:
                if node.mem_id in left_out and node is not root:
                    continue
                if (tag := node.tag or "") == "-text":
                    add(node.text_content or "")
                elif tag == "input" and node.attrs.sget("type").lower() not in _NO_VALUE:
                    add(f" {node.attrs.sget('value')} ")
                elif tag not in _UNSEEN:
                    if tag in _PARTING:
                        text.open(tag)
                    address = self._address(node) if links and tag == "a" else ""
                    unfinished.append((node.iter(include_text=True), tag, address))
                    break
            else:
                _children, tag, address = unfinished.pop()
                if address:
                    add(f" ({address})")
                if tag in _PARTING:
                    text.close(tag)
        return str(text)


def _depth(html: str) -> int:
    return max(accumulate(-1 if tag[1] else 1 for tag in _NESTING.finditer(html)), default=0)


def _is_within(node: LexborNode, others: Container[int]) -> bool:
    parent = node.parent
    while parent and parent.mem_id not in others:
        parent = parent.parent
    return parent is not None


class _Text:
    """Gathers lines: one for each block, and one for each row of a table."""

    def __init__(self) -> None:
        self.pieces: list[str] = []
        """Of the line that has not ended yet."""
        self._lines: list[str] = []
        self._verbatim = 0
        self._in_cell = [False]

    def open(self, tag: str) -> None:
        if tag in _CELLS:
            self._in_cell.append(True)
            self.pieces.append(" | ")
            return
        if tag in _OUTSIDE_CELLS:
            self._in_cell.append(False)
        self._part(tag)
        self._verbatim += tag == "pre"

    def close(self, tag: str) -> None:
        self._part(tag)
        if tag in _CELLS or tag in _OUTSIDE_CELLS:
            self._in_cell.pop()
            self._verbatim -= tag == "pre"

    def _part(self, tag: str) -> None:
        if self._in_cell[-1] or tag in _APART:
            self.pieces.append(" ")
        elif self.pieces:
            line = "".join(self.pieces)
            self.pieces.clear()
            if self._verbatim:
                self._lines += filter(None, map(str.rstrip, line.splitlines()))
            elif (line := " ".join(line.split())).strip("| "):
                self._lines.append(line)

    def __str__(self) -> str:
        self._part("p")
        return "\n".join(self._lines)
