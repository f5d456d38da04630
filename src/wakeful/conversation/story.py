"""Reads a conversation from the store, for a door that draws all of it each time."""

from datetime import datetime

from msgspec import Struct

from wakeful.conversation.session import may_send_again
from wakeful.core.conversations import Question, Receipt
from wakeful.core.messages import Message
from wakeful.core.runs import Run
from wakeful.site import Site
from wakeful.store.conversations import SavedTurn

SHOWN = 20
PER_JOB = 5
"""A job that fires every minute must not push the person's own words out."""
MOST_WAITING = 120


class StoryTurn(Struct):
    at: datetime
    id: int
    """That of its run, which may have been removed with age."""
    run: Run | None
    saved: SavedTurn | None
    """None if it has yet to start, failed early, or had an agent that keeps no transcript."""
    receipts: list[Receipt] = []
    files: tuple[str, ...] = ()
    """The paths of those that the person sent with it."""
    repeatable: bool = False
    """Whether the reader's door can send the message again."""


class Story(Struct):
    items: list[StoryTurn | Message | Receipt]
    """The latest turns, job messages and receipts, oldest first; then the turns that wait."""
    questions: list[Question]
    has_earlier: bool


def read_story(site: Site, key: str, door: str, shown: int = SHOWN) -> Story:
    """Reads `shown` of each kind of item at most, besides the turns that wait."""
    store = site.store
    cleared = store.conversations.get(key).cleared

    def is_current(at: datetime) -> bool:
        return not cleared or at > cleared

    # Read in the order in which a turn moves, so that none slips between two queries.
    waiting = store.glance.waiting_turns(key, limit=MOST_WAITING)
    running = store.runs.turn_in(key)
    ended = [
        run
        for run in store.envelopes.latest(key, shown + len(waiting) + 2)
        if run.ended and is_current(run.started or run.slot)
    ]
    saved = store.recall.turns(
        key, after=0, limit=shown + 1, per_job=PER_JOB * shown // SHOWN, of_jobs=shown // 2
    )
    saved = [turn for turn in saved if is_current(turn.at)]
    runs = store.glance.runs([turn.run for turn in saved])
    turns = {turn.run: StoryTurn(turn.at, turn.run, runs.get(turn.run), turn) for turn in saved}
    for run in filter(None, [*ended, running]):
        turns.setdefault(run.id, _unsaved(run))
    messages = [
        message
        for message in store.recall.sent_to(key, cleared, per_job=PER_JOB * shown // SHOWN)
        if is_current(message.at) and not (message.run in turns and message.kind == "result")
    ]
    receipts = store.receipts.of_commands(key, cleared, shown + 1)
    has_earlier = max(map(len, (turns, messages, receipts))) > shown
    kept = sorted(turns.values(), key=_age)[-shown:]
    past: list[StoryTurn | Message | Receipt] = [
        *kept,
        *sorted(messages[:shown], key=lambda message: message.id),
        *receipts[-shown:],
    ]
    later = [_unsaved(run) for run in waiting if run.id not in turns]
    for receipt in store.receipts.of_runs(key, [turn.id for turn in kept]):
        turns[receipt.run or 0].receipts.append(receipt)
    for turn in (*kept, *later):
        if turn.run and (envelope := store.envelopes.of(turn.run)):
            turn.files, turn.repeatable = envelope.files, may_send_again(site, turn.run, door)
    items = [*sorted(past, key=lambda item: item.at), *later]
    return Story(items, store.questions.open(key, door), has_earlier)


def conversation_keys(site: Site) -> list[str]:
    """Every conversation on record. The one in which the person spoke last comes first."""
    return site.store.conversations.keys()


def _age(turn: StoryTurn) -> tuple[bool, datetime, int]:
    """The turn under way is never among those that are left out."""
    return bool(turn.run and not turn.run.ended), turn.at, turn.id


def _unsaved(run: Run) -> StoryTurn:
    return StoryTurn(run.started or run.slot, run.id, run, None)
