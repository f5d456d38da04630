"""APScheduler, with its SQLAlchemy store on SQLite.

- WAL with `synchronous=FULL` is wakeful's durability, and faster than the default journal.
- No misfire limit: by default it drops a job that is a second late, as most of a burst is.
- The default ten threads for handlers. One scheduler thread does all of the store's work.

It removes a one-shot job as it hands it to a thread, and keeps no record of the run.
"""

from collections.abc import Callable
from sqlite3 import Connection

from apscheduler.executors.pool import ThreadPoolExecutor
from apscheduler.jobstores.sqlalchemy import SQLAlchemyJobStore
from apscheduler.schedulers.background import BackgroundScheduler
from sqlalchemy import create_engine, event, text

from benchmarks.peers.drivers import Base, Setup, instant, prompt


class Driver(Base):
    handler: Callable[[int], None]
    """A stored job names its function by an import path."""

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        Driver.handler = self.handle
        self.engine = create_engine(f"sqlite:///{self.folder}/jobs.db")
        event.listen(self.engine, "connect", _tune)
        self.scheduler = BackgroundScheduler(
            jobstores={"default": SQLAlchemyJobStore(engine=self.engine)},
            executors={"default": ThreadPoolExecutor(setup.workers or 10)},
            job_defaults={"misfire_grace_time": None},
            timezone="UTC",
        )
        self.scheduler.start(paused=not setup.serving)

    def add(self, key: int, due: float | None) -> None:
        self.scheduler.add_job(run, "date", [key], name=prompt(key), run_date=instant(due))

    def stored(self) -> int:
        with self.engine.connect() as connection:
            return connection.scalar(text("SELECT count(*) FROM apscheduler_jobs"))


def run(key: int) -> None:
    Driver.handler(key)


def _tune(connection: Connection, _: object) -> None:
    connection.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL")
