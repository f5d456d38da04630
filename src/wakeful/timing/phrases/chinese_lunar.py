"""Lunar dates as Chinese writes them: 农历三月初八, 腊月廿三, 初一和十五."""

import re

from wakeful.timing.phrases.reading import Facts, on_lunar_date
from wakeful.timing.text import with_digits

LUNAR_MARK = "农历|阴历|旧历"
_UNIT = "[一二三四五六七八九]"
_MONTH = rf"闰?(?:[正元冬腊]|十[一二]?|{_UNIT}|\d\d?)月"
_DAY = (
    rf"(?:(?:初(?:十|{_UNIT})|廿{_UNIT}?|卅|[二三]?十{_UNIT}?|{_UNIT})(?![点时个])"
    r"|初?\d\d?(?![\d点时:个]))[号日]?|最后[一1]天"
)
# In 初一,十八点 the 十 belongs to the hour.
_MORE_DAYS = (
    rf"(?:以及|[,和及与跟到至~-]|(?<=初一)(?=十五))(?:{_DAY})(?![一二三四五六七八九十]+[点时])"
)
# Only the lunar calendar has these words. 月初一号 is the start of a solar month.
_TELLING = rf"闰|[正冬腊]月|大年|(?:{_MONTH})?(?:十五[,和]?)?(?:初(?:十|{_UNIT})(?![号日])|廿)"
LUNAR_DATE = (
    rf"(?:(?:{LUNAR_MARK})的?|(?={_TELLING}))"
    rf"(?:{_MONTH}的?|大年)?(?:{_DAY})(?:{_MORE_DAYS})*"
)
_WORDS = {"正": "一", "元": "一", "冬": "十一", "腊": "十二", "廿": "二十", "卅": "三十"}


def lunar_facts(text: str) -> Facts:
    """The facts of text that matches `LUNAR_DATE`."""
    plain = re.sub("(?<=初一)十五", ",十五", re.sub("最后[一1]天", "30", text))
    plain = with_digits(plain.translate(str.maketrans(_WORDS)))
    named, _mark, rest = plain.rpartition("月")
    days: list[int] = []
    for to, number in re.findall(r"([到至~-])?初?(\d+)", rest):
        days += range(days[-1], int(number) + 1) or [0] if to else [int(number)]
    month = None
    if named:
        month = int(re.sub(r"\D", "", named)) * (-1 if "闰" in named else 1)
    elif "年" in rest:
        # The New Year season runs from the end of one year into the next.
        month = 12 if days[0] > 20 else 1
    return on_lunar_date(text, month, days)
