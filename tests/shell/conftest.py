import asyncio
import os
import subprocess
from pathlib import Path

import pytest

from wakeful.shell import Bounds, command_env
from wakeful.shell.command import run_command


@pytest.fixture
def home(tmp_path, monkeypatch):
    home = tmp_path.resolve() / "home"
    (home / ".ssh").mkdir(parents=True)
    (home / ".ssh/key").write_text("SECRET")
    monkeypatch.setenv("HOME", str(home))
    return home


@pytest.fixture
def work(home):
    (home / "project").mkdir()
    return home / "project"


@pytest.fixture
def put():
    def put(path, text="", mode=0o644):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        path.chmod(mode)
        return path

    return put


@pytest.fixture
def git():
    def git(folder, *words):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
        return subprocess.check_output(["git", *identity, *words], cwd=folder, text=True)

    return git


@pytest.fixture
def boxed(sandbox, work):
    def boxed(command, workdir=work, **limits):
        bounds = Bounds(workdir, **limits)
        env = command_env(path=bounds.path, tz=None) | {"LC_ALL": "C"}
        return asyncio.run(run_command(command, cwd=workdir, env=env, bounds=bounds))

    return boxed


@pytest.fixture(params=["host", "sandbox"])
def bounds(request, work):
    if request.param == "host":
        return None
    request.getfixturevalue("sandbox")
    return Bounds(work, write=True)


@pytest.fixture
def sleepers():
    """A `sleep` command that nothing else runs, and a count of its living processes."""
    if not Path("/proc/self").exists():
        pytest.skip("needs /proc")
    seconds = f"60.{int.from_bytes(os.urandom(4))}"

    def count():
        found = 0
        for file in Path("/proc").glob("[0-9]*"):
            try:
                found += (file / "cmdline").read_text() == f"sleep\0{seconds}\0"
            except (OSError, UnicodeError):
                continue
        return found

    return f"sleep {seconds}", count
