"""Has argparse write its help and its errors in the reader's language."""

import argparse
from typing import NoReturn

from wakeful.cli.output import broken
from wakeful.errors import Refused
from wakeful.language import N_, _

_WORDS = (
    N_("positional arguments"),
    N_("options"),
    N_("show this help message and exit"),
    N_("argument %(argument_name)s: %(message)s"),
    N_("the following arguments are required: %s"),
    N_("unrecognized arguments: %s"),
    N_("expected one argument"),
    N_("expected at least one argument"),
    N_("ignored explicit argument %r"),
    N_("invalid %(type)s value: %(value)r"),
    N_("invalid choice: %(value)r (choose from %(choices)s)"),
)
"""Without "usage: ", because argparse relies on its length."""

# It looks its words up in the process's one gettext domain, and offers no other way in.
vars(argparse)["_"] = lambda words: _(words) if words in _WORDS else words


class Formatter(argparse.RawDescriptionHelpFormatter):
    def _split_lines(self, text: str, width: int) -> list[str]:
        return broken(text, width) if text.strip() else []


class Parser(argparse.ArgumentParser):
    def format_help(self) -> str:
        text = super().format_help().replace("usage: ", _("usage: "), 1)
        for group in self._action_groups:
            text = text.replace(f"\n{group.title}:\n", f"\n{heading(group.title or '')}\n")
        return text

    def error(self, message: str) -> NoReturn:
        sentence = _("{fault}. See `{command} --help`.")
        raise Refused(sentence.format(fault=message[0].upper() + message[1:], command=self.prog))


def heading(title: str) -> str:
    return _("{heading}:").format(heading=title)
