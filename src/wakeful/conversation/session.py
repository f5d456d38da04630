"""A conversation that is open at a door: sending, waiting, stopping, questions and receipts."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from contextlib import nullcontext, suppress
from datetime import datetime
from typing import Any

from msgspec.structs import replace

from wakeful.core.commands import SLASH, commands_as
from wakeful.core.controls import spelled_out
from wakeful.core.conversations import Envelope, Question
from wakeful.core.jobs import Spec, split_conversation
from wakeful.core.messages import Draft, Extras
from wakeful.core.needs import message_need
from wakeful.core.runs import Run
from wakeful.engine.events import Event
from wakeful.engine.node import Node
from wakeful.errors import Refused, StoreError
from wakeful.language import _, language
from wakeful.site import Site
from wakeful.text.alerts import message_text
from wakeful.text.choices import with_commands

MAX_MESSAGE_CHARS = 200_000
MAX_WAITING = 100
MAX_FILES = 10

Ask = Callable[[Question], Awaitable[str | None]]


def model_fault(site: Site, key: str) -> str | None:
    """Why no message in this conversation can be answered, and what to do about it."""
    spec = Spec(when="now", tz=site.tz, workdir=split_conversation(key)[1], ask="…")
    return site.process.agent_fault(spec)


def check_file_count(count: int) -> None:
    if count > MAX_FILES:
        raise Refused(_("Send {count} files at most in a message.").format(count=MAX_FILES))


def may_send_again(site: Site, run: Run, door: str) -> bool:
    """Whether it is this door's message, was left unanswered, and has not been sent again."""
    envelopes = site.store.envelopes
    if not run.ended or run.state == "done" or not (envelope := envelopes.of(run)):
        return False
    repeated = envelopes.run_of(f"{door}:{_again(run)}")
    return envelope.door == door and not (envelope.afresh or repeated)


def _again(run: Run) -> str:
    return f"again {run.id}"


def as_typed(said: str | Draft) -> str:
    """The text, with a slash command for each choice that it offers."""
    if isinstance(said, str):
        return said
    with commands_as(SLASH):
        return with_commands(message_text(said.text), said.choices)


class Session:
    """To the engine, it is the person at the conversation.

    A door that has the person's attention passes `ask`, which puts a question and waits for the
    answer. Any other draws the open questions from the store, and calls `answer`.
    """

    def __init__(self, node: Node, key: str, envelope: Envelope, *, ask: Ask | None = None) -> None:
        self.node, self.site, self.key, self.envelope = node, node.site, key, envelope
        self.conversation, self.workdir = split_conversation(key)
        self.name, self.place = envelope.sender, envelope.door
        self.grants: set[str] = set()
        self._ask = ask
        self._turn: int | None = None
        self._closed = False
        self._saving: set[asyncio.Task[None]] = set()

    async def open(self) -> None:
        """From now on the conversation's turns are taken here, waiting messages first."""
        self.node.watchers.append(self._watch)
        await self.node.open(self.key, self)

    async def close(self) -> None:
        """A turn that is under way keeps this session until it ends."""
        self._closed = True
        self._stop_watching()
        await self.node.close(self.key)

    async def send(
        self,
        text: str,
        *,
        key: str | None = None,
        sent: datetime | None = None,
        files: tuple[str, ...] = (),
    ) -> Run:
        """Returns once the message is on disk. A second with the same `key` is the first again."""
        if len(text) > MAX_MESSAGE_CHARS:
            raise Refused(
                _(
                    "A message may have {most:,} characters at most. Put it in a file in "
                    "this folder, and name the file."
                ).format(most=MAX_MESSAGE_CHARS)
            )
        # A terminal can send bytes that are no text.
        text = text.replace("\r\n", "\n").replace("\0", "").encode(errors="replace").decode()
        if not (text.strip() or files):
            raise Refused(_("Write a message first."))
        text = text if text.strip() else "(no text)"
        check_file_count(len(files))
        if fault := model_fault(self.site, self.key):
            raise Refused(fault)
        envelope = replace(self.envelope, sender=self.name, files=files, lang=language())
        return await self.node.write(self._queue, text, envelope, key, sent)

    async def send_again(self, id: int) -> None:
        """Repeats a message that got no answer, with its files. A second call does nothing."""
        run, envelope = await self.node.call(self._message, id)
        if await self.node.call(may_send_again, self.site, run, self.place):
            await self.send(run.input or "", key=_again(run), files=envelope.files)

    async def withdraw(self, id: int) -> None:
        """Takes back one message that has not started."""

        def withdraw() -> None:
            run, _envelope = self._message(id)
            if run.state == "queued":
                self.site.store.stopping.stop(run, "stopped", self.site.clock.now())
            elif run.started:
                raise Refused(_("The agent has already been given that message."))

        await self.node.write(withdraw)

    async def stop(self, id: int | None = None) -> bool:
        return await self.node.write(self.stop_turn, id)

    async def start_afresh(self, *, at_once: bool = False) -> Run | None:
        """`at_once` first ends the person's turn, with its question, and what waits behind it."""

        def start() -> Run | None:
            if at_once:
                self.drop_waiting()
                if (turn := self.site.store.runs.turn_in(self.key)) and not turn.job:
                    self.stop_turn()
            return self.clear()

        return await self.node.write(start)

    async def tell(self, text: str, run: Run | None = None, *, key: str | None = None) -> None:
        await self.node.write(lambda: self.note(text, run, key=key))

    async def once(
        self, work: Callable[[], str | Draft | None], *, key: str | None, repeatable: bool = False
    ) -> None:
        """Does blocking work and stores what it says, in one transaction, once for each `key`.

        Work that can be slow stays out of the transaction, so it must be `repeatable`.
        """
        store = self.site.store

        def perform() -> None:
            with nullcontext() if repeatable else store.write():
                if not (key and self.has_taken(key)):
                    said = work()
                    with store.write():
                        self.note(said or "", key=key)

        await asyncio.to_thread(perform)

    async def ask(self, question: str, details: str, choices: Sequence[str]) -> str | None:
        node, questions = self.node, self.site.store.questions
        asked = await node.write(self._put, Question(0, question, details, tuple(choices)))
        try:
            if not self._ask:
                return await self._answered(asked)
            if choice := await self._ask(asked):
                await self.answer(asked.id, choice)
            return choice
        finally:
            self._save(node.write(questions.close, asked.id))

    async def answer(self, question: int, choice: str) -> None:
        """The first answer counts, and only at the door where the question was put."""
        questions = self.site.store.questions

        def answer() -> None:
            found = [each for each in questions.open(self.key, self.place) if each.id == question]
            if not found:
                raise Refused(_("That question is no longer open."))
            if choice not in found[0].choices:
                raise Refused(
                    _("Answer with one of: {names}.").format(names=", ".join(found[0].choices))
                )
            questions.close(question, choice)

        await self.node.write(answer)

    # These block. Those that change anything need a transaction around them.

    def has_taken(self, key: str) -> bool:
        store, key = self.site.store, f"{self.place}:{key}"
        return bool(store.envelopes.run_of(key)) or store.receipts.text_of(key) is not None

    def stop_turn(self, id: int | None = None) -> bool:
        """Stops the turn under way, unless `id` names another. Returns whether there was one."""
        store = self.site.store
        if not (run := store.runs.turn_in(self.key)) or id not in (None, run.id):
            return False
        store.stopping.stop(run, "stopped", self.site.clock.now())
        return True

    def drop_waiting(self) -> int:
        """Withdraws this door's messages that have not started, and returns how many."""
        store = self.site.store
        waiting = [
            run
            for run in store.envelopes.unanswered(self.key, self.place)
            if run.state == "queued" and not getattr(store.envelopes.of(run), "afresh", False)
        ]
        for run in waiting:
            store.stopping.stop(run, "stopped", self.site.clock.now())
        return len(waiting)

    def clear(self) -> Run | None:
        """Forgets the history and what was allowed. Returns the run that will, if it must wait.

        Messages that are still unanswered were said to the old conversation, so they go first.
        """
        store = self.site.store
        if store.envelopes.unanswered(self.key, self.place):
            return self._queue("/new", replace(self.envelope, afresh=True), None, None)
        store.conversations.clear(self.key, self.site.clock.now())
        return None

    def note(self, said: str | Draft, run: Run | None = None, *, key: str | None = None) -> None:
        """Stores a receipt, and sends it if a channel carries this conversation."""
        draft = said if isinstance(said, Draft) else Draft("result", self.site.mask(said))
        text, now = as_typed(draft), self.site.clock.now()
        self.site.store.receipts.add(self.key, text, run, now, key and f"{self.place}:{key}")
        if text:
            self._reply(draft, run)

    def _message(self, id: int) -> tuple[Run, Envelope]:
        run = self.site.store.runs.get(id)
        envelope = run and self.site.store.envelopes.of(run)
        if not (run and envelope and run.conversation == self.key):
            raise Refused(_("There is no such message in this conversation."))
        return run, envelope

    def _reply(self, draft: Draft, run: Run | None = None) -> None:
        if channel := self.envelope.reply_to:
            self.site.store.inbox.reply(draft, channel, self.key, run, self.site.clock.now())

    def _put(self, question: Question) -> Question:
        now = self.site.clock.now()
        asked = self.site.store.questions.put(self.key, self.place, self.node.id, now, question)
        text = spelled_out(f"{asked.text}\n\n{asked.details}".strip())
        self._reply(Draft("result", self.site.mask(text), extras=Extras(question=asked.id)))
        return asked

    async def _answered(self, question: Question) -> str | None:
        node, questions = self.node, self.site.store.questions
        limit = self.envelope.limits.answer_within
        lapse = limit and node.clock.call_later(
            limit, lambda: self._save(node.write(questions.close, question.id))
        )
        try:
            while True:
                change = node.next_change()
                closed, choice = await node.call(questions.outcome, question.id)
                if closed:
                    return choice
                await change.wait()
        finally:
            if lapse:
                lapse.cancel()

    def _queue(self, text: str, envelope: Envelope, key: str | None, sent: datetime | None) -> Run:
        store, now = self.site.store, self.site.clock.now()
        key = key and f"{self.place}:{key}"
        if key and (earlier := store.envelopes.run_of(key)):
            return earlier
        if len(store.envelopes.unanswered(self.key, self.place)) >= MAX_WAITING:
            raise Refused(
                _("{most} messages are waiting already. Let some be answered first.").format(
                    most=MAX_WAITING
                )
            )
        store.firing.note_speech(self.key, now)
        need = message_need(self.node.id, (self.place, self.key) if envelope.lasting else None)
        run = store.runs.queue_message(self.key, self.site.mask(text), need, min(sent or now, now))
        store.envelopes.add(run, envelope, key)
        return run

    def _watch(self, event: Event) -> None:
        run = event.run
        if event.kind == "started" and run.conversation == self.key and not self._closed:
            self._turn = run.id
        elif event.kind == "receipt" and run.id == self._turn:
            self._save(self.tell(event.text, run))
        elif event.kind == "ended" and run.id == self._turn:
            self._turn = None
            self.node.loop.call_soon(self._stop_watching)  # The watchers are being called.

    def _stop_watching(self) -> None:
        if self._closed and self._turn is None and self._watch in self.node.watchers:
            self.node.watchers.remove(self._watch)

    def _save(self, write: Coroutine[Any, Any, object]) -> None:
        """Lets a write finish although whoever began it is cancelled."""

        async def save() -> None:
            with suppress(StoreError):  # The engine reports a store that fails.
                await write

        task = self.node.loop.create_task(save())
        self._saving.add(task)
        task.add_done_callback(self._saving.discard)
