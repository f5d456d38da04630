"""The jobs of the campaign, and the two programs that use the store: a node and a client."""

import asyncio
import logging
import shlex
import sys
import time
from contextlib import closing
from ctypes import c_double, c_long
from dataclasses import dataclass
from itertools import count, product
from pathlib import Path
from random import Random
from typing import Any

from proof import receiver
from proof.clock import OffsetClock
from proof.sources import Sources
from proof.witness import Witnesses
from wakeful import Settings, StoreError, Turn, Wakeful
from wakeful.core.chats import Connection

CHANNELS = ("north", "east", "south", "west")
APP = "telegram"
OFFER = "offer-"
"""Begins the name of each job that is there for its buttons."""
WATCHES = {f"watch-{action}": action for action in ("run", "say", "ask")}
CONVERSATIONS = 8
CONCURRENCY = 64
REFUSED_BY_STORE = 3
"""The exit status of a program that could not open the store."""


@dataclass(frozen=True)
class Scene:
    """What a process needs in order to join in."""

    folder: Path
    store: str
    webhook: str
    spare_webhook: str
    """The address of the channel "spare", which can be dead while the others work."""
    bot: Connection
    lease: float
    offset: c_double
    """How many seconds every clock is ahead."""
    hanging: c_long
    """While this is N, a turn of the job hung-N or stuck-N does not end."""

    def open(self, **options: Any) -> Wakeful:
        settings = Settings(
            tz="UTC",
            channels={name: f"{self.webhook}/{name}" for name in (*CHANNELS, "calm", "picky")}
            | {"spare": self.spare_webhook},
            connections={APP: self.bot},
            lease_seconds=self.lease,
            keep_runs=10**9,  # Pruning would remove the record that is to be checked.
            keep_days=10_000,
        )
        options.setdefault("clock", OffsetClock(self.offset))
        return Wakeful(self.store, settings=settings, home=self.folder / "home", **options)

    def keep_log(self) -> None:
        logging.basicConfig(
            filename=self.folder / "log", format="%(asctime)s %(process)d %(message)s"
        )

    def command(self, name: str) -> str:
        line, path = shlex.quote(f'["{name}"]'), shlex.quote(str(self.folder / "commands"))
        # The newline comes last: bash would write a leading one by itself, and lines could join.
        return f"printf '%s\\n' {line} >> {path}; sleep 0.05; echo {name}"


def node(scene: Scene, number: int, turns: c_long) -> None:
    """Keeps the number of its turns under way in `turns`, for the faults to aim by."""
    scene.keep_log()
    seen = Witnesses(scene.folder)

    async def answer(message: str) -> str:
        seen.heard.write(message)
        turns.value += 1
        try:
            await asyncio.sleep(0.25 * Random(message).random() ** 2)
        finally:
            turns.value -= 1
        return f"Heard {message}"

    async def receive(turn: Turn, name: str, may_fail: bool) -> str:
        result = f"{name} {turn.id} {turn.attempt}"
        passes = not (may_fail and Random(result).random() < receiver.FAILING)
        items = [item.title for item in turn.items]
        seen.handovers.write(name, items, passes, result, time.monotonic())
        await asyncio.sleep(receiver.SECONDS)
        if not passes:
            raise RuntimeError("It fails on purpose.")
        return result

    async def agent(turn: Turn) -> str:
        if turn.job is None:
            return await answer(turn.message)
        if turn.job.name.startswith(OFFER):
            return "Some work."
        if turn.job.name in WATCHES:
            # After two failures in a row, an `ask` would rest for minutes.
            return await receive(turn, turn.job.name, may_fail=not turn.job.memory.failures)
        name, attempt = turn.job.name, (turn.id, turn.attempt)
        lane = turn.conversation or name
        seen.starts.write(*attempt, name, turn.slot.timestamp(), lane, number, time.monotonic())
        turns.value += 1
        try:
            await asyncio.sleep(0.25 * Random(name).random() ** 8)  # Most are short.
            while name in (f"hung-{scene.hanging.value}", f"stuck-{scene.hanging.value}"):
                await asyncio.sleep(0.05)
        finally:
            turns.value -= 1
            seen.ends.write(*attempt, time.monotonic())
        return f"{name} {turn.id} {turn.attempt}"

    try:
        asyncio.run(scene.open(agent=agent, concurrency=CONCURRENCY).serve())
    except StoreError:
        raise SystemExit(REFUSED_BY_STORE) from None


def client(scene: Scene, seed: str, allowed: c_long) -> None:
    """Adds one-shots until `allowed` have been acknowledged, singly and in batches."""
    scene.keep_log()
    seen, random = Witnesses(scene.folder), Random(seed)
    names = (f"{seed}-{number}" for number in count())
    wake = None
    while True:
        if (room := allowed.value - seen.acknowledged.count()) <= 0:
            time.sleep(0.02)
            continue
        batch = [next(names) for _ in range(min(room, random.choice((1, 20, 200))))]
        try:
            wake = wake or scene.open(agent=never_called)
            drafts = [wake.draft(**_one_shot(scene, name, random)) for name in batch]
            with wake.batch():
                for draft in drafts:
                    wake.save(draft)
        except StoreError as error:
            seen.refused.write(str(error))
            time.sleep(0.1)
        else:
            for name in batch:
                seen.acknowledged.write(name)


def add_recurring(scene: Scene) -> dict[str, tuple[float, int]]:
    """Returns each job's first slot and its interval. Half start with minutes of slots overdue."""
    added = {}
    policies = product(("once", "all", "skip"), ("skip", "queue"), (0, 200))
    for number, (missed, overlap, overdue) in enumerate(policies):
        stem, to = f"{missed}-{overlap}-{overdue}", CHANNELS[number % len(CHANNELS)]
        jobs: dict[str, tuple[int, dict[str, Any]]] = {
            f"ask-{stem}": (60, {"ask": "work", "to": to}),
            f"tick-{stem}": (1, {"say": "tick"}),
            f"say-{stem}": (20, {"say": "hello", "to": to}),
            f"run-{stem}": (135, {"run": scene.command(f"run-{stem}")}),
        }
        with closing(scene.open(agent=never_called, clock=OffsetClock(c_double(-overdue)))) as wake:
            for name, (seconds, options) in jobs.items():
                options |= {"name": name, "missed": missed, "overlap": overlap}
                first = wake.add(f"every {seconds}s", **options).next
                assert first is not None
                added[name] = first.timestamp(), seconds
    return added


def add_watches(scene: Scene, sources: Sources) -> dict[str, tuple[float, int]]:
    """Adds the jobs that watch. Returns the first slot and the interval of those that recur."""
    added = {}
    program = [sys.executable, "-IS", receiver.__file__, str(scene.folder / "handovers")]
    with closing(scene.open(agent=never_called)) as wake:
        for name, action in WATCHES.items():
            command = shlex.join([*program, name, action])
            actions: dict[str, dict[str, Any]] = {
                "run": {"when": "every 1s", "run": command},
                "say": {"when": "every 1s", "say": "News", "check": command, "to": CHANNELS[0]},
                # By itself, an `ask` repeats once a minute at most.
                "ask": {"when": "after tick-once-skip-0", "ask": "read", "overlap": "skip"},
            }
            watch = [sources.address(name), str(sources.folder)]
            job = wake.add(name=name, watch=watch, timeout="365d", **actions[action])
            if job.next:
                added[name] = job.next.timestamp(), 1
    return added


def _one_shot(scene: Scene, name: str, random: Random) -> dict[str, Any]:
    kinds: dict[float, dict[str, Any]] = {
        0.003: {"run": scene.command(name), "retries": random.choice((0, 0, 1))},
        0.010: {"say": name, "to": random.choice(CHANNELS)},
        0.020: {"ask": "work", "to": random.choice(CHANNELS)},
        0.035: {"ask": "talk", "conversation": f"talk{random.randrange(CONVERSATIONS)}"},
        0.200: {"ask": "work"},
        1.000: {"ask": "work", "quiet": True},
    }
    draw = random.random()
    options = next(options for share, options in kinds.items() if draw < share)
    # "now" is fired by the client as it adds the job, and any other time by a node.
    return {"when": "now" if random.random() < 0.1 else "in 1 second", "name": name, **options}


def never_called(turn: Turn) -> str:
    raise AssertionError("A program that does not serve was given a turn.")
