"""Lists jobs and runs."""

from collections.abc import Iterator, Sequence
from typing import get_args

from wakeful.core.jobs import LIVE, Job, JobState
from wakeful.core.runs import Run, RunState
from wakeful.errors import NotFound, Refused
from wakeful.language import _
from wakeful.operations.jobs import JobRef, find_job
from wakeful.site import Site
from wakeful.store.jobs import PAGE

EVERY_STATE: tuple[JobState, ...] = get_args(JobState)
NO_LIMIT = 1 << 62
MOST_WORDS = 100
"""Each is a term of one query, and SQLite limits those."""


def list_jobs(
    site: Site,
    *,
    all: bool = False,
    states: Sequence[JobState] = (),
    search: str | None = None,
    failing: bool = False,
    limit: int | None = None,
    offset: int = 0,
) -> list[Job]:
    """Lists active and paused jobs, soonest first; or `all` of them, newest first.

    A job must hold every word of `search`. `failing` keeps those whose latest run failed.
    """
    if unknown := [state for state in states if state not in EVERY_STATE]:
        sentence = _('A job is never "{state}". Choose from {states}.')
        raise Refused(sentence.format(state=unknown[0], states=", ".join(EVERY_STATE)))
    if not 0 <= offset < NO_LIMIT:
        raise Refused(_("The offset cannot be below zero, or that large."))
    states = states or (EVERY_STATE if all else LIVE)
    return site.store.jobs.page(
        states, search=_line(search), limit=page_size(limit), offset=offset, failing=failing
    )


def each_job(
    site: Site, *, all: bool = False, search: str | None = None, limit: int | None = None
) -> Iterator[Job]:
    """Yields what `jobs` lists, with only a page of them in memory."""
    states = EVERY_STATE if all else LIVE
    return site.store.jobs.listed(states, search=_line(search), limit=page_size(limit))


def damaged_jobs(site: Site) -> list[Job]:
    return list(site.store.jobs.damaged())


def followers_of(site: Site, job: Job) -> list[Job]:
    """Lists the live jobs that run after this one."""
    return site.store.jobs.followers(job)


def job_with_id(site: Site, id: str) -> Job | None:
    """Finds a job by its whole id, and never by a name or the start of an id."""
    found = site.store.jobs.with_prefix(id) if id.isalnum() else ()
    return next((job for job in found if job.id == id), None)


def list_runs(
    site: Site, job: JobRef | None = None, *, limit: int | None = 50, before: int | None = None
) -> list[Run]:
    """Lists runs, newest first. `before` is a run's id, for the next page."""
    chosen = None if job is None else find_job(site, job)
    return site.store.runs.recent(chosen, limit=page_size(limit), before=before)


def each_run(site: Site, job: JobRef | None = None, *, limit: int | None = None) -> Iterator[Run]:
    """Yields what `runs` lists, with only a page of them in memory."""
    left, before = page_size(limit), None
    while left and (page := list_runs(site, job, limit=min(left, PAGE), before=before)):
        yield from page
        left, before = left - len(page), page[-1].id


def jobs_ending_with(site: Site, node: str) -> list[Job]:
    """The jobs that are not durable, and belong to this node."""
    return site.store.jobs.of_node(node)


def get_run(site: Site, id: int) -> Run:
    if not 0 < id < NO_LIMIT or (run := site.store.runs.get(id)) is None:
        raise NotFound(_("There is no run {id}.").format(id=id))
    return run


def last_run(site: Site, job: Job) -> Run | None:
    """The run under way, or else the latest that did not merely stand aside."""
    if open_runs := site.store.runs.open(job):
        return next((run for run in open_runs if run.state != "queued"), open_runs[0])
    runs = site.store.runs
    return runs.last_started(job) or next(iter(runs.recent(job, limit=1)), None)


def running_runs(site: Site) -> list[Run]:
    return site.store.runs.running()


def latest_outcomes(site: Site, job: Job, limit: int) -> list[tuple[int, RunState]]:
    """Lists the id and the state of each of a job's latest runs."""
    return site.store.glance.outcomes(job, limit=limit)


def _line(search: str | None) -> str | None:
    search = search and search.replace("\u3000", " ")  # The space of Chinese input methods.
    if search and not search.isprintable():
        raise Refused(_("Search for one line of text."))
    if search and len(search.split()) > MOST_WORDS:
        raise Refused(_("Search for {count} words at most.").format(count=MOST_WORDS))
    return search


def page_size(limit: int | None) -> int:
    if limit is not None and limit < 1:
        raise Refused(_("The limit must be at least 1."))
    return min(limit or NO_LIMIT, NO_LIMIT)
