"""A saved turn as a page shows it: each call of a tool together with its result."""

import msgspec
from msgspec import Struct

from wakeful.agent.transcript import TurnPart, steps
from wakeful.conversation.story import StoryTurn
from wakeful.core.messages import added_to
from wakeful.store.conversations import SavedTurn


class Entry(Struct):
    step: TurnPart
    arguments: str = ""
    result: str | None = None
    refused: bool = False


def entries_of(turn: StoryTurn) -> list[Entry]:
    run = turn.run
    if turn.saved:
        added = added_to(turn.saved.answer, run.result) if run and run.job else ""
        shown = entries(turn.saved)
        if run and not run.job and turn.saved.answer is None and run.result != shown[-1].step.text:
            added = run.result or ""  # What had been written when it was stopped.
        return shown + [Entry(TurnPart("assistant", added))] * bool(added)
    if run is None:
        return []
    said = [
        TurnPart("user", "" if run.job else run.input or ""),
        TurnPart("assistant", run.result or ""),
    ]
    return [Entry(step) for step in said if step.text]


def entries(turn: SavedTurn) -> list[Entry]:
    """An agent that keeps no transcript of ours still has its prompt and its answer shown."""
    plain = [
        TurnPart("user", turn.prompt),
        *([TurnPart("assistant", turn.answer)] if turn.answer else []),
    ]
    shown: list[Entry] = []
    calls: dict[tuple[bool, str], Entry] = {}
    for step in steps(turn.transcript) or plain:
        if step.role == "result" and (call := calls.pop((step.delegated, step.id), None)):
            call.result, call.refused = step.text, step.refused
        elif step.role == "call":
            shown.append(Entry(step, _arguments(step.text)))
            calls[step.delegated, step.id] = shown[-1]
        elif step.role != "context":
            shown.append(Entry(step))
    return shown


def _arguments(text: str) -> str:
    try:
        given = msgspec.json.decode(text, type=dict[str, object])
    except (msgspec.DecodeError, RecursionError):
        return text
    if len(given) == 1:
        return str(*given.values())
    return "\n".join(f"{key}: {value}" for key, value in given.items())
