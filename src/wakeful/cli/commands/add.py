"""`add`: makes a job."""

import sys
from functools import partial

from wakeful import shell
from wakeful.cli.command import Call, argument, command, switch
from wakeful.cli.job_options import OPTIONS, from_conversation, given_options
from wakeful.cli.output import warn
from wakeful.cli.sharing import settling
from wakeful.core.jobs import Spec
from wakeful.core.options import ACTIONS
from wakeful.core.runners import outside_agent, unconfined
from wakeful.language import N_, _, naming
from wakeful.views import job_view


@command(
    argument("when", nargs="*", metavar="WHEN", help=N_("a phrase in English or Chinese, or cron")),
    switch("-y", "--yes", help=N_("ask nothing, and grant only what --allow names")),
    *OPTIONS,
    usage="WHEN (--say TEXT | --run COMMAND | --ask PROMPT) [options]",
    examples=(
        'add in 20 minutes --say "Take the bread out"',
        'add "0 3 * * *" --run ./backup.sh --name backup --retries 2',
        'add weekdays at 18:00 --ask "Write my daily report" --to phone',
        "add 每个工作日早上9点 --say 站会 --calendar CN",
        'add every 1h --watch https://example.org/kettle --select .price --say "Kettle"',
        'add now --ask "Tidy the changelog" --allow write',
    ),
)
def add(call: Call) -> None:
    """Only --ask calls a model. To try a schedule first, use `wakeful when`."""
    wake, when = call.wake, " ".join(call.args.when)
    options = from_conversation(call) | given_options(call.args)
    if options.get("ask") and call.ask and not (call.args.yes or call.args.json):
        # Drafted first, so that nobody answers questions about a job that is then refused.
        spec = wake.draft(when, accept_sharing=True, **options).spec
        _offer_model(call, spec)
        wake.draft(when, author="person", accept_sharing=True, **options)
        options["allow"] = [*spec.allow, *_ask_for_commands(call, spec)]
    with naming({action: f"--{action}" for action in ACTIONS}):
        draft = settling(call, partial(wake.draft, when, author="person"), **options)
    job = wake.save(draft)
    if existed := job.id != draft.id:
        kept = wake.receipt(job, "Kept", for_person=True)
        receipt = _("An identical job exists, so none was added.") + f"\n{kept}"
    else:
        receipt = wake.receipt(job, for_person=True)
    call.answer(job_view(job) | {"existed": existed, "receipt": receipt}, receipt)
    if not (call.args.yes or call.args.json or job.schedule.immediate):
        from wakeful.cli.commands.service import offer_service

        offer_service(call)


def _offer_model(call: Call, spec: Spec) -> None:
    wake = call.wake
    chosen = spec.model or spec.agent or wake.settings.model or wake.settings.agent
    if not chosen and not call.lent:
        from wakeful.cli.first_run import offer_model

        offer_model(wake.site.home)


def _ask_for_commands(call: Call, spec: Spec) -> list[str]:
    """With no sandbox the agent has no shell, and that is better learned now than at the hour."""
    assert call.ask is not None
    has_shell = any(grant.partition(":")[0] in ("host", "command") for grant in spec.allow)
    outside = outside_agent(spec, call.wake.settings.agent)
    if has_shell or unconfined(outside) or not (fault := shell.sandbox_fault()):
        return []
    warn(f"{fault}\n" + _("Without a sandbox, this job can run only the commands that you allow."))
    if not call.lent:
        warn(_("Type each as it will be run, such as `git status`. An empty line ends the list."))
        if commands := list(iter(_read_command, "")):
            return [f"command:{line}" for line in commands]
    return ["host"] if call.ask(_("Let it run any command, as you (host)?")) else []


def _read_command() -> str:
    warn(_("command: "), end="")
    return sys.stdin.readline().strip()
