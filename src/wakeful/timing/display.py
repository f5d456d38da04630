"""Instants, durations and lists in the reader's language, whatever the computer's locale is."""

from collections.abc import Iterable
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from wakeful.language import N_, _, ngettext, pgettext
from wakeful.timing.zones import DAY, HOUR, MINUTE, seconds_of_day, zone_of

WEEKDAY_NAMES = (
    *(N_("Monday"), N_("Tuesday"), N_("Wednesday"), N_("Thursday")),
    *(N_("Friday"), N_("Saturday"), N_("Sunday")),
)
MONTH_NAMES = (
    *(N_("January"), N_("February"), N_("March"), N_("April"), N_("May"), N_("June")),
    *(N_("July"), N_("August"), N_("September"), N_("October"), N_("November"), N_("December")),
)
_SHORT_WEEKDAYS = (N_("Mon"), N_("Tue"), N_("Wed"), N_("Thu"), N_("Fri"), N_("Sat"), N_("Sun"))
_SHORT_MONTHS = (
    *(N_("Jan"), N_("Feb"), N_("Mar"), N_("Apr"), N_("May"), N_("Jun")),
    *(N_("Jul"), N_("Aug"), N_("Sep"), N_("Oct"), N_("Nov"), N_("Dec")),
)


def listed(words: Iterable[str]) -> str:
    """Such as "a, b and c"."""
    return _joined(words, pgettext("list", "{others} and {last}"))


def alternatives(words: Iterable[str]) -> str:
    """Such as "a, b or c"."""
    return _joined(words, pgettext("list", "{others} or {last}"))


def _joined(words: Iterable[str], form: str) -> str:
    *others, last = words
    return form.format(others=pgettext("list", ", ").join(others), last=last) if others else last


def format_time(seconds: int) -> str:
    """A time of day, with its seconds only when there are some."""
    text = f"{seconds // HOUR:02}:{seconds % HOUR // MINUTE:02}"
    return f"{text}:{seconds % MINUTE:02}" if seconds % MINUTE else text


def format_date(day: date, *, year: bool = True) -> str:
    """Such as "Mon 4 Jan 2027"."""
    form = _("{weekday} {day} {month} {year}") if year else _("{weekday} {day} {month}")
    weekday, month = _(_SHORT_WEEKDAYS[day.weekday()]), _(_SHORT_MONTHS[day.month - 1])
    return form.format(weekday=weekday, day=day.day, month=month, year=day.year)


def format_long_date(day: date) -> str:
    """Such as "Monday 4 January"."""
    weekday, month = _(WEEKDAY_NAMES[day.weekday()]), _(MONTH_NAMES[day.month - 1])
    return _("{weekday} {day} {month}").format(weekday=weekday, day=day.day, month=month)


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
        return _("{fraction} seconds").format(fraction=f"{round(total, 3):g}")
    left, parts = round(total), []
    for unit in (DAY, HOUR, MINUTE, 1):
        count, left = divmod(left, unit)
        if count:
            parts.append(_amount(count, unit))
    return " ".join(parts) or _amount(0, 1)


def format_relative(instant: datetime, now: datetime) -> str:
    """Such as "in 2 days" or "5 minutes ago", rounded to one unit."""
    ahead = (instant.astimezone(UTC) - now.astimezone(UTC)).total_seconds()
    # "In 1 day" would be far off for 35 hours, and "in 1 hour" for 89 minutes.
    for unit, below in ((1, 60), (MINUTE, 120), (HOUR, 48), (DAY, float("inf"))):
        count = round(abs(ahead) / unit)
        if count < below:
            break
    if count == 0:
        return pgettext("relative time", "now")
    amount = _amount(1, HOUR) if (count, unit) == (60, MINUTE) else _amount(count, unit)
    return (_("in {amount}") if ahead > 0 else _("{amount} ago")).format(amount=amount)


def _amount(count: int, unit: int) -> str:
    if unit == DAY:
        form = ngettext("{count} day", "{count} days", count)
    elif unit == HOUR:
        form = ngettext("{count} hour", "{count} hours", count)
    elif unit == MINUTE:
        form = ngettext("{count} minute", "{count} minutes", count)
    else:
        form = ngettext("{count} second", "{count} seconds", count)
    return form.format(count=count)
