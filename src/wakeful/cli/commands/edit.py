"""`edit`: changes a job."""

from functools import partial

from wakeful.cli.command import JOB, YES, Call, argument, command
from wakeful.cli.job_options import OPTIONS, given_options
from wakeful.cli.sharing import settling
from wakeful.language import N_
from wakeful.views import job_view


@command(
    JOB,
    argument("--when", nargs="+", default=[], metavar="WHEN", help=N_("a new schedule")),
    YES,
    *OPTIONS,
    usage="JOB [--when WHEN] [options]",
    examples=(
        "edit backup --when every day at 04:00",
        "edit report --allow net --allow write",
        "edit report --hours none --allow none",
    ),
)
def edit(call: Call) -> None:
    """Only the options that you give change. The value "none" clears an option, apart from the
    action, name and workdir. --allow, --to and --watch replace the whole list."""
    wake, when = call.wake, " ".join(call.args.when)
    old = wake.job(call.args.job)
    change = partial(wake.edit, old, when, author="person")
    job = settling(call, change, old.id, **given_options(call.args))
    receipt = wake.receipt(job, "Changed", for_person=True, was=old)
    call.answer(job_view(job) | {"receipt": receipt}, receipt)
