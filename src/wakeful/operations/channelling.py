"""Adds, tests and removes the channels that messages go to."""

import re

from wakeful import channels
from wakeful.core.messages import INWARD
from wakeful.documents import suggest
from wakeful.errors import NotFound, Refused
from wakeful.operations.base import Base

TEST_MESSAGE = "This is a test message from wakeful. 这是一条测试消息。"


class Channelling(Base):
    def channels(self) -> dict[str, str]:
        """Each channel's name, and where it leads, with no secret."""
        return {name: channels.describe_address(to) for name, to in self.site.channels.items()}

    def add_channel(
        self, name: str, url: str, *, secret: str | None = None, default: bool = False
    ) -> int:
        """Sets a channel's address. Returns how many messages that it refused are tried again."""
        if not re.fullmatch(r"[\w.-]{1,50}", name) or name in (*INWARD, channels.DESKTOP):
            raise Refused(
                "Name the channel first, with letters, digits and hyphens, and not main, last, "
                "inbox or desktop: wakeful channel add phone URL"
            )
        address = channels.check_address(url, secret=secret)
        self.site.home.configure({name: address}, table="channels")
        if default:
            self.site.home.configure(
                {"to": [*dict.fromkeys([*self.site.default_channels(), name])]}
            )
        return self._retry(name)

    def test_channel(self, name: str) -> int:
        """Sends a message now. If it arrives, what the channel refused is tried again."""
        channels.send(self._address(name), "wakeful", TEST_MESSAGE)
        return self._retry(name)

    def remove_channel(self, name: str) -> None:
        self._address(name)
        if name not in self.settings.channels:
            raise Refused(f"{name} is built in. To stop using it, set `to` in the config.")
        if users := [job.name for job in self.store.jobs.reporting_to(name)]:
            raise Refused(
                f"These jobs report to {name}: {', '.join(users[:10])}. "
                "First give them another channel with `wakeful edit JOB --to NAME`."
            )
        if name in (defaults := self.settings.to or ()):
            self.site.home.configure({"to": [other for other in defaults if other != name] or None})
        self.site.home.configure({name: None}, table="channels")
        with self.store.write():
            self.store.outbox.abandon(name)

    def _retry(self, name: str) -> int:
        with self.store.write():
            return self.store.outbox.try_again(name)

    def _address(self, name: str) -> str:
        known = self.site.channels
        if name == channels.DESKTOP and name not in known:
            raise NotFound(
                "This computer has no desktop that shows notifications. "
                "Add another channel: wakeful channel add NAME URL"
            )
        if name not in known:
            hint = suggest(name, known) or " `wakeful channel list` shows them."
            raise NotFound(f'There is no channel "{name}".{hint}')
        return known[name]
