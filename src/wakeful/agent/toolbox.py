"""Offers plain functions to a model as tools, and answers its calls whatever it sends."""

from collections.abc import Awaitable, Callable, Iterable, Sequence
from typing import Any, NamedTuple

from pydantic_ai.messages import ToolCallPart
from pydantic_ai.tools import ToolDefinition

from wakeful.agent.repeats import WARNING, Repeats
from wakeful.agent.transcript import TurnPart
from wakeful.agent.workspace_tools import grant_for
from wakeful.core.grants import holds
from wakeful.core.messages import clip
from wakeful.engine.budget import OverBudget
from wakeful.engine.failures import Failed
from wakeful.engine.work import Work
from wakeful.errors import NotGranted, StoreError, WakefulError
from wakeful.language import ngettext
from wakeful.tools import Answer
from wakeful.tools.calls import dispatch
from wakeful.tools.schemas import describe

MAX_ANSWER_CHARS = 20_000
SHOWN_CHARS = 300
CHANGE_JOBS = ("schedule", "manage_job", "resolve_job")


class Broken(Failed):
    """A tool failed in a way that ends the run, whatever the model would make of it."""


class Remote(NamedTuple):
    """A tool that brings its own schema, and checks its own arguments."""

    definition: ToolDefinition
    call: Callable[[dict[str, Any]], Awaitable[str]]


class Attempt(NamedTuple):
    """A call of a tool, and what it did to the jobs."""

    tool: str
    arguments: dict[str, Any]
    facts: dict[str, Any] | None
    """The data of the tool's answer. None if the call ended in an error."""

    @property
    def refused(self) -> bool:
        """Whether a change to jobs was not made. With no yes, the answer offers a command."""
        return self.tool in CHANGE_JOBS and (self.facts is None or "command" in self.facts)

    @property
    def took_effect(self) -> bool:
        """Whether a job now is as the call asked. `bash` makes one for a background command."""
        return bool(self.facts) and self.tool in (*CHANGE_JOBS, "bash") and not self.refused

    @property
    def job(self) -> str | None:
        view = (self.facts or {}).get("job")
        return view["id"] if view else None


class Toolbox:
    """Holds one turn's tools and its calls of them. Making one can be slow: use a thread."""

    def __init__(
        self, work: Work, functions: Iterable[Callable[..., Any]], remote: Iterable[Remote] = ()
    ) -> None:
        self._work = work
        self._own = list(functions)
        self._remote = {tool.definition.name: tool for tool in remote}
        self.definitions = [
            ToolDefinition(name=name, description=text, parameters_json_schema=schema, strict=False)
            for name, text, schema in map(describe, self._own)
        ]
        self.definitions += [tool.definition for tool in self._remote.values()]
        self.attempts: list[Attempt] = []
        self._repeats = Repeats()

    async def answer(self, call: ToolCallPart) -> str:
        work, mask = self._work, self._work.node.site.mask
        facts, started = None, work.node.clock.now()
        work.emit("tool", _shown(mask(_headline(call))))
        try:
            text = await self._run(call)
            facts = text.data if isinstance(text, Answer) else {}
        except (Broken, OverBudget, StoreError):
            raise
        except WakefulError as error:
            if isinstance(error, NotGranted):
                work.lack(error.grant)
            text = f"Error: {error}"
        self.attempts.append(Attempt(call.tool_name, call.args_as_dict(), facts))
        text = clip(mask(str(text)), MAX_ANSWER_CHARS)
        work.emit("tool_result", _shown(_unmarked(text)))
        repeated = self._repeats.add(call, text, work.node.clock.now() - started)
        return f"{text}\n\n{WARNING}" if repeated else text

    async def result_of(self, call: ToolCallPart) -> TurnPart:
        """Answers a call, as a step of the transcript."""
        text, attempt = await self.answer(call), self.attempts[-1]
        refused = attempt.refused or attempt.facts is None
        return TurnPart("result", text, call.tool_name, call.tool_call_id, refused=refused)

    def pass_over(self, calls: Sequence[ToolCallPart]) -> None:
        """Notes calls that were not run, so that an answer which counts on them is corrected."""
        self.attempts += [Attempt(call.tool_name, call.args_as_dict(), None) for call in calls]
        text = ngettext(
            "{count} call was not run: the reply had too many.",
            "{count} calls were not run: the reply had too many.",
            len(calls),
        )
        self._work.emit("status", text.format(count=len(calls)))

    def check_progress(self) -> None:
        """Ends a turn that repeats itself. Call it after each reply's calls."""
        if not self._work.gave_up and (fault := self._repeats.fault()):
            raise Broken(fault)

    async def _run(self, call: ToolCallPart) -> str:
        name = call.tool_name
        if name in self._remote:
            return await self._remote[name].call(call.args_as_dict())
        # No grant helps a bare turn, which has no tools of its own.
        if self._own and all(function.__name__ != name for function in self._own):
            grant = grant_for(name, call.args_as_dict(), self._work.node.site.settings)
            if grant and not holds(self._work.grants, grant):
                raise NotGranted(f"{name} needs the grant `{grant}`, which you lack.", grant)
        return await dispatch(self._own, name, call.args, others=self._remote)


def _headline(call: ToolCallPart) -> str:
    """Such as "bash: git status"."""
    given = {key: value for key, value in call.args_as_dict().items() if value}
    if len(given) == 1:
        return f"{call.tool_name}: {given.popitem()[1]}"
    listed = ", ".join(f"{key}={value}" for key, value in given.items())
    return f"{call.tool_name}: {listed}" if listed else call.tool_name


def _unmarked(text: str) -> str:
    lines = text.splitlines()
    return "\n".join(line for line in lines if not line.startswith(("<data from=", "</data>")))


def _shown(text: str) -> str:
    return text if len(text) <= SHOWN_CHARS else f"{text[:SHOWN_CHARS]}…"
