"""Draws a model's Markdown in an app's own formatting."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from itertools import accumulate
from typing import TYPE_CHECKING, NamedTuple

from wakeful.channels.escaping import INVISIBLE

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.rules_inline import StateInline
    from markdown_it.token import Token
    from markdown_it.tree import SyntaxTreeNode

Wrap = Callable[[str], str]

MAX_DEPTH = 20
"""The parser drops what is nested this deep, so such a text is shown as it was written."""

_LINK_START = re.compile(r"!?\[(?:[^\[\]]|\[[^\[\]]*+\])*+\]\(")

_STYLES = {
    **dict.fromkeys(("heading", "strong", "th"), "bold"),
    "em": "italic",
    "s": "strike",
    "blockquote": "quote",
}


def margin(mark: str) -> Wrap:
    return lambda text: "\n".join(mark + line for line in text.split("\n"))


def between(mark: str, outside: str = "") -> Wrap:
    """Marks each line by itself, since most apps end a style at a line break."""
    marked = f"{outside}{mark}\\g<0>{mark}{outside}"
    return lambda text: re.sub(r"\S(?:.*\S)?", marked, text)


def ticked(text: str) -> str:
    """Code within a line, for an app that has no escape for a backtick there."""
    return "`" + text.replace("`", "\u02cb") + "`"


def fenced(text: str) -> str:
    """A code block that nothing in it can close."""
    return "```\n" + re.sub("`(?=``)", f"`{INVISIBLE}", text) + "\n```"


@dataclass(frozen=True)
class Markup:
    """The defaults give plain text. `code`, `block` and a link's address get unescaped text."""

    escape: Wrap = str
    bold: Wrap = str
    italic: Wrap = str
    strike: Wrap = str
    code: Wrap | None = None
    block: Wrap | None = None
    quote: Wrap = margin("│ ")  # noqa: RUF009 (a function)
    link: Callable[[str, str], str] | None = None
    """Makes an address clickable. Its label is always the address, so it hides nothing."""
    newline: str = "\n"

    @lru_cache(maxsize=8)  # noqa: B019 (each app has one, which lasts)
    def render(self, markdown: str) -> str:
        """A title is drawn with every try at a part, and a short message again as it is sent."""
        from markdown_it.tree import SyntaxTreeNode

        tokens = _parser().parse(markdown)
        if not _too_deep(tokens):
            drawn = self._children(SyntaxTreeNode(tokens), (), self.newline * 2)
            if drawn.strip():
                return drawn
        return self.escape(markdown).replace("\n", self.newline)

    def _children(self, node: "SyntaxTreeNode", within: tuple[str, ...], gap: str = "") -> str:
        return gap.join(filter(None, (self._draw(child, within) for child in node.children)))

    def _draw(self, node: "SyntaxTreeNode", within: tuple[str, ...]) -> str:
        """`within` names the styles and the list items that are open."""
        if style := _STYLES.get(node.type):
            gap = self.newline * 2 if style == "quote" else ""
            text = self._children(node, (*within, style), gap)
            return getattr(self, style)(text) if text and style not in within else text
        match node.type:
            case "text":  # The name of a mention could follow in another style.
                return self.escape(node.content) + INVISIBLE * node.content.endswith("@")
            case "softbreak" | "hardbreak":
                return self.newline
            case "code_inline":
                return (self.code or self.escape)(node.content)
            case "fence" | "code_block":
                code = node.content.rstrip("\n")
                return code and (self.block or self.escape)(code)
            case "hr":
                return "———"
            case "link" | "image":
                return self._link(node, within)
            case "list_item":
                return self._item(node, within)
            case "bullet_list" | "ordered_list" | "table" | "thead" | "tbody":
                return self._children(node, within, self.newline)
            case "tr":  # A phone is too narrow for columns.
                return " · ".join(self._draw(cell, within) for cell in node.children)
        return self._children(node, within)

    def _item(self, item: "SyntaxTreeNode", within: tuple[str, ...]) -> str:
        mark = self.escape(f"{item.info}. ") if item.info else "• "
        # A fence or a quote counts only at the start of a line.
        if item.children and item.children[0].type not in ("paragraph", "heading"):
            mark += self.newline
        indent = "   " * within.count("item")
        return indent + mark + self._children(item, (*within, "item"), self.newline)

    def _link(self, node: "SyntaxTreeNode", within: tuple[str, ...]) -> str:
        """An image is never loaded: its address could carry off what the model has read."""
        url = str(node.attrs.get("href") or node.attrs.get("src") or "")
        label, address = self._children(node, within), self.escape(url)
        bare = node.markup == "autolink" or label in ("", address)
        if self.link and re.match("https?://", url):
            address = self.link(address, url)
        return address if bare else f"{label} ({address})"


PLAIN = Markup()


def literally(text: str) -> str:
    """Markdown that is drawn as this text."""
    return re.sub(r"[!-/:-@\[-`{-~]", r"\\\g<0>", text)


class CodeBlock(NamedTuple):
    start: int
    end: int
    """Where its closing fence starts."""
    fence: str


def with_plain_fences(markdown: str) -> tuple[str, list[CodeBlock]]:
    """The text with each code block closed, and outside any list or quote; and those blocks."""
    lines = re.split(r"\r\n?|\n", markdown)
    text, blocks, done = "", [], 0
    for token in _parser(inline=False).parse(markdown):
        if token.type in ("fence", "code_block") and token.map:
            text += _prose(lines[done : token.map[0]])
            code = re.sub("`{15}(?=`)", rf"\g<0>{INVISIBLE}", token.content.rstrip("\n"))
            fence = "`" * max([2, *map(len, re.findall("`+", code))]) + "`"
            language = "".join(re.findall(r"^[\w+#-]{1,20}", token.info))
            block = f"{fence}{language}\n{code}\n"
            blocks.append(CodeBlock(len(text), len(text) + len(block), fence))
            text += f"{block}{fence}\n"
            done = token.map[1]
    return (text + _prose(lines[done:])).rstrip(), blocks


def _prose(lines: list[str]) -> str:
    """The indent of a list that has been interrupted would make code of it."""
    return "".join(f"{line}\n" for line in lines).lstrip()


def _too_deep(tokens: Sequence["Token"]) -> bool:
    deepest = max(accumulate(token.nesting for token in tokens), default=0)
    return deepest >= MAX_DEPTH or any(_too_deep(each.children or ()) for each in tokens)


def _if_link_starts(
    rule: Callable[["StateInline", bool], bool], state: "StateInline", silent: bool
) -> bool:
    """The parser's own search for the end of a label is very slow among many brackets."""
    return bool(_LINK_START.match(state.src, state.pos)) and rule(state, silent)


@cache
def _parser(*, inline: bool = True) -> "MarkdownIt":
    """It reads no link references, since one could be in another part than its definition."""
    from markdown_it import MarkdownIt, rules_inline

    parser = MarkdownIt("commonmark", {"html": False, "maxNesting": MAX_DEPTH})
    parser.enable(["table", "strikethrough"]).disable("reference")
    for name in ("link", "image"):
        parser.inline.ruler.at(name, partial(_if_link_starts, getattr(rules_inline, name)))
    return parser if inline else parser.disable("inline")
