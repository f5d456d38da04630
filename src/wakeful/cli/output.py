"""Writes to the terminal. Text from users, models and commands never gets to control it."""

import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from unicodedata import category, east_asian_width

from wakeful.core.controls import CONTROL, INVISIBLE
from wakeful.core.controls import spelled_out as spelled_out

GAP = "  "
NARROWEST_COLUMN = 12
JSON_BATCH = 500

_ESCAPE = r"(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]|\x1b[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)|\x1b\(B"


def inert(text: str) -> str:
    """The text without escape sequences and control characters. Newlines and tabs stay."""
    if text.replace("\n", "").isprintable():
        return text
    return re.sub(f"{_ESCAPE}|{CONTROL}", "", re.sub(r"\r(?=[^\r\n])", "\n", text))


def say(text: str, *, end: str = "\n") -> None:
    print(inert(text), end=end, flush=True)


def warn(text: str, *, end: str = "\n") -> None:
    """Standard error: for all that is not the command's answer."""
    print(inert(text), end=end, file=sys.stderr, flush=True)


def say_json(value: object) -> None:
    print(_json(value), flush=True)


def say_json_array(items: Iterator[object]) -> None:
    """The same as `say_json` of a list, without holding it all. Only a long one can break off."""
    edge = "\n" if sys.stdout.isatty() else ""
    lead = "["
    while batch := list(islice(items, JSON_BATCH)):
        print(lead + _json(batch)[1:].removesuffix(f"{edge}]"), end="")
        lead = "," if edge else ", "
    print("[]" if lead == "[" else f"{edge}]", flush=True)


def _json(value: object) -> str:
    import json

    utf8 = (sys.stdout.encoding or "").lower() == "utf-8"
    text = json.dumps(value, ensure_ascii=not utf8, indent=2 if sys.stdout.isatty() else None)
    return re.sub(f"[{INVISIBLE}]", lambda found: f"\\u{ord(found[0]):04x}", text)


def terminal_width() -> int | None:
    """None when the output goes to a pipe or a file."""
    try:
        return os.get_terminal_size(sys.stdout.fileno()).columns or None
    except (OSError, ValueError):
        return None


def width_of(text: str) -> int:
    """The cells that one line takes on screen. A Chinese character takes two."""
    return len(text) if text.isascii() else sum(map(_cells, text))


def one_line(text: str, limit: int = 200) -> str:
    """The text as an inert line of at most that many cells."""
    line = " ".join(inert(text[: 20 * limit]).split())
    if width_of(line) <= limit:
        return line
    line = line[:limit]
    while width_of(line) >= limit:
        line = line[:-1]
    return f"{line}…"


def table(heads: Sequence[str], rows: Iterable[Sequence[str]], *, width: int | None = None) -> str:
    """Aligned columns, cut to fit the terminal. The first stays whole: people copy from it."""
    lines = [list(heads), *([one_line(cell) for cell in row] for row in rows)]
    sizes = [max(map(width_of, column)) for column in zip(*lines, strict=True)]
    room = width or terminal_width() or sys.maxsize
    while sum(sizes) + len(GAP) * (len(sizes) - 1) > room:
        if (widest := max(sizes[1:], default=0)) <= NARROWEST_COLUMN:
            break
        sizes[sizes.index(widest, 1)] -= 1
    return "\n".join(
        GAP.join(_fitted(cell, size) for cell, size in zip(line, sizes, strict=True)).rstrip()
        for line in lines
    )


def indented(text: str, margin: str = GAP) -> str:
    return "\n".join(margin + line if line else "" for line in text.splitlines())


def _fitted(cell: str, size: int) -> str:
    cell = cell if width_of(cell) <= size else one_line(cell, size)
    return cell + " " * (size - width_of(cell))


def _cells(character: str) -> int:
    if category(character) in ("Mn", "Me", "Cf"):
        return 0
    return 2 if east_asian_width(character) in "WF" else 1
