"""Stores and finds jobs."""

from array import array
from collections.abc import Collection, Iterator, Mapping, Sequence
from hashlib import blake2b
from itertools import chain, islice, pairwise
from typing import Literal

from wakeful.core.jobs import LIVE, Job, JobState, Memory, Spec
from wakeful.store.database import Database, Row, marks
from wakeful.store.job_search import JobSearch, words_of
from wakeful.store.problems import Problems
from wakeful.store.rows import (
    JOB,
    NEVER,
    DamagedJob,
    refuse_damaged,
    to_job,
    to_json,
    to_seconds,
)
from wakeful.store.shapes import JOB_STATES

PAGE = 1000
SEARCHED_CHARS = 200
RETIRED = "(CASE WHEN state = 'active' OR state = 'paused' THEN 0 ELSE seq END)"
"""Zero for a live job. It is spelled as in the indexes."""
IS_LIVE = "state || '' IN ('active', 'paused')"
"""True for a live job. It is spelled as in the indexes."""
_INSERT = """
    INSERT INTO jobs (id, name, state, spec, schedule, next_at, created, fires, node, waits_for,
                      routine, source, fingerprint, text, commands, writes)
    VALUES {} ON CONFLICT DO NOTHING"""
_PLACES = f"({marks(range(16))})"
_INSERT_ONE = _INSERT.format(_PLACES)
_TWIN = f"SELECT seq FROM jobs WHERE fingerprint = ? AND {RETIRED} = 0 ORDER BY seq DESC LIMIT 1"
_STATELESS = " UNION ALL ".join(
    f"SELECT seq FROM jobs WHERE {gap}"
    for gap in (
        f"state < '{min(JOB_STATES)}'",
        *(f"state > '{low}' AND state < '{high}'" for low, high in pairwise(sorted(JOB_STATES))),
        f"state > '{max(JOB_STATES)}'",
    )
)
"""Finds jobs whose state is damaged, by reading the gaps between the known states in the index."""


class Jobs:
    def __init__(self, db: Database, problems: Problems, search: JobSearch) -> None:
        self.db = db
        self._problems = problems
        self._search = search

    def insert(self, job: Job, fingerprint: int) -> bool:
        """Adds a job. Returns False, and adds nothing, if a live job has the name."""
        seq = self.db.insert(_INSERT_ONE, *_new_row(job, fingerprint), returning="seq")
        job.seq = seq or 0
        if seq and job.memory.outside_text:  # All else in a new job's memory is blank.
            self.save([job])
        return seq is not None

    def insert_unique(self, jobs: Mapping[int, Job]) -> None:
        """Adds and numbers, in one statement, those whose fingerprint and name no live job has."""
        live = f"SELECT fingerprint FROM jobs WHERE {RETIRED} = 0 AND fingerprint IN "
        taken = set(self.db.integers(f"{live}({marks(jobs)})", *jobs) if jobs else ())
        if rows := [_new_row(job, mark) for mark, job in jobs.items() if mark not in taken]:
            insert = _INSERT.format(",".join([_PLACES] * len(rows)))
            seqs = dict[str, int](self.db.changing(f"{insert} RETURNING id, seq", *chain(*rows)))
            for job in jobs.values():
                job.seq = seqs.pop(job.id, 0)

    def redefine(self, job: Job, fingerprint: int) -> None:
        for stored in self.by_seq([job.seq]).values():
            refuse_damaged(stored)  # An edit would keep the stand-ins for what could not be read.
        self.db.execute(
            "UPDATE jobs SET name = ?, spec = ?, schedule = ?, node = ?, routine = ?, source = ?, "
            "fingerprint = ?, text = ?, commands = ?, writes = ? WHERE seq = ?",
            job.name,
            to_json(job.spec),
            to_json(job.schedule),
            job.node,
            job.spec.routine,
            job.spec.source,
            fingerprint,
            _searched(job),
            *_groups(job.spec),
            job.seq,
        )
        self._search.forget([job.seq])
        self.save([job])

    def save(self, jobs: Sequence[Job]) -> None:
        """Writes what changes as jobs live: everything but their definitions."""
        blank = Memory()
        for job in jobs:
            if isinstance(job, DamagedJob):
                self._save_damaged(job)
        self.db.many(
            "UPDATE jobs SET state = ?, next_at = ?, fires = ?, memory = ?, failures = ?, "
            "waits_for = ?, deferred_at = ? WHERE seq = ?",
            [
                (
                    job.state,
                    to_seconds(job.next, NEVER),
                    job.fired,
                    None if job.memory == blank else to_json(job.memory),
                    job.memory.failures,
                    job.waits_for,
                    to_seconds(job.deferred_at),
                    job.seq,
                )
                for job in jobs
                if not isinstance(job, DamagedJob)
            ],
        )

    def reschedule(self, job: Job) -> None:
        """Like `save`, for a job whose skips or moves have changed."""
        self.save([job])
        self.db.execute(
            "UPDATE jobs SET schedule = ? WHERE seq = ?", to_json(job.schedule), job.seq
        )

    def advance(self, jobs: Sequence[Job]) -> None:
        """Writes only `next` and `fired`, which spares most of the indexes."""
        self.db.many(
            "UPDATE jobs SET next_at = ?, fires = ? WHERE seq = ?",
            [(to_seconds(job.next, NEVER), job.fired, job.seq) for job in jobs],
        )

    def retire(self, seqs: Collection[int]) -> None:
        """Marks as done those of these jobs that have nothing left to fire or to finish."""
        if seqs:
            self.db.execute(
                f"""UPDATE jobs SET state = 'done'
                    WHERE seq IN ({marks(seqs)}) AND {RETIRED} = 0
                      AND next_at + 0 >= {NEVER} AND waits_for IS NULL
                      AND deferred_at + 0 IS NULL AND NOT EXISTS
                        (SELECT 1 FROM runs r WHERE r.job = jobs.seq AND r.finished IS NULL)""",
                *seqs,
            )

    def where(self, clause: str, *values: object) -> list[Job]:
        """The jobs that match an SQL clause, for the store's other parts."""
        rows = self.db.rows(f"SELECT {JOB} FROM jobs j WHERE {clause}", *values)
        return [to_job(row) for row in rows]

    def damaged(self) -> list[DamagedJob]:
        """The live jobs that have been set aside, and that still cannot be read."""
        problems = self._problems.open().values()
        found = self.by_seq([each.seq for each in problems if each.kind == "damaged"])
        return [j for j in found.values() if isinstance(j, DamagedJob) and j.state == "paused"]

    def _save_damaged(self, job: DamagedJob) -> None:
        """Writes only how it ended, so that no stand-in takes the place of a stored value."""
        if job.state == "active":
            job.state = "paused"
            refuse_damaged(job)
        if job.state != "paused":
            end = "UPDATE jobs SET state = ?, next_at = ?, waits_for = NULL WHERE seq = ?"
            self.db.execute(end, job.state, NEVER, job.seq)

    def _stateless(self, states: Sequence[JobState], search: str | None = None) -> list[Job]:
        """Jobs whose state is damaged, which no query by state finds. They count as paused."""
        seqs = self.db.integers(_STATELESS) if "paused" in states else ()
        words = words_of(search)
        return [j for j in self.by_seq(seqs).values() if all(w in _searched(j) for w in words)]

    def by_seq(self, seqs: Collection[int]) -> dict[int, Job]:
        jobs = self.where(f"seq IN ({marks(seqs)})", *seqs) if seqs else []
        return {job.seq: job for job in jobs}

    def live(self, name: str) -> Job | None:
        return _first(self.where(f"name = ? AND {RETIRED} = 0", name))

    def named(self, name: str) -> Job | None:
        """The live job of that name, or else the latest finished one."""
        latest = f"name = ? ORDER BY {RETIRED} DESC LIMIT 1"
        return self.live(name) or _first(self.where(latest, name))

    def with_prefix(self, prefix: str) -> list[Job]:
        """Enough of the jobs whose ids start so to tell one from several."""
        return self.where("id >= ? AND id < ? ORDER BY id LIMIT 5", prefix, prefix + "z")

    def twin(self, fingerprint: int) -> Job | None:
        # The number first: there is seldom a twin, and a query's cost grows with its columns.
        seq = self.db.value(_TWIN, fingerprint)
        return self.by_seq([seq]).get(seq) if seq else None

    def fingerprint(self, job: Job) -> int:
        stored = self.db.value("SELECT fingerprint FROM jobs WHERE seq = ?", job.seq)
        return stored if isinstance(stored, int) else 0

    def followers(self, job: Job) -> list[Job]:
        """The live jobs that run after it."""
        return self.where(f"waits_for = ? AND {IS_LIVE} ORDER BY seq", f"after:{job.id}")

    def of_node(self, node: str) -> list[Job]:
        return self.where(f"node = ? AND {RETIRED} = 0", node)

    def page(
        self,
        states: Sequence[JobState],
        *,
        search: str | None,
        limit: int,
        offset: int,
        failing: bool = False,
    ) -> list[Job]:
        """One page of jobs: live ones soonest first, searched or finished ones newest first."""
        first = [] if failing else self._stateless(states, search)
        skipped = max(offset - len(first), 0)
        if search:
            found = islice(self._search.found(states, search, failing=failing), skipped, None)
            rest = list(self._in_order(list(islice(found, limit))))
        else:
            clause, values = _listing(states, limit + offset)
            clause = f"failures > 0 AND {clause}" if failing else clause
            rest = self.where(f"{clause} LIMIT ? OFFSET ?", *values, limit, skipped)
        return (first[offset:] + rest)[:limit]

    def listed(
        self, states: Sequence[JobState], *, search: str | None, limit: int
    ) -> Iterator[Job]:
        """Jobs in an order settled at the start, so that one that fires meanwhile comes once."""
        yield from (first := self._stateless(states, search)[:limit])
        if search:
            found = self._search.found(states, search, failing=False)
            seqs: Sequence[int] = array("q", islice(found, limit - len(first)))
        else:
            clause, values = _listing(states, limit)
            select = f"SELECT seq FROM jobs WHERE {clause} LIMIT ?"
            seqs = self.db.integers(select, *values, limit - len(first))
        yield from self._in_order(seqs)

    def _in_order(self, seqs: Sequence[int]) -> Iterator[Job]:
        for page in _pages(seqs):
            jobs = self.by_seq(page)
            yield from (jobs[seq] for seq in page if seq in jobs)

    def live_with(self, option: Literal["routine", "source"], value: str) -> list[Job]:
        """The live jobs of a routine or from a source, oldest first."""
        return self.where(f"{option} = ? AND {IS_LIVE} ORDER BY seq", value)

    def with_commands(self, without: Collection[str] = ()) -> list[Job]:
        """Live jobs that store commands. Of those that are alike in them, only the oldest."""
        return self._one_of_each("commands", without)

    def writers(self, without: Collection[str] = ()) -> list[Job]:
        """For each folder, a live job whose model may write it. `without` holds ids."""
        return [job for job in self._one_of_each("writes", without) if job.spec.model_writes]

    def _one_of_each(self, column: str, without: Collection[str]) -> list[Job]:
        """One live job for each number in the column, found by stepping through the index."""
        step = (
            f"SELECT {column}, seq FROM jobs WHERE {column} IS NOT NULL AND {IS_LIVE} "
            f"AND ({column}, seq) > (?, ?) ORDER BY {column}, seq LIMIT 1"
        )
        found, after = [], (-(1 << 62), 0)
        while rows := self.db.rows(step, *after):
            number, seq = rows[0]
            if not isinstance(number, int):
                break
            job = self.by_seq([seq]).get(seq)
            if job is None or isinstance(job, DamagedJob) or job.id in without:
                after = number, seq
            else:
                found.append(job)
                after = number + 1, 0
        return found

    def reporting_to(self, channel: str) -> list[Job]:
        mentions = f"{IS_LIVE} AND replace(spec, ?, '') <> spec ORDER BY seq"
        return [job for job in self.where(mentions, to_json(channel)) if channel in job.spec.to]

    def each(self, states: Sequence[JobState]) -> Iterator[Job]:
        """Every job in these states, oldest first, a page in memory at a time."""
        clause = f"state || '' IN ({marks(states)}) AND seq > ? ORDER BY seq LIMIT {PAGE}"
        after = 0
        yield from self._stateless(states)
        while page := self.where(clause, *states, after):
            yield from page
            after = page[-1].seq

    def count(self, states: Sequence[JobState], *, search: str | None, at_most: int) -> int:
        if search:
            return len(list(islice(self._search.found(states, search, failing=False), at_most)))
        found = f"SELECT 1 FROM jobs WHERE state IN ({marks(states)}) LIMIT ?"
        return int(self.db.value(f"SELECT count(*) FROM ({found}) AS found", *states, at_most))

    def seqs_by_page(self, clause: str, *values: object) -> Iterator[Sequence[int]]:
        return _pages(self.db.integers(f"SELECT seq FROM jobs WHERE {clause}", *values))


def _pages(seqs: Sequence[int]) -> Iterator[Sequence[int]]:
    return (seqs[start : start + PAGE] for start in range(0, len(seqs), PAGE))


def _listing(states: Sequence[JobState], size: int) -> tuple[str, list[object]]:
    """The clause and the order for the first `size` jobs of a list."""
    values: list[object] = [*states]
    if set(states) <= set(LIVE):
        return f"state IN ({marks(states)}) ORDER BY state, next_at, seq", values
    if not set(states).isdisjoint(LIVE):
        return f"state || '' IN ({marks(states)}) ORDER BY seq DESC", values
    # Finished jobs have no next time, so the index holds those of each state by age.
    newest = "SELECT seq FROM jobs WHERE state = ? ORDER BY next_at DESC, seq DESC LIMIT ?"
    union = " UNION ALL ".join(f"SELECT seq FROM ({newest}) AS newest" for _ in states)
    return f"seq IN ({union}) ORDER BY seq DESC", [v for state in states for v in (state, size)]


def _new_row(job: Job, fingerprint: int) -> Row:
    return (
        job.id,
        job.name,
        job.state,
        to_json(job.spec),
        to_json(job.schedule),
        to_seconds(job.next, NEVER),
        job.created.timestamp(),
        job.fired,
        job.node,
        job.waits_for,
        job.spec.routine,
        job.spec.source,
        fingerprint,
        _searched(job),
        *_groups(job.spec),
    )


def _groups(spec: Spec) -> tuple[int | None, int | None]:
    """The columns `commands` and `writes`."""
    if not (spec.run or spec.only_if or spec.if_changed or spec.check or spec.allow):
        return None, None
    lines = spec.host_commands(), spec.confined_commands()
    return (
        _number(spec.workdir, spec.path, lines) if any(lines) else None,
        _number(spec.workdir) if spec.model_writes else None,
    )


def _number(*values: object) -> int:
    return int.from_bytes(blake2b(ascii(values).encode(), digest_size=7).digest())


def _searched(job: Job) -> str:
    return f"{job.name} {job.id} {job.spec.text[:SEARCHED_CHARS]}".lower()


def _first(jobs: list[Job]) -> Job | None:
    return jobs[0] if jobs else None
