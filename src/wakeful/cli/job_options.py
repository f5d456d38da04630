"""The options of a job, as arguments of commands."""

from argparse import SUPPRESS, ArgumentTypeError, BooleanOptionalAction, Namespace
from collections.abc import Callable
from typing import Any

from wakeful.cli.command import Argument, Call
from wakeful.core.jobs import split_conversation
from wakeful.core.options import LISTS, Kind, Option, offered
from wakeful.language import N_, _

CLEARED = ("", "none")


def _clearable(read: Callable[[str], object], fault: str = "") -> Callable[[str], object]:
    def convert(text: str) -> object:
        try:
            return None if text.strip().lower() in CLEARED else read(text)
        except ValueError:
            raise ArgumentTypeError(_(fault).format(text=text[:50])) from None

    return convert


def seconds_or_words(text: str) -> float | str:
    """A duration. A bare number is seconds, as it is for `sleep` and `timeout`."""
    try:
        return float(text)
    except ValueError:
        return text


def _guard(text: str) -> str | None:
    """Only "none" clears one, because an empty word may be an unset variable."""
    return None if text.strip().lower() == "none" else text


_HEADINGS = {
    "action": N_("action (one of these)"),
    "identity": N_("identity"),
    "time": N_("time"),
    "policies": N_("policies"),
    "watching": N_("watching"),
    "conditions": N_("conditions"),
    "agent": N_("agent"),
    "output": N_("output"),
}
_LIST_HELP = {
    "watch": N_(
        "run only for what is new in a feed, page, calendar, folder or mail:NAME; repeat for more"
    ),
    "allow": N_(
        "write, read:PATH, env:NAME, net:HOST, net, command:TEXT, mcp:NAME[:TOOL] or host; "
        "repeat for more"
    ),
    "to": N_("where results go; repeat for more"),
}
"""Whole sentences, since the arguments are made at import and translated when help is shown."""
_TYPES: dict[Kind, Callable[[str], object]] = {
    "text": str,
    "guard": _guard,
    "count": _clearable(int, N_('"{text}" is not a whole number')),
    "amount": _clearable(float, N_('"{text}" is not a number')),
    "duration": _clearable(seconds_or_words),
}


def _argument(option: Option) -> Argument:
    """An option that is left out stays out of the arguments, so that an edit leaves it alone."""
    help = option.help
    settings: dict[str, Any] = {"dest": option.name, "default": SUPPRESS}
    if option.kind == "switch":
        # A switch with a flag of its own is named for what turns it off.
        settings["action"] = "store_false" if option.flag else BooleanOptionalAction
    else:
        settings["metavar"] = option.value or "|".join(option.choices)
        settings["type"] = _TYPES.get(option.kind) or _clearable(str)
    if option.kind in LISTS:
        settings["action"], help = "append", _LIST_HELP[option.name]
    flag = option.flag or f"--{option.name.replace('_', '-')}"
    return Argument((flag,), help, _HEADINGS[option.group], settings)


OPTIONS = tuple(map(_argument, offered("cli").values()))
TIME = tuple(each for each in OPTIONS if each.group == "time")


def key_of(option: Argument) -> str:
    """The option's name in the library."""
    return str(option.settings["dest"])


def given_options(args: Namespace) -> dict[str, Any]:
    """What the command line set, by the library's names. None clears an option."""
    given = {key: getattr(args, key) for key in map(key_of, OPTIONS) if key in args}
    for key, words in given.items():
        if isinstance(words, list):
            given[key] = [word for word in words if word] or None
    return given


def from_conversation(call: Call) -> dict[str, Any]:
    """A job that is added in a chat reports to that chat, unless it names another."""
    if not call.conversation or "conversation" in call.args:
        return {}
    open_here = list(call.wake.node.people) if call.wake.node else []
    keys = (key for key in open_here if split_conversation(key)[0] == call.conversation)
    return {"conversation": call.conversation, "origin": next(keys, None)}
