"""What a reader is given, and what it returns.

A reader stores nothing. It gets the state that it returned last time, and returns what is new since
then. With no state, it returns what there is now.
"""

from datetime import datetime, timedelta
from pathlib import Path

from msgspec import Struct

from wakeful.core.watches import Item
from wakeful.errors import Refused
from wakeful.language import _

MAX_BYTES = 20 << 20
"""The largest feed, page or calendar. Years of a work calendar come to several megabytes."""


class Look(Struct, frozen=True, kw_only=True):
    now: datetime
    horizon: datetime
    """An event counts if it starts before this."""
    tz: str
    select: str | None = None
    state: str | None = None
    hidden: tuple[Path, ...] = ()
    """wakeful's own files."""
    written_by_model: str | None = None
    """A folder in which a model may have put a link to anywhere."""
    seconds: float | None = None
    """How long all the sources together may take."""


class Document(Struct, frozen=True):
    """The content of an address or a file."""

    body: bytes
    url: str | None = None
    """Where it came from after redirects, with no login. None for a file."""
    content_type: str = ""
    """The whole header, with any charset."""


class Reading(Struct, frozen=True, kw_only=True):
    items: list[Item]
    """Oldest first."""
    state: str
    """JSON of a bounded size. It is equal to the last if nothing has changed."""
    title: str = ""
    """What the source calls itself."""
    total: int | None = None
    """How many things the source holds, if `items` are not all of them."""
    more: int = 0
    """How many new things were left for the next look."""
    feeds: tuple[str, ...] = ()
    """The addresses of the feeds that a page offers."""
    stale_at: datetime | None = None
    """Once the horizon passes this, the same content holds new items."""


class Unreadable(Refused):
    """A source could not be read. The message gives the cause, and does not name the source."""

    def __init__(self, cause: str, retry_after: timedelta | None = None) -> None:
        super().__init__(cause)
        self.retry_after = retry_after


def too_large() -> Unreadable:
    return Unreadable(_("It is larger than the limit of {size} MB.").format(size=MAX_BYTES >> 20))
