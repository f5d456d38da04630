"""Makes the command that turns a habit on or off."""

from collections.abc import Callable

from wakeful.cli.command import Call, Command, argument
from wakeful.cli.commands.service import offer_service
from wakeful.cli.job_options import OPTIONS, given_options
from wakeful.core.jobs import Job
from wakeful.errors import Refused
from wakeful.language import N_, _
from wakeful.operations.habits import DEFAULTS, Habit
from wakeful.views import job_view

_USUAL = [each for each in OPTIONS if each.flags[0] not in ("--say", "--run", "--ask", "--once")]
_OFF = {
    "heartbeat": N_("The heartbeat of {workdir} is off."),
    "dream": N_("The dream of {workdir} is off."),
    "proactive": N_("The proactive messages of {workdir} are off."),
}


def habit_command(
    habit: Habit,
    flags: tuple[str, ...],
    example: str,
    details: str,
    advice: Callable[[Call, Job], str],
) -> Command:
    """`advice` gives the last line of the receipt."""

    def switch(call: Call) -> None:
        wake, options = call.wake, given_options(call.args)
        if call.args.state is None:
            raise Refused(
                _("Write `wakeful {habit} on` or `off`. `wakeful list` shows what is on.").format(
                    habit=habit
                )
            )
        if call.args.state == "off":
            job = wake.turn_off(habit, workdir=options.get("workdir"))
            call.answer(job_view(job), _(_OFF[habit]).format(workdir=job.spec.workdir))
            return
        job = wake.turn_on(habit, " ".join(call.args.when), author="person", **options)
        receipt = f"{wake.receipt(job, 'Turned on')}\n{advice(call, job)}"
        call.answer(job_view(job) | {"receipt": receipt}, receipt)
        if not call.args.json:
            offer_service(call)

    switch.__doc__ = details
    arguments = (
        argument("state", nargs="?", choices=("on", "off"), help=N_("for this folder")),
        argument(
            *flags,
            dest="when",
            nargs="+",
            default=[],
            metavar="WHEN",
            help=lambda: _("default: {when}").format(when=DEFAULTS[habit]["when"]),
        ),
        *_USUAL,
    )
    examples = (f"{habit} on", f"{habit} on {example}", f"{habit} off")
    return Command(switch, arguments, examples, "(on [options] | off)")
