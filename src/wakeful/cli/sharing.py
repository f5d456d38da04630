"""Asks before a model's writing can reach a command that runs outside the sandbox."""

from collections.abc import Callable
from typing import Any, TypeVar

from wakeful.cli.command import Call, Declined
from wakeful.cli.output import spelled_out, warn
from wakeful.language import _
from wakeful.operations.sharing import Unaccepted

T = TypeVar("T")


def settling(call: Call, change: Callable[..., T], own: str | None = None, **options: Any) -> T:
    """Makes the change, with any sharing settled. `own` is the id of the job that it edits."""
    try:
        return change(**options)
    except Unaccepted as refusal:
        if not (call.args.yes or call.ask):
            raise
        found = refusal.found
    warn(spelled_out("\n".join(each.describe() for each in found)))
    if call.args.yes or (call.ask and call.ask(_("Accept that?"))):
        return change(**options, accept_sharing=True)
    runners = [each.runner for each in found]
    question = _(
        "Run the command in the sandbox instead? It could then only read its folder, "
        "with no network, unless its job has grants."
    )
    granted = any(job.spec.host_commands(sandbox=True) for job in runners)
    if granted or not (call.ask and call.ask(question)):
        raise Declined(_("Nothing was changed."))
    with call.wake.batch():
        for job in runners:
            if job.seq and job.id != own:
                call.wake.edit(job, sandbox=True)
            else:
                options["sandbox"] = True
        return settling(call, change, own, **options)  # Identical jobs come up one at a time.
