"""Reads one time or one day, as people give them to `snooze`, `skip`, `move` and `pause`."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta

from wakeful.errors import Refused
from wakeful.language import _
from wakeful.timing.durations import parse_duration
from wakeful.timing.parse import parse_end, parse_schedule
from wakeful.timing.rules import Once
from wakeful.timing.text import check_length, refusal
from wakeful.timing.zones import TICK, fixed_time, seconds_of_day, zone_of

_LEAD_IN = r"(?i)^\s*(?:(?:until|till|to|for|by)\s+|到|至|改到|推迟)"


def day_span(day: date, tz: str) -> tuple[datetime, datetime]:
    """The first and the last instant of a day."""
    zone = zone_of(tz)
    return fixed_time(day, 0, zone), fixed_time(day + timedelta(days=1), 0, zone) - TICK


def parse_span(text: str, now: datetime, tz: str) -> tuple[datetime, datetime]:
    """A whole day, or one instant twice."""
    check_length(text)
    end = parse_end(text, now, tz)
    local = end.astimezone(zone_of(tz))
    return day_span(local.date(), tz) if local.time() == time.max else (end, end)


def parse_moment(text: str, now: datetime, tz: str, *, since: datetime | None = None) -> datetime:
    """A later time. A day means its start, and a length of time counts from `since`, or now."""
    check_length(text)
    text = re.sub(_LEAD_IN, "", text)
    if text.strip().isdecimal():
        raise refusal(
            _('{text} has no unit. Write "{number}m", or a time of day.'), text, number=text.strip()
        )
    at = None
    with suppress(Refused):
        at = (since or now) + parse_duration(text)
    if at is None:
        with suppress(Refused):
            start, end = parse_span(text, now, tz)
            at = start if now < start < end and not re.match(r"(?i)in |.*后$", text) else None
    at = at or _once(text, now, tz)
    if at <= now:
        raise refusal(_("{text} is not later than now."), text)
    return at


def parse_new_time(text: str, slot: datetime, now: datetime, tz: str) -> datetime:
    """Where a slot moves to. A bare time is on the slot's day, and a bare day keeps its time."""
    zone, text = zone_of(tz), re.sub(_LEAD_IN, "", text)
    local = slot.astimezone(zone)
    start, end = day_span(local.date(), tz)
    with suppress(Refused):
        early, late = (_once(text, at, tz, just_said=False) for at in (start, end))
        is_bare = early.astimezone(zone).time() == late.astimezone(zone).time()
        if is_bare and now < early <= end < late:
            return early
    at = parse_moment(text, now, tz, since=slot)
    first, last = at, at
    with suppress(Refused):
        first, last = parse_span(text, now, tz)
    if first < last and not re.match(r"(?i)in |.*后$", text):
        at = fixed_time(first.astimezone(zone).date(), seconds_of_day(local), zone)
    if at <= now:
        raise refusal(_("{text} is not later than now. Give a time of day too."), text)
    return at


def _once(text: str, now: datetime, tz: str, *, just_said: bool = True) -> datetime:
    rule = parse_schedule(text, now=now, tz=tz, just_said=just_said).rule
    if not isinstance(rule, Once):
        raise refusal(_('{text} is not one time. Write one like "tomorrow at 10am".'), text)
    return rule.at.astimezone(UTC)
