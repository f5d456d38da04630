"""`run`: one run by hand, in this process where it can be, and shown as it happens."""

import signal
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from wakeful.api import Wakeful
from wakeful.cli.command import INTERRUPTED, JOB, OK, Call, command
from wakeful.cli.commands.wait import report
from wakeful.cli.output import one_line, warn
from wakeful.cli.progress import PATIENCE
from wakeful.clock import MAX_NAP
from wakeful.core.jobs import Job
from wakeful.core.needs import describe_need, need_of
from wakeful.core.runs import Run
from wakeful.engine.background import Background
from wakeful.engine.events import Event
from wakeful.errors import Refused
from wakeful.language import _
from wakeful.operations.waits import watch_store
from wakeful.timing import format_instant
from wakeful.views import run_view

KEPT_CHARS = 4000


@command(JOB, examples=("run backup", "run report --json"))
def run(call: Call) -> int:
    """The job's schedule stays as it is. No `serve` is needed. Ctrl-C cancels this run only.
    The exit status is 1 if the run fails."""
    wake = call.wake
    job = wake.job(call.args.job)
    if any(review.phase == "plan" for review in wake.reviews(job)):
        raise Refused(
            _("{name} has a plan that you must answer first: {command}").format(
                name=job.name, command=job.command("approve")
            )
        )
    served = wake.is_served(need_of(job))
    obstacle = _obstacle(wake, job)
    if obstacle and not served:
        raise Refused(obstacle)
    if call.lent:
        queued = wake.run(job)
        text = _("Queued run {id} of {name}. {destination}").format(
            id=queued.id, name=job.name, destination=wake.destination(job)
        )
        call.answer(run_view(queued, job.tz), text)
        return OK

    display = _Display(call)
    with _node_here(wake, display, wanted=not obstacle) as node:
        if obstacle:
            warn(_("{obstacle} Another running wakeful will do it.").format(obstacle=obstacle))
        run = (None if served else _left_waiting(wake, job)) or wake.run(job, node=node)
        try:
            with display.breaking_silence(
                _("Waiting for run {id}. Ctrl-C cancels it.").format(id=run.id)
            ):
                run, interrupted = _follow(wake, job, run, node), False
        except KeyboardInterrupt:
            wake.stop_run(run)
            run, interrupted = _follow(wake, job, run, None), True
    display.end_line()
    status = report(call, job, run, shown=display.shown)
    return INTERRUPTED if interrupted else status


class _Display:
    """Prints a job's output and its agent's words as they come, and notes on standard error."""

    def __init__(self, call: Call) -> None:
        self.call = call
        self.shown = ""
        """The end of what has been printed."""

    def __call__(self, event: Event) -> None:
        text = self.call.wake.site.mask(event.text)
        with suppress(BrokenPipeError):  # The run goes on without its audience.
            if event.kind == "correction" and self.shown:
                text = f"\n\n{text}"  # As it stands in the result, which is then not repeated.
            if event.kind in ("text", "output") or (event.kind == "correction" and self.shown):
                self.shown = (self.shown + text)[-KEPT_CHARS:]
                self.call.tell(text, end="")
            elif event.kind in ("tool", "tool_result", "status") and text.strip():
                self.end_line()
                warn(f"{'    ' if event.kind == 'tool_result' else '> '}{one_line(text, 160)}")

    @contextmanager
    def breaking_silence(self, note: str) -> Iterator[None]:
        """One note for a run that is slow to print. A counter would get in its output's way."""
        timer = threading.Timer(PATIENCE, lambda: None if self.shown else warn(note))
        if sys.stderr.isatty():
            timer.start()
        try:
            yield
        finally:
            timer.cancel()

    def end_line(self) -> None:
        if self.shown and not self.shown.endswith("\n"):
            self.shown += "\n"
            self.call.tell("")


def _obstacle(wake: Wakeful, job: Job) -> str | None:
    """Why this process cannot do the job's work itself."""
    spec = job.spec
    if spec.ask and (fault := wake.agent_fault(spec)):
        return fault
    wrong_label = spec.label and spec.label not in wake.settings.labels
    wrong_host = not spec.label and spec.host not in (None, socket.gethostname())
    if job.node or wrong_label or wrong_host:
        return _("{name} needs a running wakeful {need}.").format(
            name=job.name, need=describe_need(need_of(job))
        )
    nodes = wake.nodes().values()
    if any(job.conversation in node.conversations and need_of(job) in node.needs for node in nodes):
        return _('The conversation "{conversation}" is open elsewhere.').format(
            conversation=spec.conversation
        )
    return None


@contextmanager
def _node_here(wake: Wakeful, display: _Display, *, wanted: bool) -> Iterator[str | None]:
    """A node that fires nothing and takes only what it is handed. Yields its id."""
    if not wanted:
        yield None
        return
    earlier = signal.signal(signal.SIGTERM, signal.default_int_handler)
    background = Background(wake.running("once"))
    try:
        background.node.watchers.append(display)
        yield background.node.id
    finally:
        background.stop()
        signal.signal(signal.SIGTERM, earlier)


def _left_waiting(wake: Wakeful, job: Job) -> Run | None:
    """A run that no node has been there to start. Queueing another would do the work twice."""
    waiting = (run for run in wake.open_runs(job) if run.state == "queued" and not run.step)
    return next(waiting, None) if job.state != "paused" else None


def _follow(wake: Wakeful, job: Job, run: Run, node: str | None) -> Run:
    """Waits for the run to end or need review. Its retries and next steps stay with the node."""
    changed, announced = threading.Event(), None
    with watch_store(wake.site, changed.set):
        while True:
            changed.clear()
            standing = wake.standing(job, float("inf"), following=run)
            run = standing.run or wake.get_run(run.id)
            if run.ended or run.state == "review":
                return run
            if run.state == "queued" and node and not run.need.endswith(f"|node:{node}"):
                wake.hand_over(job, node)
            if run.state == "queued" and (note := _delay(wake, job, run)) not in (None, announced):
                warn(announced := note or "")
            changed.wait(MAX_NAP)


def _delay(wake: Wakeful, job: Job, run: Run) -> str | None:
    if run.due and run.attempt:
        again = format_instant(run.due, job.tz, now=wake.clock.now())
        return _("Attempt {attempt} failed. The next is at {again}.").format(
            attempt=run.attempt, again=again
        )
    for other in wake.open_runs(job):
        if other.state == "running" and other.id < run.id and not run.step:
            return _("It waits for run {id}, which is under way.").format(id=other.id)
    return None
