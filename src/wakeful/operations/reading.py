"""Lists jobs, runs and the inbox."""

from collections.abc import Iterable, Iterator, Sequence
from typing import get_args

from wakeful.core.jobs import LIVE, Job, JobState
from wakeful.core.messages import Message
from wakeful.core.runs import Run
from wakeful.errors import NotFound, Refused
from wakeful.operations.base import Base, JobRef
from wakeful.store.jobs import PAGE

EVERY_STATE: tuple[JobState, ...] = get_args(JobState)
NO_LIMIT = 1 << 62


class Reading(Base):
    def jobs(
        self,
        *,
        all: bool = False,
        states: Sequence[JobState] = (),
        search: str | None = None,
        limit: int | None = None,
        offset: int = 0,
    ) -> list[Job]:
        """Active and paused jobs, soonest first; or `all` of them, newest first."""
        if unknown := [state for state in states if state not in EVERY_STATE]:
            raise Refused(f'A job is never "{unknown[0]}". Choose from {", ".join(EVERY_STATE)}.')
        if not 0 <= offset < NO_LIMIT:
            raise Refused("The offset cannot be below zero, or that large.")
        states = states or (EVERY_STATE if all else LIVE)
        return self.store.jobs.page(states, search=_line(search), limit=_size(limit), offset=offset)

    def each_job(
        self, *, all: bool = False, search: str | None = None, limit: int | None = None
    ) -> Iterator[Job]:
        """What `jobs` gives, with only a page of them in memory."""
        states = EVERY_STATE if all else LIVE
        return self.store.jobs.listed(states, search=_line(search), limit=_size(limit))

    def runs(
        self, job: JobRef | None = None, *, limit: int | None = 50, before: int | None = None
    ) -> list[Run]:
        """Newest first. `before` is a run's id, for the next page."""
        chosen = None if job is None else self.job(job)
        return self.store.runs.recent(chosen, limit=_size(limit), before=before)

    def each_run(self, job: JobRef | None = None, *, limit: int | None = None) -> Iterator[Run]:
        """What `runs` gives, with only a page of them in memory."""
        left, before = _size(limit), None
        while left and (page := self.runs(job, limit=min(left, PAGE), before=before)):
            yield from page
            left, before = left - len(page), page[-1].id

    def get_run(self, id: int) -> Run:
        if not 0 < id < NO_LIMIT or (run := self.store.runs.get(id)) is None:
            raise NotFound(f"There is no run {id}.")
        return run

    def last_run(self, job: Job) -> Run | None:
        """The run under way, or else the latest that did not merely stand aside."""
        if open_runs := self.store.runs.open(job):
            return next((run for run in open_runs if run.state != "queued"), open_runs[0])
        runs = self.store.runs
        return runs.last_started(job) or next(iter(runs.recent(job, limit=1)), None)

    def inbox(
        self, *, limit: int | None = 50, before: int | None = None, unseen: bool = False
    ) -> list[Message]:
        """Results, notices, alerts and reviews, newest first."""
        return self.store.inbox.latest(limit=_size(limit), before=before, unseen=unseen)

    def mark_seen(self, messages: Iterable[Message]) -> None:
        with self.store.write():
            for message in messages:
                if not message.seen:
                    self.store.inbox.mark_seen([message.id])


def _line(search: str | None) -> str | None:
    if search and not search.isprintable():
        raise Refused("Search for one line of text.")
    return search


def _size(limit: int | None) -> int:
    if limit is not None and limit < 1:
        raise Refused("The limit must be at least 1.")
    return min(limit or NO_LIMIT, NO_LIMIT)
