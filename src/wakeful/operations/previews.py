"""What a schedule means, and when it would fire. It needs no store."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from wakeful.config.settings import Settings
from wakeful.errors import Refused
from wakeful.language import _
from wakeful.operations.options import is_local
from wakeful.timing import Schedule, check_zone, local_zone, parse_schedule
from wakeful.timing.days import check_year

MOST_SLOTS = 10_000


class Preview(NamedTuple):
    schedule: Schedule
    now: datetime
    slots: list[datetime]
    notes: list[str]


def preview(
    when: str,
    settings: Settings,
    now: datetime,
    options: Mapping[str, Any],
    start: str | None = None,
    most: int = 5,
) -> Preview:
    """`options` are a job's options of time. `start` is an instant to take for the present."""
    if not 1 <= most <= MOST_SLOTS:
        raise Refused(_("n must be from 1 to {limit:,}.").format(limit=MOST_SLOTS))
    given = None if is_local(options.get("tz")) else options.get("tz")
    tz = check_zone(given or settings.tz or local_zone())
    now = _instant(start, tz) if start else now
    options = {**options, "tz": tz, "days_match": (options.get("days_match") or "any").lower()}
    schedule = parse_schedule(when, now=now, default_calendar=settings.calendar, **options)
    slots = list[datetime]()
    slot = schedule.first(now)
    while slot and len(slots) < min(most, schedule.times or most):
        slots.append(slot)
        slot = schedule.next_after(slot)
    return Preview(schedule, now, slots, schedule.notes() + schedule.calendar_notes(slots))


def _instant(text: str, tz: str) -> datetime:
    try:
        instant = datetime.fromisoformat(text.strip().upper())
    except ValueError:
        sentence = _('from takes an instant such as 2027-03-10 or 2027-03-10T08:00, not "{text}".')
        raise Refused(sentence.format(text=text[:50])) from None
    check_year(instant.year, text)
    return instant if instant.tzinfo else instant.replace(tzinfo=ZoneInfo(tz))
