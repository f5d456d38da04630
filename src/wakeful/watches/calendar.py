"""Finds the events of a calendar that have fallen due, moved or been cancelled."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from hashlib import blake2b
from typing import Literal
from zoneinfo import ZoneInfo

from icalendar.parser import unescape_backslash
from msgspec import Struct, json
from msgspec.structs import replace

from wakeful.core.watches import Item
from wakeful.errors import Refused
from wakeful.language import _
from wakeful.watches.ics import Calendar, calendars_in, text_of
from wakeful.watches.occurrences import (
    DAY,
    Agenda,
    Fault,
    Occurrence,
    Scope,
    agenda_of,
    instant,
    too_many,
)
from wakeful.watches.reading import Document, Look, Reading

AHEAD = timedelta(days=8)
"""How far past the horizon the next event is looked for. It takes in the rest of any week."""
MOMENT = timedelta(minutes=5)
"""An event with no length lasts this long, or a look at its very time would be too late for it."""
MAX_REMEMBERED = 5_000
KEPT_CHARS = 500
"""Of each text of an event, for the item that says it is cancelled."""
KEPT_STORIES = 20


class _Known(Struct, frozen=True, omit_defaults=True):
    """An occurrence that has been handed over. It is kept until a day after its end."""

    uid: str
    name: str
    start: str
    end: str
    title: str
    location: str = ""
    text: str = ""
    marks: tuple[str | None, ...] = (None,)
    stage: Literal["due", "postponed", "cancelled"] = "due"
    """A postponed one has moved beyond the horizon, and comes again when it falls due."""
    stories: tuple[str, ...] = ()


class _State(Struct, frozen=True, omit_defaults=True):
    events: list[_Known] = []
    faults: list[str] = []


def read(document: Document, look: Look) -> Reading:
    return read_calendars(calendars_in(text_of(document)), look)


def read_calendars(calendars: Sequence[Calendar], look: Look, is_whole: bool = True) -> Reading:
    before, scope = _state(look), scope_of(look)
    agenda = agenda_of(calendars, scope)
    if not is_whole:  # A name that seems to be one event's alone may not be.
        agenda.names.clear()
    changes = _Changes(agenda, look)
    changes.compare(before.events)
    faults = {_fault_key(fault): fault for fault in agenda.faults}
    if max(len(changes.events), len(faults)) > MAX_REMEMBERED:
        raise too_many(MAX_REMEMBERED)
    items = [item for _start, item in sorted(changes.items, key=lambda i: (i[0], i[1].title))]
    if fresh := [faults[key] for key in sorted(faults.keys() - before.faults)]:
        items.append(_notice(fresh))
    events = sorted(changes.events, key=lambda event: (event.start, event.uid, event.name))
    names = (calendar.value("X-WR-CALNAME") or calendar.value("NAME") for calendar in calendars)
    return Reading(
        items=items,
        state=json.encode(_State(events, sorted(faults))).decode(),
        title=unescape_backslash(next(filter(None, names), "")),
        total=sum(len({each.uid or id(each) for each in c.entries}) for c in calendars),
        stale_at=min([*changes.waiting, _midnight(look.horizon + AHEAD)]),
    )


def scope_of(look: Look) -> Scope:
    """In whole days, so that it stays the same from look to look."""
    events = [event for event in _state(look).events if event.stage != "cancelled"]
    due = (instant(_time(event.start), UTC) for event in events if event.stage == "due")
    return Scope(
        _midnight(look.now - DAY),
        _midnight(max([look.now, look.horizon, *due]) + AHEAD + DAY),
        frozenset(event.uid for event in events),
        frozenset(event.name for event in events),
        frozenset(_time(event.start) for event in events),
    )


class _Changes:
    """Compares what was handed over with what the calendar holds now."""

    def __init__(self, agenda: Agenda, look: Look) -> None:
        self.events: list[_Known] = []
        self.items: list[tuple[datetime, Item]] = []
        self.waiting: list[datetime] = []
        """The starts that have not fallen due."""
        self._look, self._zone = look, ZoneInfo(look.tz)
        broken = [fault.entry for fault in agenda.faults if fault.is_left_out]
        self._broken = {key for entry in broken for key in (entry.uid, entry.name) if key}
        self._found = [self._known(occurrence, agenda.names) for occurrence in agenda.occurrences]
        shared = Counter(mark for event in self._found for mark in event.marks)
        self._found = [
            replace(event, marks=tuple(mark if shared[mark] == 1 else None for mark in event.marks))
            for event in self._found
        ]

    def compare(self, remembered: list[_Known]) -> None:
        remembered = [event for event in remembered if not self._has_ended(event, DAY)]
        pairs = self._pairs(remembered)
        for index, event in enumerate(self._found):
            self._follow(remembered[pairs[index]] if index in pairs else None, event)
        paired = set(pairs.values())
        for event in (event for index, event in enumerate(remembered) if index not in paired):
            is_unsure = event.uid in self._broken or event.name in self._broken
            if event.stage != "cancelled" and not (is_unsure or self._has_ended(event)):
                event = self._tell("cancelled", replace(event, stage="cancelled"))
            self.events.append(event)

    def _known(self, occurrence: Occurrence, names: Counter[str]) -> _Known:
        """Its marks find it again after a move, surest first. Some exports change every UID."""
        uid, name, slot = occurrence.uid, occurrence.name, occurrence.slot
        day = instant(occurrence.start, self._zone).astimezone(self._zone).date()
        marks = (
            _digest("uid", uid, slot) if uid else None,
            _digest("name", name, slot) if slot or names[name] == 1 else None,
            _digest("day", name, day),
            _digest("week", name, day.isocalendar()[:2]),
        )
        start, end = occurrence.start.isoformat(), occurrence.end.isoformat()
        texts = occurrence.title, occurrence.location, occurrence.description
        return _Known(uid, name, start, end, *texts, marks)

    def _pairs(self, remembered: list[_Known]) -> dict[int, int]:
        """For each found event that was handed over, its place among the remembered."""
        old = {index: _keys(event) for index, event in enumerate(remembered)}
        for index, event in enumerate(remembered):
            if event.stage == "cancelled":
                old[index] = old[index][:3]
            elif self._has_ended(event):  # Many calendars drop the past. That is not a move.
                old[index] = old[index][:4]
        new = [_keys(event) for event in self._found]
        pairs: dict[int, int] = {}
        for rank in range(max(map(len, new), default=0)):
            holders = defaultdict(list)
            for index, keys in old.items():
                if rank < len(keys) and keys[rank]:
                    holders[keys[rank]].append(index)
            for index, keys in enumerate(new):
                if index not in pairs and holders.get(keys[rank]):
                    pairs[index] = holders[keys[rank]].pop(0)
                    del old[pairs[index]]
        return pairs

    def _follow(self, old: _Known | None, event: _Known) -> None:
        start = self._instant(event.start)
        is_due, is_over = start < self._look.horizon, self._has_ended(event)
        stage: Literal["due", "postponed"] = "due" if is_due else "postponed"
        event = replace(event, stories=old.stories if old else ())
        if old is None or old.stage == "cancelled":
            if not is_due or is_over:
                self.events += [old] if old else []
                self.waiting += [] if is_due else [start]
                return
            event = self._tell("new", event)
        elif self._has_moved(old, event):
            event = replace(event, stage=stage)
            if not (is_over and self._has_ended(old)):
                event = self._tell("moved", event, before=self._shown(old.start))
        elif old.stage == "postponed":
            event = replace(event, stage=stage)
            if is_due and not is_over:
                event = self._tell("new", event)
        if event.stage == "postponed":
            self.waiting.append(start)
        texts = {name: getattr(event, name)[:KEPT_CHARS] for name in ("title", "location", "text")}
        self.events.append(replace(event, **texts))

    def _tell(
        self, status: Literal["new", "moved", "cancelled"], event: _Known, before: str | None = None
    ) -> _Known:
        start, end = self._shown(event.start), self._shown(event.end)
        if not isinstance(_time(event.start), datetime):
            end = max(start, (_time(event.end) - DAY).isoformat())
        # Copies in two calendars need not share a UID. The count lets a move be undone and redone.
        story = _digest(
            status, event.title[:KEPT_CHARS], event.location[:KEPT_CHARS], start, before
        )
        item = Item(
            kind="calendar",
            status=status,
            title=" ".join(event.title.split()) or _("(no title)"),
            text=_plain(event.text),
            date=start,
            end=end,
            location=event.location or None,
            before=before,
            story=f"event:{story}:{event.stories.count(story)}",
        )
        self.items.append((self._instant(event.start), item))
        return replace(event, stories=(*event.stories, story)[-KEPT_STORIES:])

    def _has_moved(self, old: _Known, event: _Known) -> bool:
        return self._shown(old.start) != self._shown(event.start)

    def _has_ended(self, event: _Known, ago: timedelta = timedelta()) -> bool:
        end = self._instant(event.end) + (MOMENT if event.start == event.end else timedelta())
        if len(event.start) == len("2000-01-01"):  # Some write a day's end as the same day.
            end = max(end, instant(_time(event.start) + DAY, self._zone))
        return end + ago <= self._look.now

    def _instant(self, written: str) -> datetime:
        return instant(_time(written), self._zone)

    def _shown(self, written: str) -> str:
        if "T" not in written:
            return written
        return self._instant(written).astimezone(self._zone).isoformat()


def _keys(event: _Known) -> tuple[object, ...]:
    uid, name, start = event.uid, event.name, event.start
    return (event.marks[0], name, start), (name, start), uid and (uid, start), *event.marks


def _notice(faults: list[Fault]) -> Item:
    lines = (
        f"{unescape_backslash(entry.name) or _('(no title)')}: {cause}"
        for entry, cause in ((fault.entry, fault.cause) for fault in faults)
    )
    title = _("Some events in this calendar could not be read properly")
    return Item(kind="calendar", status="new", title=title, text="\n".join(sorted(lines)))


def _fault_key(fault: Fault) -> str:
    return _digest(fault.entry.name, *map(fault.entry.values.get, ("DTSTART", "RRULE")))


def _plain(description: str) -> str:
    """Google writes descriptions in HTML, and others in plain text that may hold <addresses>."""
    if re.search(r"(?i)<br\s*/?>|</(a|b|i|u|p|div|span|li|strong|html)>", description):
        from wakeful.shell.page import page_text

        with suppress(Refused):
            description = page_text(description.replace("\n", "<br>"), "")
    return re.sub(r"\n{3,}", "\n\n", "\n".join(line.rstrip() for line in description.splitlines()))


def _state(look: Look) -> _State:
    return json.decode(look.state or "{}", type=_State)


def _time(written: str) -> date:
    return datetime.fromisoformat(written) if "T" in written else date.fromisoformat(written)


def _midnight(when: datetime) -> datetime:
    return datetime.combine(when.astimezone(UTC).date(), time(), UTC)


def _digest(*values: object) -> str:
    return blake2b(json.encode(values), digest_size=8).hexdigest()
