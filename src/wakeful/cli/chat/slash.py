"""The terminal's slash commands, which include the whole command line, and their completion."""

from collections.abc import Iterator

from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document

from wakeful.api import Wakeful
from wakeful.cli.commands import COMMANDS, load
from wakeful.conversation import commands, slash
from wakeful.core.jobs import LIVE
from wakeful.errors import Refused, StoreError
from wakeful.language import N_, _

ALIASES = {"jobs": "list", "quit": "exit"}
OWN = {
    "new": commands.SHARED["new"].summary,
    "remind": commands.SHARED["remind"].summary,
    "help": N_("List these; /help COMMAND explains one"),
    "exit": N_("Leave, as do /quit and Ctrl-D"),
}
_NEED_A_SHELL = ("chat", "serve", "mcp", "connect", "config", "completion")
SUMMARIES = {
    "jobs" if name == "list" else name: summary
    for name, (_place, summary) in COMMANDS.items()
    if name not in _NEED_A_SHELL
} | OWN
MAX_COMPLETIONS = 50


def parse(line: str) -> list[str] | None:
    """A command's name and arguments, or None if the line is a message."""
    if (words := slash.parse(line, [*SUMMARIES, *ALIASES, *COMMANDS])) is None:
        return None
    name, *arguments = words
    if name in _NEED_A_SHELL:
        raise Refused(_("Run `wakeful {name}` in a shell, outside the chat.").format(name=name))
    return [ALIASES.get(name, name), *arguments]


class SlashCompleter(Completer):
    """Commands, their options and the names of jobs. It reads the store: give it a thread."""

    def __init__(self, wake: Wakeful) -> None:
        self._wake = wake

    def get_completions(self, document: Document, _: CompleteEvent) -> Iterator[Completion]:
        if not document.text.startswith("/"):
            return
        *before, word = document.text_before_cursor.split(" ")
        for choice in self._choices(before, word):
            if choice.startswith(word):
                yield Completion(f'"{choice}"' if " " in choice else choice, -len(word))

    def _choices(self, before: list[str], word: str) -> list[str]:
        if not before:
            return [f"/{name}" for name in (*SUMMARIES, "quit")]
        name = ALIASES.get(before[0][1:], before[0][1:])
        if name not in COMMANDS:
            return list(SUMMARIES) if name == "help" else []
        arguments = load(name)[0].arguments
        if word.startswith("-"):
            return [flag for each in arguments for flag in each.flags if flag.startswith("--")]
        if len(before) > 1 or not any(each.flags == ("job",) for each in arguments):
            return []
        try:
            states = ("done", "cancelled") if name in ("archive", "delete") else LIVE
            jobs = self._wake.jobs(states=states, search=word, limit=MAX_COMPLETIONS)
        except StoreError:
            return []
        return list(dict.fromkeys(job.name for job in jobs))
