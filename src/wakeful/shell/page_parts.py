"""Finds the parts of a page that are hidden, and those that surround its main text.

A part stays where there is doubt: a change that is missed costs more than one that is of no use.
Parts are given by their `mem_id`.
"""

import re

from selectolax.lexbor import LexborHTMLParser, LexborNode

MAX_NOTICE_CHARS = 2000
MAX_PARTS = 100
"""Of each kind. Each is searched, and they may hold one another. Any more stay in the text."""

_HIDDEN = (
    ":is([hidden]:not([hidden=until-found i]), [class=hidden], dialog:not([open]))"
    # React sends finished content in a hidden element, and a script moves it into place.
    ":not([id^='S:'])"
)
_HIDING_STYLE = re.compile(r"(?i)(?:^|[;\s])(?:display\s*:\s*none|visibility\s*:\s*hidden)")
_MAIN = "body, main, [role=main]"

_MENUS = "nav, [role=navigation], #nav, .navbar"
_HEADERS = "header, [role=banner], #header, .site-header, body > .header"
_FOOTERS = "footer, [role=contentinfo], #footer, .site-footer, body > .footer"
_ASIDES = "aside:not([role=note]), [role=complementary], #sidebar"
_NOTICES = ", ".join(
    f"[{attribute}*={word} i]"
    for attribute in ("id", "class", "aria-label")
    for word in ("cookie", "consent", "gdpr")
)
_NOTICE_NAME = re.compile(r"(?i)cookies?[-_ ]*(?:banner|bar|notice|consent|popup|law|bot)")
_NOTICE_WORDS = re.compile(r"(?i)accept|agree|we use|uses cookies|privacy|同意|接受|隐私")

_ITEM_TAGS = ("article", "li", "td", "th", "details", "blockquote", "figure")
_ITEM_CLASS = re.compile(r"(?i)product|item|card|goods|offer")
_AMOUNT = re.compile(
    r"(?:[$€£¥￥₹₩]|USD|EUR|GBP|CNY|RMB|CHF)\s{0,9}\d|\d\s{0,9}(?:[€元円]|USD|EUR|GBP|CNY|CHF)"
)


def hidden_parts(tree: LexborHTMLParser) -> set[int]:
    styled = (
        node for node in tree.css("[style]") if _HIDING_STYLE.search(node.attrs.sget("style"))
    )
    # A page may hide all of itself until a script has run, and a tab is one click away.
    holders = _holders_of_main(tree)
    hidden = (
        node
        for node in (*tree.css(_HIDDEN), *styled)
        if node.attrs.sget("role") != "tabpanel" and node.mem_id not in holders
    )
    pleas = (
        node for node in tree.css("noscript:not(noscript *)") if _asks_for_scripts(node.text())
    )
    return {node.mem_id for node in (*hidden, *pleas)}


def surrounding_parts(tree: LexborHTMLParser) -> set[int]:
    kinds = (_MENUS, _HEADERS, _FOOTERS, _ASIDES, _NOTICES)
    menus, headers, footers, asides, notices = (_ends(tree.css(kind)) for kind in kinds)
    parts = [
        *menus,
        *_of_the_site(headers),
        *_of_the_site(footers),
        *(node for node in asides if not _is_inside(node, _ITEM_TAGS)),
        *filter(_is_cookie_notice, notices),
    ]
    holders = _holders_of_main(tree)
    return {
        node.mem_id
        for part in parts
        if part.mem_id not in holders and not _shows_a_price(part)
        for node in _around_heading(part)
    }


def _ends(nodes: list[LexborNode]) -> list[LexborNode]:
    """What surrounds the text comes first or last."""
    return nodes[: MAX_PARTS // 2] + nodes[MAX_PARTS // 2 :][-MAX_PARTS // 2 :]


def _holders_of_main(tree: LexborHTMLParser) -> set[int]:
    holders: set[int] = set()
    node: LexborNode | None
    for node in tree.css(_MAIN):
        while node and node.mem_id not in holders:
            holders.add(node.mem_id)
            node = node.parent
    return holders


def _asks_for_scripts(text: str) -> bool:
    return len(text) < MAX_NOTICE_CHARS and "javascript" in text.lower()


def _of_the_site(nodes: list[LexborNode]) -> list[LexborNode]:
    """A site has one header and one footer. Others belong to what they stand in."""
    tags = (*_ITEM_TAGS, "main", "section")
    outer = {node.mem_id: node for node in nodes if not _is_inside(node, tags)}.values()
    return [node for node in outer if len(outer) == 1 or (node.parent or node).tag == "body"]


def _is_inside(node: LexborNode, tags: tuple[str, ...]) -> bool:
    """Whether it is in one of these elements, or in one that describes a single thing."""
    parent = node.parent
    while parent and parent.is_element_node and parent.tag != "body":
        attrs = parent.attrs
        if parent.tag in tags or attrs.sget("role") in tags or "itemscope" in attrs:
            return True
        if _ITEM_CLASS.search(f"{attrs.sget('class')} {attrs.sget('id')}"):
            return True
        parent = parent.parent
    return False


def _is_cookie_notice(node: LexborNode) -> bool:
    """A bakery has cookies too."""
    text = node.text()
    if len(text) > MAX_NOTICE_CHARS or node.css_first("h1"):
        return False
    if _NOTICE_NAME.search(f"{node.attrs.sget('id')} {node.attrs.sget('class')}"):
        return True
    return "cookie" in text.lower() and bool(_NOTICE_WORDS.search(text))


def _shows_a_price(part: LexborNode) -> bool:
    """A price in a link is that of something else, as in an advertisement."""
    if part.css_first(":is([itemprop=price], .price, #price):not(a, a *)"):
        return True
    elsewhere = part.css(":is(a, script):not(a *)")
    amounts = len(_AMOUNT.findall(part.text()))
    return bool(amounts) and amounts > sum(len(_AMOUNT.findall(n.text())) for n in elsewhere)


def _around_heading(part: LexborNode) -> list[LexborNode]:
    """The part, or all of it but the page's heading."""
    node = part.css_first("h1")
    if node is None:
        return [part]
    around: list[LexborNode] = []
    while node.mem_id != part.mem_id and (parent := node.parent):
        around += (other for other in parent.iter(include_text=True) if other.mem_id != node.mem_id)
        node = parent
    return around
