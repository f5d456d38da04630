"""Finds the setting that a dotted key names, and reads a typed value as that setting's type."""

import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from msgspec import inspect

from wakeful.config.documents import plain_key, suggest
from wakeful.config.settings import Settings
from wakeful.errors import Refused
from wakeful.language import _

Key = tuple[str, ...]

_PART = r'"[^"\ud800-\udfff]+"|[^."\ud800-\udfff]+'
_TABLES = (inspect.StructType, inspect.DictType)
_SECRET = (
    r"api_key|ping_url|channels\..+|mcp\..+\.(url|(env|headers)\..+)"
    r"|.+\.(api_key|token|app_token|password)"
)


class Setting(NamedTuple):
    key: Key
    kinds: tuple[inspect.Type, ...]
    """The types that its value may have."""

    def parse(self, text: str) -> Any:
        """What cannot be read stays text, for the check of the config to name what is expected."""
        if re.search("[\ud800-\udfff]", text):
            raise Refused(_("The value holds bytes that are not text."))
        if self._takes(*_TABLES) or (self._takes(inspect.VarTupleType) and text.startswith("[")):
            return _toml_value(text)
        if self._takes(inspect.StrType, inspect.LiteralType):
            return text
        if not self._takes(inspect.VarTupleType):
            return _toml_value(re.sub(r"(?<=\d),(?=\d{3}\b)", "_", text))
        if self.key[-1] == "command":
            with suppress(ValueError):
                return shlex.split(text)
            return text
        return [word.strip() for word in re.split("[,，]", text) if word.strip()]

    def _takes(self, *kinds: type) -> bool:
        return any(isinstance(kind, kinds) for kind in self.kinds)


def split(written: str) -> Key:
    if not re.fullmatch(rf"({_PART})(\.({_PART}))*", written):
        sentence = _('"{key}" is not a key. Write one like tz or mail.work.host.')
        raise Refused(sentence.format(key=written[:100]))
    return tuple(part.strip('"') for part in re.findall(_PART, written))


def dotted(key: Key) -> str:
    return ".".join(f'"{part}"' if "." in part else part for part in key)


def find(written: str) -> Setting:
    """A name with dots in it, such as a model's, needs no quotes where its end is clear."""
    rest, key = list(split(written)), list[str]()
    kind = inspect.type_info(Settings)
    while rest:
        if isinstance(kind, inspect.DictType):
            kind = kind.value_type
            size = _size_of_name(rest, kind)
            key.append(".".join(rest[:size]))
            del rest[:size]
        elif (name := plain_key(rest.pop(0))) in (fields := _fields(kind)):
            key.append(name)
            kind = fields[name]
        else:
            sentence = _('There is no setting "{key}".').format(key=written[:100])
            raise Refused(sentence + suggest(name, fields))
    return Setting(tuple(key), kind.types if isinstance(kind, inspect.UnionType) else (kind,))


def is_secret(key: Key) -> bool:
    return bool(re.fullmatch(_SECRET, ".".join(key)))


def flattened(value: Any, key: Key = ()) -> Iterator[tuple[Key, Any]]:
    if not isinstance(value, dict):
        yield key, value
        return
    for name, each in value.items():
        yield from flattened(each, (*key, name))


def _fields(kind: inspect.Type) -> dict[str, inspect.Type]:
    fields = kind.fields if isinstance(kind, inspect.StructType) else ()
    return {field.encode_name: field.type for field in fields}


def _size_of_name(parts: list[str], entry: inspect.Type) -> int:
    if not (fields := _fields(entry)):
        return len(parts)
    ends = (at for at in range(1, len(parts)) if plain_key(parts[at]) in fields)
    return next(ends, max(len(parts) - 1, 1))


def _toml_value(text: str) -> Any:
    import tomllib

    with suppress(ValueError, RecursionError):
        return tomllib.loads(f"value = {text}")["value"]
    return text
