import json
import os
import subprocess
import sys
from typing import NamedTuple

import pytest

from wakeful.cli import main


class Answer(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(capsys, workdir):
    """Runs a command line in this process, with no terminal."""

    def run(*argv):
        status = main(argv)
        return Answer(status, *capsys.readouterr())

    return run


@pytest.fixture
def spawn(workdir):
    """Starts the real program. Whatever is left of it is killed when the test ends."""
    started = []

    def start(*argv, env=(), **streams):
        process = subprocess.Popen(
            [sys.executable, "-m", "wakeful", *argv],
            env=os.environ | dict(env),
            encoding="utf-8",
            **{"stdin": subprocess.DEVNULL, "stdout": -1, "stderr": -1, **streams},
        )
        started.append(process)
        return process

    yield start
    for process in started:
        with process:
            process.kill()
