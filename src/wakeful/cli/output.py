"""Writes to the terminal. Text from users, models and commands never gets to control it."""

import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import TextIO
from unicodedata import category, east_asian_width

from wakeful.core.controls import INVISIBLE
from wakeful.core.controls import inert as inert
from wakeful.core.controls import spelled_out as spelled_out
from wakeful.language import _

GAP = "  "
NARROWEST_COLUMN = 5
JSON_BATCH = 500

_HAN, _OPENING, _CLOSING = "\u4e00-\u9fff", "“（《「", "，。、；：！？）》」”"
_UNBROKEN = f"`[^`]*`|/[^ {_CLOSING}]*|[^ {_HAN}{_OPENING}{_CLOSING}]"
_WORD = f" *[{_OPENING}]*(?:(?:{_UNBROKEN})+|[^ ])[{_CLOSING}]*"
"""A word, a quoted command, a path or one Chinese character, with its punctuation."""


def say(text: str, *, end: str = "\n") -> None:
    _print(text, end, sys.stdout)


def warn(text: str, *, end: str = "\n") -> None:
    """Standard error: for all that is not the command's answer."""
    _print(text, end, sys.stderr)


def _print(text: str, end: str, file: TextIO) -> None:
    """Only whole lines on a terminal are wrapped. A pipe, or a piece of a stream, stays exact."""
    width = terminal_width(file) if end and file.isatty() else None
    print(wrapped(inert(text), width) if width else inert(text), end=end, file=file, flush=True)


def wrapped(text: str, width: int) -> str:
    """Breaks long sentences between words. Other lines may end in a command, and stay whole."""
    return "\n".join(
        "\n".join(broken(line, width))
        if line.endswith((".", "。")) and width_of(line) > width
        else line
        for line in text.split("\n")
    )


def broken(line: str, width: int) -> list[str]:
    """One line as rows of that many cells, each with its margin. A longer word stays whole."""
    if width_of(line) <= width:
        return [line]
    margin = line.removesuffix(line.lstrip(" "))
    rows: list[str] = []
    for word in re.findall(_WORD, line):
        if rows and width_of(rows[-1] + word) <= width:
            rows[-1] += word
        else:
            rows.append(margin + word.lstrip(" "))
    return rows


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


def terminal_width(file: TextIO | None = None) -> int | None:
    """None when the output goes to a pipe or a file."""
    try:
        return os.get_terminal_size((file or sys.stdout).fileno()).columns or None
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


def table(
    heads: Sequence[str],
    rows: Iterable[Sequence[str]],
    *,
    width: int | None = None,
    prose: int = -1,
) -> str:
    """Aligned columns, cut to fit the terminal.

    The first stays whole, as people copy from it. The column of `prose` gives way soonest.
    """
    lines = [list(heads), *([one_line(cell) for cell in row] for row in rows)]
    sizes = [max(map(width_of, column)) for column in zip(*lines, strict=True)]
    room, weights = width or terminal_width() or sys.maxsize, [1.0] * len(sizes)
    weights[prose] = 1.5
    while sum(sizes) + len(GAP) * (len(sizes) - 1) > room:
        cuttable = [index for index in range(1, len(sizes)) if sizes[index] > NARROWEST_COLUMN]
        if not cuttable:
            break
        sizes[max(cuttable, key=lambda index: sizes[index] * weights[index])] -= 1
    return "\n".join(
        GAP.join(fitted(cell, size) for cell, size in zip(line, sizes, strict=True)).rstrip()
        for line in lines
    )


def heading(title: str) -> str:
    return _("{heading}:").format(heading=title)


def indented(text: str, margin: str = GAP) -> str:
    return "\n".join(margin + line if line else "" for line in text.splitlines())


def fitted(cell: str, size: int) -> str:
    """Cut or padded to that many cells."""
    cell = cell if width_of(cell) <= size else one_line(cell, size)
    return cell + " " * (size - width_of(cell))


def _cells(character: str) -> int:
    if category(character) in ("Mn", "Me", "Cf"):
        return 0
    return 2 if east_asian_width(character) in "WF" else 1
