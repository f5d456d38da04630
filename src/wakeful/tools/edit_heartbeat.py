"""The `edit_heartbeat` tool. HEARTBEAT.md changes only after a person has seen the change."""

from asyncio import to_thread
from collections.abc import Callable
from pathlib import Path

from wakeful import memory
from wakeful.config.documents import read_text, replace_file
from wakeful.core.diff import difference
from wakeful.core.jobs import Job
from wakeful.core.words import folded
from wakeful.engine.person import leaves_sandbox
from wakeful.errors import Refused
from wakeful.language import _
from wakeful.operations.habits import CHECKLIST
from wakeful.operations.receipts import permissions_of
from wakeful.routines.heartbeat import MAX_BYTES, tasks_text
from wakeful.site import Site
from wakeful.tools.caller import Caller
from wakeful.tools.calls import Answer, Text, Tool, tool
from wakeful.tools.folders import in_group

MAX_CHANGE_CHARS = 3000
"""A person must be able to read all of it, also on a phone."""


def heartbeat_tool(site: Site, caller: Caller) -> Tool:
    @tool()
    async def edit_heartbeat(add: Text = None, remove: Text = None) -> Answer:
        """Add a check to the heartbeat's checklist, or remove one. The person is asked."""
        if not (add or remove):
            raise Refused('Give a check: edit_heartbeat(add="Is the disk over 90% full?").')

        def edit(text: str) -> str:
            text = _without(text, remove) if remove else text
            return _with(text, " ".join(add.split()).removeprefix("- ")) if add else text

        return await change_checklist(site, caller, edit)

    return edit_heartbeat


async def change_checklist(site: Site, caller: Caller, edit: Callable[[str], str]) -> Answer:
    """Shows the person what `edit` makes of the checklist, and writes that on their yes."""
    if await to_thread(in_group, site, caller):
        raise Refused("The heartbeat is private, so it cannot be changed from a group chat.")
    path, job = caller.folder / CHECKLIST, await to_thread(_heartbeat, site, caller)
    if job and caller.work and any(map(leaves_sandbox, job.spec.allow)):
        what = _("change a heartbeat that runs commands outside the sandbox")
        caller.work.require_unconfined(what)
    old = await to_thread(_read, path)
    if (new := await to_thread(edit, old)) == old:
        return Answer(f"{CHECKLIST} says that already.", beats=_beats(job))
    change = await to_thread(difference, old, new)
    if len(change) > MAX_CHANGE_CHARS or len(new.encode()) > MAX_BYTES:
        raise Refused(f"That is too much to show the person. They can edit {path} themselves.")
    terms = await to_thread(permissions_of, site, job) if job else []
    details = site.mask("\n".join([change.rstrip(), "", *terms]).rstrip())
    if not await caller.agrees(_("Make this change to {path}?").format(path=path), details):
        caller.show(_("{file} was not changed.").format(file=CHECKLIST))
        raise Refused(
            f"{CHECKLIST} was not changed, because the person has not said yes. Do not try "
            f"another way round. They can edit {path} themselves."
        )
    await to_thread(_replace, site, path, old, new)
    if _beats(job):
        receipt = _("Changed {file}. The next heartbeat uses it.")
    else:
        receipt = _("Changed {file}. The heartbeat is off in this folder: `wakeful heartbeat on`")
    caller.show(receipt := receipt.format(file=CHECKLIST))
    return Answer(receipt, beats=_beats(job))


def _heartbeat(site: Site, caller: Caller) -> Job | None:
    jobs = site.store.jobs.live_with("routine", "heartbeat")
    return next((job for job in jobs if Path(job.spec.workdir) == caller.folder), None)


def _beats(job: Job | None) -> bool:
    return job is not None and job.state == "active"


def _read(path: Path) -> str:
    if path.is_symlink() or (path.exists() and not path.is_file()):
        raise Refused(f"{path} is not an ordinary file, so only the person can change it.")
    return read_text(path, max_bytes=MAX_BYTES) if path.exists() else ""


def _replace(site: Site, path: Path, old: str, new: str) -> None:
    with memory.locked(site.home):
        if _read(path) != old:
            raise Refused(f"{CHECKLIST} changed while the person was being asked. Call again.")
        replace_file(path, new, path.stat().st_mode & 0o777 if path.exists() else 0o666)


def _checks(text: str) -> list[str]:
    return memory.facts_in(tasks_text(text))


def _with(text: str, check: str) -> str:
    if check in _checks(text):
        return text
    end = "\r\n" if "\r\n" in text else "\n"
    new = f"{text}{'' if not text or text.endswith(chr(10)) else end}- {check}{end}"
    if check not in _checks(new):
        raise Refused(f"That would be no check: it is empty, or inside a comment in {CHECKLIST}.")
    return new


def _without(text: str, check: str) -> str:
    checks, wanted = _checks(text), folded(memory.fact_on(check))
    found = {each for each in checks if folded(each) == wanted} or {
        each for each in checks if wanted and wanted in folded(each)
    }
    if len(found) != 1:
        raise Refused("\n- ".join(["Quote one of the checks to remove it. They are:", *checks]))
    return memory.without(text, lambda line: memory.fact_on(line) in found)
