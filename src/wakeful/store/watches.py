"""Stores what each watch has seen, and the items that no run has yet succeeded with."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from hashlib import blake2b
from typing import NamedTuple

import msgspec

from wakeful.core.jobs import Job
from wakeful.core.runs import Run
from wakeful.core.sifting import sift
from wakeful.core.watches import Finding, Item, Source, Trouble, places_of
from wakeful.store.database import Database, marks
from wakeful.store.rows import to_json

_source = msgspec.json.Decoder(Source).decode
_item = msgspec.json.Decoder(Item).decode
_DAMAGE = (msgspec.DecodeError, TypeError, UnicodeError)

_FREE = """job = ? AND (run IS NULL OR run = ? OR NOT EXISTS
             (SELECT 1 FROM runs r WHERE r.id = items.run AND r.finished IS NULL))"""
"""Items that no other open run holds."""


class Batch(NamedTuple):
    items: list[Item]
    left: int = 0
    """How many did not fit."""


class Watches:
    def __init__(self, db: Database) -> None:
        self.db = db

    def sources(self, job: Job) -> dict[str, Source]:
        """What is known of the job's sources. One whose record is damaged starts afresh."""
        records = dict[str, str](
            self.db.rows("SELECT place, record FROM sources WHERE job = ?", job.seq)
        )
        known = {}
        for name, place in _places(job).items():
            with suppress(KeyError, *_DAMAGE):
                known[name] = _source(records[place])
        return known

    def damaged(self, job: Job, findings: Sequence[Finding]) -> list[str]:
        """Those of the sources whose record is there and cannot be read."""
        if not (unknown := [each.source for each in findings if each.before is None]):
            return []
        stored = {at for (at,) in self.db.rows("SELECT place FROM sources WHERE job = ?", job.seq)}
        places, known = _places(job), self.sources(job)
        return [name for name in unknown if places.get(name) in stored and name not in known]

    def waiting(self, job: Job) -> dict[str, int]:
        """How many items each source has that no run has succeeded with."""
        sql = "SELECT place, count(*) FROM items WHERE job = ? GROUP BY place"
        counts = dict[str, int](self.db.rows(sql, job.seq))
        return {name: counts[at] for name, at in _places(job).items() if at in counts}

    def record(self, job: Job, findings: Sequence[Finding]) -> None:
        """Stores each source's new state with its news, unless another look got there first."""
        known, places = self.sources(job), _places(job)
        current = [f for f in findings if f.source in places and f.before == known.get(f.source)]
        sifted = sift(current, known, job.spec.match)
        self.db.many(
            """INSERT INTO sources VALUES (?, ?, ?, ?) ON CONFLICT (job, place)
               DO UPDATE SET record = excluded.record, lasting = excluded.lasting""",
            [
                (job.seq, places[each.source], to_json(each.after), int(each.after.is_failing))
                for each in sifted
                if each.after != each.before
            ],
        )
        self.db.many(
            "INSERT INTO items (job, place, urgent, item) VALUES (?, ?, ?, ?)",
            [
                (job.seq, places[each.source], int(item.kind == "calendar"), to_json(item))
                for each in sifted
                for item in each.items
            ],
        )

    def forget_others(self, job: Job) -> None:
        """Forgets the sources that the job no longer has. Their items wait while it has any."""
        places = ["", *_places(job).values()]
        sql = f"DELETE FROM sources WHERE job = ? AND place NOT IN ({marks(places)})"
        self.db.execute(sql, job.seq, *places)
        if not job.spec.watch:
            self.db.execute("DELETE FROM items WHERE job = ?", job.seq)

    def take(self, job: Job, run: Run, most: int, most_chars: int) -> Batch:
        """Gives the run the oldest items: events first, then from each source in turn.

        `most_chars` bounds their JSON. The first is given whatever its size.
        """
        sql = f"SELECT id, place, urgent, length(item) FROM items WHERE {_FREE} ORDER BY id"
        turns, ranked = Counter[str](), []
        for id, place, urgent, size in self.db.rows(sql, job.seq, run.id):
            turns[place] += 1
            ranked.append((not urgent, turns[place], id, size))
        chosen: list[int] = []
        for *_, id, size in sorted(ranked)[:most]:
            if (most_chars := most_chars - size - 1) < 0 and chosen:
                break
            chosen.append(id)
        if not chosen:
            return Batch([])
        self.db.execute("UPDATE items SET run = NULL WHERE job = ? AND run = ?", job.seq, run.id)
        self.db.execute(f"UPDATE items SET run = ? WHERE id IN ({marks(chosen)})", run.id, *chosen)
        return self.held(job, run)

    def held(self, job: Job, run: Run) -> Batch:
        """The items that the run was last given: events by their start, the rest as found."""
        items = []
        sql = "SELECT item FROM items WHERE job = ? AND run = ? ORDER BY urgent DESC, id"
        for (text,) in self.db.rows(sql, job.seq, run.id):
            try:
                items.append(_item(text))
            except _DAMAGE:
                items.append(Item(kind="page", status="new", title="?", text=str(text)))
        items.sort(key=lambda item: (item.date or "") if item.kind == "calendar" else "~")
        free = self.db.value(f"SELECT count(*) FROM items WHERE {_FREE}", job.seq, run.id)
        return Batch(items, free - len(items))

    def settle(self, job: Job, run: Run) -> None:
        """The run has succeeded, so its items never come again."""
        self.db.execute("DELETE FROM items WHERE job = ? AND run = ?", job.seq, run.id)

    def failing(self, *, limit: int) -> list[tuple[str, str, Trouble]]:
        """The id and name of an active job, for each of its sources that keeps failing."""
        found = []
        for id, name, record in self.db.rows(
            """SELECT j.id, j.name, s.record FROM sources s CROSS JOIN jobs j
               WHERE s.lasting = 1 AND j.seq = s.job AND j.state || '' = 'active'
               ORDER BY s.job LIMIT ?""",
            limit,
        ):
            with suppress(*_DAMAGE):
                if trouble := _source(record).trouble:
                    found.append((id, name, trouble))
        return found


def _places(job: Job) -> dict[str, str]:
    return {
        name: blake2b(place.encode(), digest_size=12).hexdigest()
        for name, place in places_of(job.spec.watch, job.spec.workdir).items()
    }
