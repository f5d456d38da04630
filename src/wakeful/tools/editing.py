"""A model's edit to a job, put to the person whenever it touches what they allowed."""

from asyncio import to_thread
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from wakeful.core.jobs import Job
from wakeful.errors import Refused
from wakeful.operations import Operations
from wakeful.tools.caller import Caller
from wakeful.tools.calls import Answer
from wakeful.tools.consent import grants_needed, particulars, reaches_privilege
from wakeful.views import job_view


class _Undo(Exception):
    """Rolls a rehearsal back."""


async def edit_job(wake: Operations, caller: Caller, old: Job, changes: dict[str, Any]) -> Answer:
    if grants := await to_thread(_grants_after, old, changes):
        changes = changes | {"allow": grants}

    def edit() -> Job:
        return wake.edit(old, author="model", confirmed=True, **changes)

    new = await to_thread(_rehearse, wake, edit)
    same = (new.spec, new.name, new.state, new.next) == (old.spec, old.name, old.state, old.next)
    if same and not new.schedule.immediate:
        return await confirm(wake, caller, old, "Unchanged", changed=False)
    guarded = new.spec.privileged or old.spec.review > new.spec.review
    guarded |= await to_thread(reaches_privilege, wake, old)
    if guarded and not await caller.agrees(
        f"Change {old.name} to this?", await to_thread(particulars, wake, new)
    ):
        added = set(new.spec.allow) - set(old.spec.allow)
        return declined(old, old.allow_command(*added) if added else f"{old.command('edit')} …")
    return await confirm(wake, caller, await to_thread(if_unchanged, wake, old, edit), "Changed")


async def confirm(
    wake: Operations, caller: Caller, job: Job, verb: str, *, changed: bool = True, advice: str = ""
) -> Answer:
    """The job's receipt, for the person's screen and for the model."""
    receipt = await to_thread(wake.receipt, job, verb)
    caller.show(receipt)
    return Answer(f"{receipt}\n{advice}".strip(), job=job_view(job), changed=changed)


def declined(job: Job, command: str) -> Answer:
    text = f"Nothing changed: this needs the person's yes, and they gave none. They can: {command}"
    return Answer(text, job=job_view(job), changed=False, command=command)


def if_unchanged(wake: Operations, seen: Job, change: Callable[[], object]) -> Job:
    """A yes holds only for the job as it was shown."""
    with wake.batch():
        if wake.job(seen).spec != seen.spec:
            raise Refused(f"{seen.name} was edited meanwhile, so nothing was done. Call again.")
        change()
        return wake.job(seen)


def _grants_after(job: Job, changes: dict[str, Any]) -> tuple[str, ...]:
    """Grants are added to those held, unless `allow` is being cleared."""
    if changes.get("allow", ()) is None:
        return ()
    return grants_needed(changes, job.spec.allow)


def _rehearse(wake: Operations, edit: Callable[[], Job]) -> Job:
    """The job as the edit would leave it, so that nobody is asked about one that must fail."""
    with suppress(_Undo), wake.batch():
        edited = edit()
        raise _Undo
    return edited
