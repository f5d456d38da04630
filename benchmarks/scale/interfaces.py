"""One home, reached in each of the ways that a user can reach it."""

import json
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import cached_property
from http.client import HTTPConnection
from itertools import count
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen
from typing import Any
from urllib.parse import urlencode

from wakeful import Wakeful

TOKEN = "a-token-for-the-scale-benchmark"
WAKEFUL = (sys.executable, "-m", "wakeful")
_REPORT_MEMORY = (
    "import sys; from wakeful.cli import main; main(); "
    "print(open('/proc/self/status').read(), file=sys.stderr)"
)


class Interfaces(ExitStack):
    """Each starts on first use, and fails loudly if what it was asked for does."""

    def __init__(self, home: Path, workdir: Path) -> None:
        super().__init__()
        self.workdir = workdir
        self.wake = self.enter_context(closing(Wakeful(home=home)))
        self.tools = self.wake.tools(workdir=workdir)
        self._env = os.environ | {"WAKEFUL_HOME": str(home), "WAKEFUL_TOKEN": TOKEN}
        self._serial = count()

    def unique(self) -> str:
        return f"fresh-{next(self._serial)}"

    @contextmanager
    def started(self, *words: str, **streams: Any) -> Iterator[Popen[str]]:
        with Popen([*WAKEFUL, *words], env=self._env, cwd=self.workdir, text=True, **streams) as it:
            try:
                yield it
            finally:
                it.terminate()

    def command(self, *words: str, status: int = 0, program: tuple[str, ...] = WAKEFUL) -> str:
        """Returns standard error."""
        done = subprocess.run(
            [*program, *words],
            env=self._env,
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
    def _mcp(self) -> Popen[str]:
        server = self.enter_context(self.started("mcp", stdin=PIPE, stdout=PIPE, stderr=DEVNULL))
        client = {"name": "benchmark", "version": "1"}
        hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
        _exchange(server, "initialize", hello)
        _send(server, {"method": "notifications/initialized"})
        return server


def megabytes(status: str) -> float:
    """The peak memory in a /proc/PID/status."""
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024


def _send(server: Popen[str], message: dict[str, Any]) -> None:
    print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)


def _exchange(server: Popen[str], method: str, params: object) -> Any:
    assert server.stdout
    _send(server, {"id": 1, "method": method, "params": params})
    return json.loads(server.stdout.readline())["result"]
