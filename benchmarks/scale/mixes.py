"""Work that comes in bulk. Each mix prepares `size` of it, and times what a user would wait for."""

import json
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from benchmarks.scale.interfaces import PATIENCE, Interfaces
from benchmarks.scale.loopback import Loopback
from benchmarks.scale.stores import ZONES
from wakeful import Turn, Wakeful
from wakeful.testing import VirtualClock

START = datetime(2027, 3, 1, tzinfo=UTC)
"""The clocks change in America and in Europe within the month."""


@dataclass
class Trial:
    home: Path
    size: int
    loopback: Loopback
    seconds: float = 0.0

    @contextmanager
    def timed(self) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.seconds = time.perf_counter() - start

    def interfaces(self) -> Interfaces:
        return Interfaces(self.home, self.home)


def recurring_jobs_in_many_zones(trial: Trial) -> None:
    """Each fires once, and moves on to its next time."""
    clock = VirtualClock(START)
    wake = Wakeful(home=trial.home, clock=clock)
    _add_recurring(wake, trial.size, ["{minute} {hour} * * *"])
    with wake, trial.timed():
        for _ in range(24):
            clock.jump(hours=1, settle=False)
            _drain(wake)
        assert len(wake.runs(limit=None)) == trial.size


def reminders_with_deliveries(trial: Trial) -> None:
    with Wakeful(home=trial.home) as wake:
        wake.test_channel("hook")
        trial.loopback.delivered.acquire()
        with wake.batch():
            for n in range(trial.size):
                wake.add("now", say=f"Reminder {n}", to=["hook"])
        with trial.timed():
            for _ in range(trial.size):
                assert trial.loopback.delivered.acquire(timeout=PATIENCE)


def five_turns_in_a_long_conversation(trial: Trial) -> None:
    """Half of the messages are prompts and half answers. All but the latest are summarised."""
    with Wakeful(home=trial.home) as wake:

        def take_turn(text: str) -> None:
            job = wake.add("now", ask=text, conversation="main", review=False)
            assert wake.wait(job).state == "done"

        take_turn("Hello")
        with closing(sqlite3.connect(wake.store.db.name)) as db, db:
            earlier = [(-n,) for n in range(1, trial.size // 2)]
            db.executemany(
                """INSERT INTO turns SELECT NULL, ?, attempt, conversation, attended, at, prompt,
                   answer, transcript, clean FROM turns WHERE id = 1""",
                earlier,
            )
            db.executemany(
                """INSERT INTO messages (at, kind, text, name, run, conversation, seen)
                   SELECT at, kind, text, name, ?, conversation, 1 FROM messages WHERE id = 1""",
                earlier,
            )
            db.execute("UPDATE conversations SET summary = '…', start = ? - 10", [len(earlier)])
        with trial.timed():
            for n in range(5):
                take_turn(f"Question {n}")


def runs_behind_one_busy_conversation(trial: Trial) -> None:
    """From the end of the turn that held them up, until the last is done."""
    free = threading.Event()

    def agent(turn: Turn) -> str:
        free.wait()
        return "Done."

    with Wakeful(home=trial.home, agent=agent) as wake:
        with wake.batch():
            for n in range(trial.size):
                wake.add("now", ask=f"Question {n}", conversation="main", review=False)
        with trial.timed():
            free.set()
            _drain(wake)
        assert [run.state for run in wake.runs(limit=None)] == ["done"] * trial.size


def apply(trial: Trial) -> None:
    file = trial.home / "jobs.toml"
    tables = (
        f'[[job]]\nname = "job{n}"\nwhen = "{when}"\ntz = "{tz}"\nsay = {json.dumps(text)}\n'
        for n, (when, tz, text) in enumerate(_recurring(trial.size, _MIXED))
    )
    file.write_text("\n".join(tables))
    with trial.interfaces() as at, trial.timed():
        at.command("apply", str(file), "--yes")


def import_(trial: Trial) -> None:
    file = trial.home / "crontab"
    lines = (f"{n % 60} {n % 24} * * {n % 7} ./backup.sh {n}\n" for n in range(trial.size))
    file.write_text("".join(lines))
    with trial.interfaces() as at, trial.timed():
        at.command("import", str(file), "--yes")


def a_month_of_downtime(trial: Trial) -> None:
    """From the start until each job has caught up."""
    clock = VirtualClock(START)
    wake = Wakeful(home=trial.home, clock=clock)
    _add_recurring(wake, trial.size, _MIXED)
    clock.jump(days=30)
    with trial.timed(), wake:
        _drain(wake)


def _on_recurring_jobs(*words: str) -> Callable[[Trial], None]:
    def mix(trial: Trial) -> None:
        with trial.interfaces() as at:
            _add_recurring(at.wake, trial.size, _MIXED)
            with trial.timed():
                at.command(*words)

    return mix


MIXES: dict[str, Callable[[Trial], None]] = {
    "a day of recurring jobs in many zones": recurring_jobs_in_many_zones,
    "reminders with deliveries": reminders_with_deliveries,
    "five turns in a long conversation": five_turns_in_a_long_conversation,
    "runs behind one busy conversation": runs_behind_one_busy_conversation,
    "apply": apply,
    "export": _on_recurring_jobs("export"),
    "import": import_,
    "forecast of 30 days": _on_recurring_jobs("forecast", "--days", "30"),
    "a month of downtime": a_month_of_downtime,
    "cancel --all": _on_recurring_jobs("cancel", "--all", "--yes"),
}

_MIXED = [
    "{minute} {hour} * * *",
    "weekdays at {hour:02}:{minute:02}",
    "{minute} {hour} * * 1",
    "{minute} * * * *",
    "every 15m",
]


def _recurring(size: int, forms: list[str]) -> Iterator[tuple[str, str, str]]:
    """A schedule, a zone and a text. Few jobs share both their schedule and their zone."""
    for n in range(size):
        when = forms[n % len(forms)].format(minute=n % 59, hour=n % 23)
        yield when, ZONES[n % len(ZONES)], f"Reminder {n}"


def _add_recurring(wake: Wakeful, size: int, forms: list[str]) -> None:
    with wake.batch():
        for when, tz, text in _recurring(size, forms):
            wake.add(when, tz=tz, say=text)


def _drain(wake: Wakeful) -> None:
    """Waits until no job is due and no run is open."""
    deadline, store = time.monotonic() + PATIENCE, wake.store
    while ((due := store.firing.next_due()) and due <= wake.clock.now()) or store.db.value(
        "SELECT 1 FROM runs WHERE finished IS NULL LIMIT 1"
    ):
        assert time.monotonic() < deadline
        time.sleep(0.005)
