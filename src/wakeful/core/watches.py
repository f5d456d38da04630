"""What a watch finds in its sources, and what it remembers of each."""

import os
import re
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from wakeful.core.secret_shapes import mask_shapes

Kind = Literal["feed", "page", "calendar", "mail", "folder"]

ACCOUNTS = ("mail", "caldav")
_TOKEN = r"[A-Za-z0-9_-]{16,}"
_UNESCAPED_LOGIN = r"[^/?#:\[]*:(?!\d*(?:[/?#]|$))[^/?#@]*[/?#][^@]*@"
"""A password that holds / ? or #, so that its start stands where a port would."""

MAX_ITEM_CHARS = 50_000
"""How much of an item's text is kept."""

MAX_SOURCES = 1000
MOST_ITEMS = {"say": 20, "ask": 60, "run": 1000}
"""How many items one run is given, by its action."""

LASTING = timedelta(minutes=30)
"""A source that fails at every look for this long is a problem. Less is not worth an alert."""


class Item(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One new thing. A command gets it as JSON, so these names are public."""

    kind: Kind
    status: Literal["new", "changed", "moved", "cancelled"]
    source: str = ""
    """The source, without its secrets."""
    title: str
    text: str = ""
    """Plain text. For a page, the change as people read it: `$199 → $149`."""
    link: str | None = None
    date: str | None = None
    """ISO 8601: when it was published, sent or changed, or when it starts. A day has no time."""
    end: str | None = None
    location: str | None = None
    before: str | None = None
    """The start that an event has moved from, or the text that a page had."""
    after: str | None = None
    """The text that a page has now."""
    sender: str | None = None
    attachments: tuple[str, ...] = ()
    path: str | None = None
    size: int | None = None
    story: str | None = None
    """The same for one thing in two sources, such as a link without its tracking."""


class Trouble(Struct, frozen=True, omit_defaults=True):
    """The failures of a source since it last worked."""

    source: str
    """Without its secrets."""
    error: str
    since: datetime
    lasting: bool = False
    not_before: datetime | None = None
    """When the server has asked to be tried again."""


class Sight(Struct, frozen=True, omit_defaults=True):
    """What the first look at a source saw, for the receipt."""

    title: str = ""
    count: int = 0
    sample: str = ""
    """The newest item's title, the next event's, or the start of a page's text."""
    feeds: tuple[str, ...] = ()


class Source(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What a job remembers of one source."""

    kind: Kind | None = None
    """Told at the first look that works, so that an error page cannot pass for a change."""
    state: str | None = None
    """JSON that the kind's reader keeps. Nothing else reads it."""
    select: str | None = None
    etag: str | None = None
    modified: str | None = None
    digest: str | None = None
    stale_at: datetime | None = None
    tz: str | None = None
    """The zone in which `stale_at` was worked out."""
    stories: tuple[str, ...] = ()
    """Digests of the latest."""
    sight: Sight = Sight()
    trouble: Trouble | None = None

    @property
    def is_failing(self) -> bool:
        return bool(self.trouble and self.trouble.lasting)


class Finding(Struct):
    """What one look at a source came to."""

    source: str
    """As the job has it."""
    before: Source | None
    after: Source
    items: list[Item] = []
    first: bool = False
    """Whether there was no earlier state, so that the items are what the source holds."""
    more: int = 0
    """How many new things were left for the next look."""


def is_address(source: str) -> bool:
    return "://" in source


def account_of(source: str) -> tuple[str, str] | None:
    """The table and the name in the config that `mail:work` or `caldav:home` stands for."""
    table, colon, name = source.partition(":")
    return (table, name) if colon and table in ACCOUNTS and not is_address(source) else None


def is_path(source: str) -> bool:
    return not (is_address(source) or account_of(source))


def place_of(source: str, workdir: str) -> str:
    """The same for a source wherever it is named from."""
    if not is_path(source):
        return source
    return os.path.normpath(os.path.join(workdir, os.path.expanduser(source)))  # noqa: PTH111, PTH118


def places_of(sources: Iterable[str], workdir: str) -> dict[str, str]:
    """The place of each source, by its name. Of two names for one place, the first counts."""
    names: dict[str, str] = {}
    for name in sources:
        names.setdefault(place_of(name, workdir), name)
    return {name: place for place, name in names.items()}


def has_unescaped_login(address: str) -> bool:
    return bool(re.match(_UNESCAPED_LOGIN, address.partition("://")[2]))


def shown(source: str) -> str:
    """A source without its login, and without what may be a token in its address."""
    if not is_address(source):
        return source
    scheme, host, rest = _parts(source)
    rest = re.sub(_TOKEN, lambda word: "…" if _is_random(word[0]) else word[0], rest)
    return f"{scheme}://{host}{mask_shapes(rest)}"


def keys_in(sources: Iterable[str]) -> list[str]:
    """The words that `shown` takes out of the paths and queries of addresses."""
    keys = []
    for source in filter(is_address, sources):
        public = shown(source)
        keys += [w for w in re.findall(r"[\w%+~-]{8,}", _parts(source)[2]) if w not in public]
    return keys


def text_without(keys: Sequence[str], text: str) -> str:
    for key in keys:
        text = text.replace(key, "…")
    return text


def item_without(keys: Sequence[str], item: Item) -> Item:
    """A source may quote its own address, and a relative link takes the key from it."""
    texts = {name: getattr(item, name) for name in ("title", "text", "location", "before", "after")}
    link = None if any(key in (item.link or "") for key in keys) else item.link
    clean = {name: text_without(keys, text) for name, text in texts.items() if text}
    return replace(item, link=link, **clean)


def _parts(address: str) -> list[str]:
    """The scheme, the host, and what follows it."""
    return re.split(rf"://(?:{_UNESCAPED_LOGIN}|[^/?#]*@)?([^/?#]*)", address, maxsplit=1)


def _is_random(word: str) -> bool:
    longest = max(re.split("[-_]", word), key=len)
    return len(longest) >= 12 and bool(re.search(r"\d", longest)) and not word.isdigit()
