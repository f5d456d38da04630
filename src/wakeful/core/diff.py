"""A line diff in near-linear time. That of `difflib` is quadratic, or worse, on ordinary input."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from difflib import Match, SequenceMatcher

Pair = tuple[int, int]


def difference(old: str, new: str) -> str:
    """A unified diff, which is empty if no line differs."""
    before, now = old.splitlines(), new.splitlines()
    lines = []
    for hunk in Matcher(before, now).get_grouped_opcodes():
        first, last = hunk[0], hunk[-1]
        lines.append(f"@@ -{_span(first[1], last[2])} +{_span(first[3], last[4])} @@")
        for kind, start, end, new_start, new_end in hunk:
            lines += [(" " if kind == "equal" else "-") + line for line in before[start:end]]
            if kind != "equal":
                lines += ["+" + line for line in now[new_start:new_end]]
    return "\n".join(["--- before", "+++ now", *lines]) if lines else ""


def _span(start: int, end: int) -> str:
    return str(end) if end - start == 1 else f"{start + (end > start)},{end - start}"


class Matcher(SequenceMatcher[str]):
    """Keeps the way that `difflib` makes hunks, and replaces its search."""

    def __init__(self, old: list[str], new: list[str]) -> None:
        super().__init__()
        self._old, self._new = old, new

    def get_matching_blocks(self) -> list[Match]:
        old, new = self._old, self._new
        blocks: list[list[int]] = []
        for i, j in _kept(old, new, range(len(old)), range(len(new)), unique=True):
            if blocks and i - blocks[-1][0] == j - blocks[-1][1] == blocks[-1][2]:
                blocks[-1][2] += 1
            else:
                blocks.append([i, j, 1])
        return [*(Match(*block) for block in blocks), Match(len(old), len(new), 0)]


def _kept(old: list[str], new: list[str], a: range, b: range, *, unique: bool) -> Iterator[Pair]:
    """The places of the lines that stay. Lines that occur once are matched first."""
    head = tail = 0
    shorter = min(len(a), len(b))
    while head < shorter and old[a[head]] == new[b[head]]:
        head += 1
    while head + tail < shorter and old[a[-1 - tail]] == new[b[-1 - tail]]:
        tail += 1
    yield from zip(a[:head], b[:head], strict=True)
    i, j, end_a, end_b = a.start + head, b.start + head, a.stop - tail, b.stop - tail
    if i < end_a and j < end_b:
        places = _places(new, range(j, end_b), unique)
        shared = _places(old, range(i, end_a), unique).items()
        anchors = _longest_rising([(at, places[key]) for key, at in shared if key in places])
        for next_i, next_j in (*anchors, (end_a, end_b)):
            if unique and i < next_i and j < next_j:
                yield from _kept(old, new, range(i, next_i), range(j, next_j), unique=False)
            if next_i < end_a:
                yield next_i, next_j
            i, j = next_i + 1, next_j + 1
    yield from zip(range(end_a, a.stop), range(end_b, b.stop), strict=True)


def _places(lines: list[str], span: range, unique: bool) -> dict[tuple[str, int], int]:
    """Where each line stands, by its text and by which of its occurrences it is."""
    seen, places = Counter[str](), {}
    for at in span:
        seen[lines[at]] += 1
        places[lines[at], seen[lines[at]]] = at
    return {key: at for key, at in places.items() if seen[key[0]] == 1} if unique else places


def _longest_rising(pairs: list[Pair]) -> list[Pair]:
    """The most pairs whose second places rise, as their first places do."""
    ends: list[int] = []
    ranks = []
    for _, place in pairs:
        ranks.append(rank := bisect_left(ends, place))
        ends[rank : rank + 1] = [place]
    chosen: list[Pair] = []
    for pair, rank in zip(reversed(pairs), reversed(ranks), strict=True):
        if rank == len(ends) - 1 - len(chosen):
            chosen.append(pair)
    return chosen[::-1]
