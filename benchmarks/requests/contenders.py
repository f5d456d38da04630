"""The two tools. Each answers a model's calls and keeps the jobs. Neither ever fires one."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import msgspec
from cronsim import CronSim, CronSimError

from benchmarks.requests.labels import FIRES, NOW, ZONE, Made
from wakeful import Wakeful
from wakeful.config.settings import Settings
from wakeful.core.jobs import Job
from wakeful.testing import VirtualClock

CRON_TOOL = {
    "name": "schedule",
    "description": "Schedule a prompt for later or on repeat.",
    "parameters": {
        "type": "object",
        "properties": {
            "cron": {
                "type": "string",
                "description": "Five fields, in local time: minute hour day-of-month month "
                'day-of-week. "0 9 * * *" is every day at 9:00.',
            },
            "prompt": {"type": "string", "description": "What the agent is to do at that time."},
            "recurring": {
                "type": "boolean",
                "description": "true fires at every match, and false only at the next one.",
            },
        },
        "required": ["cron", "prompt", "recurring"],
    },
}


@dataclass
class Desk:
    """A tool as one request finds it, with no jobs yet."""

    schema: Any
    call: Callable[[str], str]
    jobs: Callable[[], list[Made]]


class CronCall(msgspec.Struct):
    cron: str
    prompt: str
    recurring: bool


@contextmanager
def bare() -> Iterator[Desk]:
    jobs: list[Made] = []

    def call(arguments: str) -> str:
        try:
            given = msgspec.json.decode(arguments, type=CronCall, strict=False)
            fires = list(islice(CronSim(given.cron, NOW), FIRES if given.recurring else 1))
        except (msgspec.DecodeError, CronSimError) as error:
            return f"Error: {error}"
        if (job := Made(fires, "ask", given.prompt)) not in jobs:
            jobs.append(job)
        return "Scheduled."

    yield Desk({"type": "function", "function": CRON_TOOL}, call, lambda: jobs)


@contextmanager
def ours() -> Iterator[Desk]:
    """The store is never served. The agent is there only so that an `ask` is accepted."""
    with TemporaryDirectory() as scratch:
        home, workdir = Path(scratch, "home"), Path(scratch, "project")
        workdir.mkdir()
        settings, clock = Settings(tz=ZONE.key), VirtualClock(NOW)
        wake = Wakeful(home / "jobs.db", home=home, settings=settings, clock=clock, agent=str)
        with closing(wake):
            tools = wake.tools(workdir=workdir)
            yield Desk(
                next(tool for tool in tools.openai if tool["function"]["name"] == "schedule"),
                lambda arguments: tools.call("schedule", arguments),
                lambda: [_made(job) for job in wake.jobs()],
            )


def _made(job: Job) -> Made:
    spec, schedule = job.spec, job.schedule
    fires, at = [], job.next
    while at and len(fires) < min(FIRES, schedule.times or FIRES):
        fires.append(at)
        at = schedule.next_after(at)
    options = {
        "gate": spec.only_if or spec.if_changed,
        "end": schedule.recurring and len(fires) > 1 and (schedule.times or schedule.until),
        "watch": spec.watch,
        "check": spec.check,
        "jitter": spec.jitter,
        "nag": spec.nag,
        "pace": spec.pace,
        "branch": spec.branch,
        "quiet": spec.quiet,
        "review": spec.review,
        "not durable": not spec.durable,
    }
    return Made(fires, spec.action, spec.text, frozenset(key for key in options if options[key]))


TOOLS = {"wakeful": ours, "bare": bare}
