"""Sends a text at once, past the outbox: for a test, or when the store cannot be written."""

from wakeful import channels
from wakeful.channels.bots import open_bot
from wakeful.core.chats import Post
from wakeful.language import _
from wakeful.site import Site


def send_now(site: Site, channel: str, text: str) -> None:
    """Blocks, and raises `SendFailed`."""
    if connection := site.settings.connections.get(channel):
        if not (chat := site.store.chats.home(channel)):
            raise channels.SendFailed(
                _("No account is paired with {channel}: wakeful connect").format(channel=channel)
            )
        open_bot(connection).send(chat, Post(text))
        return
    address = site.channels[channel]
    for part in channels.split(address, "wakeful", text):
        channels.send(address, "wakeful", part)
