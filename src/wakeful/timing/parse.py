"""From the text of a WHEN, and a job's time options, to a schedule that is known to fire."""

import re
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

from msgspec.structs import replace

from wakeful.errors import Refused
from wakeful.timing.calendars import check_calendar
from wakeful.timing.display import format_instant
from wakeful.timing.durations import parse_duration
from wakeful.timing.hours import Hours
from wakeful.timing.rules import After, Cron, Every, Idle, Once, Webhook
from wakeful.timing.schedule import Schedule
from wakeful.timing.text import check_length, quote, tidy
from wakeful.timing.zones import DAY, TICK, check_zone, fixed_time


def parse_schedule(
    text: str,
    *,
    now: datetime,
    tz: str,
    calendar: str | None = None,
    default_calendar: str | None = None,
    hours: str | None = None,
    until: str | None = None,
    times: int | None = None,
    days_match: str = "any",
    recurring: bool | None = None,
) -> Schedule:
    check_length(text)
    now, tz = now.astimezone(UTC), check_zone(tz)
    schedule = replace(
        _read(text.strip(), now, tz, days_match),
        calendar=check_calendar(calendar) if calendar else None,
        hours=Hours.parse(hours) if hours else None,
        until=fixed_time(date.fromisoformat(until), DAY, ZoneInfo(tz)) - TICK if until else None,
        times=times,
    )
    if isinstance(schedule.rule, After | Webhook | Idle):
        return schedule
    first = schedule.first(now)
    if first is None:
        raise Refused(f"{quote(text)} never fires.")
    if first < now:
        raise Refused(f"{quote(text)} is in the past. It is {format_instant(now, tz, now=None)}.")
    if recurring and not schedule.recurring:
        raise Refused(f"{quote(text)} happens once.")
    if recurring is False and schedule.recurring:
        return Schedule(Once(first), tz)
    return schedule


def _read(text: str, now: datetime, tz: str, days_match: str) -> Schedule:
    if text[4:5] == "-" and text[:4].isdigit():
        at = datetime.fromisoformat(text)
        return Schedule(
            Once((at if at.tzinfo else at.replace(tzinfo=ZoneInfo(tz))).astimezone(UTC)), tz
        )
    plain = tidy(text)
    word, _, rest = plain.partition(" ")
    if plain == "now":
        return Schedule(Once(now, immediate=True), tz)
    if plain == "webhook":
        return Schedule(Webhook(), tz)
    if word == "in":
        return Schedule(Once(now + parse_duration(rest)), tz)
    if word == "after":
        return Schedule(After(text.split(maxsplit=1)[1]), tz)
    if word in ("every", "idle"):
        seconds = parse_duration(rest) // timedelta(seconds=1)
        if not seconds:
            raise Refused(f"{quote(text)} is too short.")
        return Schedule(Every(seconds, now) if word == "every" else Idle(seconds), tz)
    if re.match(r"[\d*@]", plain):
        return Schedule(Cron(plain, days_match == "all"), tz)
    raise Refused(f"{quote(text)} was not understood.")
