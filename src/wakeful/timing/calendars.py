"""Working days and holidays, from the holidays library."""

import re
from datetime import date, timedelta
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from msgspec import Struct

from wakeful.language import ENGLISH, N_, _, language
from wakeful.timing.lunar import SOLAR_TERMS, solar_term
from wakeful.timing.text import refusal

if TYPE_CHECKING:
    from holidays import HolidayBase

RECENT = range(2024, 2027)
"""A country that moved working days in each of these years is taken to do so every year."""


class Holiday(Struct, frozen=True, array_like=True):
    """A solar term, or a holiday by the library's name for it. This is a stored format."""

    calendar: str
    name: str

    def days(self, year: int) -> list[date]:
        """Only the first day, of one that lasts for several."""
        if self.name in SOLAR_TERMS:
            return [solar_term(self.name, year)]
        days = _named(self.calendar, year).get(name_key(self.name), ("", []))[1]
        return [day for day in days if day - timedelta(days=1) not in days]


EASTER = Holiday("US", N_("Easter Sunday"))
GOOD_FRIDAY = Holiday("DE", N_("Good Friday"))
EASTER_MONDAY = Holiday("DE", N_("Easter Monday"))
QINGMING = Holiday("CN", N_("Tomb-Sweeping Day"))
SHARED_HOLIDAYS = (EASTER, GOOD_FRIDAY, EASTER_MONDAY, QINGMING)
"""Many countries keep these on the same days, so descriptions name no calendar."""


@lru_cache(maxsize=64)
def check_calendar(code: str) -> str:
    """The calendar's code as it is stored: a country (CN), or a country and region (DE-BY)."""
    import holidays

    country, _dash, region = code.strip().replace("_", "-").partition("-")
    codes = holidays.registry.EntityLoader.get_country_codes()
    if country.upper() not in set(codes):
        problem = _(
            "There is no calendar {text}. Use a country's code, such as CN or US, "
            "or a country and region, such as DE-BY."
        )
        raise refusal(problem, code)
    national = holidays.country_holidays(country.upper())
    if not region:
        return national.country
    for known in national.subdivisions:
        if known.lower() == region.lower():
            return f"{national.country}-{known}"
    problem = _("{country} has no region {text}. Its regions: {regions}.")
    regions = ", ".join(national.subdivisions) or _("none")
    raise refusal(problem, region, country=national.country, regions=regions)


@lru_cache(maxsize=256)
def _holidays(calendar: str, year: int, spoken: str = "en_US") -> "HolidayBase":
    import holidays

    country, _dash, region = calendar.partition("-")
    # A day that is worked in late December can make up for a holiday of the next year.
    return holidays.country_holidays(
        country, subdiv=region or None, years=(year, year + 1), expand=False, language=spoken
    )


def name_key(name: str) -> str:
    """The same for the spellings of one name, so that a stored one outlasts a change of style."""
    return re.sub(r"\(.*?\)|\W", "", name.lower()).replace("labour", "labor").removesuffix("day")


@lru_cache(maxsize=256)
def _named(calendar: str, year: int) -> dict[str, tuple[str, list[date]]]:
    """Each holiday's name and own days, whether or not people have them off."""
    import holidays

    country, _dash, region = calendar.partition("-")
    known = holidays.country_holidays(
        country,
        subdiv=region or None,
        years=year,
        observed=False,
        language="en_US",
        categories=_holidays(calendar, year).supported_categories,
    )
    named: dict[str, tuple[str, list[date]]] = {}
    for day in sorted(known):
        for name in known.get_list(day):
            named.setdefault(name_key(name), (re.sub(r" ?\(.*?\)", "", name), []))[1].append(day)
    return named


def holiday_names(calendar: str, year: int) -> list[str]:
    return [name for name, _days in _named(calendar, year).values()]


def find_holiday(calendar: str, name: str, year: int) -> Holiday | None:
    found = _named(calendar, year).get(name_key(name))
    return Holiday(calendar, found[0]) if found else None


def is_estimated(holiday: Holiday, year: int) -> bool:
    """Such as one that waits for the new moon to be seen."""
    known = _holidays(holiday.calendar, year)
    return any("estimated" in known.get(day, "") for day in holiday.days(year))


def day_off(calendar: str, day: date) -> str | None:
    """The name of the holiday on this day, for the reader. An ordinary weekend has none."""
    offered = _holidays(calendar, day.year).supported_languages
    own = (each for each in offered if language() != ENGLISH and each.startswith(language()))
    name: str | None = _holidays(calendar, day.year, next(own, "en_US")).get(day)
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
