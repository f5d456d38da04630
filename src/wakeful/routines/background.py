"""A command that a turn left running, and the turn that tells its conversation how it went."""

import asyncio
from datetime import datetime
from typing import TYPE_CHECKING

from msgspec.structs import replace

from wakeful.core.facts import fact
from wakeful.core.grants import holds
from wakeful.core.jobs import Job
from wakeful.core.messages import Draft, as_data, clip
from wakeful.core.runs import Outcome, Run
from wakeful.core.verdict import extras_of
from wakeful.errors import WakefulError
from wakeful.language import _
from wakeful.store import Store
from wakeful.text.reasons import outcome_line

if TYPE_CHECKING:
    from wakeful.engine.work import Work

TAIL_CHARS = 4000
COMMAND_CHARS = 500


async def perform(work: "Work") -> Outcome:
    assert work.job is not None
    if not work.run.step:
        return await _run_command(work, work.job)
    # The output is not to be trusted with whatever else the command was allowed.
    work.grants = ("write",) if holds(work.job.spec.allow, "write") else ()
    return Outcome(state="done", result=await work.ask(work.run.input or ""))


def follow(store: Store, job: Job, run: Run, now: datetime) -> None:
    if run.state == "cancelled" or job.state == "cancelled":
        return
    if not run.step:
        store.runs.queue_step(
            job,
            f"report:{run.id}",
            now,
            data=_report(job, run),
            conversation=job.spec.origin,
            lane="ask",
        )
        return
    send = bool(store.chats.of(job.spec.origin))  # Any other door shows the turn itself.
    if run.state == "done":
        draft = Draft("result", run.result or run.input or "", send=send, extras=extras_of(run))
    else:
        text = fact("unreported", name=job.name, outcome=outcome_line(run), report=run.input)
        draft = Draft("alert", text, send=send)
    store.inbox.post(draft, now, job=job, run=run)


async def _run_command(work: "Work", job: Job) -> Outcome:
    tail = ""

    def on_output(text: str) -> None:
        nonlocal tail
        tail = (tail + text)[-2 * TAIL_CHARS :]
        work.emit("output", text)

    await work.show_received()
    try:
        finished, lacked = await work.access.run(job.spec.text, on_output=on_output)
    except WakefulError as error:
        return Outcome(state="failed", error=str(error))
    except asyncio.CancelledError:
        if work.halted is None:
            raise
        return replace(work.halted, result=tail.rstrip() or None)
    output = finished.output.rstrip() or None
    if not finished.status:
        return Outcome(state="done", result=output)
    ending = _("It ended with exit status {status}.").format(status=finished.status)
    if lacked:
        ending += " " + _("It seems to need the grant {grant}.").format(grant=lacked)
    return Outcome(state="failed", result=output, error=ending)


def _report(job: Job, run: Run) -> str:
    endings = {"done": "It ended with exit status 0.", "failed": run.error}
    status = endings.get(run.state) or f"It was {run.state}: {outcome_line(run)}."
    parts = [f"[Background] {job.id}: `{clip(job.spec.text, COMMAND_CHARS)}`\n{status}"]
    if output := run.result:
        source = "the end of its output" if len(output) > TAIL_CHARS else "its output"
        parts.append(as_data(source, output[-TAIL_CHARS:]))
    return "\n\n".join(parts)
