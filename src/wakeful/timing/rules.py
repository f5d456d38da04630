"""The kinds of schedule. They are stored inside jobs, so tags and field names must not change."""

from datetime import datetime

from msgspec import Struct

from wakeful.timing.days import EVERY_DAY, Days


class _Rule(Struct, frozen=True, omit_defaults=True, tag_field="kind", tag=str.lower, gc=False):
    pass


class Once(_Rule, frozen=True):
    at: datetime
    immediate: bool = False


class Every(_Rule, frozen=True):
    """Real time, counted both ways from `anchor`, so that a clock set back needs no repair."""

    seconds: int
    anchor: datetime
    days: Days = EVERY_DAY


class WallClock(_Rule, frozen=True):
    """Local times, in seconds from the start of each day. Past 24:00 they fall on the day after."""

    times: tuple[int, ...]
    days: Days = EVERY_DAY
    step: int = 0
    """With a step, `times` holds only the two ends of a window, and both are in it."""


class Cron(_Rule, frozen=True):
    expression: str
    all_days: bool = False
    """Whether a day must match both the day of the month and the weekday."""


class After(_Rule, frozen=True):
    """Fires when a run of another job ends well."""

    job: str


class Webhook(_Rule, frozen=True):
    """Fires when its address is called."""


class Idle(_Rule, frozen=True):
    """Fires when the person has been quiet for this long."""

    seconds: int


Rule = Once | Every | WallClock | Cron | After | Webhook | Idle
