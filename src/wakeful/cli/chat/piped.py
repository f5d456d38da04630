"""Standard input, when it is not a keyboard."""

import io
import os
import sys
import threading
from functools import cache
from typing import TextIO

from wakeful.cli.output import warn
from wakeful.conversation.session import MAX_MESSAGE_CHARS
from wakeful.core.messages import as_data
from wakeful.language import _

PATIENCE = 3.0
"""Seconds before a pipe that stays open is named as the reason for the wait."""


def appended(text: str) -> str:
    """The text, followed by whatever was piped in. Reading stops once that is too long to send."""
    if os.isatty(0):
        return text
    hint = threading.Timer(PATIENCE, warn, [_("Waiting for the piped input to end.")])
    hint.start()
    try:
        data = _input().read(MAX_MESSAGE_CHARS)
    finally:
        hint.cancel()
    return f"{text}\n\n{as_data('standard input', data)}" if data.strip() else text


def read_line() -> str | None:
    line = _input().readline()
    return line.rstrip("\n") if line else None


@cache
def _input() -> TextIO:
    """Not `sys.stdin`: Python aborts at exit if another thread is still waiting on that."""
    if sys.stdin is None:
        return io.StringIO()
    return open(0, encoding="utf-8-sig", errors="replace", closefd=False)
