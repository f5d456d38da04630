"""Text from models and commands as HTML that can run nothing and load nothing."""

import re
from functools import lru_cache
from unicodedata import category

from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from markdown_it.token import Token
from markupsafe import Markup, escape

from wakeful.core.controls import inert

FOLDED_LINES, FOLDED_CHARS = 8, 750
MAX_MARKDOWN_CHARS = 20_000
"""Longer text is shown as it is, because parsing it would hold the page up."""


class _Markdown(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return url.lower().startswith(("https://", "http://", "mailto:"))


def _align_by_class(state: StateCore) -> None:
    """The content security policy forbids the style that a table's column would get."""
    for token in state.tokens:
        if style := token.attrs.pop("style", None):
            token.attrSet("class", str(style).removeprefix("text-align:"))


def _labelled_fence(_: object, tokens: list[Token], index: int, *__: object) -> str:
    """The label is shown, since anything can be written there."""
    label, code = tokens[index].info.strip(), tokens[index].content
    caption = Markup('<p class="label soft small">{}</p>\n').format(label) if label else ""
    return f"{caption}<pre><code>{escape(code)}</code></pre>\n"


# An image becomes a link. A link's definition would be text that the reader never sees, and an
# entity such as `&#8238;` would become a character that `revealed` has not looked at.
_markdown = _Markdown("js-default", {"html": False, "breaks": True})
_markdown.disable(["image", "reference", "entity"])
_markdown.add_render_rule("fence", _labelled_fence)
_markdown.core.ruler.push("align_by_class", _align_by_class)


def markdown(text: str) -> Markup:
    if len(text) > MAX_MARKDOWN_CHARS:
        return Markup('<div class="lines">{}</div>').format(text)
    return _parsed(text)


@lru_cache(maxsize=2048)
def _parsed(text: str) -> Markup:
    """A live page is redrawn whole, so the cache is no use unless it holds all of a long chat."""
    return Markup('<div class="prose">{}</div>').format(Markup(_markdown.render(text)))


def hides_words(text: str) -> bool:
    """Markdown drops a link's address and title, and a table's spare cells."""
    word = re.compile(r"[^\W\d_]+")
    return not set(word.findall(text)) <= set(word.findall(markdown(text).striptags()))


def coded(sentence: str) -> Markup:
    """One of wakeful's own sentences, in which backticks mark a command."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(sentence))))


def revealed(text: str) -> str:
    """For what a person must judge: characters that hide or reorder text are spelled out."""
    unseen = {char for char in set(text) - set("\r\n\t") if category(char) in ("Cc", "Cf")}
    return text.translate({ord(char): ascii(char)[1:-1] for char in unseen})


def gist(text: str | None, limit: int = 160, *, markdown: bool = False) -> str:
    """The start of a text on one line. Markdown loses its headings, bullets and emphasis."""
    start = inert((text or "")[: 4 * limit])
    line = " ".join(
        (re.sub(r"(?m)^ *(#+|[-*]) +|\*\*|`", "", start) if markdown else start).split()
    )
    return line if len(line) <= limit else f"{line[:limit]}…"


def opening(text: str) -> str:
    """What is shown of a text until it is unfolded. That is all of a short one."""
    lines = text.split("\n", 2 * FOLDED_LINES)
    if len(lines) <= 2 * FOLDED_LINES and len(text) <= 2 * FOLDED_CHARS:
        return text
    return "\n".join(lines[:FOLDED_LINES])[:FOLDED_CHARS]
