import asyncio
import os
import shutil
import time
from datetime import UTC, datetime, timedelta
from urllib.parse import unquote_to_bytes

import msgspec
import pytest

from wakeful.config.settings import Settings
from wakeful.watches import folder, listing
from wakeful.watches.looking import look_at
from wakeful.watches.reading import Look


class Watch:
    def __init__(self, source, workdir):
        self.source, self.workdir, self.known = source, str(workdir), {}
        self.now = datetime(2027, 1, 4, tzinfo=UTC)
        self.first = [item.title for item in self.look()]

    def look(self, seconds=60):
        self.now += timedelta(seconds=seconds)
        look = Look(now=self.now, horizon=self.now, tz="Asia/Shanghai")
        [found] = asyncio.run(look_at([self.source], self.known, look, self.workdir, Settings()))
        self.known = {self.source: found.after}
        self.after, self.error = found.after, found.after.trouble and found.after.trouble.error
        return found.items

    def news(self):
        return [f"{item.status} {item.title}" for item in self.look() + self.look()]


def put(path, text="x"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def restamp(path):
    """The kernel stamps files in steps of some milliseconds."""
    before = path.stat().st_ctime_ns
    while path.stat().st_ctime_ns == before:
        path.chmod(0o600)


@pytest.fixture
def home(tmp_path):
    put(tmp_path / "my [work] files/drop/old.pdf")
    return tmp_path / "my [work] files"


@pytest.mark.parametrize(
    ("source", "names"),
    [
        ("drop", "[1].pdf a.txt link.pdf old.pdf"),
        ("drop/*.pdf", "[1].pdf link.pdf old.pdf"),
        ("drop/[ab].*", "a.txt"),
        ("drop/[1].pdf", "[1].pdf"),
        ("drop/**", "[1].pdf a.txt link.pdf old.pdf sub/b.pdf sub/deep/c.pdf"),
        ("**/**/sub/**/?.pdf", "drop/sub/b.pdf drop/sub/deep/c.pdf"),
        ("drop/s*/*.pdf", "sub/b.pdf"),
        ("drop/*.tmp", "e.tmp"),
        ("drop/.*", ".d.pdf"),
        ("drop/.d.pdf", ".d.pdf"),
        ("drop/*.doc", ""),
    ],
)
def test_source_stands_for_these_files(home, source, names):
    drop = home / "drop"
    for name in [
        "[1].pdf",
        "a.txt",
        "sub/b.pdf",
        "sub/deep/c.pdf",
        ".d.pdf",
        "e.tmp",
        ".f.tmp",
        "~$g.pdf",
    ]:
        put(drop / name)
    for name in (".git/h.pdf", "i.pdf.crdownload", "j.pdf.part", "Thumbs.db"):
        put(drop / name)
    put(drop / "j.pdf", "")
    os.mkfifo(drop / "pipe.pdf")
    links = {"link.pdf": "old.pdf", "loop.pdf": "loop.pdf", "lost.pdf": "none", "up": ".."}
    for name, target in links.items():
        (drop / name).symlink_to(target)
    for watch in (Watch(source, home), Watch(f"{home}/{source}", "/")):
        assert (sorted(watch.first), watch.error) == (names.split(), None)
        assert watch.after.kind == "folder"


def test_file_is_reported_once_it_has_stopped_growing(home):
    watch = Watch("drop", home)
    scan = put(home / "drop/scan 1.pdf", "1")
    assert watch.look() == []
    put(scan, "123")
    os.utime(scan, (0, 1_700_000_000))
    assert watch.look() + watch.look(seconds=1) == []
    [item] = watch.look(seconds=1)
    assert (item.status, item.title, item.path) == ("new", "scan 1.pdf", str(scan))
    assert (item.size, item.date, item.text) == (3, "2023-11-15T06:13:20+08:00", "")
    state = watch.after
    assert (watch.news(), watch.after) == ([], state)


def test_file_that_has_long_been_quiet_needs_no_second_look(home, monkeypatch):
    watch = Watch("drop", home)
    put(home / "drop/a.pdf")
    monkeypatch.setattr(time, "time", lambda now=time.time(): now + 120)  # noqa: B008
    assert [item.title for item in watch.look()] == ["a.pdf"]


def test_file_that_was_growing_at_the_first_look_is_new_when_it_stops(home):
    scan = put(home / "drop/scan.pdf")
    watch = Watch("drop", home)
    put(scan, "more")
    assert watch.news() == ["new scan.pdf"]


@pytest.mark.parametrize(
    ("change", "news"),
    [
        (lambda path: put(path, "longer"), ["changed old.pdf"]),
        (lambda path: os.utime(path, (5, 5)), ["changed old.pdf"]),
        (restamp, []),
        (lambda path: path.unlink(), []),
        (lambda path: path.rename(path.with_name("renamed.pdf")), []),
        (lambda path: shutil.copy2(path, path.with_name("copy.pdf")), ["new copy.pdf"]),
    ],
)
def test_what_counts_as_a_change(home, change, news):
    watch = Watch("drop", home)
    assert watch.news() == []
    change(home / "drop/old.pdf")
    assert (watch.news(), watch.news()) == (news, [])


@pytest.mark.parametrize("source", ["drop", "drop/*.pdf", "drop/old.pdf"])
def test_file_that_is_filed_away_and_dropped_again_is_reported_again(home, source):
    dropped, filed = home / "drop/old.pdf", home / "filed.pdf"
    watch = Watch(source, home)
    for _ in range(2):
        restamp(dropped.rename(filed))
        assert (watch.news(), watch.error) == ([], None)
        filed.rename(dropped)
        assert watch.news() == ["new old.pdf"]
    shutil.copy2(dropped.rename(filed), dropped)
    restamp(dropped)
    assert watch.news() == ["changed old.pdf"]


@pytest.mark.parametrize("source", ["scans [1]", "scans [1]/*.pdf", "scans [1]/old.pdf"])
def test_folder_that_goes_is_trouble_and_brings_no_backlog(home, source):
    scans = (home / "drop").rename(home / "scans [1]")
    watch = Watch(source, home)
    scans.rename(home / "away")
    assert (watch.news(), watch.error) == ([], f"{scans} does not exist.")
    scans.mkdir()
    assert (watch.news(), watch.error) == ([], None)
    (home / "away").rename(scans)
    assert (watch.news(), watch.error) == ([], None)


def test_empty_mount_point_is_trouble(home, monkeypatch):
    monkeypatch.setattr(os.path, "ismount", lambda path: (path / "old.pdf").exists())
    watch = Watch("drop", home)
    (home / "drop/old.pdf").unlink()
    assert (watch.news(), watch.error) == ([], f"No drive is mounted at {home}/drop any more.")


def test_source_that_cannot_be_watched_is_refused(home, monkeypatch):
    os.mkfifo(home / "pipe")
    assert Watch("pipe", home).error == "It is neither a folder nor an ordinary file."
    assert Watch("dorp/*.pdf", home).error == f"{home}/dorp does not exist."
    assert Watch("drop/old.pdf/*", home).error.endswith("could not be read: Not a directory.")
    monkeypatch.setattr(listing, "MAX_FILES", 0)
    assert Watch("drop", home).error == "It has more than 0 files. Watch a narrower pattern."
    monkeypatch.setattr(listing, "MAX_NAMES", 2)
    assert "more than 2 names" in Watch("**/*.doc", home).error


def test_name_that_is_not_utf8_is_given_exactly_as_a_link(home):
    watch = Watch("drop", home)
    path = put(home / "drop" / os.fsdecode("发票".encode("gbk")[:1] + b".pdf"))
    [item] = msgspec.json.decode(msgspec.json.encode(watch.look() + watch.look()))
    assert item["title"] == r"\xb7.pdf"
    assert unquote_to_bytes(item["link"]) == b"file://" + bytes(path)


def test_memory_of_files_that_went_is_bounded(home, monkeypatch):
    monkeypatch.setattr(folder, "MAX_FILES", 2)
    watch, sizes = Watch("drop", home), []
    for number in range(4):
        path = put(home / f"drop/{number}.pdf")
        assert watch.news() == [f"new {number}.pdf"]
        path.unlink()
        watch.look()
        sizes.append(len(watch.after.state))
    assert sizes[0] < sizes[1] == sizes[3]
