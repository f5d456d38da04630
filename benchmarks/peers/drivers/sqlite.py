"""The limit: a bare `sqlite3` loop at wakeful's durability, WAL with `synchronous=FULL`.

It records each fire, claim and finish, in one transaction for each 256 runs. It has no policies,
no threads for handlers, and no way to hear of a new job.
"""

import sqlite3
import sys
import threading
import time
from collections.abc import Sequence

from benchmarks.peers.drivers import Base, Setup, prompt

BATCH = 256
SCHEMA = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = FULL;
CREATE TABLE IF NOT EXISTS jobs (id INTEGER PRIMARY KEY, prompt TEXT, next REAL);
CREATE INDEX IF NOT EXISTS due ON jobs (next) WHERE next IS NOT NULL;
CREATE TABLE IF NOT EXISTS runs (job INTEGER PRIMARY KEY, state TEXT, at REAL);
"""
LIST = """import sqlite3, sys
for job in sqlite3.connect(sys.argv[1]).execute("SELECT * FROM jobs ORDER BY next"): print(*job)"""


class Driver(Base):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.path = str(self.folder / "jobs.db")
        self.db = self._connect()
        if setup.serving:
            threading.Thread(target=self._serve, daemon=True).start()

    def add(self, key: int, due: float) -> None:
        self.add_batch([key], due)

    def add_batch(self, keys: Sequence[int], due: float) -> None:
        with self.db:
            rows = [(key, prompt(key), due) for key in keys]
            self.db.executemany("INSERT INTO jobs VALUES (?, ?, ?)", rows)

    def stored(self) -> int:
        return self.db.execute("SELECT count(*) FROM jobs").fetchone()[0] - self.recorded()

    def recorded(self) -> int:
        return self.db.execute("SELECT count(*) FROM runs WHERE state = 'done'").fetchone()[0]

    def listing(self) -> list[str]:
        return [sys.executable, "-c", LIST, self.path]

    def _connect(self) -> sqlite3.Connection:
        db = sqlite3.connect(self.path)
        db.executescript(SCHEMA)
        return db

    def _serve(self) -> None:
        db = self._connect()
        soonest = f"SELECT id, next FROM jobs WHERE next IS NOT NULL ORDER BY next LIMIT {BATCH}"
        while jobs := db.execute(soonest).fetchall():
            time.sleep(max(0, jobs[-1][1] - time.time()))
            keys = [(key,) for key, _ in jobs]
            with db:
                db.executemany("UPDATE jobs SET next = NULL WHERE id = ?", keys)
                db.executemany("INSERT INTO runs VALUES (?, 'queued', ?)", jobs)
            self._move(db, keys, "running")
            for (key,) in keys:
                self.handle(key)
            self._move(db, keys, "done")

    def _move(self, db: sqlite3.Connection, keys: list[tuple[int]], state: str) -> None:
        with db:
            rows = [(state, time.time(), key) for (key,) in keys]
            db.executemany("UPDATE runs SET state = ?, at = ? WHERE job = ?", rows)
