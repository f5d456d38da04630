"""Tells a slash command from a message, and splits it into words."""

import re
from collections.abc import Collection
from pathlib import Path

from wakeful.conversation.guesses import advice, is_command_like, is_well_known
from wakeful.errors import Refused
from wakeful.language import _, joined

_COMMAND = re.compile(
    r"""\s*[/／] (?: ([A-Za-z][A-Za-z0-9_-]{0,40}) (?: [=:：] | (?=\s|$|[^\x00-\x7f](?!\S*/)) )
                  | ([^\W\x00-\x7f]{1,40}) (?=\s|$)
                  | \s*$ )""",
    re.VERBOSE,
)
"""Chinese arguments follow a name with no space. A second slash, or a dot, makes it a path."""
_SHELL_LINE = re.compile(r"\s*(?:\$ )?wakeful +(\S.*)\s*|\s*(--help|--version)\s*")
_WORD = re.compile(
    r"""(?P<flag>--[\w-]+=)?
        (?: "(?P<double>(?:\\.|[^\\])*?)" | '(.*?)' | ‘(.*?)’ | “([^“”]*)”
          | 「([^「」]*)」 | 『([^『』]*)』 ) (?=\s|$)
      | \S+""",
    re.VERBOSE | re.DOTALL,
)
"""A quote opens only at the start of a word and closes only at an end, so "don't" is safe."""
_CLOSERS = {'"': '"', "“": "”", "「": "」", "『": "』"}


def parse(line: str, known: Collection[str]) -> list[str] | None:
    """A command's name and arguments, or None if the line is a message."""
    if not (found := _COMMAND.match(line)):
        _refuse_shell_line(line, known)
        return None
    typed, rest = found[1] or found[2], line[found.end() :]
    if typed is None:
        return ["help"]
    if (name := typed.lower()) in known:
        return [name, *split_words(rest)]
    if not is_well_known(name) and Path("/", typed).exists():
        return None
    raise Refused(_with_advice(_("There is no command /{word}.").format(word=typed), name, known))


def _refuse_shell_line(line: str, known: Collection[str]) -> None:
    """Messages suggest lines such as `wakeful resume backup`, and people type them back."""
    if not (found := _SHELL_LINE.fullmatch(line)):
        return
    words = (found[1] or found[2]).split()
    if is_command_like(words, known):
        fault = _("That is a command for a shell, so it was not sent to the agent.")
        raise Refused(_with_advice(fault, words[0].lstrip("-"), known))


def _with_advice(fault: str, word: str, known: Collection[str]) -> str:
    return joined([fault, advice(word, known, "/"), _("/help lists the commands.")])


def split_words(text: str) -> list[str]:
    words = []
    for found in _WORD.finditer(text):
        if found.lastindex is None:
            closer = _CLOSERS.get(found[0][0])
            if closer and closer not in text[found.start() + 1 :]:
                fault = _("The quote in {text} is never closed. End it with {closer}")
                raise Refused(fault.format(text=found[0][:40], closer=closer))
            words.append(found[0])
            continue
        quoted = found[found.lastindex]
        words.append(
            (found["flag"] or "") + (quoted.replace('\\"', '"') if found["double"] else quoted)
        )
    return words
