"""When each job's handler ran, how often and where, in memory that the processes share.

A mark costs the handler no system call, and outlives a process that is killed.
"""

import mmap
import os
import time
from pathlib import Path

CAPACITY = 1 << 20


class Marks:
    def __init__(self, folder: Path) -> None:
        with (folder / "marks").open("a+b") as file:
            file.truncate(13 * CAPACITY)
            self._memory = mmap.mmap(file.fileno(), 0)
        view = memoryview(self._memory)
        self.counts = view[:CAPACITY]
        self.pids = view[CAPACITY : 5 * CAPACITY].cast("i")
        self.times = view[5 * CAPACITY :].cast("d")
        self._pid = os.getpid()

    def mark(self, key: int) -> None:
        self.times[key], self.pids[key] = time.time(), self._pid
        self.counts[key] += 1

    def missing(self, count: int) -> int:
        """How many of the first `count` jobs have not run."""
        return self._memory[:count].count(0)

    def repeated(self, count: int) -> int:
        return sum(runs > 1 for runs in self.counts[:count])
