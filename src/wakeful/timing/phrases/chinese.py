"""The Chinese grammar. Traditional characters have been simplified before it runs."""

import re

from wakeful.timing.days import WORKDAY
from wakeful.timing.durations import SPAN, plain_amounts, read_span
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
)
from wakeful.timing.zones import MINUTE

Match = re.Match[str]

_GRAMMAR = Grammar(
    boundary=r"(?!(?<=\d)[\d:])",
    advice='Give only the time, as in "5分钟后", "明天早上8点" or "工作日18:00".',
)
clause, words = _GRAMMAR.clause, _GRAMMAR.words

WEEK = "(?:周|星期|礼拜)"
AND = "(?:以及|[,和及与跟])"
TO = "[到至~-]"
EVERY = "(?:每1?个?逢?|逢)"
_DAY = r"(?:[一二三四五六日天](?!次)|[1-7](?![\d点时:次]))"
# In 周一三五七点 and 周一二十点 the hour starts where the weekdays stop.
_MORE_DAYS = rf"(?:{TO}|{AND})?(?:每?{WEEK}{_DAY}|(?!二十){_DAY}(?![点时:]))"
WEEKDAYS = rf"{WEEK}{_DAY}(?:{_MORE_DAYS})*"


def read(text: str) -> Reading:
    text = re.sub(r"(?<!\d) | (?!\d)", "", text)
    # Weekdays keep their numerals, or 周三十点 (Wednesday at ten) would hold a thirty.
    pieces = re.split(f"({WEEKDAYS})", text)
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
            Reading(match[0]).refuse("gives the part of the day twice. Leave one out.")
        part = "am" if text.endswith("am") else "pm"
    short = sum(map(int, re.findall(r"差(\d+)", text)))
    numbers = re.findall(r"\d+", re.sub(rf"^(?:{PART})|差\d+", "", text))
    hour, minute, second, *_ = *numbers, "0", "0"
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


words("[在于的请]|准时|的时候|各?1次|左右|大[约概]")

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


words(f"{EVERY}?(?:法定)?(?:工作日|上班日)", weekdays=(WORKDAY,), repeats=True)
words("下1?个?工作日", weekdays=(WORKDAY,), coming=True)

# Dates

_DATES = rf"(?:\d\d?[号日]?(?:{AND}|{TO}))*\d\d?[号日](?:{AND}?\d\d?[号日])*"
_PLACE = r"(?:倒数)?第\d\d?|最后1|首"


def _dates(text: str) -> list[int]:
    days: list[int] = []
    for to, number in re.findall(rf"({TO})?(\d+)", text):
        if to and int(number) <= days[-1]:
            Reading(text).refuse("runs backwards. List the days instead.")
        days += range(days[-1] + 1, int(number) + 1) if to else [int(number)]
    return days


def _place(text: str) -> int:
    number = int(re.sub(r"\D", "", text) or 1)
    return -number if text.startswith(("倒数", "最后")) else number


@clause(r"(\d{4})([-/.])(\d\d?)\2(\d\d?)[号日]?")
def _numeric_date(match: Match) -> Facts:
    return on_date(match[0], match[1], int(match[3]), [int(match[4])])


@clause(rf"(?:(\d{{4}})年)?(\d\d?)(?:月份?(?:({_DATES}|\d\d?(?![\d点时:]))|([底末]))?|/(\d\d?))")
def _date(match: Match) -> Facts:
    days = [-1] if match[4] else _dates(match[3] or match[5] or "")
    return on_date(match[0], match[1], int(match[2]), days)


@clause(rf"({_DATES})({AND}(?:最后1天|月[底末]))?")
def _days_of_month(match: Match) -> Facts:
    return {"monthdays": ordered(_dates(match[1]) + ([-1] if match[2] else []))}


@clause(rf"({_PLACE})个?(?:({WEEK}{_DAY})|(工作日)|[天日])")
def _nth_day(match: Match) -> Facts:
    if not re.search("[月季]|mo", match.string):
        Reading(match.string).refuse('names no month. Write it as "每月第一个周一".')
    if match[2] or match[3]:
        return {"nth": ((_place(match[1]), _weekdays(match[2])[0] if match[2] else WORKDAY),)}
    return {"monthdays": (_place(match[1]),)}


words("月[底末]|(?<=[月度季])[底末]", monthdays=(-1,))

# Counted from now


@clause(rf"(?:再?过)?({SPAN})[之以过]?后|再?过({SPAN})")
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

_PERIODS = {"天": "day", "日": "day", "月": "month", "mo": "month", "季": "quarter", "年": "year"}


@clause(rf"每(隔)?(\d{{1,4}})?个?([天日月年]|mo|季度?|{WEEK})(?:(\d\d?)次)?")
def _every_period(match: Match) -> Facts:
    unit, length = _PERIODS.get(match[3].rstrip("度"), "week"), int(match[2] or 1)
    # 每隔一周 and 每隔两天 leave that much out for some people, and nothing for others.
    # Of longer stretches, such as 每隔两周, everyone means the period.
    if match[1] and (length == 1 or unit == "day"):
        phrase, name = (text.replace("mo", "个月") for text in (match.string, match[3]))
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


@clause(r"(?:[1总]?共|重复)(\d{1,9})次")
def _times(match: Match) -> Facts:
    return {"times": int(match[1])}
