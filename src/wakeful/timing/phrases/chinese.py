"""The Chinese grammar. Traditional characters have been simplified before it runs."""

import re

from wakeful.language import _
from wakeful.timing.calendars import check_calendar
from wakeful.timing.days import ANY_WEEKDAY, WORKDAY, check_year
from wakeful.timing.durations import SPAN, plain_amounts, read_span
from wakeful.timing.hours import Hours
from wakeful.timing.phrases.chinese_lunar import LUNAR_DATE, lunar_facts
from wakeful.timing.phrases.chinese_spelling import SOLAR_MARK, respell
from wakeful.timing.phrases.holidays import CALENDAR, CHINESE_HOLIDAY
from wakeful.timing.phrases.reading import (
    WEEKEND,
    Clock,
    Facts,
    Grammar,
    Part,
    Reading,
    around,
    on_date,
    ordered,
    refuse_ambiguous,
    shifted,
)
from wakeful.timing.zones import HOUR, MINUTE

Match = re.Match[str]

_GRAMMAR = Grammar(
    boundary=r"(?!(?<=\d)[\d:])",
    examples=("5分钟后", "明天早上8点", "工作日18:00"),
)
clause, words = _GRAMMAR.clause, _GRAMMAR.words

WEEK = "(?:周|星期|礼拜)"
AND = "(?:以及|[,和及与跟])"
TO = "[到至~-]"
EVERY = "(?:每1?个?逢?|逢)"
_DAY = r"(?:[一二三四五六日天](?!次(?!日))|[1-7](?![\d点时:次]))"
# In 周一三五七点 and 周一二十点 the hour starts where the weekdays stop.
_MORE_DAYS = rf"(?!(?<=\D)\d)(?:{TO}|{AND})?(?:每?{WEEK}{_DAY}|(?!二十){_DAY}(?![点时:]))"
WEEKDAYS = rf"{WEEK}{_DAY}(?:{_MORE_DAYS})*"
_HOLIDAY = rf"(?<![零一二三四五六七八九十])(?:{CHINESE_HOLIDAY})(?![点时分秒个天号])"


def read(text: str) -> Reading:
    # Names keep their numerals, or 周三十点 (Wednesday at ten) would hold a thirty.
    pieces = re.split(f"({_HOLIDAY}|{WEEKDAYS}|{LUNAR_DATE})", respell(text))
    pieces[::2] = map(plain_amounts, pieces[::2])
    return _GRAMMAR.read(re.sub(rf"早晚各?({CLOCK})", r"早\1和晚\1", "".join(pieces)))


# Times of day

_PART_WORDS: dict[Part, str] = {
    "dawn": "凌晨",
    "morning": "早上 早晨 清晨 上午 1早 早",
    "noon": "中午 正午",
    "afternoon": "下午 午后",
    "evening": "傍晚",
    "night": "晚上 晚间 夜晚 晚",
    "late": "夜里 夜间 深夜 半夜 夜",
    "midnight": "午夜",
    "next day": "次日",
}
_PARTS = {word: part for part, names in _PART_WORDS.items() for word in names.split()}
PART = "|".join(sorted(_PARTS, key=len, reverse=True))
_MINUTES = r"半|[13]刻|过?[0-5]?\d分(?:[0-5]?\d秒)?|[0-5]\d(?![\d点时:])"
_SHORT = r"差(?:1刻|[1-5]?\d分)"
CLOCK = (
    rf"(?:{PART})?(?:{_SHORT})?\d\d?"
    rf"(?::[0-5]\d(?::[0-5]\d)?分?|(?:点钟?|时)(?:{_MINUTES}|{_SHORT})?|(?=[ap]m))(?:整|[ap]m)?"
)
_CLOCK = re.compile(rf"{CLOCK}|(?:{PART})?\d\d?")


def _clocks(match: Match) -> tuple[Clock, ...]:
    return tuple(map(_clock, _CLOCK.finditer(match.string, *match.span())))


def _clock(match: Match) -> Clock:
    text = re.sub("([13])刻", lambda quarters: f"{15 * int(quarters[1])}分", match[0])
    text = re.sub("(?<=[点时钟])半", "30分", text)
    named = re.match(PART, text)
    part = _PARTS[named[0]] if named else None
    if text.endswith(("am", "pm")):
        if part:
            Reading(match[0]).refuse(_("{phrase} gives the part of the day twice. Leave one out."))
        part = "am" if text.endswith("am") else "pm"
    short = sum(map(int, re.findall(r"差(\d+)", text)))
    numbers = re.findall(r"\d+", re.sub(rf"^(?:{PART})|差\d+", "", text))
    hour, minute, second, *_rest = *numbers, "0", "0"
    return Clock(hour, (int(minute) - short) * MINUTE + int(second), part, match.span())


@clause(rf"{CLOCK}(?:(?:{AND}|[ /])?{CLOCK})*")
def _at(match: Match) -> Facts:
    return {"clocks": _clocks(match)}


@clause(rf"从?(?:{CLOCK}|(?:{PART})?\d\d?){TO}{CLOCK}(?:之间|期间|间)?")
def _window(match: Match) -> Facts:
    return {"window": _clocks(match)}


@clause(PART)
def _part_of_day(match: Match) -> Facts:
    return {"part": _PARTS[match[0]]}


@clause(r"(?:(?<=小时)|(?<=小时的))第?([0-5]?\d)分钟?")
def _past_the_hour(match: Match) -> Facts:
    return {"past_the_hour": int(match[1])}


@clause(f"({EVERY})?([整半])点")
def _on_the_hour(match: Match) -> Facts:
    return {"past_the_hour": 0 if match[2] == "整" else 30, "repeats": bool(match[1])}


_NUMBERS = rf"\d\d?(?:(?:,|{TO})\d\d?)*"


@clause(
    rf"(?!每小时的第\d+分(?!的第|的每秒))(?:每小时|({_NUMBERS})点)的(?:每分钟|第({_NUMBERS})分)"
    rf"(的(?:每秒|第({_NUMBERS})秒))?"
)
def _grid(match: Match) -> Facts:
    fields = ((match[1], 24), (match[2], 60), (match[4] if match[3] else "0", 60))
    hours, minutes, seconds = (_dates(text) if text else range(size) for text, size in fields)
    if max(hours) > 23 or max(*minutes, *seconds) > 59:
        Reading(match[0]).refuse(_("{phrase} is not a time of day."))
    times = (h * HOUR + m * MINUTE + s for h in hours for m in minutes for s in seconds)
    return {"grid": ordered(times), "repeats": "每" in match[0]}


words(r"\(按整点对齐\)", on_the_clock=True)
words("[在于的请]|准时|的时候|[各仅]?1次|左右|大[约概]|当[天日]")

# Days of the week

_AHEAD = {"这": 0, "本": 0, "下": 1, "下下": 2}
AHEAD = "(下下|[这本下])1?个?"


def _weekdays(text: str) -> tuple[int, ...]:
    days: list[int] = []
    for to, name in re.findall(f"({TO})?{WEEK}?([一二三四五六日天1-7])", text):
        day = int(name) - 1 if name.isdigit() else min("一二三四五六日天".index(name), 6)
        days += around(days[-1], day, 7) if to else [day]
    return ordered(days)


@clause(rf"从?(?:({EVERY})|(每?隔)|{AHEAD})?(?:({WEEKDAYS})|周末|双休日)")
def _on_weekdays(match: Match) -> Facts:
    return {
        "weekdays": _weekdays(match[4]) if match[4] else WEEKEND,
        "repeats": bool(match[1] or (re.search(TO, match[0]) and not match[3])),
        "period": ("week", 2) if match[2] else None,
        "weeks_ahead": _AHEAD.get(match[3]),
    }


@clause(rf"除了?({WEEKDAYS}|周末)(?:以外|之外|外)?|({WEEKDAYS}|周末)除外")
def _except(match: Match) -> Facts:
    return {"excluded": _weekdays(match[1] or match[2]) or WEEKEND}


_WORKDAY = rf"(?:中国|国内)?(?:法定)?(?:工作日|上班日)(?:{CALENDAR}|\(周一至周五\)|\(?含调休\)?)?"


def _calendar(text: str) -> str | None:
    """The calendar that these words about working days name, if any."""
    if named := re.search(CALENDAR, text):
        return check_calendar(named[1])
    return "CN" if re.search("中国|国内|调休", text) else None


@clause(rf"(?:{EVERY}?|(下1?个?)){_WORKDAY}")
def _on_workdays(match: Match) -> Facts:
    return {
        "weekdays": _weekdays("周一至周五") if "周" in match[0] else (WORKDAY,),
        "calendar": _calendar(match[0]),
        "coming" if match[1] else "repeats": True,
    }


@clause(rf"休息日{CALENDAR}除外")
def _except_days_off(match: Match) -> Facts:
    return {"calendar": _calendar(match[0])}


# Dates

_DATES = rf"(?:\d\d?[号日]?(?:{AND}|{TO}))*\d\d?[号日](?:{AND}?\d\d?[号日])*"
_PLACE = r"(?:倒数)?第\d\d?|最后1|首"


def _dates(text: str) -> list[int]:
    days: list[int] = []
    for to, number in re.findall(rf"({TO})?(\d+)", text):
        if to and int(number) <= days[-1]:
            Reading(text).refuse(_("{phrase} runs backwards. List the days instead."))
        days += range(days[-1] + 1, int(number) + 1) if to else [int(number)]
    return days


def _place(text: str) -> int:
    number = int(re.sub(r"\D", "", text) or 1)
    return -number if text.startswith(("倒数", "最后")) else number


@clause(r"(\d{4})([-/.])(\d\d?)\2(\d\d?)[号日]?")
def _numeric_date(match: Match) -> Facts:
    return on_date(match[0], match[1], int(match[3]), [int(match[4])])


_NTH = rf"({_PLACE})个?(?:({WEEK}{_DAY})|({_WORKDAY})|[天日])"
_NEAREST = r"离(\d\d?)[号日]最近的工作日(?:\(周一至周五\))?"
_IN_MONTH = rf"{_NEAREST}|{_NTH}|{_DATES}|月[底末]"
_IN_MONTH_LIST = rf"(?:{_IN_MONTH})(?:[,和及与跟](?:{_IN_MONTH}))*"


def _in_month(text: str) -> Facts:
    """The facts of a list of days within a month."""
    monthdays, nth, nearest = list[int](), list[tuple[int, int]](), list[int]()
    for item in (found[0] for found in re.finditer(_IN_MONTH, text)):
        if near := re.fullmatch(_NEAREST, item):
            nearest.append(int(near[1]))
        elif not (place := re.fullmatch(_NTH, item)):
            monthdays += _dates(item) or [-1]
        elif place[2]:
            nth.append((_place(place[1]), _weekdays(place[2])[0]))
        elif place[3]:
            nth.append((_place(place[1]), ANY_WEEKDAY if "周" in place[3] else WORKDAY))
        else:
            monthdays.append(_place(place[1]))
    return {
        "monthdays": ordered(monthdays),
        "nth": tuple(nth),
        "nearest": ordered(nearest),
        "matching": "either" if nth and (monthdays or nearest) else None,
        "calendar": _calendar(text),
    }


@clause(
    rf"(?:(\d{{4}})年)?(\d\d?)(?:月份?(?:(?P<list>{_IN_MONTH_LIST})|(?P<day>\d\d?)(?![\d点时:])"
    r"|(?P<end>[底末]))?|/(?P<slashed>\d\d?))"
)
def _date(match: Match) -> Facts:
    facts = _in_month(match["list"] or "")
    days = [-1] if match["end"] else _dates(match["day"] or match["slashed"] or "")
    return facts | on_date(match[0], match[1], int(match[2]), days or facts["monthdays"])


@clause(rf"(?:1[0-2]|[1-9])月(?:(?:{AND}|{TO})(?:1[0-2]|[1-9])月)+(?!\d\d?[号日])")
def _in_months(match: Match) -> Facts:
    months: list[int] = []
    for to, number in re.findall(rf"({TO})?(\d+)", match[0]):
        months += around(months[-1], int(number) - 1, 12) if to else [int(number) - 1]
    return {"months": ordered(month + 1 for month in months)}


@clause(_IN_MONTH_LIST)
def _days_of_month(match: Match) -> Facts:
    if re.search(_PLACE, match[0]) and not re.search("[月季]", match.string):
        Reading(match.string).refuse(_("{phrase} names no month or quarter to count in."))
    return _in_month(match[0])


words("(?<=[月度季])[底末]", monthdays=(-1,))
words("(?:年|(?<=年))[底末]", months=(12,), monthdays=(-1,))
words(rf"(?:{SOLAR_MARK})的?(?=[每今明\d])(?!.*[初廿闰正冬腊历])")
words(r"(?<=[日天)])以及", matching="either")
words("须是", matching="both")

# Holidays and lunar dates


@clause(rf"(\d{{4}})年(?=的?(?:{_HOLIDAY}|{LUNAR_DATE}))")
def _in_year(match: Match) -> Facts:
    return {"year": check_year(int(match[1]), match[0])}


@clause(rf"(?:({EVERY})|下1?[个次])?(?:({CHINESE_HOLIDAY})|([a-z][a-z'.-]+)(?=\())(?:{CALENDAR})?")
def _holiday(match: Match) -> Facts:
    country = match[4] and check_calendar(match[4])
    facts = {"holiday_name": match[2] or match[3], "country": country}
    return facts | {"repeats": bool(match[1]), "coming": match[0][0] == "下"}


@clause(rf"(?:({EVERY})|下1?[个次])?({LUNAR_DATE})")
def _lunar_date(match: Match) -> Facts:
    return lunar_facts(match[2]) | {"repeats": bool(match[1]), "coming": match[0][0] == "下"}


# Counted from now, or from a day


# 每月前3天 is the first three days of the month.
@clause(rf"(?<![月周度季的])的?(?:[之以提]?(前)|[之以]?后的?第?)({SPAN})|前夕")
def _before_or_after(match: Match) -> Facts:
    return shifted(match[0], read_span(match[2] or "1天"), before="前" in match[0])


@clause(
    rf"(?:再?过)?\d{{1,3}}个?{_WORKDAY}[之以]?后|再?过\d{{1,3}}个?{_WORKDAY}"
    rf"|(?<![月周度季的])的?[之以]?(?:前的?(?:最后(?=1个))?|后的?)第?\d{{1,3}}个{_WORKDAY}"
)
def _working_days(match: Match) -> Facts:
    count = int(re.findall(r"\d+", match[0])[0])
    return {"workdays": -count if "前" in match[0] else count, "calendar": _calendar(match[0])}


@clause(rf"(?:再?过)?({SPAN})[之以过]?后(?!的?第?\d+个?[天周工])|再?过({SPAN})")
def _delay(match: Match) -> Facts:
    return {"delay": read_span(match[1] or match[2])}


@clause(rf"{AHEAD}(?:({WEEK})|月)")
def _this_or_next(match: Match) -> Facts:
    return {"weeks_ahead" if match[2] else "months_ahead": _AHEAD[match[1]]}


@clause("([今明])(?:[天日]|儿个?|(?=[早晚夜]))|(大{0,2})后[天日]")
def _near_day(match: Match) -> Facts:
    return {"days_ahead": "今明".index(match[1]) if match[1] else 2 + len(match[2])}


@clause("([今明后])年")
def _near_year(match: Match) -> Facts:
    return {"years_ahead": "今明后".index(match[1])}


# Repetition

_PERIODS = {"天": "day", "日": "day", "月": "month", "季": "quarter", "年": "year"}


@clause(rf"每(隔)?(\d{{1,4}})?个?([天日月年]|季度?|{WEEK})(?:(\d\d?)次)?")
def _every_period(match: Match) -> Facts:
    unit, length = _PERIODS.get(match[3].rstrip("度"), "week"), int(match[2] or 1)
    # 每隔一周 and 每隔两天 leave that much out for some people, and nothing for others.
    # Of longer stretches, such as 每隔两周, everyone means the period.
    if match[1] and (length == 1 or unit == "day"):
        phrase, name = match.string, match[3].replace("月", "个月")
        meanings = f"每{length}{name}", f"每{length + 1}{name}"
        refuse_ambiguous(phrase, (match.start(), match.end(3)), *meanings)
    count = int(match[4]) if match[4] not in (None, "1") else None
    return {"period": (unit, length), "per_period": count}


@clause(rf"(?:每间?隔?|间?隔)({SPAN})|每个?(小时|钟头|分钟|秒钟?)")
def _every_step(match: Match) -> Facts:
    return {"step": read_span(match[1] or f"1{match[2]}")}


words("天天", period=("day", 1))
words("隔周|每双周", period=("week", 2))
words("每(?=[早晚夜])|每个(?=[早晚上下中])|每逢", repeats=True)

# Limits


@clause("(?:从|自|^)([^每从自]+?)(?:开始|起)")
def _starting(match: Match) -> Facts:
    return {} if match[1] == "现在" else {"start": _GRAMMAR.read(match[1])}


@clause(
    "(?:1?直到|截[止至]到?|持续到)([^每,]+?)(?:为?止|结束|(?=[每,]|$))|到([^每,]+?)(?:为?止|结束)"
)
def _until(match: Match) -> Facts:
    return {"until": _GRAMMAR.read(match[1] or match[2])}


@clause(rf"(?:持续|连续)({SPAN})")
def _lasting(match: Match) -> Facts:
    return {"lasting": read_span(match[1])}


@clause(r"仅限(\d\d:\d\d至\d\d:\d\d)")
def _within_hours(match: Match) -> Facts:
    return {"hours": Hours.parse(match[1])}


@clause(r"(?:[1总]?共|重复)(\d{1,9})次")
def _times(match: Match) -> Facts:
    return {"times": int(match[1])}
