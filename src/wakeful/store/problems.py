"""Records the problems that are open, and what the owner has been told of them."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime

import msgspec
from msgspec.structs import replace

from wakeful.core.problems import (
    Change,
    Kind,
    Problem,
    Record,
    on_absence,
    on_finding,
)
from wakeful.store.database import Database
from wakeful.store.rows import to_json

_record = msgspec.json.Decoder(Record).decode

Key = tuple[Kind, str]


class Problems:
    def __init__(self, db: Database) -> None:
        self.db = db

    def records(self) -> dict[Key, Record]:
        """Every record that can be read. The problem of any other is found afresh."""
        found = {}
        for (text,) in self.db.rows("SELECT record FROM problems"):
            with suppress(msgspec.DecodeError, TypeError, UnicodeError):
                record = _record(text)
                found[record.problem.key] = record
        return found

    def open(self) -> dict[Key, Problem]:
        return {key: each.problem for key, each in self.records().items() if not each.ended}

    def subjects(self, kind: Kind) -> set[str]:
        return {subject for of_kind, subject in self.open() if of_kind == kind}

    def changes(
        self, found: Iterable[Problem], before: dict[Key, Record], now: datetime
    ) -> list[Change]:
        """What must be written for the records to match all that was found. Endings come first.

        `before` is the records as the search began. One that has changed since is left alone,
        because whoever changed it may have seen more than the search did.
        """
        records = self.records()
        newer = {key for key in records | before if records.get(key) != before.get(key)}
        present = [on_finding(problem, records.pop(problem.key, None), now) for problem in found]
        absent = [on_absence(record, now) for record in records.values()]
        changes = filter(None, (*absent, *present))
        return [change for change in changes if change.record.problem.key not in newer]

    def next_due(self) -> datetime | None:
        return min((record.due for record in self.records().values() if record.due), default=None)

    def restart(self, now: datetime) -> None:
        """Counts afresh the problems that opened by a clock that was ahead."""
        for record in self.records().values():
            if record.problem.since and record.problem.since > now:
                self.save(replace(record, problem=replace(record.problem, since=now)))

    def forget(self, record: Record) -> None:
        self.db.execute("DELETE FROM problems WHERE kind = ? AND subject = ?", *record.problem.key)

    def save(self, record: Record) -> None:
        self.db.execute(
            """INSERT INTO problems VALUES (?, ?, ?)
               ON CONFLICT (kind, subject) DO UPDATE SET record = excluded.record""",
            *(*record.problem.key, to_json(record)),
        )
