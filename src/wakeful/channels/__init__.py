"""Sends one message to one channel. Every function blocks, and is safe to call from any thread."""

import threading
from copy import copy
from typing import TYPE_CHECKING

from wakeful.channels.desktop import DESKTOP, has_desktop
from wakeful.channels.failure import SendFailed
from wakeful.channels.pasted import read_pasted
from wakeful.errors import Refused
from wakeful.language import _

if TYPE_CHECKING:
    from wakeful.channels.destination import Destination
    from wakeful.channels.notifications import Notifications

__all__ = [
    "DESKTOP",
    "SendFailed",
    "check_address",
    "describe_address",
    "has_desktop",
    "send",
    "split",
]

_opened: dict[str, "Notifications | Destination"] = {}
_opening = threading.Lock()


def check_address(url: str, *, secret: str | None = None) -> str:
    """The one string to keep in the config for `url` and its signing secret. Sends nothing."""
    address = read_pasted(url, secret)
    _open(address)
    return address


def describe_address(address: str) -> str:
    """The service and target, safe to show. An unusable address is described as such."""
    try:
        # Not `_open`, whose channels keep the language of whoever opened them first.
        return _load(read_pasted(address)).description
    except Refused:
        return _("an address that cannot be used")


def split(
    address: str, title: str, text: str, *, markdown: bool = False, footer: str = ""
) -> list[str]:
    """`text` in parts that each fit the service. The same input always gives the same parts.

    The footer ends the last part, and is never read as Markdown.
    """
    return _open_to_send(address, markdown).layout.split(title, text, footer)


def send(
    address: str, title: str, part: str, *, markdown: bool = False, files: tuple[str, ...] = ()
) -> None:
    """Sends one of `split`'s parts, once, or raises `SendFailed`. Only mail takes the files."""
    channel = _open_to_send(address, markdown)
    channel.files = files
    if not channel.layout.fits(title, part):
        raise SendFailed(
            _("The message is too long for {channel}.").format(channel=channel.description),
            permanent=True,
        )
    channel.send(*channel.layout.render(title, part))


def _open_to_send(address: str, markdown: bool) -> "Notifications | Destination":
    """A copy for one message, which shares its logins and its pace with the others."""
    try:
        channel = copy(_open(address))
    except Refused as refusal:
        raise SendFailed(str(refusal), permanent=True, of_channel=True) from None
    if markdown:
        channel.layout = channel.formatted
    return channel


def _open(address: str) -> "Notifications | Destination":
    """Each address is opened once, so that its logins and its pace last between messages."""
    address = read_pasted(address)
    with _opening:
        if address not in _opened:
            _opened[address] = _load(address)
        return _opened[address]


def _load(address: str) -> "Notifications | Destination":
    """The imports wait until here, because every command loads this package and few send."""
    if address == DESKTOP:
        from wakeful.channels.notifications import Notifications

        return Notifications()
    from wakeful.channels.addresses import open_destination

    return open_destination(address)
