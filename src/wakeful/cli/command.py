"""What a command is made of: its arguments, its help, and the call that it is given."""

import argparse
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn

from wakeful.cli.output import broken, heading, say, say_json, terminal_width, warn, wrapped
from wakeful.errors import Refused, WakefulError
from wakeful.language import N_, _, pgettext

if TYPE_CHECKING:
    from wakeful.api import Wakeful

OK, FAILED, REFUSED, TIMED_OUT, INTERRUPTED, PIPE_CLOSED = 0, 1, 2, 124, 130, 141

Ask = Callable[[str], bool]
YES_WORDS = ("y", "yes", "是", "是的", "好", "好的")


class Declined(WakefulError):
    """The person said no."""


class Call:
    """One use of a command, from a shell or from a conversation."""

    args: Namespace
    answered = False

    def __init__(
        self, wake: "Wakeful | None", ask: Ask | None, conversation: str | None = None
    ) -> None:
        self.lent = wake
        """The `Wakeful` of the chat in which the command was typed."""
        self.ask = ask
        """Puts a yes-or-no question. None when nobody is there to answer."""
        self.conversation = conversation

    @cached_property
    def wake(self) -> "Wakeful":
        """Opened on first use, so that a command with no need of the store creates none."""
        from wakeful.api import Wakeful

        return self.lent or Wakeful()

    def close(self) -> None:
        if "wake" in vars(self) and not self.lent:
            self.wake.close()

    def answer(self, view: object, text: str) -> None:
        """The command's one answer, in the form that was asked for."""
        self.answered = True
        if self.args.json:
            say_json(view)
        elif text:
            say(text)

    def tell(self, text: str, *, end: str = "\n") -> None:
        """Words for a person, which keep out of the way of JSON."""
        (warn if self.args.json else say)(text, end=end)

    def confirm(self, question: str) -> None:
        """Returns only on a yes."""
        if self.args.yes:
            return
        if self.ask is None:
            raise Refused(_("This asks first, and there is no terminal to ask in. Add --yes."))
        if not self.ask(question):
            raise Declined(_("Nothing was changed."))


Help = str | Callable[[], str]
"""Words marked with `N_`, or what makes them once the language is known."""


class Argument(NamedTuple):
    flags: tuple[str, ...]
    help: Help
    group: str | None
    settings: dict[str, Any]


def argument(*flags: str, help: Help, group: str | None = None, **settings: Any) -> Argument:
    """Takes what argparse's `add_argument` does, and the heading to stand under in the help."""
    return Argument(flags, help, group, settings)


def switch(*flags: str, help: Help) -> Argument:
    return argument(*flags, help=help, action="store_true")


JOB = argument("job", metavar="JOB", help=N_("a job's name, its id, or the start of its id"))
ANY_JOB = JOB._replace(settings=JOB.settings | {"nargs": "?"})
YES = switch("-y", "--yes", help=N_("do not ask first"))
JSON = switch("--json", help=N_("print one JSON value"))

Action = Callable[[Call], int | None]


class Command(NamedTuple):
    action: Action
    """Returns the exit status. None is success."""
    arguments: tuple[Argument, ...]
    examples: tuple[str, ...]
    usage: str | None

    def parser(self, name: str, summary: str) -> ArgumentParser:
        width = terminal_width() or 80
        details = " ".join((self.action.__doc__ or "").split())
        stop = pgettext("end of a sentence", ".")
        parser = _Parser(
            prog=f"wakeful {name}",
            usage=self.usage and f"%(prog)s {self.usage}",
            description=wrapped(f"{_(summary)}{stop}\n\n{details and _(details)}", width),
            epilog="\n  wakeful ".join([heading(_("examples")), *self.examples]),
            formatter_class=partial(_Formatter, max_help_position=28, width=width),
            allow_abbrev=False,
        )
        titles = dict.fromkeys(each.group for each in self.arguments if each.group)
        groups = {title: parser.add_argument_group(_(title)) for title in titles}
        for flags, help, group, settings in (*self.arguments, JSON):
            text = help() if callable(help) else help and _(help)
            (groups[group] if group else parser).add_argument(*flags, help=text, **settings)
        return parser


def command(
    *arguments: Argument, examples: tuple[str, ...], usage: str | None = None
) -> Callable[[Action], Command]:
    """Makes a command of a function. Its docstring goes into the help."""
    return lambda action: Command(action, arguments, examples, usage)


_ARGPARSE_WORDS = (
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

# argparse looks its words up in the process's one gettext domain, and offers no other way in.
vars(argparse)["_"] = lambda words: _(words) if words in _ARGPARSE_WORDS else words


class _Formatter(argparse.RawDescriptionHelpFormatter):
    def _split_lines(self, text: str, width: int) -> list[str]:
        return broken(text, width) if text.strip() else []


class _Parser(ArgumentParser):
    def format_help(self) -> str:
        text = super().format_help().replace("usage: ", _("usage: "), 1)
        for group in self._action_groups:
            text = text.replace(f"\n{group.title}:\n", f"\n{heading(group.title or '')}\n")
        return text

    def error(self, message: str) -> NoReturn:
        sentence = _("{fault}. See `{command} --help`.")
        raise Refused(sentence.format(fault=message[0].upper() + message[1:], command=self.prog))
