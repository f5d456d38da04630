"""The terminal's slash commands, which include the whole command line."""

from wakeful.cli.commands import COMMANDS
from wakeful.conversation import commands, slash
from wakeful.errors import Refused
from wakeful.language import N_, _

ALIASES = {"jobs": "list", "quit": "exit"}
OWN = {
    "new": commands.SHARED["new"].summary,
    "remind": commands.SHARED["remind"].summary,
    "help": N_("List these; /help COMMAND explains one"),
    "exit": N_("Leave the chat (or /quit, or Ctrl-D)"),
}
_NEED_A_SHELL = ("chat", "serve", "mcp", "connect", "config", "completion")
SUMMARIES = {
    "jobs" if name == "list" else name: summary
    for name, (_place, summary) in COMMANDS.items()
    if name not in _NEED_A_SHELL
} | OWN


def parse(line: str) -> list[str] | None:
    """A command's name and arguments, or None if the line is a message."""
    if (words := slash.parse(line, [*SUMMARIES, *ALIASES, *COMMANDS])) is None:
        return None
    name, *arguments = words
    if name in _NEED_A_SHELL:
        raise Refused(_("Run `wakeful {name}` in a shell, outside the chat.").format(name=name))
    return [ALIASES.get(name, name), *arguments]
