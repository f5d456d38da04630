"""Decides what becomes of a job's times when its owner moves to another zone."""

from contextlib import suppress
from datetime import datetime

from msgspec.structs import replace

from wakeful.core.jobs import Job
from wakeful.errors import Refused
from wakeful.timing import Cron, Once, WallClock, parse_schedule
from wakeful.timing.schedule import pattern_of
from wakeful.timing.zones import fixed_time, seconds_of_day, zone_of


def keeps_clock_times(job: Job) -> bool:
    """Whether it fires at times of day, so that its zone matters."""
    rule = job.schedule.rule
    if isinstance(rule, Once):
        return bool(job.next) and not _is_relative(job)
    return bool(job.schedule.hours) or (
        isinstance(rule, Cron | WallClock) and pattern_of(rule).fixed
    )


def move_to_zone(job: Job, tz: str, now: datetime) -> None:
    """A time of day stays on its date, so a day's run is neither lost nor done twice.

    Going east, that time may have passed. The job is then late, as after any missed time.
    """
    old, rule = job.schedule, job.schedule.rule

    def same_clock(at: datetime) -> datetime:
        local = at.astimezone(zone_of(old.tz))
        whole = fixed_time(local.date(), seconds_of_day(local), zone_of(tz))
        return whole.replace(microsecond=local.microsecond)

    def moved(at: datetime | None) -> datetime | None:
        return at and same_clock(at)

    fixed = isinstance(rule, Cron | WallClock) and pattern_of(rule).fixed
    overrides = tuple(
        replace(
            each,
            start=same_clock(each.start),
            end=same_clock(each.end),
            to=moved(each.to),
            unrecorded=(span := each.unrecorded)
            and (same_clock(span[0]), same_clock(span[1]), span[2]),
        )
        if fixed or each.is_day
        else each
        for each in old.overrides
    )
    if isinstance(rule, Once) and keeps_clock_times(job):
        rule, fixed = Once(same_clock(rule.at)), True
    ends = {"start": moved(old.start), "until": moved(old.until)}
    job.schedule = replace(old, rule=rule, tz=tz, overrides=overrides, **ends)
    if (end := job.memory.paused_until) and not seconds_of_day(end.astimezone(zone_of(old.tz))):
        job.memory = replace(job.memory, paused_until=same_clock(end))  # It names a day.
    if job.next and fixed:
        job.next = same_clock(job.next)
    elif job.next and job.next > now and old.recurring and not job.waits_for:
        job.next = job.schedule.next_after(now)


def _is_relative(job: Job) -> bool:
    """Such as "in 2 hours", or an instant with its offset: the same moment in any zone."""
    with suppress(Refused):
        here, there = (
            parse_schedule(job.when, now=job.created, tz=tz, just_said=False, recurring=False)
            for tz in (job.tz, "Asia/Kathmandu" if job.tz != "Asia/Kathmandu" else "UTC")
        )
        return here.rule == there.rule
    return False
