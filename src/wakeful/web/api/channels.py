"""Channels: listing, adding, testing and removing them."""

from typing import TypedDict

from litestar.params import FromPath, JSONBody

from wakeful.views.reports import ChannelView
from wakeful.web.api.bodies import NewChannel
from wakeful.web.api.routing import Wake, operation


class SentView(TypedDict):
    name: str
    sent: bool


class RemovedView(TypedDict):
    name: str
    removed: bool


@operation("GET /channels")
def channels(wake: Wake) -> list[ChannelView]:
    """Where each channel leads, with no secret."""
    defaults = wake.site.default_channels()
    return [
        {"name": name, "to": to, "default": name in defaults}
        for name, to in wake.channels().items()
    ]


@operation("PUT /channels/{name:str}")
def add_channel(wake: Wake, name: FromPath[str], data: JSONBody[NewChannel]) -> ChannelView:
    """Sets a channel's address."""
    wake.add_channel(name, **data.given())
    default = name in wake.site.default_channels()
    return {"name": name, "to": wake.channels().get(name, ""), "default": default}


@operation("POST /channels/{name:str}/test")
def test_channel(wake: Wake, name: FromPath[str]) -> SentView:
    """Sends a test message."""
    wake.test_channel(name)
    return {"name": name, "sent": True}


@operation("DELETE /channels/{name:str}")
def remove_channel(wake: Wake, name: FromPath[str]) -> RemovedView:
    """Removes a channel that no live job names."""
    wake.remove_channel(name)
    return {"name": name, "removed": True}


ROUTES = [channels, add_channel, test_channel, remove_channel]
