"""A model's Markdown, as it arrives piece by piece."""

import re

from markdown_it import MarkdownIt
from rich.console import Console, ConsoleOptions, RenderResult
from rich.markdown import CodeBlock, Markdown
from rich.syntax import Syntax

from wakeful.cli.output import inert

# With HTML on, "<name>" would vanish from an answer.
_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["strikethrough", "table"])

MAY_BREAK = "\x1f"
"""Rich wraps only at white space, which Chinese lacks. This is white space of no width."""
_BETWEEN_WORDS = re.compile(r"(?<=[\u4e00-\u9fff，。、；：！？])(?=[\w“（《「])")


def wrappable(text: str) -> str:
    """Inert text that can wrap between Chinese characters. Remove `MAY_BREAK` after layout."""
    return _BETWEEN_WORDS.sub(MAY_BREAK, inert(text))


class _Code(CodeBlock):
    """With no margin, so that it can be copied as it stands."""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        yield Syntax(str(self.text).rstrip(), self.lexer_name, theme="ansi_dark", word_wrap=True)


class _Markdown(Markdown):
    elements = Markdown.elements | dict.fromkeys(("fence", "code_block"), _Code)


def markdown(text: str) -> Markdown:
    """Keeps the text's line breaks, and shows where each link really leads."""
    rendered = _Markdown("", hyperlinks=False)
    rendered.parsed = _PARSER.parse(inert(text))
    for block in rendered.parsed:
        for token in block.children or ():
            token.content = wrappable(token.content)  # An entity can spell a control character.
            if token.type == "softbreak":
                token.type = "hardbreak"
    return rendered


def split_settled(text: str) -> tuple[str, str]:
    """The blocks that no later text can change, and the rest."""
    lines = text.split("\n")
    blocks = _PARSER.parse("\n".join(lines[:-1]).replace("\r", " "))
    last = max((block.map[0] for block in blocks if block.level == 0 and block.map), default=0)
    return "\n".join(lines[:last]), "\n".join(lines[last:])
