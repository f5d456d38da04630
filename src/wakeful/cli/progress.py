"""Shows that a slow command is at work."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from wakeful.cli.output import warn

if TYPE_CHECKING:
    from wakeful.cli.command import Call

PATIENCE = 2.0
"""Seconds of silence before the first report, and between reports."""


class Tally:
    """Work that can count calls this with how much is done, and of how much if it knows."""

    text = ""

    def __call__(self, done: int, total: int | None = None) -> None:
        self.text = f" {done:,} of {total:,}," if total else f" {done:,} so far,"


@contextmanager
def working(call: "Call", doing: str) -> Iterator[Tally]:
    """The block must leave the terminal alone. A thread reports, as one query can take long."""
    tally, done, start = Tally(), threading.Event(), time.monotonic()

    def report() -> None:
        line, pause = "", PATIENCE
        while not done.wait(pause):
            line = f"{doing}:{tally.text} {time.monotonic() - start:.0f} s"
            if call.lent:  # A chat keeps every line above its prompt, so they come ever rarer.
                warn(line)
                pause *= 2
            else:
                print(line, end="\r", file=sys.stderr, flush=True)
        if line and not call.lent:
            print(" " * len(line), end="\r", file=sys.stderr, flush=True)

    if not (call.lent or sys.stderr.isatty()):
        yield tally
        return
    (reporter := threading.Thread(target=report, daemon=True)).start()
    try:
        yield tally
    finally:
        done.set()
        reporter.join()
