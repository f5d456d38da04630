"""Spells the commands that wakeful suggests, as they are typed where the person is."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from wakeful.language import _

SHELL, SLASH = "wakeful ", "/"
BUTTONS = ""
"""For a page. A command that it must still show is the shell's."""

_prefix = ContextVar("prefix", default=SHELL)


@contextmanager
def commands_as(prefix: str) -> Iterator[None]:
    """Sets how commands start within the block. What is stored or sent needs `SHELL`."""
    token = _prefix.set(prefix)
    try:
        yield
    finally:
        _prefix.reset(token)


def command(*words: str) -> str:
    return (_prefix.get() or SHELL) + shlex.join(words)


def has_buttons() -> bool:
    return _prefix.get() == BUTTONS


def with_command(clause: str, line: str) -> str:
    """Ends a sentence with the command to type, unless there is a button for it."""
    sentence = _("{clause}.") if has_buttons() else _("{clause}: {command}")
    return sentence.format(clause=clause, command=line)


def command_line(name: str, id: str, verb: str, *arguments: str) -> str:
    """A command about a job."""
    return command(verb, id if name.startswith("-") else name, *arguments)
