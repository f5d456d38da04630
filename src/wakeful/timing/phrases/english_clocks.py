"""Times of day as English writes them."""

import re

from wakeful.language import _
from wakeful.timing.phrases.reading import Clock, Part, Reading
from wakeful.timing.zones import MINUTE

PARTS: dict[str, Part] = {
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
SURELY_CLOCK = rf"(?={_MINUTES}|{_NAMED}|\d\d?:\d|{_DIGITS}(?:{_MARK}| ?o'?clock))"
_CLOCK = re.compile(CLOCK)


def clocks_in(match: re.Match[str]) -> tuple[Clock, ...]:
    return tuple(map(_clock, _CLOCK.finditer(match.string, *match.span())))


def _clock(match: re.Match[str]) -> Clock:
    text, shift = match[0], 0
    if lead := re.match(_MINUTES, text):
        count = re.match(r"\d+", text)
        minutes = int(count[0]) if count else 30 if "half" in text else 15
        text, shift = text[lead.end() :], minutes * MINUTE * (-1 if "to" in lead[0] else 1)
    if re.search(_NAMED, text):
        return Clock("12", shift, "midnight" if "night" in text else "noon", match.span())
    hour, minute, second, *_rest = *re.findall(r"\d+", text), "0", "0"
    if max(int(minute), int(second), abs(shift) // MINUTE) > 59 or (shift and int(minute)):
        Reading(match[0]).refuse(_("{phrase} is not a time of day."))
    part = next((part for word, part in PARTS.items() if text.endswith(word)), None)
    return Clock(hour, shift + int(minute) * MINUTE + int(second), part, match.span())
