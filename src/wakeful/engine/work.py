"""The means that one attempt at a run has, and what it has gathered so far."""

import asyncio
import os
import shlex
from collections.abc import Awaitable, Callable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from wakeful.attachments import VARIABLE, Attachments
from wakeful.core.conversations import Envelope, Limits
from wakeful.core.grants import Grants, holds
from wakeful.core.jobs import Job, split_conversation
from wakeful.core.runs import Incident, IncidentKind, Outcome, Run
from wakeful.core.watches import Item
from wakeful.engine import received
from wakeful.engine.access import Access
from wakeful.engine.context import Context
from wakeful.engine.events import EventKind
from wakeful.engine.failures import MAX_PASSED_CHARS, Failed, quote
from wakeful.engine.files_in_use import files_in_use
from wakeful.engine.person import Person, leaves_sandbox
from wakeful.errors import NotGranted, Refused
from wakeful.language import _
from wakeful.shell.links import real, route
from wakeful.shell.output import Finished, Output
from wakeful.shell.placeholders import is_placeholder

Answer = Callable[["Work", str, Sequence[Callable[..., Any]], bool], Awaitable[str | None]]
"""Has the run's agent answer a message, with extra tools or bare."""


class Work:
    notices: tuple[str, ...] = ()
    notes: str | None = None
    gave_up: str | None = None
    again: datetime | None = None
    paced: datetime | None = None
    lacked: Grants = ()
    incidents: tuple[Incident, ...] = ()
    """Those that are stored when the attempt ends."""
    attachments: Attachments | None = None
    """Set if the run may attach files."""
    items: Sequence[Item] = ()
    """What is new in the sources that its job watches."""
    remarks = ""
    """Tells of the sources that could not be read, and of the items that did not fit."""
    past_gates = False
    asked_model = False
    status = ""
    streamed = ""
    """What the model has written so far of the reply that is under way."""
    halted: Outcome | None = None
    printing: Output | None = None
    """What the stored command that is under way, or was stopped, has printed."""
    _confine: Callable[[Access], Access] | None = None
    _protected: tuple[Path, ...] = ()
    in_use: Mapping[Path, Job | None] = {}
    """The files in the workdir that stored commands run, as `protect_files_in_use` last found."""
    shares: Mapping[str, bool] = {}
    """What the person has answered in this turn, by the key of each `Sharing`."""
    envelope: Envelope | None = None
    """That of a person's message, once its attempt has begun."""
    received: tuple[Path, ...] = ()
    """The folders of the files that were sent to its conversation, once `show_received` has run."""
    person: Person | None = None
    """Who can be asked. Nobody can in an unattended turn, even if they are watching."""
    task: "asyncio.Task[Outcome]"

    def __init__(
        self, node: Context, run: Run, job: Job | None, answer: Answer, *, own_agent: bool
    ) -> None:
        self.node, self.run, self.job = node, run, job
        self._answer, self._own_agent = answer, own_agent

    @cached_property
    def workdir(self) -> str:
        if self.job:
            return self.job.spec.workdir
        return split_conversation(self.run.conversation or "")[1]

    @property
    def tz(self) -> str:
        return self.job.tz if self.job else self.node.site.tz

    @property
    def limits(self) -> Limits:
        if self.job:
            return Limits(timeout=self.job.spec.timeout, daily_budget=True)
        return self.envelope.limits if self.envelope else Limits()

    @property
    def origin(self) -> str | None:
        """The key of the conversation that it takes place in, or reports to."""
        return self.run.conversation or (self.job.spec.origin if self.job else None)

    @property
    def remembered(self) -> set[str]:
        """What the person has allowed for the conversation, as far as this turn may have it."""
        grants = self.person.grants if self.person else ()
        return {grant for grant in grants if not (self.limits.confined and leaves_sandbox(grant))}

    def require_unconfined(self, what: str) -> None:
        """Refuses a confined turn something that leads out of the sandbox, and tells the person."""
        if not (self.envelope and self.limits.confined):
            return
        name = self.envelope.reply_to or ""
        connection = self.node.site.settings.connections.get(name)
        words = ["wakeful", "connect", connection.app if connection else "APP"]
        words += ["--name", name] if connection and connection.app != name else []
        text = _(
            "From a chat app, the agent cannot {what}. Do it in the terminal, or allow "
            "it there first: {connect} --allow host"
        ).format(what=what, connect=shlex.join(words))
        self.emit("receipt", text)
        raise Refused(text)

    @cached_property
    def grants(self) -> Grants:
        if self.job is None:
            return tuple(sorted({"write", *self.remembered}))
        return () if self.run.phase == "plan" else self.job.spec.allow

    @cached_property
    def access(self) -> Access:
        return self.access_with(self.grants)

    def access_with(self, grants: Grants) -> Access:
        path = (self.job and self.job.spec.path) or os.environ.get("PATH", os.defpath)
        access = Access.of(self.node.site, self.workdir, grants, path, self.tz)
        if protected := (*self._protected, *self.in_use):
            access = replace(access, bounds=replace(access.bounds, protected=protected))
        if mounts := tuple((folder, folder) for folder in self.received):
            access = replace(access, bounds=replace(access.bounds, mounts=mounts))
        if folder := self.attachments and self.attachments.folder:
            bounds, env = replace(access.bounds, outgoing=folder), {VARIABLE: str(folder)}
            access = replace(access, bounds=bounds, env={**access.env, **env})
        return self._confine(access) if self._confine else access

    async def show_received(self) -> None:
        """Lets this attempt read the files that the person has sent to its conversation."""
        node, key = self.node, self.origin
        if key and self.envelope and self.envelope.files:
            await node.write(received.remember, node.store, key, self.envelope.files)
        if key and (files := await node.call(received.sent_to, node.store, key)):
            self.received = await asyncio.to_thread(received.folders_of, node.site, files)
            self.access = self.access_with(self.grants)

    def relocate(self, workdir: str, confine: Callable[[Access], Access]) -> None:
        """Moves the rest of this attempt to another folder, with bounds of a routine's choosing."""
        self.workdir, self._confine = workdir, confine
        self.access = self.access_with(self.grants)

    def protect(self, paths: Sequence[Path]) -> None:
        """Makes files read-only to the sandbox and the file tools, for the rest of this attempt."""
        self._protected += tuple(paths)
        self.access = self.access_with(self.grants)

    async def protect_files_in_use(self) -> None:
        """Looks afresh, since a job may have been added or a script changed a moment ago."""

        def find() -> dict[Path, Job | None]:
            workdir, found = real(Path(self.workdir)), {}
            for file, job in files_in_use(self.node.site).items():
                way = route(file)
                if workdir in way.end.parents or way.turns_in(workdir):
                    found[file] = job
            return found

        if holds(self.grants, "write"):
            self.in_use = await asyncio.to_thread(find)
            self.access = self.access_with(self.grants)

    async def is_followed(self) -> bool:
        """Whether another job will be given this run's result."""
        if (job := self.job) is None or self.run.step or self.run.phase == "plan":
            return False
        node, event = self.node, f"after:{job.id}"
        return bool(await node.write(node.store.readable.waiting_for, [event], node.clock.now()))

    def emit(self, kind: EventKind, text: str = "") -> None:
        if kind == "status":
            self.status = text
        if kind == "text":
            self.streamed += text
        elif kind in ("started", "status", "tool"):
            self.streamed = ""
        self.node.emit(kind, self.run, text)

    def incident(
        self, kind: IncidentKind, detail: str = "", again: datetime | None = None
    ) -> Incident:
        node = self.node
        return Incident(kind, self.run.attempt, node.clock.now(), node.site.mask(detail), again)

    async def note(
        self, kind: IncidentKind, detail: str = "", again: datetime | None = None
    ) -> None:
        """Stores an incident at once, for whoever is following the run."""
        incident = self.incident(kind, detail, again)
        await self.node.write(self.node.store.runs.note, self.run, incident)

    def lack(self, grant: str | None) -> None:
        """Notes a missing grant, for the owner to hear of."""
        given = (*self.grants, *(self.job.spec.allow if self.job else ()))
        if grant and grant.startswith("write:"):  # It is given for one call, and never to a job.
            return
        if grant and grant not in self.lacked and not holds(given, grant):
            self.lacked += (grant,)

    async def ask(
        self, message: str, *, tools: Sequence[Callable[..., Any]] = (), bare: bool = False
    ) -> str | None:
        """Takes one turn with the run's agent."""
        return await self._answer(self, message, tools, bare)

    async def command(self, option: str, *, stdin: str | None = None) -> Finished:
        """Runs one of the job's stored commands, with the trust that its author has."""
        assert self.job is not None
        spec = self.job.spec
        line = getattr(spec, option)
        if spec.sandboxes(option):
            await self.protect_files_in_use()
        access = self.access if option in spec.model_wrote else self.access_with(spec.allow)
        if line in spec.host_commands():
            access = await self.for_host(access, line)
        if spec.source:
            site = self.node.site
            access = access.with_own(
                site, await asyncio.to_thread(site.job_secrets.of, self.job.id)
            )
        self.printing = Output(MAX_PASSED_CHARS)
        finished, lacked = await access.run(
            line,
            on_host=not spec.sandboxes(option),
            stdin=stdin,
            on_output=lambda text: self.emit("output", text) if option == "run" else None,
            output=self.printing,
            await_background=option == "run",
        )
        self.printing = None
        if lacked == "host":  # The line is known, so a narrower grant will do.
            lacked = f"command:{line.strip()}"
        if lacked and finished.status:
            raise NotGranted(
                _("The command needs {grant}{ending}").format(
                    grant=lacked, ending=quote(finished.printed)
                ),
                lacked,
            )
        self.lack(lacked)
        if not finished.status and "sh" in line:
            covered = spec.sandboxes(option) and access.bounds.write
            await asyncio.to_thread(self._require_scripts, line, access, covered)
        return finished

    def _require_scripts(self, line: str, access: Access, covered: bool) -> None:
        """A protected path that is absent shows as a folder, which `sh` runs with success."""
        from wakeful.shell.scripts import missing_scripts

        for file in missing_scripts(line, access.bounds.workdir, access.bounds.path):
            if (covered and file in self.in_use) or is_placeholder(file):
                raise Failed(
                    _("`{line}` runs {file}, which does not exist.").format(line=line, file=file)
                )

    async def for_host(self, access: Access, line: str) -> Access:
        """Gives a stored line the PATH by which its files were protected."""
        from wakeful.shell.scripts import run_on_host

        bounds = access.bounds
        run = await asyncio.to_thread(run_on_host, line, bounds.workdir, bounds.path)
        return replace(access, env={**access.env, "PATH": run.path})

    def halt(self, outcome: Outcome) -> None:
        if self.halted is None:
            self.halted = copy(outcome)
            self.task.cancel()

    async def require_workdir(self) -> None:
        if (job := self.job) is None:
            return
        spec = job.spec
        commands = spec.run or spec.only_if or spec.if_changed or spec.check
        needed = spec.routine or commands or (spec.ask and not self._own_agent)
        if needed and not await asyncio.to_thread(os.path.isdir, spec.workdir):
            raise Failed(
                _(
                    "Its folder {workdir} does not exist. Put it back, or name another: {edit}"
                ).format(workdir=spec.workdir, edit=job.command("edit", "--workdir", "FOLDER"))
            )
