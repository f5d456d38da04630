"""A problem: something that is wrong now, and that stays on the list until it ends."""

from datetime import datetime, timedelta
from typing import Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

Kind = Literal[
    "stopped",  # jobs are due to fire, and nothing runs
    "store",  # the store cannot be written
    "config",  # the config cannot be read
    "channel",  # a channel takes no messages, or a chat app cannot be heard
    "undelivered",  # a channel works, but did not take some messages
    "budget",  # the day's budget is spent
    "unserved",  # a job's run needs a node that is not running
    "overdue",  # a job's run has waited long to start
    "backlog",  # too many jobs are overdue to list
    "stuck",  # a job's run does not end, or makes it skip its due times
    "failing",  # a job's last run failed
    "source",  # a job cannot read something that it watches
    "damaged",  # a job's record cannot be read
    "unschedulable",  # a job's times cannot be worked out
    "orphaned",  # a job runs after one that has ended
    "unfinished",  # a mission has stopped before its end
    "question",  # a turn waits for a person's answer
]

PATIENCE: dict[Kind, timedelta] = {
    "config": timedelta(minutes=1),  # A file is often broken for a moment while it is edited.
    "store": timedelta(minutes=1),
    "unserved": timedelta(minutes=1),  # Long enough for a node to restart.
    "overdue": timedelta(minutes=2),  # A run that is late from downtime starts within this.
    "backlog": timedelta(minutes=2),
    "stuck": timedelta(minutes=2),
    "channel": timedelta(minutes=10),
}
"""How long a problem must last before the owner is told. Any other kind is told at once."""

_LASTING = ("refused", "revoked", "shared")
"""Causes that do not pass by themselves, so they are told at once."""

MOST_TELLINGS = 3
CALM = timedelta(hours=12)
"""What keeps coming back within this time is told `MOST_TELLINGS` times, and its end only once."""

OF_JOBS: frozenset[Kind] = frozenset(
    {
        "unserved",
        "overdue",
        "stuck",
        "failing",
        "source",
        "damaged",
        "unschedulable",
        "orphaned",
        "unfinished",
    }
)
"""The kinds whose subject is a job's id."""

OF_CHANNELS: frozenset[Kind] = frozenset({"channel", "undelivered"})

UNWATCHED: frozenset[Kind] = frozenset({"failing", "unfinished", "question", "stopped"})
"""The kinds that the monitor leaves alone: what opens one tells of it, or else nothing runs."""

HINDERING: frozenset[Kind] = frozenset(
    {"stopped", "store", "config", "channel", "unserved", "overdue", "backlog"}
)
"""The kinds that keep wakeful itself from doing its work, or from reporting on it."""


class Problem(Struct, frozen=True, omit_defaults=True):
    kind: Kind
    subject: str = ""
    """A job's id, a channel's name, or whatever tells it from others of its kind."""
    name: str = ""
    """The job's name."""
    cause: str = ""
    """A code that chooses among the kind's cases."""
    detail: str = ""
    """An error, a limit or a need, as its source gave it."""
    count: int = 0
    at: datetime | None = None
    """When the work was due, or the message was posted."""
    others: tuple[str, ...] = ()
    """The names of the jobs that stand in the way, or that it touches. "" is a message."""
    run: int = 0
    """The run that is waiting, or is in the way."""
    seq: int = 0
    """The store's number for a job whose id may be unreadable."""
    since: datetime | None = None
    told: datetime | None = None
    """When the owner was last told of it."""

    @property
    def key(self) -> tuple[Kind, str]:
        return self.kind, self.subject

    @property
    def gist(self) -> str:
        """The owner is told again when this changes."""
        if self.kind == "undelivered" and self.at:
            return self.at.date().isoformat()
        if self.kind == "source":
            return " ".join(self.others)
        return self.detail + self.cause if self.kind == "budget" else ""


class Record(Struct, frozen=True, omit_defaults=True):
    """A problem, and what its owner has heard of it. It outlasts the problem by `CALM`."""

    problem: Problem
    heard: str | None = None
    """The gist that they were told since it last opened."""
    tellings: int = 0
    message: int | None = None
    """The alert, if it told of nothing else."""
    ended: datetime | None = None

    @property
    def recurs(self) -> bool:
        return self.tellings >= MOST_TELLINGS

    @property
    def due(self) -> datetime | None:
        """When time alone changes it: it has lasted long enough to tell, or to forget."""
        problem = self.problem
        if self.ended:
            return self.ended + CALM
        if self.heard is not None or problem.since is None:
            return None
        patience = None if problem.cause in _LASTING else PATIENCE.get(problem.kind)
        return problem.since + (patience or timedelta())


class Change(NamedTuple):
    record: Record
    news: Literal["opened", "ended"] | None = None
    forgotten: bool = False


def on_finding(problem: Problem, record: Record | None, now: datetime) -> Change | None:
    """What becomes of a problem's record, now that its condition holds."""
    stored, record = record, record or Record(problem)
    if not stored or (stored.ended and not stored.recurs):
        record = Record(replace(problem, since=now), tellings=record.tellings)
    elif stored.ended:
        record = replace(stored, ended=None)
    if record.heard == problem.gist or (record.due or now) > now:
        return None if record == stored else Change(record)
    told = replace(problem, since=record.problem.since, told=now)
    return Change(Record(told, problem.gist, record.tellings + (record.heard is None)), "opened")


def on_absence(record: Record, now: datetime) -> Change | None:
    """What becomes of a problem's record, now that its condition does not hold."""
    if not record.tellings:
        return Change(record, forgotten=True)
    if not record.ended:
        told = record.heard is not None and not record.recurs
        return Change(replace(record, ended=now), "ended" if told else None)
    if abs(now - record.ended) < CALM:
        return None
    return Change(record, "ended" if record.recurs else None, forgotten=True)
