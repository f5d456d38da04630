"""How much of the machine a sandboxed command may use, and what it uses now.

Few users may make a cgroup, root is exempt from the limit on processes, and a limit on address
space breaks Node, Java and Go. So the use is measured, with the kernel's limits as a backstop.
"""

import os
import re
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from wakeful.language import _

INTERVAL = 0.2
"""Seconds between two measurements."""
MB, GB = 1 << 20, 1 << 30
FILE_BYTES = 1024
"""What the kernel keeps for a scratch file, even an empty one."""


class Limits(NamedTuple):
    scratch: int
    memory: int
    processes: int
    """Threads count too."""

    def describe(self, which: str) -> str:
        amount = {
            "scratch": _("{size} of scratch space (/tmp, home and /dev/shm together)").format(
                size=_size(self.scratch)
            ),
            "memory": _("{size} of memory").format(size=_size(self.memory)),
            "processes": _("{count:,} processes and threads").format(count=self.processes),
        }[which]
        return _(
            "The sandbox's limit is {amount}. A command that needs more must run outside "
            "the sandbox, with the grant `command:TEXT`."
        ).format(amount=amount)


def machine_limits() -> Limits:
    if sys.platform == "win32":  # It has no sandbox.
        raise NotImplementedError
    total = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return Limits(max(total // 4, min(total // 2, 2 * GB)), total // 2, 4096)


class Usage(ABC):
    """Measures one sandbox. Its `leader` is the process that wakeful started."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits

    @abstractmethod
    def _processes(self, leader: int) -> list[Path]:
        """The folder of each in /proc."""

    @abstractmethod
    def _scratch_sizes(self) -> Iterable[int]: ...

    @abstractmethod
    def _stop(self, leader: int) -> None: ...

    def enforce(self, leader: int) -> str | None:
        """Ends a sandbox that is past a limit, and returns why. Blocks."""
        with suppress(OSError, ValueError):  # It has yet to start, or has just ended.
            if (processes := self._processes(leader)) and (passed := self._passed(processes)):
                self._stop(leader)
                return _("The command used too much, and was stopped. {limit}").format(
                    limit=self._limits.describe(passed)
                )
        return None

    def explain(self, output: str) -> str | None:
        """For a command that ran into the kernel's limit between two measurements."""
        signs = ("No space left on device", "File size limit exceeded", "File too large")
        return self._limits.describe("scratch") if any(map(output.__contains__, signs)) else None

    def _passed(self, processes: list[Path]) -> str | None:
        limits = self._limits
        if len(processes) > limits.processes:
            return "processes"
        statuses = {path: _read(path / "status") for path in processes}
        if _sum("Threads", statuses.values()) > limits.processes:
            return "processes"
        # Forks share pages. Counting each page once is slow, so it waits until it matters.
        if _sum("RssAnon|RssShmem|VmSwap", statuses.values()) * 1024 > limits.memory:
            shares = (_read(path / "smaps_rollup") or statuses[path] for path in processes)
            fields = "Pss_Anon|Pss_Shmem|SwapPss|RssAnon|RssShmem|VmSwap"
            if _sum(fields, shares) * 1024 > limits.memory:
                return "memory"
        return "scratch" if sum(self._scratch_sizes()) >= limits.scratch else None


def _read(path: Path) -> str:
    with suppress(OSError):
        return path.read_text(errors="replace")
    return ""


def _sum(fields: str, texts: Iterable[str]) -> int:
    pattern = re.compile(rf"^(?:{fields}):\s+(\d+)", re.M)
    return sum(int(number) for text in texts for number in pattern.findall(text))


def _size(size: int) -> str:
    return f"{size / GB:.1f} GB" if size >= GB else f"{size // MB} MB"
