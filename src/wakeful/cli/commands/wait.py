"""`wait`."""

from wakeful.cli.command import FAILED, JOB, OK, TIMED_OUT, Call, argument, command
from wakeful.cli.descriptions import about, headline, review_text, state_of
from wakeful.cli.job_options import seconds_or_words
from wakeful.cli.output import warn
from wakeful.cli.progress import working
from wakeful.core.jobs import Job
from wakeful.core.runs import Run
from wakeful.language import N_, _, joined
from wakeful.operations.waits import DEFAULT_WAIT, seconds_to_wait
from wakeful.views import run_view, standing_view

_NOT_A_FAILURE = ("done", "review", "skipped")


@command(
    JOB,
    argument(
        "--timeout",
        type=seconds_or_words,
        default=DEFAULT_WAIT,
        metavar="DURATION",
        help=N_("default: 60s"),
    ),
    examples=("wait backup", "wait report --timeout 10m --json"),
)
def wait(call: Call) -> int:
    """It prints the latest run's result. The exit status is 0 if the run is done, was skipped or
    needs review; 1 if it did not succeed; 124 if the time ran out, or the job is not due in it."""
    wake, seconds = call.wake, seconds_to_wait(call.args.timeout)
    first = wake.standing(call.args.job, seconds)
    unserved = None if first.settled else _unserved(call, first.job, first.run)
    if unserved and not first.note:  # It explains a wait that would otherwise seem to hang.
        warn(unserved)
    with working(call, _("Waiting")):
        standing = wake.wait(first.job, seconds)
    job, run, view = standing.job, standing.run, standing_view(standing)
    if standing.settled and run:
        return report(call, job, run)
    if run:
        why = standing.note or _("The time ran out. It is {state}.").format(state=state_of(run))
    else:
        why = standing.note or _("The time ran out. It has not run.")
    warn(about(job.name, why))
    call.answer(view | {"reason": joined([why, unserved])}, "")
    return TIMED_OUT


def report(call: Call, job: Job, run: Run, *, shown: str = "") -> int:
    """Says how a run came out, apart from what was `shown` as it ran. Returns the exit status."""
    text = run.result or ""
    if pending := [each for each in call.wake.reviews(job) if each.run == run.id]:
        text = review_text(call.wake, job, pending[0])
    elif text.strip()[-200:] in shown:
        text = ""
    call.answer(run_view(run, job.tz) | {"timed_out": False}, text)
    warn(headline(run))
    if run.error:
        warn(_unseen(run.error, shown))
    return OK if run.state in _NOT_A_FAILURE else FAILED


def _unseen(error: str, shown: str) -> str:
    """The error, without the lines that only repeat what is on the screen."""
    first, *rest = error.splitlines()
    if rest and "\n".join(rest) in shown:
        return _("{error} (see above)").format(error=first)
    return error


def _unserved(call: Call, job: Job, run: Run | None) -> str | None:
    """Says so if the wait depends on a node that is not there."""
    wake = call.wake
    if run and (run.node in wake.nodes() or wake.is_served(run.need)):
        return None
    if run is None and (job.state != "active" or wake.is_firing()):
        return None
    return wake.firing_prospects(job)
