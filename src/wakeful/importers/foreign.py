"""A job of another tool, in the terms that every format is turned into."""

import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from msgspec import Struct

from wakeful.config.documents import convert
from wakeful.core.secret_shapes import mask_shapes
from wakeful.core.variables import has_secret_name, holds_token
from wakeful.errors import Refused
from wakeful.language import _
from wakeful.timing.days import YEARS, check_year
from wakeful.timing.durations import MAX_YEARS
from wakeful.timing.text import quote
from wakeful.timing.zones import DAY

T = TypeVar("T")

NO_TIMEOUT = "365 days"
"""For what another tool lets run for ever. This is the longest that a job may."""

_LATEST = datetime(YEARS.stop, 1, 1, tzinfo=UTC).timestamp()


class Foreign(Struct, kw_only=True):
    when: str | datetime | timedelta
    """A cron expression as wakeful reads it, an instant, or an interval."""
    options: dict[str, Any]
    paused: bool = False
    gist: str | None = None
    """The words to name it by, if it has no name and its action starts with others."""
    slot: datetime | None = None
    """One of its times in the other tool. An interval counts from it."""
    once_after: datetime | None = None
    """The cron expression stands only for its first match after this."""
    usual_tz: str | None = None
    """The zone that the tool is set to, for a job that names none."""
    jitter: float = 0
    """Seconds of random delay, which are shortened if its runs are closer than that."""
    secrets: dict[str, str] = {}
    """Variables that its command needs, and that must stay out of the store."""
    lost: list[str] = []
    """What does not carry over, in sentences."""


class Found(NamedTuple):
    tool: str
    file: Path
    id: str
    label: str
    """What a person would look for in the file."""
    job: Foreign | str
    """The job, or why there is none."""
    number: int = 0
    """Its place in the file."""

    @property
    def identity(self) -> str:
        """It is hashed, so it is the same in every language."""
        return self.id or f"job {self.number}"


class Record(NamedTuple):
    """One job's JSON."""

    data: dict[str, Any]
    file: Path
    under: str | None
    """The key of the list that it stood in."""

    def part(self, key: str) -> dict[str, Any]:
        value = self.data.get(key)
        return value if isinstance(value, dict) else {}

    def shaped(self, shape: type[T]) -> T:
        return convert(self.data, shape, _("It has an unexpected shape"))


class Format(NamedTuple):
    tool: str
    places: tuple[str, ...]
    """Where its files are, as patterns from a folder that a person might name."""
    fits: Callable[[Record], bool]
    read: Callable[[Record], Foreign]


def instant(text: str) -> datetime:
    try:
        at = datetime.fromisoformat(text)
    except ValueError:
        raise Refused(_("{text} is not a date and time.").format(text=quote(text))) from None
    check_year(at.year, text)
    return at


def from_milliseconds(count: float | None) -> datetime | None:
    if count and not 0 < count < _LATEST * 1000:
        raise Refused(
            _("One of its times is not between the years {first} and {last}.").format(
                first=YEARS[0], last=YEARS[-1]
            )
        )
    return datetime.fromtimestamp(count / 1000, UTC) if count else None


def interval(seconds: float) -> timedelta:
    if not 1 <= seconds <= MAX_YEARS * 365 * DAY:
        raise Refused(
            _("Its interval is not between 1 second and {max_years} years.").format(
                max_years=MAX_YEARS
            )
        )
    return timedelta(seconds=seconds)


def length(seconds: int) -> str:
    """Never in days: "every 1 day" would mean a time on the clock."""
    size, unit = next(u for u in ((3600, "h"), (60, "m"), (1, "s")) if seconds % u[0] == 0)
    return f"{seconds // size}{unit}"


def either_day(expression: str) -> str:
    """For tools in which "*/2" restricts a day field, so that either field's days fire."""
    fields = expression.split()
    if len(fields) in (5, 6) and not {fields[-3], fields[-1]} & {"*", "?"}:
        fields[-3] = re.sub(r"^\*", "1-31", fields[-3])
        fields[-1] = re.sub(r"^\*", "0-6", fields[-1])
    return " ".join(fields)


def from_croniter(expression: str) -> str:
    """That library takes a sixth field, for seconds, last."""
    fields = expression.split()
    if len(fields) > 6:
        raise _names_years(expression)
    return either_day(" ".join([*fields[5:], *fields[:5]]))


def from_croner(expression: str) -> str:
    """That library counts Sunday as 0 even beside a "?", which here would suggest Quartz."""
    if len(expression.split()) > 6:
        raise _names_years(expression)
    return either_day(expression.replace("?", "*"))


def _names_years(expression: str) -> Refused:
    return Refused(
        _('"{expression}" names years, and a schedule here cannot.').format(expression=expression)
    )


def unknown_schedule(kind: str) -> Refused:
    return Refused(
        _('Its schedule, of the kind "{kind}", is incomplete or has no counterpart here.').format(
            kind=kind
        )
    )


def undelivered(channel: object) -> str:
    return _(
        "Delivery to {channel} is not carried over. Add a channel, and give it with --to."
    ).format(channel=channel)


def stays_in_inbox() -> str:
    return _(
        "It sent nothing there, so its results and failures stay in the inbox. --to changes that."
    )


def is_secret(name: str, value: str) -> bool:
    if has_secret_name(name):
        return bool(value)
    return mask_shapes(value) != value or (holds_token(value) and not name.endswith("PATH"))


def needing(secrets: dict[str, str], command: str) -> str:
    """On another machine the command must fail, and not run without its password."""
    required = (f'"${{{each}:?name it under env in config.toml}}"' for each in secrets)
    return f": {' '.join(required)}; {command}"


def kept_private(secrets: dict[str, str]) -> str:
    return _("Kept in a private file in wakeful's home, for this job alone: {names}.").format(
        names=", ".join(secrets)
    )


def unset(**settings: object) -> list[str]:
    """Names those of these settings that the job has."""
    names = [name for name, value in settings.items() if value]
    return [_("Not carried over: {names}.").format(names=", ".join(names))] if names else []
