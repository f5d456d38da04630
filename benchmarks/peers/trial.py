"""One contender's try at one work: a fresh store, a scratch home, and the processes on them."""

import json
import os
import select
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any
from uuid import uuid4

from benchmarks.peers.contenders import Contender, NoFigure
from benchmarks.peers.drivers import Setup
from benchmarks.peers.marks import Marks
from tests.postgres_server import PostgresServer

PROJECT = Path(__file__).resolve().parents[2]
LONGEST_CALL = 300
NO_TELEMETRY = {"DO_NOT_TRACK": "1", "AGNO_TELEMETRY": "false", "HERMES_DISABLE_LAZY_INSTALLS": "1"}


@dataclass
class Entrant:
    """A contender that is installed, and where its stores go."""

    contender: Contender
    python: Path
    scratch: Path
    postgres: PostgresServer | None = None
    async_agent: bool = False

    @contextmanager
    def trial(self) -> Iterator["Trial"]:
        with ExitStack() as cleanup:
            temporary = tempfile.TemporaryDirectory(prefix="wakeful-peers-", dir=self.scratch)
            setup = Setup(cleanup.enter_context(temporary), async_agent=self.async_agent)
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
        host = [str(self._entrant.python), "-m", "benchmarks.peers.host"]
        process = self.spawn([*host, self._entrant.contender.key, setup], PYTHONPATH=str(PROJECT))
        return Remote(process, self)

    def spawn(self, command: Sequence[str], **environ: str) -> subprocess.Popen[str]:
        with (self.folder / "log").open("a") as log:
            process = subprocess.Popen(
                command,
                cwd=self.folder,
                env=self._environ | environ,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )
        self._cleanup.enter_context(process)
        self._cleanup.callback(process.kill)
        return process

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
