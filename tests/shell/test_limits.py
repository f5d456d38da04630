import sys
from pathlib import Path

import pytest

from wakeful.shell import sandbox as sandboxing
from wakeful.shell.limits import MB, Limits

pytestmark = pytest.mark.backend("bubblewrap")

PYTHON = {"readable": (Path(sys.prefix), Path(sys.base_prefix))}


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    monkeypatch.setattr(sandboxing, "machine_limits", lambda: Limits(8 * MB, 80 * MB, 20))


@pytest.fixture
def python(boxed):
    return lambda code: boxed([sys.executable, "-c", f"import os, time\n{code}"], **PYTHON)


@pytest.mark.parametrize("folder", ["/tmp", "/var/tmp", "~", "/run", "/dev/shm"])
def test_no_scratch_folder_holds_more_than_the_limit(boxed, folder):
    done = boxed(f"head -c 20M /dev/zero > {folder}/big")
    assert done.status and "8 MB of scratch space" in done.output


def test_scratch_folders_count_together(boxed):
    done = boxed("for d in /tmp ~ /dev/shm; do head -c 3M /dev/zero > $d/part; done; sleep 20")
    assert (done.status, "8 MB of scratch space" in done.output) == (137, True)


def test_empty_files_count_as_scratch_space(boxed):
    assert "scratch space" in boxed("cd /tmp; seq 9000 | xargs touch; sleep 20").output


def test_devices_work_but_their_folder_holds_no_files(boxed):
    assert boxed("echo > /dev/null && echo ok; touch /dev/file || echo no").stdout == "ok\nno\n"


def test_memory_of_all_processes_counts_together(python):
    done = python("os.fork(); held = os.urandom(50 << 20); time.sleep(20)")
    assert (done.status, "80 MB of memory" in done.output) == (137, True)


def test_reserved_addresses_and_pages_shared_by_forks_are_not_held_against_it(python):
    done = python(
        "import mmap; reserved = mmap.mmap(-1, 64 << 30, mmap.MAP_PRIVATE, 0)\n"
        "held = os.urandom(40 << 20); os.fork(); os.fork(); time.sleep(0.7)"
    )
    assert (done.status, done.output) == (0, "")


@pytest.mark.parametrize(
    "start",
    ["os.fork() or time.sleep(20)", "threading.Thread(target=time.sleep, args=[20]).start()"],
)
def test_processes_and_threads_are_limited(python, start):
    done = python(f"import threading\nfor _ in range(25): {start}\ntime.sleep(20)")
    assert (done.status, "20 processes and threads" in done.output) == (137, True)
