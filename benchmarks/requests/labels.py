"""The requests, what each should become, and the ways in which a job can differ from that."""

import re
from datetime import datetime
from pathlib import Path
from typing import Literal
from zoneinfo import ZoneInfo

from msgspec import Struct, toml

ZONE = ZoneInfo("Asia/Shanghai")
NOW = datetime(2027, 3, 10, 14, tzinfo=ZONE)
"""On an even hour, so that an interval and its cron line fire at the same times."""
FIRES = 4
"""Enough, from a Wednesday, to tell weekdays from every day."""


class Made(Struct, frozen=True):
    """A job, as either tool makes it."""

    fires: list[datetime]
    action: str
    text: str
    options: frozenset[str] = frozenset()
    """Those that it has of the options that can hold it back, silence it or end it."""


class Label(Struct, frozen=True, forbid_unknown_fields=True):
    text: str
    kind: Literal["reminder", "report", "monitor", "one-off"]
    fires: list[str]
    """The first `FIRES` local times, or the only one."""
    words: list[str]
    """Patterns that the job's text must all match."""
    command: str | None = None
    """The only command that the job may run. An invented one cannot be checked, so it is wrong."""

    @property
    def language(self) -> str:
        return "English" if self.text.isascii() else "Chinese"

    def fault(self, job: Made) -> str | None:
        """The first thing that is wrong with the job."""
        fires = [f"{at.astimezone(ZONE):%Y-%m-%d %H:%M}" for at in job.fires]
        if (len(fires) > 1) != (len(self.fires) > 1):
            return "repeats, but should not" if len(fires) > 1 else "fires once, but should repeat"
        if fires != self.fires:
            return "wrong times"
        if not all(re.search(word, job.text, re.IGNORECASE) for word in self.words):
            return "task lost"
        if job.action == "say" and self.kind != "reminder":
            return "fixed text in place of work"
        if job.action == "run" and job.text != self.command:
            return "invented command"
        if job.options - ({"quiet"} if self.kind == "monitor" else set()):
            return "option that nobody asked for"
        return None


def load(name: str) -> list[Label]:
    data = Path(__file__).with_name(f"{name}.toml").read_bytes()
    return toml.decode(data, type=dict[str, list[Label]])["request"]
