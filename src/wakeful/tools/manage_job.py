"""The `manage_job` tool."""

from asyncio import to_thread
from collections.abc import Callable
from typing import Annotated, Any, Literal

from wakeful.core.jobs import Job
from wakeful.core.runs import Run
from wakeful.errors import Refused
from wakeful.language import _, ngettext
from wakeful.operations.jobs import find_job
from wakeful.operations.lifecycle import (
    CHANGES,
    Change,
    change_jobs,
    resume_job,
    run_job,
    stop_job,
    targets_of,
)
from wakeful.operations.receipts import firing_prospects, permissions_of
from wakeful.site import Site
from wakeful.store.runs import slot_key
from wakeful.text.states import state_name
from wakeful.text.terms import one_line
from wakeful.tools import words
from wakeful.tools.caller import Caller
from wakeful.tools.calls import (
    ANY_CASE,
    Answer,
    Flag,
    Names,
    Needed,
    Text,
    Tool,
    tool,
)
from wakeful.tools.confinement import check_run
from wakeful.tools.consent import needs_a_yes, particulars
from wakeful.tools.edits import confirm, declined, if_unchanged, propose_edit, too_many
from wakeful.tools.folders import agrees_about, in_group, is_own, made_here, visible_view
from wakeful.tools.occurrences import reschedule
from wakeful.tools.options import FOR_EDIT, Entries, job_options
from wakeful.views import job_view

Action = Literal[
    "pause", "resume", "run", "stop", "cancel", "archive", "delete", "edit",
    "snooze", "done", "skip", "move",
]  # fmt: skip

CLEARABLE = tuple(key for key, option in FOR_EDIT.items() if option.kind != "text")
MAX_LISTED = 50


def manage_tool(site: Site, caller: Caller) -> Tool:
    @tool('manage_job(action="edit", job="daily-report", when="every day at 19:00")')
    async def manage_job(
        action: Annotated[Action, ANY_CASE],
        job: Needed,
        when: Text = None,
        ask: Text = None,
        say: Text = None,
        run: Text = None,
        name: Text = None,
        allow: Names = None,
        to: Names = None,
        quiet: Flag = None,
        review: Flag = None,
        until: Text = None,
        options: Entries = None,
        clear: Names = None,
        **others: Any,
    ) -> Answer:
        """Change a job. For edit, give what changes, as in schedule.

        Args:
            action: run fires it now. stop ends a run, cancel the job. archive and delete need
                it ended. snooze repeats its last message at `when`; done confirms it. skip
                drops the next run, or the day `when`; move shifts it to `when`.
            job: A name, an id or "all".
            allow: Grants to add.
            clear: Options to remove.
        """
        asked = job_options(FOR_EDIT, locals())
        when, until = asked.get("when"), asked.get("until")
        if job.strip().lower() == "all":
            if action not in CHANGES or until:
                raise Refused(f"{action}{' until a time' * bool(until)} takes one job at a time.")
            return await _change_all(site, caller, action)
        found = await to_thread(find_job, site, job)
        if action == "snooze" or action == "done" or action == "skip" or action == "move":
            return await reschedule(site, caller, action, found, when or until)
        if action == "pause" and (until or when):
            return await reschedule(site, caller, action, found, until or when)
        if action != "edit":
            return await _change(site, caller, action, found)
        return await propose_edit(site, caller, found, _changes(asked, clear or []))

    return manage_job


def _changes(options: dict[str, Any], clear: list[str]) -> dict[str, Any]:
    if not set(clear) <= set(CLEARABLE):
        raise Refused(f"clear takes only: {', '.join(CLEARABLE)}.")
    if both := options.keys() & clear:
        raise Refused(f"Either set or clear {min(both)} in one call, not both.")
    if not options and not clear:
        raise Refused("Give something to change.")
    return dict.fromkeys(clear) | options


async def _change(
    site: Site, caller: Caller, action: Change | Literal["run", "stop"], job: Job
) -> Answer:
    if action == "run" and (earlier := await to_thread(_extra_run, site, job)):
        return await _already_running(site, caller, job, earlier)
    if action == "run":
        await check_run(site, caller, job)
    if not await caller.may_go_on(site.clock.now(), words.doing(action, job)):
        return too_many(caller, job.command(action))
    # The yes to a job's grants was for its schedule, and these go beyond it.
    if action == "run" or (action, job.state) == ("resume", "paused"):
        guarded = await to_thread(needs_a_yes, site, caller, job)
    else:
        guarded = not await to_thread(is_own, site, caller, job)
    if guarded:
        question = words.question_with_state(action, job)
        details = await to_thread(particulars, site, caller, job)
        if not await agrees_about(site, caller, job, question, details):
            return await declined(site, caller, job, job.command(action))
    if action == "stop":
        return await _stop(site, caller, job)
    if action == "resume":
        job = await to_thread(if_unchanged, site, job, lambda: resume_job(site, job))
        return await confirm(site, caller, job, "Resumed")
    advice = ""
    if action == "run":
        await to_thread(if_unchanged, site, job, lambda: _run_once(site, job))
        prospects = await to_thread(firing_prospects, site, job)
        receipt = (
            _("Queued a run of {name}. {prospects}")
            .format(name=job.name, prospects=prospects)
            .rstrip()
        )
        advice = f'\nFor its result: wait_job(job="{job.id}")'
    else:
        job = await to_thread(CHANGES[action], site, job)
        receipt = words.receipt(action, job)
    caller.show(receipt)
    return Answer(receipt + advice, job=job_view(job), changed=True)


async def _stop(site: Site, caller: Caller, job: Job) -> Answer:
    stopped = await to_thread(stop_job, site, job)
    receipt = _("{name} has no run to stop.").format(name=job.name)
    if stopped:
        receipt = ngettext(
            "Stopped {count} run of {name}. Its schedule stays.",
            "Stopped {count} runs of {name}. Its schedule stays.",
            len(stopped),
        ).format(count=len(stopped), name=job.name)
    caller.show(receipt)
    return Answer(
        receipt, job=job_view(await to_thread(find_job, site, job)), changed=bool(stopped)
    )


def _run_once(site: Site, job: Job) -> None:
    """A repeated call must not double the work."""
    if _extra_run(site, job) is None:
        run_job(site, job)


def _extra_run(site: Site, job: Job) -> Run | None:
    """An open run that the clock did not start, whatever stage it has reached."""
    runs = site.store.runs
    for run in runs.open(job):
        on_schedule = runs.keyed(job, slot_key(run.slot))
        if on_schedule is None or on_schedule.id != run.id:
            return run
    return None


async def _already_running(site: Site, caller: Caller, job: Job, run: Run) -> Answer:
    if run.state == "review":
        sentence = _("A run of {name} is already waiting for review, so no second one was queued.")
    elif run.state == "running":
        sentence = _("A run of {name} is already running, so no second one was queued.")
    else:
        sentence = _("A run of {name} is already queued, so no second one was queued.")
    receipt = sentence.format(name=job.name)
    caller.show(receipt)
    advice = f'For its result: wait_job(job="{job.id}")'
    view = await to_thread(visible_view, site, caller, job)
    return Answer(f"{receipt}\n{advice}", job=view, changed=False)


async def _change_all(site: Site, caller: Caller, change: Change) -> Answer:
    jobs = await to_thread(targets_of, site, change)
    if await to_thread(in_group, site, caller):
        jobs = [job for job in jobs if made_here(caller, job)]
    if not jobs:
        return Answer(f"There is no job to {change}.", changed=0, unchanged=0)
    jobs.sort(key=lambda job: not job.spec.privileged)
    command = f"wakeful {change} --all"
    if not await caller.may_go_on(site.clock.now(), command):
        return too_many(caller, command)
    details = await to_thread(_particulars_of_all, site, caller, jobs)
    if not await caller.agrees(words.question_of_all(change, len(jobs)), details):
        count = f"{len(jobs)} job{'s' * (len(jobs) > 1)}"
        text = (
            f"Nothing changed: to {change} {count} needs the person's yes, and they gave "
            f"none. They can: {command}\n{_listed(jobs, _outline)}"
        )
        return Answer(text, changed=0, unchanged=len(jobs), command=command)
    changed = await to_thread(change_jobs, site, change, jobs)
    left = len(jobs) - len(changed)
    receipt = words.receipt_of_all(change, len(changed), left)
    caller.show(receipt)
    return Answer(receipt, changed=len(changed), unchanged=left)


def _particulars_of_all(site: Site, caller: Caller, jobs: list[Job]) -> str:
    elsewhere = {job.id for job in jobs if not is_own(site, caller, job)}

    def describe(job: Job) -> str:
        line = _outline(job)
        if job.id in elsewhere:
            line = _("{job}, in {folder}").format(job=line, folder=job.spec.workdir)
        if held := " ".join(permissions_of(site, job)):
            line = _("{job}. {permissions}").format(job=line, permissions=held)
        return line

    warning = ngettext(
        "In other folders: {count} job.", "In other folders: {count} jobs.", len(elsewhere)
    ).format(count=len(elsewhere))
    return f"{warning}\n" * bool(elsewhere) + _listed(jobs, describe)


def _outline(job: Job) -> str:
    line = _("{name} ({state}): {schedule}")
    return line.format(name=job.name, state=state_name(job.state), schedule=job.description)


def _listed(jobs: list[Job], describe: Callable[[Job], str]) -> str:
    lines = [one_line(describe(job)) for job in jobs[:MAX_LISTED]]
    if len(jobs) > MAX_LISTED:
        lines.append(_("… and {count} more").format(count=len(jobs) - MAX_LISTED))
    return "\n".join(lines)
