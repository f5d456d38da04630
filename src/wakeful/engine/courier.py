"""Carries messages from the outbox to their channels, each channel by itself."""

import asyncio
from datetime import datetime, timedelta
from typing import TYPE_CHECKING

from wakeful import channels
from wakeful.core.messages import Delivery, Draft
from wakeful.core.verdict import backoff
from wakeful.engine.service import Service, log
from wakeful.errors import StoreError, WakefulError

if TYPE_CHECKING:
    from wakeful.engine.node import Node

FIRST_WAIT = timedelta(seconds=5)
LONGEST_WAIT = timedelta(minutes=15)
GIVE_UP_AFTER = 700
"""Attempts: about a week of trying. The message is in the inbox all along."""
MAX_SENDING = 8
REPEAT = " (this may be a repeat)"


class Courier(Service):
    def __init__(self, node: "Node") -> None:
        super().__init__(node)
        self.sending: dict[str, asyncio.Task[None]] = {}
        self._unsaved: list[Delivery] = []
        self._in_doubt = False
        """A start can reach the disk although its answer was lost, and would block its channel."""

    async def step(self) -> datetime | None:
        addresses = self.node.site.channels
        free = {name for name in addresses if name not in self.sending}
        unsaved, self._unsaved = self._unsaved, []
        try:
            started, due = await self.node.call(self._turn_over, unsaved, free)
        except StoreError:
            self._unsaved[:0], self._in_doubt = unsaved, True
            raise
        self._in_doubt = False
        for delivery in started:
            carrying = self._carry(delivery, addresses[delivery.channel])
            self.sending[delivery.channel] = asyncio.create_task(carrying)
        return due

    def _turn_over(
        self, unsaved: list[Delivery], free: set[str]
    ) -> tuple[list[Delivery], datetime | None]:
        outbox, now = self.store.outbox, self.clock.now()
        if not unsaved and not self._in_doubt:
            # Every write wakes the courier, and its own would hold up all the other nodes.
            ready, due = self._ready(free, now)
            if not ready:
                return [], due
        with self.store.write():
            for delivery in unsaved:
                self._record(delivery, now)
            if self._in_doubt:
                outbox.put_back(self.node.id, free)
            ready, due = self._ready(free, now)
            return [head for head in ready if outbox.start(head, self.node.id)], due

    def _ready(self, free: set[str], now: datetime) -> tuple[list[Delivery], datetime | None]:
        """What can be sent now, and when there will be more."""
        outbox = self.store.outbox
        if not (waiting := free and free.intersection(outbox.channels())):
            return [], None
        morning = self.node.site.quiet_until(now)
        ready: list[Delivery] = []
        later = [morning] if morning else []
        for channel in waiting:
            if (head := outbox.head(channel, quiet=morning is not None)) is None:
                continue
            if head.due and head.due > now:
                later.append(head.due)
            elif len(self.sending) + len(ready) < MAX_SENDING:
                ready.append(head)
        return ready, min(later, default=None)

    def _record(self, delivery: Delivery, now: datetime) -> None:
        channel = delivery.channel
        if not self.store.outbox.save(delivery) or delivery.state == "pending":
            return
        # One alert for each fault of a channel, not one for each message that meets it.
        if self.store.set_mark(f"channel:{channel}", delivery.error or "") and delivery.error:
            text = (
                f'The channel "{channel}" did not take a message, which is in the inbox: '
                f"{delivery.error}"
            )
            self.store.inbox.post(Draft("alert", text), now, avoid=channel)

    async def _carry(self, delivery: Delivery, address: str) -> None:
        try:
            await self._send_parts(delivery, address)
            delivery.state, delivery.error = "sent", None
        except (
            Exception
        ) as error:  # Whatever a channel's code does, the delivery must go on record.
            self._note_failure(delivery, error)
        del self.sending[delivery.channel]
        self._unsaved.append(delivery)
        self.ring()

    async def _send_parts(self, delivery: Delivery, address: str) -> None:
        title = delivery.message.name or "wakeful"
        # Always room for the warning, so that a resend splits as the first try did.
        parts = await asyncio.to_thread(
            channels.split, address, title + REPEAT, delivery.message.text
        )
        for part in parts[delivery.parts_sent :]:
            heading = title + REPEAT if delivery.uncertain else title
            await asyncio.to_thread(channels.send, address, heading, part)
            delivery.parts_sent, delivery.uncertain = delivery.parts_sent + 1, False
            if delivery.parts_sent < len(parts) and not await self.node.write(
                self.store.outbox.save, delivery
            ):
                raise StoreError("Another node has taken the delivery over.")

    def _note_failure(self, delivery: Delivery, error: Exception) -> None:
        known = isinstance(error, WakefulError)
        delivery.error = self.node.site.mask(str(error) if known else repr(error))
        log.warning("Delivery %s to %s failed: %s", delivery.id, delivery.channel, delivery.error)
        wait = backoff(FIRST_WAIT, delivery.attempts - 1, LONGEST_WAIT)
        if isinstance(error, channels.SendFailed):
            for_good = error.permanent
            delivery.uncertain |= error.uncertain
            wait = max(wait, timedelta(seconds=error.retry_after or 0))
        else:
            for_good = not isinstance(error, StoreError)
        delivery.state = "failed" if for_good or delivery.attempts >= GIVE_UP_AFTER else "pending"
        delivery.due = self.clock.now() + wait
