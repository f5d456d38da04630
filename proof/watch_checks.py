"""Holds what the watches handed over against what their sources had."""

from collections import Counter
from collections.abc import Iterator
from math import inf

from proof.evidence import WAKING_SECONDS, Evidence, Handover, Watch
from proof.receiver import names_in


def successes(watch: Watch) -> list[Handover | None]:
    """The hand-over behind each run that is done, or None if none was seen to pass."""
    passed = [each for each in watch.handovers if each.passes]
    if watch.action == "say":  # Its result is the message, and holds nothing of its check's.
        by_items = {tuple(each.items): each for each in passed}
        return [by_items.get(tuple(names_in(result))) for result in watch.results]
    by_answer = {each.answer: each for each in passed}
    return [by_answer.get(result) for result in watch.results]


def succeeded(watch: Watch) -> Counter[str]:
    return Counter(item for each in successes(watch) if each for item in each.items)


def owed(watch: Watch) -> set[str]:
    return watch.due - succeeded(watch).keys()


def lost_items(seen: Evidence) -> Iterator[str]:
    for name, watch in seen.watches.items():
        for item in sorted(owed(watch)):
            yield f"no run of {name} succeeded with {item}"


def doubled_items(seen: Evidence) -> Iterator[str]:
    for name, watch in seen.watches.items():
        for item, times in succeeded(watch).items():
            if times > 1:
                yield f"{name} succeeded with {item} {times} times"


def late_handovers(seen: Evidence) -> Iterator[str]:
    """A node that was frozen may hand over what it took before, though its result is refused."""
    for name, watch in seen.watches.items():
        done = sorted(filter(None, successes(watch)), key=lambda each: -each.at)
        first = {item: each.at for each in done for item in each.items}
        for each in watch.handovers:
            waking = any(until <= each.at <= until + WAKING_SECONDS for *_, until in seen.frozen)
            for item in each.items:
                if each.at > first.get(item, inf) and not (waking and each not in done):
                    yield f"{name} was handed {item} after it had succeeded with it"


def false_items(seen: Evidence) -> Iterator[str]:
    for name, watch in seen.watches.items():
        for item in sorted({item for each in watch.handovers for item in each.items} - watch.due):
            yield f"{name} was handed {item}, which is backlog or is from no stored look"


def false_successes(seen: Evidence) -> Iterator[str]:
    for name, watch in seen.watches.items():
        for result, handover in zip(watch.results, successes(watch), strict=True):
            if not (handover and handover.items):
                yield f"{name} is done with {result!r}, which no hand-over of items passed with"
