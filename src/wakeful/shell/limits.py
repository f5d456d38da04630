"""How much of the machine a sandboxed command may use, and what it uses now.

Few users may make a cgroup, root is exempt from the limit on processes, and a limit on address
space breaks Node, Java and Go. So the use is measured, with the kernel's limits as a backstop.
"""

import json
import os
import re
import signal
from collections.abc import Iterable, Sequence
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
    total = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return Limits(max(total // 4, min(total // 2, 2 * GB)), total // 2, 4096)


class Usage:
    """Measures one sandbox. `info` is a pipe on which bubblewrap names its first process."""

    def __init__(self, limits: Limits, scratch: Sequence[Path], info: int) -> None:
        self._limits, self._scratch, self._info = limits, scratch, info
        self._told = b""
        os.set_blocking(info, False)

    def enforce(self) -> str | None:
        """Ends a sandbox that is past a limit, and returns why. Blocks."""
        with suppress(BlockingIOError):
            self._told += os.read(self._info, 4096)
        with suppress(OSError, ValueError):  # It has yet to start, or has just ended.
            first = json.loads(self._told)["child-pid"]
            if passed := self._passed(Path(f"/proc/{first}/root")):
                os.kill(first, signal.SIGKILL)  # The kernel ends all the others with it.
                return _("The command used too much, and was stopped. {limit}").format(
                    limit=self._limits.describe(passed)
                )
        return None

    def explain(self, output: str) -> str | None:
        """For a command that ran into the kernel's limit between two measurements."""
        return self._limits.describe("scratch") if "No space left on device" in output else None

    def _passed(self, root: Path) -> str | None:
        if (root / "proc").stat().st_dev == Path("/proc").stat().st_dev:
            return None  # Until it is set up, it sees the host's files.
        limits = self._limits
        processes = [path for path in (root / "proc").iterdir() if path.name.isdigit()]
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
        used = sum(_used(root / folder.relative_to("/")) for folder in self._scratch)
        return "scratch" if used >= limits.scratch else None


def _read(path: Path) -> str:
    with suppress(OSError):
        return path.read_text(errors="replace")
    return ""


def _sum(fields: str, texts: Iterable[str]) -> int:
    pattern = re.compile(rf"^(?:{fields}):\s+(\d+)", re.M)
    return sum(int(number) for text in texts for number in pattern.findall(text))


def _used(folder: Path) -> int:
    with suppress(OSError):
        found = os.statvfs(folder)
        files = found.f_files - found.f_ffree
        return (found.f_blocks - found.f_bfree) * found.f_frsize + files * FILE_BYTES
    return 0


def _size(size: int) -> str:
    return f"{size / GB:.1f} GB" if size >= GB else f"{size // MB} MB"
