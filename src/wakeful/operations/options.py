"""The options of a job, from the forms in which people give them to a checked `Spec`."""

import os
from collections.abc import Callable, Mapping
from datetime import datetime, timedelta
from typing import Any

from wakeful.config.documents import convert, suggest
from wakeful.core.grants import parse_grants
from wakeful.core.jobs import COMMANDS, Spec
from wakeful.core.options import ACTIONS, FOR_ASK, FOR_WATCH, NAMES, OPTIONS, Kind, refused
from wakeful.core.watches import MAX_SOURCES
from wakeful.errors import Refused, concerning
from wakeful.language import _, option_name
from wakeful.timing import parse_duration

LOCAL = "local"
"""As a zone: whichever the setting names."""

MAX_TEXT_CHARS = 100_000
MAX_NAME_CHARS = 100
MAX_SOURCE_CHARS = 2000
MAX_RETRIES = 100
MAX_TIMEOUT = timedelta(days=365)


def normalise(options: Mapping[str, Any]) -> dict[str, Any]:
    """Options in the types that a `Spec` holds. An empty one becomes None."""
    values: dict[str, Any] = {}
    for key, value in options.items():
        if key not in NAMES:
            sentence = _('A job has no option "{key}".{hint}')
            raise Refused(sentence.format(key=key, hint=suggest(key, NAMES)))
        if isinstance(value, str):
            if (value := _text(key, value)) is None and _KINDS[key] == "guard":
                sentence = _("{key} is empty. Is a variable unset? To clear it, give none.")
                raise refused(key, sentence)
        elif isinstance(value, datetime):
            value = value.isoformat()
        elif isinstance(value, os.PathLike):
            value = os.fspath(value)
        if value is not None and (reader := _READERS.get(_KINDS[key])):
            with concerning(key):
                value = reader(key, value)
        values[key] = value
    return values


def to_spec(values: Mapping[str, Any]) -> Spec:
    if len(values.keys() & ACTIONS) != 1:
        raise Refused(
            _(
                "Give a job exactly one of: {say} (fixed text), {run} (a command), {ask} (a prompt "
                "for an agent)."
            ).format_map({action: option_name(action) for action in ACTIONS})
        )
    spec = convert(values, Spec, _("The job was refused"))
    if not spec.ask and (stray := [key for key in FOR_ASK if key in values]):
        sentence = _("Only an ask job takes {key}: a {action} job calls no model.")
        raise refused(stray[0], sentence, action=spec.action)
    if "|" in (spec.model or ""):
        raise refused("model", _('{key} may not hold "|".'))
    if not spec.watch and (stray := [key for key in FOR_WATCH if key in values]):
        sentence = _("Only a job that watches something takes {key}. Give it a watch too.")
        raise refused(stray[0], sentence)
    if spec.nag and spec.nag < 60:
        raise refused("nag", _('{key} must be a minute or more, such as "10m".'))
    if spec.say and spec.quiet:
        raise refused("quiet", _("A say job cannot be quiet: it would do nothing."))
    if spec.branch and (spec.say or spec.routine):
        raise refused(
            "branch",
            _("Only your own ask and run jobs take {key}: this one has nothing to commit."),
        )
    if not 0 <= spec.retries <= MAX_RETRIES:
        raise refused(
            "retries", _("{key} must be from 0 to {max_retries}."), max_retries=MAX_RETRIES
        )
    for key in ("max_tokens", "max_usd"):
        if (limit := getattr(spec, key)) is not None and not 0 < limit < 1e15:
            raise refused(key, _("{key} must be a number above zero."))
    return spec


def options_of(spec: Spec) -> dict[str, Any]:
    """The options that make this spec again."""
    values = {key: getattr(spec, key) for key in Spec.__struct_fields__ if key in NAMES}
    return values | {"tz": LOCAL} if spec.local_tz else values


def is_local(tz: object) -> bool:
    return isinstance(tz, str) and tz.lower() == LOCAL


def _text(key: str, text: str) -> str | None:
    if len(text) > MAX_TEXT_CHARS:
        sentence = _("{key} has {count:,} characters, and the limit is {limit:,}.")
        raise refused(key, sentence, count=len(text), limit=MAX_TEXT_CHARS)
    if "\x00" in text or (not text.isascii() and text.encode(errors="replace").decode() != text):
        sentence = _("{key} holds bytes that are not text. Check the terminal's encoding.")
        raise refused(key, sentence)
    text = text.strip()
    return (text.replace("\r\n", "\n") if key in COMMANDS else text) or None


def _name(key: str, name: Any) -> str:
    if not isinstance(name, str) or len(name) > MAX_NAME_CHARS or not name.isprintable():
        sentence = _("{key} must be one line of text, of {limit} characters at most.")
        raise refused(key, sentence, limit=MAX_NAME_CHARS)
    if key != "name" and ("@" in name or "|" in name):
        raise refused(key, _('{key} may not hold "@" or "|".'))
    return name


def _choice(key: str, word: Any) -> str:
    if (chosen := str(word).lower()) not in OPTIONS[key].choices:
        sentence = _('{key} must be one of {choices}, not "{word}".')
        raise refused(key, sentence, choices=", ".join(OPTIONS[key].choices), word=word)
    return chosen


def _words(key: str, given: Any) -> list[str]:
    words = [given] if isinstance(given, str) else given
    if not isinstance(words, list | tuple | set) or not all(isinstance(w, str) for w in words):
        raise refused(key, _("{key} must be a name or a list of names."))
    return [text for word in words if (text := _text(key, word))]


def _channels(key: str, given: Any) -> tuple[str, ...]:
    names = (name.strip() for word in _words(key, given) for name in word.split(","))
    return tuple(dict.fromkeys(name for name in names if name))


def _sources(key: str, given: Any) -> tuple[str, ...]:
    listed = given if isinstance(given, list | tuple) else [given]
    if len(listed) > MAX_SOURCES:
        sentence = _("A job watches {limit:,} sources at most, and this has {count:,}.")
        raise Refused(sentence.format(limit=MAX_SOURCES, count=len(listed)))
    names = _words(key, [os.fspath(n) if isinstance(n, os.PathLike) else n for n in listed])
    if any(len(name) > MAX_SOURCE_CHARS or "\n" in name for name in names):
        sentence = _("A source must be one line, of {limit:,} characters at most.")
        raise Refused(sentence.format(limit=MAX_SOURCE_CHARS))
    return tuple(dict.fromkeys(names))


def _duration(key: str, given: Any) -> float:
    span = parse_duration(given) if isinstance(given, str) else given
    seconds = span.total_seconds() if isinstance(span, timedelta) else span
    number = isinstance(seconds, int | float) and not isinstance(seconds, bool)
    if not number or not 0 < seconds <= MAX_TIMEOUT.total_seconds():
        sentence = _('{key} must be a time above zero and within a year, such as "10m".')
        raise refused(key, sentence)
    return float(seconds)


_READERS: dict[Kind, Callable[[str, Any], Any]] = {
    "name": _name,
    "choice": _choice,
    "grants": lambda key, given: parse_grants(_words(key, given)),
    "channels": _channels,
    "duration": _duration,
    "sources": _sources,
}
_KINDS: dict[str, Kind] = {name: option.kind for name, option in OPTIONS.items()}
_KINDS |= {"when": "text", "name": "name"}
