"""Instants and durations in words. The names are spelled out so that no locale changes them."""

from collections.abc import Iterable
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from wakeful.timing.zones import DAY, HOUR, MINUTE, seconds_of_day, zone_of

WEEKDAY_NAMES = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
MONTH_NAMES = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
_UNITS = {"day": DAY, "hour": HOUR, "minute": MINUTE, "second": 1}


def counted(number: int, unit: str) -> str:
    return f"{number} {unit}" if number == 1 else f"{number} {unit}s"


def listed(words: Iterable[str]) -> str:
    *others, last = words
    return f"{', '.join(others)} and {last}" if others else last


def format_time(seconds: int) -> str:
    """A time of day, with its seconds only when there are some."""
    text = f"{seconds // HOUR:02}:{seconds % HOUR // MINUTE:02}"
    return f"{text}:{seconds % MINUTE:02}" if seconds % MINUTE else text


def format_date(day: date, *, year: bool = True) -> str:
    text = f"{WEEKDAY_NAMES[day.weekday()][:3]} {day.day} {MONTH_NAMES[day.month - 1][:3]}"
    return f"{text} {day.year}" if year else text


def zone_to_show(tz: str) -> ZoneInfo:
    """UTC stands in for a stored zone that this computer no longer has."""
    try:
        return zone_of(tz)
    except ZoneInfoNotFoundError:
        return zone_of("UTC")


def format_instant(instant: datetime, tz: str, *, now: datetime | None) -> str:
    """Such as "Mon 4 Jan 18:00". The year is left out when it is the year of `now`."""
    zone = zone_to_show(tz)
    local = instant.astimezone(zone)
    other_year = now is None or now.astimezone(zone).year != local.year
    text = f"{format_date(local, year=other_year)} {format_time(seconds_of_day(local))}"
    return text if zone.key == tz else f"{text} {zone.key}"


def format_duration(duration: timedelta) -> str:
    """Such as "1 hour 30 minutes", exact to the second."""
    total = abs(duration.total_seconds())
    if 0 < round(total, 3) < 1:
        return f"{round(total, 3):g} seconds"
    left, parts = round(total), []
    for unit, size in _UNITS.items():
        number, left = divmod(left, size)
        if number:
            parts.append(counted(number, unit))
    return " ".join(parts) or "0 seconds"


def format_relative(instant: datetime, now: datetime) -> str:
    """Such as "in 2 days" or "5 minutes ago", rounded to one unit."""
    ahead = (instant.astimezone(UTC) - now.astimezone(UTC)).total_seconds()
    # "In 1 day" would be far off for 35 hours, and "in 1 hour" for 89 minutes.
    for unit, below in (("second", 60), ("minute", 120), ("hour", 48), ("day", float("inf"))):
        number = round(abs(ahead) / _UNITS[unit])
        if number < below:
            break
    if number == 0:
        return "now"
    amount = "1 hour" if (number, unit) == (60, "minute") else counted(number, unit)
    return f"in {amount}" if ahead > 0 else f"{amount} ago"
