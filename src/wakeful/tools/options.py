"""Reads a job's options from a call. The rare ones share one argument, to keep the schema small."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from typing import Annotated, Any

from pydantic import BeforeValidator, TypeAdapter, ValidationError

from wakeful.config.documents import suggest
from wakeful.core.options import LISTS, Option, offered
from wakeful.errors import Refused
from wakeful.tools.calls import Count, Flag, Names, Nothing, Text, given, listed

_HELP = {
    "recurring": "false fires a repeating schedule only once",
    "durable": "false ends the job when this program exits",
}
FOR_SCHEDULE = {
    "when": Option("text"),
    **offered("tool"),
    "isolated": Option("switch", help="start each run afresh, outside this conversation"),
}
FOR_EDIT = {key: row for key, row in FOR_SCHEDULE.items() if key not in (*_HELP, "isolated")}

_HINTS = {
    "watch": "URL, file, folder or mail:NAME; runs only for what is new",
    "select": "CSS",
    "only_if": "command",
    "if_changed": "command",
    "check": "command that must pass afterwards",
    "calendar": "country",
    "hours": "HH:MM-HH:MM",
    "nag": "repeat until confirmed",
    "pace": "MIN-MAX",
    "branch": "commit to git",
}
"""For names that do not explain themselves. A small model would copy a real value."""


def _entries(value: Any) -> list[Any]:
    """Takes an object too, which is what many models write."""
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        with suppress(ValueError):
            value = json.loads(value)
    if isinstance(value, Mapping):
        return [f"{key}={each}" for key, values in value.items() for each in _values(values)]
    if isinstance(value, list | tuple):
        return [entry for each in value for entry in _entries(each)]
    return listed(value)


def _values(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


# A list of text, because providers with strict schemas refuse an object whose keys are open.
Entries = Annotated[list[str] | Nothing, BeforeValidator(_entries)]


def outline(table: Mapping[str, Option], arguments: Mapping[str, Any]) -> str:
    """Names the options that have no argument of their own, for the schema."""
    rare = (key for key in table if key not in arguments)
    return ", ".join(f"{key} ({_HINTS[key]})" if key in _HINTS else key for key in rare)


def job_options(table: Mapping[str, Option], arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The table's options among a call's arguments, its `options` and its `others`."""
    found = given(**{key: arguments.get(key) for key in table})
    for key, raw in (*arguments["others"].items(), *_pairs(table, arguments["options"] or [])):
        if key not in table:
            raise Refused(_unknown(key, table, arguments))
        if (value := _read(key, table[key], raw)) is None:
            continue
        if table[key].kind in LISTS:
            value = list(dict.fromkeys([*found.get(key, ()), *value]))
        elif found.get(key, value) != value:
            raise Refused(f"{key} is given twice, with different values. Give it once.")
        found[key] = value
    return {key: found[key] for key in table if key in found}


def _pairs(table: Mapping[str, Option], entries: list[str]) -> Iterator[tuple[str, str]]:
    for entry in entries:
        name, equals, value = entry.partition("=")
        key = name.strip().lstrip("-").lower().replace("-", "_")
        if key in table and not equals:
            if table[key].kind != "switch":
                raise Refused(f"{key} needs a value: {_explained(key, table[key])}.")
            value = "true"
        yield key, value.strip()


def _read(key: str, option: Option, value: Any) -> Any:
    try:
        value = _adapter(option.kind).validate_python(value)
    except ValidationError as error:
        raise Refused(f"{key}: {error.errors()[0]['msg']}.") from None
    return (value or None) if option.kind == "count" else value  # Small models write 0 for none.


@cache
def _adapter(kind: str) -> TypeAdapter[Any]:
    types: dict[str, Any] = {"switch": Flag, "count": Count} | dict.fromkeys(LISTS, Names)
    return TypeAdapter(types.get(kind, Text))


def _unknown(key: str, table: Mapping[str, Option], arguments: Mapping[str, Any]) -> str:
    rare = (_explained(name, row) for name, row in table.items() if name not in arguments)
    fault = f"{key[:100]}: Unexpected argument or option.{suggest(key[:100], table)} "
    return "\n- ".join([f"{fault * (key != 'help')}The list `options` takes:", *rare])


def _explained(key: str, option: Option) -> str:
    value = "true" if option.kind == "switch" else option.value or "|".join(option.choices)
    return f'"{key}={value}" ({option.help})'
