"""Fits a backup's SQLite store to the place and the time at which it is restored.

The store knows nothing of what happened after the backup, so what it takes to be due may have been
done, and the numbers that it takes to be free may have been given out.
"""

import re
from datetime import date, datetime, timedelta

from msgspec import Struct
from msgspec.structs import replace

from wakeful.core.jobs import Job
from wakeful.core.slots import passed_over
from wakeful.store.database import Row
from wakeful.store.firing import SCHEDULE_FAULTS
from wakeful.store.rows import DamagedJob, to_json
from wakeful.store.store import Store
from wakeful.store.tables import tables_of
from wakeful.timing import Idle

_PROMISED = ("runs", "messages", "deliveries", "questions")
"""Buttons, branches and other programs hold these tables' ids."""
IDS_A_SECOND = 10
SPARE = 1000


class Held(Struct):
    """What had come due since the backup, and is not done unasked."""

    skipped: list[str] = []
    """Recurring jobs, which go on from their next time."""
    paused: list[str] = []
    """Jobs whose work would otherwise be lost or done twice. Resuming one does it."""
    repeats: list[str] = []
    """Jobs whose message was to be sent again, for a nag or a snooze."""
    unsent: int = 0
    """Messages that had yet to go out. They are in the inbox."""


class Move:
    """Puts the new home's path in place of the old one's, where a text names a folder in it."""

    def __init__(self, old: tuple[str, ...], new: str) -> None:
        self.old, self._new = [each for each in dict.fromkeys(old) if each != new], new

    def __call__(self, text: str) -> str:
        for old in self.old:
            for before, after in ((old, self._new), (to_json(old)[1:-1], to_json(self._new)[1:-1])):
                inside = r"(?=[/\\]+(?:workspace|files|missions|memory)\b)"
                text = after.join(re.split(rf"(?<![\w./~-]){re.escape(before)}{inside}", text))
        return text


def skip_numbers(backup: Store, current: Store | None, age: timedelta) -> None:
    """Goes on from past every id that may have been given out, here or on a machine that is lost.

    Otherwise an old button would answer a new question, and a receiver would drop a new message
    as a repeat. The gap grows with time, so that restoring one backup twice is safe too.
    """
    db, used = backup.db, current.db.numbering() if current else {}
    gap, known = SPARE + IDS_A_SECOND * max(int(age.total_seconds()), 0), backup.db.numbering()
    for table in {*known, *used, *_PROMISED}:
        last = known.get(table, 0) + gap * (table in _PROMISED)
        db.continue_numbering(table, db.columns(table)[0], max(last, used.get(table, 0)))
    # A review that waited may have been sent back since, and its next versions shown.
    db.execute(f"UPDATE reviews SET version = version + {SPARE} WHERE decision IS NULL")


def carry_spending(backup: Store, current: Store, since: date) -> None:
    """Money that was spent stays spent, or the budgets would allow it again."""
    seqs: dict[str, int] = dict(backup.db.rows("SELECT id, seq FROM jobs"))
    known = _requests(backup, since)
    for key, requests in _requests(current, since).items():
        if _progress(requests) > _progress(known.get(key, [])):
            backup.db.execute("DELETE FROM ledger WHERE day = ? AND run = ? AND name IS ?", *key)
            backup.db.many(
                "INSERT INTO ledger (day, run, name, job, model, tokens, usd, settled) "
                "VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                [(*key, seqs.get(job), *rest) for job, *rest in requests],
            )


def _requests(store: Store, since: date) -> dict[Row, list[Row]]:
    """By day, run and name. The ledger's own ids differ between stores, and so do jobs' numbers."""
    sql = """SELECT l.day, l.run, l.name, j.id, l.model, l.tokens, l.usd, l.settled
             FROM ledger l LEFT JOIN jobs j ON j.seq = l.job WHERE l.day >= ? ORDER BY l.id"""
    found: dict[Row, list[Row]] = {}
    for row in store.db.rows(sql, since.isoformat()):
        found.setdefault(row[:3], []).append(row[3:])
    return found


def _progress(requests: list[Row]) -> tuple[int, int]:
    """How many were made, and how many of those were settled."""
    return len(requests), sum(bool(each[-1]) for each in requests)


def relocate(store: Store, move: Move, old_host: str | None, host: str, *, shared: bool) -> None:
    """Follows the home to its new path and its new machine."""
    db, moved = store.db, set[int]()
    for table in tables_of(db) if move.old else ():
        for column in db.columns(table):
            names_it = f"instr({column}, ?) OR instr({column}, ?)"
            sql = f"SELECT rowid, {column} FROM {table} WHERE {names_it}"
            for old in move.old:
                for row, text in db.rows(sql, old, to_json(old)[1:-1]):
                    if isinstance(text, str) and (new := move(text)) != text:
                        change = f"UPDATE OR IGNORE {table} SET {column} = ? WHERE rowid = ?"
                        db.execute(change, new, row)
                        moved.update([row] if table == "jobs" else [])
    for job in store.jobs.each(["active", "paused", "done", "cancelled", "archived"]):
        spec = job.spec
        tied = spec.host == old_host != host if spec.host else shared and bool(spec.path)
        if (tied or job.seq in moved) and not isinstance(job, DamagedJob):
            job.spec = replace(spec, host=host) if tied else spec
            store.jobs.redefine(job, store.jobs.fingerprint(job))
            store.runs.route(job, store.runs.open(job))


def hold_back(store: Store, now: datetime) -> Held:
    db, held = store.db, Held()
    # All are read first, because pausing a job moves it in the order in which they are read.
    for job in list(store.jobs.each(["active", "paused"])):
        if not isinstance(job, DamagedJob):
            _hold_job(store, job, now, held)
    for run in store.runs.where("r.job IS NULL AND r.finished IS NULL"):
        store.stopping.stop(run, "restored", now)
    unsent = "FROM deliveries WHERE state <> 'sent'"
    held.unsent = db.execute(
        f"UPDATE messages SET reply = 0, seen = 0 WHERE id IN (SELECT message {unsent})"
    )
    db.execute(f"DELETE {unsent}")
    # A chat app would hand over all that was said since, and each would be answered again.
    db.execute("UPDATE listeners SET cursor = NULL")
    return held


def _hold_job(store: Store, job: Job, now: datetime, held: Held) -> None:
    before = job.state, job.next, job.memory
    if (until := job.memory.paused_until) and until <= now:
        job.state, job.memory = "active", replace(job.memory, paused_until=None)
        store.runs.release(job)
    if (later := tuple(each for each in before[2].repeats if each.due > now)) != before[2].repeats:
        job.memory = replace(job.memory, repeats=later)
        held.repeats.append(job.name)
    begun = [
        run
        for run in store.runs.open(job)
        if run.state == "running" or (run.state == "queued" and not (run.due and run.due > now))
    ]
    due = job.next if job.next and job.next <= now else None
    if job.state == "active" and (begun or due):
        if job.next and job.schedule.recurring and _skip(store, job, due, now):
            for run in begun:
                store.stopping.stop(run, "restored", now)
            held.skipped.append(job.name)
        else:
            job.state = "paused"
            store.runs.hold(job)
            held.paused.append(job.name)
    if before != (job.state, job.next, job.memory):
        store.jobs.save([job])
        store.jobs.retire([job.seq])


def _skip(store: Store, job: Job, due: datetime | None, now: datetime) -> bool:
    """Moves a job past the present. Returns False if its times cannot be worked out."""
    if due and isinstance(job.schedule.rule, Idle):
        job.next = None
    elif due:
        try:
            slot = passed_over(job, due, now, "skipped", "before_restore")
            job.next = job.schedule.next_after(now)
        except SCHEDULE_FAULTS:
            return False
        store.runs.record(job, slot, now)
    return True
