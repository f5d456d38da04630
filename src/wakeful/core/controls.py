"""Characters that act on a screen, and so could hide text from the person reading it."""

import re

INVISIBLE = r"\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff"
"""Controls beyond those of ASCII, marks that reorder text, and bytes that were not text."""
CONTROL = rf"[\x00-\x08\x0b-\x1f{INVISIBLE}]"
_ESCAPE = r"(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]|\x1b[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)|\x1b\(B"


def inert(text: str) -> str:
    """The text without escape sequences and control characters. Newlines and tabs stay."""
    if text.replace("\n", "").isprintable():
        return text
    return re.sub(f"{_ESCAPE}|{CONTROL}", "", re.sub(r"\r(?=[^\r\n])", "\n", text))


def spelled_out(text: str) -> str:
    """For what a person must judge: control characters are shown, so that they hide nothing."""
    return re.sub(CONTROL, lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))
