"""Reads and writes the files that people edit, with errors that name the place."""

import codecs
import os
import re
from collections.abc import Callable, Collection, Mapping
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from wakeful.errors import Refused
from wakeful.language import N_, _

T = TypeVar("T")

_UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
MAX_BYTES = 50 * 1024 * 1024

_COMPLAINTS = {
    "Expected (?P<wanted>.+), got (?P<given>.+)": N_("expected {wanted}, got {given}"),
    "Expected (?P<wanted>.+)": N_("expected {wanted}"),
    "Object contains unknown field (?P<key>.+)": N_("object contains unknown field {key}"),
    "Object missing required field (?P<key>.+)": N_("object missing required field {key}"),
    "Invalid enum value (?P<given>.+)": N_("invalid enum value {given}"),
}
"""The usual ones of msgspec, which writes only English."""


def full_path(given: str | os.PathLike[str], base: Path = Path()) -> Path:
    """Links are not followed, and a "~name" that is nobody's stays as it is."""
    return Path(os.path.abspath(base / os.path.expanduser(given)))  # noqa: PTH100, PTH111


def check_size(path: Path, max_bytes: int = MAX_BYTES, *, read: int = 0) -> None:
    """`read` is how much has come from it already: a pipe tells no size beforehand."""
    try:
        size = path.stat().st_size
    except OSError as error:
        sentence = _("Cannot read {path}: {error}.")
        raise Refused(sentence.format(path=path, error=error.strerror)) from None
    if max(size, read) > max_bytes:
        limit = f"{max_bytes >> 20} MB" if max_bytes >> 20 else f"{max_bytes >> 10} KB"
        if not size:
            sentence = _("{path} has too many bytes, and the limit is {limit}.")
            raise Refused(sentence.format(path=path, limit=limit))
        sentence = _("{path} has {size:,} bytes, and the limit is {limit}.")
        raise Refused(sentence.format(path=path, size=size, limit=limit))


def read_text(path: Path, *, max_bytes: int = MAX_BYTES) -> str:
    """UTF-8, or the UTF-16 that Notepad and PowerShell mark as such."""
    check_size(path, max_bytes)
    try:
        with path.open("rb") as file:
            content = file.read(max_bytes + 1)
        check_size(path, max_bytes, read=len(content))
        return content.decode("utf-16" if content.startswith(_UTF16_MARKS) else "utf-8-sig")
    except OSError as error:
        sentence = _("Cannot read {path}: {error}.")
        raise Refused(sentence.format(path=path, error=error.strerror)) from None
    except UnicodeDecodeError:
        sentence = _("{path} is not UTF-8 text. Save it again with that encoding.")
        raise Refused(sentence.format(path=path)) from None


def read_toml(path: Path) -> dict[str, Any]:
    return parse_toml(read_text(path), path)


def parse_toml(text: str, path: Path) -> dict[str, Any]:
    import tomllib

    table: dict[str, Any] = _parsed(tomllib.loads, text, path, "TOML")
    return table


def change_toml(text: str, changes: Mapping[tuple[str, ...], Any], path: Path) -> str:
    """Sets the keys, or removes those given as None. Comments stay."""
    import tomlkit

    parse_toml(text, path)
    document = tomlkit.parse(text)
    for (first, *rest), value in changes.items():
        *tables, name = {plain_key(key): key for key in document}.get(first, first), *rest
        target: Any = document
        for table in tables:
            if not isinstance(target.get(table), dict):
                if value is None:
                    break
                target[table] = {}
            target = target[table]
        else:
            if value is None:
                target.pop(name, None)
            else:
                target[name] = value
    return tomlkit.dumps(document)


def parse_json(text: str, path: Path) -> Any:
    import json

    return _parsed(json.loads, text, path, "JSON")


def _parsed(parse: Callable[[str], Any], text: str, path: Path, language: str) -> Any:
    try:
        return parse(text)
    except ValueError as error:
        if not text.strip():
            raise Refused(_("{path} is empty.").format(path=path)) from None
        found = _character_at(str(error), text)
        sentence = _("{path} is not valid {language}: {error}.{found}")
        raise Refused(
            sentence.format(path=path, language=language, error=error, found=found)
        ) from None
    except RecursionError:
        raise Refused(_("{path} is nested too deeply.").format(path=path)) from None


def _character_at(complaint: str, text: str) -> str:
    """By name, since a no-break space or a curly quote looks like the right character."""
    import unicodedata

    if not (place := re.search(r"line (\d+),? column (\d+)", complaint)):
        return ""
    line, column = text.split("\n")[int(place[1]) - 1], int(place[2])
    if not (character := line[column - 1 : column]):
        return ""
    name = "" if character.isascii() else f" ({unicodedata.name(character, 'no name').lower()})"
    return _(" The character there is {character!r}{name}.").format(character=character, name=name)


def write_privately(path: Path, text: str) -> None:
    replace_file(path, text, 0o600)


def replace_file(path: Path, text: str, mode: int) -> None:
    """In one step, so that a full disk or a crash leaves the old file whole."""
    path = path.resolve()
    draft = path.parent / f".{path.name}.{os.urandom(4).hex()}"
    try:
        if path.is_fifo() or path.is_char_device() or path.is_block_device():
            sentence = _("Cannot write {path}: it is a pipe or a device. Name an ordinary file.")
            raise Refused(sentence.format(path=path))
        try:
            with open(draft, "xb", opener=partial(os.open, mode=mode)) as file:
                file.write(text.encode())
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        sentence = _("Cannot write {path}: {error}.")
        raise Refused(sentence.format(path=path, error=error.strerror)) from None


def plain_key(written: str) -> str:
    return written.strip().lower().replace("-", "_")


def check_keys(table: Mapping[str, Any], known: Collection[str], place: str) -> dict[str, Any]:
    """Accepts keys in any letter case and with hyphens, and refuses those that are unknown."""
    values: dict[str, Any] = {}
    for written, value in table.items():
        key = plain_key(written)
        if key not in known:
            sentence = _('{place}: "{key}" is not a known key.{hint}')
            raise Refused(sentence.format(place=place, key=written, hint=suggest(key, known)))
        if key in values:
            raise Refused(_('{place}: "{key}" is set twice.').format(place=place, key=written))
        values[key] = value
    return values


def convert(values: Any, kind: type[T], place: str) -> T:
    try:
        return msgspec.convert(values, kind, strict=False)
    except msgspec.ValidationError as error:
        problem, _at, key = str(error).partition(" - at `$.")
        problem = re.sub(r" \| null|`", "", problem)
        where = f"{key.rstrip('`')}: " if key else ""
        sentence = _("{place}: {problem}.")
        raise Refused(sentence.format(place=place, problem=where + _complaint(problem))) from None
    except UnicodeEncodeError:
        sentence = _("{place}: a value holds bytes that are not text.")
        raise Refused(sentence.format(place=place)) from None


def _complaint(problem: str) -> str:
    for pattern, sentence in _COMPLAINTS.items():
        if found := re.fullmatch(pattern, problem):
            return _(sentence).format(**found.groupdict())
    return problem[0].lower() + problem[1:]


def suggest(word: str, known: Collection[str]) -> str:
    from difflib import get_close_matches

    near = get_close_matches(word, list(known), n=1, cutoff=0.5)
    return _(' Did you mean "{word}"?').format(word=near[0]) if near else ""
