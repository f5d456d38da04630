"""Sends a delivery through a chat app's bot: to the right chat, with its buttons and its files."""

import asyncio
from functools import partial
from pathlib import Path

from wakeful.channels import SendFailed
from wakeful.channels.bots import open_bot
from wakeful.channels.bots.bot import Bot
from wakeful.core.chats import FIRST_NUMBER, Button, Chat, Connection, Post
from wakeful.core.messages import Delivery, Message
from wakeful.engine.context import Context
from wakeful.errors import Refused, StoreError
from wakeful.language import _, speaking
from wakeful.store import Store
from wakeful.text import chats
from wakeful.text.choices import button_label, with_commands


async def send_by_bot(
    node: Context, delivery: Delivery, connection: Connection, repeat: str
) -> None:
    """`repeat` is added to the title of a part that may have arrived before."""
    try:
        bot = await asyncio.to_thread(open_bot, connection)
    except Refused as error:
        raise SendFailed(str(error), of_channel=True) from None
    chat, is_home, language = await node.call(_destination, node.store, delivery)
    with speaking(language):
        try:
            await _send_parts(node, delivery, bot, chat, repeat)
        except SendFailed as failure:
            # A group that has thrown the bot out says nothing of the channel.
            failure.of_channel &= is_home or not failure.permanent
            raise


async def _send_parts(node: Context, delivery: Delivery, bot: Bot, chat: Chat, repeat: str) -> None:
    store, message = node.store, delivery.message
    buttons = await node.call(_buttons, store, message)
    title = _title(message)
    text = with_commands(message.body, [each for each in message.choices if each.verb == "allow"])
    markdown = message.extras.markdown
    parts = await asyncio.to_thread(partial(bot.split, title + repeat, text, markdown=markdown))

    def send(number: int, heading: str) -> str:
        if number >= len(parts):
            return _send_file(bot, chat, Path(message.extras.files[number - len(parts)]))
        text = f"{heading}\n\n{parts[number]}" if markdown else f"{heading}\n{parts[number]}"
        # The buttons come last, after the whole of what they decide.
        offered = buttons if number == len(parts) - 1 else ()
        if offered and not bot.has_buttons:
            words = [each.value.partition(":")[2] for each in offered]
            text, offered = f"{text}\n\n{chats.short_replies(words, FIRST_NUMBER + message.id)}", ()
        key = f"{int(message.at.timestamp())}-{delivery.id}-{number}"
        return bot.send(chat, Post(text.lstrip("\n"), markdown, offered, key))

    def record(number: int, id: str) -> bool:
        with_buttons = parts[number] if buttons and number == len(parts) - 1 else None
        store.posts.add(message, number, delivery.channel, chat, id, node.clock.now(), with_buttons)
        return store.outbox.save(delivery)

    for number in range(delivery.parts_sent, len(parts) + len(message.extras.files)):
        heading = (title + repeat).strip() if delivery.uncertain else title
        id = await asyncio.to_thread(send, number, heading)
        delivery.parts_sent, delivery.uncertain = number + 1, False
        if not await node.write(record, number, id):
            raise StoreError(_("Another running wakeful is now sending this message."))


def _title(message: Message) -> str:
    """The job's name, unless the text has it already, as an alert or a short reminder does."""
    name = message.name or ""
    repeats = (
        message.body.casefold().replace("-", " ").startswith(name.casefold().replace("-", " "))
    )
    return "" if repeats or message.kind in ("alert", "review") else name


def _destination(store: Store, delivery: Delivery) -> tuple[Chat, bool, str | None]:
    """The chat that the message belongs to, whether that is the owner's own, and its language."""
    channel, home = delivery.channel, store.chats.home(delivery.channel)
    bound = store.chats.of(delivery.message.conversation)
    if not (chat := bound[1] if bound and bound[0] == channel else home):
        raise SendFailed(_("No account is paired with it yet."), of_channel=True)
    return chat, chat == home, store.chats.language(channel, chat)


def _buttons(store: Store, message: Message) -> tuple[Button, ...]:
    """A press names only the message, so what it does is what was stored with the text."""
    labels = {
        str(each.verb): button_label(each) for each in message.choices if each.verb != "allow"
    }
    if list(labels) == ["rework"]:  # It asks for the reason, which has to be typed.
        return ()
    if message.extras.question and (question := store.questions.get(message.extras.question)):
        labels = {choice: chats.answer_label(choice) for choice in question.choices}
    return tuple(Button(label, f"{message.id}:{word}") for word, label in labels.items())


def _send_file(bot: Bot, chat: Chat, path: Path) -> str:
    try:
        content = path.read_bytes()
    except OSError:
        missing = _("The attachment {path} could not be read.").format(path=path)
        return bot.send(chat, Post(missing))
    return bot.send_file(chat, path.name, content)
