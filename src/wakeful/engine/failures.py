"""How an attempt fails, and the limits on what it passes on."""

from wakeful.core.runs import Outcome
from wakeful.errors import WakefulError
from wakeful.language import _, pgettext
from wakeful.shell.output import Finished, Output

MAX_ERROR_CHARS = 4000
TAIL_CHARS = 1500
MAX_PASSED_CHARS = 2_000_000
"""The most that a check, a command's input or a following job is given. They get all or nothing."""


class Failed(WakefulError):
    """The run's work did not succeed."""


def lost() -> Outcome:
    return Outcome(
        state="interrupted", error=_("the wakeful that was running it lost control of the run")
    )


def too_long(sentence: str, excerpt: str, **values: str) -> Failed:
    """The sentence says what is over the `{limit}`."""
    fault = sentence.format(limit=f"{MAX_PASSED_CHARS:,}", **values)
    text = _(
        "{fault} Write it to a file, and read it from there. Its start and its end:\n{excerpt}"
    )
    return Failed(text.format(fault=fault, excerpt=excerpt))


def describe_exit(finished: Finished) -> str:
    text = _("exit status {status}{ending}")
    return text.format(status=finished.status, ending=quote(finished.printed))


def quote(printed: Output | None) -> str:
    """Ends a sentence about a command, with what the command printed."""
    if printed and (summary := printed.summary()):
        return pgettext("end of a sentence", ":\n{printed}").format(printed=summary)
    return pgettext("end of a sentence", ".")
