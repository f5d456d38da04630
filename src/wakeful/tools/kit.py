"""`wake.tools()`: the tools as plain functions and as schemas, for a program's own model."""

import asyncio
import inspect
import os
import threading
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wakeful.engine.turn import Turn
from wakeful.errors import Refused, WakefulError
from wakeful.language import _
from wakeful.operations.drafts import existing_folder
from wakeful.operations.options import normalise
from wakeful.operations.reviews import current_user
from wakeful.site import Site
from wakeful.tools import scheduling_tools
from wakeful.tools.caller import NO, YES, Caller, in_full
from wakeful.tools.calls import Answer, Arguments, Tool, dispatch
from wakeful.tools.reports import reporting_tools
from wakeful.tools.schemas import describe

if TYPE_CHECKING:
    from wakeful.engine.node import Node

Confirm = Callable[[str], bool | Coroutine[Any, Any, bool]]

WAITS = "wait_job"


class Toolkit:
    """Offers the tools to a program's model. A call blocks, and returns text even if it fails."""

    def __init__(
        self,
        site: Site,
        node: Callable[[], "Node | None"],
        turn: Turn | None,
        conversation: str | None,
        workdir: str | os.PathLike[str] | None,
        confirm: Confirm | None,
    ) -> None:
        if turn is not None and not isinstance(turn, Turn):
            raise Refused(_('turn must be a Turn. To name a conversation: conversation="main".'))
        if confirm is not None and not callable(confirm):
            raise Refused(_("confirm must be a function that asks the person a question."))
        self._site, self._node = site, node
        self._person = _ProgramsUser(confirm) if confirm else None
        self._busy = threading.Lock()
        caller = Caller(
            Path(existing_folder(None if workdir is None else os.fspath(workdir))),
            normalise({"conversation": conversation})["conversation"],
            self._person,
            pulls=lambda: bool((serving := node()) and serving.enrolment.pulled),
        )
        self._tools = reporting_tools(turn) if turn else scheduling_tools(site, caller)
        self.functions = [self._plain(tool) for tool in self._tools]
        """Typed and documented, for a framework that makes its own schemas."""

    @property
    def openai(self) -> list[Any]:
        """The `tools` of a chat completion."""
        return [
            {
                "type": "function",
                "function": {"name": name, "description": text, "parameters": parameters},
            }
            for name, text, parameters in map(describe, self._tools)
        ]

    @property
    def anthropic(self) -> list[Any]:
        """The `tools` of a request to the Messages API."""
        return [
            {"name": name, "description": text, "input_schema": parameters}
            for name, text, parameters in map(describe, self._tools)
        ]

    def call(self, name: str, arguments: Arguments = None) -> str:
        """Answers a model's call, whose arguments are JSON text or a dict."""
        return self._answer(name, lambda: dispatch(self._tools, name, arguments))

    def _plain(self, tool: Tool) -> Callable[..., str]:
        @wraps(tool)
        def function(*values: Any, **named: Any) -> str:
            return self._answer(tool.__name__, lambda: tool(*values, **named))

        # A framework that unwrapped it would find a coroutine function, and await our text.
        del function.__wrapped__
        vars(function)["__signature__"] = inspect.signature(tool).replace(return_annotation=str)
        function.__annotations__ = tool.__annotations__ | {"return": str}
        return function

    def _answer(self, name: str, start: Callable[[], Awaitable[Answer]]) -> str:
        async def answer() -> str:
            try:
                return str(await start())
            except WakefulError as error:
                return f"Error: {error}"

        def run() -> str:
            # One at a time, so that a repeat finds the first one's job, and nobody gets two
            # questions at once. `Runner.run` would keep Ctrl-C from a question at the keyboard.
            with (
                nullcontext() if name == WAITS else self._busy,
                asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner,
            ):
                return self._site.mask(runner.get_loop().run_until_complete(answer()))

        if (loop := _running_loop()) is None:
            return run()
        node, person = self._node(), self._person
        if (name == WAITS and node and node.loop is loop) or (person and person.loop is loop):
            sentence = _(
                "{name} would block the event loop that it needs. "
                "Use `await asyncio.to_thread(tools.call, name, arguments)`."
            )
            raise Refused(sentence.format(name=name))
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(run).result()


class _ProgramsUser:
    place = "library"

    def __init__(self, confirm: Confirm) -> None:
        self.name, self.grants = current_user(), set[str]()
        self.loop = _running_loop() if inspect.iscoroutinefunction(confirm) else None
        """Where an async `confirm` belongs."""
        self._confirm = confirm

    async def ask(self, question: str, details: str, choices: Sequence[str]) -> str:
        said = self._confirm(in_full(question, details))
        if inspect.iscoroutine(said):
            loop = self.loop or asyncio.get_running_loop()
            said = await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(said, loop))
        return YES if said is True else NO  # "no" is truthy.


def _running_loop() -> asyncio.AbstractEventLoop | None:
    try:
        return asyncio.get_running_loop()
    except RuntimeError:
        return None
