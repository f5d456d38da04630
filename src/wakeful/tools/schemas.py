"""Describes a tool to a model, from its signature and its docstring."""

import re
from inspect import getdoc
from typing import Any, NamedTuple, cast

from pydantic import TypeAdapter

from wakeful.tools.calls import Tool


class Description(NamedTuple):
    name: str
    text: str
    parameters: dict[str, Any]
    """A JSON Schema."""


def describe(tool: Tool) -> Description:
    text, _, arguments = (getdoc(tool) or "").partition("\n\nArgs:\n")
    entries = re.findall(r"^ {4}(\w+): (.*(?:\n {5}.*)*)", arguments, re.MULTILINE)
    notes = {name: {"description": " ".join(note.split())} for name, note in entries}
    schema = TypeAdapter(cast(Any, tool)).json_schema()
    properties = {
        name: {key: value for key, value in field.items() if key not in ("title", "default")}
        | notes.get(name, {})
        for name, field in schema["properties"].items()
    }
    parameters = {"type": "object", "properties": properties}
    return Description(tool.__name__, text, parameters | {"required": schema.get("required", [])})
