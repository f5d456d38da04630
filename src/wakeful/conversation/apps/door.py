"""A chat app's door: decides who is heard, and hands what they sent to their conversation."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial
from hashlib import sha256

from wakeful.channels.bots import bot_class, open_bot
from wakeful.conversation import commands, slash
from wakeful.conversation.apps import presses
from wakeful.conversation.apps.attachments import download_all
from wakeful.conversation.apps.pairing import Guesses
from wakeful.conversation.apps.signs import Signs
from wakeful.conversation.session import Session
from wakeful.conversation.sessions import Sessions
from wakeful.core.chats import Arrival, Chat, Connection
from wakeful.core.conversations import Envelope, Limits
from wakeful.core.jobs import conversation_key
from wakeful.core.messages import as_data, clip
from wakeful.engine.node import Node
from wakeful.engine.service import log
from wakeful.errors import Refused, StoreError, WakefulError
from wakeful.language import _, speaking
from wakeful.text import chats

TURN_SECONDS = 30 * 60
ANSWER_SECONDS = 10 * 60
QUOTED_CHARS = 8000


class AppDoor:
    def __init__(self, node: Node, channel: str, connection: Connection) -> None:
        self._node, self._store = node, node.store
        self._channel, self._connection = channel, connection
        limits = Limits(
            timeout=TURN_SECONDS,
            daily_budget=True,
            answer_within=ANSWER_SECONDS,
            confined="host" not in connection.allow,
        )
        self._envelope = Envelope(
            sender=channel, door=channel, limits=limits, lasting=True, reply_to=channel
        )
        self.sessions = Sessions(node, self._envelope)
        self._guesses = Guesses()
        self._languages: dict[str, str | None] = {}

    @asynccontextmanager
    async def open(self) -> AsyncIterator[None]:
        try:
            async with Signs(self._node, self._channel, self._connection).shown():
                yield
        finally:
            with suppress(StoreError):
                await self.sessions.close()

    async def hear(self, arrival: Arrival) -> None:
        """Returns once all that comes of it is on disk. A repeat does nothing."""
        node = self._node
        if await self._pair(arrival):
            return
        sent = arrival.sent if arrival.press is None else None  # Few apps date a press.
        if not await node.call(self._store.chats.hears, self._channel, arrival.sender, sent):
            return
        if not (arrival.chat.private or arrival.addressed or arrival.press is not None):
            return
        session = await self._session(arrival)
        if await node.call(session.has_taken, arrival.id):
            return
        language = await self._note_language(arrival)
        try:
            with speaking(language):
                await self._take(session, arrival)
        except StoreError:
            raise
        except Exception as error:  # Or the app would deliver it for ever, and nothing after it.
            if not isinstance(error, WakefulError):
                log.error("A message from %s could not be taken.", self._channel, exc_info=True)
            await session.tell(str(error) or repr(error), key=arrival.id)

    async def _pair(self, arrival: Arrival) -> bool:
        """Returns whether it was the code. From a paired account, that moves their home chat."""
        store, now, channel = self._store, self._node.clock.now(), self._channel
        if not await self._node.call(store.listeners.has_code, channel, now):
            return False
        if not (code := self._guesses.admit(arrival, now)):
            return False
        key, language = self._key(arrival.chat), await self._language(arrival)

        def pair() -> bool:
            if right := store.listeners.use_code(channel, code, now):
                account = arrival.sender, arrival.sender_name
                store.chats.pair(channel, *account, arrival.chat, arrival.sent)
                store.chats.bind(key, channel, arrival.chat)
                store.chats.set_language(channel, arrival.chat, language)
                Session(self._node, key, self._envelope).note(chats.paired(), key=arrival.id)
                store.outbox.try_again(channel)
            return right

        with speaking(language):
            return await self._node.write(pair)

    async def _language(self, arrival: Arrival) -> str | None:
        """The sender's. An app that has to be asked is asked once for each account."""
        account = arrival.sender
        if arrival.language:
            self._languages[account] = arrival.language
        elif account not in self._languages:
            with suppress(WakefulError):  # The message matters more than its answer's language.
                self._languages[account] = await asyncio.to_thread(
                    lambda: open_bot(self._connection).language_of(account)
                )
        return self._languages.get(account)

    async def _note_language(self, arrival: Arrival) -> str | None:
        """The chat keeps its language, for what is sent later and for arrivals that name none."""
        chat = self._channel, arrival.chat
        kept = await self._node.call(self._store.chats.language, *chat)
        if (language := await self._language(arrival) or kept) != kept:
            await self._node.write(self._store.chats.set_language, *chat, language)
        return language

    async def _session(self, arrival: Arrival) -> Session:
        key, bound = self._key(arrival.chat), (self._channel, arrival.chat)
        if await self._node.call(self._store.chats.of, key) != bound:
            await self._node.write(self._store.chats.bind, key, *bound)
        session = await self.sessions.get(key)
        session.name = arrival.sender_name or arrival.sender
        return session

    def _key(self, chat: Chat) -> str:
        """Each chat and each thread is a conversation of its own."""
        digest = sha256(repr((chat.id, chat.thread, chat.private)).encode()).hexdigest()[:8]
        return conversation_key(f"{self._channel}-{digest}", self._connection.workdir)

    async def _take(self, session: Session, arrival: Arrival) -> None:
        if arrival.unreadable:
            raise Refused(chats.unreadable(arrival.unreadable))
        numbered = not bot_class(self._connection.app).has_buttons
        if press := await self._node.call(presses.read, session, arrival, numbered):
            work = partial(presses.perform, session, press)
            await session.once(work, key=arrival.id, repeatable=press.word == "approve")
        elif words := slash.parse(arrival.text, [*commands.SHARED, "start"]):
            words = ["help"] if words[0] == "start" else words
            await commands.perform_once(session, words, key=arrival.id, sent=arrival.sent)
        else:
            files = await download_all(self._node.site, self._connection, arrival.files)
            text = await self._node.call(self._message, arrival)
            if not (text or files):
                raise Refused(_("Tell me what you need. /help lists the commands."))
            await session.send(text, key=arrival.id, sent=arrival.sent, files=files)

    def _message(self, arrival: Arrival) -> str:
        """The person's words, and then as data whatever they point at."""
        parts = [arrival.text]
        if arrival.quoted:
            parts.append(as_data("forwarded or quoted text", clip(arrival.quoted, QUOTED_CHARS)))
        posts = self._store.posts
        if arrival.reply_to and (told := posts.find(self._channel, arrival.chat, arrival.reply_to)):
            source = "the earlier message that this replies to"
            run = self._store.runs.get(told.run) if told.run else None
            about = f"The job {run.name}, run {run.id}, {run.state}:\n" if run and run.job else ""
            parts.append(as_data(source, about + clip(told.body, QUOTED_CHARS)))
        return "\n\n".join(filter(None, parts))
