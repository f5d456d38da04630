"""One turn: ask the model, run the tools that it calls, and go round until it answers."""

import asyncio
from contextlib import aclosing
from dataclasses import dataclass, field

from msgspec.structs import replace
from pydantic_ai.messages import (
    ModelMessage,
    ModelRequest,
    ModelResponse,
    SystemPromptPart,
    ToolReturnPart,
)

from wakeful.agent.connection import Connection, estimate
from wakeful.agent.equipment import check_answer, equipped
from wakeful.agent.faults import Overflow
from wakeful.agent.hands import GRANT_OF, Hands
from wakeful.agent.history import History, user_message
from wakeful.agent.prompt import system_prompt, time_note
from wakeful.agent.record import Record
from wakeful.agent.toolbox import Toolbox
from wakeful.agent.transcript import Step
from wakeful.core.messages import as_data, clip
from wakeful.engine.actions import Failed
from wakeful.engine.turn import Turn
from wakeful.operations import Operations

OLD_OUTPUT_CHARS = 200


async def take_turn(wake: Operations, turn: Turn) -> str:
    work = turn.work
    record = await Record.open(turn)
    history = History(work) if turn.bare else await History.load(work)
    async with aclosing(await asyncio.to_thread(Connection, work)) as model:

        async def delegate(prompt: str) -> str:
            """Hand a self-contained task to a subagent with a fresh context, for its answer."""
            own = await asyncio.to_thread(Toolbox, work, Hands(turn).tools(), GRANT_OF)
            helper = Loop(turn, model, record, History(work), own, delegated=True)
            return as_data("a subagent", await helper.run(prompt))

        async with equipped(wake, turn, delegate) as tools:
            loop = Loop(turn, model, record, history, tools)
            answer = await loop.run(turn.message)
    check_answer(turn, answer, acted=len(loop.messages) > 2)
    return answer


@dataclass
class Loop:
    turn: Turn
    model: Connection
    record: Record
    history: History
    tools: Toolbox
    delegated: bool = False
    messages: list[ModelMessage] = field(default_factory=list)
    """Those of this turn alone."""

    def __post_init__(self) -> None:
        self._limit = self.turn.work.node.site.settings.context_tokens

    async def run(self, message: str) -> str:
        turn, work = self.turn, self.turn.work
        now = "" if turn.bare else time_note(turn)
        await self._save([Step("user", message), Step("context", now)])
        system = await asyncio.to_thread(system_prompt, turn, delegated=self.delegated)
        self._system = ModelRequest([SystemPromptPart(system)])
        sent = self.history.sent_by_jobs(self._limit // 3)
        self.messages.append(user_message(work.node.site.mask(message), sent, now))

        while not work.gave_up:
            reply = await self._reply()
            self.messages.append(reply)
            text = (reply.text or "").strip()
            said = [Step("assistant", text)] if text else []
            if fault := self._unfinished(reply):
                await self._save(said)
                raise Failed(fault)
            if not reply.tool_calls:
                await self._save(said, answer=text)
                return text

            # The calls are on disk before they run, and each result before the next call.
            calls = reply.tool_calls
            made = [Step("call", c.args_as_json_str(), c.tool_name, c.tool_call_id) for c in calls]
            await self._save(said + made)
            results = []
            for call in calls:
                result = await self.tools.answer(call)
                await self._save([Step("result", result, call.tool_name, call.tool_call_id)])
                results.append(ToolReturnPart(call.tool_name, result, call.tool_call_id))
            self.messages.append(ModelRequest(results))
        return ""

    async def _reply(self) -> ModelResponse:
        await self._make_room()
        while True:
            try:
                tools = self.tools.definitions
                return await self.model.reply(self._request(), tools, aloud=not self.delegated)
            except Overflow:
                refused = self._size()
                self._limit = min(self._limit, refused) // 2
                await self._make_room()
                if self._size() >= refused:
                    raise

    async def _make_room(self) -> None:
        """Earlier turns give way first, then this turn's tool output, oldest first."""
        if self._size() > self._limit or self.history.full:
            spare = self._limit - (self._size() - estimate(self.history.messages))
            await self.history.compact(self.model, keep=spare // 3, limit=self._limit)
        for message in self.messages:
            results = [part for part in message.parts if isinstance(part, ToolReturnPart)]
            if results and self._size() > self._limit:
                share = self._limit // 2 // len(results) if message is self.messages[-1] else 0
                for part in results:
                    if len(text := str(part.content)) > share + 2 * OLD_OUTPUT_CHARS:
                        part.content = clip(text, share + OLD_OUTPUT_CHARS)

    def _request(self) -> list[ModelMessage]:
        return [self._system, *self.history.messages, *self.messages]

    def _size(self) -> int:
        return estimate(self._request(), self.tools.definitions)

    def _unfinished(self, reply: ModelResponse) -> str | None:
        if reply.finish_reason == "length":
            return (
                f"The model's answer was cut off at {self.model.cap:,} tokens. Ask for less at a "
                "time, or raise max_tokens if the run's budget was nearly spent."
            )
        if reply.finish_reason == "content_filter":
            return "The provider's content filter stopped the answer."
        return None

    async def _save(self, steps: list[Step], *, answer: str | None = None) -> None:
        marked = [replace(s, delegated=self.delegated) for s in steps if s.text or s.tool]
        await self.record.add(marked, answer=None if self.delegated else answer)
