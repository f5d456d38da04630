"""The list of jobs, one job, and what can be done to it."""

import shlex
from typing import cast
from urllib.parse import urljoin

from litestar import get, post
from litestar.di import NamedDependency
from litestar.params import FromPath, FromQuery
from litestar.response import Redirect

from wakeful.api import Wakeful
from wakeful.core.jobs import LIVE, JobState
from wakeful.core.overrides import pending
from wakeful.errors import NotFound
from wakeful.language import _
from wakeful.operations.lifecycle import APPLIES_TO
from wakeful.operations.listings import EVERY_STATE, latest_outcomes
from wakeful.operations.reminders import last_message
from wakeful.operations.watches import watch_lines
from wakeful.web.pages.fields import in_forms_words
from wakeful.web.pages.rendering import Form, Page, Position, render, see
from wakeful.web.refusals import AnyRequest

PAGE = 30
OUTCOMES = 16
FILTERS: dict[str, tuple[JobState, ...]] = {
    "live": LIVE,
    "failing": LIVE,
    **{state: (state,) for state in EVERY_STATE},
    "all": EVERY_STATE,
}


@get("/jobs", sync_to_thread=True)
def jobs(
    request: AnyRequest,
    wake: NamedDependency[Wakeful],
    q: FromQuery[str] = "",
    show: FromQuery[str] = "live",
    offset: Position = None,
) -> Page:
    states, offset = FILTERS.get(show, (cast(JobState, show),)), offset or 0
    found = wake.jobs(
        states=states, search=q.strip(), failing=show == "failing", limit=PAGE + 1, offset=offset
    )
    return render(
        request,
        wake,
        "jobs.html",
        rows=[(job, latest_outcomes(wake.site, job, OUTCOMES)) for job in found[:PAGE]],
        q=q,
        show=show,
        filters=FILTERS,
        earlier=max(offset - PAGE, 0) if offset else None,
        later=offset + PAGE if len(found) > PAGE else None,
    )


@get("/jobs/{id:str}", sync_to_thread=True)
@in_forms_words()
def job(
    request: AnyRequest, wake: NamedDependency[Wakeful], id: FromPath[str], before: Position = None
) -> Page:
    job = wake.job(id)
    hook = (url := wake.webhook_url(job)) and urljoin(str(request.base_url), url)
    runs = wake.runs(job, limit=PAGE + 1, before=before)
    progress = wake.progress(job) if job.spec.policy.in_steps else None
    return render(
        request,
        wake,
        "job.html",
        job=job,
        runs=runs[:PAGE],
        older=runs[PAGE - 1].id if len(runs) > PAGE else None,
        before=before,
        reviews=wake.reviews(job)[:3],
        stoppable=any(
            (run.state, run.phase) != ("review", "execute") for run in wake.open_runs(job)
        ),
        prospects=wake.why(job).next,
        terms=[wake.destination(job), *wake.permissions(job)],
        changes=[change for change, states in APPLIES_TO.items() if job.state in states],
        has_message=job.state in ("active", "done") and bool(last_message(wake.site, job)),
        overridden=bool(pending(job, wake.clock.now())),
        hook=hook,
        hook_line=hook and _curl(hook, signed=bool(job.spec.webhook and job.spec.webhook.signing)),
        sights=watch_lines(wake.site, job),
        progress=progress,
        spent=progress and progress.spent,
    )


@post("/jobs/{id:str}/run", sync_to_thread=True)
def run_now(wake: NamedDependency[Wakeful], id: FromPath[str]) -> Redirect:
    return see(f"/runs/{wake.run(id).id}")


@post("/jobs/{id:str}/stop", sync_to_thread=True)
def stop(wake: NamedDependency[Wakeful], id: FromPath[str]) -> Redirect:
    job = wake.job(id)
    wake.stop(job)
    return see(f"/jobs/{job.id}")


@post("/jobs/{id:str}/{change:str}", sync_to_thread=True)
@in_forms_words()
def change(
    wake: NamedDependency[Wakeful], id: FromPath[str], change: FromPath[str], data: Form
) -> Redirect:
    when, number = data.get("when", "").strip(), data.get("message", "")
    message = int(number) if number.isdecimal() and len(number) < 16 else None
    match change:
        case "snooze":
            job = wake.snooze(id, when, message=message)
        case "done":
            job = wake.done(id, message=message)
        case "skip" | "move" | "pause":
            job = getattr(wake, change)(id, when)
        case "rotate":
            job = wake.rotate_webhook(id)
        case "unskip":
            job = wake.skip(id, undo=True)
        case _ if change in APPLIES_TO:
            job = getattr(wake, change)(id)
        case _:
            raise NotFound(
                _("A job can be changed in these ways: {ways}.").format(ways=", ".join(APPLIES_TO))
            )
    return see("/jobs?show=all" if change == "delete" else f"/jobs/{job.id}")


def _curl(url: str, *, signed: bool) -> str:
    body, line = (
        """'{"hello": "world"}'""",
        f"curl {shlex.quote(url)} -H 'Content-Type: application/json'",
    )
    if not signed:
        return f"{line} -d {body}"
    digest = """printf %s "$BODY" | openssl dgst -sha256 -hmac "$SECRET" | sed 's/.* //'"""
    return f'BODY={body}; {line} -H "X-Hub-Signature-256: sha256=$({digest})" -d "$BODY"'


HANDLERS = [jobs, job, run_now, stop, change]
