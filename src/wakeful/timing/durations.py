"""Lengths of time, in English and Chinese."""

import re
from datetime import timedelta
from functools import lru_cache
from typing import NamedTuple

from wakeful.language import _
from wakeful.timing.text import is_chinese, refusal, tidy, with_digits
from wakeful.timing.zones import DAY, HOUR, MINUTE

MAX_YEARS = 100


class Span(NamedTuple):
    """A length of time. Months and days stay apart because their lengths vary."""

    months: float = 0
    days: float = 0
    seconds: float = 0

    @property
    def duration(self) -> timedelta:
        return timedelta(days=self.days, seconds=self.seconds)


_SPELLINGS = {
    "ms millisecond milliseconds 毫秒": Span(seconds=0.001),
    "s sec secs second seconds 秒 秒钟": Span(seconds=1),
    "m min mins minute minutes 分 分钟": Span(seconds=MINUTE),
    "刻 刻钟": Span(seconds=15 * MINUTE),
    "h hr hrs hour hours 小时 钟头": Span(seconds=HOUR),
    "d day days 天 日": Span(days=1),
    "w wk wks week weeks 周 星期 礼拜": Span(days=7),
    "fortnight fortnights": Span(days=14),
    "mo month months 个月": Span(months=1),
    "y yr yrs year years 年": Span(months=12),
}
_UNITS = {word: span for words, span in _SPELLINGS.items() for word in words.split()}
_UNIT = "|".join(sorted(_UNITS, key=len, reverse=True))
_AMOUNT = rf"\d+(?:\.\d+)? ?(?:{_UNIT})(?![a-z])"

SPAN = rf"{_AMOUNT}(?:(?:,? and |,? )?{_AMOUNT})*"
"""The pattern of a length of time in text that has been through `plain_amounts`."""

_ENGLISH_AMOUNTS = (
    (rf"(?<!half )(?<!once )(?<!twice )(?<!times )\ban? (?=(?:{_UNIT})\b)", "1 "),
    (r"\b3 quarters of 1 hour\b", "45 minutes"),
    (r"\b(\d+) and a half (?=[a-z])", r"\1.5 "),
    (rf"\b(\d+) ({_UNIT}) and a half\b", r"\1.5 \2"),
    (r"\b(?:a )?half(?: an?)?[ -](?=(?:hour|minute|day|year)\b)", "0.5 "),
    (r"\b(?:a |1 )?quarter(?: of 1)?[ -]hour\b", "15 minutes"),
)
_CHINESE_AMOUNTS = (
    (r"(\d+)个半(?=小时|钟头)", r"\1.5"),
    (r"(\d+)个?(小时|钟头|分钟?|天|年)半", r"\1.5\2"),
    (r"(?<![\d个点])半年", "6个月"),
    (r"(?<![\d个点])半个?(?=小时|钟头|分钟|天)", "0.5"),
    (r"(?<=\d)个(?=小时|钟头|星期|礼拜)", ""),
    (r"(?<=[时天钟])[零又](?=\d)", ""),
)


def plain_amounts(text: str) -> str:
    """Tidy text with every amount as digits and a unit: "half an hour" becomes "0.5 hour"."""
    rewrites = _CHINESE_AMOUNTS if is_chinese(text) else _ENGLISH_AMOUNTS
    text = with_digits(text)
    for pattern, replacement in rewrites:
        text = re.sub(pattern, replacement, text)
    return text


def span_in(text: str) -> str | None:
    """Tidy text as `read_span` takes it, if it is a length of time and nothing else."""
    plain = plain_amounts(text.replace(" ", "") if is_chinese(text) else text)
    return plain if re.fullmatch(SPAN, plain) else None


def read_span(text: str) -> Span:
    """The length of text that matches `SPAN`."""
    amounts = [(float(n), _UNITS[unit]) for n, unit in re.findall(rf"([\d.]+) ?({_UNIT})", text)]
    if len({amount[1] for amount in amounts}) < len(amounts):
        raise refusal(_("{text} gives one unit twice. Give one length of time."), text)
    span = Span(*(sum(n * unit[part] for n, unit in amounts) for part in range(3)))
    if span.months / 12 + (span.days + span.seconds / DAY) / 366 > MAX_YEARS:
        raise refusal(_("{text} is too long: the limit is {most} years."), text, most=MAX_YEARS)
    if span.months % 1:
        raise refusal(_("Part of a month has no fixed length. Write {text} in days."), text)
    return span


@lru_cache(maxsize=256)
def parse_duration(text: str) -> timedelta:
    """Read "60s", "2h30m", "30 minutes" or "半小时". A bare number is seconds."""
    plain = tidy(text)
    bare = re.fullmatch(r"\d+(\.\d+)?", with_digits(plain))
    if not (amounts := f"{bare[0]}s" if bare else span_in(plain)):
        raise refusal(_('{text} is not a length of time. Write "90s", "30m" or "2h30m".'), text)
    span = read_span(amounts)
    if span.months:
        raise refusal(
            _('Months and years vary in length. Write {text} in days, as "{days}d".'),
            text,
            days=round(span.months * 365 / 12 + span.days),
        )
    return span.duration


def parse_range(text: str) -> tuple[timedelta, timedelta]:
    """Read "5m-2h"."""
    ends = re.split(r"[-–~到至]| to ", text)
    if len(ends) != 2 or any(end.strip().isdecimal() for end in ends):
        raise refusal(_('{text} is not two lengths of time. Write one like "5m-2h".'), text)
    least, most = map(parse_duration, ends)
    if least > most:
        raise refusal(_("Give the shorter time first in {text}."), text)
    return least, most
