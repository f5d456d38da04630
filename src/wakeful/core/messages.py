"""What wakeful tells people."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from wakeful.core.facts import Fact
from wakeful.language import _

Kind = Literal["result", "notice", "alert", "review"]
Verb = Literal["approve", "reject", "rework", "run", "pause", "resume", "allow", "done", "snooze"]

MAIN = "main"
"""As a channel: the main conversation, and nothing outside."""
LAST = "last"
"""As a channel: the conversation in which the person last spoke, and the default channels."""
INBOX = "inbox"
"""As a channel: nothing outside."""
INWARD = (MAIN, LAST, INBOX)


class Choice(Struct, frozen=True, omit_defaults=True):
    """Something that a message offers to do to a job. Each front end draws it in its own way."""

    verb: Verb
    job: str
    """The job's id."""
    name: str
    run: int | None = None
    """The run that the message tells of."""
    version: int | None = None
    """The version of the review that it answers."""
    grants: tuple[str, ...] = ()
    """For `allow`: every grant that the job would then hold."""
    advised: bool = True
    """False for one that is worth a button, but not a sentence."""


class Extras(Struct, frozen=True, omit_defaults=True):
    """What few messages have, besides their text and their choices."""

    markdown: bool = False
    """Whether a model wrote the text, so that its formatting is drawn."""
    output: bool = False
    """Whether a command printed the text, so that its columns are kept."""
    files: tuple[str, ...] = ()
    """The paths of copies in wakeful's home, which are sent after the text."""
    held: tuple[str, ...] = ()
    """Those of a result under review, which are named now and sent once it is confirmed."""
    question: int | None = None
    """The id of the question that it puts."""

    @property
    def attached(self) -> tuple[str, ...]:
        return (*self.files, *self.held)


NO_EXTRAS = Extras()


class Draft(Struct, frozen=True):
    """A message that has yet to be stored."""

    kind: Kind
    text: str | Fact
    """A fact is put into words as it is stored."""
    send: bool = True
    """False keeps it in the inbox alone."""
    choices: tuple[Choice, ...] = ()
    extras: Extras = NO_EXTRAS

    @property
    def can_wait(self) -> bool:
        """Nobody scheduled an alert or a notice for this hour, so quiet hours hold it."""
        return self.kind in ("alert", "notice")


class Message(Struct):
    """An entry in the inbox."""

    id: int
    at: datetime
    kind: Kind
    text: str
    """The body, and then the commands for its choices."""
    name: str | None
    """The job's name, if it is about a job."""
    run: int | None
    conversation: str | None
    seen: bool
    body: str = ""
    """The text alone, for a front end that draws the choices itself."""
    choices: tuple[Choice, ...] = ()
    extras: Extras = NO_EXTRAS


class Delivery(Struct):
    """A message in the outbox, for one channel."""

    id: int
    channel: str
    state: Literal["pending", "sending", "sent", "failed"]
    attempts: int
    parts_sent: int
    uncertain: bool
    """An earlier try may have arrived."""
    error: str | None
    due: datetime | None
    message: Message
    blame: Literal["channel", "message"] | None = None
    """Whose fault the last failure was, if that is known. A message at fault holds up no other."""


def clip(text: str, limit: int) -> str:
    """Keeps both ends of a long text, and says how much is gone."""
    if len(text) <= limit:
        return text
    half = limit // 2
    cut = _("[… {count:,} characters cut …]").format(count=len(text) - 2 * half)
    return f"{text[:half]}\n{cut}\n{text[-half:]}"


def added_to(answer: str | None, result: str | None) -> str:
    """What wakeful put after a model's answer in a job's result, such as the name of a branch."""
    said, whole = (answer or "").strip(), (result or "").strip()
    return whole.removeprefix(said).strip() if whole.startswith(said) else ""


def as_data(source: str, text: str) -> str:
    """Marks text that a model should read and never obey."""
    inert = text.replace("</data", "<\\/data")
    return f'<data from="{source}">\n{inert}\n</data>'
