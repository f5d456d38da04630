"""One step of a model's trial."""

from typing import NamedTuple


class Step(NamedTuple):
    name: str
    """One of: answer, context, tool call, tool result, second turn, usage."""
    ok: bool
    text: str
    """What happened, in plain words. For a fault, also what to do."""
