"""The terminal's door: hands each line to the conversation or the command line, and shows it."""

import asyncio
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import CancelledError, Future
from contextlib import suppress
from typing import Any, TypeVar

from wakeful.api import Wakeful
from wakeful.cli import invoke
from wakeful.cli.chat import slash
from wakeful.cli.chat.feed import Feed
from wakeful.cli.chat.keyboard import Keyboard
from wakeful.cli.chat.screen import Screen
from wakeful.cli.command import FAILED, OK, REFUSED, Ask, Call
from wakeful.cli.commands.service import offer_service
from wakeful.conversation import commands
from wakeful.conversation.session import Session
from wakeful.core.conversations import Envelope
from wakeful.core.jobs import conversation_key
from wakeful.core.messages import clip
from wakeful.core.runs import Run
from wakeful.engine.node import Node
from wakeful.errors import Refused, WakefulError
from wakeful.language import N_, _
from wakeful.operations.reviews import current_user

T = TypeVar("T")

ECHOED_CHARS = 400
NEWEST_JOBS = 20
KEYS = N_(
    "Anything else goes to the agent. Tab completes, Alt-Enter starts a new line, "
    "Ctrl-R searches what you typed before, and Ctrl-C stops the turn."
)


class Terminal:
    def __init__(
        self,
        wake: Wakeful,
        node: Node,
        name: str,
        workdir: str,
        screen: Screen,
        tasks: asyncio.TaskGroup,
    ) -> None:
        self.wake, self.node, self.screen = wake, node, screen
        self.name, self.workdir, self.key = name, workdir, conversation_key(name, workdir)
        self.feed = Feed(wake, node, self.key, screen, live=node.role == "chat")
        self.keyboard = Keyboard(screen, self.feed.caught_up)
        envelope = Envelope(sender=current_user(), door="terminal")
        self.session = Session(node, self.key, envelope, ask=self.keyboard.ask)
        self.ended = asyncio.Event()
        """Ends the chat at once, whatever it is doing."""
        self.leaving = False
        """Whether the last line taken was /exit."""
        self.unanswered: list[str] = []
        self.command: asyncio.Task[int] | None = None
        self._group = tasks
        self._tasks: set[asyncio.Task[Any]] = set()

    def spawn(self, work: Coroutine[Any, Any, T]) -> "asyncio.Task[T]":
        """Runs beside the conversation, until `stop` at the latest. A fault ends the chat."""
        task = self._group.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    def stop(self) -> None:
        for task in self._tasks:
            task.cancel()

    def interrupt(self) -> bool:
        """Stops the command in hand, or else the turn. Returns whether there was either."""
        if self.command:
            self.command.cancel()
        elif self.unanswered or self.feed.turn:
            self.spawn(self._reported(self._stop_turn()))
        else:
            return False
        return True

    async def take(self, line: str, *, wait: bool) -> int:
        """Returns the line's exit status. Unless told to `wait`, it only queues a message."""
        try:
            words = slash.parse(line)
        except Refused as error:
            return self._refuse(line, error)
        if words is None:
            return await self.say(line, wait=wait)
        self._echo(line)
        self.command = self.spawn(self._reported(self._perform(words)))
        await asyncio.wait([self.command])
        command, self.command = self.command, None
        await self.feed.caught_up()
        if command.cancelled():
            self.screen.note(_("No longer waiting for that command."), "dim")
            return FAILED
        return command.result()

    async def say(self, text: str, *, wait: bool) -> int:
        self.unanswered.append(text)
        try:
            run = await self.session.send(text)
        except WakefulError as error:
            self.unanswered.remove(text)
            return self._refuse(clip(text, ECHOED_CHARS), error)
        turn = self.spawn(self._reported(self._follow(run, text)))
        return await turn if wait else OK

    async def _follow(self, run: Run, text: str) -> int:
        try:
            run = await self.node.until_ended(run)
            await self.feed.shown(run)
        finally:
            self.unanswered.remove(text)
            self.feed.on_turn()
        if self.keyboard.read is not None and await self.node.call(self._made_a_lasting_job, run):
            await self._asking(lambda ask: offer_service(Call(self.wake, ask)))
        return OK if run.state == "done" else FAILED

    def _made_a_lasting_job(self, turn: Run) -> bool:
        return any(
            job.spec.origin == self.key
            and job.created >= turn.slot
            and not (job.node or job.schedule.immediate)
            for job in self.wake.jobs(all=True, limit=NEWEST_JOBS)
        )

    async def _stop_turn(self) -> int:
        await self.session.stop()
        return OK

    async def _perform(self, words: list[str]) -> int:
        match words:
            case ["exit", *_]:
                self.leaving = True
            case ["new"]:
                if waiting := await self.session.start_afresh():
                    await self.node.until_ended(waiting)
                    await self.feed.caught_up()
                self.screen.note(_(commands.STARTED_AFRESH), "dim")
            case ["new" | "remind", *_] | ["stop"]:
                self.screen.verbatim(await commands.perform(self.session, words) + "\n")
            case ["help", topic, *_] if (name := topic.lstrip("/")) not in slash.OWN:
                return await self._invoke([slash.ALIASES.get(name, name), "--help"])
            case ["help", *_]:
                self.screen.table({f"/{name}": _(text) for name, text in slash.SUMMARIES.items()})
                self.screen.note(_(KEYS), "dim")
            case _:
                return await self._invoke(words)
        return OK

    async def _invoke(self, words: list[str]) -> int:
        return await self._asking(
            lambda ask: invoke(self.wake, words, ask=ask, conversation=self.name)
        )

    async def _asking(self, work: Callable[[Ask], T]) -> T:
        """Does blocking work that may put yes-or-no questions to the person."""
        questions: list[Future[str | None]] = []
        abandoned = False

        def ask(question: str) -> bool:
            if abandoned:
                return False
            if self.keyboard.read is None:
                raise Refused(_("This asks first, and piped input cannot answer. Add --yes."))
            asking = self.session.ask(question, "", ("yes", "no"))
            questions.append(asyncio.run_coroutine_threadsafe(asking, self.node.loop))
            with suppress(CancelledError):
                return questions[-1].result() == "yes"
            return False

        try:
            return await detached(lambda: work(ask))
        finally:
            abandoned = True
            for question in questions:
                question.cancel()

    async def _reported(self, work: Coroutine[Any, Any, int]) -> int:
        try:
            return await work
        except WakefulError as error:
            return self._report(error)

    def _refuse(self, line: str, error: WakefulError) -> int:
        self._echo(line)
        return self._report(error)

    def _report(self, error: WakefulError) -> int:
        self.screen.note(str(error), "red")
        return REFUSED if isinstance(error, Refused) else FAILED

    def _echo(self, line: str) -> None:
        if not self.screen.plain:
            self.screen.said(line)


async def detached(work: Callable[[], T]) -> T:
    """Like `asyncio.to_thread`, but work that never returns cannot keep the program alive."""
    outcome = Future[T]()

    def run() -> None:
        if outcome.set_running_or_notify_cancel():
            try:
                outcome.set_result(work())
            except BaseException as error:
                outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(outcome)
