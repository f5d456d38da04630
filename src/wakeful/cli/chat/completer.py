"""Completes slash commands at the prompt."""

from collections.abc import Iterator

from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document

from wakeful.api import Wakeful
from wakeful.cli.chat.slash import ALIASES, SUMMARIES
from wakeful.cli.commands import COMMANDS, load
from wakeful.core.jobs import LIVE
from wakeful.errors import StoreError

MAX_COMPLETIONS = 50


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
