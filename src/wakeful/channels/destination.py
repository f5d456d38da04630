"""What an address opens to: a place on the network that takes one message at a time."""

import threading
from abc import ABC, abstractmethod

from wakeful.channels.failure import SendFailed
from wakeful.channels.layout import Layout
from wakeful.channels.logs import muted
from wakeful.channels.pasted import without_secrets
from wakeful.channels.senders import ends_within
from wakeful.language import _

DEADLINE = 60.0
"""For a whole send. Socket timeouts do not cover a name lookup, or a reply that trickles in."""


class Destination(ABC):
    name: str
    target: str
    """Which chat, topic or host it is, in words that are safe to show."""
    layout: Layout
    files: tuple[str, ...] = ()
    """Those to attach, if the service takes files."""

    def __init__(self, address: str) -> None:
        self.address = address
        self._turn = threading.Lock()

    @property
    def description(self) -> str:
        return f"{self.name} {self.target}".strip()

    @property
    def formatted(self) -> Layout:
        """The layout for a model's Markdown."""
        return self.layout.drawing()

    @abstractmethod
    def deliver(self, title: str, body: str, late: threading.Event) -> None:
        """Sends once, or raises `SendFailed`. `late` is set when the deadline has passed."""

    def send(self, title: str, body: str) -> None:
        errors, late = list[BaseException](), threading.Event()

        def work() -> None:
            try:
                with muted():
                    self.deliver(title, body, late)
            except BaseException as error:  # Or a plugin that calls `exit()` would count as sent.
                errors.append(error)

        with self._turn:
            if not ends_within(DEADLINE, work):
                late.set()
                said = _("{name} did not finish in time. The message may have arrived.").format(
                    name=self.name
                )
                raise SendFailed(said, uncertain=True)
        for error in errors:
            if isinstance(error, SendFailed):
                raise error from None
            raise self.unconfirmed(f"{type(error).__name__}: {error}")

    def unconfirmed(self, reason: str = "") -> SendFailed:
        reason = reason and f" ({without_secrets(reason, self.address)})"
        return SendFailed(
            _("{name} did not confirm the message{reason}.").format(name=self.name, reason=reason),
            uncertain=True,
        )
