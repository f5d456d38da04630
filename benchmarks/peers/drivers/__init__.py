"""One short driver for each contender. Each runs in that contender's own environment."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from benchmarks.peers.marks import Marks

POLL_SECONDS = 0.1
"""For the peers that poll their store, where the interval is a setting."""
LONGEST_SETTLING = 120


@dataclass
class Setup:
    folder: str
    serving: bool = False
    """Whether this process fires jobs, or only adds and reads them."""
    workers: int | None = None
    """How many handlers run at once. Without it, the driver chooses."""
    pause: float = 0
    """How long a handler takes."""
    postgres: str | None = None
    model: str | None = None
    """The URL of the scripted model."""
    telegram: str | None = None
    """The URL of the stand-in."""
    program: Sequence[str] = ()
    """The command of a peer that is not written in Python."""
    async_agent: bool = False


def prompt(key: int) -> str:
    return f"Report {key:06}"


def instant(due: float | None) -> datetime:
    return datetime.now(UTC) if due is None else datetime.fromtimestamp(due, UTC)


class Base:
    """A driver also has those of the following that its works need.

    - `add(key, due)` stores a one-shot job durably. `due` is a Unix time, or None for now.
    - `add_batch(keys, due)` stores many in one transaction.
    - `stored()` counts the jobs that have yet to run.
    - `recorded()` counts the runs on record as done. A peer that keeps no record has none.
    - `listing()` is the command that lists the jobs.
    - `ask(text)` schedules a prompt, runs it against the model, and returns the answer.
      One that leaves the running to its server has `schedule(text, due)`.
    - `serving()` is the command of its server, and `is_serving()` whether that is ready.
    - `chatting()` is the command that opens a chat in a terminal.
    - `pairing_code()` is what the owner first sends to the bot, if anything.
    - `remind(text)` sends the owner a reminder with a button "Done".
    - `turn(text)` takes one turn at once in this process, and returns the answer.
    - `watch(urls)` takes a first look at pages, and `look()` another, whose report it returns.
    - `poll_seconds()` is how often a peer looks for work, if that is too seldom to time.
    """

    def __init__(self, setup: Setup) -> None:
        self.setup, self.folder = setup, Path(setup.folder)
        self.marks = Marks(self.folder)

    def handle(self, key: int) -> None:
        if self.setup.pause:
            time.sleep(self.setup.pause)
        self.marks.mark(key)

    async def handle_async(self, key: int) -> None:
        if self.setup.pause:
            await asyncio.sleep(self.setup.pause)
        self.marks.mark(key)

    def busy(self) -> bool:
        """Whether the store has yet to learn that some job ran."""
        return self.stored() > 0

    def can(self, method: str) -> bool:
        return hasattr(self, method)

    def time_adds(self, keys: Sequence[int], due: float, batch: bool) -> float:
        start = time.perf_counter()
        if batch:
            self.add_batch(keys, due)
        else:
            for key in keys:
                self.add(key, due)
        return time.perf_counter() - start

    def time_look(self) -> tuple[float, float, float, str]:
        """When a look began and ended, its processor time, and its report."""
        start, used = time.time(), time.process_time()
        report = self.look()
        return start, time.time(), time.process_time() - used, report

    def time_turn(self, text: str) -> tuple[str, float]:
        """A turn's answer, and its processor time."""
        used = time.process_time()
        return self.turn(text), time.process_time() - used

    def add_after(self, key: int, delay: float) -> float:
        """Returns when the job is due: a whole millisecond, as some peers keep nothing finer."""
        due = round(time.time() + delay, 3) if delay else time.time()
        self.add(key, due if delay else None)
        return due

    def time_settled(self) -> float | None:
        """When the store has caught up with the handlers, if it does."""
        start = time.time()
        while self.busy():
            if (waited := time.time() - start) > LONGEST_SETTLING:
                return None
            time.sleep(max(0.002, waited / 100))  # Asking often would slow a long backlog.
        return time.time()
