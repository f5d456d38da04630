"""Jobs: listing, adding, editing, and the changes of state."""

from typing import Annotated, TypedDict

from litestar import Response
from litestar.handlers import HTTPRouteHandler
from litestar.params import FromPath, FromQuery, JSONBody, QueryParameter

from wakeful.api import Wakeful
from wakeful.core.jobs import Job, JobState
from wakeful.errors import Refused
from wakeful.language import _
from wakeful.operations.habits import Habit
from wakeful.operations.lifecycle import APPLIES_TO, Change
from wakeful.operations.watches import first_look
from wakeful.timing.moments import parse_moment
from wakeful.views import (
    AddedJobView,
    JobDetailView,
    JobView,
    ListedJobView,
    RunView,
    SavedJobView,
    detail_view,
    job_view,
    listed_view,
    run_view,
)
from wakeful.views.reports import ExplanationView, explanation_view
from wakeful.web.api.bodies import Bulk, JobOptions, NewJob
from wakeful.web.api.routing import PAGE, Key, Limit, Retry, Wake, created, operation, page
from wakeful.web.refusals import AnyRequest, conflicts


class BulkView(TypedDict):
    change: Change
    count: int
    jobs: list[JobView]


@operation("GET /jobs")
def list_jobs(
    request: AnyRequest,
    wake: Wake,
    states: Annotated[list[JobState] | None, QueryParameter(name="state")] = None,
    all: FromQuery[bool] = False,
    search: FromQuery[str | None] = None,
    limit: Limit = PAGE,
    offset: FromQuery[int] = 0,
) -> Response[list[ListedJobView]]:
    """Active and paused jobs, soonest first. With finished ones among them, newest first."""
    jobs = wake.jobs(all=all, states=states or (), search=search, limit=limit + 1, offset=offset)
    return page(
        request,
        jobs,
        limit,
        lambda job: listed_view(job, wake.last_run(job)),
        offset=offset + limit,
    )


@operation("POST /jobs", creates=True)
def add(wake: Wake, data: JSONBody[NewJob], key: Key = None) -> Response[AddedJobView]:
    """Adds a job, or returns the live one that is identical to it."""
    retry, new = Retry(wake, key, data), False
    if not (id := retry.earlier()):
        draft = wake.draft(author="person", **data.given())
        looks = first_look(wake.site, draft)
        with conflicts():
            id, _ = retry.once(lambda: wake.save(draft, looks).id)
        new = id == draft.id
    view = _saved(wake, wake.job(id), "Added" if new else "Kept")
    return created(AddedJobView(**view, existed=not new), new)


@operation("GET /jobs/{job:str}")
def show(wake: Wake, job: FromPath[str]) -> JobDetailView:
    """A job, by its name, its id or the start of its id."""
    found = wake.job(job)
    review = next(iter(wake.reviews(found)), None)
    terms = wake.terms(found, review) if review else []
    return detail_view(found, wake.last_run(found), review, terms, wake.webhook_url(found))


@operation("PATCH /jobs/{job:str}")
def edit(wake: Wake, job: FromPath[str], data: JSONBody[JobOptions]) -> SavedJobView:
    """Changes the options that are given. Null puts one back to its default."""
    old = wake.job(job)
    return _saved(wake, wake.edit(old, author="person", **data.given()), "Changed", old)


@operation("POST /jobs/{job:str}/snooze")
def snooze(wake: Wake, job: FromPath[str], when: FromQuery[str | None] = None) -> JobView:
    """Sends the job's last message again later, by default in ten minutes."""
    return job_view(wake.snooze(job, when))


@operation("POST /jobs/{job:str}/done")
def done(wake: Wake, job: FromPath[str]) -> JobView:
    """Confirms the job's last message."""
    return job_view(wake.done(job))


@operation("POST /jobs/{job:str}/skip")
def skip(
    wake: Wake, job: FromPath[str], day: FromQuery[str | None] = None, undo: FromQuery[bool] = False
) -> JobView:
    """Drops the job's next run, or those of a day. `undo` takes back every skip and move."""
    return job_view(wake.skip(job, day, undo=undo))


@operation("POST /jobs/{job:str}/move")
def move(wake: Wake, job: FromPath[str], when: FromQuery[str]) -> JobView:
    """Shifts the job's next run alone."""
    return job_view(wake.move(job, when))


@operation("POST /jobs/{job:str}/pause")
def pause(wake: Wake, job: FromPath[str], until: FromQuery[str | None] = None) -> JobView:
    """For a job that is active. With `until`, it resumes by itself."""
    found = wake.job(job)
    if until:
        parse_moment(until, wake.clock.now(), found.tz)  # A bad time is no conflict.
    with conflicts():
        return job_view(wake.pause(found, until))


def _changing(change: Change) -> HTTPRouteHandler:
    def handler(wake: Wake, job: FromPath[str]) -> JobView:
        found = wake.job(job)
        with conflicts():
            return job_view(getattr(wake, change)(found))

    handler.__name__ = change
    handler.__doc__ = f"For a job that is {' or '.join(APPLIES_TO[change])}."
    line = "DELETE /jobs/{job:str}" if change == "delete" else f"POST /jobs/{{job:str}}/{change}"
    return operation(line)(handler)


@operation("POST /jobs/{job:str}/stop")
def stop(wake: Wake, job: FromPath[str]) -> list[RunView]:
    """Cancels the job's runs that are under way or waiting. The job stays."""
    found = wake.job(job)
    return [run_view(run, found.tz) for run in wake.stop(found)]


@operation("POST /bulk")
def bulk(wake: Wake, data: JSONBody[Bulk]) -> BulkView:
    """Changes the named jobs, all or none; or with `all`, every job that the change applies to."""
    if bool(data.jobs) == data.all:
        raise Refused(_('Give either "jobs" or "all": true.'))
    if data.all:
        jobs = wake.change(data.change, wake.targets(data.change))
    else:
        named = {job.id: job for job in map(wake.job, dict.fromkeys(data.jobs))}
        with conflicts(), wake.batch():
            jobs = [getattr(wake, data.change)(job) for job in named.values()]
    return {"change": data.change, "count": len(jobs), "jobs": [job_view(job) for job in jobs]}


@operation("GET /jobs/{job:str}/why")
def why(wake: Wake, job: FromPath[str]) -> ExplanationView:
    """What became of the job's latest slots, and what happens next."""
    return explanation_view(wake.why(job))


@operation("POST /jobs/{job:str}/rotate")
def rotate_webhook(wake: Wake, job: FromPath[str]) -> SavedJobView:
    """Gives a webhook job a new URL. The old one stops working."""
    with conflicts():
        return _saved(wake, wake.rotate_webhook(job), "Changed")


@operation("PUT /habits/{habit:str}")
def turn_on(wake: Wake, habit: FromPath[Habit], data: JSONBody[JobOptions]) -> SavedJobView:
    """Turns a habit on for a workdir. If it is on, only what is given changes."""
    return _saved(wake, wake.turn_on(habit, author="person", **data.given()), "Turned on")


@operation("DELETE /habits/{habit:str}")
def turn_off(wake: Wake, habit: FromPath[Habit], workdir: FromQuery[str | None] = None) -> JobView:
    """Turns off that workdir's habit, or else the only one there is."""
    return job_view(wake.turn_off(habit, workdir=workdir))


def _saved(wake: Wakeful, job: Job, verb: str, was: Job | None = None) -> SavedJobView:
    receipt = wake.receipt(job, verb, for_person=True, was=was)
    return {**job_view(job), "receipt": receipt, "webhook": wake.webhook_url(job)}


ROUTES = [list_jobs, add, show, edit, stop, bulk, why, rotate_webhook, turn_on, turn_off]
ROUTES += [snooze, done, skip, move, pause]
ROUTES += (_changing(change) for change in APPLIES_TO if change != "pause")
