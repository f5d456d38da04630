"""Puts the change from one text to another into words that people read."""

import re
from collections import Counter
from collections.abc import Iterator

from wakeful.core.diff import Matcher
from wakeful.language import _, ngettext

MAX_CHANGES = 200
SHORT_CHARS = 100
"""A line up to this long is shown whole."""
LONG_CHARS = 300
CONTEXT_CHARS = 30
CONTEXT_LINES = 5

UNKNOWN = "\0"
"""Stands for an old line whose words were not kept."""

_SENTENCE = re.compile(r"(?=\S)(?:.{1,1000}?(?:[.!?](?= )|[。！？]|$)|.{1000})")
_WORD = re.compile(r"[$€£¥￥]?[0-9A-Za-z]+(?:[.,:][0-9]+)*%?|.")
_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")

Change = tuple[int | None, int, bool]
"""The place of an old line if one has gone, a place in the new lines, and whether that is new."""


def lines_of(text: str) -> Iterator[str]:
    """A long paragraph counts as one line for each sentence."""
    for line in re.finditer(r"\S.*", text):
        for part in _SENTENCE.finditer(line[0]) if len(line[0]) > LONG_CHARS else [line]:
            yield " ".join(part[0].split())


def describe(old: list[str], new: list[str]) -> list[str]:
    """One line for each line that differs."""
    changes = list(_changes(old, new))
    before, now = Counter(old), Counter(new)
    changed = {at for _gone, at, is_new in changes if is_new}
    added = {new[at] for gone, at, _is_new in changes if gone is None}
    removed = {old[gone] for gone, _at, is_new in changes if gone is not None and not is_new}
    moved = {line for line in added & removed if before[line] == now[line] == 1}
    said = []
    for gone, at, is_new in changes[:MAX_CHANGES]:
        was, line = "" if gone is None else old[gone], new[at] if is_new else ""
        label = _label(new, at, changed, line or was, always=bool(was and line))
        if was == UNKNOWN and line:
            said.append(_("Now: {text}").format(text=label + line))
        elif was == UNKNOWN:
            said.append(_("Removed: a line after “{text}”").format(text=_cut(new[max(at - 1, 0)])))
        elif was and line:
            said.append(label + _replacement(was, line))
        elif line:
            sentence = _("Moved: {text}") if line in moved else _("Added: {text}")
            said.append(sentence.format(text=label + line))
        elif was not in moved:
            said.append(_("Removed: {text}").format(text=label + was))
    if (more := len(changes) - MAX_CHANGES) > 0:
        sentence = ngettext(
            "{count:,} more line has changed.", "{count:,} more lines have changed.", more
        )
        said.append(sentence.format(count=more))
    return said


def _changes(old: list[str], new: list[str]) -> Iterator[Change]:
    """Among lines that differ, those that differ only in their numbers are paired first."""
    for kind, start, end, new_start, new_end in Matcher(old, new).get_opcodes():
        if kind == "equal":
            continue
        shapes = (
            [_NUMBER.sub("0", line) for line in lines]
            for lines in (old[start:end], new[new_start:new_end])
        )
        for _kind, a, a_end, b, b_end in Matcher(*shapes).get_opcodes():
            gone, come = range(start + a, start + a_end), range(new_start + b, new_start + b_end)
            if len(gone) == len(come):
                yield from (
                    (i, j, True) for i, j in zip(gone, come, strict=True) if old[i] != new[j]
                )
            else:
                yield from ((i, come.start, False) for i in gone)
                yield from ((None, j, True) for j in come)


def _label(lines: list[str], at: int, changed: set[int], line: str, *, always: bool) -> str:
    """For a line that says too little alone, such as a price: the nearest words above it."""
    if _letters(line) >= (12 if always else 2) or re.search(r"\S: |：|\| |^<", line):
        return ""
    for above in reversed(range(max(at - CONTEXT_LINES, 0), at)):
        if above not in changed and _letters(lines[above]) >= 2:
            return _("{label}: ").format(label=_cut(lines[above].rstrip(":：.。")))
    return ""


def _letters(line: str) -> int:
    return sum(map(str.isalpha, line))


def _cut(line: str) -> str:
    return line if len(line) <= 2 * CONTEXT_CHARS else f"{line[: 2 * CONTEXT_CHARS]}…"


def _replacement(old: str, new: str) -> str:
    """Long lines are cut down to the words that differ, and a few on each side."""
    if max(len(old), len(new)) <= SHORT_CHARS:
        return f"{old} → {new}"
    a, b = _WORD.findall(old), _WORD.findall(new)
    head = _shared(a, b)
    tail = _shared(a[head:][::-1], b[head:][::-1])
    start, end = head - _fitting(a[:head][::-1]), tail - _fitting(a[len(a) - tail :])
    opening = "".join(a[: _fitting(a)]).rstrip()
    if len("".join(a[:start])) <= len(opening) + CONTEXT_CHARS:
        start, opening = 0, ""
    was, now = (
        "…" * bool(start) + "".join(words[start : len(words) - end]).strip() + "…" * bool(end)
        for words in (a, b)
    )
    return f"{opening} {was} → {now}".lstrip()


def _shared(a: list[str], b: list[str]) -> int:
    """How many of the first words are the same."""
    shorter = min(len(a), len(b))
    return next((at for at in range(shorter) if a[at] != b[at]), shorter)


def _fitting(words: list[str]) -> int:
    """How many of the first words make up the context."""
    count = size = 0
    while count < len(words) and size < CONTEXT_CHARS:
        size, count = size + len(words[count]), count + 1
    return count
