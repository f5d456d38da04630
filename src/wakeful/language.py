"""Chooses the reader's language, and looks up each marked sentence in its catalogue.

Mark whole sentences, with named placeholders: `_("{name} failed.").format(name=name)`.
A language is one gettext file, `locale/CODE.po`.
"""

import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gettext import NullTranslations

ENGLISH = "en"
CATALOGUES = Path(__file__).with_name("locale")
LOCALE_VARIABLES = ("LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG")

_reader = ContextVar[str | None]("language", default=None)
_names = ContextVar[Mapping[str, str] | None]("names of options", default=None)
_default: str | None = None


def language() -> str:
    """The present reader's, or else the setting's, or else the locale's."""
    return _reader.get() or _default or set_default(None)


def set_default(setting: str | None) -> str:
    global _default
    _default = known(setting) or known(_locale()) or ENGLISH
    return _default


@contextmanager
def speaking(tag: str | None) -> Iterator[None]:
    """Uses that language within the block, if there is a catalogue for it."""
    token = _reader.set(known(tag) or _reader.get())
    try:
        yield
    finally:
        _reader.reset(token)


@lru_cache(maxsize=64)
def known(tag: str | None) -> str | None:
    """Our code for a tag such as "zh-CN" or "zh_CN.UTF-8". None if we lack that language."""
    code = re.split(r"[-_.@]", tag or "")[0].strip().lower()
    return code if code == ENGLISH or (code and code in languages()) else None


@cache
def languages() -> tuple[str, ...]:
    return (ENGLISH, *sorted(file.stem for file in CATALOGUES.glob("*.po")))


@contextmanager
def naming(names: Mapping[str, str]) -> Iterator[None]:
    """Within the block, sentences call options by these names, such as the labels of a form.

    A key is an option's name or its flag. A flag is replaced before any value is filled in, and
    never within a command in backticks.
    """
    token = _names.set(names)
    try:
        yield
    finally:
        _names.reset(token)


def option_name(key: str) -> str:
    return (_names.get() or {}).get(key, key)


def _(sentence: str) -> str:
    text = sentence if (code := language()) == ENGLISH else _catalogue(code).gettext(sentence)
    if "--" in text and (names := _names.get()):
        flags = sorted((key for key in names if key.startswith("--")), key=len, reverse=True)
        pattern = rf"`[^`]*`|(?:{'|'.join(flags)})(?![a-z-])"
        return re.sub(pattern, lambda found: option_name(found[0]), text)
    return text


def ngettext(one: str, several: str, count: int) -> str:
    if (code := language()) == ENGLISH:
        return one if count == 1 else several
    return _catalogue(code).ngettext(one, several, count)


def pgettext(context: str, words: str) -> str:
    """For words that are translated differently from place to place."""
    return words if (code := language()) == ENGLISH else _catalogue(code).pgettext(context, words)


def joined(sentences: Iterable[str | None]) -> str:
    """The sentences in one line. Full-width punctuation brings its own space."""
    return re.sub("(?<=[。？！]) ", "", " ".join(filter(None, sentences)))


def N_(sentence: str) -> str:
    """Marks a sentence in a table. It goes through `_` when it is used."""
    return sentence


def _locale() -> str | None:
    tag = next(filter(None, map(os.environ.get, LOCALE_VARIABLES[1:])), None)
    if sys.platform == "win32" and not tag:
        import ctypes
        from locale import windows_locale

        return windows_locale.get(ctypes.windll.kernel32.GetUserDefaultUILanguage())
    # As in gettext, LANGUAGE goes first unless the locale is C.
    preferred = os.environ.get("LANGUAGE", "").split(":") if tag not in (None, "C", "POSIX") else []
    return next(filter(known, preferred), tag)


@cache
def _catalogue(code: str) -> "NullTranslations":
    """Compiling is slow, so the result is kept in the user's cache if that can be written."""
    from gettext import GNUTranslations
    from io import BytesIO
    from zlib import crc32

    import platformdirs

    source = (CATALOGUES / f"{code}.po").read_bytes()
    kept = platformdirs.user_cache_path("wakeful", appauthor=False) / f"{code}-{crc32(source):x}.mo"
    with suppress(OSError), kept.open("rb") as file:
        return GNUTranslations(file)
    import polib

    compiled = polib.pofile(source.decode()).to_binary()
    with suppress(OSError):
        kept.parent.mkdir(parents=True, exist_ok=True)
        (partial := kept.with_suffix(f".{os.getpid()}")).write_bytes(compiled)
        partial.replace(kept)
    return GNUTranslations(BytesIO(compiled))
