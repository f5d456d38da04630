"""The words with which a prompt lets its agent say that there is nothing to report."""

import re

_WORD = r"(?:\[SILENT\]|(?<![A-Z_])(?:NO_REPLY|HEARTBEAT_OK)(?![A-Z_@]))"
_MARKED = rf"[*`]{{0,2}}{_WORD}[*`]{{0,2}}"
_AT_AN_END = rf"\A{_MARKED}[.:。：]?(?!\S)|\A\[SILENT\]|(?<=[\n.!。！]) ?{_MARKED}[.。]?\Z"
_ALONE = r"[\W_]*(?:SILENT|NO[_ ]REPLY|HEARTBEAT_OK)[\W_]*"
"""Models drop the brackets, and add emphasis or a full stop."""


def without_silence(prompt: str, answer: str) -> str | None:
    """The answer without such a word at its start or end, if the prompt names one.

    Whatever else the answer says is kept, because it may be the one report that matters.
    """
    if not re.search(_WORD, prompt, re.IGNORECASE):
        return answer
    if re.fullmatch(_ALONE, answer, re.IGNORECASE):
        return None
    return re.sub(_AT_AN_END, "", answer.strip()).strip() or None
