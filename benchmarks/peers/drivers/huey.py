"""huey, on SQLite.

- `fsync=True`, with its default WAL, is wakeful's durability.
- Two worker threads. They share one connection, so more only wait for it.
- Idle workers poll every 0.1 s, without the default back-off to 10 s. The scheduler looks once a
  second, which is its minimum.
- A later job goes straight into the schedule, which saves it a trip through the queue.

It removes due tasks from the schedule before it queues them, and each from the queue as a worker
takes it. The handler returns None, so it writes no result.
"""

from huey import SqliteHuey

from benchmarks.peers.drivers import POLL_SECONDS, Base, Setup, instant


class Driver(Base):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.huey = SqliteHuey(filename=str(self.folder / "jobs.db"), fsync=True)
        self.task = self.huey.task(name="no_op")(self.handle)
        if setup.serving:
            self.huey.create_consumer(
                workers=setup.workers or 2, periodic=False, initial_delay=POLL_SECONDS, backoff=1
            ).start()

    def add(self, key: int, due: float | None) -> None:
        if due is None:
            self.task(key)
        else:
            self.huey.add_schedule(self.task.s(key, eta=instant(due)))

    def stored(self) -> int:
        return self.huey.scheduled_count() + self.huey.pending_count()
