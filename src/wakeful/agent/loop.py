"""One turn: ask the model, run the tools that it calls, and go round until it answers.

The loop is not pydantic-ai's `Agent`, because each request is booked in the ledger before it is
made, and each step is on disk before the next begins.
"""

import asyncio
from contextlib import aclosing
from dataclasses import dataclass

import anyio
from msgspec.structs import replace
from pydantic_ai.messages import ModelRequest, ToolCallPart, ToolReturnPart

from wakeful import shell
from wakeful.agent.attachments import Attachments, attachments
from wakeful.agent.client import Client
from wakeful.agent.connection import Connection
from wakeful.agent.context import Context
from wakeful.agent.corrections import corrected
from wakeful.agent.history import History, thinking_of, user_message
from wakeful.agent.prompt import system_prompt, time_note
from wakeful.agent.providers import Endpoint
from wakeful.agent.record import Record
from wakeful.agent.tool_choice import check_answer, equipped
from wakeful.agent.toolbox import Toolbox
from wakeful.agent.transcript import TurnPart
from wakeful.agent.workspace_tools import WorkspaceTools
from wakeful.config.settings import Settings
from wakeful.core.messages import as_data
from wakeful.core.secret_shapes import mask_shapes
from wakeful.engine.failures import Failed
from wakeful.engine.turn import Turn
from wakeful.site import Site

MAX_CALLS = 32
"""How many calls of one reply are run."""
TOO_MANY = f"Error: Not run. Only the first {MAX_CALLS} calls of a reply are."


def prepare(endpoint: Endpoint, settings: Settings) -> None:
    """Does what only the first turn of a process would have to. It blocks."""
    Client(endpoint, settings.context_tokens)
    anyio.run(anyio.sleep, 0)  # The HTTP client's layer over asyncio loads on first use.
    mask_shapes("")  # Compiles its patterns.
    shell.sandbox_fault()


async def take_turn(site: Site, turn: Turn) -> str:
    work = turn.work
    record = Record(turn)
    history = History(work) if turn.bare else await History.load(work)
    async with aclosing(await asyncio.to_thread(Connection, work)) as model:

        async def delegate(prompt: str) -> str:
            """Hand a self-contained task to a subagent with a fresh context, for its answer."""
            own = await asyncio.to_thread(Toolbox, work, WorkspaceTools(turn).tools())
            subagent = Loop(turn, model, record, History(work), own, delegated=True)
            return as_data("a subagent", await subagent.run(prompt))

        async with equipped(site, turn, delegate) as tools:
            answer = await Loop(turn, model, record, history, tools).run(turn.message)
    check_answer(turn, answer, acted=bool(tools.attempts))
    return await corrected(site, turn, record, answer, tools.attempts)


@dataclass
class Loop:
    turn: Turn
    model: Connection
    record: Record
    history: History
    tools: Toolbox
    delegated: bool = False

    async def run(self, message: str) -> str:
        context = await self._begin(message)
        while not self.turn.work.gave_up:
            reply = await context.send(self.model, aloud=not self.delegated)
            text, calls = (reply.text or "").strip(), reply.tool_calls
            said = TurnPart("assistant", text)
            if fault := self.model.unfinished(reply):
                await self._save(said)
                raise Failed(fault)
            if not calls:
                await self._save(said, answer=text)
                return text
            made = [
                TurnPart("call", c.args_as_json_str(), c.tool_name, c.tool_call_id) for c in calls
            ]
            made[0] = replace(made[0], thinking=thinking_of(reply))
            await self._save(said, *made)
            context.messages += [reply, ModelRequest(await self._answer(calls))]
            self.tools.check_progress()
        return ""

    async def _begin(self, message: str) -> Context:
        turn, site = self.turn, self.turn.work.node.site
        now = "" if turn.bare else time_note(turn)
        files, images = Attachments("", [])
        if turn.attended and not self.delegated:
            files, images = await asyncio.to_thread(attachments, turn)
        await self._save(
            TurnPart("user", message), TurnPart("context", files), TurnPart("context", now)
        )
        system = await asyncio.to_thread(system_prompt, turn, delegated=self.delegated)
        limit = await self.model.room()
        context = Context(system, self.history, self.tools.definitions, limit)
        sent = self.history.sent_by_jobs(limit // 3)
        context.messages.append(user_message(site.mask(message), files, sent, now, images=images))
        return context

    async def _answer(self, calls: list[ToolCallPart]) -> list[ToolReturnPart]:
        """Providers refuse a call with no result, so those past the cap get one too."""
        results = []
        for call in calls[:MAX_CALLS]:
            results.append(await self.tools.result_of(call))
            await self._save(results[-1])
        if rest := calls[MAX_CALLS:]:
            self.tools.pass_over(rest)
            results += [
                TurnPart("result", TOO_MANY, c.tool_name, c.tool_call_id, refused=True)
                for c in rest
            ]
            await self._save(*results[MAX_CALLS:])
        return [ToolReturnPart(step.tool or "", step.text, step.id) for step in results]

    async def _save(self, *steps: TurnPart, answer: str | None = None) -> None:
        marked = [replace(s, delegated=self.delegated) for s in steps if s.text or s.tool]
        await self.record.add(marked, answer=None if self.delegated else answer)
