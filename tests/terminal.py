"""The real program in a pseudo-terminal, and the screen that a person would see."""

import os
import re
import sys
import time
from contextlib import closing

import pexpect
import pyte

from wakeful import Wakeful

PROGRAM = [sys.executable, "-m", "wakeful"]
ROWS, COLUMNS = 400, 80
"""Tall enough that nothing scrolls away."""
PATIENCE = 40


class Terminal:
    def __init__(self, *arguments, offers_service=False, **environ):
        if not offers_service:  # Or the questions would depend on what runs this machine.
            with closing(Wakeful()) as wake, wake.batch():
                wake.store.set_mark("service offered", "yes")
        self._screen = pyte.Screen(COLUMNS, ROWS)
        self._stream = pyte.ByteStream(self._screen)
        self.raw = b""
        self.child = pexpect.spawn(
            PROGRAM[0],
            [*PROGRAM[1:], *arguments],
            env={**os.environ, "TERM": "xterm", "COLUMNS": str(COLUMNS), **environ},
            dimensions=(ROWS, COLUMNS),
        )
        self.child.delaybeforesend = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.child.close(force=True)

    @property
    def text(self):
        rows = (self._screen.buffer[y] for y in range(max(self._screen.buffer, default=0) + 1))
        lines = ("".join(row[x].data for x in range(COLUMNS)) if row else "" for row in rows)
        return "\n".join(line.rstrip() for line in lines).rstrip()

    @property
    def words(self):
        """The screen's text, whichever way it was wrapped."""
        return " ".join(self.text.split())

    def type(self, keys):
        self.child.send(keys.encode())

    def enter(self, line):
        self.type(f"{line}\r")

    def see(self, pattern):
        """Waits until the screen shows a match."""
        deadline = time.monotonic() + PATIENCE
        while not (found := re.search(pattern, self.text, re.MULTILINE)):
            alive = time.monotonic() < deadline and self._read()
            assert alive, f"{pattern!r} never came to the screen:\n{self.text}"
        return found

    def ready(self):
        self.see(r"^>\Z")
        return self

    def status(self):
        """Waits for the program to end."""
        deadline = time.monotonic() + PATIENCE
        while self._read():
            assert time.monotonic() < deadline, f"It is still running:\n{self.text}"
        assert "Traceback" not in self.text, self.text
        return self.child.wait()

    def _read(self):
        try:
            data = self.child.read_nonblocking(1 << 16, timeout=0.1)
        except pexpect.TIMEOUT:
            return True
        except pexpect.EOF:
            return False
        self.raw += data
        self._stream.feed(data)
        return True
