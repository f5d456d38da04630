"""Carries messages from the outbox to their channels, each channel by itself."""

import asyncio
from collections.abc import Iterator
from datetime import datetime, timedelta
from importlib import import_module

from wakeful import channels
from wakeful.core.failures import backoff
from wakeful.core.messages import Delivery
from wakeful.engine.context import Context
from wakeful.engine.footer import footer
from wakeful.engine.service import Service, log
from wakeful.errors import StoreError, WakefulError
from wakeful.language import _
from wakeful.site import ADDRESS_MARK

FIRST_WAIT = timedelta(seconds=5)
LONGEST_WAIT = timedelta(minutes=15)
GIVE_UP_AFTER = timedelta(days=7)
"""From when a message was posted. It is in the inbox all along."""
LEAST_TRIES = 20
"""So that neither a long sleep nor a wrong clock gives a message up by itself."""
TRIES_IN_ORDER = 3
"""After this many, a later message is tried too, to learn whether the channel is at fault."""
PROBE_EVERY = timedelta(seconds=10)
MAX_SENDING = 8


class Courier(Service):
    def __init__(self, node: Context) -> None:
        super().__init__(node)
        self.sending: dict[str, asyncio.Task[None]] = {}
        self._unsaved: list[Delivery] = []
        self._just_failed: set[str] = set()
        """The channels on which a later message may go next, with no risk to their order."""
        self._failed_at: dict[str, datetime] = {}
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
        with self.node.only_deliveries(), self.store.write():
            for delivery in unsaved:
                self._record(delivery, now)
            if self._in_doubt:
                outbox.put_back(self.node.id, free)
            ready, due = self._ready(free, now)
            self._just_failed.clear()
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
            if outbox.is_busy(channel):
                continue
            for delivery, due in self._candidates(channel, quiet=morning is not None):
                if due and due > now:
                    later.append(due)
                    continue
                if len(self.sending) + len(ready) < MAX_SENDING:
                    ready.append(delivery)
                break
        return ready, min(later, default=None)

    def _candidates(
        self, channel: str, *, quiet: bool
    ) -> Iterator[tuple[Delivery, datetime | None]]:
        """What the channel could send next, best first, each with the time from which it may."""
        outbox = self.store.outbox
        if head := outbox.head(channel, quiet=quiet):
            suspect = head.error and not head.blame and head.attempts >= TRIES_IN_ORDER
            other = outbox.least_tried(head, quiet=quiet) if suspect else None
            if other and channel in self._just_failed:
                yield other, None
            # A new message need not wait for the head's next try: that is brought forward.
            if other and not other.attempts and head.due:
                failed = self._failed_at.get(channel)
                yield head, failed and min(head.due, failed + PROBE_EVERY)
            yield head, head.due
        if not (head and head.blame) and (passed := outbox.passed_over(channel, quiet=quiet)):
            yield passed, passed.due

    def _record(self, delivery: Delivery, now: datetime) -> None:
        outbox, channel = self.store.outbox, delivery.channel
        if not outbox.save(delivery):
            return
        if delivery.state == "sent":
            if outbox.end_outage(channel):
                outbox.pass_over(delivery)
        elif delivery.blame != "message":
            outage = outbox.note_outage(delivery, self.node.site.channels.get(channel, ""), now)
            self._failed_at[channel] = now
            head = outbox.head(channel, quiet=self.node.site.quiet_until(now) is not None)
            if head and head.id == delivery.id:
                self._just_failed.add(channel)
            if outage.failures >= LEAST_TRIES:
                outbox.give_up_before(channel, now - GIVE_UP_AFTER, delivery.error)

    async def _carry(self, delivery: Delivery, address: str) -> None:
        try:
            await self._send_parts(delivery, address)
            delivery.state, delivery.error, delivery.blame = "sent", None, None
        except (
            Exception
        ) as error:  # Whatever a channel's code does, the delivery must go on record.
            self._note_failure(delivery, error)
        del self.sending[delivery.channel]
        self._unsaved.append(delivery)
        self.ring()

    async def _send_parts(self, delivery: Delivery, address: str) -> None:
        repeat = _(" (this may be a repeat)")
        if connection := self.node.site.settings.connections.get(delivery.channel):
            bots = await asyncio.to_thread(import_module, "wakeful.engine.bot_sends")
            await bots.send_by_bot(self.node, delivery, connection, repeat)
            return
        is_review = delivery.message.kind == "review"
        web_address = await self.node.call(self.store.mark, ADDRESS_MARK) if is_review else None
        sends = _sends(delivery, address, web_address, repeat)
        while await self.node.agent_threads.call(lambda: next(sends, False)):
            if not await self.node.write(self.store.outbox.save, delivery):
                raise StoreError(_("Another running wakeful is now sending this message."))

    def _note_failure(self, delivery: Delivery, error: Exception) -> None:
        known = isinstance(error, WakefulError)
        delivery.error = self.node.site.mask(str(error) if known else repr(error))
        log.warning("Delivery %s to %s failed: %s", delivery.id, delivery.channel, delivery.error)
        wait = backoff(FIRST_WAIT, delivery.attempts - 1, LONGEST_WAIT)
        passed_over, now = delivery.blame == "message", self.clock.now()
        delivery.blame = "message" if passed_over else None
        if isinstance(error, channels.SendFailed):
            for_good = error.permanent
            if error.of_channel and not passed_over:
                delivery.blame = "channel"
            delivery.uncertain |= error.uncertain
            wait = max(wait, timedelta(seconds=error.retry_after or 0))
        else:
            for_good = not isinstance(error, StoreError)
        if for_good and not delivery.blame:
            delivery.blame = "message"
        tried_enough = passed_over and delivery.attempts >= LEAST_TRIES
        too_old = tried_enough and now - delivery.message.at >= GIVE_UP_AFTER
        delivery.state = "failed" if for_good or too_old else "pending"
        delivery.due = now + wait


def _sends(
    delivery: Delivery, address: str, web_address: str | None, repeat: str
) -> Iterator[bool]:
    """Each step blocks while it sends one part, and gives whether another follows."""
    message = delivery.message
    title, markdown = message.name or "wakeful", message.extras.markdown
    ending = footer(message, web_address)
    # Always room for the warning, so that a resend splits as the first try did.
    parts = channels.split(address, title + repeat, message.text, markdown=markdown, footer=ending)
    for part in parts[delivery.parts_sent :]:
        heading = title + repeat if delivery.uncertain else title
        files = message.extras.files if delivery.parts_sent == len(parts) - 1 else ()
        channels.send(address, heading, part, markdown=markdown, files=files)
        delivery.parts_sent, delivery.uncertain = delivery.parts_sent + 1, False
        yield delivery.parts_sent < len(parts)
