"""The three ways into a conversation: at the keyboard, through a pipe, and for one turn."""

import asyncio
import os
import signal
import sys
from collections.abc import Callable, Coroutine
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import Any

from wakeful import shell
from wakeful.agent import warm_up
from wakeful.api import Wakeful
from wakeful.cli.chat import doorway
from wakeful.cli.chat.door import Terminal, detached
from wakeful.cli.chat.piped import appended, read_line
from wakeful.cli.chat.screen import Screen
from wakeful.cli.command import FAILED, OK, REFUSED
from wakeful.cli.first_run import offer_model
from wakeful.cli.output import one_line
from wakeful.config.settings import Home
from wakeful.conversation.session import model_fault
from wakeful.errors import Refused
from wakeful.language import _
from wakeful.operations.marks import get_mark, set_mark

Mode = Callable[[Terminal], Coroutine[Any, Any, int]]

SHOWN_ON_OPENING_CHARS = 1500
SHOWN_WAITING = 3


def run_chat(text: str | None, name: str) -> int:
    """Takes one turn on `text`, or without it stays until the person leaves. Returns the status."""
    if text is not None and not text.strip():
        raise Refused(_("The message is empty. Leave it out to open a chat."))
    at_keyboard = os.isatty(0) and sys.stdout.isatty()
    if at_keyboard:
        _offer_model(again=text is not None)
    if text is None:
        mode: Mode = _at_keyboard if at_keyboard else _piped
    else:
        mode = partial(_once, text=appended(text), at_keyboard=at_keyboard)
    screen = Screen(plain=mode is not _at_keyboard)
    with closing(Wakeful()) as wake:
        workdir = _workdir(wake.site.home, screen)
        try:
            return asyncio.run(_serve(wake, name, workdir, screen, mode, once=text is not None))
        except ExceptionGroup as faults:
            raise faults.exceptions[0] from None


def _offer_model(*, again: bool) -> None:
    """A skip is remembered. A message, which needs a model, asks `again`."""
    with closing(Wakeful()) as wake:
        if again or not get_mark(wake.site, "model offered"):
            offer_model(wake.site.home)
            set_mark(wake.site, "model offered")


def _workdir(home: Home, screen: Screen) -> str:
    try:
        here = Path.cwd()
    except OSError:
        raise Refused(_("The current folder no longer exists. Start in one that does.")) from None
    workdir = shell.safe_workdir(here, home.path.resolve() / "workspace")
    if workdir != here:
        screen.note(
            _("To keep your home folder private, the agent works in {workdir}.").format(
                workdir=workdir
            ),
            "yellow",
        )
        os.chdir(workdir)  # Jobs added here belong to the same folder as the conversation.
    return str(workdir)


async def _serve(
    wake: Wakeful, name: str, workdir: str, screen: Screen, mode: Mode, *, once: bool
) -> int:
    async with wake.running("once" if once else "chat") as node, asyncio.TaskGroup() as tasks:
        terminal = Terminal(wake, node, name, workdir, screen, tasks)
        _handle_signals(terminal)
        with terminal.feed.attached():
            terminal.spawn(terminal.feed.show())
            await terminal.session.open()
            talk = terminal.spawn(mode(terminal))
            talk.add_done_callback(lambda _: terminal.ended.set())
            await terminal.ended.wait()
            talk.cancel()
            await asyncio.wait([talk])
            await terminal.feed.caught_up()
            screen.settle()
            terminal.stop()
        if not once:
            for paragraph in await node.call(doorway.farewell, wake, node.id):
                screen.note(paragraph, "yellow")
        if terminal.feed.turn and not terminal.feed.turn.job:
            await terminal.session.stop()
    if talk.cancelled():
        return FAILED if once else OK
    return talk.result()


def _handle_signals(terminal: Terminal) -> None:
    def interrupt() -> None:
        if not terminal.interrupt():
            terminal.ended.set()

    handlers = {"SIGINT": interrupt, "SIGTERM": terminal.ended.set, "SIGHUP": terminal.ended.set}
    loop = terminal.node.loop
    for name, handler in handlers.items():
        # What was ignored on the way in, as by nohup, stays ignored.
        if (number := getattr(signal, name, None)) and signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, partial(_on_signal, loop, handler))


def _on_signal(loop: asyncio.AbstractEventLoop, handler: Callable[[], None], *_: object) -> None:
    with suppress(RuntimeError):  # The loop has closed, and the program is on its way out.
        loop.call_soon_threadsafe(handler)


async def _open(terminal: Terminal) -> None:
    """Says what is missing and what has arrived, then follows the inbox."""
    wake, screen = terminal.wake, terminal.screen
    if not model_fault(wake.site, terminal.key):
        terminal.spawn(detached(partial(warm_up, wake.settings)))  # While the person types.
        if fault := await detached(shell.sandbox_fault):
            screen.note(
                _("The agent will ask before each command. {fault}").format(fault=fault), "yellow"
            )
    arrived = await terminal.node.call(
        partial(doorway.arrivals, wake, terminal.key, watched=screen.watched)
    )
    if arrived.messages:
        screen.note(_("While you were away:"), "bold")
    for message in arrived.messages:
        terminal.feed.show_message(message, SHOWN_ON_OPENING_CHARS)
    if arrived.notes:
        screen.note("\n".join(arrived.notes), "yellow")
    terminal.spawn(terminal.feed.follow_inbox(arrived.last))


async def _at_keyboard(terminal: Terminal) -> int:
    # These are slow to load, and `wakeful TEXT` seldom needs a prompt.
    from prompt_toolkit.completion import ThreadedCompleter

    from wakeful.cli.chat.completer import SlashCompleter
    from wakeful.cli.chat.prompt import PrivateHistory, Prompt

    wake, lines, typed = terminal.wake, list[str](), asyncio.Event()

    def on_line(line: str) -> None:
        lines.append(line)
        typed.set()

    prompt = Prompt(
        terminal.screen,
        on_line=on_line,
        on_interrupt=terminal.interrupt,
        on_end=terminal.ended.set,
        status=lambda: _status(terminal, lines),
        history=PrivateHistory(wake.site.home.create() / "history", wake.site.mask),
        completer=ThreadedCompleter(SlashCompleter(wake)),
    )
    terminal.keyboard.read, terminal.feed.on_turn = prompt.read, prompt.refresh
    agent = wake.settings.agent or wake.settings.model or _("no model")
    terminal.screen.message(
        _("wakeful, with {agent}").format(agent=agent),
        _(
            'The conversation "{name}" in {workdir}\nJobs run while it is open. /help '
            "lists the commands."
        ).format(name=terminal.name, workdir=terminal.workdir),
        "bold",
    )
    async with prompt.open():
        await _open(terminal)
        while not terminal.leaving:
            if not lines:
                typed.clear()
                await typed.wait()
            await terminal.take(lines.pop(0), wait=False)
            prompt.refresh()
    return OK


def _status(terminal: Terminal, lines: list[str]) -> list[str]:
    turn = terminal.feed.turn
    waiting = [*terminal.unanswered[bool(turn and not turn.job) :], *lines]
    status = [
        _("queued: {text}").format(text=one_line(text, 60)) for text in waiting[:SHOWN_WAITING]
    ]
    if len(waiting) > SHOWN_WAITING:
        status.append(_("and {count:,} more").format(count=len(waiting) - SHOWN_WAITING))
    busy = turn or terminal.command
    return [_("working… Ctrl-C stops it"), *status] if busy else status


async def _piped(terminal: Terminal) -> int:
    await _open(terminal)
    status = OK
    while not terminal.leaving and (line := await detached(read_line)) is not None:
        if line.strip():
            status = max(status, min(await terminal.take(line, wait=True), REFUSED))
    return status


async def _once(terminal: Terminal, *, text: str, at_keyboard: bool) -> int:
    if at_keyboard:
        terminal.keyboard.read = partial(_read_once, terminal)
    if not (text.startswith("/") or model_fault(terminal.wake.site, terminal.key)):
        terminal.spawn(detached(shell.sandbox_fault))  # Tried while the model's client loads.
    return min(await terminal.take(text, wait=True), REFUSED)


async def _read_once(terminal: Terminal, label: str) -> str:
    """Takes the keyboard for one answer only: what is typed at other times is for the shell."""
    from wakeful.cli.chat.prompt import Prompt

    prompt = Prompt(
        terminal.screen,
        on_line=lambda line: None,
        on_interrupt=terminal.interrupt,
        on_end=terminal.ended.set,
    )
    async with prompt.open():
        return await prompt.read(label)
