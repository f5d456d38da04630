"""Shortens a JSON document to a limit, keeping the values that tell a reader most."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from wakeful.core.messages import clip

SHORT_CHARS = 300
"""A text of up to this length is kept whole or left out. A longer one can be cut."""
TEXT_SHARE = 0.6
"""How much of the limit long texts may take from the other values."""
MAX_DEPTH = 40
MOST_VALUES = 2000
"""No more than this could fit, so no more are measured."""

MINOR, SPARE = 2, 1000
"""What is added to the rank of a value that says little, and of one that can be done without."""

_ID_KEY = re.compile(r"(?:^|[_-])(?:id|uuid|guid)$|[a-z]Id$")
_MACHINE_TEXT = re.compile(r"\d{4}-\d\d-\d\dT\S+|[\da-f-]{32,}")
_ADDRESS = re.compile(r"[a-z]+://\S+")
_PAGE_KEY = re.compile(r"html|web|link|target|details", re.IGNORECASE)

Path = tuple[str | int, ...]


class _Leaf(NamedTuple):
    rank: int
    """The lowest are kept first."""
    path: Path
    value: Any


def compact(document: Any) -> str:
    return json.dumps(document, ensure_ascii=False, separators=(",", ":"))


def json_excerpt(document: Any, limit: int, mask: Callable[[str], str]) -> str:
    """The document as JSON, then a line that says how many values are left out.

    Texts are masked before they are cut, so that half a secret is not left standing.
    """
    leaves = list(_leaves(document, (), 0))
    ranked = [
        leaf._replace(value=mask(leaf.value)) if isinstance(leaf.value, str) else leaf
        for leaf in sorted(leaves, key=lambda leaf: leaf.rank)[:MOST_VALUES]
    ]
    useful = [leaf for leaf in ranked if leaf.rank < SPARE]
    order = {leaf.path: place for place, leaf in enumerate(leaves)}

    def text(count: int, chars: int) -> str:
        kept = sorted(ranked[:count], key=lambda leaf: order[leaf.path])
        gone = len(leaves) - len(kept)
        return compact(_tree(kept, chars)) + (f"\n[… values left out: {gone:,} …]" if gone else "")

    def fits(count: int, chars: int, room: float = limit) -> bool:
        return len(text(count, chars)) <= room

    # First the best values, then as much of their texts as fits, then whatever else does.
    count = _most(0, len(useful), lambda n: fits(n, SHORT_CHARS, limit * (1 - TEXT_SHARE)))
    chars = _most(SHORT_CHARS, limit, lambda n: fits(count, n))
    return text(_most(count, len(ranked), lambda n: fits(n, chars)), chars)


def _most(low: int, high: int, fits: Callable[[int], bool]) -> int:
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if fits(middle) else (low, middle - 1)
    return low


def _leaves(value: Any, path: Path, rank: int) -> Iterator[_Leaf]:
    """A value ranks lower the deeper it lies, and the later it comes in a list."""
    if len(path) > MAX_DEPTH:
        yield _Leaf(rank + SPARE, path, "…")
    elif isinstance(value, dict) and value:
        link = _link_of(value)
        for place, (key, item) in enumerate(value.items()):
            lower = 1 + place // 100 + _handicap(key, item, link)
            yield from _leaves(item, (*path, key), rank + lower)
    elif isinstance(value, list) and value:
        for place, item in enumerate(value):
            yield from _leaves(item, (*path, place), rank + place.bit_length())
    else:
        yield _Leaf(rank + (SPARE if value in (None, "", [], {}) else 0), path, value)


def _link_of(fields: dict[str, Any]) -> str | None:
    """The key of the one address that an object keeps: a web page's, or else the plainest."""
    keys = [key for key, value in fields.items() if _is_address(value) and "{" not in value]
    return min(keys, key=lambda key: (not _PAGE_KEY.search(key), len(key)), default=None)


def _is_address(value: Any) -> bool:
    return isinstance(value, str) and bool(_ADDRESS.fullmatch(value))


def _handicap(key: str, value: Any, link: str | None) -> int:
    if _is_address(value):
        return 0 if key == link else SPARE if re.search("(?i)ur[li]|href", key) else MINOR
    if key.startswith("_") or _ID_KEY.search(key):
        return MINOR
    if isinstance(value, str):
        return MINOR if _MACHINE_TEXT.fullmatch(value) else 0
    return MINOR if value == 0 else int(isinstance(value, int | float))


def _tree(leaves: list[_Leaf], chars: int) -> Any:
    root: dict[Any, Any] = {}
    for _, path, value in leaves:
        *parents, last = (None, *path)
        branch = root
        for key in parents:
            branch = branch.setdefault(key, {})
        branch[last] = _cut(value, chars) if isinstance(value, str) else value
    return _with_lists(root.get(None, {}))


def _cut(text: str, chars: int) -> str:
    return min(text, clip(text, chars), key=len)


def _with_lists(node: Any) -> Any:
    if not (isinstance(node, dict) and node):
        return node
    if isinstance(next(iter(node)), int):
        return [_with_lists(item) for item in node.values()]
    return {key: _with_lists(item) for key, item in node.items()}
