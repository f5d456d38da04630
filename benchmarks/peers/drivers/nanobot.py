"""nanobot's `CronService`, on its JSON file.

- The service is started even to add jobs. A stopped one appends to a file without `fsync`, which
  is less durable than wakeful.
- A job is deleted once it has run, which keeps the file short. Logging is off.

Each add rewrites the file, so it gets fewer jobs than the others, which is in its favour.
"""

import asyncio
import threading
from collections.abc import Coroutine
from typing import Any

from loguru import logger
from nanobot.cron.service import CronService
from nanobot.cron.types import CronJob, CronSchedule

from benchmarks.peers.drivers import Base, Setup, prompt

CHAT = {"session_key": "cli:direct", "origin_channel": "cli", "origin_chat_id": "direct"}
"""It disables a job that belongs to no chat."""


class Driver(Base):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        logger.remove()
        self.loop = asyncio.new_event_loop()
        threading.Thread(target=self.loop.run_forever, daemon=True).start()
        self.service = CronService(self.folder / "cron" / "jobs.json", self._on_job)
        self._call(self.service.start())

    def add(self, key: int, due: float) -> None:
        self._call(self._add(key, CronSchedule(kind="at", at_ms=round(due * 1000))))

    def stored(self) -> int:
        return len(self.service.list_jobs())

    async def _add(self, key: int, schedule: CronSchedule) -> None:
        self.service.add_job(str(key), schedule, prompt(key), delete_after_run=True, **CHAT)

    async def _on_job(self, job: CronJob) -> None:
        await self.handle_async(int(job.name))

    def _call(self, call: Coroutine[Any, Any, None]) -> None:
        asyncio.run_coroutine_threadsafe(call, self.loop).result()
