"""The tools for commands, files and the web. Their docstrings are what the model reads."""

import asyncio
import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

from wakeful import shell
from wakeful.agent import web_text
from wakeful.config.settings import Settings
from wakeful.core.grants import Grants, describe_grants, holds, parse_grants, subjects
from wakeful.core.messages import as_data
from wakeful.engine.access import Access
from wakeful.engine.person import leaves_sandbox
from wakeful.engine.time_limit import time_limit
from wakeful.engine.turn import Turn
from wakeful.errors import NotGranted, Refused
from wakeful.language import _
from wakeful.operations.habits import CHECKLIST
from wakeful.sharing import Sharing, shared_with
from wakeful.shell import files
from wakeful.shell.links import real
from wakeful.shell.output import Excerpt, Finished
from wakeful.site import Site
from wakeful.timing.display import listed
from wakeful.tools import Caller, start_background
from wakeful.tools.calls import Count, Flag, Needed, Text
from wakeful.tools.edit_heartbeat import change_checklist

T = TypeVar("T")

MAX_OUTPUT_CHARS = 16_000
COMMAND_LIMIT = timedelta(minutes=10)
"""For a person's turn. A job has its own timeout."""

_ON_REQUEST = ("read:", "write:")
"""The grants for which a file tool asks the person, and tries again."""
_FOR_BASH = ("read:", "write:", "env:")

GRANT_OF = {"write_file": "write", "edit_file": "write", "fetch": "net"}


def grant_for(tool: str, arguments: Mapping[str, Any], settings: Settings) -> str | None:
    """The narrowest grant that would give a turn this call."""
    if tool == "fetch" and "://" in (url := str(arguments.get("url"))):
        with suppress(ValueError):
            return _host_grant(urlsplit(url).hostname or "")
    server, remote = tool.partition("__")[::2]
    return f"mcp:{server}:{remote}" if remote and server in settings.mcp else GRANT_OF.get(tool)


def _host_grant(host: str) -> str:
    return parse_grants([f"net:[{host}]" if ":" in host else f"net:{host}"])[0]


def _requested(allow: str) -> str:
    """A grant that `bash` may ask for, in its one spelling."""
    kind, subject = allow.partition(":")[::2]
    if allow not in ("net", "host") and not (allow.startswith(_FOR_BASH) and subject.strip()):
        raise Refused("allow is net, read:PATH, write:PATH, env:NAME or host, or is left out.")
    if "\0" in subject:
        raise Refused("allow holds a character that no path has.")
    return allow if kind == "write" else parse_grants([allow])[0]


def _question(what: str) -> str:
    return _("May the agent {what}?").format(what=what)


def output_room(settings: Settings) -> int:
    return min(MAX_OUTPUT_CHARS, settings.context_tokens // 2)


class WorkspaceTools:
    """Runs commands, reads and writes files and fetches pages, within the turn's grants."""

    def __init__(self, turn: Turn) -> None:
        self._turn, self._work = turn, turn.work
        self._room = output_room(self._work.node.site.settings)

    @property
    def grants(self) -> Grants:
        """A person may have allowed more since the turn began."""
        return tuple(sorted({*self._work.grants, *self._work.remembered}))

    def tools(self) -> list[Callable[..., Any]]:
        granted = [name for name, grant in GRANT_OF.items() if self._offers(grant)]
        return [getattr(self, name) for name in ("bash", "read_file", *granted)]

    async def bash(self, command: Needed) -> str:
        """Run a shell command in the workdir."""
        return await self._run(command, await self._for_writing(self.grants))

    async def read_file(self, path: Needed, offset: Count = None) -> str:
        """Read a text file, or list a folder."""
        options = {"offset": offset or 0, "max_chars": self._room}
        text = await self._on_files(self.grants, files.read_file, path, **options)
        return as_data("a file", text)

    async def write_file(self, path: Needed, text: Needed) -> str:
        """Create or replace a file."""
        await self._change(files.write_file, path, text)
        return f"Wrote {path}."

    async def edit_file(self, path: Needed, old: Needed, new: Needed) -> str:
        """Replace the one place in a file where `old` stands."""
        await self._change(files.edit_file, path, old, new)
        return f"Changed {path}."

    async def fetch(self, url: str, start: Count = None) -> str:
        """Get a URL as text."""
        allowed = set(self.grants)

        async def permit(host: str, port: int, private: bool) -> None:
            grant = _host_grant(host)
            named = not allowed.isdisjoint((grant, f"{grant}:{port}"))
            if not named and (private or not holds(self.grants, "net")):
                allowed.update(await self.obtain(grant, url))

        try:
            now, tz = self._work.node.clock.now(), self._work.tz
            text = await web_text.fetch(
                url, permit, now=now, tz=tz, start=start or 0, room=self._room
            )
            return as_data("the web", text)
        except Refused as error:  # It may quote the page.
            raise Refused(as_data("the web", str(error))) from None

    async def _change(self, act: Callable[..., None], *values: str) -> None:
        grants = await self._for_writing(self.grants)
        if "write" in self.grants and "write" not in grants:
            raise NotGranted(
                f"A job runs code from this folder outside the sandbox, and {self._unwritable}. "
                "Do not try another way round."
            )
        await self._on_files(grants, act, *values)

    async def _on_files(
        self, grants: Grants, act: Callable[..., T], *values: str, **options: int
    ) -> T:
        while True:
            try:
                bounds = self._access(grants).bounds
                return await asyncio.to_thread(act, bounds, *values, **options)
            except NotGranted as error:
                if (error.grant or "").startswith(("host", "read:")) and "host" in self.grants:
                    raise Refused(
                        f"{error} File tools keep to the sandbox, so use `bash`."
                    ) from None
                if not (error.grant and error.grant not in grants and self._asks_for(error.grant)):
                    raise
                await self.obtain(error.grant, "\n\n".join(values))
                grants = (*grants, error.grant)

    @property
    def _unwritable(self) -> str:
        if self._work.limits.confined:
            return "changes here need the terminal, or `wakeful connect APP --allow host`"
        return "the person has not allowed changes here"

    def _asks_for(self, grant: str) -> bool:
        return False

    def _access(self, grants: Grants) -> Access:
        """`write:PATH` lifts the protection of that path."""
        access = self._work.access_with(grants)
        unlocked = tuple(map(self._located, subjects(grants, "write")))
        return replace(access, bounds=replace(access.bounds, unlocked=unlocked))

    def _located(self, path: str) -> Path:
        return Path(self._work.workdir, os.path.expanduser(path))  # noqa: PTH111 (it never raises)

    async def _for_writing(self, grants: Grants) -> Grants:
        """Brings the protected files up to date. A chat loses `write` until sharing is accepted."""
        work = self._work
        await work.protect_files_in_use()
        if work.job or holds(grants, "host"):
            return grants
        for sharing in await asyncio.to_thread(self._unaccepted):
            if sharing.key not in work.shares:
                await self._settle(sharing)
            if not work.shares.get(sharing.key):
                return tuple(grant for grant in grants if grant != "write")
        return grants

    def _unaccepted(self) -> list[Sharing]:
        store = self._work.node.store
        found = shared_with(store.jobs.with_commands(), self._work.workdir, None)
        confined = self._work.limits.confined  # An earlier yes was for chats at the terminal.
        return [each for each in found if confined or not store.mark(each.key)]

    async def _settle(self, sharing: Sharing) -> None:
        """Puts any answer into the work's `shares`."""

    def _offers(self, grant: str) -> bool:
        return holds(self.grants, grant) or bool(subjects(self.grants, grant))

    async def obtain(self, grant: str, details: str) -> Grants:
        """The grants for one call, with this one among them."""
        if not holds(self.grants, grant):
            raise NotGranted(f"This needs the grant `{grant}`, which you lack.", grant)
        return self.grants

    async def _run(self, command: str, grants: Grants) -> str:
        access = self._access(grants)
        if job := self._work.job:
            if command.strip() in job.spec.host_commands():
                access = await self._work.for_host(access, command)
            finished, lacked = await access.run(command, max_output=self._room)
        else:
            finished, lacked = await self._run_for_a_while(access, command)
        lines = [as_data("a command", finished.output.rstrip() or "(no output)")]
        if finished.status:
            lines.append(f"Exit status {finished.status}.")
        if lacked:
            self._work.lack(lacked)
            lines.append(self._advice(lacked))
        return "\n".join(lines)

    async def _run_for_a_while(self, access: Access, command: str) -> tuple[Finished, str | None]:
        printed = Excerpt(self._room)
        try:
            async with time_limit(self._work, COMMAND_LIMIT):
                return await access.run(command, on_output=printed.add, max_output=self._room)
        except TimeoutError:
            minutes = COMMAND_LIMIT // timedelta(minutes=1)
            raise Refused(
                f"It was stopped after {minutes} minutes. Longer work belongs in "
                f"the background.\n{as_data('a command', str(printed))}"
            ) from None

    def _advice(self, lacked: str) -> str:
        return f"It needs the grant `{lacked}`, which you lack. Say so in your answer."


class AttendedWorkspaceTools(WorkspaceTools):
    """The same tools for a person's turn, which ask the person for a grant that is lacking."""

    def __init__(self, site: Site, turn: Turn) -> None:
        super().__init__(turn)
        self._site = site

    async def bash(self, command: Needed, allow: Text = None, background: Flag = None) -> str:
        """Run a shell command in the workdir, in a sandbox with no network and a read-only .git.

        Args:
            allow: Ask the person for one of net, read:PATH, write:PATH (protected), env:NAME, host.
            background: For long commands. You get the result in a later message.
        """
        allow = _requested(allow) if allow else None
        if background and allow and allow.startswith("write:"):
            raise Refused("A command in the background cannot change a protected path.")
        grants = self.grants
        sandboxed = self._work.access_with(grants).bounds_for(command) is not None
        if sandboxed and (fault := await asyncio.to_thread(shell.sandbox_fault)):
            grants = await self.obtain("host", f"{command}\n\n{fault}")
        elif allow and (sandboxed or allow.startswith("env:")):
            grants = await self.obtain(allow, command)
        grants = await self._for_writing(grants)
        if background:
            return await start_background(self._site, self._turn, command, grants)
        return await self._run(command, grants)

    async def write_file(self, path: Needed, text: Needed) -> str:
        """Create or replace a file."""
        if not self._is_checklist(path):
            return await super().write_file(path, text)
        return await change_checklist(self._site, Caller.of_turn(self._turn), lambda _old: text)

    async def edit_file(self, path: Needed, old: Needed, new: Needed) -> str:
        """Replace the one place in a file where `old` stands."""
        if not self._is_checklist(path):
            return await super().edit_file(path, old, new)

        def edit(text: str) -> str:
            if not old or text.count(old) != 1:
                raise Refused(f"Quote text that is in {path} exactly once, or use edit_heartbeat.")
            return text.replace(old, new)

        return await change_checklist(self._site, Caller.of_turn(self._turn), edit)

    def _is_checklist(self, path: str) -> bool:
        return Path(os.path.normpath(self._located(path))) == Path(self._work.workdir, CHECKLIST)

    def _offers(self, grant: str) -> bool:
        return True

    def _asks_for(self, grant: str) -> bool:
        return grant.startswith(_ON_REQUEST)

    async def _settle(self, sharing: Sharing) -> None:
        work, details = self._work, f"{sharing.describe()}\n{sharing.remedy()}"
        what = _("change files here, where {job} runs code as you").format(job=sharing.runner.name)
        question, choices = _question(what), ["no", "once", "always"]
        try:
            work.require_unconfined(what)
        except Refused:  # The turn goes on, and can only read.
            choice = None
        else:
            choice = await work.person.ask(question, details, choices) if work.person else None
        work.shares = {**work.shares, sharing.key: choice in ("once", "always")}
        if choice == "always":
            await work.node.write(work.node.store.set_mark, sharing.key, "accepted")

    def _change_of(self, path: str) -> str:
        """Words the change of a protected path, with who runs it, if anyone does."""
        target = real(self._located(path))
        names = {
            _("the job {job}").format(job=job.name) if job else "wakeful"
            for file, job in self._work.in_use.items()
            if target.is_relative_to(real(file)) or real(file).is_relative_to(target)
        }
        if not names:
            return _("change {path}, which is protected").format(path=path)
        text = _("change {path}, which {runners} runs")
        return text.format(path=path, runners=listed(sorted(names)))

    async def obtain(self, grant: str, details: str) -> Grants:
        if holds(self.grants, grant):
            return self.grants
        person, choices = self._work.person, ["no", "once", "always"]
        if paths := subjects((grant,), "write"):
            await self._work.protect_files_in_use()
            what, choices = await asyncio.to_thread(self._change_of, paths[0]), ["no", "once"]
        else:
            what = describe_grants((grant,))
        if leaves_sandbox(grant):
            self._work.require_unconfined(what)
        choice = await person.ask(_question(what), details, choices) if person else None
        if person is None or choice not in choices[1:]:
            raise NotGranted(f"The person did not allow `{grant}`. Do not try another way round.")
        if choice == "always":
            person.grants.add(grant)
        return tuple(sorted({*self.grants, grant}))

    def _advice(self, lacked: str) -> str:
        if lacked == "write":
            return f"This folder is read-only: {self._unwritable}. Say so in your answer."
        return f'The sandbox stopped it. To ask the person, call it again with allow="{lacked}".'
