"""The `wait_job` tool."""

import asyncio
from asyncio import to_thread
from contextlib import suppress
from datetime import timedelta

from wakeful.clock import MAX_NAP
from wakeful.core.jobs import Job
from wakeful.core.messages import as_data, clip
from wakeful.core.runs import Run
from wakeful.errors import Refused
from wakeful.language import _
from wakeful.operations.jobs import find_job
from wakeful.operations.lifecycle import hand_over
from wakeful.operations.receipts import firing_prospects, is_firing
from wakeful.operations.reviews import terms_of
from wakeful.operations.waits import Standing, standing_of
from wakeful.site import Site
from wakeful.timing import format_instant
from wakeful.tools.background import withdraw_report
from wakeful.tools.caller import Caller
from wakeful.tools.calls import Answer, Needed, Number, Tool, tool
from wakeful.tools.folders import agrees_about, belonging, may_read
from wakeful.views import review_view, standing_view

DEFAULT_WAIT = 45.0
"""MCP clients commonly give up on a call after 60 seconds, whatever progress it reports."""
MAX_WAIT = 300.0
MAX_SHOWN_CHARS = 12_000


def wait_tool(site: Site, caller: Caller) -> Tool:
    @tool('wait_job(job="disk-check", seconds=45)')
    async def wait_job(job: Needed, seconds: Number = None) -> Answer:
        """Wait for a job that is running now, and get its result, its error or its plan.

        Only for immediate work: a job for later reports by itself.

        Args:
            job: A name or an id.
            seconds: 45 by default, 300 at most. Some clients end a call at 60.
        """
        if seconds is not None and not seconds >= 0:
            raise Refused(f"seconds must be from 0 to {MAX_WAIT:.0f}.")
        limit = DEFAULT_WAIT if seconds is None else min(seconds, MAX_WAIT)
        found = await to_thread(find_job, site, job)
        question = _("May the agent read the results of {name}?").format(name=found.name)
        readable = await to_thread(may_read, site, caller, found)
        if not (readable or await agrees_about(site, caller, found, question, "")):
            return _withheld(found, await to_thread(belonging, site, caller))
        if caller.node and caller.node.role == "once":
            await to_thread(hand_over, site, found, caller.node.id)
        standing = await _wait(site, caller, found, limit)
        if standing.settled:
            await to_thread(withdraw_report, site, caller, standing.job)
        return await to_thread(_answer, site, standing)

    return wait_job


def _withheld(job: Job, elsewhere: str) -> Answer:
    command = job.command("wait")
    text = (
        f"{job.name} belongs to {elsewhere}, so reading it needs the person's yes, and they "
        f"gave none. They can: {command}"
    )
    return Answer(text, job=job.id, name=job.name, command=command)


async def _wait(site: Site, caller: Caller, job: Job, seconds: float) -> Standing:
    loop, changed = asyncio.get_running_loop(), asyncio.Event()

    def hear_change() -> None:
        with suppress(RuntimeError):  # The loop has just closed.
            loop.call_soon_threadsafe(changed.set)

    deadline = site.clock.now() + timedelta(seconds=seconds)
    timer = loop.create_task(site.clock.sleep(seconds))
    timer.add_done_callback(lambda _timer: changed.set())
    run = None
    try:
        with site.store.db.watch(hear_change):
            while True:
                changed.clear()
                last_look = timer.done() or not seconds
                left = (deadline - site.clock.now()).total_seconds()
                standing = await to_thread(_look, site, caller, job, left, run)
                if standing.settled or standing.note or last_look:
                    return standing
                run = standing.run
                with suppress(TimeoutError):
                    await asyncio.wait_for(changed.wait(), MAX_NAP)
    finally:
        timer.cancel()


def _look(site: Site, caller: Caller, job: Job, left: float, run: Run | None) -> Standing:
    standing = standing_of(site, job, left, following=run, caller=caller.run)
    job, run = standing.job, standing.run
    if standing.settled or standing.note or (run and run.state == "running"):
        return standing
    handed_over = run and caller.node and run.need.endswith(caller.node.id)
    if caller.run and job.conversation and job.conversation == caller.origin:
        standing.note = "It runs in this conversation, so it cannot start before this turn ends."
    elif job.spec.ask and caller.pulls():
        standing.note = "This program takes it when it is free, so end your turn."
    elif not (handed_over or job.node or is_firing(site)):
        standing.note = firing_prospects(site, job)
    return standing


def _answer(site: Site, standing: Standing) -> Answer:
    job, run, view = standing.job, standing.run, standing_view(standing)
    if not (run and standing.settled):
        state = f"{job.name} is {run.state if run else 'yet to start'}."
        text = f"{state} {standing.note}" if standing.note else f"timeout: {state} It carries on."
        return Answer(text, **view)
    if run.state == "review":
        review = site.store.reviews.of_run(run.id)[-1]
        terms = terms_of(site, job, review)
        lines = [
            f"review: {job.name} waits for the person. "
            f"This is version {review.version} of its {review.subject}.",
            _quoted("terms", "\n".join(terms)),
            _quoted(review.subject, review.text),
            f'To put it to them: resolve_job(job="{job.name}", decision="approve")',
        ]
        shown = review_view(review, job.tz) | {"terms": terms}
        return Answer("\n".join(lines), **view, review=shown)
    at = format_instant(run.finished or run.slot, job.tz, now=site.clock.now())
    lines = [f"{run.state}: {job.name}, {at}" + (f" ({run.reason})" if run.reason else "")]
    if run.error:
        lines.append(_quoted("error", run.error))
    if run.result:
        lines.append(_quoted("result", run.result))
    return Answer("\n".join(lines), **view)


def _quoted(what: str, text: str) -> str:
    return as_data(f"the job's {what}", clip(text, MAX_SHOWN_CHARS))
