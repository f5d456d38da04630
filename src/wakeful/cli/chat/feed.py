"""Shows what happens, in the order in which it happened: the log, the turns and the inbox."""

import asyncio
import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from typing import TypeVar
from zoneinfo import ZoneInfo

from msgspec.structs import replace

from wakeful.api import Wakeful
from wakeful.cli.chat.doorway import is_for
from wakeful.cli.chat.screen import Screen
from wakeful.cli.descriptions import kind_of
from wakeful.core.choices import for_review
from wakeful.core.commands import SLASH, commands_as
from wakeful.core.controls import spelled_out
from wakeful.core.messages import Kind, Message, added_to, clip
from wakeful.core.runs import Run
from wakeful.engine.events import Event
from wakeful.engine.node import Node
from wakeful.errors import NotFound, StoreError
from wakeful.journal import log
from wakeful.language import _
from wakeful.operations.inbox import messages_after, messages_of_run
from wakeful.text.choices import with_commands
from wakeful.text.files import with_files
from wakeful.text.terms import under_review
from wakeful.timing import format_instant

K = TypeVar("K")
V = TypeVar("V")

CHAIN = ("scheduled", "fired", "delivering", "injected")
REPEAT_SECONDS = 50.0
"""A job that calls no model can fire every second. Its chain is shown no oftener than this."""
REMEMBERED = 1000
SHOWN_CHARS = 8000

_STYLES: dict[Kind, str] = {
    "result": "bold magenta",
    "notice": "bold magenta",
    "alert": "bold red",
    "review": "bold yellow",
}


class Feed(logging.Handler):
    def __init__(self, wake: Wakeful, node: Node, key: str, screen: Screen, *, live: bool) -> None:
        """Unless it is `live`, it shows only the person's own turn, and does not repeat them."""
        super().__init__()
        self._wake, self._node, self._key, self._screen, self._live = wake, node, key, screen, live
        self._queue = asyncio.Queue[Event | logging.LogRecord | list[Message]]()
        self._streamed, self._receipted = "", False
        """The answer as far as it has been shown, and whether a tool's receipt has."""
        self._turns_shown: dict[int, None] = {}
        self._logged: dict[tuple[str, str], float] = {}
        self.turn: Run | None = None
        """The conversation's turn under way."""
        self.on_turn: Callable[[], None] = lambda: None

    @contextmanager
    def attached(self) -> Iterator[None]:
        level = log.level
        log.setLevel(logging.INFO if self._live else logging.WARNING)
        log.addHandler(self)
        self._node.watchers.append(self._add)
        try:
            yield
        finally:
            self._node.watchers.remove(self._add)
            log.removeHandler(self)
            log.setLevel(level)

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.WARNING or getattr(record, "event", None) in CHAIN:
            self._add(record)

    async def show(self) -> None:
        while True:
            item = await self._queue.get()
            # The engine reports a store that is in trouble, and an unmarked message comes again.
            with suppress(StoreError):
                if isinstance(item, Event):
                    await self._show_event(item)
                elif isinstance(item, logging.LogRecord):
                    await self._show_record(item)
                else:
                    await self._show_messages(item)
            self._queue.task_done()

    async def caught_up(self) -> None:
        await asyncio.sleep(0)
        await self._queue.join()

    async def shown(self, run: Run) -> None:
        """Returns once a turn that has ended is on the screen. The store may know of it first."""
        self._add(Event("ended", run, ""))
        await self.caught_up()

    async def follow_inbox(self, last: int) -> None:
        while True:
            change, messages = self._node.next_change(), []
            with suppress(StoreError):
                messages = await self._node.call(messages_after, self._wake.site, last)
            if messages:
                last = messages[-1].id
                self._add(messages)
                await self.caught_up()
            else:
                await change.wait()

    def show_message(self, message: Message, limit: int = SHOWN_CHARS) -> None:
        wake = self._wake
        when = self._time(message.at)
        if (now := wake.clock.now()).timestamp() - message.at.timestamp() > 60:
            when = format_instant(message.at.replace(second=0), wake.site.tz, now=now)
        with commands_as(SLASH):
            text = with_files(with_commands(message.body, message.choices), message.extras)
        if message.kind != "review" and len(text) > limit:
            text = clip(text, limit) + "\n" + _("/inbox has all of it.")
        about = message.name if message.kind in ("result", "notice") else None
        self._screen.message(f"● {when} {about or kind_of(message)}", text, _STYLES[message.kind])

    def _add(self, item: Event | logging.LogRecord | list[Message]) -> None:
        # Records come from any thread. Everything takes their way, so that nothing overtakes.
        self._node.loop.call_soon_threadsafe(self._queue.put_nowait, item)

    async def _show_event(self, event: Event) -> None:
        screen, run = self._screen, event.run
        starting = event.kind == "started" and run.conversation == self._key
        if not (starting or (self.turn and self.turn.id == run.id)):
            return
        if event.kind != "text":
            screen.settle()
        match event.kind:
            case "started":
                self.turn, self._streamed = run, ""
                if run.job:
                    _remember(self._turns_shown, run.id, None)
                if run.job or not screen.plain:
                    screen.said(clip(event.text, 1000) if run.job else event.text)
            case "text" if screen.watched:
                self._streamed += event.text
                screen.stream(event.text)
            case "tool":
                self._streamed, self._receipted = "", False
                screen.step("▸ ", event.text, "blue", lines=6)
            case "tool_result" if event.text.strip() and not self._receipted:
                screen.step("  ", event.text, "dim", lines=3)
            case "receipt":
                self._receipted = True  # The tool's result would only say it again.
                screen.receipt(event.text)
            case "correction" if self._streamed:  # Otherwise it comes with the run's result.
                self._streamed = f"{self._streamed.strip()}\n\n{event.text}"
                screen.note(event.text, "yellow")
            case "status":
                screen.log(event.text)
            case "ended":
                self.turn = None
                await self._show_end(run)
        self.on_turn()

    async def _show_end(self, run: Run) -> None:
        if not self._streamed:
            self._screen.answer(run.result or "")
        elif run.job and (added := added_to(self._streamed, run.result)):
            self._screen.answer(added)
        reported = False
        if self._live and run.job and run.error:
            reported = await self._node.call(self._is_reported, run)
        if run.error and not reported:
            self._screen.note(run.error, "red")
        elif run.state == "cancelled":
            self._screen.note(_("Stopped."), "dim")

    def _is_reported(self, run: Run) -> bool:
        """Whether the inbox is about to show the run's error. A repeated one raises no alert."""
        messages = messages_of_run(self._wake.site, run)
        return any(choice.verb == "run" for message in messages for choice in message.choices)

    async def _show_record(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.WARNING:
            self._screen.note(record.getMessage(), "red")
            return
        event, id = record.__dict__["event"], record.__dict__["job"]
        if time.monotonic() < self._logged.get((id, event), 0):
            return
        # A new job may be logged before its transaction ends, and a write waits for that.
        read = self._node.write if event == "scheduled" else self._node.call
        try:
            job = await read(self._wake.job, id)
        except NotFound:
            return
        if job.spec.policy.in_steps and event != "scheduled":
            return  # It has many short runs, and sends word of those that matter.
        mine = self._key in (job.spec.origin, job.conversation)
        if not (mine and job.spec.ask):
            _remember(self._logged, (id, event), time.monotonic() + REPEAT_SECONDS)
        if mine:
            at = datetime.fromtimestamp(record.created).astimezone()
            self._screen.log(f"{self._time(at)} {event} {job.name}")

    async def _show_messages(self, messages: list[Message]) -> None:
        watched = self._screen.watched
        for message in messages:
            if not (watched or message.conversation == self._key):
                continue  # A script's output is no place for what was meant for someone else.
            if message.kind == "review":
                if current := await self._node.call(self._open_review, message):
                    self.show_message(current)
            elif not (message.kind == "result" and message.run in self._turns_shown):
                self.show_message(message)
        self._screen.bell()
        if watched:
            read = [message for message in messages if is_for(message, self._key)]
            await self._node.call(self._wake.mark_seen, read)

    def _open_review(self, message: Message) -> Message | None:
        """What the message asks about, unless that has been answered already."""
        with suppress(NotFound):
            job = self._wake.job(self._wake.get_run(message.run or 0).job or "")
            for review in self._wake.reviews(job):
                if review.run == message.run:
                    body = spelled_out(under_review(job, review, self._wake.terms(job, review)))
                    return replace(message, body=body, choices=for_review(job, review))
        return None

    def _time(self, instant: datetime) -> str:
        return f"{instant.astimezone(ZoneInfo(self._wake.site.tz)):%H:%M:%S}"


def _remember(recent: dict[K, V], key: K, value: V) -> None:
    recent[key] = value
    if len(recent) > REMEMBERED:
        del recent[next(iter(recent))]
