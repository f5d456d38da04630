"""Shows that a slow command is at work."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from wakeful.cli.output import warn, width_of
from wakeful.language import _

if TYPE_CHECKING:
    from wakeful.cli.command import Call

PATIENCE = 2.0
"""Seconds of silence before the first report, and between reports."""


class Tally:
    """Work that can count calls this with how much is done, and of how much if it knows."""

    text = ""

    def __call__(self, done: int, total: int | None = None) -> None:
        form = _("{done:,} of {total:,}") if total else _("{done:,} so far")
        self.text = form.format(done=done, total=total)


@contextmanager
def working(call: "Call", doing: str) -> Iterator[Tally]:
    """The block must leave the terminal alone. A thread reports, as one query can take long."""
    tally, done, start = Tally(), threading.Event(), time.monotonic()

    def report() -> None:
        line, pause = "", PATIENCE
        while not done.wait(pause):
            form = _("{doing}: {tally}, {seconds} s") if tally.text else _("{doing}: {seconds} s")
            seconds = round(time.monotonic() - start)
            line = form.format(doing=doing, tally=tally.text, seconds=seconds)
            if call.lent:  # A chat keeps every line above its prompt, so they come ever rarer.
                warn(line)
                pause *= 2
            else:
                print(line, end="\r", file=sys.stderr, flush=True)
        if line and not call.lent:
            print(" " * width_of(line), end="\r", file=sys.stderr, flush=True)

    if not (call.lent or sys.stderr.isatty()):
        yield tally
        return
    (reporter := threading.Thread(target=report, daemon=True)).start()
    try:
        yield tally
    finally:
        done.set()
        reporter.join()
