"""Deliveries: each channel's messages go out one at a time, in order."""

from collections.abc import Collection, Iterator

from wakeful.core.messages import Delivery
from wakeful.store.rows import MESSAGE, Part, to_instant, to_message, to_seconds


class Outbox(Part):
    def channels(self) -> Iterator[str]:
        """The channels that have something to send."""
        sql = "SELECT min(channel) FROM deliveries WHERE state = 'pending' AND channel > ?"
        channel = ""
        while channel := self.db.value(sql, channel):
            yield channel

    def head(self, channel: str, *, quiet: bool) -> Delivery | None:
        """What the channel sends next, unless it is busy. Quiet hours pass over what can wait."""
        if self.db.value(
            "SELECT 1 FROM deliveries WHERE channel = ? AND state = 'sending'", channel
        ):
            return None
        clause = "d.channel = ? AND d.state = 'pending'" + (" AND d.can_wait = 0" if quiet else "")
        return next(iter(self._where(f"{clause} ORDER BY d.id LIMIT 1", channel)), None)

    def start(self, delivery: Delivery, node: str) -> bool:
        """Returns False if another node got there first."""
        delivery.state, delivery.attempts = "sending", delivery.attempts + 1
        return (
            self.db.execute(
                """UPDATE deliveries SET state = 'sending', node = ?, attempts = attempts + 1
               WHERE id = ? AND state = 'pending' AND attempts = ? AND NOT EXISTS
                 (SELECT 1 FROM deliveries WHERE channel = ? AND state = 'sending')""",
                *(node, delivery.id, delivery.attempts - 1, delivery.channel),
            )
            > 0
        )

    def save(self, delivery: Delivery) -> bool:
        """Records how a send stands. Returns False for an attempt that has lost its delivery."""
        return (
            self.db.execute(
                """UPDATE deliveries
               SET state = ?, parts_sent = ?, uncertain = ?, error = ?, due = ?
               WHERE id = ? AND state = 'sending' AND attempts = ?""",
                *(delivery.state, delivery.parts_sent, int(delivery.uncertain), delivery.error),
                *(to_seconds(delivery.due), delivery.id, delivery.attempts),
            )
            > 0
        )

    def recover(self, node: str) -> None:
        """Nobody knows whether the sends of a node that is gone arrived."""
        self.db.execute(
            "UPDATE deliveries SET state = 'pending', uncertain = 1 "
            "WHERE state = 'sending' AND node = ?",
            node,
        )

    def put_back(self, node: str, channels: Collection[str]) -> None:
        """Undoes any start that the node has on record for channels on which it sends nothing."""
        for channel in channels:
            self.db.execute(
                "UPDATE deliveries SET state = 'pending' "
                "WHERE state = 'sending' AND channel = ? AND node = ?",
                channel,
                node,
            )

    def try_again(self, channel: str) -> int:
        """Queues what a channel refused, and cuts its waits short: it has been put right."""
        self.db.execute(
            "UPDATE deliveries SET due = NULL WHERE state = 'pending' AND channel = ?", channel
        )
        return self.db.execute(
            "UPDATE deliveries SET state = 'pending', due = NULL "
            "WHERE state = 'failed' AND channel = ?",
            channel,
        )

    def abandon(self, channel: str) -> None:
        """Drops what a removed channel did not get. The messages stay in the inbox."""
        for state in ("pending", "failed"):
            self.db.execute(
                f"DELETE FROM deliveries WHERE state = '{state}' AND channel = ?", channel
            )

    def of_run(self, run: int) -> list[Delivery]:
        return self._where("m.run = ? ORDER BY d.id", run)

    def troubled(self, *, limit: int) -> list[Delivery]:
        """What holds up each channel, then the latest deliveries that were given up."""
        first = "d.channel = ? AND d.state = 'pending' ORDER BY d.id LIMIT 1"
        heads = [head for channel in self.channels() for head in self._where(first, channel)]
        failed = self._where("d.state = 'failed' ORDER BY d.id DESC LIMIT ?", limit)
        return [head for head in heads if head.error] + failed

    def _where(self, clause: str, *values: object) -> list[Delivery]:
        rows = self.db.rows(
            f"""SELECT d.id, d.channel, d.state, d.attempts, d.parts_sent, d.uncertain, d.error,
                       d.due, {MESSAGE}
                FROM deliveries d JOIN messages m ON m.id = d.message WHERE {clause}""",
            *values,
        )
        return [
            Delivery(*row[:5], bool(row[5]), row[6], to_instant(row[7]), to_message(row[8:]))  # type: ignore[call-arg]
            for row in rows
        ]
