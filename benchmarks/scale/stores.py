"""Stores of any size: the real code lives through 100 jobs, and SQL repeats its rows."""

import shutil
import sqlite3
import time
import zlib
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from benchmarks.scale.loopback import Loopback
from wakeful import Wakeful
from wakeful.store.database import MIGRATIONS
from wakeful.store.store import Store

SAMPLE = 100
HISTORY_DAYS = 60
ZONES = (
    *("UTC", "Asia/Shanghai", "America/New_York", "Europe/Berlin", "Asia/Kolkata", "Asia/Tokyo"),
    *("America/Los_Angeles", "Australia/Sydney", "America/Sao_Paulo", "Europe/London"),
    *("Africa/Cairo", "Pacific/Auckland", "Asia/Kathmandu"),
)

_SHIFT = "n * (SELECT max(rowid) FROM sample.{})"
_JOB, _RUN, _MESSAGE = map(_SHIFT.format, ("jobs", "runs", "messages"))
_ID, _NAME = "substr(id, 1, 5) || printf('%07x', n)", "name || '-' || n"
_VARIED = {
    "jobs": {
        "seq": f"seq + {_JOB}",
        "id": _ID,
        "name": _NAME,
        "created": "created - age",
        "fingerprint": "fingerprint / 2 + n",
        "text": f"{_NAME} || ' ' || {_ID} || substr(text, length(name || id) + 2)",
    },
    "runs": {
        "job": f"job + {_JOB}",
        **{column: f"{column} - age" for column in ("slot", "started", "finished")},
    },
    "messages": {"at": "at - age", "name": _NAME, "run": f"run + {_RUN}"},
    "deliveries": {"message": f"message + {_MESSAGE}"},
    "turns": {"run": f"run + {_RUN}", "at": "at - age"},
    "ledger": {
        "day": "date(day, -age || ' seconds')",
        "job": f"job + {_JOB}",
        "name": _NAME,
        "run": f"run + {_RUN}",
    },
}
"""How the columns of copy `n`, which is `age` seconds old, differ from the sample's."""


def new_home(home: Path, loopback: Loopback) -> Path:
    home.mkdir(parents=True)
    (home / "config.toml").write_text(
        f'tz = "UTC"\nmodel = "scripted"\nbase_url = "http://{loopback.host}/v1"\nto = []\n'
        f'daily_tokens = 1_000_000_000\n[channels]\nhook = "json://{loopback.host}/hook"\n'
    )
    return home


def filled_home(home: Path, jobs: int, cache: Path, loopback: Loopback) -> Path:
    """A home whose store has that many jobs, and as many past runs."""
    sources = [Path(__file__), *sorted(MIGRATIONS.glob("*.sql"))]
    version = zlib.crc32(b"".join(source.read_bytes() for source in sources))
    # No job in it comes due for a day and a half, so a store lasts for the day it was made on.
    folder = cache / f"stores-{datetime.now(UTC).date()}-{version:x}"
    for stale in set(cache.glob("stores-*")) - {folder}:
        shutil.rmtree(stale)
    folder.mkdir(exist_ok=True)
    sample, store = folder / "sample.db", folder / f"{jobs}.db"
    for made in (sample, store):
        if not made.exists():
            with closing(Wakeful(home=new_home(home, loopback))) as wake:
                draft = Path(wake.store.db.name)
                if made is sample:
                    _live(wake, workdir(cache), loopback)
            if made is store:
                _repeat(sample, draft, jobs // SAMPLE)
            draft.rename(made)
            shutil.rmtree(home)
    with closing(Wakeful(home=new_home(home, loopback))) as wake:
        place = wake.store.db.name
    shutil.copyfile(store, place)
    return home


def workdir(cache: Path) -> Path:
    (folder := cache / "work").mkdir(parents=True, exist_ok=True)
    return folder


def _live(wake: Wakeful, folder: Path, loopback: Loopback) -> None:
    """Each job runs once. Then 25 are active, 5 are paused, and the rest have finished."""
    actions: list[dict[str, Any]] = [
        {"say": "Water the plants on the balcony", "to": ["hook"]},
        {"say": "提醒我下午三点给客户回电话"},
        {"say": "Stand up and stretch"},
        {"ask": "Summarise yesterday's commits and open pull requests", "review": False},
        {"ask": "Write the weekly report", "conversation": "main", "review": False},
        {"run": "echo 12 files backed up"},
        {"run": "echo no space left >&2; exit 1"},
    ]
    with wake:
        for n in range(SAMPLE):
            day = datetime.now(UTC) + timedelta(days=3 + n % 3)
            later = (f"{n % 60} {n % 24} * * {day:%w}", f"0 9 {day.day} * *", f"in {n + 3} days")
            when = "now" if n % 10 > 2 else later[n % 10]
            action = actions[n % len(actions)]
            tz = ZONES[n % len(ZONES)]
            job = wake.add(when, name=f"job{n}", tz=tz, workdir=str(folder), **action)
            if when != "now":
                wake.run(job)
            # If a run by hand has ended already, the wait is for the job's own time.
            assert wake.wait(job).settled or wake.runs(job)[0].ended
            if "to" in action:
                assert loopback.delivered.acquire(timeout=60)
            if n % 20 == 0:
                wake.pause(job)
            elif n % 20 == 3:
                wake.archive(job)
        while list(wake.store.outbox.channels()):
            time.sleep(0.01)
        wake.mark_seen(wake.inbox(limit=None)[3:])


def _repeat(sample: Path, store: Path, copies: int) -> None:
    with closing(sqlite3.connect(store)) as db, db:
        db.executescript("PRAGMA journal_mode = OFF; PRAGMA cache_size = -500000")
        db.execute("ATTACH ? AS sample", [str(sample)])
        indexes = db.execute("SELECT name, sql FROM sqlite_master WHERE sql LIKE 'CREATE%INDEX%'")
        definitions = dict(indexes.fetchall())
        for name in definitions:
            db.execute(f"DROP INDEX main.{name}")
        step = HISTORY_DAYS * 86_400 / copies
        db.execute("CREATE TEMP TABLE copies (n INTEGER PRIMARY KEY, age)")
        ages = [(n, (copies - 1 - n) * step) for n in range(copies)]
        db.executemany("INSERT INTO copies VALUES (?, ?)", ages)
        for table, varied in _VARIED.items():
            varied = {"id": f"id + {_SHIFT.format(table)}"} | varied
            columns = [row[1] for row in db.execute(f"PRAGMA table_info({table})")]
            values = ", ".join(varied.get(column, column) for column in columns)
            rows = f"copies CROSS JOIN sample.{table}"
            db.execute(f"INSERT INTO main.{table} SELECT {values} FROM {rows}")
        for definition in definitions.values():
            db.execute(definition)
        # As in a store that was served all along: old turns summarised, and old runs trimmed.
        db.execute("INSERT INTO conversations SELECT * FROM sample.conversations")
        db.execute(
            "UPDATE conversations SET summary = '…', start = (SELECT max(id) FROM turns) - 20"
        )
        db.execute("INSERT INTO marks SELECT 'pruned', max(id) FROM runs")
    with closing(sqlite3.connect(store)) as db:
        db.execute("PRAGMA journal_mode = WAL")
    with closing((served := Store(str(store))).db), served.write():
        while served.job_search.next_block() is not None:
            served.job_search.gather()
