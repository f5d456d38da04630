"""One contender's try at one work: a fresh store, a scratch home, and the processes on them."""

import json
import os
import re
import select
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, TypeVar
from uuid import uuid4

from benchmarks.peers.contenders import Contender, Installed, NoFigure
from benchmarks.peers.drivers import Setup
from benchmarks.peers.marks import Marks
from tests.postgres_server import PostgresServer

T = TypeVar("T")

PROJECT = Path(__file__).resolve().parents[2]
LONGEST_CALL = 300
REST = 0.5
"""A server is at rest when it has used under a tenth of a core for this many seconds."""
NO_TELEMETRY = {"DO_NOT_TRACK": "1", "AGNO_TELEMETRY": "false", "HERMES_DISABLE_LAZY_INSTALLS": "1"}


@dataclass
class Entrant:
    """A contender that is installed, and where its stores go."""

    contender: Contender
    installed: Installed
    scratch: Path
    postgres: PostgresServer | None = None
    async_agent: bool = False

    @contextmanager
    def trial(self) -> Iterator["Trial"]:
        with ExitStack() as cleanup:
            temporary = tempfile.TemporaryDirectory(prefix="wakeful-peers-", dir=self.scratch)
            setup = Setup(cleanup.enter_context(temporary), async_agent=self.async_agent)
            setup.program = self.installed.program
            if server := self.postgres:
                name = f"trial_{uuid4().hex}"
                server.execute(f"CREATE DATABASE {name}")
                cleanup.callback(server.execute, f"DROP DATABASE {name} WITH (FORCE)")
                setup.postgres = f"{server.url.rpartition('/')[0]}/{name}"
            yield Trial(self, setup, cleanup)


class Trial:
    def __init__(self, entrant: Entrant, setup: Setup, cleanup: ExitStack) -> None:
        self._entrant, self._setup, self._cleanup = entrant, setup, cleanup
        self.folder = Path(setup.folder)
        self.marks = Marks(self.folder)
        self._server: subprocess.Popen[str] | None = None
        # Built from nothing, so that no peer sees the user's keys or settings.
        self._environ = NO_TELEMETRY | {
            "PATH": os.defpath,
            "LANG": "C.UTF-8",
            "TZ": "UTC",
            "HOME": setup.folder,
            "WAKEFUL_HOME": str(self.folder / "wakeful"),
            "HERMES_HOME": str(self.folder / "hermes"),
        }

    def start(self, **settings: Any) -> "Remote":
        """A process with the contender's driver in it. The settings are those of `Setup`."""
        setup = json.dumps(asdict(self._setup) | settings)
        host = [str(self._entrant.installed.python), "-m", "benchmarks.peers.host"]
        process = self.spawn([*host, self._entrant.contender.key, setup], PYTHONPATH=str(PROJECT))
        driver = Remote(process, self)
        if self._entrant.contender.needs_server:
            self.serve(driver)
        return driver

    def serve(self, driver: "Remote") -> subprocess.Popen[str]:
        """The contender's own server, once it is ready. The first call starts it."""
        if not self._server:
            self._server = self.spawn(driver("serving"), quiet=True)
            self.until(lambda: driver("is_serving"), "its server never became ready")
        return self._server

    def spawn(
        self,
        command: Sequence[str],
        *,
        terminal: int | None = None,
        quiet: bool = False,
        **environ: str,
    ) -> subprocess.Popen[str]:
        """It and its children end with the trial. If `quiet`, its output goes to the log."""
        with (self.folder / "log").open("a") as log:
            process = subprocess.Popen(
                command,
                cwd=self.folder,
                env=self._environ | environ,
                stdin=terminal or subprocess.PIPE,
                stdout=terminal or (log if quiet else subprocess.PIPE),
                stderr=terminal or log,
                text=True,
                start_new_session=True,
            )
        self._cleanup.enter_context(process)
        self._cleanup.callback(_kill_group, process)
        return process

    def until(self, look: Callable[[], T | None], otherwise: str) -> T:
        deadline = time.time() + LONGEST_CALL
        while not (found := look()):
            self.check(not self._server or self._server.poll() is None, "its server ended")
            self.check(time.time() < deadline, otherwise)
            time.sleep(0.05)
        return found

    def rest(self, server: subprocess.Popen[str]) -> None:
        """Waits until the server has finished whatever it was doing."""

        def is_resting() -> bool:
            before = processor_time(server)
            time.sleep(REST)
            return processor_time(server) - before < REST / 10

        self.until(is_resting, "its server never came to rest")

    def check(self, holds: bool, otherwise: str) -> None:
        if not holds:
            log = (self.folder / "log").read_text(errors="replace").strip().splitlines()
            raise NoFigure(f"failed: {otherwise}. {' '.join(log[-3:])}")


class Remote:
    """Calls the methods of a driver in another process."""

    def __init__(self, process: subprocess.Popen[str], trial: Trial) -> None:
        self.process, self._trial = process, trial
        self._reply("starting")

    def __call__(self, method: str, *arguments: Any) -> Any:
        self._trial.check(self.process.poll() is None, f"it had died before {method}")
        print(json.dumps([method, *arguments]), file=self.process.stdin, flush=True)
        return self._reply(method)

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def _reply(self, doing: str) -> Any:
        ready, _, _ = select.select([self.process.stdout], [], [], LONGEST_CALL)
        self._trial.check(bool(ready), f"{doing} took over {LONGEST_CALL} s")
        line = self.process.stdout.readline()
        self._trial.check(bool(line), f"it died in {doing}")
        return json.loads(line)


def processor_time(process: subprocess.Popen[str]) -> float:
    return time.clock_gettime(~process.pid << 3 | 2)  # How Linux names another process's clock.


def resident_mb(process: subprocess.Popen[str]) -> float:
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(re.findall(r"VmRSS:\s*(\d+)", status)[0]) * 1024 / 1e6


def _kill_group(process: subprocess.Popen[str]) -> None:
    if process.returncode is None:  # Otherwise its id may be another's by now.
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
