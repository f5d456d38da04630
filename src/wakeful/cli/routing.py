"""Finds the command that a command line means."""

from collections.abc import Sequence

from wakeful.cli.commands import COMMANDS, GROUPS
from wakeful.cli.output import broken, heading, terminal_width
from wakeful.errors import Refused
from wakeful.language import _, joined

HELP = ("help", "-h", "--help")
VERSION = ("version", "-V", "--version")
_NAMES = (*COMMANDS, "help", "version")
_MARGIN = " " * 14


def route(argv: Sequence[str], *, chat: bool) -> tuple[str, list[str]]:
    """The command's name and its arguments. With `chat`, other words are for the agent."""
    words = list(argv)
    if words[:1] == ["--json"] and len(words) > 1:
        words[:2] = words[1], words[0]
    first, *rest = words or ["chat"]
    if first in HELP and rest and rest[0] in COMMANDS:
        return rest[0], ["--help"]
    if first in COMMANDS or first in HELP or first in VERSION:
        return first, rest
    if chat and _is_message(words):
        return "chat", words
    raise Refused(_no_such_command(first, chat=chat))


def overview() -> str:
    listing, room = [], (terminal_width() or 80) - len(_MARGIN)
    for title, group in GROUPS.items():
        listing.append(heading(_(title)))
        for name, (_place, summary) in group.items():
            listing.append(f"  {name:<12}" + f"\n{_MARGIN}".join(broken(_(summary), room)))
        listing.append("")
    return "\n".join(
        [
            _("usage: ") + "wakeful [TEXT]",
            "       wakeful COMMAND [options]",
            "",
            _("Keeps work for later, and wakes an agent when the time comes."),
            _("With no command it opens a chat. With TEXT it answers once, and exits."),
            "",
            *listing,
            heading(_("Examples")),
            "  " + _('wakeful add in 20 minutes --say "Take the bread out"'),
            "  " + _('wakeful add "weekdays at 18:00" --ask "Write my daily report from git log"'),
            "  wakeful serve",
            "",
            _("See `wakeful COMMAND --help` for its options, and `wakeful --version`."),
        ]
    )


def _is_message(words: list[str]) -> bool:
    """A guess or a slip of the fingers must not become a paid request to a model."""
    from wakeful.conversation.guesses import is_command_like

    flags = [word.partition("=")[0] for word in words if word.startswith("--")]
    return words[0] == "--" or "--conversation" in flags or not is_command_like(words, _NAMES)


def _no_such_command(typed: str, *, chat: bool) -> str:
    from wakeful.conversation.guesses import MAX_WORD_CHARS, advice

    hint = advice(typed.lstrip("-/").partition("=")[0], _NAMES)
    sentences = [
        _('There is no command "{word}".').format(word=typed[:MAX_WORD_CHARS]),
        hint or _("`wakeful --help` lists them."),
    ]
    text = joined(sentences)
    return text + "\n" + _("To say it to the agent: wakeful chat TEXT") if chat else text
