"""Agno's `ScheduleManager`, on SQLite.

Its defaults, WAL with `synchronous=FULL`, are wakeful's durability. It has only cron schedules, so
a job is a yearly one. Nothing is fired: its poller calls an HTTP endpoint, and seldom.
"""

import inspect

from agno.db.sqlite import SqliteDb
from agno.scheduler import ScheduleManager
from agno.scheduler.poller import SchedulePoller

from benchmarks.peers.drivers import Base, Setup, instant, prompt


class Driver(Base):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.schedules = ScheduleManager(SqliteDb(db_file=str(self.folder / "jobs.db")))

    def add(self, key: int, due: float) -> None:
        cron, payload = f"{instant(due):%M %H %d %m} *", {"message": prompt(key)}
        self.schedules.create(prompt(key), cron, "/agents/reporter/runs", payload=payload)

    def stored(self) -> int:
        return len(self.schedules.list_all())

    def poll_seconds(self) -> float:
        return inspect.signature(SchedulePoller).parameters["poll_interval"].default
