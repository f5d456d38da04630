"""wakeful, through its public API: `ask` jobs, 256 turns at once, and every other default."""

import sys
import time
from collections.abc import Sequence
from pathlib import Path

from benchmarks.peers.drivers import Base, Setup, instant, prompt
from tests.bots.telegram_server import TOKEN
from wakeful import Turn, Wakeful
from wakeful.config.settings import Home

COMMAND = str(Path(sys.executable).with_name("wakeful"))


class Driver(Base):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        if setup.model:
            Home().configure({"model": "scripted", "base_url": setup.model})
            self.wake = Wakeful()
        else:
            agent = self.no_op_async if setup.async_agent else self.no_op
            self.wake = Wakeful(setup.postgres, agent=agent, concurrency=setup.workers or 256)
        if setup.telegram:
            self._code = self.wake.connect("telegram", token=TOKEN, api=setup.telegram).code
        if setup.serving:
            self.wake.__enter__()

    def no_op(self, turn: Turn) -> str:
        self.handle(_key(turn))
        return "ok"

    async def no_op_async(self, turn: Turn) -> str:
        await self.handle_async(_key(turn))
        return "ok"

    def add(self, key: int, due: float | None) -> None:
        self.wake.add("now" if due is None else instant(due), ask=prompt(key))

    def add_batch(self, keys: Sequence[int], due: float) -> None:
        self.wake.save_all(self.wake.draft(instant(due), ask=prompt(key)) for key in keys)

    def stored(self) -> int:
        return len(self.wake.jobs())

    def busy(self) -> bool:
        # A one-shot job stays active until the transaction that ends its run.
        return bool(self.wake.jobs(limit=1))

    def recorded(self) -> int:
        return sum((run.state, run.result) == ("done", "ok") for run in self.wake.runs(limit=None))

    def listing(self) -> list[str]:
        return [COMMAND, "list"]

    def serving(self) -> list[str]:
        return [COMMAND, "serve"]

    def is_serving(self) -> bool:
        return bool(self.wake.nodes())

    def chatting(self) -> list[str]:
        return [COMMAND]

    def pairing_code(self) -> str:
        return self._code

    def remind(self, text: str) -> None:
        self.wake.add("now", say=text, nag="1h", to=["telegram"])

    def turn(self, text: str) -> str | None:
        run = self.wake.wait(self.wake.add("now", ask=text, review=False)).run
        return run.result or run.error

    def ask(self, text: str) -> str | None:
        with self.wake:
            run = self.wake.wait(self.wake.add("in 1 second", ask=text)).run
        return run.result or run.error

    def watch(self, urls: list[str]) -> None:
        self._watch = self.wake.add("every 1d", watch=urls, say="Prices")

    def look(self) -> str:
        self.wake.run(self._watch)
        run = self.wake.wait(self._watch).run
        return run.result or run.error or ""

    def add_and_wait(self, key: int) -> tuple[str, float]:
        return self.wake.wait(self.wake.add("now", ask=prompt(key))).state, time.time()


def _key(turn: Turn) -> int:
    return int(turn.job.spec.ask.split()[-1])
