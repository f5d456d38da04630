"""Reads a function's signature and docstring, to describe it to a model and check its arguments."""

import re
from collections.abc import Callable
from functools import lru_cache
from inspect import Signature, getdoc, signature
from typing import Any, NamedTuple, cast

import msgspec
from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import ArgsKwargs

Function = Callable[..., Any]


class Description(NamedTuple):
    name: str
    text: str
    parameters: dict[str, Any]
    """A JSON Schema."""


def describe(function: Function) -> Description:
    """Describes a function as a tool. The first time for a signature is slow: use a thread."""
    text, schema = _describe(getdoc(function) or "", signature(function))
    return Description(function.__name__, text, msgspec.json.decode(schema))


def validate(function: Function, /, *values: Any, **named: Any) -> ArgsKwargs:
    """Converts arguments to the function's types, or raises `ValidationError`."""
    return _adapter(signature(function)).validate_python(ArgsKwargs(values, named))


class _ShortSchema(GenerateJsonSchema):
    """Leaves out what only costs tokens. "Or null" also leads small models to send null."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def default_schema(self, schema: Any) -> dict[str, Any]:
        return self.generate_inner(schema["schema"])

    def nullable_schema(self, schema: Any) -> dict[str, Any]:
        return self.generate_inner(schema["schema"])


# Each turn has functions of its own, but their signatures repeat.
@lru_cache
def _describe(docstring: str, parameters: Signature) -> tuple[str, bytes]:
    """The schema is kept as JSON, from which each caller quickly makes a copy of its own."""
    text, _, arguments = docstring.partition("\n\nArgs:\n")
    schema = _adapter(parameters).json_schema(schema_generator=_ShortSchema)
    schema.pop("additionalProperties", None)
    for key, note in re.findall(r"^ {4}(\w+): (.*(?:\n {5}.*)*)", arguments, re.MULTILINE):
        schema["properties"][key]["description"] = " ".join(note.split())
    return text, msgspec.json.encode(schema)


@lru_cache
def _adapter(parameters: Signature) -> TypeAdapter[ArgsKwargs]:
    def arguments(*values: Any, **named: Any) -> ArgsKwargs:
        return ArgsKwargs(values, named)

    vars(arguments)["__signature__"] = parameters
    arguments.__annotations__ = {key: p.annotation for key, p in parameters.parameters.items()}
    return TypeAdapter(cast(Any, arguments))
