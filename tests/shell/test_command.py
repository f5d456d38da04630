import asyncio
import hashlib
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from wakeful.errors import Refused, WakefulError
from wakeful.shell import command_env
from wakeful.shell.command import run_command

ENV = {"PATH": os.defpath}


def run(command, cwd, **options):
    return asyncio.run(run_command(command, cwd=cwd, env=ENV, **options))


def until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def family(sleep):
    """Four sleepers: a child, an orphan in its own session, one with no variables, the last."""
    return f"{sleep} & (setsid {sleep} &); (env -i {sleep} &); {sleep}"


def test_status_streams_and_input_come_through(work, bounds):
    pieces = []
    line = "cat; echo oops >&2; exit 3"
    done = run(line, work, bounds=bounds, stdin="你好\n", on_output=pieces.append)
    assert (done.status, done.stdout) == (3, "你好\n")
    assert sorted(done.output.split()) == ["oops", "你好"]
    assert "".join(pieces) == done.output


def test_argument_list_meets_no_shell(work, bounds):
    assert run(["echo", "$HOME; *"], work, bounds=bounds).output == "$HOME; *\n"


def test_death_by_signal_reads_as_in_a_shell(work, bounds):
    assert run("kill -9 $$", work, bounds=bounds).status == 137


def test_long_output_keeps_both_ends_and_a_digest_of_the_whole(work):
    whole = "".join(f"{n}\n" for n in range(1, 200_001))
    done = run("seq 200000", work, max_output=100)
    assert done.output == f"{whole[:50]}\n[… {len(whole) - 100:,} characters cut …]\n{whole[-50:]}"
    assert done.digest == hashlib.sha256(whole.encode()).hexdigest()


def test_characters_split_between_reads_stay_whole(work):
    done = run("cat; printf '\\377'", work, stdin="汉" * 200_000, max_output=10**6)
    assert done.output == "汉" * 200_000 + "\ufffd"


def test_input_that_is_never_read_does_no_harm(work):
    assert run("echo ok", work, stdin="x" * 10**6).output == "ok\n"


@pytest.mark.parametrize(
    ("command", "folder", "error", "words"),
    [
        ("true", "gone", WakefulError, "gone does not exist"),
        (["no-such-program"], ".", WakefulError, "no program 'no-such-program'"),
        ([], ".", Refused, "empty"),
        ("echo \0", ".", Refused, "NUL"),
        ("echo \ud83d", ".", Refused, "half of a character"),
        pytest.param("#" * 3_000_000, ".", WakefulError, "too long", id="huge"),
    ],
)
def test_command_that_cannot_start_says_why(work, bounds, command, folder, error, words):
    with pytest.raises(error, match=words):
        run(command, work / folder, bounds=bounds)
    assert list(work.iterdir()) == []


def test_background_child_holding_the_pipes_does_not_hold_the_result(work, sleepers):
    sleep, count = sleepers
    done = run(f"{sleep} & echo $!", work)
    until(lambda: count() == 1)
    os.kill(int(done.output), signal.SIGKILL)


def test_sandbox_ends_what_is_left_in_the_background(boxed, sleepers):
    sleep, count = sleepers
    assert boxed(f"setsid {sleep} & echo started").output == "started\n"
    assert count() == 0


@pytest.mark.parametrize("trap", ["", "trap '' TERM; "])
def test_cancel_ends_the_whole_tree_before_it_propagates(work, bounds, sleepers, trap):
    sleep, count = sleepers

    async def cancel_twice():
        line = trap + family(sleep)
        task = asyncio.create_task(run_command(line, cwd=work, env=ENV, bounds=bounds))
        await asyncio.to_thread(until, lambda: count() == 4)
        task.cancel()
        await asyncio.sleep(0)
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        return count()

    assert asyncio.run(cancel_twice()) == 0
    assert list(work.iterdir()) == []


def test_cancel_at_any_moment_of_the_start_leaves_nothing(work, bounds, sleepers):
    sleep, count = sleepers

    async def cancel_early():
        for step in range(25):
            with pytest.raises(TimeoutError):
                async with asyncio.timeout(step / 1000):
                    await run_command(f"{sleep} & {sleep}", cwd=work, env=ENV, bounds=bounds)
            assert (count(), list(work.iterdir())) == (0, [])

    asyncio.run(cancel_early())


def test_works_on_a_loop_in_another_thread(work, bounds):
    with ThreadPoolExecutor() as pool:
        assert pool.submit(run, "echo hi", work, bounds=bounds).result().output == "hi\n"


NODE = """
import asyncio, os, pathlib, signal, sys
from wakeful.shell import Bounds
from wakeful.shell.command import run_command
signal.signal(signal.SIGINT, lambda *_: print("interrupted", flush=True))
here = pathlib.Path.cwd()
bounds = Bounds(here, write=True) if sys.argv[2] == "True" else None
asyncio.run(run_command(sys.argv[1], cwd=here, env={"PATH": os.defpath}, bounds=bounds))
"""


def test_children_outlive_ctrl_c_but_not_their_killed_node(work, bounds, sleepers):
    sleep, count = sleepers
    argv = [sys.executable, "-c", NODE, family(sleep), str(bounds is not None)]
    with subprocess.Popen(argv, cwd=work, start_new_session=True, stdout=subprocess.PIPE) as node:
        try:
            until(lambda: count() == 4)
            os.killpg(node.pid, signal.SIGINT)
            assert node.stdout.readline() == b"interrupted\n"
            assert count() == 4
        finally:
            node.kill()
    until(lambda: count() == 0 and not any(work.iterdir()))


def test_environment_holds_what_was_named_and_no_secret(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "SECRET")
    monkeypatch.setenv("WANTED", "yes")
    env = command_env(path="/job/bin", tz="Asia/Shanghai", passed=["WANTED", "UNSET"])
    assert (env["PATH"], env["TZ"], env["WANTED"]) == ("/job/bin", "Asia/Shanghai", "yes")
    assert "SECRET" not in env.values()
    assert "UNSET" not in env


def test_import_loads_nothing_heavy():
    program = (
        "import sys, wakeful.shell; print({'asyncio', 'httpx2', 'subprocess'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"
