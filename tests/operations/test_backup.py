"""A backup holds the whole home, and a restore loses nothing and repeats nothing unasked."""

import os
import sqlite3
import stat
import subprocess
import sys
import zipfile
from contextlib import closing
from pathlib import Path

import pytest

from tests.scripted_model import Reply, ScriptedModel
from wakeful import Refused, Wakeful, restore
from wakeful.cli import main
from wakeful.config.settings import Home
from wakeful.memory import memory_path

sqlite_only = pytest.mark.database("sqlite")


def files_in(folder):
    return {
        str(path.relative_to(folder)): path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file() and not {"backups"} & {*path.parts} and ".db" not in path.name
    }


@pytest.fixture
def saved(open_wakeful, home, tmp_path):
    """A backup with one job and one fact, of a home that has since gained another of each."""
    wake = open_wakeful()
    wake.add("in 1h", say="tea", name="old")
    wake.remember("Likes tea", about="person")
    path = wake.backup(tmp_path / "home.zip", home=True)
    wake.add("in 2h", say="coffee", name="new")
    wake.remember("Likes coffee", about="person")
    wake.close()
    return path


def state(open_wakeful, home):
    with closing(open_wakeful()) as wake:
        facts = (home.path / "memory" / "PERSON.md").read_text()
        return [job.name for job in wake.jobs()], "coffee" in facts


def test_weeks_old_backup_repeats_nothing_and_reuses_no_id(open_wakeful, clock, hook, tmp_path):
    with open_wakeful() as wake:
        wake.add("every 1d", say="daily", name="daily", missed="all")
        wake.add("in 1m", say="pills", name="pills", nag="10m")
        wake.add("in 1m", say="stuck", name="stuck", to="phone")
        wake.add("in 2d", say="dentist", name="dentist")
        wake.add("in 30d", say="later", name="later")
        clock.advance(minutes=2)
        with wake.store.write():
            sql = "UPDATE deliveries SET state = 'pending', due = 4e9 WHERE id = 2"
            wake.store.db.execute(sql)
        path = wake.backup(tmp_path / "home.zip", home=True)
        with pytest.raises(Refused, match="is running"):
            restore(path, clock=clock)
        wake.add("now", say="forgotten")
        clock.advance(seconds=1)
        last_run = wake.runs()[0].id
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    clock.advance(days=20, hours=1)
    held = restore(path, clock=clock).held
    assert (held.skipped, held.paused, held.repeats) == (["daily"], ["dentist"], ["pills"])
    assert held.unsent == 1

    with open_wakeful() as wake:
        known = wake.inbox()[0].id
        clock.advance(hours=1)
        assert wake.inbox()[0].id == known
        (skipped,) = wake.runs("daily")
        assert (skipped.state, skipped.count, skipped.id > last_run) == ("skipped", 20, True)
        wake.resume("dentist")
        clock.advance(days=1)
        said = [each.name for each in wake.inbox() if each.id > known]
        assert (said, wake.job("later").state) == (["daily", "dentist"], "active")


def test_what_was_spent_since_the_backup_stays_spent(open_wakeful, home, clock, tmp_path):
    with ScriptedModel(lambda request: Reply("ok", usage=(90, 10))) as model:
        model.configure(home)
        with open_wakeful() as wake:
            wake.add("every 1m", ask="look", name="old")
            clock.advance(seconds=61)
            path = wake.backup(tmp_path / "home.zip", home=True)
            wake.add("now", ask="look", name="new")
            clock.advance(seconds=61)
    undo = restore(path, clock=clock).kept
    for again in (path, undo):
        restore(again, clock=clock)
        with closing(open_wakeful()) as wake:
            ledger = wake.store.ledger
            assert ledger.total("day", wake.site.today().isoformat()).tokens == 300
            assert ledger.total("job", wake.job("old").seq).tokens == 200


def test_backup_moves_to_an_empty_home_at_another_path(
    open_wakeful, home, clock, tmp_path, monkeypatch, store_location
):
    (workspace := home.path.resolve() / "workspace").mkdir()
    (workspace / os.fsdecode(b"100%25 \xff\\.sh")).touch(mode=0o755)
    (workspace / "link").symlink_to("/etc/passwd")
    (memory := memory_path(home, workspace)).parent.mkdir(parents=True)
    memory.write_text("- A fact\n")
    home.configure({"store": store_location, "tz": "Europe/Paris"})
    wake = open_wakeful()
    job = wake.add("every 1h", run="true", workdir=str(workspace), name="chore")
    wake.site.job_secrets.keep(job.id, {"KEY": "hidden"})
    (home.path / "missions" / "a").mkdir(parents=True)
    (home.path / "missions" / "a" / "notes").write_text("Half done")
    with wake.store.write():
        wake.store.db.execute("INSERT INTO accounts VALUES ('phone', '7', 'me', '{}', 0)")
    path = wake.backup(tmp_path / "home.zip", home=True)

    monkeypatch.delenv("WAKEFUL_STORE", raising=False)
    monkeypatch.setattr("socket.gethostname", lambda: "another-machine")
    clock.advance(hours=3)
    done = restore(path, home=(new := tmp_path.resolve() / "new"), clock=clock, catch_up=True)
    assert (done.kept, done.replaced_files, done.missing_workdirs) == (None, [], [])
    (script,) = (new / "workspace").glob("*.sh")
    assert (os.fsencode(script.name), os.access(script, os.X_OK)) == (b"100%25 \xff\\.sh", True)
    assert (new / "workspace" / "link").readlink() == Path("/etc/passwd")
    assert memory_path(Home(new), new / "workspace").read_text() == "- A fact\n"
    with Wakeful(home=new, clock=clock) as moved:
        assert (moved.store.db.name, moved.site.tz) == (str(new / "wakeful.db"), "Europe/Paris")
        assert moved.site.job_secrets.of(job.id) == {"KEY": "hidden"}
        assert (new / "missions" / "a" / "notes").read_text() == "Half done"
        assert moved.store.db.rows("SELECT channel, id FROM accounts") == [("phone", "7")]
        assert moved.job("chore").spec.workdir == str(new / "workspace")
        clock.advance(minutes=1)
        assert moved.runs("chore")[0].state == "done"
    assert wake.runs() == []


@sqlite_only
def test_work_under_way_at_the_backup_is_not_done_again(open_wakeful, clock, tmp_path):
    turns = []

    async def agent(turn):
        turns.append(turn.job.name)
        await clock.sleep(60)
        return "ok"

    with open_wakeful(agent=agent) as wake:
        wake.add("every 1h", ask="look", name="hourly")
        wake.add("in 1h", ask="pay", name="once", review=False)
        clock.advance(hours=1)
        path = wake.backup(tmp_path / "home.zip", home=True)
        clock.advance(minutes=2)
    restore(path, clock=clock)
    with open_wakeful(agent=agent) as wake:
        clock.advance(minutes=10)
        assert sorted(turns) == ["hourly", "once"]
        assert (wake.job("hourly").state, wake.runs("hourly")[0].state) == ("active", "cancelled")


@sqlite_only
def test_command_says_what_it_replaces_asks_and_can_be_undone(saved, open_wakeful, home, capsys):
    assert main(["restore", str(saved)]) == 2
    said = capsys.readouterr()
    assert "which has 2 jobs" in said.out and ": memory." in said.out and "--yes" in said.err
    assert state(open_wakeful, home) == (["old", "new"], True)
    assert main(["restore", str(saved), "--yes", "--json"]) == 0
    assert state(open_wakeful, home) == (["old"], False)
    restore(*(home.path / "backups").glob("before-restore-*.zip"))
    assert state(open_wakeful, home) == (["old", "new"], True)

    assert main(["backup", str(home.path / "in.zip")]) == 2
    assert main(["backup", str(home.path / "backups" / "in.zip")]) == 0
    bare = saved.with_name("bare.db")
    assert main(["store", "backup", str(bare)]) == 0
    assert "without the config, memory" in capsys.readouterr().out
    (home.path / "wakeful.db").write_bytes(b"damaged" * 1000)
    moved = Path(restore(bare).kept_store, "wakeful.db")
    assert moved.read_bytes() == b"damaged" * 1000
    assert state(open_wakeful, home) == (["old", "new"], True)


@sqlite_only
def test_interrupted_restore_keeps_wakeful_off_until_it_is_run_again(
    saved, open_wakeful, home, start_program
):
    killed = start_program(f"""
        from wakeful.operations.restore import _Restore
        replace = _Restore._replace
        def dying(self, new, old):
            replace(self, new, old)
            if old.name == "memory":
                os._exit(9)
        _Restore._replace = dying
        restore({str(saved)!r})
    """)
    assert killed.wait() == 9
    with pytest.raises(Refused, match="has not finished"):
        open_wakeful()
    kept = restore(saved).kept
    assert state(open_wakeful, home) == (["old"], False)
    restore(kept)
    assert state(open_wakeful, home) == (["old", "new"], True)
    assert not list(home.backups.glob(".restore-*"))


@sqlite_only
def test_damaged_or_unsafe_archive_changes_nothing(saved, open_wakeful, home, tmp_path):
    whole, bad, before = saved.read_bytes(), tmp_path / "bad.zip", files_in(home.path)

    def renamed(name, link=None, store=None):
        """The backup, with another name for the file of facts, or another store."""
        with zipfile.ZipFile(saved) as old, zipfile.ZipFile(bad, "w") as new:
            for entry in old.infolist():
                data = store if store is not None and entry.filename == "store.db" else None
                data = old.read(entry) if data is None else data
                if entry.filename.endswith("PERSON.md"):
                    entry.filename = name
                elif link and entry.is_dir():
                    entry.filename, entry.external_attr, data = link, 0o120777 << 16, str(tmp_path)
                new.writestr(entry, data)
        return bad.read_bytes()

    for content in (
        b"",
        whole[:-30],
        whole[:500] + bytes([whole[500] ^ 1]) + whole[501:],
        b"SQLite format 3\0" + bytes(5000),
        renamed("home/a", store=b""),
        renamed("home/../../../../escaped"),
        renamed("home/%2e%2e%2fescaped"),
        renamed(str(tmp_path / "escaped")),
        renamed("home/a/b/escaped", link="home/a/b"),
        renamed("home/a", link="home/secrets"),
    ):
        bad.write_bytes(content)
        with pytest.raises(Refused, match=r"bad\.zip"):
            restore(bad)
    for manifest, error in (("other.json", "not a backup"), ("backup.json", "newer release")):
        with zipfile.ZipFile(bad, "w") as new:
            new.writestr(manifest, '{"format": 2}')
        with pytest.raises(Refused, match=error):
            restore(bad)
    with closing(open_wakeful()) as wake:
        newer = wake.backup(tmp_path / "newer.db")
    with closing(sqlite3.connect(newer)) as db, db:
        db.execute("INSERT INTO migrations VALUES (99)")
    with pytest.raises(Refused, match="newer release"):
        restore(newer)
    assert not (tmp_path / "escaped").exists()
    assert (files_in(home.path), state(open_wakeful, home)) == (before, (["old", "new"], True))


@sqlite_only
def test_full_target_is_not_blamed_on_the_store(no_namespaces, store_location, tmp_path):
    (small := tmp_path / "small").mkdir()
    place = [*no_namespaces, "--size", "8192", "--tmpfs", small]
    command = [*place, sys.executable, "-m", "wakeful", "backup", small / "home.zip"]
    said = subprocess.run(command, capture_output=True, text=True).stderr
    assert said.startswith(f"Cannot write {small}") and "No space left" in said
