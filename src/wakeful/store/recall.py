"""Finds what a model is told of the past. Routine output is thinned to crowd nothing out."""

import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import chain
from typing import NamedTuple

from wakeful.core.jobs import Job
from wakeful.core.messages import Message
from wakeful.core.runs import Run
from wakeful.store.conversations import Conversation, Conversations, SavedTurn
from wakeful.store.database import Database, Row, marks
from wakeful.store.jobs import Jobs
from wakeful.store.rows import MESSAGE, to_message
from wakeful.store.runs import Runs
from wakeful.store.shapes import INSTANT

PAGE = 200
MOST_SENT = 300
DAY_SECONDS = 86_400


class RecalledTurn(NamedTuple):
    id: int
    at: float
    attended: bool
    prompt: str
    answer: str | None
    clean: bool
    """Whether it is known to have had no text from outside in front of it."""
    job: str | None
    """The name of the job that took the turn, while its run is on record."""


class Recall:
    def __init__(self, db: Database, jobs: Jobs, runs: Runs, conversations: Conversations) -> None:
        self.db = db
        self._jobs = jobs
        self._runs = runs
        self._conversations = conversations

    def turns(
        self, key: str, *, after: int, limit: int, per_job: int, of_jobs: int, daily: bool = False
    ) -> list[SavedTurn]:
        """A conversation's latest turns, oldest first, with few of the jobs' own.

        The person's turns all count, and so does a job's turn that they spoke after. With
        `daily`, so does each job's last turn of each day.
        """
        pages = self._pages(
            """SELECT t.id, t.at, t.attended, r.job FROM turns t LEFT JOIN runs r ON r.id = t.run
               WHERE t.conversation = ? AND t.id > ? AND t.id < ? ORDER BY t.id DESC""",
            *(key, after),
        )
        ids, taken, days, answered = list[int](), Counter[int](), set[tuple[int, float]](), False
        for id, at, attended, job in chain.from_iterable(pages):
            day = job, at // DAY_SECONDS if daily and INSTANT.accepts(at) else 0
            if attended or answered:
                ids.append(id)
            elif (taken[job] < per_job and taken.total() < of_jobs) or (daily and day not in days):
                ids.append(id)
                taken[job] += 1
            if len(ids) == limit:
                break
            days.add(day)
            answered = attended
        return self._conversations.numbered(ids)

    def sent_to(self, conversation: str, since: datetime | None, *, per_job: int) -> list[Message]:
        """What jobs sent to a conversation: their latest results last, otherwise newest first."""
        clause = "m.conversation = ? AND m.at >= ?"
        pages = self._latest(clause, conversation, since.timestamp() if since else 0, each=per_job)
        ranked, leading = list[tuple[int, bool, int]](), 0
        for id, place, is_result in chain.from_iterable(pages):
            ranked.append((place, is_result, -id))
            if (leading := leading + (place == 1)) == MOST_SENT:  # The latest jobs fill it.
                break
        ids = [-id for *_, id in sorted(ranked)]
        return sorted(self.messages(ids[:MOST_SENT]), key=lambda m: (m.kind == "result", -m.id))

    def inbox_of(
        self, workdir: str, *, urgent: bool, after: int, unseen: bool, per_job: int
    ) -> Iterator[int]:
        """The ids of each job's latest messages for a model in that folder, newest first.

        The `urgent` ones are all alerts and reviews. The others are from the folder's own jobs.
        """
        clause = f"m.id > ? AND m.kind {'IN' if urgent else 'NOT IN'} ('alert', 'review')"
        for page in self._latest(clause + " AND m.seen = 0" * unseen, after, each=per_job):
            ids = [id for id, *_ in page]
            yield from ids if urgent or not ids else self._from_folder(ids, workdir)

    def exchanges(self, workdir: str, after: int) -> Iterator[RecalledTurn]:
        """The turns of the workdir's conversations, oldest first, up to one that is under way."""
        while rows := self.db.rows(
            f"""SELECT t.id, t.at, t.attended, t.prompt, t.answer, t.clean, r.state, r.job
                FROM turns t JOIN conversations c ON c.key = t.conversation || ''
                LEFT JOIN runs r ON r.id = t.run AND r.attempt = t.attempt
                WHERE t.id > ? AND c.workdir = ? ORDER BY t.id LIMIT {PAGE}""",
            after,
            workdir,
        ):
            jobs = self._jobs.by_seq({row[-1] for row in rows if row[-1]})
            for after, at, attended, prompt, answer, clean, state, job in rows:
                if state == "running":
                    return
                if job not in jobs:
                    yield RecalledTurn(after, at, bool(attended), prompt, answer, clean == 1, None)
                elif not jobs[job].spec.quiet and state != "cancelled":
                    yield RecalledTurn(after, at, False, prompt, answer, clean == 1, jobs[job].name)

    def mark_clean(self, run: Run) -> None:
        """Records that a turn had no text from outside in front of it."""
        self.db.execute(
            "UPDATE turns SET clean = 1 WHERE run = ? AND attempt = ?", run.id, run.attempt
        )

    def follows_clean_turns(self, run: Run, conversation: Conversation) -> bool:
        """The last turn answers for those before it, since it had them in front of it."""
        last = self.db.value(
            """SELECT clean FROM turns WHERE conversation = ? AND id > ?
                 AND NOT (run = ? AND attempt = ?) ORDER BY id DESC LIMIT 1""",
            conversation.key,
            0 if conversation.summary else conversation.start,
            *(run.id, run.attempt),
        )
        return not conversation.summary if last is None else bool(last == 1)

    def results(self, after: int) -> Iterator[tuple[Message, Job | None]]:
        """Every message, oldest first, with its job if that ran outside any conversation."""
        while rows := self.db.rows(
            f"""SELECT {MESSAGE}, r.job FROM messages m
                LEFT JOIN runs r ON r.id = m.run AND r.conversation IS NULL
                WHERE m.id > ? AND m.reply = 0 ORDER BY m.id LIMIT {PAGE}""",
            after,
        ):
            jobs = self._jobs.by_seq({row[-1] for row in rows if row[-1]})
            for row in rows:
                yield to_message(row[:-1]), jobs.get(row[-1])
            after = rows[-1][0]

    def _latest(
        self, clause: str, *values: object, each: int
    ) -> Iterator[list[tuple[int, int, bool]]]:
        """Keeps `each` results of a job, and reviews that are open. It gives pages, newest first.

        Each id has its place among its job's messages of that kind, and whether it is a result.
        """
        places = Counter[tuple[str | None, str]]()
        for rows in self._pages(
            f"""SELECT m.id, m.name, m.kind FROM messages m
                WHERE {clause} AND m.id < ? AND m.reply = 0 AND (m.kind <> 'review' OR EXISTS
                  (SELECT 1 FROM reviews v WHERE v.run = m.run AND v.decision IS NULL))
                ORDER BY m.id DESC""",
            *values,
        ):
            page = []
            for id, name, kind in rows:
                places[name, kind] += 1
                if kind != "result" or places[name, kind] <= each:
                    page.append((id, places[name, kind], kind == "result"))
            yield page

    def _pages(self, sql: str, *values: object) -> Iterator[list[Row]]:
        """Reads no further back than the caller does. The last `?` is an id to stay below."""
        before = sys.maxsize
        while rows := self.db.rows(f"{sql} LIMIT {PAGE}", *values, before):
            yield rows
            if len(rows) < PAGE:
                return
            before = rows[-1][0]

    def messages(self, ids: Sequence[int]) -> list[Message]:
        """Oldest first."""
        sql = f"SELECT {MESSAGE} FROM messages m WHERE m.id IN ({marks(ids)}) ORDER BY m.id"
        return [to_message(row) for row in self.db.rows(sql, *ids)] if ids else []

    def job_of(self, message: Message) -> Job | None:
        """The job that sent a message. None if it is wakeful's own, or if its job has gone."""
        if message.name is None:
            return None
        jobs, run = self._jobs, self._runs.get(message.run or 0)
        seq = run and run.job_seq
        return jobs.by_seq([seq]).get(seq) if seq else jobs.named(message.name)

    def _from_folder(self, ids: Sequence[int], workdir: str) -> Iterator[int]:
        """Those of the messages that are wakeful's own, or from a job that works there."""
        rows = self.db.rows(
            f"""SELECT m.id, m.name, r.job FROM messages m LEFT JOIN runs r ON r.id = m.run
                WHERE m.id IN ({marks(ids)}) ORDER BY m.id DESC""",
            *ids,
        )
        jobs = self._jobs.by_seq({seq for *_, seq in rows if seq})
        for id, name, seq in rows:
            job = name and (jobs.get(seq) if seq else self._jobs.named(name))
            if name is None or (job and job.spec.workdir == workdir):
                yield id
