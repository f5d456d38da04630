"""Finds values in JSON by a path, and writes them as lines of text."""

import json
import re
from collections.abc import Iterator
from typing import Any

from wakeful.language import _
from wakeful.watches.reading import Unreadable

_STEP = re.compile(
    r"""\.?\[\s*(?:(?P<key>-?\d+)|\*|"(?P<double>[^"]*)"|'(?P<single>[^']*)')?\s*\]"""
    r"""|\.(?:\*|(?P<name>[^.\[\]]+))"""
)


def parse(text: str) -> Any:
    """Numbers stay as they are written, so that no digit is lost. Raises `ValueError`."""
    return json.loads(text, parse_float=str, parse_int=str, parse_constant=str, strict=False)


def select(value: Any, path: str) -> list[Any]:
    """The values at a path such as `data.price`, `$.items[0].price` or `items[*].name`."""
    rest = re.sub(r"^\$(?=[.\[]|$)|^\.$", "", path.strip())
    rest = rest if rest[:1] in ".[" else f".{rest}"
    found = [value]
    while rest:
        if not (step := _STEP.match(rest)):
            sentence = _("{path} is not a path into JSON. Write one like items[0].price.")
            raise Unreadable(sentence.format(path=path))
        key = step[step.lastgroup] if step.lastgroup else None
        found = [child for parent in found for child in _children(parent, key)]
        rest = rest[step.end() :]
    return found


def _children(value: Any, key: str | None) -> list[Any]:
    """With no key, all of them."""
    if isinstance(value, dict):
        return [value[name] for name in (sorted(value) if key is None else [key]) if name in value]
    if not isinstance(value, list):
        return []
    if key is None:
        return value
    is_index = re.fullmatch(r"-?\d{1,9}", key) and -len(value) <= int(key) < len(value)
    return [value[int(key)]] if is_index else []


def as_text(values: list[Any]) -> str:
    text = "\n".join(_lines(values[0] if len(values) == 1 else values, ""))
    return text.encode(errors="replace").decode()  # JSON can hold half of a surrogate pair.


def _lines(value: Any, path: str) -> Iterator[str]:
    """A list has no numbers, so that one more element does not change the lines after it."""
    if value and isinstance(value, dict):
        for key in sorted(value):
            yield from _lines(value[key], f"{path}.{key}" if path else key)
    else:
        for each in value if value and isinstance(value, list) else [value]:
            yield f"{path}: {_inline(each)}" if path else _inline(each)


def _inline(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {_inline(value[key])}" for key in sorted(value)) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_inline, value))}]"
    return value if isinstance(value, str) else json.dumps(value)
