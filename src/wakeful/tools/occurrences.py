"""What `manage_job` does to one message or one time of a job."""

from asyncio import to_thread
from collections.abc import Callable
from typing import Literal

from wakeful.core.jobs import Job
from wakeful.errors import Refused
from wakeful.operations.lifecycle import pause_job
from wakeful.operations.occurrences import move_job, skip_job
from wakeful.operations.receipts import confirmation, prospects_of
from wakeful.operations.reminders import confirm_job, snooze_job
from wakeful.site import Site
from wakeful.text.terms import one_line
from wakeful.tools import words
from wakeful.tools.caller import Caller
from wakeful.tools.calls import Answer
from wakeful.tools.consent import needs_a_yes, particulars
from wakeful.tools.edits import declined, if_unchanged, rehearse, too_many
from wakeful.tools.folders import agrees_about, is_own
from wakeful.views import job_view

Verb = Literal["snooze", "done", "skip", "move", "pause"]

_CHANGES: dict[Verb, Callable[[Site, Job, str], Job]] = {
    "snooze": snooze_job,
    "done": lambda site, job, _: confirm_job(site, job),
    "skip": skip_job,
    "move": move_job,
    "pause": pause_job,
}


async def reschedule(site: Site, caller: Caller, verb: Verb, job: Job, when: str | None) -> Answer:
    if verb == "move" and not when:
        raise Refused('Give the new time: manage_job(action="move", job=…, when="10am").')

    def change() -> Job:
        return _CHANGES[verb](site, job, when or "")

    timed = [when] if when and verb != "done" else []
    command = job.command(verb, *(["--until"] * (verb == "pause")), *timed)
    new = await to_thread(rehearse, site, change)
    if not await caller.may_go_on(site.clock.now(), words.doing(verb, job)):
        return too_many(caller, command)
    # The yes to a job's grants was for its schedule, and these let it run at another time.
    if verb == "move" or (verb, job.state) == ("pause", "paused"):
        guarded = await to_thread(needs_a_yes, site, caller, job)
    else:
        guarded = not await to_thread(is_own, site, caller, job)
    if guarded:
        lines = (await to_thread(prospects_of, site, new)).splitlines()[1:]
        details = [*map(one_line, lines), await to_thread(particulars, site, caller, job)]
        question = words.question(verb, job)
        if not await agrees_about(site, caller, job, question, "\n".join(details)):
            return await declined(site, caller, job, command)
    job = await to_thread(if_unchanged, site, job, change)
    receipt = await to_thread(confirmation if verb == "done" else prospects_of, site, job)
    caller.show(receipt)
    return Answer(receipt, job=job_view(job), changed=True)
