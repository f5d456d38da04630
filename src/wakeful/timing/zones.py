"""Time zones by name, and the arithmetic of clock changes."""

import os
import time
import warnings
from datetime import UTC, date, datetime, timedelta
from functools import cache
from importlib import import_module
from pathlib import Path
from zoneinfo import ZoneInfo

from wakeful.errors import Refused
from wakeful.language import _, pgettext
from wakeful.timing.text import refusal

MINUTE, HOUR, DAY, WEEK = 60, 3600, 86400, 604800
TICK = timedelta(microseconds=1)

NICKNAMES = {
    "Asia/Shanghai": "beijing china cst 北京 中国 上海",
    "Asia/Hong_Kong": "hkt 香港",
    "Asia/Taipei": "台北 台湾",
    "Asia/Tokyo": "japan jst 东京 日本",
    "Asia/Singapore": "sgt 新加坡",
    "Asia/Kolkata": "india ist delhi mumbai",
    "Europe/London": "uk bst 伦敦",
    "Europe/Paris": "cet cest 巴黎",
    "America/New_York": "eastern et est edt 纽约 美东",
    "America/Chicago": "central ct cst cdt",
    "America/Denver": "mountain mt mst mdt",
    "America/Los_Angeles": "pacific pt pst pdt 洛杉矶 美西",
}


@cache
def zone_of(tz: str) -> ZoneInfo:
    """`ZoneInfo` alone keeps eight zones, and reads any other from disk at each use."""
    return ZoneInfo(tz)


@cache
def zone_names() -> dict[str, str]:
    """Every IANA name by its lower case. `zoneinfo.available_timezones` would open 600 files."""
    names = Path(import_module("tzdata").__path__[0], "zones").read_text(encoding="ascii").split()
    return {name.lower(): name for name in names}


def zones_called(place: str) -> list[str]:
    """The zones that a city or a nickname may stand for."""
    known = [zone for zone, nicknames in NICKNAMES.items() if place in nicknames.split()]
    city = "/" + place.replace(" ", "_")
    return known or [name for key, name in zone_names().items() if key.endswith(city)]


def check_zone(name: str) -> str:
    """The IANA name, spelled as the database spells it."""
    names, wanted = zone_names(), name.strip().lower()
    if wanted in names:
        return names[wanted]
    from difflib import get_close_matches

    if wanted.startswith(("utc", "gmt", "+", "-")):
        # The nearest spelling, Etc/GMT+8, means eight hours *behind* UTC.
        raise refusal(_("{text} is an offset. Name the zone, such as Asia/Shanghai."), name)
    near = zones_called(wanted.rpartition("/")[2])
    near = near or [names[key] for key in get_close_matches(wanted[:60], names, 1, 0.7)]
    if near:
        problem = _("{text} is not a time zone. Did you mean {zones}?")
        raise refusal(problem, name, zones=pgettext("list", " or ").join(near))
    raise refusal(_("{text} is not a time zone. Use a name like Asia/Shanghai."), name)


def local_zone() -> str:
    """The zone that this computer is set to."""
    import tzlocal

    try:
        with warnings.catch_warnings(action="ignore"):
            name = tzlocal.get_localzone_name()
    except (LookupError, ValueError):
        name = None
    name = zone_names().get((name or "").lower())
    # tzlocal passes over a TZ that is a rule, such as CST-8, and reports the system's zone.
    if name and (name in os.environ.get("TZ", name) or _keeps_this_clock(ZoneInfo(name))):
        return name
    if time.timezone == time.altzone == 0:
        return "UTC"
    raise Refused(
        _(
            "This computer's time zone has no IANA name. Set one, such as "
            "WAKEFUL_TZ=Asia/Shanghai, "
            'or tz = "Asia/Shanghai" in config.toml.'
        )
    )


def _keeps_this_clock(zone: ZoneInfo) -> bool:
    seasons = (datetime(2026, month, 1, tzinfo=UTC) for month in (1, 7))
    return all(at.astimezone().utcoffset() == at.astimezone(zone).utcoffset() for at in seasons)


def seconds_of_day(local: datetime) -> int:
    return local.hour * HOUR + local.minute * MINUTE + local.second


def readings(day: date, seconds: int, zone: ZoneInfo) -> list[datetime]:
    """The instants at which the clock shows this: none if it is skipped, two if it repeats."""
    first, second = _by_both_offsets(day, seconds, zone)
    if first == second:
        return [first]
    return [first, second] if first < second else []


def fixed_time(day: date, seconds: int, zone: ZoneInfo) -> datetime:
    """When a fixed local time runs: at its first reading, or as the gap that skips it ends."""
    first, second = _by_both_offsets(day, seconds, zone)
    return first if first <= second else steady_until(second, first, zone)


def _by_both_offsets(day: date, seconds: int, zone: ZoneInfo) -> tuple[datetime, datetime]:
    local = datetime(day.year, day.month, day.day, tzinfo=zone) + timedelta(seconds=seconds)
    return local.astimezone(UTC), local.replace(fold=1).astimezone(UTC)


def steady_until(start: datetime, end: datetime, zone: ZoneInfo) -> datetime:
    """`end`, or the clock change before it. The two are at most about a day apart."""
    offset = start.astimezone(zone).utcoffset()
    if end.astimezone(zone).utcoffset() == offset:
        return end
    before, after = int(start.timestamp()), int(end.timestamp())
    while after - before > 1:
        middle = (before + after) // 2
        if datetime.fromtimestamp(middle, zone).utcoffset() == offset:
            before = middle
        else:
            after = middle
    return datetime.fromtimestamp(after, UTC)


def run_on_to(seconds: int, instant: datetime, zone: ZoneInfo) -> datetime:
    """When the clock next shows this time of day, or changes, whichever comes first."""
    ahead = (seconds - seconds_of_day(instant.astimezone(zone))) % DAY or DAY
    start = instant.astimezone(UTC).replace(microsecond=0)
    return steady_until(start, start + timedelta(seconds=ahead), zone)
