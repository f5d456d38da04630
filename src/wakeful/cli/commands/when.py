"""`when`: what a schedule means. It opens no store and calls no model."""

from datetime import datetime
from zoneinfo import ZoneInfo

from wakeful.cli.command import Call, argument, command
from wakeful.cli.job_options import TIME, given_options
from wakeful.cli.output import GAP
from wakeful.clock import Clock
from wakeful.errors import Refused
from wakeful.settings import Home
from wakeful.timing import (
    Schedule,
    check_zone,
    format_instant,
    format_relative,
    local_zone,
    parse_schedule,
)
from wakeful.timing.days import check_year
from wakeful.views import iso

MOST_SLOTS = 10_000


@command(
    argument("when", nargs="*", metavar="WHEN", help="a phrase in English or Chinese, or cron"),
    argument(
        "--from", dest="start", metavar="INSTANT", help="as if it were then: 2027-03-10T08:00"
    ),
    argument("-n", type=int, default=5, metavar="N", help="how many times to list (default: 5)"),
    *TIME,
    usage="WHEN [options]",
    examples=(
        "when first Monday of the month at 10:00",
        'when "30 2 * * *" --tz America/New_York --from 2027-03-12',
        "when 每个工作日下午6点 --calendar CN -n 10",
    ),
)
def when(call: Call) -> None:
    """Nothing is stored."""
    args, options = call.args, given_options(call.args)
    if not 1 <= args.n <= MOST_SLOTS:
        raise Refused(f"-n must be from 1 to {MOST_SLOTS:,}.")
    settings = call.lent.settings if call.lent else Home().settings()
    tz = check_zone(options.pop("tz", None) or settings.tz or local_zone())
    clock = call.lent.clock if call.lent else Clock()
    now = _instant(args.start, tz) if args.start else clock.now()
    options["days_match"] = (options.get("days_match") or "any").lower()
    schedule = parse_schedule(
        " ".join(args.when), now=now, tz=tz, default_calendar=settings.calendar, **options
    )
    tz, slots, notes = schedule.tz, _slots(schedule, now, args.n), schedule.notes()
    if year := next(filter(None, map(schedule.uncharted_year, slots)), None):
        notes.append(f"The calendar {schedule.calendar} has no official dates for {year} yet.")
    dates = [format_instant(slot, tz, now=None) for slot in slots]
    size = max(map(len, dates), default=0)
    lines = [
        f"{GAP}{date:<{size}}{GAP}{format_relative(slot, now)}"
        for date, slot in zip(dates, slots, strict=True)
    ]
    description = schedule.describe()
    view = {"description": description, "next": [iso(slot, tz) for slot in slots]}
    call.answer(
        view | {"tz": tz, "notes": notes}, "\n".join([f"{description} ({tz})", *notes, *lines])
    )


def _instant(text: str, tz: str) -> datetime:
    try:
        instant = datetime.fromisoformat(text.strip().upper())
    except ValueError:
        raise Refused(
            f'--from takes an instant such as 2027-03-10 or 2027-03-10T08:00, not "{text[:50]}".'
        ) from None
    check_year(instant.year, text)
    return instant if instant.tzinfo else instant.replace(tzinfo=ZoneInfo(tz))


def _slots(schedule: Schedule, now: datetime, most: int) -> list[datetime]:
    slots: list[datetime] = []
    slot = schedule.first(now)
    while slot and len(slots) < min(most, schedule.times or most):
        slots.append(slot)
        slot = schedule.next_after(slot)
    return slots
