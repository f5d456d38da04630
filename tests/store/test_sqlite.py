"""The store as a file."""

import os
import sqlite3
import stat
from contextlib import closing
from pathlib import Path

import pytest

from wakeful import StoreError, Wakeful

pytestmark = [pytest.mark.database("sqlite"), pytest.mark.no_store]


@pytest.fixture
def path(home, workdir):
    return home.path / "wakeful.db"


def fill(path):
    with closing(Wakeful(path)) as wake, wake.batch():
        for number in range(200):
            wake.add("every 1h", say=f"job {number}")


def run_sql(path, sql):
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        connection.execute(sql)


def not_a_database(path):
    path.write_text("Dear diary,\n" * 100)


def cut_short(path):
    fill(path)
    os.truncate(path, path.stat().st_size // 2)


def overwritten_within(path):
    fill(path)
    path.write_bytes(path.read_bytes()[:-8192] + b"\xa5" * 8192)


def foreign(path):
    run_sql(path, "CREATE TABLE jobs (title TEXT)")


def newer(path):
    fill(path)
    run_sql(path, "INSERT INTO migrations VALUES (999)")


@pytest.mark.parametrize("use", [lambda wake: wake.add("now", say="hi"), Wakeful.__enter__])
@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (not_a_database, "is damaged"),
        (cut_short, "is damaged"),
        (overwritten_within, "is damaged"),
        (foreign, "another program's data"),
        (newer, "newer release"),
    ],
)
def test_unusable_store_gets_a_clear_error_and_is_left_untouched(path, spoil, words, use):
    spoil(path)
    before = path.read_bytes()
    with pytest.raises(StoreError, match=words), closing(Wakeful(path)) as wake:
        use(wake)
    assert path.read_bytes() == before
    assert not any(log.stat().st_size for log in path.parent.glob("*-wal"))


def test_folder_in_place_of_the_store_is_a_clear_error(workdir):
    with pytest.raises(StoreError, match="Check that it is a file"):
        Wakeful(workdir)


def test_commits_are_durable(open_wakeful):
    wake = open_wakeful()
    with wake.batch():
        assert wake.store.db.value("PRAGMA journal_mode") == "wal"
        assert wake.store.db.value("PRAGMA synchronous") == 2


def test_full_disk_acknowledges_nothing_unsaved(path, start_program):
    child = start_program("""
        import resource
        wake = Wakeful(STORE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (600_000, -1))
        try:
            for number in range(10_000):
                print(wake.add("every 1h", say=f"job {number}").id)
        except StoreError as error:
            print(error)
        os._exit(0)
    """)
    *acknowledged, error = child.communicate()[0].splitlines()
    assert "Nothing was saved" in error
    assert "space" in error
    with closing(Wakeful(path)) as wake:
        wake.store.db.check()
        assert acknowledged == [job.id for job in wake.jobs()] != []


def test_result_that_meets_a_full_disk_is_saved_when_there_is_room(start_program):
    child = start_program("""
        import logging, resource

        class MakeRoom(logging.Handler):
            def emit(self, record):
                print(record.getMessage())
                resource.setrlimit(resource.RLIMIT_FSIZE, (-1, -1))

        def agent(turn):
            resource.setrlimit(resource.RLIMIT_FSIZE, (os.path.getsize(STORE + "-wal"), -1))
            return "kept"

        logging.getLogger("wakeful").addHandler(MakeRoom())
        with Wakeful(STORE, agent=agent) as wake:
            run = wake.wait(wake.add("now", ask="work")).run
        print(run.state, run.attempt, run.result)
    """)
    complaint, ending = child.communicate()[0].splitlines()
    assert complaint.endswith("Trying again.")
    assert ending == "done 1 kept"


def test_home_and_all_in_it_are_private(tmp_path, workdir):
    home, umask = tmp_path / "new" / "home", os.umask(0)
    try:
        with Wakeful(home=home) as wake:
            wake.add("now", say="hi")
            modes = {p.suffix: stat.S_IMODE(p.stat().st_mode) for p in [home, *home.rglob("*")]}
    finally:
        os.umask(umask)
    files = dict.fromkeys([".db", ".db-wal", ".db-shm", ".lock", ".port"], 0o600)
    assert modes == {"": 0o700, ".db-peers": 0o700, **files}


def test_node_whose_lock_file_was_removed_serves_on(open_wakeful, clock, path):
    with open_wakeful(agent=lambda turn: "ok") as wake:
        job = wake.add("in 1 minute", ask="work")
        Path(f"{path}-peers", f"{wake.node.id}.lock").unlink()
        with open_wakeful():
            clock.advance(minutes=1)
            assert wake.runs(job)[0].result == "ok"
            assert wake.node.id in open_wakeful().store.nodes.alive()


@pytest.mark.parametrize("size", [0, 1])
def test_store_cut_to_nothing_is_refused_until_it_is_moved_away(path, size):
    fill(path)
    os.truncate(path, size)
    for _ in range(2):
        with pytest.raises(StoreError, match=r"file is empty.*: wakeful\.db, wakeful\.db-peers\."):
            Wakeful(path)
    assert path.stat().st_size == size
    path.unlink()
    with closing(Wakeful(path)) as wake:
        assert wake.jobs() == []


def test_store_deleted_after_a_crash_is_refused_and_its_log_kept(path, start_program):
    start_program('Wakeful(STORE).add("every 1h", say="hi"); os._exit(0)').wait()
    path.unlink()
    log = Path(f"{path}-wal").read_bytes()
    with pytest.raises(StoreError, match=r"file is missing.*wakeful\.db-wal"):
        Wakeful(path)
    assert (path.exists(), Path(f"{path}-wal").read_bytes()) == (False, log)


@pytest.mark.parametrize("mishap", ["deleted", "emptied", "replaced"])
def test_store_that_goes_while_it_is_open_acknowledges_nothing(path, mishap):
    with closing(Wakeful(path)) as wake:
        backup = wake.backup(path.with_name("backup"))
        {
            "deleted": path.unlink,
            "emptied": lambda: os.truncate(path, 0),
            "replaced": lambda: backup.replace(path),
        }[mishap]()
        with pytest.raises(StoreError, match="while this process had it open"):
            wake.add("every 1h", say="hi")
    assert path.exists() == (mishap != "deleted")


def test_empty_file_with_no_trace_of_a_store_becomes_one(path):
    path.touch()
    with closing(Wakeful(path)) as wake:
        assert [wake.add("every 1h", say="hi")] == wake.jobs()


def test_processes_that_make_a_store_at_once_share_it(path, start_program):
    source = """
        print()
        input()
        for number in range(10):
            wake = Wakeful(f"{STORE}{number}")
            wake.add("every 1h", say=str(os.getpid()))
            wake.close()
    """
    children = [start_program(source) for _ in range(3)]
    for child in children:
        child.stdout.readline()
    for child in children:
        print(file=child.stdin, flush=True)
    assert [child.communicate()[1] for child in children] == [""] * 3
    for number in range(10):
        with closing(Wakeful(f"{path}{number}")) as wake:
            assert len(wake.jobs()) == 3
