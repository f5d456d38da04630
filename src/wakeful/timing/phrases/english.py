"""The English grammar."""

import re

from wakeful.timing.days import ANY_WEEKDAY, MONDAY_TO_FRIDAY, WORKDAY, check_year
from wakeful.timing.display import MONTH_NAMES, WEEKDAY_NAMES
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
    boundary=r"(?![a-z\d:])",
    advice='Give only the time, as in "in 5 minutes", "tomorrow at 9am" or "weekdays at 18:00".',
)
clause, words = _GRAMMAR.clause, _GRAMMAR.words


def read(text: str) -> Reading:
    text = re.sub(r"(?<![a-z])([ap])\.m\b\.?", r"\1m", text)
    text = re.sub(r"(?<=[a-z]{3})\.(?=[ ,])", "", text)
    text = re.sub(r"(?<=\d{4}-\d\d-\d\d)t(?=\d)", " ", text)
    # "At 2030" is left alone, as it could be a year.
    text = re.sub(r"\bat ([01]\d|2[1-3])([0-5]\d)(?=[ ,]|$)", r"at \1:\2", text)
    text = re.sub(r"\b(?:at )?(?:around|about) (?=\d\d?(?::| ?[ap]m)|noon|midnight)", "at ", text)
    return _GRAMMAR.read(plain_amounts(re.sub("^in (?:around|about) ", "in ", text)))


def _list(item: str) -> str:
    return rf"(?:{item})(?:(?:,? and |,? ?& ?| ?, ?| ?/ ?| )(?:{item}))*"


EVERY = "(?:every|each)"
TO = "(?: ?[-~] ?| to | through | thru | until | till )"

# Times of day

_PARTS: dict[str, Part] = {
    "am": "am",
    "pm": "pm",
    "morning": "morning",
    "afternoon": "afternoon",
    "evening": "evening",
    "night": "night",
}
PART = "morning|afternoon|evening|night"
_MINUTES = r"half past|(?:a )?quarter (?:past|after|to)|\d\d? (?:minutes? )?past|\d\d? minutes to"
_MARK = rf" ?[ap]m| in the (?:{PART})| at night"
_DIGITS = r"\d\d?(?:[:.]\d\d(?::\d\d)?)?"
_NAMED = "(?:12(?::00)? )?(?:noon|midday|midnight)"
CLOCK = rf"(?:(?:{_MINUTES}) )?(?:{_NAMED}|{_DIGITS}(?: ?o'?clock)?(?:{_MARK})?)(?![a-z\d:])"
# With no "at", a bare number could as well be a date.
_SURELY_CLOCK = rf"(?={_MINUTES}|{_NAMED}|\d\d?:\d|{_DIGITS}(?:{_MARK}| ?o'?clock))"
_CLOCK = re.compile(CLOCK)


def _clocks(match: Match) -> tuple[Clock, ...]:
    return tuple(map(_clock, _CLOCK.finditer(match.string, *match.span())))


def _clock(match: Match) -> Clock:
    text, shift = match[0], 0
    if lead := re.match(_MINUTES, text):
        count = re.match(r"\d+", text)
        minutes = int(count[0]) if count else 30 if "half" in text else 15
        text, shift = text[lead.end() :], minutes * MINUTE * (-1 if "to" in lead[0] else 1)
    if re.search(_NAMED, text):
        return Clock("12", shift, "midnight" if "night" in text else "noon", match.span())
    hour, minute, second, *_ = *re.findall(r"\d+", text), "0", "0"
    if max(int(minute), int(second), abs(shift) // MINUTE) > 59 or (shift and int(minute)):
        Reading(match[0]).refuse("is not a time of day.")
    part = next((part for word, part in _PARTS.items() if text.endswith(word)), None)
    return Clock(hour, shift + int(minute) * MINUTE + int(second), part, match.span())


@clause(rf"(?:at |@ ?|{_SURELY_CLOCK}){CLOCK}(?:(?:,? and |,? ?& ?|, ?)(?:at )?{CLOCK}(?! times))*")
def _at(match: Match) -> Facts:
    return {"clocks": _clocks(match)}


@clause(rf"between {CLOCK}(?: and |{TO}){CLOCK}|(?:from |during )?{CLOCK}{TO}{CLOCK}(?![-/])")
def _window(match: Match) -> Facts:
    return {"window": _clocks(match)}


@clause(rf"(?:in the |at |({EVERY}) |(this) )?({PART})(s)?")
def _part_of_day(match: Match) -> Facts:
    today = 0 if match[2] else None
    return {"part": _PARTS[match[3]], "repeats": bool(match[1] or match[4]), "days_ahead": today}


@clause(r"at :([0-5]\d)|at minute ([0-5]?\d)|(?:at )?([0-5]?\d) (?:minutes )?past(?: the hour)?")
def _past_the_hour(match: Match) -> Facts:
    return {"past_the_hour": int(match[1] or match[2] or match[3])}


words(f"on the hour|(?:at )?(?:the )?(?:top|start) of {EVERY} hour", past_the_hour=0, repeats=True)
words("at the top of the hour", past_the_hour=0)
words(r"on the 0\.5 hour|at half past(?: the hour)?", past_the_hour=30)
words("at (?:a )?quarter past(?: the hour)?", past_the_hour=15)
words("sharp|exactly|please|only|once|just once")

# Days of the week

DAY_NAME = r"(?:mon|tues?|wed(?:nes|s)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?"
WORKDAY_NAME = "(?:work|working|business)[ -]?day"
_DAY_ITEM = rf"{DAY_NAME}s?(?:{TO}{DAY_NAME}s?)?|week ?days?|weekend(?:s| days?)?"
_DAY_LIST = _list(f"(?:(?<=and )(?:{EVERY}|on) )?(?:{_DAY_ITEM})")
_DAY_NUMBERS = {name[:3].lower(): number for number, name in enumerate(WEEKDAY_NAMES)}


def _weekdays(text: str) -> tuple[int, ...]:
    days: list[int] = []
    for item in re.findall(_DAY_ITEM, text):
        if item.startswith("week"):
            days += WEEKEND if "end" in item else MONDAY_TO_FRIDAY
        else:
            ends = [_DAY_NUMBERS[name[:3]] for name in re.findall(DAY_NAME, item)]
            days += around(ends[0], ends[-1], 7)
    return ordered(days)


@clause(rf"(?:on |from |at )?(?:({EVERY}) (other )?|(alternate ))?({_DAY_LIST})")
def _on_weekdays(match: Match) -> Facts:
    habit = re.search(rf"days\b|ends|week ?day|{TO}", match[4])
    period = ("week", 2) if match[2] or match[3] else None
    if period and re.search(f"week ?day|{EVERY}", match[4]):
        Reading(match.string).refuse('is unclear. Write it like "every 2 weeks on mon and thu".')
    return {"weekdays": _weekdays(match[4]), "repeats": bool(match[1] or habit), "period": period}


@clause(rf"(?:except|but not|excluding)(?: on| for)? ({_list(_DAY_ITEM)})")
def _except(match: Match) -> Facts:
    return {"excluded": _weekdays(match[1])}


@clause(rf"(?:on )?(?:(this)|(?:this |the )?coming|(next)) ({DAY_NAME})")
def _coming_weekday(match: Match) -> Facts:
    next_at = (match.start(2), match.end()) if match[2] else None
    return {"weekdays": _weekdays(match[3]), "next_at": next_at, "coming": not match[1]}


words(rf"(?:on )?(?:{EVERY} )?{WORKDAY_NAME}s?", weekdays=(WORKDAY,), repeats=True)
words(rf"(?:on )?(?:the )?next {WORKDAY_NAME}", weekdays=(WORKDAY,), coming=True)
words("(?:on )?(?:the )?next weekday", weekdays=MONDAY_TO_FRIDAY, coming=True)

# Dates

MONTH = "(?:{}|sept)".format(
    "|".join(f"{name[:3]}(?:{name[3:]})?".lower() for name in MONTH_NAMES).replace("(?:)?", "")
)
_MONTH_NUMBERS = {name[:3].lower(): number for number, name in enumerate(MONTH_NAMES, 1)}
_PLACES = {"first": 1, "second": 2, "third": 3, "fourth": 4, "fifth": 5, "last": -1}
_ORDINAL = r"\d\d?(?:st|nd|rd|th)"
_PLACE = rf"(?:second|2nd|next)[ -](?:to[ -])?last|{'|'.join(_PLACES)}|{_ORDINAL}"
_PLACE_LIST = _list(f"(?:the )?(?:{_PLACE})")
_DATE = r"(\d\d?)(?:st|nd|rd|th)?"
_YEAR = r"(?:,? (\d{4}))?"


def _places(text: str) -> tuple[int, ...]:
    def number(place: str) -> int:
        if place in _PLACES:
            return _PLACES[place]
        return -2 if place.endswith("last") else int(place[:-2])

    return ordered(map(number, re.findall(_PLACE, text)))


@clause(r"(?:on |at )?(\d{4})([-/.])(\d\d?)\2(\d\d?)")
def _year_first(match: Match) -> Facts:
    return on_date(match[0], match[1], int(match[3]), [int(match[4])])


@clause(r"(?:on )?((\d\d?)(?:/(\d\d?)(?:/(\d{4}))?|[-.](\d\d?)[-.](\d{4})))(?!/)")
def _year_last(match: Match) -> Facts:
    one, other, year = int(match[2]), int(match[3] or match[5]), match[4] or match[6]
    low, high = sorted((one, other))
    if 0 < low < high <= 12:
        dates = (f"{d} {MONTH_NAMES[m - 1]} {year or ''}" for d, m in ((other, one), (one, other)))
        refuse_ambiguous(match.string, match.span(1), *map(str.strip, dates))
    return on_date(match[0], year, low, [high])


@clause(rf"(?:on )?({MONTH}) ?(?:the )?{_DATE}(?! ?[ap]m|\.\d){_YEAR}")
def _month_first(match: Match) -> Facts:
    return on_date(match[0], match[3], _MONTH_NUMBERS[match[1][:3]], [int(match[2])])


@clause(rf"(?:on )?(?:the )?{_DATE}(?: of | |-)?({MONTH})(?:(?:,? |-)(\d{{4}}))?")
def _day_first(match: Match) -> Facts:
    return on_date(match[0], match[3], _MONTH_NUMBERS[match[2][:3]], [int(match[1])])


@clause(rf"(?:in|of|during) ({EVERY} )?({_list(f'{MONTH}(?:{TO}{MONTH})?')}){_YEAR}")
def _in_months(match: Match) -> Facts:
    months: list[int] = []
    for item in re.findall(f"{MONTH}(?:{TO}{MONTH})?", match[2]):
        ends = [_MONTH_NUMBERS[name[:3]] - 1 for name in re.findall(MONTH, item)]
        months += (month + 1 for month in around(ends[0], ends[-1], 12))
    year = check_year(int(match[3]), match[0]) if match[3] else None
    return {"months": ordered(months), "repeats": bool(match[1]), "year": year}


@clause(rf"(?:on )?({_PLACE_LIST})(?: days?)?|on days? (\d\d?(?:(?:,? and |, ?)\d\d?)*)")
def _days_of_month(match: Match) -> Facts:
    if not re.search(r"\d|the |day", match[0]) and " of " not in match.string[match.end() :]:
        Reading(match.string).refuse(f'does not say "{match[0]}" what. Name the day.')
    numbers = _places(match[1]) if match[1] else ordered(map(int, re.findall(r"\d+", match[2])))
    return {"monthdays": numbers}


@clause(rf"(?:on )?({_PLACE_LIST}) (?:({DAY_NAME})|(week ?day)|{WORKDAY_NAME})s?")
def _nth_day(match: Match) -> Facts:
    places = _places(match[1])
    if not re.search(rf"month|quarter|\b{MONTH}\b", match.string):
        if "every" not in match.string:
            Reading(match.string).refuse('names no month. Add "of every month" or "of March".')
        if len(places) == 1 and places[0] > 1 and match[2]:
            meanings = f"{places[0]} weeks on {match[2]}", f"{match[0]} of the month"
            refuse_ambiguous(match.string, match.span(), *meanings)
        if len(places) == 1 and places[0] > 1:
            Reading(match.string).refuse('names no month. Add "of the month".')
    kind = _weekdays(match[2])[0] if match[2] else ANY_WEEKDAY if match[3] else WORKDAY
    return {"nth": tuple((place, kind) for place in places)}


_EDGE = "(?:at |on )?(?:the )?"
words(rf"{_EDGE}end of (?:the )?month|{_EDGE}month[ -]end", monthdays=(-1,))
words(rf"{_EDGE}end(?= of )", monthdays=(-1,))
words(rf"{_EDGE}(?:start|beginning)(?= of )", monthdays=(1,))

# Counted from now


@clause(rf"(?:in |after |(?:now ?)?\+ ?)({SPAN})(?: from now|'? time)?|({SPAN}) (?:from now|later)")
def _delay(match: Match) -> Facts:
    return {"delay": read_span(match[1] or match[2])}


@clause(rf"(?:in )?(\d{{1,4}}) (day|week)s? from (?:(today)|(tomorrow)|(?:this )?({DAY_NAME}))")
def _from_a_day(match: Match) -> Facts:
    days = int(match[1]) * (7 if match[2] == "week" else 1)
    if match[5]:
        return {"weekdays": _weekdays(match[5]), "days_later": days}
    return {"days_ahead": days + bool(match[4])}


@clause("(?:of |in )?(this|next) (week|month|year)")
def _this_or_next(match: Match) -> Facts:
    return {f"{match[2]}s_ahead": int(match[1] == "next")}


words("(?:of |in )?the week after next", weeks_ahead=2)
words("(?:later )?today", days_ahead=0)
words("tonight|tonite", days_ahead=0, part="night")
words("tomorrow|tmrw?", days_ahead=1)
words("(?:the )?day after tomorrow", days_ahead=2)

# Repetition

_PERIOD = "day|week|fortnight|month|quarter|year"
# In "every second Friday" the second is no unit.
_SHORT_UNIT = rf"hour|hr|minute|min|sec|second(?! (?:{DAY_NAME}|week|work|business|to|last|and|of))"
_ADVERBS = {"daily": "day", "everyday": "day", "annually": "year"}


def _period(unit: str, length: int) -> Facts:
    return {"period": ("week", 2 * length) if unit == "fortnight" else (unit, length)}


@clause(rf"(?:of |in )?{EVERY} (?:(other) |single |(\d{{1,4}}) ?)?({_PERIOD})s?")
def _every_period(match: Match) -> Facts:
    return _period(match[3], 2 if match[1] else int(match[2] or 1))


@clause(rf"{EVERY} (second|third|fourth|fifth|{_ORDINAL}) ({_PERIOD})(?! of | in )")
def _every_nth_period(match: Match) -> Facts:
    return _period(match[2], _places(match[1])[0])


@clause("daily|everyday|annually|(?:week|fortnight|month|quarter|year)ly|of the (month|quarter)")
def _adverb(match: Match) -> Facts:
    if match[1] and re.search(f"monthly|{EVERY} month", match.string):
        return {}
    return _period(match[1] or _ADVERBS.get(match[0], match[0].removesuffix("ly")), 1)


@clause(rf"(?:(once)|(twice)|(\d\d?) times) (?:(?:a|per|{EVERY}) (day|week|month)|(daily|weekly))")
def _several_a_period(match: Match) -> Facts:
    count = int(match[3] or 2) if not match[1] else None
    return _period(match[4] or _ADVERBS.get(match[5], "week"), 1) | {"per_period": count}


@clause(rf"{EVERY} ?({SPAN})|(?:{EVERY}|once an?|once per) (other )?({_SHORT_UNIT})")
def _every_step(match: Match) -> Facts:
    return {"step": read_span(match[1] or f"{2 if match[2] else 1} {match[3]}")}


@clause("bi-?(week|month)ly")
def _twice_or_every_other(match: Match) -> Facts:
    on_a_day = re.match(rf",? (?:on )?{DAY_NAME}", match.string[match.end() :])
    # One day cannot come twice a week.
    if not (match[1] == "week" and on_a_day and len(_weekdays(match.string)) == 1):
        meanings = f"every other {match[1]}", f"twice a {match[1]}"
        refuse_ambiguous(match.string, match.span(), *meanings)
    return _period("week", 2)


words("hourly", step=read_span("1h"))
words("half[ -]hourly", step=read_span("30m"))
words("nightly", part="night", repeats=True)
words(rf"(?:on )?{EVERY}(?= (?:{_PLACE}|{MONTH}|\d\d? {MONTH})\b| {_SURELY_CLOCK})", repeats=True)

# Limits

_NEXT_CLAUSE = rf"(?=,? (?:{EVERY}|daily|weekly|until|till|starting|for|\d+ times)\b|$)"
_FROM_A_DAY = rf"from (?=tomorrow|today|next |\d{{4}}-|{MONTH} \d)"


@clause(rf"(?:(?:starting|beginning) (?:from )?|{_FROM_A_DAY})(.+?){_NEXT_CLAUSE}")
def _starting(match: Match) -> Facts:
    return {} if match[1] == "now" else {"start": _GRAMMAR.read(match[1])}


@clause(rf"(?:until|till|through|ending) (.+?){_NEXT_CLAUSE}")
def _until(match: Match) -> Facts:
    return {"until": _GRAMMAR.read(match[1])}


@clause(rf"for (?:the next )?({SPAN})|for the next (hour|day|week|month)")
def _lasting(match: Match) -> Facts:
    return {"lasting": read_span(match[1] or f"1 {match[2]}")}


@clause(r"(?:for )?(\d{1,9}) times")
def _times(match: Match) -> Facts:
    return {"times": int(match[1])}
