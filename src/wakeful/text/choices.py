"""Words the choices that a message offers: as commands after its text, or as buttons."""

from collections.abc import Sequence

from wakeful.core.commands import command_line
from wakeful.core.messages import Choice, Verb
from wakeful.language import N_, _

_BUTTONS: dict[Verb, str] = {
    "approve": N_("Approve"),
    "reject": N_("Reject"),
    "rework": N_("Send back"),
    "run": N_("Run again"),
    "pause": N_("Pause"),
    "resume": N_("Resume"),
    "allow": N_("Allow"),
    "done": N_("Done"),
    "snooze": N_("Snooze 10 min"),
}
_SENTENCES: dict[Verb, tuple[str, str]] = {
    "approve": ("\n\n", N_("Approve: {command}")),
    "reject": ("\n", N_("Reject: {command}")),
    "rework": ("\n", N_("Send back: {command}")),
    "run": (" ", N_("To run it again: {command}")),
    "pause": (" ", N_("To pause it: {command}")),
    "resume": ("\n", N_("When that is fixed: {command}")),
    "allow": (" ", N_("To allow it: {command}")),
    "done": ("\n\n", N_("To confirm it: {command}")),
}
"""What sets each sentence apart from the text before it, and the sentence."""


def button_label(choice: Choice) -> str:
    return _(_BUTTONS[choice.verb])


def choice_command(choice: Choice) -> str:
    arguments = [word for grant in choice.grants for word in ("--allow", grant)]
    if choice.verb == "rework":
        arguments.append("REASON")
    if choice.version:
        arguments += ["--version", str(choice.version)]
    verb = "edit" if choice.verb == "allow" else choice.verb
    return command_line(choice.name, choice.job, verb, *arguments)


def with_commands(body: str, choices: Sequence[Choice]) -> str:
    """A message for a place that has no buttons."""
    for choice in choices:
        if choice.advised:
            gap, sentence = _SENTENCES[choice.verb]
            body += gap + _(sentence).format(command=choice_command(choice))
    return body
