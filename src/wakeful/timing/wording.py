"""Recurrences in the reader's language. Cron and phrases that fire alike read alike.

The Chinese grammar reads every description that is made here.
"""

from collections.abc import Sequence
from datetime import timedelta
from functools import lru_cache
from itertools import pairwise

from wakeful.language import N_, _, language, ngettext, pgettext
from wakeful.timing.day_wording import day_of_month, day_sides, days_in_words, runs
from wakeful.timing.days import EVERY_DAY, Days
from wakeful.timing.display import format_duration, format_time, listed
from wakeful.timing.lunar import LONG_MONTH
from wakeful.timing.pattern import Pattern
from wakeful.timing.rules import Cron
from wakeful.timing.zones import DAY, HOUR, MINUTE

MAX_LISTED_TIMES = 4
_EVERY = {
    1: N_("every second"),
    MINUTE: N_("every minute"),
    HOUR: N_("every hour"),
    DAY: N_("every 24 hours"),
}


def interval(seconds: int, days: Days, calendar: str | None) -> str:
    if days == EVERY_DAY:
        return _every(seconds)
    return _("{every} {days}").format(every=_every(seconds), days=days_in_words(days, calendar))


def pattern(compiled: Pattern, calendar: str | None) -> str:
    return _pattern(compiled, calendar, language())


@lru_cache(maxsize=1024)
def _pattern(compiled: Pattern, calendar: str | None, _language: str) -> str:
    times, daily = compiled.times, compiled.days == EVERY_DAY
    text, says_every = None, False
    if len(times) > MAX_LISTED_TIMES:
        text, says_every = _steps(times, daily), True
        if not text:
            text, says_every = _grid(times)
    if text and daily and says_every:
        return text
    text = text or pgettext("schedule", "at {times}").format(times=listed(map(_time, times)))
    return _("{times} {days}").format(times=text, days=days_in_words(compiled.days, calendar))


def day_notes(days: Days, calendar: str | None) -> list[str]:
    notes = []
    if days.follows_calendar and calendar is None:
        notes.append(
            _(
                "No calendar is set, so working days are Monday to Friday, holidays included. "
                "To follow a country's holidays, add --calendar with its code, such as CN or US."
            )
        )
    if days.lunar:
        if days.months:
            notes.append(_("In a year with a leap month, it runs in the ordinary month only."))
        else:
            notes.append(_("It runs in leap months too."))
        if LONG_MONTH in days.monthdays:
            notes.append(_("In a lunar month with no 30th, it runs on the 29th."))
        return notes
    shortest = min({2: 28, 4: 30, 6: 30, 9: 30, 11: 30}.get(m, 31) for m in days.months or [2])
    if (latest := max((0, *days.monthdays, *days.nearest))) > shortest:
        note = _(
            "A month with no {day} has no run for that day. "
            'For the end of each month, write "last day of every month".'
        )
        notes.append(note.format(day=day_of_month(latest)))
    return notes


def cron_notes(rule: Cron, days: Days) -> list[str]:
    if days.either:
        note = _(
            "Day of month and weekday are both set, so it runs on days that match either. "
            "For days that match both, use --days-match all."
        )
    elif not all(day_sides(days, None)):
        return []
    elif rule.all_days:
        note = _(
            "Day of month and weekday are both set, and it runs only on days that match both. "
            "For days that match either, use --days-match any."
        )
    else:
        note = _(
            "Day of month and weekday are both set, and it runs only on days that match both. "
            "For days that match either, write both fields without a star."
        )
    return [note]


def _every(seconds: int) -> str:
    if seconds in _EVERY:
        return _(_EVERY[seconds])
    length = format_duration(timedelta(seconds=seconds))
    return pgettext("schedule", "every {length}").format(length=length)


def _time(seconds: int) -> str:
    if seconds <= DAY:
        return format_time(seconds)
    return _("{time} (next day)").format(time=format_time(seconds - DAY))


def _steps(times: Sequence[int], wraps: bool) -> str | None:
    """Evenly spaced times, as a step and a window."""
    gaps = [b - a for a, b in pairwise((*times, times[0] + DAY))]
    step = min(gaps)
    breaks = [index for index, gap in enumerate(gaps) if gap != step]
    if not breaks and times[0] == 0 and HOUR % step == 0:
        form = _("every hour on the hour") if step == HOUR else _("{every} on the clock")
        return form.format(every=_every(step))
    if not breaks and step == HOUR and times[0] < HOUR:
        minute, second = divmod(times[0], MINUTE)
        form = _("every hour at :{minute}:{second}") if second else _("every hour at :{minute}")
        return form.format(minute=f"{minute:02}", second=f"{second:02}")
    last = breaks[0] if breaks else len(times) - 1
    if len(breaks) > 1 or (last != len(times) - 1 and not wraps):
        return None
    start, end = _time(times[(last + 1) % len(times)]), _time(times[last])
    return _("{every} from {start} to {end}").format(every=_every(step), start=start, end=end)


def _grid(times: Sequence[int]) -> tuple[str | None, bool]:
    """Times that are the same in each of their hours, as cron's are, and if that says "every"."""
    hours = sorted({time // HOUR for time in times})
    minutes = sorted({time % HOUR // MINUTE for time in times})
    seconds = sorted({time % MINUTE for time in times})
    if len(hours) * len(minutes) * len(seconds) != len(times) or len(times) == len(hours):
        return None, False
    fields = [
        (hours, HOUR, ngettext("hour {numbers}", "hours {numbers}", len(hours))),
        (minutes, MINUTE, ngettext("minute {numbers}", "minutes {numbers}", len(minutes))),
        (seconds, 1, ngettext("second {numbers}", "seconds {numbers}", len(seconds))),
    ]
    text, wholes = "", []
    for numbers, unit, form in fields[: 2 if seconds == [0] else 3]:
        wholes.append(len(numbers) == (24 if unit == HOUR else 60))
        part = _every(unit) if wholes[-1] else form.format(numbers=listed(runs(numbers, str)))
        text = _("{part} of {whole}").format(part=part, whole=text) if text else part
    at = text if wholes[-1] else pgettext("schedule", "at {times}").format(times=text)
    return at, any(wholes)
