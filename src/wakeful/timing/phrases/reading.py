"""What a phrase says, in neither language, and the scanner that collects it clause by clause."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Any, Literal, NamedTuple, NoReturn
from zoneinfo import ZoneInfo

from wakeful.errors import Refused
from wakeful.language import _
from wakeful.timing.calendars import Holiday
from wakeful.timing.days import MONDAY_TO_FRIDAY, WORKDAY, check_year
from wakeful.timing.display import alternatives
from wakeful.timing.durations import Span
from wakeful.timing.hints import Ambiguous
from wakeful.timing.hours import Hours
from wakeful.timing.text import is_chinese, quote, refusal

Part = Literal[
    "am",
    "pm",
    "dawn",
    "morning",
    "noon",
    "afternoon",
    "evening",
    "night",
    "late",
    "midnight",
    "next day",
]
Period = Literal["day", "week", "month", "quarter", "year"]
WEEKEND = (5, 6)
_DATING = ("start", "until", "lasting", "days_ahead")
_SAID_AGAIN = ("repeats", "lunar", "months", "calendar", "matching")
"""These may be given twice, if it is with the same value."""


class NotUnderstood(Refused):
    """The phrase has words that no clause takes."""


class Place(NamedTuple):
    """When and where a phrase is said."""

    now: datetime
    zone: ZoneInfo
    calendar: str | None
    country: str | None
    """The calendar that dates holidays. Unlike `calendar`, it rules no day out."""

    @property
    def today(self) -> date:
        return self.now.astimezone(self.zone).date()


class Clock(NamedTuple):
    """A time of day as it was written."""

    hour: str
    seconds: int
    """From the start of that hour: negative for "ten to five"."""
    part: Part | None
    where: tuple[int, int]


@dataclass
class Reading:
    phrase: str
    undated: tuple[str, ...] = ()
    """Its clauses that say neither when it starts nor when it ends."""
    spans: dict[str, tuple[int, int]] = field(default_factory=dict)
    """Where in the phrase each fact is given."""
    # Times of day.
    clocks: tuple[Clock, ...] = ()
    window: tuple[Clock, ...] = ()
    part: Part | None = None
    past_the_hour: int | None = None
    on_the_clock: bool = False
    grid: tuple[int, ...] = ()
    """Times that are given by their hours, minutes and seconds, as in cron."""
    hours: Hours | None = None
    # Days.
    weekdays: tuple[int, ...] = ()
    excluded: tuple[int, ...] = ()
    nth: tuple[tuple[int, int], ...] = ()
    monthdays: tuple[int, ...] = ()
    months: tuple[int, ...] = ()
    year: int | None = None
    nearest: tuple[int, ...] = ()
    matching: Literal["either", "both"] | None = None
    """How a day of the month goes with a weekday."""
    lunar: bool = False
    holiday_name: str | None = None
    country: str | None = None
    """Whose holiday that is."""
    holiday: Holiday | None = None
    calendar: str | None = None
    # Counted from the day named, where a negative count is before it.
    shift: Span | None = None
    workdays: int | None = None
    """From today, if no day is named."""
    # Counted from now.
    delay: Span | None = None
    days_ahead: int | None = None
    days_later: int | None = None
    """From the weekday named, as in "a week from Friday"."""
    weeks_ahead: int | None = None
    months_ahead: int | None = None
    years_ahead: int | None = None
    next_at: tuple[int, int] | None = None
    """Where the phrase says "next Friday", which people count in two ways."""
    coming: bool = False
    """Whether today is ruled out, as in "the next working day"."""
    # Repetition.
    repeats: bool = False
    step: Span | None = None
    period: tuple[Period, int] | None = None
    per_period: int | None = None
    start: "Reading | None" = None
    until: "Reading | None" = None
    lasting: Span | None = None
    times: int | None = None

    def stated(self) -> set[str]:
        facts = {name for name, value in vars(self).items() if _is_set(value)}
        return facts - {"phrase", "undated", "spans"}

    def example(self, english: str, chinese: str) -> str:
        return quote(chinese if is_chinese(self.phrase) else english)

    def adding(self, fact: str, english: str, chinese: str) -> str:
        """The phrase with more words after the clause that gives this fact."""
        end = self.spans[fact][1]
        words = chinese if is_chinese(self.phrase) else f" {english}"
        return self.phrase[:end] + words + self.phrase[end:]

    def offer(self, sentence: str, hint: str) -> NoReturn:
        """Refuses the phrase, and gives one to write in its place."""
        raise Ambiguous(sentence.format(phrase=quote(self.phrase)), [hint])

    def refuse(self, sentence: str, **values: object) -> NoReturn:
        """`sentence` may have a place for the {phrase}."""
        raise Refused(sentence.format(phrase=quote(self.phrase), **values))


Facts = dict[str, Any]
"""Fields of a `Reading`."""
Meaning = Callable[[re.Match[str]], Facts]


class Grammar:
    """The clauses of one language. They may come in any order, and each fact may be given once."""

    def __init__(self, boundary: str, examples: tuple[str, ...]) -> None:
        self._clauses: list[tuple[re.Pattern[str], Meaning]] = []
        self._boundary = boundary
        self._examples = examples

    def clause(self, pattern: str) -> Callable[[Meaning], Meaning]:
        def add(meaning: Meaning) -> Meaning:
            self._clauses.append((self._compiled(pattern), meaning))
            return meaning

        return add

    def words(self, pattern: str, **facts: Any) -> None:
        """A clause that always means the same."""
        self.clause(pattern)(lambda _: facts)

    def read(self, phrase: str, *extra: tuple[str, Meaning]) -> Reading:
        """`extra` are clauses for this phrase only."""
        reading = Reading(phrase)
        clauses = self._clauses + [(self._compiled(each[0]), each[1]) for each in extra]
        for match, meaning in self._scan(phrase, clauses):
            facts = meaning(match)
            if not any(_is_set(facts.get(name)) for name in _DATING):
                reading.undated += (match[0],)
            for name, value in facts.items():
                if not _is_set(value):
                    continue
                # "Monday at 9 and Friday at 5" must not become both times on both days.
                known = getattr(reading, name)
                if name == "nth" and reading.matching == "either":
                    value = known + value
                elif _is_set(known) and not (name in _SAID_AGAIN and known == value):
                    problem = _(
                        "{phrase} cannot be one schedule: {part} clashes with an earlier part. "
                        "Leave one out, or add a job for each."
                    )
                    reading.refuse(problem, part=quote(match[0]))
                setattr(reading, name, value)
                reading.spans[name] = match.span()
        return reading

    def _compiled(self, pattern: str) -> re.Pattern[str]:
        return re.compile(f"(?:{pattern}){self._boundary}", re.ASCII)

    def _scan(
        self, phrase: str, clauses: list[tuple[re.Pattern[str], Meaning]]
    ) -> list[tuple[re.Match[str], Meaning]]:
        """The longest clause at each place. Anything left over refuses the whole phrase."""
        found, unknown, at = [], "", 0
        while at < len(phrase):
            tried = ((pattern.match(phrase, at), meaning) for pattern, meaning in clauses)
            matches = [(match, meaning) for match, meaning in tried if match]
            if matches:
                found.append(max(matches, key=lambda pair: pair[0].end()))
                end, unknown = found[-1][0].end(), unknown + " "
            else:
                end = at + len(re.findall(r"[a-z\d:'/.-]+|.", phrase[at:], re.ASCII)[0])
                unknown += phrase[at:end]
            at = end
            while phrase[at : at + 1] in (" ", ","):
                at, unknown = at + 1, unknown + " "
        if unknown.strip():
            words = " ".join(unknown.split())
            if found and words in ("and", "和", "及", "以及", "还有"):
                form = _(
                    "Did not understand {words} in {phrase}. "
                    "If that is two schedules, add a job for each."
                )
            elif words == phrase:
                form = _("Did not understand {words}. Give only the time, as in {examples}.")
            else:
                form = _(
                    "Did not understand {words} in {phrase}. Give only the time, as in {examples}."
                )
            examples = alternatives(map(quote, self._examples))
            raise NotUnderstood(
                form.format(words=quote(words), phrase=quote(phrase), examples=examples)
            )
        return found


def _is_set(value: object) -> bool:
    return value is not None and value is not False and value != ()


def refuse_ambiguous(phrase: str, where: tuple[int, int], *meanings: str) -> NoReturn:
    """Offer the whole phrase with each meaning in place of the unclear words."""
    start, end = where
    raise Ambiguous(
        _("{words} could mean {meanings}.").format(
            words=quote(phrase[start:end]), meanings=alternatives(meanings)
        ),
        [phrase[:start] + meaning + phrase[end:] for meaning in meanings],
    )


def ordered(numbers: Iterable[int]) -> tuple[int, ...]:
    return tuple(sorted(set(numbers)))


def around(first: int, last: int, size: int) -> list[int]:
    """From first to last on a circle, as Friday to Monday is."""
    return [(first + step) % size for step in range((last - first) % size + 1)]


def plain_weekdays(kinds: tuple[int, ...]) -> tuple[int, ...]:
    return MONDAY_TO_FRIDAY if kinds == (WORKDAY,) else kinds


def on_date(text: str, year: str | None, month: int, days: Iterable[int]) -> Facts:
    """The facts of a date, which must exist."""
    monthdays = ordered(days)
    known_year = check_year(int(year), text) if year else None
    try:
        for day in monthdays or (1,):
            date(known_year or 2000, month, 1 if day < 0 else day)
    except ValueError:
        raise refusal(_("{text} is not a date, so it never runs. Check the day."), text) from None
    return {"year": known_year, "months": (month,), "monthdays": monthdays}


def on_lunar_date(text: str, month: int | None, days: Iterable[int]) -> Facts:
    """A negative month is a leap month."""
    monthdays = ordered(days)
    if not all(1 <= day <= 30 for day in monthdays) or not (month is None or 1 <= abs(month) <= 12):
        raise refusal(_("{text} is not a date, so it never runs. Check the day."), text)
    return {"lunar": True, "months": (month,) if month else (), "monthdays": monthdays}


def shifted(text: str, span: Span, *, before: bool) -> Facts:
    if span.seconds or span.days % 1:
        raise refusal(_("{text} counts from a day, so it must be in whole days."), text)
    return {"shift": Span(-span.months, -span.days) if before else span}
