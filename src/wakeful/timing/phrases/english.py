"""The English grammar."""

import re

from wakeful.language import _
from wakeful.timing.calendars import check_calendar
from wakeful.timing.days import ANY_WEEKDAY, MONDAY_TO_FRIDAY, WORKDAY, check_year
from wakeful.timing.display import MONTH_NAMES, WEEKDAY_NAMES
from wakeful.timing.durations import SPAN, read_span
from wakeful.timing.phrases.english_clocks import CLOCK, PART, PARTS, SURELY_CLOCK, clocks_in
from wakeful.timing.phrases.english_spelling import DAY_NAME, MONTH, respell
from wakeful.timing.phrases.holidays import CALENDAR, ENGLISH_HOLIDAY, any_of
from wakeful.timing.phrases.reading import (
    WEEKEND,
    Facts,
    Grammar,
    Reading,
    around,
    on_date,
    on_lunar_date,
    ordered,
    refuse_ambiguous,
    shifted,
)

Match = re.Match[str]

_GRAMMAR = Grammar(
    boundary=r"(?![a-z\d:])",
    examples=("in 5 minutes", "tomorrow at 9am", "weekdays at 18:00"),
)
clause, words = _GRAMMAR.clause, _GRAMMAR.words


def read(text: str, holidays: tuple[str, ...] = ()) -> Reading:
    """`holidays` are names to know beside the usual ones."""
    names = any_of([name.lower() for name in holidays])
    return _GRAMMAR.read(respell(text), *[(_holiday_among(names), _holiday)] if names else [])


def _list(item: str) -> str:
    return rf"(?:{item})(?:(?:,? and |,? ?& ?| ?, ?| ?/ ?| )(?:{item}))*"


EVERY = "(?:every|each)"
TO = "(?: ?[-~] ?| to | through | thru | until | till )"

# Times of day


@clause(rf"(?:at |@ ?|{SURELY_CLOCK}){CLOCK}(?:(?:,? and |,? ?& ?|, ?)(?:at )?{CLOCK}(?! times))*")
def _at(match: Match) -> Facts:
    return {"clocks": clocks_in(match)}


@clause(rf"between {CLOCK}(?: and |{TO}){CLOCK}|(?:from |during )?{CLOCK}{TO}{CLOCK}(?![-/])")
def _window(match: Match) -> Facts:
    return {"window": clocks_in(match)}


@clause(rf"(?:in the |at |({EVERY}) |(this) )?({PART})(s)?")
def _part_of_day(match: Match) -> Facts:
    today = 0 if match[2] else None
    return {"part": PARTS[match[3]], "repeats": bool(match[1] or match[4]), "days_ahead": today}


@clause(r"at :([0-5]\d)|at minute ([0-5]?\d)|(?:at )?([0-5]?\d) (?:minutes )?past(?: the hour)?")
def _past_the_hour(match: Match) -> Facts:
    return {"past_the_hour": int(match[1] or match[2] or match[3])}


words(f"on the hour|(?:at )?(?:the )?(?:top|start) of {EVERY} hour", past_the_hour=0, repeats=True)
words("at the top of the hour", past_the_hour=0)
words(r"on the 0\.5 hour|at half past(?: the hour)?", past_the_hour=30)
words("at (?:a )?quarter past(?: the hour)?", past_the_hour=15)
words("sharp|exactly|please|only|once|just once")

# Days of the week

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


@clause(
    rf"(?:on |from (?={DAY_NAME}s?{TO})|at )?(?:({EVERY}) (other )?|(alternate ))?({_DAY_LIST})"
)
def _on_weekdays(match: Match) -> Facts:
    habit = re.search(rf"days\b|ends|week ?day|{TO}", match[4])
    period = ("week", 2) if match[2] or match[3] else None
    if period and re.search(f"week ?day|{EVERY}", match[4]):
        Reading(match.string).refuse(
            _("{phrase} is unclear. Say how many weeks apart it is, and on which days.")
        )
    return {"weekdays": _weekdays(match[4]), "repeats": bool(match[1] or habit), "period": period}


@clause(rf"(?:except|but not|excluding)(?: on| for)? ({_list(_DAY_ITEM)})")
def _except(match: Match) -> Facts:
    return {"excluded": _weekdays(match[1])}


@clause(rf"(?:on )?(?:(this)|(?:this |the )?(?:up)?coming|(next)) ({DAY_NAME})")
def _coming_weekday(match: Match) -> Facts:
    next_at = (match.start(2), match.end()) if match[2] else None
    return {"weekdays": _weekdays(match[3]), "next_at": next_at, "coming": not match[1]}


words(rf"(?:on )?(?:{EVERY} )?{WORKDAY_NAME}s?", weekdays=(WORKDAY,), repeats=True)
words(rf"(?:on )?(?:the )?next {WORKDAY_NAME}", weekdays=(WORKDAY,), coming=True)
words("(?:on )?(?:the )?next weekday", weekdays=MONDAY_TO_FRIDAY, coming=True)

# Dates

_MONTH_NUMBERS = {name[:3].lower(): number for number, name in enumerate(MONTH_NAMES, 1)}
_PLACES = {"first": 1, "second": 2, "third": 3, "fourth": 4, "fifth": 5, "last": -1}
_ORDINAL = r"\d\d?(?:st|nd|rd|th)"
_PLACE = rf"(?:second|2nd|next)[ -](?:to[ -])?last|{'|'.join(_PLACES)}|{_ORDINAL}"
_PLACE_LIST = _list(f"(?:the )?(?:{_PLACE})")
_DATE = r"(\d\d?)(?:st|nd|rd|th)?"
_NUMBERS = r"\d\d?(?:(?:,? and |, ?)\d\d?(?![\d:]| ?[ap]m))*"
_YEAR = r"(?:(?:,? | in | of |[-/])(\d{4}))?"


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


@clause(rf"(?:on )?({MONTH})(?:,? |[-/.])?(?:the )?{_DATE}(?! ?[ap]m|\.\d){_YEAR}")
def _month_first(match: Match) -> Facts:
    return on_date(match[0], match[3], _MONTH_NUMBERS[match[1][:3]], [int(match[2])])


@clause(rf"(?:on )?(?:the )?{_DATE}(?: of |\.? |[-/.])?({MONTH}){_YEAR}")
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


@clause(
    rf"(?:on )?({_PLACE_LIST})(?: days?)?|(?:on days?|(?:on )?the|on) ({_NUMBERS})(?! ?[ap]m|\.\d)"
)
def _days_of_month(match: Match) -> Facts:
    if not re.search(r"\d|the |day", match[0]) and " of " not in match.string[match.end() :]:
        Reading(match.string).refuse(
            _('{phrase} does not say "{word}" what. Name the day.'), word=match[0]
        )
    numbers = _places(match[1]) if match[1] else ordered(map(int, re.findall(r"\d+", match[2])))
    return {"monthdays": numbers}


@clause(rf"(?:on )?({_PLACE_LIST}) (?:({DAY_NAME})|(week ?day)|{WORKDAY_NAME})s?")
def _nth_day(match: Match) -> Facts:
    places = _places(match[1])
    if not re.search(rf"month|quarter|\b{MONTH}\b", match.string):
        if "every" not in match.string:
            Reading(match.string).refuse(
                _('{phrase} names no month. Add "of every month" or "of March".')
            )
        if len(places) == 1 and places[0] > 1 and match[2]:
            meanings = f"{places[0]} weeks on {match[2]}", f"{match[0]} of the month"
            refuse_ambiguous(match.string, match.span(), *meanings)
        if len(places) == 1 and places[0] > 1:
            Reading(match.string).refuse(_('{phrase} names no month. Add "of the month".'))
    kind = _weekdays(match[2])[0] if match[2] else ANY_WEEKDAY if match[3] else WORKDAY
    return {"nth": tuple((place, kind) for place in places)}


_EDGE = "(?:at |on )?(?:the )?"
words(rf"{_EDGE}end of (?:the )?month|{_EDGE}month[ -]end", monthdays=(-1,))
words(rf"{_EDGE}end(?= of )", monthdays=(-1,))
words(rf"{_EDGE}(?:start|beginning)(?= of )", monthdays=(1,))

# Holidays and lunar dates


def _holiday_among(names: str) -> str:
    which = "(every|each) |(this|next) |(the next|(?:this |the )?(?:up)?coming) "
    return rf"(?:on |at )?(?:{which})?(?:the )?({names})(?: ?{CALENDAR})?{_YEAR}"


@clause(_holiday_among(ENGLISH_HOLIDAY))
def _holiday(match: Match) -> Facts:
    return {
        "holiday_name": match[4],
        "country": match[5] and check_calendar(match[5]),
        "repeats": bool(match[1]),
        "years_ahead": 0 if match[2] == "this" else None,
        "next_at": (match.start(2), match.end()) if match[2] == "next" else None,
        "coming": bool(match[2] == "next" or match[3]),
        "year": match[6] and check_year(int(match[6]), match[0]),
    }


@clause(
    rf"(?:on )?(?:days? ({_NUMBERS})|({_PLACE_LIST})(?: days?)?) of "
    rf"(?:({EVERY}) lunar month|lunar month (\d\d?)|the ({_PLACE}) lunar month)"
)
def _lunar_date(match: Match) -> Facts:
    days = map(int, re.findall(r"\d+", match[1])) if match[1] else _places(match[2])
    month = int(match[4]) if match[4] else _places(match[5])[0] % 13 if match[5] else None
    return on_lunar_date(match[0], month, days) | {"repeats": bool(match[3])}


# Counted from now, or from a day


@clause(rf"(?:on )?(?:in )?(?:({SPAN})|(?:the )?(day|week)) (?:(before)|after|from(?! now))(?= )")
def _before_or_after(match: Match) -> Facts:
    return shifted(match[0], read_span(match[1] or f"1 {match[2]}"), before=bool(match[3]))


@clause(
    rf"(?:in |after )?(\d{{1,3}}|a) {WORKDAY_NAME}s? (?:from now|later|(before)|after|from)"
    rf"|(?:in|after) (\d{{1,3}}|a) {WORKDAY_NAME}s?"
    rf"|(?:on )?the (?:first |next |last (?=.* before))?{WORKDAY_NAME} (?:(before)|after)"
)
def _working_days(match: Match) -> Facts:
    count = int((match[1] or match[3] or "1").replace("a", "1"))
    return {"workdays": -count if match[2] or match[4] else count}


@clause(rf"(?:in |after |(?:now ?)?\+ ?)({SPAN})(?: from now|'? time)?|({SPAN}) (?:from now|later)")
def _delay(match: Match) -> Facts:
    return {"delay": read_span(match[1] or match[2])}


@clause(rf"(?:in )?(\d{{1,4}}) (day|week)s? from (?:this )?({DAY_NAME})")
def _from_a_weekday(match: Match) -> Facts:
    days = int(match[1]) * (7 if match[2] == "week" else 1)
    return {"weekdays": _weekdays(match[3]), "days_later": days}


@clause("(?:of |in )?(this|next) (week|month|year)")
def _this_or_next(match: Match) -> Facts:
    return {f"{match[2]}s_ahead": int(match[1] == "next")}


words("(?:of |in )?the week after next", weeks_ahead=2)
words("(?:later )?today", days_ahead=0)
words("tonight|tonite", days_ahead=0, part="night")
words("tomorrow|tmrw?", days_ahead=1)
words("(?:the )?day after (?:tomorrow|tmrw?)", days_ahead=2)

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
        one, two = ("", "")
        if not re.search(rf"\b{DAY_NAME}|{_PLACE}", match.string):
            weekly = match[1] == "week"
            one, two = (" on monday", " and thursday") if weekly else (" on the 1st", " and 15th")
        meanings = f"every other {match[1]}{one}", f"twice a {match[1]}{one}{two}"
        refuse_ambiguous(match.string, match.span(), *meanings)
    return _period("week", 2)


words("once (?:a|per) year", period=("year", 1))
words("hourly", step=read_span("1h"))
words("half[ -]hourly", step=read_span("30m"))
words("nightly", part="night", repeats=True)
words(rf"(?:on )?{EVERY}(?= (?:{_PLACE}|{MONTH}|\d\d? {MONTH})\b| {SURELY_CLOCK})", repeats=True)

# Limits

_NEXT_CLAUSE = rf"(?=,? (?:{EVERY}|daily|weekly|until|till|starting|for|\d+ times)\b|$)"
_FROM_A_DAY = rf"from (?=tomorrow|today|next |\d{{4}}-|{MONTH} \d|{DAY_NAME}\b)"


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
