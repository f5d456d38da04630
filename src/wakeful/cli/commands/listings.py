"""`list`, `runs` and `inbox`, which share their paging."""

import sys
from collections.abc import Callable, Iterator
from contextlib import nullcontext, suppress
from datetime import datetime
from typing import TypeVar

from wakeful.cli.command import ANY_JOB, Call, argument, command, switch
from wakeful.cli.descriptions import (
    kind_of,
    message_body,
    state_of,
    took,
    waiting_review,
)
from wakeful.cli.output import say_json_array, table, terminal_width
from wakeful.cli.progress import working
from wakeful.core.jobs import Job
from wakeful.core.runs import Run
from wakeful.core.slots import GRACE
from wakeful.errors import NotFound, Refused
from wakeful.language import N_, _, pgettext
from wakeful.operations.listings import damaged_jobs
from wakeful.store.rows import DamagedJob
from wakeful.text.reasons import outcome_line
from wakeful.text.states import state_name
from wakeful.timing import format_instant, format_relative
from wakeful.views import listed_view, message_view, run_view

T = TypeVar("T")

JOBS_PAGE = 50
PAGE = 20
WIDE = 100
"""Columns that a terminal needs for the whole table of jobs."""

LIMIT = argument(
    "-n", "--limit", type=int, metavar="N", help=N_("at most N (default: a page; with --json, all)")
)


@command(
    switch("-a", "--all", help=N_("finished jobs too, newest first")),
    argument("--search", metavar="TEXT", help=N_("only jobs that mention this")),
    LIMIT,
    examples=("list", "list --all --search report", "list --json"),
)
def list_jobs(call: Call) -> None:
    """Active and paused jobs, soonest first."""
    wake, args = call.wake, call.args
    if args.json:
        every = wake.each_job(all=args.all, search=args.search, limit=_limit(call))
        return _stream(call, (listed_view(job, wake.last_run(job)) for job in every))
    jobs, more = _page(
        call, JOBS_PAGE, lambda limit: wake.jobs(all=args.all, search=args.search, limit=limit)
    )
    lines = [_jobs_table(call, jobs) if jobs else _no_jobs(call)]
    if more:
        lines.append(
            _("These are the first {count}. For more: --limit N, or --search TEXT.").format(
                count=len(jobs)
            )
        )
    shown = {job.seq: job for job in (*damaged_jobs(wake.site), *jobs)}
    lines += [job.advice for job in shown.values() if isinstance(job, DamagedJob)]
    for review in wake.reviews()[:PAGE]:
        with suppress(NotFound):  # Its record is damaged, which the engine reports.
            job = wake.job(wake.get_run(review.run).job or "")
            lines.append(waiting_review(job.name, review, job.command("approve")))
    if any(job.state == "active" for job in jobs) and not wake.is_firing():
        lines.append(_("Nothing is running to start these. Start `wakeful serve`."))
    return call.answer(None, "\n".join(lines))


@command(ANY_JOB, LIMIT, examples=("runs", "runs backup --limit 100", "runs backup --json"))
def runs(call: Call) -> None:
    """Every due time has a record: it ran, or why it did not."""
    wake = call.wake
    job = None if call.args.job is None else wake.job(call.args.job)
    now, tz = wake.clock.now(), job.tz if job else wake.site.tz
    if call.args.json:
        return _stream(call, (run_view(run, tz) for run in wake.each_run(job, limit=_limit(call))))
    found, more = _page(call, PAGE, lambda limit: wake.runs(job, limit=limit))
    rows = (
        (
            *(str(run.id), _name(run), format_instant(run.slot, tz, now=now)),
            *(state_of(run), took(run), outcome_line(run)),
        )
        for run in found
    )
    text = table((_("RUN"), _("JOB"), _("DUE"), _("STATE"), _("TOOK"), _("OUTCOME")), rows)
    if more:
        text += "\n" + _("These are the latest {count}. For more: --limit N.").format(
            count=len(found)
        )
    return call.answer(None, text if found else _("No runs yet."))


@command(
    ANY_JOB,
    switch("--unseen", help=N_("only what you have not seen")),
    LIMIT,
    examples=("inbox", "inbox backup", "inbox --unseen --json"),
)
def inbox(call: Call) -> None:
    """The latest message comes last. Those that are shown are marked as seen."""
    wake, unseen = call.wake, call.args.unseen
    job = None if call.args.job is None else wake.job(call.args.job)
    messages, more = _page(call, PAGE, lambda limit: wake.inbox(job, limit=limit, unseen=unseen))
    now, tz = wake.clock.now(), wake.site.tz
    parts = [
        f"{format_instant(each.at, tz, now=now)}  {each.name or 'wakeful'}  {kind_of(each)}"
        f"{'' if each.seen else '  ' + _('(new)')}\n{message_body(each)}"
        for each in reversed(messages)
    ]
    if more:
        older_unseen = wake.inbox(job, limit=1, before=messages[-1].id, unseen=True)
        rest = job.command("inbox", "--unseen") if job else "wakeful inbox --unseen"
        parts.append(
            _("Some older messages are new too: {rest}").format(rest=rest)
            if older_unseen
            else _("For older messages: --limit N.")
        )
    empty = (
        _("The inbox has nothing from {name}.").format(name=job.name)
        if job
        else _("The inbox is empty.")
    )
    text = "\n\n".join(parts) or (_("Nothing new.") if unseen else empty)
    call.answer([message_view(message, tz) for message in messages], text)
    wake.mark_seen(messages)


def _page(call: Call, size: int, read: Callable[[int | None], list[T]]) -> tuple[list[T], bool]:
    """Reads a page, and tells whether there is more. A script with no limit gets everything."""
    with working(call, _("Reading")):
        if call.args.json:
            return read(_limit(call)), False
        size = _limit(call) or size
        found = read(size + 1)
    return found[:size], len(found) > size


def _limit(call: Call) -> int | None:
    limit: int | None = call.args.limit
    if limit is not None and limit < 1:
        raise Refused(_("--limit must be at least 1."))
    return limit


def _stream(call: Call, views: Iterator[object]) -> None:
    """Prints a JSON array as it is read, and shows progress unless a person sees the array."""
    with nullcontext() if call.lent or sys.stdout.isatty() else working(call, _("Writing")):
        say_json_array(views)


def _jobs_table(call: Call, jobs: list[Job]) -> str:
    """Lays out the jobs. A narrow terminal goes without the columns that say least."""
    wake, heads = (
        call.wake,
        [N_("NAME"), N_("STATE"), N_("WHEN"), N_("NEXT"), N_("LAST"), N_("DOES")],
    )
    if (terminal_width() or WIDE) < WIDE:
        heads.remove("DOES")
        if all(job.state == "active" for job in jobs):
            heads.remove("STATE")
    rows = (_job_row(job, wake.last_run(job), wake.site.tz, wake.clock.now()) for job in jobs)
    prose = heads.index("DOES" if "DOES" in heads else "WHEN")
    return table([*map(_, heads)], ([row[head] for head in heads] for row in rows), prose=prose)


def _job_row(job: Job, last: Run | None, tz: str, now: datetime) -> dict[str, str]:
    when = job.description
    if job.tz != tz and not job.schedule.immediate:
        when = _("{description} ({tz})").format(description=when, tz=job.tz)
    due = "-"
    times = (job.next, job.again) if job.state == "active" else (job.memory.paused_until,)
    if coming := min(filter(None, times), default=None):
        due = pgettext("label", "overdue") if now - coming > GRACE else format_relative(coming, now)
    outcome = state_of(last) if last else "-"
    if last and last.finished:
        recent = abs((now - last.finished).total_seconds()) <= 0.5
        outcome += " " + (_("just now") if recent else format_relative(last.finished, now))
    # Finished jobs can share a name, and then only the id tells them apart.
    name = job.name if job.state in ("active", "paused") else f"{job.name} ({job.id[:6]})"
    return {
        "NAME": name,
        "STATE": state_name(job.state),
        "WHEN": when,
        "NEXT": due,
        "LAST": outcome,
        "DOES": f"{job.spec.action}: {job.spec.text}",
    }


def _no_jobs(call: Call) -> str:
    if call.args.search and call.args.all:
        return _("No job mentions that.")
    if call.args.search:
        return _("No job mentions that. Finished jobs show with --all.")
    if call.wake.jobs(all=True, limit=1):
        return _("No job is active or paused. Finished jobs show with --all.")
    return _('No jobs yet. Try: wakeful add in 5 minutes --say "Stretch"')


def _name(run: Run) -> str:
    return f"{run.name} ({run.step})" if run.step else run.name or ""
