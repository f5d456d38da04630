"""`snooze`, `done`, `skip` and `move`: one message or one time of a job."""

from wakeful.cli.command import JOB, Call, argument, command, switch
from wakeful.core.jobs import Job
from wakeful.language import N_
from wakeful.operations.receipts import confirmation, prospects_of
from wakeful.views import job_view


@command(
    JOB,
    argument(
        "when", nargs="*", metavar="WHEN", help=N_("a length of time, or a time (default: 10m)")
    ),
    usage="JOB [WHEN]",
    examples=("snooze pills", "snooze pills 1h", "snooze report tomorrow at 9am"),
)
def snooze(call: Call) -> None:
    """The same text comes again. The job's work is not done again, and its schedule stays."""
    _answer(call, call.wake.snooze(call.args.job, " ".join(call.args.when)))


@command(JOB, examples=("done pills",))
def done(call: Call) -> None:
    """The message is not sent again, even if it was snoozed. A job that repeats keeps its
    schedule."""
    job = call.wake.done(call.args.job)
    receipt = confirmation(call.wake.site, job)
    call.answer(job_view(job) | {"receipt": receipt}, receipt)


@command(
    JOB,
    argument("day", nargs="*", metavar="DATE", help=N_("a whole day (default: only the next run)")),
    switch("--undo", help=N_("take back every skip and move of the job")),
    usage="JOB [DATE | --undo]",
    examples=("skip standup", "skip standup friday", "skip standup 2030-05-01"),
)
def skip(call: Call) -> None:
    """The schedule stays. To skip many days, use `wakeful pause JOB --until WHEN`."""
    _answer(call, call.wake.skip(call.args.job, " ".join(call.args.day), undo=call.args.undo))


@command(
    JOB,
    argument("when", nargs="+", metavar="WHEN", help=N_("a time, a day, or a length of time")),
    usage="JOB WHEN",
    examples=("move standup 10am", "move standup tuesday 10am", "move standup 30m"),
)
def move(call: Call) -> None:
    """Give only a time to keep the day, or only a day to keep the time. Later runs do not
    change."""
    _answer(call, call.wake.move(call.args.job, " ".join(call.args.when)))


def _answer(call: Call, job: Job) -> None:
    receipt = prospects_of(call.wake.site, job)
    call.answer(job_view(job) | {"receipt": receipt}, receipt)
