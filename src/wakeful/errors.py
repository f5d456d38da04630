"""The errors that people see. Each message says what was wrong and what to do."""

from collections.abc import Iterator
from contextlib import contextmanager


class WakefulError(Exception):
    """Something that a person can put right. Front ends show the message and no traceback."""


class Refused(WakefulError, ValueError):
    """The input was not accepted, and nothing changed."""

    option: str | None = None
    """The option that was at fault, if one was."""

    def about(self, option: str) -> "Refused":
        self.option = self.option or option
        return self


@contextmanager
def concerning(option: str) -> Iterator[None]:
    """Lays a refusal in the block on that option, unless it names another."""
    try:
        yield
    except Refused as error:
        error.about(option)
        raise


class NotFound(Refused, LookupError):
    """The input names a job, run or channel that does not exist."""


class NoAgent(Refused):
    """A job asks an agent, and none can answer."""


class StoreError(WakefulError):
    """The store cannot be read or written. Nothing unsaved was acknowledged."""


class Contended(StoreError):
    """Another node's transaction got there first. Trying again at once is safe."""


class NewerFormat(StoreError):
    """A later release has upgraded the store. Trying again cannot help."""


class EarlierRelease(StoreError):
    """The store needs an upgrade, and an earlier release is running on it."""


class NotGranted(WakefulError):
    """Work needed a grant that it does not hold."""

    def __init__(self, message: str, grant: str | None = None) -> None:
        super().__init__(message)
        self.grant = grant
        """The grant that would allow it, if any would."""
