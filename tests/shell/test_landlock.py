"""What Landlock alone leaves open, on this kernel and as on the oldest that has it."""

import asyncio
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from wakeful.shell import Bounds, write_withheld
from wakeful.shell import sandbox as sandboxing
from wakeful.shell.command import run_command
from wakeful.shell.denials import denied_grant
from wakeful.shell.limits import MB, Limits

pytestmark = [pytest.mark.usefixtures("sandbox"), pytest.mark.backend("Landlock")]

PYTHON = {"path": f"{Path(sys.executable).parent}:{os.defpath}"}

TRY_EACH = """
import ctypes, fcntl, os, resource, socket, subprocess, sys
other, address, port = int(sys.argv[1]), sys.argv[2], int(sys.argv[3])
own, child = os.environ["TMPDIR"] + "/own", subprocess.Popen(["sleep", "60"], process_group=0).pid
open(own, "w").close()
os.symlink(os.path.abspath("file"), own + ".link")
for attempt in sys.argv[4:]:
    try:
        exec(attempt)
        print(attempt)
    except OSError:
        pass
"""
REFUSED = [
    "open('file', 'a')",
    "os.truncate('file', 0)",
    "os.open('file', os.O_RDONLY | os.O_TRUNC)",
    "os.open('../.ssh/key', 3)",
    "os.chmod('file', 0o777)",
    "os.chmod(own + '.link', 0o777)",
    "os.chmod(os.open('file', 0), 0o777)",
    "os.chown('file', -1, os.getgid())",
    "os.utime('file')",
    "os.setxattr('file', 'user.a', b'')",
    "fcntl.ioctl(os.open('file', 0), 0x40086602, (0x80040).to_bytes(8, 'little'))",  # chattr
    "os.link('file', own + '.hard')",
    "os.rename('file', own)",
    "open('state/wakeful.db')",
    "os.listdir('state')",
    "os.listdir('..')",
    "os.kill(other, 0)",
    "os.killpg(other, 0)",
    "os.kill(os.getppid(), 0)",
    "os.setpriority(os.PRIO_PROCESS, other, 19)",
    "resource.prlimit(other, resource.RLIMIT_CORE, (0, 0))",
    "os.sched_setaffinity(other, os.sched_getaffinity(0))",
    *(f"open(f'/proc/{{other}}/{name}')" for name in ("environ", "cmdline", "mem")),
    "open(f'/proc/{os.getppid()}/mem')",
    "socket.socket(socket.AF_UNIX).connect(address)",
]
ALLOWED = [
    "assert open('file').read() == 'mine'",
    "assert sorted(os.listdir()) == ['file', 'socket', 'state']",
    "os.chmod(own, 0o751); assert os.stat(own).st_mode & 0o777 == 0o751",
    "os.utime(os.open(own, 0), (5, 7)); assert os.stat(own).st_mtime == 7",
    "os.lchown(own + '.link', -1, os.getgid())",
    "assert 'CapEff:\\t' + '0' * 16 in open('/proc/self/status').read()",
    "open('/proc/mounts')",
    "os.kill(child, 0); os.killpg(child, 0); os.setpriority(os.PRIO_PROCESS, child, 19)",
]
NETWORK = "socket.create_connection(('127.0.0.1', port))"


@pytest.mark.parametrize(("oldest", "net"), [(False, False), (True, True)])
def test_command_reaches_only_its_own(boxed, work, put, monkeypatch, oldest, net):
    if oldest:
        monkeypatch.setattr("wakeful.shell.landlock.abi", lambda: 1)
    before = put(work / "file", "mine").stat()
    put(work / "state/wakeful.db")
    monkeypatch.chdir(work)
    with (
        subprocess.Popen(["cat"], stdin=subprocess.PIPE, start_new_session=True) as other,
        socket.create_server("socket", family=socket.AF_UNIX),
        socket.create_server(("127.0.0.1", 0)) as server,
    ):
        targets = [str(other.pid), "socket", str(server.getsockname()[1])]
        command = ["python", "-IS", "-c", TRY_EACH, *targets, *REFUSED, *ALLOWED, NETWORK]
        done = boxed(command, hidden=(work / "state",), write=True, net=net, **PYTHON)
    assert done.output.splitlines() == ALLOWED + [NETWORK] * net
    assert (work / "file").stat().st_ctime_ns == before.st_ctime_ns


@pytest.mark.parametrize("place", [".", "sub"])
def test_git_tells_the_truth_beside_hidden_files(boxed, work, git, put, place):
    for name in ("sub/a", "sub/.env", "top", "other/b"):
        put(work / name, "one\n")
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "First"]):
        git(work, *words)
    git(work, "remote", "add", "origin", "https://me:SECRET@example.org/a.git")
    for name in ("sub/a", "sub/new", "sub/.env", *(["top"] if place == "sub" else [])):
        put(work / name, "two\n")
    line = (
        "git status --porcelain; git diff --numstat; git log --format=%s; git remote get-url origin"
    )
    assert boxed(line, work / place).output.splitlines() == [
        *(" M sub/a", "?? sub/new", "1\t1\tsub/a", "First", "https://example.org/a.git")
    ]


def test_scratch_space_is_usable_and_thrown_away(boxed, home, work, put):
    put(home / "notes/plan", "plan\n")
    put(work / "run", "#!/bin/sh\ncat ~/notes/plan")
    line = (
        "cp -p run ~; cd $TMPDIR; git init -q -b main; touch a; chmod +x ~/run; cat <(~/run); "
        "mkdir -p locked/in; chmod 0 locked; pwd"
    )
    plan, scratch = boxed(line, granted=(home / "notes",)).output.splitlines()
    assert (plan, Path(scratch).parent.exists()) == ("plan", False)
    assert sorted(path.name for path in home.iterdir()) == [".ssh", "notes", "project"]


@pytest.mark.parametrize(
    ("line", "write", "lacked"),
    [
        ("touch new", False, "host"),
        ("mkdir new", True, "host"),
        ("cat .env", False, "read:.env"),
        ("cat ../diary", True, "read:~/diary"),
        ("cat ~/diary", False, "read:~/diary"),
        ("echo 'git@forge: Permission denied (publickey).'; false", False, None),
        ("echo > {home}/new", True, None),
        (": <>/dev/tcp/127.0.0.1/{port}", False, "net"),
    ],
)
def test_lack_is_named(boxed, home, work, put, line, write, lacked):
    put(work / ".env", "SECRET")
    put(home / "diary", "SECRET")
    with socket.create_server(("127.0.0.1", 0)) as server:
        done = boxed(line.format(home=home, port=server.getsockname()[1]), write=write)
    assert denied_grant(done, Bounds(work, write=write), line) == lacked
    assert (write_withheld() in done.output) == (lacked == "host")


@pytest.mark.parametrize("cancelled", [False, True])
def test_nothing_is_left_running(work, sleepers, cancelled):
    sleep, count = sleepers
    line = f"(setsid env -i sh -c 'echo; exec {sleep}' &) | head -1; {sleep if cancelled else ''}"

    async def run():
        started, env = asyncio.Event(), {"PATH": os.defpath}
        options = {"bounds": Bounds(work), "on_output": lambda _: started.set()}
        running = asyncio.create_task(run_command(line, cwd=work, env=env, **options))
        await started.wait()
        if cancelled:
            running.cancel()
        await asyncio.wait([running])

    asyncio.run(run())
    assert count() == 0


@pytest.mark.parametrize(
    ("line", "limit"),
    [
        ("head -c 20M /dev/zero > ~/big", "8 MB of scratch space"),
        ("for n in 1 2 3; do head -c 3M /dev/zero > ~/$n; done; sleep 20", "8 MB of scratch space"),
        ("python -ISc 'import time; a = b\"a\" * 10**8; time.sleep(20)'", "80 MB of memory"),
    ],
)
def test_limits_hold(boxed, monkeypatch, line, limit):
    monkeypatch.setattr(sandboxing, "machine_limits", lambda: Limits(8 * MB, 80 * MB, 4096))
    done = boxed(line, **PYTHON)
    assert done.status and limit in done.output
