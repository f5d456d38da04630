"""Schedules that an event drives, not the clock."""

import re
from datetime import timedelta

from wakeful.language import _
from wakeful.timing.durations import SPAN, parse_duration, plain_amounts
from wakeful.timing.rules import After, Idle, Webhook
from wakeful.timing.text import refusal, tidy

_IDLE = (
    r"(?:(?:when|after|after being) )?idle(?: for)? (.+)"
    r"|after (.+?) (?:of )?(?:idle|idleness|inactivity)"
    r"|(?:空闲|闲置)了?(.+?)[之以]?后?"
)
# This one is matched against the text as typed, because a job's name keeps its spelling.
_AFTER = r"(?is)after\s+(.+)|在?\s*(.+?)\s*(?:完成|结束|結束|成功)[之以]?[后後]。?"


def read_event(typed: str, plain: str) -> After | Webhook | Idle | None:
    """The event that the text names, if it names one. `plain` is the same text, tidied."""
    if re.fullmatch("(on )?webhook|webhook ?被调用时", plain):
        return Webhook()
    if idle := re.fullmatch(_IDLE, plain):
        seconds, rest = divmod(parse_duration(idle[idle.lastindex or 0]), timedelta(seconds=1))
        if not seconds or rest:
            raise refusal(_('{text} needs whole seconds, at least one. Write "idle 30m".'), typed)
        return Idle(seconds)
    if after := re.fullmatch(_AFTER, typed):
        job = after[1] or after[2]
        a_time = rf"{SPAN}( from now)?|\d\d?(:\d\d|(:\d\d)? ?[ap]m)"
        if not re.fullmatch(a_time, plain_amounts(tidy(job))):
            return After(job)
    return None
