"""Brings Chinese wordings to those that the grammar reads, and refuses those with two dates."""

import re

from wakeful.timing.phrases.chinese_lunar import LUNAR_MARK
from wakeful.timing.phrases.reading import refuse_ambiguous

SOLAR_MARK = "公历|阳历|新历"
_NUMERAL = "[一二三四五六七八九十]"
_REWRITES = (
    (r"(?<!\d) | (?!\d)", ""),
    (rf"({LUNAR_MARK})的?(\d{{4}}年|[今明每]年|每个?月)的?", r"\2\1"),
    (rf"(^|[今明每]年)年(?=三十|初{_NUMERAL}(?![号日]))", r"\1大年"),
    # The 夜 in these names also says which 12 o'clock is meant.
    (rf"(除夕|平安|跨年|万圣)夜的?(?=[\d零两]|{_NUMERAL})", r"\1夜晚上"),
)
_TWO_DATES = (
    ("(?<!方)小年(?!夜)", "腊月廿三", "腊月廿四"),
    ("圣诞夜(?:的?晚上)?", "平安夜晚上", "圣诞节晚上"),
)
_FESTIVAL_DATE = (
    rf"(?<!{_NUMERAL})(?:([二三五七九])月\1(?!十)|[七八]月十五)(?![号日分点时]|{_NUMERAL}+[号日])"
    r"|(?:(?<=每月)|(?<=每个月))十五(?![号日,和及与跟到至~-])"
)


def respell(text: str) -> str:
    for pattern, replacement in _REWRITES:
        text = re.sub(pattern, replacement, text)
    for pattern, *meanings in _TWO_DATES:
        if found := re.search(pattern, text):
            refuse_ambiguous(text, found.span(), *meanings)
    return re.sub(r"\(须是(.+?)\)", lambda only: f"须是{only[1].replace('或', ',')}", text)


def check_which_calendar(text: str) -> None:
    """Refuses a date such as 八月十五, which without 号 is often the name of a lunar festival."""
    found = re.search(_FESTIVAL_DATE, text)
    if found and not re.search(f"{LUNAR_MARK}|{SOLAR_MARK}|闰|初", text):
        refuse_ambiguous(text, found.span(), f"农历{found[0]}", f"{found[0]}号")
