"""What a preset is given to start its program, and what it reads from the program's output."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

SERVER = "wakeful"
URL_VARIABLE = "WAKEFUL_RELAY_URL"
SECRET_VARIABLE = "WAKEFUL_RELAY_PASS"
"""Other users can read a command line, so the secret travels in the environment."""

TOOL_WAIT_SECONDS = 24 * 3600
"""A tool may wait for a person or a long command. The run's own timeout is what ends it."""

ORDERS = (
    f"wakeful runs you. Your only way to the workdir, its files and its shell is the tools of the "
    f"MCP server {SERVER}; the folder and the sandbox that you were started in are not the workdir."
)

Event = dict[str, Any]


class Terms(NamedTuple):
    folder: Path
    """Where the program starts. It is never the workdir, whose settings it would obey."""
    url: str
    net: bool
    model: str | None
    max_usd: float


class Launch(NamedTuple):
    arguments: list[str]
    env: dict[str, str]


class Report(NamedTuple):
    answer: str = ""
    error: str | None = None
    tokens: int | None = None
    usd: float | None = None


class Preset(NamedTuple):
    launch: Callable[[Terms], Launch]
    """May touch files, so call it in a thread."""
    read: Callable[[Sequence[Event]], Report | None]
    """None if the program ended before its report."""
    login_advice: Callable[[Mapping[str, str]], str] = lambda _: ""
    """For a turn that failed before it used a token, given the program's variables."""
    tally: Callable[[Sequence[Event]], Report | None] = lambda _: None
    """What a turn with no report had used, if its events say. Call it in a thread."""
    quote: Callable[[str], str] = str
    """Makes a prompt safe from the program's own syntax."""
    taken: tuple[str, ...] = ()
    """Names of its own tools, whose ban would hit wakeful's tools of the same name."""


def events(output: str) -> Iterator[Event]:
    for line in output.split("\n"):
        with suppress(ValueError):  # A warning, or the line where long output was cut.
            if isinstance(event := json.loads(line), dict):
                yield event


def last(found: Sequence[Event], *kinds: str) -> Event | None:
    return next((event for event in reversed(found) if event.get("type") in kinds), None)
