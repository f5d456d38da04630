"""Tells when a turn makes the same calls over and over, and learns nothing from them."""

import json
from collections import Counter
from datetime import timedelta

from pydantic_ai.messages import ToolCallPart

from wakeful.language import _

WARN_AT, STOP_AT = 3, 5
WAITING = timedelta(seconds=10)
"""A call that takes this long is waiting for something, and may well have to wait again."""

WARNING = (
    "You keep making this call, and its result is the same. Do something else or give your "
    "answer, or the turn will be stopped."
)


class Repeats:
    """Counts each call since the last progress: a new call, a changed result, or a wait."""

    def __init__(self) -> None:
        self._results: dict[tuple[str, str], str] = {}
        self._counts = Counter[tuple[str, str]]()
        self._warned = False

    def add(self, call: ToolCallPart, result: str, took: timedelta) -> bool:
        """Returns whether the result should carry the warning."""
        key = call.tool_name, json.dumps(call.args_as_dict(), sort_keys=True)
        if self._results.get(key) != result or took >= WAITING:
            self._results[key], self._warned = result, False
            self._counts.clear()
        self._counts[key] += 1
        return self._counts[key] >= WARN_AT

    def fault(self) -> str | None:
        """Why the turn must end. Ask once a reply, so that the model reads a warning first."""
        for (tool, _arguments), count in self._counts.most_common(1):
            if self._warned and count >= STOP_AT:
                return _(
                    "The model kept repeating itself after a warning, so it was stopped: it "
                    "called {tool} {count} times with the same arguments and the same result."
                ).format(tool=tool, count=count)
            self._warned = count >= WARN_AT
        return None
