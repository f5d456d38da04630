"""Reads the name of a day that has been, in English or Chinese."""

import re
from contextlib import suppress
from datetime import date, timedelta

from wakeful.language import _
from wakeful.timing.text import refusal

_DAYS_AGO = {"today": 0, "yesterday": 1, "今天": 0, "昨天": 1, "前天": 2}
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")


def past_day(text: str, today: date) -> date:
    """A weekday is the latest one, which may be today. With "last" it is before today."""
    name = " ".join(text.lower().split())
    if name in _DAYS_AGO:
        return today - timedelta(_DAYS_AGO[name])
    if found := re.fullmatch(r"(上|这|本)?个?(?:周|星期|礼拜)([一二三四五六日天])", name):
        ago = today.weekday() - min("一二三四五六日天".index(found[2]), 6)
        return today - timedelta(ago + 7 if found[1] == "上" else ago % 7)
    word = name.removeprefix("last ")
    for number, weekday in enumerate(_WEEKDAYS):
        if len(word) >= 3 and weekday.startswith(word):
            return today - timedelta((today.weekday() - number) % 7 or 7 * (word != name))
    with suppress(ValueError):
        if 1970 < (day := date.fromisoformat(name)).year < 9999:
            return day
    problem = _('{text} is not a day. Write "yesterday", "tuesday" or "{today}".')
    raise refusal(problem, text[:40], today=today)
