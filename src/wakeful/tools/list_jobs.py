"""The `list_jobs` tool."""

from asyncio import to_thread
from contextlib import suppress
from datetime import datetime

from wakeful.core.jobs import LIVE, Job, JobState
from wakeful.core.messages import as_data
from wakeful.core.runs import Review, Run
from wakeful.errors import NotFound, Refused
from wakeful.operations.jobs import find_job
from wakeful.operations.listings import get_run, last_run, list_jobs
from wakeful.operations.reviews import pending_reviews
from wakeful.site import Site
from wakeful.text.outlook import outlook
from wakeful.text.reasons import outcome_line
from wakeful.timing import format_instant
from wakeful.tools.caller import Caller
from wakeful.tools.calls import Answer, Count, Text, Tool, tool
from wakeful.tools.explanations import tell_problems, tell_spending, tell_why
from wakeful.tools.folders import WITHHELD, in_group, made_here, may_read, visible_view
from wakeful.views import View, job_view, review_view, run_view

MAX_PROBLEMS = 10
MAX_REVIEWS = 10
MAX_LIVE = 30
MAX_FINISHED = 8
COUNTED = 10_000
GIST_CHARS = 160
FINISHED: tuple[JobState, ...] = ("done", "cancelled")

Entry = tuple[str, View]


def list_tool(site: Site, caller: Caller) -> Tool:
    @tool("list_jobs()")
    async def list_jobs(search: Text = None, why: Text = None, cost_days: Count = None) -> Answer:
        """What is wrong now, pending reviews, and jobs with their last outcome and error.

        Args:
            search: Only jobs whose name or text holds this.
            why: A job's name, to learn why it ran or did not, and what comes next.
            cost_days: To learn what was spent over this many days, by job and by day.
        """
        return await to_thread(_look, site, caller, search, why, cost_days)

    return list_jobs


def _look(
    site: Site, caller: Caller, search: str | None, name: str | None, days: int | None
) -> Answer:
    answers = []
    if search or not (name or days):
        answers.append(_overview(site, caller, search))
    if name:
        answers.append(tell_why(site, caller, _find(site, caller, name)))
    if days:
        answers.append(tell_spending(site, caller, days))
    facts = {key: value for answer in answers for key, value in answer.data.items()}
    return Answer("\n\n".join(answers), **facts)


def _find(site: Site, caller: Caller, name: str) -> Job:
    """A group is told nothing of a job that it may not read, not even that it exists."""
    if not in_group(site, caller):
        return find_job(site, name)
    with suppress(Refused, NotFound):
        if may_read(site, caller, job := find_job(site, name)):
            return job
    raise NotFound(f'No job "{name[:100]}" was made in this group.')


def _overview(site: Site, caller: Caller, search: str | None) -> Answer:
    wrong: list[Entry] = [] if search else [*tell_problems(site, caller)]
    if in_group(site, caller):
        return _overview_for_group(site, caller, wrong, search)
    pending = pending_reviews(site)
    reviews = [_review_entry(site, caller, review) for review in pending[:MAX_REVIEWS]]
    live = _job_entries(site, caller, _live_jobs(site, search), search)
    ended = list_jobs(site, states=FINISHED, search=search, limit=MAX_FINISHED)
    finished = _job_entries(site, caller, ended, search)
    if (total := len(live)) == MAX_LIVE:
        total = site.store.jobs.count(LIVE, search=search, at_most=COUNTED)
    return _answer(wrong, reviews, len(pending), live, total, finished, search)


def _answer(
    problems: list[Entry],
    reviews: list[Entry],
    pending: int,
    live: list[Entry],
    total: int,
    finished: list[Entry],
    search: str | None,
    note: str = "",
) -> Answer:
    sections = [
        _section("Wrong now", problems[:MAX_PROBLEMS], len(problems)),
        _section("Waiting for the person (wait_job shows it in full)", reviews, pending),
        _section("Jobs (search narrows them)", live, total)
        or f"No active or paused job{' matches' if search else ''}.",
        _section("Lately finished", finished, len(finished)),
        note,
    ]
    text = "\n\n".join(filter(None, sections))
    return Answer(
        as_data("the job store", text) if problems or reviews or live or finished else text,
        problems=[view for _, view in problems[:MAX_PROBLEMS]],
        reviews=[view for _, view in reviews],
        jobs=[view for _, view in live],
        finished=[view for _, view in finished],
        total=total,
    )


def _overview_for_group(
    site: Site, caller: Caller, problems: list[Entry], search: str | None
) -> Answer:
    """Leaves out the other jobs altogether, because a name is made of a job's first words."""
    found = list_jobs(site, states=(*LIVE, *FINISHED), search=search, limit=COUNTED)
    own = [job for job in found if made_here(caller, job)]
    live = [job for job in own if job.state in LIVE]
    ended = [job for job in own if job.state not in LIVE][:MAX_FINISHED]
    pending = [review for job in live for review in pending_reviews(site, job)]
    return _answer(
        problems,
        [_review_entry(site, caller, review) for review in pending[:MAX_REVIEWS]],
        len(pending),
        [_job_entry(site, job) for job in live[:MAX_LIVE]],
        len(live),
        [_job_entry(site, job) for job in ended],
        search,
        note="Only the jobs that were made in this group are listed.",
    )


def _live_jobs(site: Site, search: str | None) -> list[Job]:
    """Failing jobs come first, or those that fire most often would fill the list."""
    failing = [] if search else site.store.glance.failing(limit=MAX_LIVE // 2)
    soonest = list_jobs(site, states=LIVE, search=search, limit=MAX_LIVE)
    return list({job.id: job for job in (*failing, *soonest)}.values())[:MAX_LIVE]


def _section(title: str, entries: list[Entry], total: int) -> str:
    more = [f"… and {total - len(entries)} more"] if total > len(entries) else []
    return "\n".join([f"{title}:", *(line for line, _ in entries), *more]) if entries else ""


def _review_entry(site: Site, caller: Caller, review: Review) -> Entry:
    job = find_job(site, get_run(site, review.run).job or "")
    line, view = (
        f"- {job.name}: {review.subject}, version {review.version}",
        {"job": job.id, "name": job.name},
    )
    if not may_read(site, caller, job):
        return f"{line}. {WITHHELD}", view | {"version": review.version, "phase": review.phase}
    return f"{line}: {_gist(review.text)}", view | review_view(review, job.tz)


def _job_entries(site: Site, caller: Caller, jobs: list[Job], search: str | None) -> list[Entry]:
    """A job that may not be read is found by name alone, or searches would reveal its text."""
    entries = []
    for job in jobs:
        if may_read(site, caller, job):
            entries.append(_job_entry(site, job))
        elif (search or "").casefold() in job.name.casefold():
            entries.append(_outline_entry(site, caller, job))
    return entries


def _outline_entry(site: Site, caller: Caller, job: Job) -> Entry:
    facts = _timing(job, site.clock.now())
    if run := last_run(site, job):
        facts.append(f"last run {run.state}")
    line = f"- {job.name} ({job.id}): {'; '.join(facts)}\n  {WITHHELD}"
    return line, visible_view(site, caller, job) | {"last_run": run and {"state": run.state}}


def _timing(job: Job, now: datetime) -> list[str]:
    facts = [job.state, job.description]
    if job.state == "active" and job.next:
        facts.append(f"next {format_instant(job.next, job.tz, now=now)}")
    return facts + [line.rstrip(".") for line in outlook(job, now)]


def _job_entry(site: Site, job: Job) -> Entry:
    spec, now = job.spec, site.clock.now()
    facts = _timing(job, now)
    if spec.allow:
        facts.append(f"granted {_gist(', '.join(spec.allow))}")
    if spec.watch:
        facts.append(f"watches {_gist(', '.join(spec.shown_watch))}")
    if spec.proposed:
        facts.append(f"asked for and not granted {_gist(', '.join(spec.proposed))}")
    lines = [f"- {job.name} ({job.id}): {'; '.join(facts)}", f"  {spec.action}: {_gist(spec.text)}"]
    if run := last_run(site, job):
        lines.append(f"  last run: {_outcome(run, job, now)}")
    # A skipped or open run must not hide that the job is failing.
    if job.memory.error and not (run and run.error):
        lines.append(f"  last error: {_gist(job.memory.error)}")
    return "\n".join(lines), job_view(job) | {"last_run": run and run_view(run, job.tz)}


def _outcome(run: Run, job: Job, now: datetime) -> str:
    said = outcome_line(run)
    at = format_instant(run.finished or run.slot, job.tz, now=now)
    return f"{run.state}, {at}" + (f": {_gist(said)}" if said else "")


def _gist(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= GIST_CHARS else f"{line[:GIST_CHARS]}…"
