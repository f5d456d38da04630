"""The Chinese lunar calendar, from the lunar-python library."""

from datetime import date
from functools import lru_cache
from typing import NamedTuple

LONG_MONTH = 30
_JULIAN_DAY_OF_ORDINAL_ZERO = 1721425
_SOLAR_TERMS = (
    "Xiaohan Dahan Lichun Yushui Jingzhe Chunfen Qingming Guyu Lixia Xiaoman Mangzhong Xiazhi "
    "Xiaoshu Dashu Liqiu Chushu Bailu Qiufen Hanlu Shuangjiang Lidong Xiaoxue Daxue Dongzhi"
)
SOLAR_TERMS = _SOLAR_TERMS.split()
"""From January on. Jobs store these names."""


class LunarDate(NamedTuple):
    year: int
    month: int
    """Negative in a leap month."""
    day: int
    is_last: bool

    def is_on(self, months: tuple[int, ...], days: tuple[int, ...]) -> bool:
        """The last day of a short month stands in for its 30th."""
        on_day = self.day in days or (self.is_last and LONG_MONTH in days)
        return on_day and (not months or self.month in months)


def lunar_date(day: date) -> LunarDate:
    number = day.toordinal()
    first, length, year, month = next(each for each in _months(day.year) if each[0] <= number)
    return LunarDate(year, month, number - first + 1, number - first + 1 == length)


@lru_cache(maxsize=128)
def solar_term(name: str, year: int) -> date:
    """Its date in China."""
    from lunar_python import LunarYear

    # The library's list opens with two terms of the December before, and its days start at noon.
    instant = LunarYear.fromYear(year).getJieQiJulianDays()[SOLAR_TERMS.index(name) + 2]
    return date.fromordinal(int(instant + 0.5) - _JULIAN_DAY_OF_ORDINAL_ZERO)


@lru_cache(maxsize=128)
def _months(year: int) -> list[tuple[int, int, int, int]]:
    """The months that touch a solar year, latest first."""
    from lunar_python import LunarYear

    return [
        (
            int(month.getFirstJulianDay()) - _JULIAN_DAY_OF_ORDINAL_ZERO,
            month.getDayCount(),
            month.getYear(),
            month.getMonth(),
        )
        for month in reversed(LunarYear.fromYear(year).getMonths())
    ]
