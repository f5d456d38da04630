"""A turn as it is saved: a list of parts, which any provider and any front end can read."""

from typing import Literal

import msgspec

Role = Literal["user", "context", "assistant", "call", "result", "correction"]
"""`context` is what wakeful added to the user's message: the time, and the names of its files.
`correction` is what it added to an answer that claimed more than the turn did."""


class Thinking(msgspec.Struct, frozen=True):
    """What a model thought before it called tools. Kimi and DeepSeek want it sent back."""

    text: str
    provider: str


class TurnPart(msgspec.Struct, frozen=True, omit_defaults=True):
    """One message, tool call or tool result of a turn."""

    role: Role
    text: str
    """For a call, its arguments as JSON."""
    tool: str | None = None
    id: str = ""
    """Pairs a call with its result."""
    delegated: bool = False
    """A subagent took this step. It is on record, and no part of the conversation."""
    thinking: Thinking | None = None
    refused: bool = False
    """The call that this is the result of ended in an error, or was not allowed."""


def steps(transcript: str) -> list[TurnPart]:
    """Reads a saved transcript. One that some other agent wrote gives an empty list."""
    try:
        return msgspec.json.decode(transcript, type=list[TurnPart])
    except msgspec.DecodeError:
        return []
