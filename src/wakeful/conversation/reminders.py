"""`/remind WHEN TEXT`: finds where the time ends and the text begins."""

import re
from collections.abc import Iterator
from datetime import datetime

from wakeful.conversation.session import Session
from wakeful.errors import Refused
from wakeful.language import _
from wakeful.operations.additions import draft_job, save_job, waited_since
from wakeful.operations.receipts import receipt_of
from wakeful.timing import parse_schedule
from wakeful.timing.hints import Ambiguous

MAX_WHEN_CHARS = 100

_BOUNDARY = re.compile(r"\s+|(?<=[^\x00-\x7f])|(?=[^\x00-\x7f])")
"""Chinese has no spaces, so its time can end at any character."""
_LEAD_IN = re.compile(r"^[\s,，:：]*(?:to\s+|that\s+|提醒我)?")


def add_reminder(session: Session, line: str, sent: datetime) -> str:
    """Returns the receipt."""
    site, line = session.site, line.removeprefix("me ")
    now = site.clock.now()
    said = waited_since(sent, now)

    def refusal(when: str) -> Refused | None:
        try:
            parse_schedule(
                when, now=said or now, tz=site.tz, default_calendar=site.settings.calendar
            )
        except Refused as error:
            return error
        return None

    for when, text in _splits(line):
        if error := refusal(when):
            # A shorter time would be a misreading: "tomorrow at 3" is not "tomorrow".
            readings = error.phrases if isinstance(error, Ambiguous) else []
            if len(readings) > 1 and not all(map(refusal, readings)):
                raise error
            continue
        if not (text := _LEAD_IN.sub("", text)):
            break
        draft = draft_job(
            site,
            when,
            author="person",
            said=said,
            say=text,
            workdir=session.workdir,
            origin=session.key,
        )
        return receipt_of(site, save_job(site, draft))
    raise Refused(_("Say when, then what: /remind in 20 minutes take the bread out"))


def _splits(line: str) -> Iterator[tuple[str, str]]:
    """The longest time comes first, so that "tomorrow at 9" is not read as "tomorrow"."""
    ends = {found.start() for found in _BOUNDARY.finditer(line[:MAX_WHEN_CHARS])}
    for end in sorted((ends | {min(len(line), MAX_WHEN_CHARS)}) - {0}, reverse=True):
        yield line[:end], line[end:]
