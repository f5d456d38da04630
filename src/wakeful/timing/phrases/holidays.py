"""Holidays by name: those that have one date everywhere, and those that a calendar must date."""

import re
from dataclasses import replace
from datetime import date

from wakeful.errors import Refused
from wakeful.language import _
from wakeful.timing.calendars import (
    EASTER,
    EASTER_MONDAY,
    GOOD_FRIDAY,
    QINGMING,
    Holiday,
    find_holiday,
    name_key,
)
from wakeful.timing.days import Days
from wakeful.timing.lunar import SOLAR_TERMS
from wakeful.timing.phrases.reading import Place, Reading
from wakeful.timing.text import quote


def _solar(month: int, day: int) -> Days:
    return Days((month,), (day,))


def _lunar(month: int, day: int) -> Days:
    return Days((month,), (day,), lunar=True)


_TERMS = (
    "小寒 大寒 立春 雨水 惊蛰 春分 清明 谷雨 立夏 小满 芒种 夏至 "
    "小暑 大暑 立秋 处暑 白露 秋分 寒露 霜降 立冬 小雪 大雪 冬至"
)
# The first spelling is the name that calendars use. The library lists only days off, and many of
# these are nobody's.
_EVERYWHERE = {
    "new year's day|new year|new year's|new year day|yuandan|元旦|元旦节": _solar(1, 1),
    "valentine's day|valentine's|情人节": _solar(2, 14),
    "international women's day|妇女节|三八节|三八妇女节": _solar(3, 8),
    "saint patrick's day|st patrick's day|st. patrick's day": _solar(3, 17),
    "april fools' day|april fool's day|april fools|愚人节": _solar(4, 1),
    "earth day|地球日": _solar(4, 22),
    "international workers' day|五一|五一节|五一劳动节": _solar(5, 1),
    "international children's day|六一|六一儿童节": _solar(6, 1),
    "juneteenth": _solar(6, 19),
    "halloween|万圣夜|万圣节": _solar(10, 31),
    "singles' day|双十一|双11|光棍节": _solar(11, 11),
    "双十二|双12": _solar(12, 12),
    "christmas eve|xmas eve|平安夜": _solar(12, 24),
    "christmas day|christmas|xmas|圣诞节|圣诞": _solar(12, 25),
    "boxing day": _solar(12, 26),
    "new year's eve|new year eve|跨年夜": _solar(12, 31),
    "chinese new year|lunar new year|spring festival|春节|农历新年": _lunar(1, 1),
    "lantern festival|元宵节|元宵": _lunar(1, 15),
    "龙抬头": _lunar(2, 2),
    "dragon boat festival|端午节|端午": _lunar(5, 5),
    "qixi festival|qixi|七夕|七夕节": _lunar(7, 7),
    "ghost festival|中元节|七月半": _lunar(7, 15),
    "mid-autumn festival|mid autumn festival|中秋节|中秋": _lunar(8, 15),
    "double ninth festival|重阳节|重阳": _lunar(9, 9),
    "laba festival|腊八节|腊八": _lunar(12, 8),
    "北方小年": _lunar(12, 23),
    "南方小年": _lunar(12, 24),
    "chinese new year's eve|lunar new year's eve|除夕|除夕夜": _lunar(12, 30),
    "tomb-sweeping day|qingming|qingming festival|清明节|清明": Days(holiday=QINGMING),
    "easter sunday|easter|easter day|复活节": Days(holiday=EASTER),
    "good friday|耶稣受难日": Days(holiday=GOOD_FRIDAY),
    "easter monday|复活节星期一": Days(holiday=EASTER_MONDAY),
    **{
        f"{name.lower()}|{chinese}|{chinese}节": Days(holiday=Holiday("CN", name))
        for name, chinese in zip(SOLAR_TERMS, _TERMS.split(), strict=True)
        if name != "Qingming"
    },
}
_BY_COUNTRY = {
    # With each, the day that its Chinese name means in China.
    "national day|国庆节|国庆": _solar(10, 1),
    "labor day|labour day|劳动节": _solar(5, 1),
    "arbor day|植树节": _solar(3, 12),
    "youth day|青年节|五四青年节": _solar(5, 4),
    "children's day|儿童节": _solar(6, 1),
    "army day|建军节": _solar(8, 1),
    "teachers' day|teacher's day|教师节": _solar(9, 10),
    "mother's day|母亲节": Days((5,), nth=((2, 6),)),
    "father's day|父亲节": Days((6,), nth=((3, 6),)),
    "thanksgiving day|thanksgiving|thanks giving day|感恩节": Days((11,), nth=((4, 3),)),
    "martin luther king jr. day|martin luther king day|mlk day": None,
    "washington's birthday|presidents' day|president's day": None,
    **dict.fromkeys(("independence day", "memorial day", "veterans day", "may day", "diwali")),
    **dict.fromkeys(("eid al-fitr|eid al fitr", "eid al-adha|eid al adha", "islamic new year")),
}
_SPELLINGS = {
    name_key(name): names for names in (*_EVERYWHERE, *_BY_COUNTRY) for name in names.split("|")
}
_NAMES = [name for names in (*_EVERYWHERE, *_BY_COUNTRY) for name in names.split("|")]
CALENDAR = r"\(([a-z]{2}(?:-[a-z\d]+)?)\)"
"""A calendar's code in brackets, as descriptions have it."""


def any_of(names: list[str]) -> str:
    """A pattern for the longest of these names. Apostrophes may be left out."""
    return "|".join(map(re.escape, sorted(names, key=len, reverse=True))).replace("'", "'?")


ENGLISH_HOLIDAY = any_of([name for name in _NAMES if name.isascii()])
CHINESE_HOLIDAY = any_of([name for name in _NAMES if not name.isascii()])


def with_holiday_dated(reading: Reading, place: Place) -> Reading:
    """The reading with the days of the holiday that it names in place of the name."""
    if not reading.holiday_name:
        return reading
    if reading.stated() & {"months", "monthdays", "nth", "nearest", "lunar"}:
        reading.refuse(_("{phrase} names both a holiday and a date. Leave one out."))
    days = _days_of(reading, reading.holiday_name, reading.country or place.country, place.today)
    facts = {name: getattr(days, name) for name in ("months", "monthdays", "nth", "lunar")}
    return replace(reading, holiday_name=None, country=None, holiday=days.holiday, **facts)


def _days_of(reading: Reading, name: str, country: str | None, today: date) -> Days:
    names = _SPELLINGS.get(name_key(name), name)
    usual = _EVERYWHERE.get(names)
    if country == "CN" and (known := usual or (not name.isascii() and _BY_COUNTRY.get(names))):
        return known
    own = find_holiday(country, names.split("|")[0], today.year) if country else None
    if usual and not (country and _is_another_day(usual, own, country, today.year)):
        return usual
    if own:
        return Days(holiday=own)
    if country:
        problem = _("The calendar {calendar} has no holiday {name}. Write its date instead.")
        reading.refuse(problem, calendar=country, name=quote(name))
    problem = _(
        "The date of {name} depends on the country. "
        "Add --calendar with the country's code, such as CN or US."
    )
    raise Refused(problem.format(name=quote(name)))


def _is_another_day(usual: Days, own: Holiday | None, country: str, year: int) -> bool:
    """Such as Christmas and Easter where the church is Orthodox."""
    if not own and usual.holiday in (EASTER, GOOD_FRIDAY):
        usual, own = Days(holiday=EASTER_MONDAY), find_holiday(country, EASTER_MONDAY.name, year)
    # The two Easters fall together in some years, but not in three running.
    days = [day for later in range(3) for day in own.days(year + later)] if own else []
    return not all(usual.includes(day, None) for day in days)
