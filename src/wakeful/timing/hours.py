"""A daily range of local time: when a job may fire, or when people want quiet."""

import re
from datetime import datetime
from typing import Self

from msgspec import Struct

from wakeful.language import _
from wakeful.timing.display import format_time
from wakeful.timing.text import refusal, tidy
from wakeful.timing.zones import DAY, HOUR, MINUTE, run_on_to, seconds_of_day, zone_of

_TIME = r"([01]?\d|2[0-4])(?::([0-5]\d))? ?(am|pm|点)?"


class Hours(Struct, frozen=True, array_like=True):
    """From `start` up to but not including `end`, in seconds of the day. It may cross midnight."""

    start: int
    end: int

    @classmethod
    def parse(cls, text: str) -> Self:
        match = re.fullmatch(f"{_TIME} ?(?:-|~|to|到|至) ?{_TIME}", tidy(text))
        start = _seconds(*match.groups()[:3]) if match else None
        end = _seconds(*match.groups()[3:]) if match else None
        if not match or start is None or end is None:
            raise refusal(_('{text} is not a range of hours. Write it as "08:00-22:00".'), text)
        for hour, half, seconds in ((match[1], match[3], start), (match[4], match[6], end)):
            # "9-5" is far more often an office day than twenty hours; "22-6" can only be a night.
            unclear = len(hour) == 1 and hour != "0" and half not in ("am", "pm")
            if unclear and ("m" in match[0] or (seconds == end <= start < 13 * HOUR)):
                problem = _(
                    "In {text}, {hour} could mean {early} or {late}. "
                    'Use 24-hour times, as in "09:00-17:00".'
                )
                early, late = format_time(seconds), format_time(seconds + 12 * HOUR)
                raise refusal(problem, text, hour=hour, early=early, late=late)
        if start % DAY == end % DAY and (start, end) != (0, DAY):
            raise refusal(_('{text} ends as it starts. The whole day is "00:00-24:00".'), text)
        return cls(start % DAY, end or DAY)

    def __str__(self) -> str:
        return f"{format_time(self.start)}-{format_time(self.end)}"

    def contains(self, instant: datetime, tz: str) -> bool:
        seconds = seconds_of_day(instant.astimezone(zone_of(tz)))
        if self.start < self.end:
            return self.start <= seconds < self.end
        return seconds >= self.start or seconds < self.end

    def end_after(self, instant: datetime, tz: str) -> datetime:
        """When the range that holds this instant ends, or else when the next one does."""
        zone = zone_of(tz)
        while not self.contains(instant, tz):
            instant = run_on_to(self.start, instant, zone)
        while True:
            instant = run_on_to(self.end, instant, zone)
            at_end = seconds_of_day(instant.astimezone(zone)) == self.end % DAY
            if at_end or not self.contains(instant, tz):
                return instant


def _seconds(hour: str, minute: str | None, half: str | None) -> int | None:
    hours = int(hour)
    if half in ("am", "pm"):
        if not 1 <= hours <= 12:
            return None
        hours = hours % 12 + (12 if half == "pm" else 0)
    seconds = hours * HOUR + int(minute or 0) * MINUTE
    return seconds if seconds <= DAY else None
