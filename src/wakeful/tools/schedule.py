"""The `schedule` tool."""

import shlex
from asyncio import Lock, to_thread
from datetime import datetime
from inspect import cleandoc, signature
from typing import Any

from msgspec.structs import replace

from wakeful import shell
from wakeful.core.jobs import OWN_AGENT, Job
from wakeful.errors import Refused
from wakeful.language import _
from wakeful.operations.additions import SAME_MOMENT, draft_job, made_for, save_for, twin_of
from wakeful.operations.jobs import find_job
from wakeful.provenance import comes_from_person, mark_outside
from wakeful.site import Site
from wakeful.tools.caller import Caller
from wakeful.tools.calls import Answer, Flag, Names, Needed, Text, Tool, tool
from wakeful.tools.confinement import require_sandboxed
from wakeful.tools.consent import grants_needed, particulars
from wakeful.tools.edits import confirm, propose_edit, too_many
from wakeful.tools.folders import belonging, unreadable_upstream
from wakeful.tools.options import FOR_SCHEDULE, Entries, job_options, outline

NO_SANDBOX = (
    "There is no sandbox here, so an ask job can run only commands that `allow` names exactly, "
    'such as allow=["command:date", "command:git status --short"].'
)


def schedule_tool(site: Site, caller: Caller) -> Tool:
    desk = _Desk(site, caller)

    # A small model would copy a real example, and so make a job that nobody asked for.
    @tool("schedule(when=TIME, ask=TASK), with the person's own time and task. Or say=REMINDER.")
    async def schedule(
        when: Needed,
        # Small models fill in whatever follows `ask`, so the other two actions come before it.
        run: Text = None,
        say: Text = None,
        ask: Text = None,
        name: Text = None,
        recurring: Flag = None,
        durable: Flag = None,
        allow: Names = None,
        to: Names = None,
        quiet: Flag = None,
        review: Flag = None,
        options: Entries = None,
        **others: Any,
    ) -> Answer:
        """Make a job for later or on repeat. Nothing is scheduled unless you call this.

        Do quick work yourself instead. Split the request in two: its time goes in "when", and its
        task in "ask". A reminder has "say" in place of "ask". A call has only those two
        arguments, unless the person asks for more.
        "Every Friday at 5 pm, summarise the new support tickets" is
        {"when": "every Friday at 5 pm", "ask": "Summarise the new support tickets"}
        "Remind me in 20 minutes to call the bank" is
        {"when": "in 20 minutes", "say": "Call the bank"}
        "Check the VPN every 2 hours and tell me if it is down" is
        {"when": "every 2 hours", "ask": "Check the VPN and tell me if it is down"}
        "明天下午3点整理会议纪要" is {"when": "明天下午3点", "ask": "整理会议纪要"}
        "三小时后提醒我晾衣服" is {"when": "三小时后", "say": "晾衣服"}

        Args:
            when: The time in the person's own words, English or Chinese. Or cron, or "now" to
                start a separate task (then use wait_job).
            ask: The task, for an agent to do. It must stand alone: the goal, what to deliver,
                and how to tell that it is done. Leave the timing out.
            say: In place of ask, for a reminder. The text is sent as it is, and no work is done.
            run: In place of ask, a shell command. Its output is the result.
            name: Only if the person names the job.
            recurring: false fires a repeating schedule only once.
            durable: false ends the job when this program exits.
            allow: Grants to ask for: the narrowest of "net:HOST", "read:PATH",
                "env:NAME", "mcp:NAME:TOOL", "command:EXACT LINE", write, net, host. With none,
                the job can only read the workdir, offline.
            to: Names of channels for the result, never addresses.
            quiet: true reports only failures and what the agent chooses to notify.
            review: true shows the person a plan first: use it before sending, moving or
                deleting. false when a bad result can be ignored. Default: true for ask "now".
            options: Only if asked, as "NAME=VALUE": {rare}. "help" explains them.
        """
        asked = job_options(FOR_SCHEDULE, locals())
        isolated = asked.pop("isolated", False)
        return await desk.schedule(asked, isolated)

    rare = outline(FOR_SCHEDULE, signature(schedule).parameters)
    text = cleandoc(schedule.__doc__ or "").replace("{rare}", rare)
    if shell.sandbox_fault():
        text = text.replace("\n\nArgs:", f"\n{NO_SANDBOX}\n\nArgs:")
    schedule.__doc__ = text
    return schedule


class _Desk:
    """Takes one caller's requests one at a time, so that a repeat finds the first one's job."""

    def __init__(self, site: Site, caller: Caller) -> None:
        self._site, self.caller = site, caller
        self._busy = Lock()
        self._lately: dict[str, tuple[datetime, Job | Answer]] = {}
        """What each recent request came to. The store cannot recognise a repeat after a no, or
        after the job has ended."""

    async def schedule(self, options: dict[str, Any], isolated: bool) -> Answer:
        request, clock = repr((options, isolated)), self._site.clock
        async with self._busy:
            since = clock.now() - SAME_MOMENT
            self._lately = {key: was for key, was in self._lately.items() if was[0] >= since}
            earlier = self._lately[request][1] if request in self._lately else None
            if isinstance(earlier, Answer):
                return earlier
            if earlier and (job := await to_thread(self._still_standing, earlier)):
                return await self._confirm(job, new=False)
            answer = await self._make(options, isolated)
            made: Job | Answer = answer
            if "command" not in answer.data:
                made = await to_thread(find_job, self._site, answer.data["job"]["id"])
            self._lately[request] = clock.now(), made
            return answer

    def _still_standing(self, made: Job) -> Job | None:
        job = self._site.store.jobs.by_seq([made.seq]).get(made.seq)
        return job if job and job.spec == made.spec and job.state != "cancelled" else None

    async def _make(self, options: dict[str, Any], isolated: bool) -> Answer:
        site, caller = self._site, self.caller
        grants = await to_thread(grants_needed, options)
        options = options | {"allow": grants}
        draft = await to_thread(self._draft, options, isolated, confirmed=True)
        message = f"run {caller.run.id}" if caller.run else None
        if twin := await to_thread(made_for, site, message, draft):
            return await self._confirm(twin, new=False)
        await require_sandboxed(site, caller, draft, _("add this job"))
        if grants and (bare := await to_thread(twin_of, site, _without_grants(draft))):
            return await propose_edit(site, caller, bare, {"allow": grants})
        namesake = await to_thread(site.store.jobs.live, draft.name)
        if namesake:
            raise Refused(
                f'A different job is named "{draft.name}". Choose another name, or change that '
                'job with manage_job(action="edit").'
            )
        change = _("add a job, {schedule}: {text}").format(
            schedule=draft.description, text=draft.spec.text
        )
        if not await caller.may_go_on(site.clock.now(), change):
            return too_many(caller, _add_command(draft))
        upstream = await to_thread(unreadable_upstream, site, caller, draft)
        if grants or upstream or draft.spec.watch:
            question = _("Give this new job these permissions?") if grants else _("Add this job?")
            agreed = await caller.agrees(
                question, await to_thread(particulars, site, caller, draft)
            )
            if not agreed and draft.spec.watch:
                return _not_made(draft, "watching something")
            if not agreed and upstream:
                elsewhere = await to_thread(belonging, site, caller)
                return _not_made(draft, f"{upstream.name} belongs to {elsewhere}, so following it")
            if not agreed and draft.spec.model_wrote and shell.sandbox_fault():
                return _not_made(draft, "with no sandbox here, its command")
            if not agreed:
                options["review"] = options.get("review") or None
            # A "now" job that waited for an answer is not late.
            if not agreed or draft.schedule.immediate:
                draft = await to_thread(self._draft, options, isolated, confirmed=agreed)
        job = await to_thread(save_for, site, message, draft)
        return await self._confirm(job, new=job.id == draft.id)

    def _draft(self, options: dict[str, Any], isolated: bool, *, confirmed: bool) -> Job:
        caller = self.caller
        draft = draft_job(
            self._site,
            author="model",
            confirmed=confirmed,
            said=caller.said,
            workdir=caller.workdir,
            origin=caller.origin,
            **options,
        )
        if not (isolated or draft.schedule.immediate):
            draft.spec = replace(draft.spec, conversation=caller.conversation)
        if not comes_from_person(self._site, caller.run, draft.spec.text):
            mark_outside(draft)  # Or its results would carry that text to the dream.
        return draft

    async def _confirm(self, job: Job, *, new: bool) -> Answer:
        verb = "Added" if new else "Already added"
        return await confirm(self._site, self.caller, job, verb, changed=new, advice=_advice(job))


def _add_command(draft: Job) -> str:
    return f"{shlex.join(['wakeful', 'add', draft.when])} …"


def _not_made(draft: Job, what: str) -> Answer:
    command = _add_command(draft)
    text = (
        f"No job was made: {what} needs the person's yes, and they gave none. "
        f"They can add it themselves: {command}"
    )
    return Answer(text, job=None, changed=False, command=command)


def _without_grants(draft: Job) -> Job:
    return replace(draft, spec=replace(draft.spec, allow=()))


def _advice(job: Job) -> str:
    spec, lines = job.spec, []
    if spec.proposed:
        lines.append("The person has not said yes to its grants. Tell them; do not ask again.")
    elif spec.ask and spec.agent != OWN_AGENT and not spec.allow and shell.sandbox_fault():
        lines.append(f"{NO_SANDBOX} If it needs any, repeat this call with them.")
    if job.schedule.immediate:
        lines.append(f'For its result: wait_job(job="{job.id}")')
    else:
        lines.append("Do not do its work now, and do not wait for it.")
    return "\n".join(lines)
