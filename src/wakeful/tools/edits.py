"""A model's edit to a job, put to the person whenever it touches what they allowed."""

from asyncio import to_thread
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from wakeful.core.jobs import Job
from wakeful.core.watches import Finding
from wakeful.errors import Refused
from wakeful.language import _
from wakeful.operations.edits import edit_job
from wakeful.operations.jobs import find_job
from wakeful.operations.receipts import receipt_of
from wakeful.operations.watches import first_look
from wakeful.provenance import comes_from_person, mark_outside
from wakeful.site import Site
from wakeful.tools import words
from wakeful.tools.caller import Caller
from wakeful.tools.calls import Answer
from wakeful.tools.confinement import check_edit
from wakeful.tools.consent import grants_needed, needs_a_yes, particulars
from wakeful.tools.folders import agrees_about, may_read, unreadable_upstream, visible_view
from wakeful.views import job_view


class _Undo(Exception):
    """Rolls a rehearsal back."""


async def propose_edit(site: Site, caller: Caller, old: Job, changes: dict[str, Any]) -> Answer:
    if grants := await to_thread(_grants_after, old, changes):
        changes = changes | {"allow": grants}

    looks: list[Finding] = []  # No source is reached before the person has said yes.

    def edit() -> Job:
        new = edit_job(
            site, old, author="model", confirmed=True, said=caller.said, looks=looks, **changes
        )
        if new.spec.text != old.spec.text and not comes_from_person(
            site, caller.run, new.spec.text
        ):
            mark_outside(new)
            site.store.jobs.save([new])
        return new

    new = await to_thread(rehearse, site, edit)
    spec = replace(new.spec, given=old.spec.given)  # Naming a default changes nothing.
    same = (spec, new.name, new.state, new.next) == (old.spec, old.name, old.state, old.next)
    readable = await to_thread(may_read, site, caller, old)
    if same and readable and not new.schedule.immediate:
        return await confirm(site, caller, old, "Unchanged", changed=False)
    await check_edit(site, caller, old, new)
    if not await caller.may_go_on(site.clock.now(), words.doing("edit", old)):
        return too_many(caller, f"{old.command('edit')} …")
    if await to_thread(_is_guarded, site, caller, old, new):
        details = await to_thread(particulars, site, caller, new)
        question = _("Change {name} to this?").format(name=old.name)
        if not await agrees_about(site, caller, old, question, details):
            added = set(new.spec.allow) - set(old.spec.allow)
            command = f"{old.command('edit')} …"
            if added and readable:
                command = old.allow_command(*added)
            return await declined(site, caller, old, command)
    looks += await to_thread(first_look, site, new, old)
    new = await to_thread(if_unchanged, site, old, edit)
    return await confirm(site, caller, new, "Changed", was=old)


async def confirm(
    site: Site,
    caller: Caller,
    job: Job,
    verb: str,
    *,
    changed: bool = True,
    advice: str = "",
    was: Job | None = None,
) -> Answer:
    """The job's receipt, for the person's screen and for the model."""
    receipt = await to_thread(receipt_of, site, job, verb, was=was)
    caller.show(receipt)
    return Answer(f"{receipt}\n{advice}".strip(), job=job_view(job), changed=changed)


async def declined(site: Site, caller: Caller, job: Job, command: str) -> Answer:
    text = f"Nothing changed: this needs the person's yes, and they gave none. They can: {command}"
    view = await to_thread(visible_view, site, caller, job)
    return Answer(text, job=view, changed=False, command=command)


def too_many(caller: Caller, command: str) -> Answer:
    return Answer(caller.allowance.refusal, job=None, changed=False, command=command)


def if_unchanged(site: Site, seen: Job, change: Callable[[], object]) -> Job:
    """A yes holds only for the job as it was shown."""
    with site.store.db.batch():
        if find_job(site, seen).spec != seen.spec:
            raise Refused(f"{seen.name} was edited meanwhile, so nothing was done. Call again.")
        change()
        return find_job(site, seen)


def _is_guarded(site: Site, caller: Caller, old: Job, new: Job) -> bool:
    return (
        new.spec.privileged
        or old.spec.review > new.spec.review
        or needs_a_yes(site, caller, old)
        or (new.waits_for != old.waits_for and bool(unreadable_upstream(site, caller, new)))
    )


def _grants_after(job: Job, changes: dict[str, Any]) -> tuple[str, ...]:
    """Grants are added to those held, unless `allow` is being cleared."""
    if changes.get("allow", ()) is None:
        return ()
    return grants_needed(changes, job.spec.allow)


def rehearse(site: Site, edit: Callable[[], Job]) -> Job:
    """The job as the edit would leave it, so that nobody is asked about one that must fail."""
    with suppress(_Undo), site.store.db.batch():
        edited = edit()
        raise _Undo
    return edited
