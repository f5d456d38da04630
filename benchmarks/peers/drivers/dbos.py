"""DBOS, with its system database on SQLite. A job is a delayed workflow on a queue.

- WAL with SQLite's default `synchronous=FULL` is wakeful's durability, and faster than the
  default journal.
- The queue is polled every 0.1 s, not every second, and has no limit on concurrency.
- Jobs are added through `DBOSClient`, which can also put many in one transaction.
- No tracing, and no Conductor.
"""

import sqlite3
import time
from collections.abc import Sequence
from contextlib import closing

from dbos import DBOS, DBOSClient, EnqueueOptions
from sqlalchemy import create_engine

from benchmarks.peers.drivers import POLL_SECONDS, Base, Setup

NAME = "benchmark"


class Driver(Base):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        path = self.folder / "jobs.db"
        url, fresh = f"sqlite:///{path}", not path.exists()
        with closing(sqlite3.connect(path)) as db:
            db.execute("PRAGMA journal_mode = WAL")
        if setup.serving or fresh:
            self._launch(url)
        if fresh and not setup.serving:
            DBOS.destroy()  # It was launched only to make its tables.
        self.client = DBOSClient(system_database_url=url, application_name=NAME)
        self.engine = create_engine(url)

    def add(self, key: int, due: float | None) -> None:
        self.client.enqueue(_options(due), key)

    def add_batch(self, keys: Sequence[int], due: float) -> None:
        with self.engine.begin() as connection:
            for key in keys:
                self.client.enqueue_in_transaction(connection, _options(due), key)

    def stored(self) -> int:
        return self._count(["DELAYED", "ENQUEUED", "PENDING"])

    def busy(self) -> bool:
        return self._count(["DELAYED", "ENQUEUED", "PENDING"], limit=1) > 0

    def recorded(self) -> int:
        return self._count(["SUCCESS"])

    def _count(self, states: list[str], limit: int | None = None) -> int:
        bare = {"load_input": False, "load_output": False}
        return len(self.client.list_workflows(status=states, limit=limit, **bare))

    def _launch(self, url: str) -> None:
        quiet = {"enable_otlp": False, "log_level": "WARNING"}
        DBOS(config={"name": NAME, "system_database_url": url, "application_version": "1"} | quiet)

        @DBOS.workflow(name="no_op")
        def no_op(key: int) -> None:
            self.handle(key)

        DBOS.launch()
        DBOS.register_queue(
            NAME, polling_interval_sec=POLL_SECONDS, worker_concurrency=self.setup.workers
        )


def _options(due: float | None) -> EnqueueOptions:
    options: EnqueueOptions = {"workflow_name": "no_op", "queue_name": NAME}
    if due is not None:
        options["delay_seconds"] = max(0, due - time.time())
    return options
