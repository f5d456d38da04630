"""`approve`, `reject` and `rework`."""

from wakeful.cli.command import JOB, YES, Call, argument, command
from wakeful.cli.output import spelled_out
from wakeful.cli.progress import working
from wakeful.core.jobs import Job
from wakeful.core.runs import Review, Run
from wakeful.language import N_, _
from wakeful.text.terms import under_review
from wakeful.views import run_view

WHERE = "terminal"
VERSION = argument(
    "--version", type=int, metavar="N", help=N_("refuse unless this is the version under review")
)
_DECIDED = {
    ("approved", "plan"): N_("Approved the plan of {name} (version {version})."),
    ("approved", "result"): N_("Approved the result of {name} (version {version})."),
    ("rejected", "plan"): N_("Rejected the plan of {name} (version {version})."),
    ("rejected", "result"): N_("Rejected the result of {name} (version {version})."),
    ("sent back", "plan"): N_("Sent back the plan of {name} (version {version})."),
    ("sent back", "result"): N_("Sent back the result of {name} (version {version})."),
}


@command(JOB, VERSION, YES, examples=("approve tidy", "approve tidy --version 2 --yes"))
def approve(call: Call) -> None:
    """It shows the plan with its terms, asks, and approves that version."""
    job = call.wake.job(call.args.job)
    review = present_review(call, job, call.args.version)
    call.confirm(_("Approve this plan?") if review.phase == "plan" else _("Approve this result?"))
    run = call.wake.approve(job, version=review.version, where=WHERE)
    _report(call, "approved", job, review, run)


def present_review(call: Call, job: Job, version: int | None) -> Review:
    """Shows what is to be approved. If a mission's plan was edited, its checks are tried first."""
    with working(call, _("Trying the edited checks")):
        review = call.wake.review(job, version, revised=True)
    call.tell(spelled_out(under_review(job, review, call.wake.terms(job, review))))
    return review


@command(
    JOB,
    argument("reason", nargs="*", metavar="REASON", help=N_("for the record")),
    VERSION,
    usage="JOB [REASON] [--version N]",
    examples=("reject tidy", 'reject tidy "not before the release"'),
)
def reject(call: Call) -> None:
    """The run is cancelled. A recurring job goes on to its next time."""
    job, review = _pending(call)
    run = call.wake.reject(job, " ".join(call.args.reason), version=review.version, where=WHERE)
    _report(call, "rejected", job, review, run)


@command(
    JOB,
    argument(
        "reason", nargs="+", metavar="REASON", help=N_("what should change; the agent reads it")
    ),
    VERSION,
    usage="JOB REASON [--version N]",
    examples=('rework tidy "keep the entries from 2025"',),
)
def rework(call: Call) -> None:
    job, review = _pending(call, revised=True)
    run = call.wake.rework(job, " ".join(call.args.reason), version=review.version, where=WHERE)
    _report(call, "sent back", job, review, run)


def _pending(call: Call, *, revised: bool = False) -> tuple[Job, Review]:
    job = call.wake.job(call.args.job)
    return job, call.wake.review(job, call.args.version, revised=revised)


def _report(call: Call, decision: str, job: Job, review: Review, run: Run) -> None:
    lines = [_(_DECIDED[decision, review.subject]).format(name=job.name, version=review.version)]
    if not run.ended and job.state == "paused":
        lines.append(_("It is paused: {command}").format(command=job.command("resume")))
    elif not run.ended and not (call.lent and call.wake.is_served(run.need)):
        # A chat shows the outcome unasked.
        lines += [
            call.wake.firing_prospects(job),
            _("To follow it: {command}").format(command=job.command("wait")),
        ]
    call.answer(run_view(run, job.tz) | {"version": review.version}, "\n".join(filter(None, lines)))
