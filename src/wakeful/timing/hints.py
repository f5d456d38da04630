"""Phrases that a refusal offers. Each can be given in place of the text, and keeps its meaning."""

from wakeful.errors import Refused
from wakeful.language import _
from wakeful.timing.display import alternatives
from wakeful.timing.durations import read_span, span_in
from wakeful.timing.text import is_chinese, quote


class Ambiguous(Refused):
    """The text is unclear or incomplete. Each of `phrases` can be given in its place."""

    def __init__(self, problem: str, phrases: list[str]) -> None:
        super().__init__(problem, phrases)
        self.problem, self.phrases = problem, phrases
        choices = alternatives(map(quote, phrases))
        self._text = _("{problem} Write {phrases}.").format(problem=problem, phrases=choices)

    def __str__(self) -> str:
        return self._text


def every(length: str, monthday: int = 1) -> str:
    """The phrase that repeats at this length of time."""
    if months := int(read_span(span_in(length) or "").months):
        english = f"every {months} months on day {monthday}"
        return f"每{months}个月的{monthday}号" if is_chinese(length) else english
    return f"每{length}" if is_chinese(length) else f"every {length}"
