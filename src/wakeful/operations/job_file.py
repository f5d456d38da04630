"""The TOML file of jobs: reading it, with the place of each mistake, and writing it."""

import json
import re
from collections.abc import Mapping
from datetime import date, time
from functools import cache
from pathlib import Path
from typing import Any, Literal, NamedTuple

from msgspec import Struct

from wakeful.config.documents import convert, full_path, parse_toml, plain_key, read_text, suggest
from wakeful.core.jobs import COMMANDS, Spec
from wakeful.core.options import NAMES, offered
from wakeful.errors import Refused
from wakeful.language import _
from wakeful.operations.habits import DEFAULTS, Habit, habit_name
from wakeful.operations.options import normalise

_FIRST = ("name", "habit", "when", "say", "run", "ask", "paused", "workdir")
ONE_OFF = ("paused_until", "skip", "move")
"""Keys for what passes by itself. A file that lacks them leaves a job's own alone."""
KEYS = (*_FIRST, *sorted(offered("file").keys() - _FIRST), "model_wrote", *ONE_OFF)
"""A job's keys, in the order in which they are written."""

_SPELLINGS = {"if": "only_if", "jobs": "job"}
_LONG_STRING = r'''(?s)#[^\n]*|"""(?:\\.|[^\\])*?"""|\'\'\'.*?\'\'\''''


class _Extras(Struct):
    paused: bool = False
    paused_until: str | None = None
    skip: tuple[str, ...] = ()
    move: tuple[str, ...] = ()
    habit: Habit | None = None
    model_wrote: tuple[Literal["run", "only_if", "if_changed", "check"], ...] = ()


_TYPES = Spec.__annotations__ | _Extras.__annotations__


class Definition(NamedTuple):
    """One job, as the file defines it."""

    name: str
    values: dict[str, Any]
    """Normalised options."""
    paused: bool
    model_wrote: tuple[str, ...]
    table: tuple[str, int]
    """The name of its table as it was written, and which of those it is."""
    one_off: dict[str, Any]
    """The values of `ONE_OFF` that it has."""


class JobFile:
    def __init__(self, path: Path) -> None:
        self.path, self.text = path, read_text(path)
        if not self.text.strip():
            # A failed `export > FILE` leaves one, and pruning by it would cancel every job.
            sentence = _("{path} is empty. If it is meant to hold no jobs, put a # comment in it.")
            raise Refused(sentence.format(path=path))
        self.entries: dict[str, Definition] = {}
        self._tz: str | None = None
        self._folder = cache(lambda workdir: str(full_path(workdir, path.parent)))
        lists = []
        for written, value in parse_toml(self.text, path).items():
            key = _key(written)
            if key == "tz":
                self._tz = convert(value, str, f"{self._place(None, written)}: tz")
            elif key == "job" and isinstance(value, list):
                lists.append((written, value))
            else:
                sentence = _(
                    '{place}: "{key}" does not belong here.{hint} The file holds tz, and a '
                    "[[job]] table for each job."
                )
                raise Refused(
                    sentence.format(
                        place=self._place(None, written),
                        key=written,
                        hint=suggest(key, {"tz", "job"} - {key}),
                    )
                )
        for written, tables in lists:
            for index, table in enumerate(tables):
                entry = self._entry(table if isinstance(table, dict) else {}, (written, index))
                if self.entries.setdefault(entry.name, entry) is not entry:
                    raise self.refusal(entry.table, entry.name, _("An earlier job has that name."))

    def refusal(
        self, table: tuple[str, int], name: object, problem: object, key: str | None = None
    ) -> Refused:
        place = self._place(table, key)
        if name:
            sentence = _('{place}, job "{name}": {problem}')
            return Refused(sentence.format(place=place, name=name, problem=problem))
        sentence = _("{place}, job {number}: {problem}")
        return Refused(sentence.format(place=place, number=table[1] + 1, problem=problem))

    def _entry(self, table: Mapping[str, Any], place: tuple[str, int]) -> Definition:
        name = next((value for key, value in table.items() if _key(key) == "name"), None)
        values: dict[str, Any] = {}
        written = None
        try:
            for written, value in table.items():
                if (key := _key(written)) in values:
                    raise Refused(_('"{key}" is set twice.').format(key=written))
                values[key] = _value(key, written, value)
            written = None
            own = {key: values.pop(key) for key in _Extras.__struct_fields__ if key in values}
            extras = _Extras(**own)
            if not values.get("name"):
                raise Refused(_("It needs a name, by which it is found again."))
            if extras.habit:
                if values.get("say") or values.get("run"):
                    sentence = _("The {habit} asks the agent, so it takes no say or run.")
                    raise Refused(sentence.format(habit=habit_name(extras.habit)))
                values = habit_defaults(extras.habit) | values | {"routine": extras.habit}
        except Refused as error:
            raise self.refusal(place, name, error, written) from None
        folder = self._folder(values.get("workdir") or ".")
        values |= {"workdir": folder, "tz": values.get("tz") or self._tz}
        wrote = tuple(key for key in COMMANDS if key in extras.model_wrote and values.get(key))
        one_off = {key: value for key in ONE_OFF if (value := getattr(extras, key))}
        return Definition(values["name"], values, extras.paused, wrote, place, one_off)

    def _place(self, table: tuple[str, int] | None, key: str | None) -> str:
        """The parser keeps no places, so they are looked for once there is a mistake."""
        text = re.sub(_LONG_STRING, lambda found: "\n" * found[0].count("\n"), self.text)
        at = None
        if table:
            heads = list(re.finditer(rf"(?m)^[ \t]*\[\[\W*{re.escape(table[0])}\W*?\]\]", text))
            at = heads[table[1]] if table[1] < len(heads) else None
        if key:
            setting = re.compile(rf"(?m)^[ \t\[\"']*(?:\w+\.)?{re.escape(key)}[\"' \t]*[=.\]]")
            at = setting.search(text, at.end() if at else 0) or at
        if not at:
            return str(self.path)
        line = text.count("\n", 0, at.start()) + 1
        return _("{path}, line {line}").format(path=self.path, line=line)


def habit_defaults(habit: Habit) -> dict[str, Any]:
    return normalise({"quiet": True, **DEFAULTS[habit]})


def to_table(job: Mapping[str, Any]) -> str:
    return "[[job]]\n" + "".join([f"{key} = {to_literal(value)}\n" for key, value in job.items()])


def to_literal(value: object) -> str:
    """A value in TOML. Text of several lines keeps them, so that a difference is one line."""
    if isinstance(value, tuple):
        return f"[{', '.join(map(to_literal, value))}]"
    if not isinstance(value, str):
        return json.dumps(value)
    if "\n" in value:
        return '"""\n{}"""'.format("\n".join(map(_escaped, value.split("\n"))))
    if value.isprintable():
        if '"' not in value and "\\" not in value:
            return f'"{value}"'
        if "'" not in value:
            return f"'{value}'"
    return f'"{_escaped(value)}"'


def _escaped(line: str) -> str:
    line = json.dumps(line, ensure_ascii=False)[1:-1]
    if line.isprintable():
        return line
    return "".join(each if each.isprintable() else f"\\U{ord(each):08x}" for each in line)


def _key(written: str) -> str:
    key = plain_key(written)
    return _SPELLINGS.get(key, key)


def _value(key: str, written: str, value: Any) -> Any:
    if key not in KEYS:
        hint = suggest(key, KEYS) or _(" The keys are: {names}.").format(names=", ".join(KEYS))
        raise Refused(_('"{key}" is not a known key.{hint}').format(key=written, hint=hint))
    value = value.isoformat() if isinstance(value, date | time) else value
    if key in ("skip", "move"):
        listed = value if isinstance(value, list) else [value]
        value = [each.isoformat() if isinstance(each, date) else each for each in listed]
    elif key in NAMES:
        value = normalise({key: value})[key]
    elif isinstance(value, str):
        value = value.strip().lower()
    return value if value is None else convert(value, _TYPES.get(key, str), key)
