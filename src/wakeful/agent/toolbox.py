"""Offers plain functions to a model as tools, and answers its calls whatever it sends."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable, Iterable, Mapping
from typing import Any, NamedTuple

from pydantic import ValidationError
from pydantic_ai.messages import ToolCallPart
from pydantic_ai.tools import Tool, ToolDefinition

from wakeful.core.messages import clip
from wakeful.engine.actions import Failed
from wakeful.engine.budget import OverBudget
from wakeful.engine.work import Work
from wakeful.errors import NotGranted, Refused, StoreError, WakefulError

MAX_ANSWER_CHARS = 20_000
SHOWN_CHARS = 300

Schema = dict[str, Any]


class Broken(Failed):
    """A tool failed in a way that ends the run, whatever the model would make of it."""


class Remote(NamedTuple):
    """A tool that brings its own schema, and checks its own arguments."""

    definition: ToolDefinition
    call: Callable[[dict[str, Any]], Awaitable[str]]


class Toolbox:
    """Make it in a thread: reading signatures is slow."""

    def __init__(
        self,
        work: Work,
        functions: Iterable[Callable[..., Any]],
        withheld: Mapping[str, str],
        remote: Iterable[Remote] = (),
    ) -> None:
        """`withheld` gives the grant of each tool that is left out for lack of it."""
        self._work, self._withheld = work, withheld
        self._tools = {each.__name__: Tool[None](each, takes_ctx=False) for each in functions}
        self._schemas = {
            name: _plain(tool.function_schema.json_schema) for name, tool in self._tools.items()
        }
        self.definitions = [
            ToolDefinition(
                name=name,
                description=tool.description,
                parameters_json_schema=self._schemas[name],
                strict=False,
            )
            for name, tool in self._tools.items()
        ]
        self._remote = {tool.definition.name: tool for tool in remote}
        self.definitions += [tool.definition for tool in self._remote.values()]

    async def answer(self, call: ToolCallPart) -> str:
        work, mask = self._work, self._work.node.site.mask
        work.emit("tool", _shown(mask(_headline(call))))
        try:
            text = await self._run(call)
        except (Broken, OverBudget, StoreError):
            raise
        except WakefulError as error:
            if isinstance(error, NotGranted):
                work.lack(error.grant)
            text = f"Error: {error}"
        text = clip(mask(text), MAX_ANSWER_CHARS)
        work.emit("tool_result", _shown(_unmarked(text)))
        return text

    async def _run(self, call: ToolCallPart) -> str:
        name = call.tool_name
        if name in self._remote:
            return await self._remote[name].call(call.args_as_dict())
        if name not in self._tools:
            if grant := self._withheld.get(name):
                raise NotGranted(f"{name} needs the grant `{grant}`, which you lack.", grant)
            known = ", ".join(tool.name for tool in self.definitions)
            raise Refused(f"There is no tool {name}. You have: {known or 'none'}.")
        function, arguments = self._tools[name].function_schema.function, self._arguments(call)
        if inspect.iscoroutinefunction(function):
            result = await function(**arguments)
        else:
            result = await asyncio.to_thread(function, **arguments)
        return "Done." if result is None else str(result)

    def _arguments(self, call: ToolCallPart) -> dict[str, Any]:
        name, schema = call.tool_name, self._schemas[call.tool_name]
        try:
            given = call.args_as_dict(raise_if_invalid=True)
            return dict(self._tools[name].function_schema.validator.validate_python(given))
        except ValidationError as error:
            faults = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
            fault = "; ".join(faults)
        except (ValueError, AssertionError):
            fault = "The arguments are not a JSON object"
        required = schema.get("required", ())
        usage = (key if key in required else f"[{key}]" for key in schema["properties"])
        raise Refused(f"{fault}. Call it as {name}({', '.join(usage)}).")


def _plain(schema: Schema) -> Schema:
    """Without "or null" and the like, which cost tokens and lead small models to send null."""
    properties = {}
    for name, field in schema.get("properties", {}).items():
        rest = {key: value for key, value in field.items() if key != "anyOf" and value}
        kinds = [kind for kind in field.get("anyOf", ()) if kind != {"type": "null"}]
        properties[name] = rest | (
            {"anyOf": kinds} if len(kinds) > 1 else kinds[0] if kinds else {}
        )
    kept = {key: value for key, value in schema.items() if key != "additionalProperties"}
    return kept | {"properties": properties}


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
