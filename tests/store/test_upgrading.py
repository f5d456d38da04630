"""An upgrade keeps a copy, survives a kill, and never happens under a running node."""

import os
import shutil
import sqlite3
import subprocess
import sys
from collections import Counter
from contextlib import ExitStack, closing

import pytest

from tests.store.format_1.stored import load
from wakeful import StoreError
from wakeful.operations.handover import take_over
from wakeful.store.store import connect

OLD_PROFILE = '{"role":"serve","host":"vps","pid":77,"started":"2027-03-10T00:00:00Z"}'
OLD_SERVE = """
import json, os, signal, socket, sys
from wakeful.store.store import connect
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
db, node = connect(sys.argv[1], 30), str(os.getpid())
db.hold(node)
with db.write():
    profile = {"role": "serve", "host": socket.gethostname(), "pid": os.getpid()}
    db.execute("INSERT INTO nodes VALUES (?, ?)", node, json.dumps(profile))
print(flush=True)
signal.sigwait([signal.SIGTERM])
print(db.value("SELECT text FROM messages ORDER BY id DESC"))
db.release(node)
"""
"""Stands in for the earlier release: it holds the store, and prints its news as it stops."""
KILLED_AGAIN_AND_AGAIN = """
    import itertools, pathlib, signal, sys
    import wakeful.store.upgrades
    from wakeful.store.store import Store
    if "://" in STORE:
        import wakeful.store.postgres
    STEPS = "execute executemany fsync replace mkdir rmdir".split()
    for last in itertools.count(1, STRIDE):
        if not (child := os.fork()):
            steps = itertools.count(1)
            def die(frame, event, function):
                name = function.__name__ if event == "c_return" else frame.f_code.co_name
                if event.endswith("return") and name in STEPS and next(steps) == last:
                    os.kill(os.getpid(), signal.SIGKILL)
            sys.setprofile(die)
            Store(STORE, backups=pathlib.Path(os.environ["WAKEFUL_HOME"], "backups"))
            os._exit(0)
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
        input()
"""
"""Each try at the upgrade gets a few statements or file operations further than the last."""


@pytest.mark.no_store
def test_upgrade_waits_for_old_nodes_keeps_a_copy_and_shuts_old_code_out(
    store_location, home, workdir, open_wakeful
):
    load(store_location, workdir.parent)
    with closing(connect(store_location, 30)) as old:
        jobs = old.rows("SELECT id, spec, fired FROM jobs ORDER BY seq")
        old.hold("old")
        with old.write():
            old.execute("INSERT INTO nodes VALUES ('old', ?)", OLD_PROFILE)
        with pytest.raises(StoreError, match=r"earlier release .*process 77 on vps"):
            open_wakeful()
        old.release("old")

        wake = open_wakeful()
        assert "old" in wake.store.nodes.dead()
        with pytest.raises(StoreError, match="fired"):
            old.rows("SELECT fired FROM jobs")
        with pytest.raises(StoreError, match="the store was upgraded"), old.write():
            old.execute("INSERT INTO nodes VALUES ('late', ?)", OLD_PROFILE)
    (copy,) = home.path.glob("*backups/*")
    with closing(sqlite3.connect(copy)) as kept:
        assert kept.execute("SELECT id, spec, fired FROM jobs ORDER BY seq").fetchall() == jobs


@pytest.mark.no_store
@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_upgrade_that_is_killed_at_any_point_changes_nothing(
    store_location, home, workdir, start_program
):
    def contents():
        with closing(connect(store_location, 30)) as db:
            db.check()
            return {name: Counter(db.rows(f"SELECT * FROM {name}")) for name in db.tables()}

    load(store_location, workdir.parent)
    before, kills = contents(), 0
    stride = "83" if "://" in store_location else "29"
    tries = start_program(KILLED_AGAIN_AND_AGAIN.replace("STRIDE", stride))
    while (status := tries.stdout.readline()) == "-9\n" and contents() == before:
        kills += 1
        print(file=tries.stdin, flush=True)
    after = contents()
    assert status in ("0\n", "-9\n") and kills > 3
    assert ((2,) in after["migrations"], len(after["jobs"])) == (True, len(before["jobs"]))
    (copy,) = home.path.glob("*backups/*")
    with closing(sqlite3.connect(copy)) as kept:
        assert Counter(kept.execute("SELECT * FROM runs")) == before["runs"]


@pytest.mark.no_store
@pytest.mark.database("sqlite")
@pytest.mark.skipif(not shutil.which("ps"), reason="needs ps")
def test_serve_takes_over_from_an_earlier_serve_and_from_nothing_else(
    store_location, home, workdir, start_program
):
    load(store_location, workdir.parent)
    (script := workdir / "old.py").write_text(OLD_SERVE)
    with ExitStack() as started:

        def start_old(*words):
            command = [sys.executable, script, store_location, *words]
            old = started.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE))
            started.callback(old.kill)
            old.stdout.readline()
            return old

        old, chat = start_old("wakeful", "serve"), start_old("wakeful", "chat")
        assert (take_over(home), old.poll(), chat.poll()) == ([], None, None)
        chat.terminate()
        chat.wait()
        new = start_program("from wakeful.cli import main; main(['serve'])")
        assert f"process {old.pid})." in new.stderr.readline()
        assert (old.wait(), b"a newer one takes its place" in old.stdout.read()) == (0, True)
        assert any("serving" in line for line in new.stderr)


@pytest.mark.no_store
def test_node_stops_and_says_why_when_a_later_release_upgrades(open_wakeful, start_program):
    wake = open_wakeful()
    node = start_program("from wakeful.cli import main; raise SystemExit(main(['serve']))")
    assert "serving" in node.stderr.readline()
    with wake.store.write():
        wake.store.db.execute("INSERT INTO migrations VALUES (99)")
    with pytest.raises(StoreError, match="newer release"):
        wake.add("in 1h", say="tea")
    log = node.communicate(timeout=60)[1]
    assert node.returncode == 1
    assert "newer release" in log.splitlines()[-1]
    assert "Traceback" not in log


@pytest.mark.database("sqlite")
def test_sqlite_asks_for_a_full_sync(open_wakeful):
    db = open_wakeful().store.db
    assert (db.value("PRAGMA fullfsync"), db.value("PRAGMA checkpoint_fullfsync")) == (1, 1)
