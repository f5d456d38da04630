"""What should be true, kept by simple means that share no code with the product."""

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

    def come_due(self, now):
        while self.next and self.next <= now:
            self.due.append(self.next)
            self.next = self.period and self.next + self.period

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
