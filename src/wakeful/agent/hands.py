"""The tools that touch the world. Their docstrings are what the model reads."""

import asyncio
from collections.abc import Callable
from datetime import timedelta
from typing import Any, Literal

from wakeful import shell
from wakeful.agent.toolbox import note_lack
from wakeful.core.grants import Grants, describe_grants, holds
from wakeful.core.messages import as_data
from wakeful.engine.access import Access
from wakeful.engine.turn import Turn
from wakeful.errors import NotGranted, Refused
from wakeful.operations import Operations
from wakeful.shell.output import Excerpt
from wakeful.timing import format_duration
from wakeful.tools import start_background

MAX_OUTPUT_CHARS = 16_000
COMMAND_LIMIT = timedelta(minutes=10)
"""For a person's turn. A job has its own timeout."""

GRANT_OF = {"write_file": "write", "edit_file": "write", "fetch": "net"}


class Hands:
    """Keeps to the grants that the turn holds, and asks nobody."""

    def __init__(self, turn: Turn) -> None:
        self._turn, self._work = turn, turn.work
        self._room = min(MAX_OUTPUT_CHARS, self._work.node.site.settings.context_tokens // 2)

    @property
    def grants(self) -> Grants:
        """A person may have allowed more since the turn began."""
        person = self._work.person
        return tuple(sorted({*self._work.grants, *(person.grants if person else ())}))

    def tools(self) -> list[Callable[..., Any]]:
        granted = [name for name, grant in GRANT_OF.items() if self._offers(grant)]
        return [getattr(self, name) for name in ("bash", "read_file", *granted)]

    async def bash(self, command: str) -> str:
        """Run a shell command in the workdir."""
        return await self._run(command, self.grants)

    def read_file(self, path: str, offset: int = 0) -> str:
        """Read a text file, or list a folder."""
        bounds = self._work.access.bounds
        return as_data("a file", shell.read_file(bounds, path, offset=offset, max_chars=self._room))

    def write_file(self, path: str, text: str) -> str:
        """Create or replace a file."""
        shell.write_file(self._work.access.bounds, path, text)
        return f"Wrote {path}."

    def edit_file(self, path: str, old: str, new: str) -> str:
        """Replace the one place in a file where `old` stands."""
        shell.edit_file(self._work.access.bounds, path, old, new)
        return f"Changed {path}."

    async def fetch(self, url: str) -> str:
        """Get a web page as text."""
        await self._obtain("net", url)
        try:
            return as_data("the web", await shell.fetch(url, max_chars=self._room))
        except Refused as error:  # It may quote the page.
            raise Refused(as_data("the web", str(error))) from None

    def _offers(self, grant: str) -> bool:
        return holds(self.grants, grant)

    async def _obtain(self, grant: str, details: str) -> Grants:
        """The grants for one call, with this one among them."""
        if not holds(self.grants, grant):
            raise NotGranted(f"This needs the grant `{grant}`, which you lack.", grant)
        return self.grants

    async def _run(self, command: str, grants: Grants) -> str:
        access = self._work.access_with(grants)
        if self._work.job:
            finished, lacked = await access.run(command, max_output=self._room)
        else:
            finished, lacked = await self._run_for_a_while(access, command)
        lines = [as_data("a command", finished.output.rstrip() or "(no output)")]
        if finished.status:
            lines.append(f"Exit status {finished.status}.")
        if lacked:
            note_lack(self._work, lacked)
            lines.append(self._advice(lacked))
        return "\n".join(lines)

    async def _run_for_a_while(
        self, access: Access, command: str
    ) -> tuple["shell.Finished", str | None]:
        printed, clock = Excerpt(self._room), self._work.node.clock
        try:
            async with asyncio.timeout(None) as limit:
                timer = clock.call_later(COMMAND_LIMIT.seconds, lambda: limit.reschedule(0))
                try:
                    return await access.run(command, on_output=printed.add, max_output=self._room)
                finally:
                    timer.cancel()
        except TimeoutError:
            raise Refused(
                f"It was stopped after {format_duration(COMMAND_LIMIT)}. Longer work belongs in "
                f"the background.\n{as_data('a command', str(printed))}"
            ) from None

    def _advice(self, lacked: str) -> str:
        return f"It needs the grant `{lacked}`, which you lack. Say so in your answer."


class AskingHands(Hands):
    """For a person's turn: what is not granted is put to them."""

    def __init__(self, wake: Operations, turn: Turn) -> None:
        super().__init__(turn)
        self._wake = wake

    async def bash(
        self, command: str, allow: Literal["net", "host"] | None = None, background: bool = False
    ) -> str:
        """Run a shell command in the workdir, in a sandbox with no network and a read-only .git.

        Args:
            allow: Ask the person for the network (net), or to run outside the sandbox (host).
            background: For long commands. You get the result in a later message.
        """
        grants = self.grants
        sandboxed = self._work.access_with(grants).bounds_for(command) is not None
        if sandboxed and (fault := await asyncio.to_thread(shell.sandbox_fault)):
            grants = await self._obtain("host", f"{command}\n\n{fault}")
        elif sandboxed and allow:
            grants = await self._obtain(allow, command)
        if background:
            return await start_background(self._wake, self._turn, command, grants)
        return await self._run(command, grants)

    def _offers(self, grant: str) -> bool:
        return True

    async def _obtain(self, grant: str, details: str) -> Grants:
        if holds(self.grants, grant):
            return self.grants
        question = f"May the agent {describe_grants((grant,))}?"
        person, choices = self._work.person, ["no", "once", "always"]
        choice = await person.ask(question, details, choices) if person else None
        if person is None or choice not in ("once", "always"):
            raise NotGranted(f"The person did not allow `{grant}`. Do not try another way round.")
        if choice == "always":
            person.grants.add(grant)
        return tuple(sorted({*self.grants, grant}))

    def _advice(self, lacked: str) -> str:
        return f'The sandbox stopped it. To ask the person, call it again with allow="{lacked}".'
