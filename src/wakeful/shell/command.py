"""Running one command, on the host or in the sandbox."""

import asyncio
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar, cast

from wakeful.errors import NotGranted, Refused, WakefulError
from wakeful.language import _
from wakeful.shell import windows
from wakeful.shell.bounds import Bounds
from wakeful.shell.choice import chosen_backend, sandbox_fault, write_withheld
from wakeful.shell.denials import denied_change
from wakeful.shell.guard import GUARD, OWN_CONSOLE_GROUP
from wakeful.shell.launch import Launch
from wakeful.shell.limits import INTERVAL, Usage
from wakeful.shell.output import Finished, Output
from wakeful.shell.probe import system_program
from wakeful.shell.sandbox import sandboxed
from wakeful.shell.startup import Renamed, describe_renamed
from wakeful.shell.syntax import ends_in_background
from wakeful.shell.tree import MARK, end_trees

T = TypeVar("T")

LINGER = 0.2
"""Seconds to wait for more output after a command has exited and left its pipes to a child."""

LAST_STATUS = 1.0
"""Seconds for a shell to report on a background child whose output has just ended."""

_UNPASSABLE = re.compile(r"[\0\ud800-\udc7f\udd00-\udfff]")

_THREADS = ThreadPoolExecutor(64, thread_name_prefix="wakeful-shell")
"""Apart from the loop's own pool, so that a timeout never waits behind a slow channel."""


class _Child(asyncio.SubprocessProtocol):
    def __init__(self, output: Output, on_output: Callable[[str], None] | None) -> None:
        self.output, self.on_output = output, on_output
        self.exited, self.drained = asyncio.Event(), asyncio.Event()
        self.transport: asyncio.SubprocessTransport | None = None
        self._open = {1, 2}

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.SubprocessTransport, transport)

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if (text := self.output.add(fd, data)) and self.on_output and not self.drained.is_set():
            self.on_output(text)

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        if fd in self._open:
            self.pipe_data_received(fd, b"")
            self._open.remove(fd)
        if not self._open:
            self.drained.set()

    def say(self, line: str) -> None:
        """Adds a line of wakeful's own to the command's standard error."""
        text = self.output.add(2, f"\n{line}\n".encode())
        if self.on_output:
            self.on_output(text)

    def process_exited(self) -> None:
        self.exited.set()


async def run_command(
    command: str | Sequence[str],
    *,
    cwd: Path,
    env: Mapping[str, str],
    bounds: Bounds | None = None,
    stdin: str | None = None,
    on_output: Callable[[str], None] | None = None,
    max_output: int = 64_000,
    output: Output | None = None,
    await_background: bool = False,
    on_renamed: Callable[[Renamed], None] | None = None,
) -> Finished:
    """Run a shell line or an argument list: within `bounds`, or with none on the host.

    Cancelling ends all that the command started. What it leaves in the background when it exits
    ends at once in the sandbox, and with the node on the host. With `await_background` it is
    waited for while it holds the command's output, as in cron, and a line that ends in `&` has the
    status of what it started. A caller that brings the `output` still has it after a cancellation.
    `on_renamed` is called in a thread with the startup files that were set aside, even then.
    """
    loop = asyncio.get_running_loop()
    child = _Child(output or Output(max_output), on_output)
    detached = False
    posix_line = command if isinstance(command, str) and os.name != "nt" else ""
    if forks := await_background and ends_in_background(posix_line):
        # The shell lets go of the pipes, so that their end tells that the child has too.
        command = f"{posix_line}\nexec >&- 2>&-; wait $!"
    held = ExitStack()
    renamed: Renamed = {}
    if on_renamed:
        held.callback(lambda: renamed and on_renamed(renamed))
    try:
        launch = await _in_thread(partial(_prepare, command, cwd, env, bounds, held, renamed))
        try:
            # From the loop's thread, because the sandbox dies with the thread that started it.
            await _to_its_end(loop.create_task(_start(child, launch, cwd, stdin, held)))
            if forks and not bounds:
                await child.drained.wait()
                detached = not await _within(LAST_STATUS, child.exited)
            else:
                passed = await _watch(child, launch.usage)
                await _within(None if await_background else LINGER, child.drained)
                if launch.usage and child.transport and child.transport.get_returncode():
                    passed = passed or launch.usage.explain(child.output.summary())
                if passed:
                    child.say(passed)
        except asyncio.CancelledError:
            leaders = [child.transport.get_pid()] if child.transport else []
            await _in_thread(partial(end_trees, leaders, launch.env[MARK]))
            if child.transport and not child.exited.is_set():
                await asyncio.wait([loop.create_task(child.exited.wait())], timeout=LINGER)
            raise
    except OSError as error:
        raise WakefulError(
            _("The command could not start: {error}.").format(error=error)
        ) from error
    finally:
        child.drained.set()
        if child.transport:
            child.transport.close()
        if bounds:
            await _in_thread(held.close)
        else:
            held.close()
    assert child.transport
    if renamed:
        child.say(describe_renamed(renamed))
    status = child.transport.get_returncode() or 0
    if bounds and (backend := chosen_backend()):
        printed = child.output.finished(status)
        if status and printed.output.startswith(backend.prefix):
            failure = _("The sandbox could not be set up: {output}")
            raise WakefulError(failure.format(output=printed.output.strip()))
        if (withheld := write_withheld()) and denied_change(printed, bounds):
            child.say(withheld)
    return child.output.finished(status, detached=detached)


async def _watch(child: _Child, usage: Usage | None) -> str | None:
    """Waits for the command to exit. Returns why it was stopped, if it passed a limit."""
    passed = None
    while not await _within(INTERVAL if usage else None, child.exited):
        if usage and child.transport and not passed:
            passed = await _in_thread(partial(usage.enforce, child.transport.get_pid()))
    return passed


async def _within(seconds: float | None, event: asyncio.Event) -> bool:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
    return event.is_set()


def _prepare(
    command: str | Sequence[str],
    cwd: Path,
    env: Mapping[str, str],
    bounds: Bounds | None,
    held: ExitStack,
    renamed: Renamed,
) -> Launch:
    if not cwd.is_dir():
        raise WakefulError(
            _("The folder {cwd} does not exist. Restore it, or set another workdir.").format(
                cwd=cwd
            )
        )
    argv = [*_shell(), command] if isinstance(command, str) else list(command)
    if not argv:
        raise Refused(_("The command is empty. Name a program."))
    if any(map(_UNPASSABLE.search, (*argv, *env, *env.values()))):
        raise Refused(_("A command cannot hold a NUL or half of a character. Remove it."))
    program = str(cwd / argv[0]) if os.sep in argv[0] else argv[0]
    if not (found := shutil.which(program, path=env.get("PATH", os.defpath))):
        raise WakefulError(
            _(
                "There is no program {program} that can be run. Install it, or give its full path."
            ).format(program=repr(argv[0]))
        )
    if sys.platform == "win32" and not isinstance(command, str):
        argv = windows.started_as(found, argv[1:])
    launch = Launch(argv, {**env, MARK: GUARD.new_mark()})
    if not bounds:
        return launch
    if not (backend := chosen_backend()):
        refusal = _("The command did not run. {fault}").format(fault=sandbox_fault())
        raise NotGranted(refusal, grant="host")
    return sandboxed(backend, launch, cwd, bounds, held, renamed)


@cache
def _shell() -> tuple[str, str]:
    if os.name == "nt":
        return os.environ.get("COMSPEC", "cmd.exe"), "/c"
    return system_program("bash") or "/bin/sh", "-c"


async def _start(
    child: _Child, launch: Launch, cwd: Path, stdin: str | None, held: ExitStack
) -> None:
    loop = asyncio.get_running_loop()
    options: dict[str, Any] = {
        "stdin": subprocess.DEVNULL if stdin is None else subprocess.PIPE,
        "cwd": cwd,
        "env": launch.env,
        "pass_fds": launch.fds,
        "start_new_session": True,
        "creationflags": OWN_CONSOLE_GROUP,
    }
    if os.name == "nt" and tuple(launch.argv[:-1]) == _shell():
        # cmd.exe does not read the quoting that an argument list would get.
        transport, _ = await loop.subprocess_shell(lambda: child, launch.argv[-1], **options)
    else:
        transport, _ = await loop.subprocess_exec(lambda: child, *launch.argv, **options)
    held.enter_context(GUARD.watching(transport.get_pid()))
    if launch.leaves_group:
        held.callback(end_trees, [transport.get_pid()], launch.env[MARK])
    if stdin is not None:
        pipe = cast(asyncio.WriteTransport, transport.get_pipe_transport(0))
        pipe.write(stdin.encode(errors="replace"))
        pipe.close()


async def _in_thread(work: Callable[[], T]) -> T:
    return await _to_its_end(asyncio.get_running_loop().run_in_executor(_THREADS, work))


async def _to_its_end(step: asyncio.Future[T]) -> T:
    """Put off a cancellation until the step is over, so that nothing is left half made."""
    cancelled = None
    while not step.done():
        try:
            await asyncio.wait([step])
        except asyncio.CancelledError as error:
            cancelled = error
    if cancelled:
        if not step.cancelled():
            step.exception()  # read, so that asyncio does not report it as lost
        raise cancelled
    return step.result()
