"""Brings the many English ways to write a time or a date to those that the grammar reads."""

import re

from wakeful.timing.display import MONTH_NAMES
from wakeful.timing.durations import plain_amounts
from wakeful.timing.text import NUMBER_WORDS, with_digits

DAY_NAME = r"(?:mon|tues?|wed(?:nes|s)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?"
MONTH = "(?:{}|sept)".format(
    "|".join(f"{name[:3]}(?:{name[3:]})?".lower() for name in MONTH_NAMES).replace("(?:)?", "")
)

_ORDINAL_WORDS = (
    "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth "
    "fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth"
)
_ORDINALS = {word: n for n, word in enumerate(_ORDINAL_WORDS.split(), 1)} | {"thirtieth": 30}


def _words(table: dict[str, int], least: int, most: int) -> str:
    return "(?:{})".format("|".join(word for word, n in table.items() if least <= n <= most))


_UNIT = _words(NUMBER_WORDS, 1, 9)
_MINUTES = (
    rf"(?:oh?[ -]{_UNIT}|{_words(NUMBER_WORDS, 20, 50)}(?:[ -]{_UNIT})?"
    rf"|{_words(NUMBER_WORDS, 10, 19)})"
)


def _ordinal(match: re.Match[str]) -> str:
    number = NUMBER_WORDS.get(match[2], 0) + _ORDINALS[match[3]]
    ending = {1: "st", 2: "nd", 3: "rd"}.get(0 if 10 < number < 14 else number % 10, "th")
    return f"{match[1]}{number}{ending}"


def _clock(match: re.Match[str]) -> str:
    minutes = with_digits(re.sub("^oh?[ -]", "", match[2]))
    return f"{NUMBER_WORDS[match[1]]}:{int(minutes):02}"


_IN_WORDS = (
    # "Every twenty second" is a length of time with its plural left off.
    (r"\b(every|each|in|for|after) (twenty|thirty)[ -]second\b(?! of| day)", r"\1 \2 seconds"),
    (rf"\b()(twenty|thirty)[ -]({_words(_ORDINALS, 1, 9)})\b", _ordinal),
    (rf"\b()()({_words(_ORDINALS, 6, 30)})\b", _ordinal),
    (
        rf"\b({MONTH} (?:the )?)()({_words(_ORDINALS, 1, 5)})\b"
        rf"(?![ -](?:{DAY_NAME}|week|work|business|day|to|last|and))",
        _ordinal,
    ),
    (rf"\b({_words(NUMBER_WORDS, 1, 12)})[ -]({_MINUTES})\b", _clock),
    # Otherwise "a m" would be one minute.
    (rf"(\d|{_words(NUMBER_WORDS, 1, 12)}) a m\b", r"\1 am"),
    (r"\b(?:early|late) (?=(?:morning|afternoon|evening) at )", ""),
    ("^in (?:around|about) ", "in "),
    ("^(?:around|about) (?=the |to(?:day|morrow|night))", ""),
)
_IN_DIGITS = (
    (r"(?<![a-z])([ap]) ?[. ] ?m\b(?: ?\.)?", r"\1m"),
    (r"(?<=\d)\.(?=[ap]m\b)", ""),
    (r"(?<=\d)([ap])(?=[ ,]|$)", r"\1m"),
    (r"(?<=[a-z]{3})\.(?=[ ,])", ""),
    (r"(?<=\d{4}-\d\d-\d\d)t(?=\d)", " "),
    # "At 2030" is left alone, as it could be a year.
    (r"\bat ([01]\d|2[1-3])([0-5]\d)(?=[ ,]|$)", r"at \1:\2"),
    (r"(?<![\d:.])(1[0-2]|0?[1-9])([0-5]\d)(?= ?[ap]m\b)", r"\1:\2"),
    (r"\bmid[ -](?=night|day\b)", "mid"),
    (r"\b(?:at )?(\d\d?(?::\d\d)?|noon)-?ish\b", r"at \1"),
    (r"\b(?:at )?(?:around|about) (?=\d\d?(?!\d)|noon|midnight)", "at "),
    (r"(?<=\d{4}) - (?=\d\d?:\d)", " "),
    (r"(?<=\d) mins? (?=past|to\b)", " minutes "),
    (rf"\b(\d{{4}})[-/]({MONTH})[-/](\d\d?)\b", r"\3 \2 \1"),
)


def respell(text: str) -> str:
    for pattern, replacement in _IN_WORDS:
        text = re.sub(pattern, replacement, text)
    text = plain_amounts(text)
    for pattern, template in _IN_DIGITS:
        text = re.sub(pattern, template, text)
    return text
