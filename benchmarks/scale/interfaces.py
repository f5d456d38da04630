"""One home, reached in each of the ways that a user can reach it."""

import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import cached_property
from http.client import HTTPConnection
from itertools import count
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen
from typing import Any
from urllib.parse import urlencode

from tests.bots.telegram_server import TelegramServer
from wakeful import Wakeful

TOKEN = "a-token-for-the-scale-benchmark"
PATIENCE = 600
WAKEFUL = (sys.executable, "-m", "wakeful")
_REPORT_MEMORY = (
    "import sys; from wakeful.cli import main; main(); "
    "print(open('/proc/self/status').read(), file=sys.stderr)"
)


class Phone(TelegramServer):
    @property
    def files(self) -> int:
        return sum(bool(each.file) for each in self.shown)

    def send(self, text: str) -> None:
        """Returns when the reply is shown."""
        shown = len(self.shown)
        self.write(text)
        Interfaces.until(lambda: len(self.shown) > shown)


class Interfaces(ExitStack):
    """Each starts on first use, and fails loudly if what it was asked for does."""

    def __init__(self, home: Path, workdir: Path, size: int = 0, processor: bool = False) -> None:
        super().__init__()
        self.workdir, self.size = workdir, size
        self.stopwatch = processor_time if processor else time.perf_counter
        self.kept: dict[str, Any] = {}
        """What a scene has prepared."""
        self.wake = self.enter_context(closing(Wakeful(home=home)))
        self.tools = self.wake.tools(workdir=workdir, confirm=lambda question: True)
        self._env = os.environ | {"WAKEFUL_HOME": str(home), "WAKEFUL_TOKEN": TOKEN}
        self._env.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed copy is compiled.
        self._serial = count()

    def unique(self) -> str:
        return f"fresh-{next(self._serial)}"

    @staticmethod
    def until(look: Callable[[], object]) -> None:
        deadline = time.monotonic() + PATIENCE
        while not look():
            assert time.monotonic() < deadline
            time.sleep(0.005)

    def run(self, job: str, *states: str) -> None:
        """Runs a job, which must end in one of these states, or else as done."""
        self.wake.run(job)
        run = self.wake.wait(job).run
        assert run and run.state in (states or ["done"]), run

    @contextmanager
    def started(self, *words: str, **streams: Any) -> Iterator[Popen[str]]:
        with Popen([*WAKEFUL, *words], env=self._env, cwd=self.workdir, text=True, **streams) as it:
            try:
                yield it
            finally:
                it.terminate()

    def command(
        self, *words: str, status: int = 0, program: tuple[str, ...] = WAKEFUL, **env: str
    ) -> str:
        """Returns standard error."""
        done = subprocess.run(
            [*program, *words],
            env=self._env | env,
            cwd=self.workdir,
            stdin=DEVNULL,
            stdout=DEVNULL,
            stderr=PIPE,
            text=True,
        )
        assert done.returncode == status, (words, done.stderr)
        return done.stderr

    def peak_of(self, *words: str) -> float:
        # `wait4` would report this process's own peak, which a child inherits.
        return megabytes(self.command(*words, program=(sys.executable, "-c", _REPORT_MEMORY)))

    def tool(self, name: str, /, **arguments: Any) -> None:
        answer = self.tools.call(name, arguments)
        assert not answer.startswith("Error"), answer

    def mcp(self, name: str, /, **arguments: Any) -> None:
        answer = _exchange(self._mcp, "tools/call", {"name": name, "arguments": arguments})
        assert not answer.get("isError"), answer

    def http(self, request: str, body: object = None, *, status: int | None = None) -> None:
        """The body goes to the API as JSON, and to a page as a form."""
        method, path = request.split()
        headers, text = {"Authorization": f"Bearer {TOKEN}"}, body and json.dumps(body)
        if isinstance(body, dict) and not path.startswith("/api"):
            headers["Content-Type"], text = "application/x-www-form-urlencoded", urlencode(body)
        with closing(HTTPConnection("127.0.0.1", self.port)) as connection:
            connection.request(method, path, str(text or ""), headers)
            answer = connection.getresponse()
            content = answer.read()
        assert answer.status == status if status else answer.status < 400, (request, content[:900])

    @cached_property
    def server(self) -> Popen[str]:
        return self.enter_context(self.started("serve", "--web", "0", "--quiet", stdout=PIPE))

    @cached_property
    def port(self) -> int:
        output = self.server.stdout
        link = output and re.search(r"127\.0\.0\.1:(\d+)", output.readline())
        assert link
        # Results follow the link, and a full pipe would pile them up in the server's memory.
        self.enter_context(drain := Popen(["cat"], stdin=output, stdout=DEVNULL))
        self.callback(drain.terminate)
        return int(link[1])

    @cached_property
    def phone(self) -> Phone:
        """A paired Telegram stand-in. It gets only the jobs that name it."""
        phone: Phone = self.enter_context(Phone())
        self.callback(self.server.wait)
        self.callback(self.server.terminate)  # Or it would report that the app has gone.
        code = self.wake.connect("telegram", workdir=self.workdir, **phone.options).code
        self.wake.site.home.configure({"to": []})
        self.until(lambda: phone.listeners)
        phone.send(code)
        return phone

    @cached_property
    def _mcp(self) -> Popen[str]:
        server = self.enter_context(self.started("mcp", stdin=PIPE, stdout=PIPE, stderr=DEVNULL))
        client = {"name": "benchmark", "version": "1"}
        hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
        _exchange(server, "initialize", hello)
        _send(server, {"method": "notifications/initialized"})
        return server


def processor_time(pid: int = 0) -> float:
    """The seconds used by this process and all below it. Those that have ended count in ticks."""
    folder, seconds = Path(f"/proc/{pid or 'self'}"), 0.0
    with suppress(OSError):  # It has just ended.
        ended = (folder / "stat").read_text().rpartition(")")[2].split()[13:15]
        seconds += sum(map(int, ended)) / os.sysconf("SC_CLK_TCK")
        seconds += time.clock_gettime(~pid << 3 | 2)  # As clock_getcpuclockid(3) numbers it.
        for children in folder.glob("task/*/children"):
            with suppress(OSError):
                seconds += sum(processor_time(int(each)) for each in children.read_text().split())
    return seconds


def megabytes(status: str) -> float:
    """The peak memory in a /proc/PID/status."""
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024


def _send(server: Popen[str], message: dict[str, Any]) -> None:
    print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)


def _exchange(server: Popen[str], method: str, params: object) -> Any:
    assert server.stdout
    _send(server, {"id": 1, "method": method, "params": params})
    return json.loads(server.stdout.readline())["result"]
