"""Turns the body of a webhook's delivery into what an agent or a person reads."""

import json
import re
from collections.abc import Callable
from typing import Any
from urllib.parse import parse_qs

from wakeful.core.json_excerpt import compact, json_excerpt
from wakeful.core.messages import clip

MAX_READ_CHARS = 7900

_FORM = re.compile(r"[\w.%+*~-][\w.%+*~\[\]-]*=[^\s\"]*")
"""`curl -d` calls everything a form, so JSON and plain text arrive under that type too."""


def readable(body: str, mask: Callable[[str], str], *, form: bool) -> str:
    """The body, decoded, masked and within `MAX_READ_CHARS`."""
    if form and _FORM.fullmatch(body.strip()) and "=" in body.strip().rstrip("="):
        body = _decoded(body.strip())
    needs_work = len(body) > MAX_READ_CHARS or "\\u" in body
    if needs_work and (document := _document(body)) is not None:
        body = compact(document)
        if len(body) > MAX_READ_CHARS:
            body = json_excerpt(document, MAX_READ_CHARS, mask)
    return clip(mask(body), MAX_READ_CHARS)


def _decoded(form: str) -> str:
    """A form as JSON. GitHub and Slack send one field, which holds the event as JSON."""
    fields = parse_qs(form, keep_blank_values=True)
    first, *others = (value for values in fields.values() for value in values)
    if not others and _document(first) is not None:
        return first
    return compact({name: each if each[1:] else each[0] for name, each in fields.items()})


def _document(text: str) -> dict[str, Any] | list[Any] | None:
    try:
        document = json.loads(text)
        compact(document)  # What is nested almost too deeply to read cannot be written.
    except (ValueError, RecursionError):
        return None
    return document if isinstance(document, dict | list) else None
