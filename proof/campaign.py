"""Keeps the fleet at work, deals it one fault after another, and then lets it finish."""

import re
import subprocess
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing, suppress
from ctypes import c_double, c_long
from dataclasses import dataclass
from pathlib import Path
from random import Random

from proof.disk import SmallDisk
from proof.evidence import Evidence, Hour, gather, gather_watches
from proof.fleet import CLIENT, NODES, Fleet, shared
from proof.hour import slow_faults
from proof.person import Person
from proof.sources import ANSWER_SECONDS, Sources
from proof.telegram import Telegram
from proof.watch_checks import owed
from proof.witness import Witnesses
from proof.workload import APP, WATCHES, Scene, add_recurring, add_watches, never_called
from tests.channel_servers import Webhook
from tests.postgres_server import PostgresServer
from wakeful.core.chats import Connection

FAULTS = ("freeze", "restart", "crash", "channel outage", "clock leap", "slow hour")
FAULT_SHARE = 8
"""A fault lasts a while, so it is given this many kills' worth of jobs."""
OFFER_EVERY = 5
"""Steps between the jobs that give the person buttons to press."""
AIM_EVERY = 7
"""One kill in this many is aimed at a node that has just been served the feed."""
LONGEST_WAIT = 20
"""Seconds for which a channel that is back is left to be tried again by itself."""
PATIENCE = 90
"""Seconds without any progress, after which the fleet counts as stuck."""


@dataclass(frozen=True)
class Plan:
    database: str
    kills: int
    slots: int
    faults: Sequence[str] = FAULTS
    rounds: int = 3
    """How often each fault comes."""
    lease: float = 2
    seed: int = 1


def run(plan: Plan, folder: Path, report: Callable[[str], None] = lambda _: None) -> Evidence:
    with ExitStack() as held:
        return Campaign(plan, folder, held, report).run()


class Campaign:
    def __init__(
        self, plan: Plan, folder: Path, held: ExitStack, report: Callable[[str], None]
    ) -> None:
        self.plan, self.random, self._report = plan, Random(plan.seed), report
        self.dealt = Counter[str]()
        self.troubles: list[str] = []
        self.hours: list[Hour] = []
        self._begun = set[bytes]()
        place = folder
        if "full disk" in plan.faults:
            self.disk = held.enter_context(closing(SmallDisk(place := folder / "disk")))
        self.server = None
        if plan.database == "postgres":
            self.server = held.enter_context(PostgresServer(durable=True, folder=place))
        self.hook = held.enter_context(Webhook())
        self.spare_hook = held.enter_context(Webhook())
        self.telegram = held.enter_context(Telegram())
        (workdir := folder / "work").mkdir()
        # Without host, Run again is refused for a command whose job has ended.
        bot = Connection(app=APP, workdir=str(workdir), allow=("host",), **self.telegram.options)
        store = self.server.url if self.server else str(place / "store.db")
        addresses = self.hook.address, self.spare_hook.address
        self.scene = scene = Scene(
            folder, store, *addresses, bot, plan.lease, shared(c_double), shared(c_long)
        )
        self.seen = held.enter_context(closing(Witnesses(folder)))
        self.sources = held.enter_context(closing(Sources(folder)))
        self.recurring = add_recurring(scene) | add_watches(scene, self.sources)
        self.wake = held.enter_context(closing(scene.open(agent=never_called)))
        self.person = Person(self.telegram, self.wake, plan.seed)
        self.person.pair()
        self.wake.store.db.close()  # An open connection would spare SQLite its recovery.
        self.fleet = held.enter_context(closing(Fleet(scene, plan.seed)))

    def run(self) -> Evidence:
        plan, steps, report = self.plan, self._steps(), self._report
        weights = [1 if step == "kill" else FAULT_SHARE for step in steps]
        share, given = plan.slots / sum(weights), 0.0
        if not self.wait(PATIENCE, lambda: bool(self.telegram.sent)):
            self.troubles.append("the person was not paired")
        self.person.writing = True
        for number, (step, weight) in enumerate(zip(steps, weights, strict=True)):
            if number % OFFER_EVERY == 0:
                # Kills can come faster than a new node begins to listen.
                self.wait(3, lambda: not self.person.is_waiting)
                self.person.add_offers()
            # The last step is the watches' time to catch up.
            self.sources.arriving = number < len(steps) - 1
            # The jobs are let in step by step, so that there is work from first kill to last.
            behind, given = given - 16 * share, given + weight * share
            self.fleet.allowed.value = min(round(given + 4 * share), plan.slots)
            self._until_begun(0.97 * behind)
            getattr(self, step.replace(" ", "_"))()
            self.dealt[step] += 1
            report(f"{len(self.fleet.killed):,} kills, {len(self._begun):,} runs begun")
        report("letting the nodes finish")
        cutoff = self._finish()
        self.fleet.close()
        report("counting")
        self.wake.store.db.check()
        return gather(self, cutoff)

    def kill(self) -> None:
        if (self.dealt["kill"] + 1) % AIM_EVERY == 0 and self._kill_at_look():
            return
        self.wait(self.random.uniform(0, 0.15))
        # Some are blind, so as to catch nodes that are starting up, rescuing or sending.
        blind = self.random.random() < 0.15
        self.fleet.kill(self.random.choice(NODES) if blind else self._busy_node())
        if self.random.random() < 0.1:
            self.fleet.kill(CLIENT)

    def freeze(self) -> None:
        place = self._busy_node()
        with self.fleet.freeze(place if self.dealt["freeze"] % 2 else self._listener(place)) as pid:
            self.wait(1.5 * self.plan.lease)
            nodes = self.wake.store.nodes
            # With SQLite a frozen node keeps its lock, and so its work.
            if self.server and not self.wait(
                PATIENCE, lambda: all(node.pid != pid for node in nodes.all().values())
            ):
                self.troubles.append(f"nobody took over from the frozen process {pid}")

    def restart(self) -> None:
        self._stop_database("fast", 0)

    def crash(self) -> None:
        self._stop_database("immediate", self.random.choice((0, 1.5 * self.plan.lease)))

    def channel_outage(self) -> None:
        self.hook.refuse(503)
        self.wait(self.plan.lease / 2)
        self.hook.go_down()
        self.wait(self.plan.lease)
        self.hook.come_up()
        self.wait(self.plan.lease / 2)
        self._cut_long_waits()

    def clock_leap(self) -> None:
        """Back by half an hour and forward again, then on by four days."""
        for minutes in (-30, 30, 4 * 24 * 60, 11):
            self._move_clock(minutes)

    def slow_hour(self) -> None:
        with slow_faults(self, len(self.hours) + 1):
            for _ in range(20):
                self._move_clock(3)
        self._move_clock(16)  # Past the longest wait between a message's tries.

    def full_disk(self) -> None:
        self._until_busy()
        writers, refused = self.fleet.pids, self.seen.refused.count()
        if self.server:
            writers = [int((self.server.folder / "data/postmaster.pid").read_text().split()[0])]
        with self.disk.full(writers):
            # A store can have room inside its files, so the client adds until that has gone too.
            allowed, self.fleet.allowed.value = self.fleet.allowed.value, 10**9
            if not self.wait(PATIENCE, lambda: self.seen.refused.count() > refused):
                self.troubles.append("the full disk refused nothing, so it proved nothing")
            self.fleet.allowed.value = allowed
            self.fleet.kill(self.random.choice(NODES))
            self.wait(self.plan.lease)
        if self.server:
            # PostgreSQL shuts down if it cannot write its log. Otherwise this is refused.
            with suppress(subprocess.CalledProcessError):
                self.server.start()

    def _kill_at_look(self) -> bool:
        """Kills a node while it reads and stores a look. False if none looked within a second."""
        looks, store, pids = self.sources.looks, self.wake.store, self.fleet.pids
        earlier = len(looks)
        if not self.wait(1, lambda: len(looks) > earlier, every=0.005):
            return False
        job, asked = looks[-1]
        running = """SELECT r.node FROM runs r JOIN jobs j ON j.seq = r.job
                     WHERE j.name = ? AND r.state = 'running'"""
        holders = [store.nodes.all().get(id) for (id,) in store.db.rows(running, job)]
        store.db.close()
        places = [pids.index(node.pid) for node in holders if node and node.pid in pids]
        if places:
            delay = Random(self.dealt["kill"]).uniform(0, 0.04)
            time.sleep(max(0, asked + ANSWER_SECONDS + delay - time.monotonic()))
            self.fleet.kill(places[0])
            self.dealt["aimed kill"] += 1
        return bool(places)

    def _move_clock(self, minutes: int) -> None:
        """Waits until the nodes have fired what that made due, and have had a moment to look."""
        store = self.wake.store
        with store.write():  # A commit wakes the nodes, which would otherwise nap for seconds.
            self.scene.offset.value += 60 * minutes
            store.set_mark("campaign", str(self.scene.offset.value))
        now = self.wake.clock.now()
        if not self.wait(PATIENCE, lambda: (store.firing.next_due() or now) >= now):
            self.troubles.append(f"nothing fired after the clock moved by {minutes} minutes")
        self.wait(0.15)
        store.db.close()

    def _steps(self) -> list[str]:
        """The last round has no kill after it: a fresh node would hide one that is stuck."""
        plan = self.plan
        steps = ["kill"] * plan.kills + [*plan.faults] * (plan.rounds - 1)
        self.random.shuffle(steps)
        return [*steps, *plan.faults]

    def _stop_database(self, mode: str, seconds: float) -> None:
        """SQLite has no server: its restart is the death of every process that has it open."""
        self._until_busy()
        if self.server:
            self.server.stop(mode)
            self.wait(seconds)
            self.server.start()
        else:
            self.fleet.kill(*NODES, CLIENT)

    def _finish(self) -> float:
        """Returns the instant up to which every slot must have been dealt with."""
        self.fleet.allowed.value, self.person.writing = self.plan.slots, False
        self._drain("jobs to add", lambda: self.plan.slots - self.seen.acknowledged.count())
        self._let_watches_finish()
        cutoff, value = self.wake.clock.now().timestamp(), self.wake.store.db.value
        unfired = "SELECT count(*) FROM jobs WHERE state = 'active' AND next_at <= ?"
        unfinished = "SELECT count(*) FROM runs WHERE finished IS NULL AND slot <= ?"
        unsent = "SELECT count(*) FROM deliveries WHERE state IN ('pending', 'sending')"
        self._drain("due slots", lambda: value(unfired, cutoff) + value(unfinished, cutoff))
        for name in dict.fromkeys([*WATCHES, *self.recurring]):
            self.wake.cancel(name)
        self._drain("last runs", lambda: value(unfired, 1e17) + value(unfinished, 1e17))
        self._cut_long_waits()

        def left() -> int:
            """Counted in the order in which each leads to the next, so that none slips through."""
            waiting = self.telegram.unacknowledged + value(unfired, 1e17) + value(unfinished, 1e17)
            return waiting + value(unsent) + self.person.unread

        self._drain("deliveries and presses", left)
        return cutoff

    def _let_watches_finish(self) -> None:
        """What is still owed when they stop making progress is for the checks to report."""

        def left() -> int:
            return sum(len(owed(watch)) for watch in gather_watches(self).values())

        while (before := left()) and self.wait(PATIENCE / 6, lambda: left() < before, every=0.2):
            self._report(f"{before:,} watched items left")

    def _cut_long_waits(self) -> None:
        """Sends that were killed count as tries, so one refusal can earn a wait of minutes."""
        store, soon = self.wake.store, self.wake.clock.now().timestamp() + LONGEST_WAIT
        sql = "SELECT channel FROM deliveries WHERE state = 'pending' AND due > ?"
        for (channel,) in store.db.rows(sql, soon):
            with store.write():
                store.outbox.try_again(channel)
        store.db.close()

    def _drain(self, what: str, left: Callable[[], int]) -> None:
        while (before := left()) > 0:
            self._report(f"{before:,} {what} left")
            if not self.wait(PATIENCE, lambda: left() < before, every=0.2):
                self.troubles.append(f"stuck with {before:,} {what}")
                return

    def _until_begun(self, runs: float) -> None:
        def enough() -> bool:
            self._begun.update(re.findall(rb"\[(\d+),", self.seen.starts.news()))
            return len(self._begun) >= runs

        self.wait(3, enough)

    def _until_busy(self) -> None:
        self.wait(1, lambda: bool(self.fleet.busy()), every=0.005)

    def _busy_node(self) -> int:
        self._until_busy()
        places = self.fleet.busy() or NODES
        return places[int(self.random.random() * len(places))]  # One draw, however many are busy.

    def _listener(self, otherwise: int) -> int:
        """The place of the node that listens to the chat app."""
        store, pids = self.wake.store, self.fleet.pids
        node = store.nodes.all().get(store.listeners.all()[APP].node or "")
        store.db.close()
        return pids.index(node.pid) if node and node.pid in pids else otherwise

    def wait(
        self, seconds: float, done: Callable[[], bool] = lambda: False, every: float = 0.02
    ) -> bool:
        deadline = time.monotonic() + seconds
        while not (met := done()) and (left := deadline - time.monotonic()) > 0:
            time.sleep(min(left, every))
            self.fleet.tend()
            self.person.act()
            self.sources.grow()
        return met
