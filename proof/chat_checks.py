"""Holds what the person did in the chat app against what came of it."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from proof.evidence import REPEAT, Evidence

NOTICE = "wakeful stopped while it was answering"
ALARMS = ("Another program takes the messages", "The chat app has refused the channel")
PRESS = "the reply to a press"

_REPLIES = {
    "the answer to {}": r"(?:Heard |may have done part of it:\s+)(note-\d+)",
    "the receipt for {}": r"(?s)Added .*?(errand-\d+)",
    # Like any run, it ends with an alert at its fourth crash.
    "the reminder {}": r"(?m)^(errand-\d+)(?:$| was interrupted)",
    "the review of {} {}": r"(\S+) has a \w+ for you \((version \d+)",
    PRESS: r"(Approved the \w+ of|is queued to run again|That has already been answered)",
}


def heard_twice(seen: Evidence) -> Iterator[str]:
    for text, times in seen.chat.heard.items():
        if times > (text in seen.chat.notes):
            yield f"the agent was given {text!r} {times} times"


def unanswered(seen: Evidence) -> Iterator[str]:
    for what, times in (_owed(seen) - _arrived(seen.chat.received)).items():
        yield f"{what} arrived {times} times too few"


def unmarked_replies(seen: Evidence) -> Iterator[str]:
    """An answer and a notice for one message are two replies, even if one of them is marked."""
    unmarked = _arrived([text for text in seen.chat.received if REPEAT.strip() not in text])
    owed = _owed(seen)
    for what in owed:
        if unmarked[what] > owed[what]:
            yield f"{what} arrived {unmarked[what]} times with no warning, not {owed[what]}"
    endings = defaultdict(set)
    for text in seen.chat.received:
        for note in re.findall(r"note-\d+", text):
            endings[note].add(NOTICE in text)
    for note, kinds in endings.items():
        if len(kinds) > 1:
            yield f"{note} got both an answer and the notice that it had none"


def wrong_effects(seen: Evidence) -> Iterator[str]:
    chat = seen.chat
    asked = {*chat.presses, *(("remind", errand) for errand in chat.errands)}
    asked -= {("approve", name) for name in chat.expired}
    for word, name in sorted(asked | chat.effects.keys()):
        if (times := chat.effects[word, name]) != ((word, name) in asked):
            yield f"{word} {name} took effect {times} times"


def strangers_text(seen: Evidence) -> Iterator[str]:
    for place in seen.chat.strangers_traces:
        yield f"the stranger left a trace in {place}"


def false_alarms(seen: Evidence) -> Iterator[str]:
    for text in (*(message.text for message in seen.messages), *seen.chat.received):
        if any(alarm in text for alarm in ALARMS):
            yield f"the owner was told: {text!r}"


def _owed(seen: Evidence) -> Counter[str]:
    chat = seen.chat
    return Counter(
        [f"the answer to {note}" for note in chat.notes]
        + [f"the receipt for {errand}" for errand in chat.errands]
        + [f"the reminder {errand}" for errand in chat.errands]
        + [f"the review of {name}" for word, name in chat.presses if word == "approve"]
        + [PRESS] * chat.presses.total()
    )


def _arrived(texts: list[str]) -> Counter[str]:
    return Counter(
        what.format(*found.groups())
        for text in texts
        for what, pattern in _REPLIES.items()
        if (found := re.search(pattern, text))
    )
