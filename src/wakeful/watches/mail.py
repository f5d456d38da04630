"""Reads the new messages in a folder of an IMAP mailbox."""

import time
from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import islice, takewhile
from typing import NamedTuple

import msgspec

from wakeful.config.settings import Mailbox
from wakeful.core.watches import Item
from wakeful.watches.mail_download import Heading, download, headings
from wakeful.watches.mail_memory import (
    REMEMBERED,
    RESTORING,
    Mark,
    Memory,
    Renumbering,
    find_anchor,
)
from wakeful.watches.mail_server import (
    AFTER_REFUSAL,
    FAILURES,
    PAGE,
    Entry,
    Folder,
    LoginRefused,
    opened,
)
from wakeful.watches.mail_text import parse
from wakeful.watches.marks import mark as digest_of
from wakeful.watches.passwords import password_of, printed_secret
from wakeful.watches.reading import Look, Reading, Unreadable

LATEST = 5
MAX_MESSAGES = 100
WORKING_SECONDS = 40
"""After this long, a look ends with what it has."""
SEARCHED = 2000
"""How far back from the end a remembered message is looked for, once the UIDs have changed."""
LONGEST_WAIT = timedelta(hours=1)


class _Refusal(NamedTuple):
    secret: int
    cause: str
    wait: timedelta
    until: datetime


# Providers lock an account after many wrong passwords. This is not in the store, so that all jobs
# share it, and a corrected password ends the wait with no trace of either one on disk.
_refusals: dict[Mailbox, _Refusal] = {}


def read(box: Mailbox, look: Look) -> Reading:
    token = box.token_command and printed_secret(box.token_command, "token_command")
    secret = token or password_of(box)
    last = _refusals.get(box)
    last = last if last and last.secret == hash(secret) else None
    if last and look.state and last.until - last.wait <= look.now < last.until:
        raise Unreadable(last.cause, AFTER_REFUSAL)
    try:
        with opened(box, secret) as folder:
            _refusals.pop(box, None)
            return _Reader(box, folder, look).read()
    except LoginRefused as error:
        wait = min(last.wait * 2, LONGEST_WAIT) if last else AFTER_REFUSAL
        _refusals[box] = _Refusal(hash(secret), str(error), wait, look.now + wait)
        raise


class _Reader:
    def __init__(self, box: Mailbox, folder: Folder, look: Look) -> None:
        self._folder, self._look, self._title = folder, look, f"{box.user}/{box.folder}"
        self._memory = Memory(
            server=digest_of(box.route[0]),
            mailbox=digest_of(box.user, box.folder),
            validity=folder.validity,
        )
        self._end = time.monotonic() + WORKING_SECONDS
        self._items: list[Item] = []

    def read(self) -> Reading:
        more = 0
        if self._look.state is None:
            for entry, heading in self._start()[-LATEST:]:
                self._items.append(download(self._folder, entry, heading, self._look.tz))
        elif self._resume(msgspec.json.decode(self._look.state, type=Memory)):
            more = self._advance()
        else:
            self._start()
        state = msgspec.json.encode(self._memory).decode()
        total = self._folder.count
        return Reading(items=self._items, state=state, title=self._title, total=total, more=more)

    def _start(self) -> list[tuple[Entry, Heading]]:
        """Takes all that the folder holds as old, and returns the last of it."""
        folder, memory = self._folder, self._memory
        entries = list(folder.entries(folder.count - PAGE))
        if len(entries) > REMEMBERED:
            memory.cover(max(entry.arrived for entry in entries), self._look.now)
        latest = self._with_headings(entries[-REMEMBERED:])
        memory.marks = [_mark(*message) for message in latest]
        memory.uid = entries[-1].uid if entries else 0
        return latest

    def _resume(self, before: Memory) -> bool:
        """Goes on from the last look. False if the config now names another mailbox."""
        memory, now = self._memory, self._look.now
        same = before.mailbox == memory.mailbox
        if same and (before.server, before.validity) == (memory.server, memory.validity):
            self._memory = before
            return True
        marks = before.all_marks()
        anchor, times_kept = self._anchor(marks)
        if anchor is None and not same:
            return False
        memory.marks, memory.floor = before.marks, before.floor
        memory.renumbering = Renumbering(
            marks=marks,
            floor=before.floor,
            anchor=anchor,
            times_kept=times_kept,
            until=now + RESTORING,
        )
        return True

    def _anchor(self, known: list[Mark]) -> tuple[int | None, bool]:
        entries = list(self._folder.entries(self._folder.count - SEARCHED))
        found: tuple[int | None, bool] = None, False
        while entries and known and found[0] is None:
            entries, last = entries[:-REMEMBERED], self._with_headings(entries[-REMEMBERED:])
            found = find_anchor(known, {entry.uid: _mark(entry, head) for entry, head in last})
        self._folder.examine()
        return found

    def _advance(self) -> int:
        """Takes the next messages, and returns how many new ones are left."""
        folder, memory = self._folder, self._memory
        done = folder.count_through(memory.uid)
        if memory.renumbering:
            return self._sort_out(memory.renumbering, folder.entries(done))
        waiting = folder.count - done
        for entry, heading in self._with_headings(list(islice(folder.entries(done), MAX_MESSAGES))):
            if not self._take(entry, heading):
                break
        return waiting - len(self._items)

    def _sort_out(self, old: Renumbering, listed: Iterator[Entry]) -> int:
        """Advances where old messages are among the new. Most need no more than the list."""
        memory, now = self._memory, self._look.now
        entries = list(takewhile(lambda _entry: time.monotonic() < self._end, listed))
        unknown = [entry for entry in entries if not old.is_before_marks(*entry)]
        heading_of = dict(self._with_headings(unknown[: MAX_MESSAGES + len(old.marks)]))
        for entry in entries:
            if old.is_before_marks(*entry):
                memory.cover(entry.arrived, now)
                memory.uid, old.until = entry.uid, now + RESTORING
            elif entry not in heading_of or not self._take(entry, heading_of[entry]):
                known = {mark.digest for mark in old.marks}
                left = (each for each in unknown if each.uid >= entry.uid)
                marks = (_mark(each, heading_of.get(each, Heading())) for each in left)
                return sum(mark.digest not in known for mark in marks)
        if now > old.until and time.monotonic() < self._end:
            memory.renumbering = None
        return 0

    def _take(self, entry: Entry, heading: Heading) -> bool:
        """False if the message has to wait for the next look."""
        memory, mark = self._memory, _mark(entry, heading)
        if memory.renumbering and (known := memory.renumbering.take(mark)):
            memory.renumbering.until = self._look.now + RESTORING
            if known in memory.marks:
                memory.marks.remove(known)
        elif len(self._items) == MAX_MESSAGES or (self._items and time.monotonic() > self._end):
            return False
        else:
            try:
                self._items.append(download(self._folder, entry, heading, self._look.tz))
            except FAILURES:
                if not self._items:
                    raise
                return False
        memory.remember(mark, self._look.now)
        memory.uid = entry.uid
        return True

    def _with_headings(self, entries: list[Entry]) -> list[tuple[Entry, Heading]]:
        return list(zip(entries, headings(self._folder, entries), strict=True))


def _mark(entry: Entry, heading: Heading) -> Mark:
    """Without the size where it can be, because another server counts it differently."""
    message = parse(heading.headers)
    values = ["".join(message.get(name, "").split()) for name in ("message-id", "date", "subject")]
    return Mark(digest_of(*values, 0 if values[0] else heading.size), entry.arrived)
