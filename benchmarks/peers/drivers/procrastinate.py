"""procrastinate, on the same PostgreSQL server as wakeful, with `fsync` and synchronous commits.

- An async task, which spares it a thread for each job.
- 32 jobs at once, over a pool of 8 connections. With wakeful's 256 it is slower.
- It hears of new jobs through LISTEN, and polls for later ones every 0.1 s, not every 5 s.
- Jobs are added through the synchronous connector, which spares each a trip to the event loop.
"""

import asyncio
import threading
from collections.abc import Sequence

import psycopg
from procrastinate import App, PsycopgConnector, SyncPsycopgConnector
from procrastinate.jobs import JobDeferrer

from benchmarks.peers.drivers import POLL_SECONDS, Base, Setup, instant


class Driver(Base):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.db = psycopg.connect(setup.postgres, autocommit=True)
        self.app = App(connector=SyncPsycopgConnector(conninfo=setup.postgres))
        self.app.open()
        if self.db.execute("SELECT to_regclass('procrastinate_jobs')").fetchone() == (None,):
            self.app.schema_manager.apply_schema()
        if setup.serving:
            threading.Thread(target=asyncio.run, args=(self._serve(),), daemon=True).start()

    def add(self, key: int, due: float | None) -> None:
        self._deferrer(due).defer(key=key)

    def add_batch(self, keys: Sequence[int], due: float) -> None:
        self._deferrer(due).batch_defer(*({"key": key} for key in keys))

    def stored(self) -> int:
        return self._count("todo", "doing")

    def recorded(self) -> int:
        return self._count("succeeded")

    def _deferrer(self, due: float | None) -> JobDeferrer:
        return self.app.configure_task("no_op", schedule_at=None if due is None else instant(due))

    def _count(self, *states: str) -> int:
        query = "SELECT count(*) FROM procrastinate_jobs WHERE status::text = ANY(%s)"
        return self.db.execute(query, [list(states)]).fetchone()[0]

    async def _serve(self) -> None:
        app = App(connector=PsycopgConnector(conninfo=self.setup.postgres, min_size=8))

        @app.task(name="no_op")
        async def no_op(key: int) -> None:
            await self.handle_async(key)

        async with app.open_async():
            await app.run_worker_async(
                concurrency=self.setup.workers or 32,
                fetch_job_polling_interval=POLL_SECONDS,
                install_signal_handlers=False,
            )
