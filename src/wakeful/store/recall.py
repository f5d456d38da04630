"""What has happened in a workdir since some point, for the routines that look back."""

from collections.abc import Iterator
from typing import NamedTuple

from wakeful.core.jobs import Job
from wakeful.core.messages import Message
from wakeful.store.rows import MESSAGE, Part, to_message

PAGE = 200


class Exchange(NamedTuple):
    id: int
    at: float
    attended: bool
    prompt: str
    answer: str | None


class Recall(Part):
    def exchanges(self, workdir: str, after: int) -> Iterator[Exchange]:
        """The turns of the workdir's conversations, oldest first, up to one that is under way."""
        while rows := self.db.rows(
            f"""SELECT t.id, t.at, t.attended, t.prompt, t.answer, r.state, r.job
                FROM turns t JOIN conversations c ON c.key = t.conversation || ''
                LEFT JOIN runs r ON r.id = t.run AND r.attempt = t.attempt
                WHERE t.id > ? AND c.workdir = ? ORDER BY t.id LIMIT {PAGE}""",
            after,
            workdir,
        ):
            jobs = self.store.jobs.by_seq({row[-1] for row in rows if row[-1]})
            for after, at, attended, prompt, answer, state, job in rows:
                if state == "running":
                    return
                if job not in jobs or not jobs[job].spec.quiet:
                    yield Exchange(after, at, bool(attended), prompt, answer)

    def results(self, after: int) -> Iterator[tuple[Message, Job | None]]:
        """Every message, oldest first, with its job if that ran outside any conversation."""
        while rows := self.db.rows(
            f"""SELECT {MESSAGE}, r.job FROM messages m
                LEFT JOIN runs r ON r.id = m.run AND r.conversation IS NULL
                WHERE m.id > ? ORDER BY m.id LIMIT {PAGE}""",
            after,
        ):
            jobs = self.store.jobs.by_seq({row[-1] for row in rows if row[-1]})
            for row in rows:
                yield to_message(row[:-1]), jobs.get(row[-1])
            after = rows[-1][0]
