"""Reads and writes the files that people edit, with errors that name the place."""

import os
import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from wakeful.errors import Refused

T = TypeVar("T")

MAX_BYTES = 50 * 1024 * 1024


def read_text(path: Path, *, max_bytes: int = MAX_BYTES) -> str:
    """UTF-8, or the UTF-16 that Notepad and PowerShell mark as such."""
    import webencodings

    try:
        if (size := path.stat().st_size) > max_bytes:
            limit = f"{max_bytes >> 20} MB" if max_bytes >> 20 else f"{max_bytes >> 10} KB"
            raise Refused(f"{path} has {size:,} bytes, and the limit is {limit}.")
        return str(webencodings.decode(path.read_bytes(), "utf-8", errors="strict")[0])
    except OSError as error:
        raise Refused(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise Refused(f"{path} is not UTF-8 text. Save it again with that encoding.") from None


def read_toml(path: Path) -> dict[str, Any]:
    import tomllib

    try:
        return tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise Refused(f"{path} is not valid TOML: {error}.") from None
    except RecursionError:
        raise Refused(f"{path} is nested too deeply.") from None


def write_privately(path: Path, text: str) -> None:
    """Replaces a file in one step, with one that only its owner can read."""
    import tempfile

    path = path.resolve()
    try:
        descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
        try:
            with os.fdopen(descriptor, "w", encoding="utf-8", newline="") as file:
                file.write(text)
                file.flush()
                os.fsync(descriptor)
            Path(draft).replace(path)
        finally:
            Path(draft).unlink(missing_ok=True)
    except OSError as error:
        raise Refused(f"Cannot write {path}: {error.strerror}.") from None


def plain_key(written: str) -> str:
    return written.strip().lower().replace("-", "_")


def check_keys(table: Mapping[str, Any], known: Collection[str], place: str) -> dict[str, Any]:
    """Accepts keys in any letter case and with hyphens, and refuses those that are unknown."""
    values: dict[str, Any] = {}
    for written, value in table.items():
        key = plain_key(written)
        if key not in known:
            raise Refused(f'{place}: "{written}" is not a known key.{suggest(key, known)}')
        if key in values:
            raise Refused(f'{place}: "{written}" is set twice.')
        values[key] = value
    return values


def convert(values: Any, kind: type[T], place: str) -> T:
    try:
        return msgspec.convert(values, kind, strict=False)
    except msgspec.ValidationError as error:
        problem, _, key = str(error).partition(" - at `$.")
        problem = re.sub(r" \| null|`", "", problem)
        where = f"{key.rstrip('`')}: " if key else ""
        raise Refused(f"{place}: {where}{problem[0].lower()}{problem[1:]}.") from None


def suggest(word: str, known: Collection[str]) -> str:
    from difflib import get_close_matches

    near = get_close_matches(word, list(known), n=1, cutoff=0.5)
    return f' Did you mean "{near[0]}"?' if near else ""
