"""What is remembered of a mailbox, and how old mail is told from new once its UIDs have changed."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from msgspec import Struct

REMEMBERED = 300
RESTORING = timedelta(days=1)
"""A mailbox that is being restored fills over hours, so old mail is expected for this long."""


class Mark(NamedTuple):
    """What a message is known by when its UID is of no use."""

    digest: str
    arrived: int


class Renumbering(Struct, kw_only=True):
    """What was known when the UIDs changed. It is kept until no more old mail is expected."""

    marks: list[Mark]
    """Each stands for one old message, and is removed when that is met."""
    floor: int | None
    anchor: int | None
    """The new UID of the last remembered message, if one was found."""
    times_kept: bool
    """Whether the remembered messages still have their times of arrival."""
    until: datetime

    def is_before_marks(self, uid: int, arrived: int) -> bool:
        """Whether a message is old, as far as its place and time can tell."""
        if self.floor is None:
            return False
        if self.anchor is None:
            return arrived < self.floor
        if self.times_kept and arrived != self.floor:
            return arrived < self.floor
        return uid <= self.anchor

    def take(self, mark: Mark) -> Mark | None:
        """Removes and returns what was remembered of this message, if anything."""
        alike = [known for known in self.marks if known.digest == mark.digest]
        if mark in alike:
            alike = [mark]
        elif self.times_kept:  # One from before the floor is passed over, so this is a second copy.
            alike = [known for known in alike if known.arrived > (self.floor or 0)]
        if alike:
            self.marks.remove(alike[0])
        return alike[0] if alike else None


class Memory(Struct, kw_only=True, omit_defaults=True):
    server: str
    mailbox: str
    validity: int | None
    uid: int = 0
    """Every message up to this one has been dealt with."""
    marks: list[Mark] = []
    floor: int | None = None
    """The old messages that have no mark had arrived by this time. None if there are none."""
    renumbering: Renumbering | None = None

    def remember(self, mark: Mark, now: datetime) -> None:
        self.marks.append(mark)
        if len(self.marks) > REMEMBERED:
            self.cover(self.marks.pop(0).arrived, now)

    def cover(self, arrived: int, now: datetime) -> None:
        """Raises the floor, but not into the future, where it would hide new mail."""
        self.floor = max(self.floor or 0, min(arrived, int(now.timestamp())))

    def all_marks(self) -> list[Mark]:
        unmet = self.renumbering.marks if self.renumbering else []
        return [*(mark for mark in unmet if mark not in self.marks), *self.marks][-2 * REMEMBERED :]


def find_anchor(known: Sequence[Mark], found: dict[int, Mark]) -> tuple[int | None, bool]:
    """The last UID that has a known mark, and whether the server has kept the times of arrival."""
    marks, digests = set(known), {mark.digest for mark in known}
    same = [uid for uid, mark in found.items() if mark in marks]
    alike = [uid for uid, mark in found.items() if mark.digest in digests]
    if same and 2 * len(same) >= len(alike):
        return max(same), True
    return max(alike, default=None), False
