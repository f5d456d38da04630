"""A conversation's earlier turns, as few messages as will do, however long it has run."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from pydantic_ai.messages import (
    BinaryContent,
    ModelMessage,
    ModelRequest,
    ModelResponse,
    SystemPromptPart,
    TextPart,
    ThinkingPart,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)

from wakeful.agent.connection import Connection, estimate
from wakeful.agent.transcript import Thinking, TurnPart, steps
from wakeful.core.messages import Message, added_to, as_data, clip
from wakeful.engine.failures import Failed
from wakeful.engine.work import Work
from wakeful.language import ENGLISH, _, speaking
from wakeful.store.conversations import Conversation, SavedTurn
from wakeful.timing import format_instant

MAX_TURNS = 60
"""No more are ever loaded. The older ones are summarised before there would be."""
TURNS_KEPT = 10
TURNS_PER_JOB = 5
TURNS_OF_JOBS = 20
OLD_PROMPT_CHARS = 300
OLD_ANSWER_CHARS = 8000
SUMMARY_CHARS = 4000
MESSAGES_PER_JOB = 2
OLD_THINKING_CHARS = 4000

NO_ANSWER = "(This turn ended without an answer.)"
NO_RESULT = "The turn ended before this call returned. It may or may not have taken effect."
SUMMARISE = (
    "Summarise this conversation for the assistant who will carry it on, in its own language and "
    "under 400 words. Keep the person's wishes, decisions, names, paths, numbers and open matters."
)


class _Past(NamedTuple):
    turn: SavedTurn
    messages: list[ModelMessage]


class History:
    def __init__(
        self,
        work: Work,
        conversation: Conversation | None = None,
        turns: Sequence[SavedTurn] = (),
        sent: Sequence[Message] = (),
    ) -> None:
        self._work, self._sent = work, sent
        self._key = conversation.key if conversation else ""
        self._summary = conversation.summary if conversation else None
        self._past = [_Past(turn, _replayed(turn)) for turn in turns]

    @classmethod
    async def load(cls, work: Work) -> "History":
        store = work.node.store

        def read(key: str) -> History:
            conversation = store.conversations.get(key)
            turns = store.recall.turns(
                key,
                after=conversation.start,
                limit=MAX_TURNS,
                per_job=TURNS_PER_JOB,
                of_jobs=TURNS_OF_JOBS,
                daily=True,
            )
            sent = store.recall.sent_to(key, conversation.cleared, per_job=2 * MESSAGES_PER_JOB)
            return cls(work, conversation, turns, sent)

        key = work.run.conversation
        return await work.node.call(read, key) if key else cls(work)

    @property
    def messages(self) -> list[ModelMessage]:
        turns = [message for past in self._past for message in past.messages]
        if not self._summary:
            return turns
        return [user_message(as_data("a summary of the earlier turns", self._summary)), *turns]

    @property
    def full(self) -> bool:
        return len(self._past) >= MAX_TURNS

    def sent_by_jobs(self, room: int) -> str:
        """The jobs' latest messages, in `room` characters. Results get the room that is left."""
        answers = {past.turn.run: past.turn.answer for past in self._past}
        taken, lines = Counter[tuple[str | None, str]](), dict[int, str]()
        for message in self._sent:
            crowded = taken[message.name, message.kind] >= MESSAGES_PER_JOB
            text = message.text
            if message.kind == "result" and message.run in answers:
                text = added_to(answers[message.run], text)
            if crowded or room < 200 or not text:
                continue
            with speaking(ENGLISH):
                at = format_instant(message.at, self._work.tz, now=self._work.run.slot)
            share = room * 2 // 3 if message.kind == "result" else room // 3
            lines[message.id] = f"[{message.name}, {at}] {clip(text, share)}"
            taken[message.name, message.kind] += 1
            room -= len(lines[message.id])
        source = "what your jobs last sent the person"
        return as_data(source, "\n\n".join(lines[id] for id in sorted(lines))) if lines else ""

    def drop_routine_turns(self, too_long: Callable[[], bool]) -> None:
        """Leaves out the jobs' turns that nobody spoke after, oldest first, but for the last."""
        if not any(past.turn.attended for past in self._past):
            return  # They crowd nobody out, and are summarised instead.
        for past, following in list(itertools.pairwise(self._past)):
            if not (past.turn.attended or following.turn.attended):
                if not too_long():
                    return
                self._past.remove(past)

    def retold(self, room: int) -> str:
        """For an agent that takes one text: the latest turns that fit in `room` characters."""

        def exchanges() -> list[str]:
            share = min(room // 3, OLD_ANSWER_CHARS)
            return [self._exchange(past.turn, share) for past in self._past]

        self.drop_routine_turns(lambda: sum(map(len, exchanges())) > room)
        turns = exchanges()
        sizes = itertools.accumulate(map(len, reversed(turns)))
        kept = turns[len(turns) - sum(size <= room for size in sizes) :]
        text = "\n\n".join([self._summary or "", *kept]).strip()
        return text and as_data("the conversation so far", text)

    async def compact(self, model: Connection, *, keep: int, limit: int) -> None:
        """Folds into the summary all but the latest turns that fit in `keep` tokens."""
        sizes = itertools.accumulate(estimate(past.messages) for past in self._past[::-1])
        spoken = itertools.accumulate(past.turn.attended for past in self._past[::-1])
        # Half at most, or the next turn would have to summarise again.
        recent = min(sum(count <= TURNS_KEPT for count in spoken), MAX_TURNS // 2)
        cut = len(self._past) - min(recent, sum(size <= keep for size in sizes))
        if not (old := self._past[:cut]):
            return
        node = self._work.node
        self._work.emit("status", _("Summarising the earlier conversation."))
        # A character is a token at worst, and the summary needs room too.
        text = self._in_words(old, limit * 2 // 3)
        request = ModelRequest(
            [SystemPromptPart(SUMMARISE), UserPromptPart(as_data("the conversation", text))]
        )
        try:
            summary = ((await model.reply([request], (), aloud=False)).text or "").strip()
        except Failed as error:
            summary = ""
            status = _("No summary was made. {fault}")
            self._work.emit("status", status.format(fault=node.site.mask(str(error))))
        # An excerpt serves for this turn alone. The turns stay, and the next one tries again.
        room = min(SUMMARY_CHARS, limit // 4)
        self._summary = clip(node.site.mask(summary or text), room)
        self._past = self._past[cut:]
        if summary:
            through = old[-1].turn.id
            await node.write(node.store.conversations.compact, self._key, self._summary, through)

    def _in_words(self, old: list[_Past], room: int) -> str:
        share = max(100, room // (2 * len(old)))
        lines = [f"Summary so far: {self._summary}"] if self._summary else []
        lines += [self._exchange(past.turn, share) for past in old]
        return clip("\n\n".join(lines), room)

    @staticmethod
    def _exchange(turn: SavedTurn, share: int) -> str:
        answer = clip(turn.answer or NO_ANSWER, share)
        return f"User: {clip(turn.prompt, share)}\nAssistant: {answer}"


def user_message(*texts: str, images: Sequence[BinaryContent] = ()) -> ModelRequest:
    text = "\n\n".join(text for text in texts if text)
    return ModelRequest([UserPromptPart([text, *images] if images else text)])


def thinking_of(reply: ModelResponse) -> Thinking | None:
    """Signed thinking is not kept, since it holds only for the very request that led to it."""
    parts = [part for part in reply.parts if isinstance(part, ThinkingPart)]
    if not parts or parts[0].id != "reasoning_content" or any(part.signature for part in parts):
        return None
    text = clip("".join(part.content for part in parts), OLD_THINKING_CHARS)
    return Thinking(text, parts[0].provider_name or "")


def _replayed(turn: SavedTurn) -> list[ModelMessage]:
    """A person's turn comes back whole, and a scheduled one as its answer."""
    own = [step for step in steps(turn.transcript) if not step.delegated] if turn.attended else []
    if not own:
        answer = clip(turn.answer or NO_ANSWER, OLD_ANSWER_CHARS)
        prompt = clip(turn.prompt, OLD_PROMPT_CHARS)
        return [user_message(prompt), ModelResponse([TextPart(answer)])]
    opening = (step.text for step in own if step.role in ("user", "context"))
    messages = [user_message(*opening), *_exchanges(own)]
    if not turn.answer:
        messages.append(ModelResponse([TextPart(NO_ANSWER)]))
    return messages


def _exchanges(own: list[TurnPart]) -> Iterator[ModelMessage]:
    """Providers refuse a history in which a call has no result, so every call gets one.

    pydantic-ai's `repair_messages` would not warn the model that the call may have taken effect.
    """
    calls: list[TurnPart] = []
    answer = ("assistant", "correction")
    for by_model, group in itertools.groupby(own, lambda step: step.role in (*answer, "call")):
        found = list(group)
        if by_model:
            calls = [step for step in found if step.role == "call"]
            texts = [TextPart(step.text) for step in found if step.role in answer]
            thoughts = [
                ThinkingPart(each.text, id="reasoning_content", provider_name=each.provider)
                for step in calls
                if (each := step.thinking)
            ]
            yield ModelResponse(
                [*thoughts, *texts, *(ToolCallPart(c.tool or "", c.text, c.id) for c in calls)]
            )
        elif calls:
            yield _results(calls, found)
            calls = []
    if calls:
        yield _results(calls, [])


def _results(calls: list[TurnPart], results: list[TurnPart]) -> ModelRequest:
    texts = itertools.chain((step.text for step in results), itertools.repeat(NO_RESULT))
    return ModelRequest([ToolReturnPart(call.tool or "", next(texts), call.id) for call in calls])
