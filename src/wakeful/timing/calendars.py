"""Working days and holidays, from the holidays library."""

from datetime import date
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from wakeful.errors import Refused
from wakeful.timing.text import quote

if TYPE_CHECKING:
    from holidays import HolidayBase

RECENT = range(2024, 2027)
"""A country that moved working days in each of these years is taken to do so every year."""


@lru_cache(maxsize=64)
def check_calendar(code: str) -> str:
    """The calendar's code as it is stored: a country (CN), or a country and region (DE-BY)."""
    import holidays

    country, _, region = code.strip().replace("_", "-").partition("-")
    codes = holidays.registry.EntityLoader.get_country_codes()
    if country.upper() not in set(codes):
        raise Refused(
            f"There is no calendar {quote(code)}. Use a country's code, such as CN or US, "
            "or a country and region, such as DE-BY."
        )
    national = holidays.country_holidays(country.upper())
    if not region:
        return national.country
    for known in national.subdivisions:
        if known.lower() == region.lower():
            return f"{national.country}-{known}"
    regions = ", ".join(national.subdivisions) or "none"
    raise Refused(f"{national.country} has no region {quote(region)}. Its regions: {regions}.")


@lru_cache(maxsize=256)
def _holidays(calendar: str, year: int) -> "HolidayBase":
    import holidays

    country, _, region = calendar.partition("-")
    # A day that is worked in late December can make up for a holiday of the next year.
    return holidays.country_holidays(
        country, subdiv=region or None, years=(year, year + 1), expand=False, language="en_US"
    )


def day_off(calendar: str, day: date) -> str | None:
    """The name of the holiday on this day. An ordinary weekend has none."""
    name: str | None = _holidays(calendar, day.year).get(day)
    return name


def is_workday(calendar: str | None, day: date) -> bool:
    """Whether people work on this day. With no calendar they work Monday to Friday."""
    if calendar is None:
        return day.weekday() < 5
    return _holidays(calendar, day.year).is_working_day(day)


@cache
def is_charted(calendar: str, year: int) -> bool:
    """Whether the library has the official days off for this year, not only a projection."""
    known = _holidays(calendar, year)
    if not known.start_year <= year <= known.end_year:
        return False
    if any(day.year == year and "estimated" in name for day, name in known.items()):
        return False
    if all(_moves_days(calendar, recent) for recent in RECENT):
        return year in getattr(known, "special_public_holidays", ()) or _moves_days(calendar, year)
    return True


def _moves_days(calendar: str, year: int) -> bool:
    return any(day.year == year for day in _holidays(calendar, year).weekend_workdays)
