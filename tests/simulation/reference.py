"""What should be true, kept by simple means that share no code with the product."""

import re
from dataclasses import dataclass, field
from datetime import datetime, timedelta


@dataclass
class ModelJob:
    name: str
    options: dict
    period: timedelta | None
    next: datetime | None
    state: str = "active"
    due: list = field(default_factory=list)
    """Every slot that must be on record."""
    rewound: bool = False
    """A slot that came due by a clock that was ahead may be on record a second time."""

    def __post_init__(self):
        self.first = self.next

    def come_due(self, now):
        while self.next and self.next <= now:
            self.due.append(self.next)
            self.next = self.period and self.next + self.period

    def rewind(self, now):
        early = [slot for slot in self.due if slot > now]
        self.due, self.rewound = [slot for slot in self.due if slot <= now], True
        if not self.period:
            self.next = self.next or min(early, default=None)
        while self.period and self.next > self.first and self.next - self.period > now:
            self.next -= self.period

    @property
    def has_effects(self):
        return "run" in self.options or "allow" in self.options


@dataclass
class ModelRun:
    attempts: int = 0
    executions: int = 0
    allowed: int = 0
    """Starts beyond the job's own: a rework, a new approval, or one that the budget put off."""
    approved: bool = False
    checked: set = field(default_factory=set)
    """The attempts whose check passed."""


@dataclass
class ModelChannel:
    dead: bool = False
    disliked: set = field(default_factory=set)
    """The messages that it refuses, although it takes others."""
    received: set = field(default_factory=set)
    unmarked_repeats: int = 0

    def take(self, message, *, marked):
        if self.dead or message in self.disliked:
            return False
        self.unmarked_repeats += message in self.received and not marked
        self.received.add(message)
        return True


def held_up(runs, now):
    """The due work that is not being done: each run that waits, or is skipped behind another.

    `runs` holds the id, job, state, attempt and slot of every run, oldest first.
    """
    found, running = set(), {}
    for id, job, state, attempt, slot in runs:
        if state == "running":
            running[job] = id, attempt
        elif state == "queued" and slot <= now:
            found.add((job, id, attempt))
        elif state == "skipped" and not attempt and slot <= now and job in running:
            found.add((job, *running[job]))
    return found


def in_trouble(alerts):
    """The jobs and channels of which the owner's latest news is bad."""
    bad = {}
    for text in alerts:
        for part in text.split("\n\n"):
            if about := re.match(
                r'(?:The database.s record of the job |The channel ")?(\w+)', part
            ):
                bad[about[1]] = not re.search("is no longer|works again", part)
    return {name for name in bad if bad[name]}
