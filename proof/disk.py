"""A place for a store that can run out of room while the real disk does not."""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

MEGABYTES = 192
FILE_LIMIT = str(512 * 1024)
"""More than a witness grows to in a short campaign, and less than any write-ahead log."""


class SmallDisk:
    """A tmpfs where this user may mount one. Otherwise a limit on the size of files stands in."""

    def __init__(self, path: Path) -> None:
        self.path = path
        path.mkdir()
        mount = ["mount", "-t", "tmpfs", "-o", f"size={MEGABYTES}m", "tmpfs", str(path)]
        self.mounted = subprocess.run(mount, capture_output=True).returncode == 0

    def close(self) -> None:
        if self.mounted:
            subprocess.run(["umount", "--lazy", self.path], check=True)

    @contextmanager
    def full(self, writers: list[int]) -> Iterator[None]:
        """`writers` are the processes that write to it, along with their children."""
        ballast = self.path / "ballast"
        if self.mounted:
            with suppress(OSError), ballast.open("wb", buffering=0) as file:
                for _ in range(MEGABYTES + 1):
                    file.write(bytes(1 << 20))
        else:
            _limit(writers, FILE_LIMIT)
        try:
            yield
        finally:
            if self.mounted:
                ballast.unlink()
            else:
                _limit(writers, "unlimited")


def _limit(pids: list[int], size: str) -> None:
    for pid in pids:
        with suppress(ProcessLookupError, FileNotFoundError):
            # As its owner: a container's root cannot set the limits of the server's user.
            owner = Path(f"/proc/{pid}").stat().st_uid
            command = ["prlimit", f"--pid={pid}", f"--fsize={size}:"]
            subprocess.run(command, user=owner, capture_output=True)
            children = Path(f"/proc/{pid}/task/{pid}/children").read_text()
            _limit([int(child) for child in children.split()], size)
