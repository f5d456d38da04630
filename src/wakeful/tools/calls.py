"""Takes a model's call to its tool, and checks the arguments, for the agent, MCP and the library.

The argument types are lenient: small models write "null" for nothing, and quote everything.
"""

import json
from asyncio import to_thread
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial, wraps
from inspect import iscoroutinefunction, signature
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, GetCoreSchemaHandler, ValidationError
from pydantic.json_schema import SkipJsonSchema
from pydantic_core import ErrorDetails, from_json

from wakeful.errors import NoAgent, NotFound, Refused
from wakeful.tools.schemas import Function, validate


class Answer(str):
    """Text for a model to read, with the same facts as `data` for a program."""

    data: dict[str, Any]

    def __new__(cls, text: str, **data: Any) -> Self:
        answer = super().__new__(cls, text)
        answer.data = data
        return answer

    @classmethod
    def __get_pydantic_core_schema__(cls, _: object, handler: GetCoreSchemaHandler) -> Any:
        return handler(str)


Tool = Callable[..., Awaitable[Answer]]
Arguments = str | Mapping[str, Any] | None


def tool(example: str | None = None) -> Callable[[Function], Tool]:
    """Makes a function a tool, which checks its arguments whoever calls it.

    Each refusal ends with the example. A function that is not async runs in a thread. If it takes
    `**others`, those are left out of what a model or a framework is shown.
    """

    def decorate(function: Function) -> Tool:
        hint = f"\nA correct call: {example}" if example else ""

        @wraps(function)
        async def call(*values: Any, **named: Any) -> Answer:
            try:
                valid = validate(function, *values, **named)
            except ValidationError as error:
                faults = " ".join(_fault(each, brief=not example) for each in error.errors())
                raise Refused(faults + (hint or f" {_usage(function)}.")) from None
            run = function if iscoroutinefunction(function) else partial(to_thread, function)
            try:
                result = await run(*valid.args, **valid.kwargs or {})
            except Refused as error:
                if hint:
                    kind = next(k for k in (NoAgent, NotFound, Refused) if isinstance(error, k))
                    raise kind(f"{error}{hint}") from None
                raise
            if isinstance(result, Answer):
                return result
            return Answer("Done." if result is None else str(result))

        whole = signature(function)
        shown = {key: p for key, p in whole.parameters.items() if p.kind != p.VAR_KEYWORD}
        vars(call).update(is_tool=True, __signature__=whole.replace(parameters=[*shown.values()]))
        call.__annotations__ = {
            key: kind for key, kind in function.__annotations__.items() if key in (*shown, "return")
        }
        return call

    return decorate


async def dispatch(
    functions: Sequence[Function], name: str, arguments: Arguments, *, others: Iterable[str] = ()
) -> Answer:
    """Answers a model's call, a name and some JSON. `others` are tools that it has besides."""
    by_name = {function.__name__: function for function in functions}
    if (function := by_name.get(name)) is None:
        known = ", ".join([*by_name, *others])
        raise Refused(f"There is no tool {name}. You have: {known or 'none'}.")
    fault = "The arguments are not a JSON object"
    try:
        named = from_json(arguments.strip() or "{}") if isinstance(arguments, str) else arguments
    except (ValueError, TypeError) as error:
        raise Refused(f"{fault}: the text is not JSON ({error}). {_usage(function)}.") from None
    if not isinstance(named, Mapping | None):
        raise Refused(f"{fault}. {_usage(function)}, with one JSON object.")
    checked = function if hasattr(function, "is_tool") else tool()(function)
    return await checked(**named or {})


def _usage(function: Function) -> str:
    parameters = signature(function).parameters.values()
    names = (each.name if each.default is each.empty else f"[{each.name}]" for each in parameters)
    return f"Call it as {function.__name__}({', '.join(names)})"


def _fault(error: ErrorDetails, *, brief: bool) -> str:
    """Names the argument at fault, or the place in it if it is a list, and says what is wrong."""
    path = error["loc"]
    place = path if any(isinstance(part, int) for part in path) else path[:1]
    text = "Field required" if brief and error["type"] == "missing_argument" else error["msg"]
    return f"{'.'.join(map(str, place))}: {text}."


def given(**arguments: Any) -> dict[str, Any]:
    return {key: value for key, value in arguments.items() if value is not None}


def _flag(value: Any) -> Any:
    word = str(value).strip().lower()
    return None if word in ("", "null", "none", "undefined", "[]") else word


def _meant(value: Any) -> Any:
    """Outside a flag, "true" and "false" are filler too."""
    return None if _flag(value) in (None, "true", "false") else value


def _text(value: Any) -> Any:
    return str(value) if type(value) in (int, float) else value


def listed(value: Any) -> list[Any]:
    if isinstance(value, str) and value.lstrip().startswith("["):
        with suppress(ValueError):
            value = json.loads(value)
    if isinstance(value, list | tuple):
        return [name for each in value for name in listed(each)]
    return [] if _meant(value) is None else [_text(value)]


Nothing = SkipJsonSchema[None]
"""Left out of the schema, which every request pays for."""

Needed = Annotated[str, BeforeValidator(_text)]
Text = Annotated[str | Nothing, BeforeValidator(lambda value: _text(_meant(value)))]
Flag = Annotated[bool | Nothing, BeforeValidator(_flag)]
Count = Annotated[int | Nothing, BeforeValidator(_meant)]
Number = Annotated[float | Nothing, BeforeValidator(_meant)]
Names = Annotated[list[str] | Nothing, BeforeValidator(lambda value: listed(value) or None)]
ANY_CASE = BeforeValidator(lambda word: str(word).strip().lower())
