"""Puts a question to the person at the terminal, and reads their answer."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence

from wakeful.cli.chat.screen import Screen
from wakeful.cli.command import YES_WORDS
from wakeful.core.conversations import Question
from wakeful.language import N_, _, pgettext

_SPOKEN = dict.fromkeys(YES_WORDS, "yes") | dict.fromkeys(("n", "否", "不"), "no")
NO_KEYBOARD = N_(
    "The answer is no, because there is no terminal to ask in. To be asked, run `wakeful` with "
    "nothing piped or redirected. A script gives grants to a job: wakeful add WHEN --ask PROMPT "
    "--allow GRANT"
)


class Keyboard:
    def __init__(self, screen: Screen, caught_up: Callable[[], Awaitable[None]]) -> None:
        self.read: Callable[[str], Awaitable[str]] | None = None
        """Gets a fresh line from the keyboard. Piped input has none, so it answers nothing."""
        self._screen, self._caught_up = screen, caught_up
        self._asking = asyncio.Lock()

    async def ask(self, question: Question) -> str | None:
        choices = question.choices
        async with self._asking:
            await self._caught_up()
            if self.read is None:
                self._screen.note(f"{question.text} {_(NO_KEYBOARD)}", "yellow")
                return None
            self._screen.question(question.text, question.details)
            offered = " / ".join(_label(choice) for choice in choices)
            label = _("{offered} (Enter is no):").format(offered=offered)
            typed = await self.read(label)
            choice = chosen(typed, choices)
            if choice is None and typed.strip():
                self._screen.note(
                    _('"{typed}" is not one of the choices, so the answer is no.').format(
                        typed=typed
                    ),
                    "yellow",
                )
            else:
                self._screen.note(
                    _("You answered: {choice}").format(choice=_label(choice or "no")), "dim"
                )
            return choice


def chosen(typed: str, choices: Sequence[str]) -> str | None:
    """The choice that was typed, whole or by its start. A plain yes is the first way to agree."""
    word = typed.strip().lower()
    word = _SPOKEN.get(word, word)
    if word in choices:
        return word
    if word == "yes":
        return next(choice for choice in choices if choice != "no")
    started = [
        choice
        for choice in choices
        if word and (choice.startswith(word) or _label(choice).startswith(word))
    ]
    return started[0] if len(started) == 1 else None


def _label(choice: str) -> str:
    labels = {
        "yes": pgettext("answer", "yes"),
        "no": pgettext("answer", "no"),
        "once": pgettext("answer", "once"),
        "always": pgettext("answer", "always in this chat"),
    }
    return labels.get(choice, choice)
