"""Starts a turn's command as a job, so that the turn can end before the command does."""

from asyncio import to_thread

from wakeful.core.grants import Grants
from wakeful.core.jobs import Job
from wakeful.core.messages import INBOX
from wakeful.engine.turn import Turn
from wakeful.errors import Refused
from wakeful.language import _
from wakeful.operations.additions import draft_job, save_job
from wakeful.operations.lifecycle import open_runs
from wakeful.operations.receipts import firing_prospects
from wakeful.site import Site
from wakeful.tools.caller import Caller
from wakeful.tools.calls import Answer
from wakeful.views import job_view


async def start_background(site: Site, turn: Turn, command: str, grants: Grants) -> Answer:
    """`grants` must be ones that the turn holds, or that its person has just given."""
    if not turn.attended:
        raise Refused("Only a turn that a person started can run a command in the background.")
    if not command.strip():
        raise Refused('Give the command: bash(command="make test", background=true)')
    caller = Caller.of_turn(turn)
    change = _("run in the background: {command}").format(command=command)
    if not await caller.may_go_on(site.clock.now(), change):
        raise Refused(caller.allowance.refusal)

    def start() -> tuple[Job, str]:
        draft = draft_job(
            site,
            "now",
            author="model",
            confirmed=True,
            run=command,
            allow=grants,
            workdir=caller.workdir,
            origin=caller.origin,
            routine="background",
            quiet=True,
            to=() if site.store.chats.of(caller.origin) else INBOX,
        )
        job = save_job(site, draft)
        return job, firing_prospects(site, job)

    job, prospects = await to_thread(start)
    started = _("In the background as {id}: {command}").format(id=job.id, command=job.spec.text)
    receipt = f"{started}\n{prospects}".rstrip()
    caller.show(receipt)
    outlives_turn = turn.work.envelope and turn.work.envelope.lasting
    advice = (
        "This program exits when your turn ends, so get the result first"
        if turn.work.node.role == "once" and not outlives_turn
        else "A [Background] message will bring its status and output when it ends, so end your "
        "turn. If you cannot go on without them"
    )
    return Answer(f'{receipt}\n{advice}: wait_job(job="{job.id}")', job=job_view(job))


def withdraw_report(site: Site, caller: Caller, job: Job) -> None:
    """A conversation that has been given a command's result needs no turn to hear it again."""
    if not job.spec.policy.self_reporting:
        return
    with site.store.db.batch():
        for run in open_runs(site, job):
            if run.step and run.state == "queued" and run.conversation == caller.origin:
                site.store.stopping.stop(run, "result_returned", site.clock.now())
        site.store.jobs.retire([job.seq])
