"""Works out when the events of calendars occur, within limits of time and number."""

import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from time import thread_time
from typing import Any
from zoneinfo import ZoneInfo

import icalendar
import recurring_ical_events
from icalendar.timezone import tzp
from icalendar.timezone.windows_to_olson import WINDOWS_TO_OLSON
from msgspec import Struct, field

from wakeful.language import _
from wakeful.watches.ics import Calendar, Entry
from wakeful.watches.reading import Unreadable

EVENT_SECONDS = 2.0
CALENDAR_SECONDS = 20.0
"""Of processor time, so that a busy machine makes no difference."""
MAX_REPEATS = 2_000
"""Of one event, in the days that are looked at."""
MAX_OCCURRENCES = 20_000

DAY = timedelta(days=1)
MARGIN = 2 * DAY
"""More than any two zones differ by."""
_TIMES = ("DTSTART", "DTEND", "DURATION", "RRULE", "RDATE", "EXDATE", "RECURRENCE-ID")


class Occurrence(Struct, frozen=True):
    uid: str
    name: str
    """The title as it is written in the file."""
    start: date
    end: date
    """Both are days, times in UTC, or times that hold in whatever zone the person is in."""
    slot: date | None
    """Where its rule put it. None if the event does not repeat."""
    title: str
    location: str
    description: str


class Fault(Struct, frozen=True):
    entry: Entry
    cause: str
    is_left_out: bool = True


class Scope(Struct, frozen=True):
    """The days to look at, and the events to find wherever they have gone."""

    since: datetime
    until: datetime
    uids: frozenset[str] = frozenset()
    names: frozenset[str] = frozenset()
    starts: frozenset[date] = frozenset()


class Agenda(Struct):
    occurrences: list[Occurrence] = []
    faults: list[Fault] = []
    names: Counter[str] = field(default_factory=Counter)
    """How many events that are not over have each name."""


class _TooSlow(BaseException):
    """No `except Exception` in a library may swallow it."""


def instant(when: date, zone: tzinfo) -> datetime:
    if not isinstance(when, datetime):
        when = datetime.combine(when, time())
    return when.replace(tzinfo=when.tzinfo or zone).astimezone(UTC)


def agenda_of(calendars: Sequence[Calendar], scope: Scope) -> Agenda:
    """Has every occurrence in the scope that is not cancelled, and may have others."""
    agenda, began = Agenda(), thread_time()
    for calendar in calendars:
        expansion = None
        for entries in _wanted(calendar, scope, agenda.names):
            try:
                with _time_limit(EVENT_SECONDS):
                    expansion = expansion or _Expansion(calendar, scope, agenda.faults)
                    agenda.occurrences += expansion.of(entries)
            except _TooSlow:
                expansion = None  # The rules of a zone may have been stopped halfway.
                cause = _("Its rule repeats too often, or never gives a date.")
                agenda.faults.append(Fault(entries[0], cause))
            except Exception as error:  # The libraries raise many kinds.
                agenda.faults.append(Fault(entries[0], _cause(error)))
            if thread_time() - began > CALENDAR_SECONDS:
                sentence = _("Its events could not be worked out within {seconds:.0f} seconds.")
                raise Unreadable(sentence.format(seconds=CALENDAR_SECONDS))
            if len(agenda.occurrences) > MAX_OCCURRENCES:
                raise too_many(MAX_OCCURRENCES)
    agenda.occurrences = list(dict.fromkeys(agenda.occurrences))
    return agenda


def too_many(limit: int) -> Unreadable:
    sentence = _("It has more than {count:,} events in the time that is watched.")
    return Unreadable(sentence.format(count=limit))


def _wanted(calendar: Calendar, scope: Scope, names: Counter[str]) -> Iterator[list[Entry]]:
    """Each event that bears on the scope, followed by its exceptions. Counts `names` too."""
    since, until = (scope.since - MARGIN).date(), (scope.until + MARGIN).date()
    by_uid = defaultdict(list)
    for entry in calendar.entries:
        by_uid[entry.uid or id(entry)].append(entry)
    for uid, entries in by_uid.items():
        dated = [(entry, *entry.days()) for entry in entries]
        live = [(entry, first) for entry, first, last in dated if last >= since]
        names.update(entry.name for entry, _first in live)
        if uid not in scope.uids and not any(
            first <= until or entry.name in scope.names for entry, first in live
        ):
            continue
        exceptions = [entry for entry, _first in live if entry.is_exception]
        events = [entry for entry in entries if not entry.is_exception]
        # Some exports give several events one UID. Only a higher SEQUENCE replaces an event.
        latest = max(map(_sequence, events), default=0)
        yield from ([event, *exceptions] for event in events if _sequence(event) == latest)
        if exceptions and not events:
            yield exceptions


def _sequence(entry: Entry) -> int:
    written = entry.values.get("SEQUENCE", "")[:18]
    return int(written) if written.isdecimal() else 0


class _Expansion:
    """Finds the occurrences of one calendar's events."""

    def __init__(self, calendar: Calendar, scope: Scope, faults: list[Fault]) -> None:
        self._scope, self._faults = scope, faults
        tzp.use_zoneinfo()  # Forgets the last calendar's zones, whose names may be the same.
        for zone in calendar.zones:
            name = re.search(r"\nTZID[^:\n]*:(.*)", zone, re.I)
            if name and name[1] not in WINDOWS_TO_OLSON and not _zone(name[1]):
                with suppress(Exception):  # An event that needs the zone is reported.
                    # Outlook begins its rules in 1601, and each lookup steps through every year.
                    icalendar.Timezone.from_ical(zone.replace("DTSTART:1601", "DTSTART:1970"))
        self._zone = _zone(calendar.value("X-WR-TIMEZONE"))

    def of(self, entries: list[Entry]) -> list[Occurrence]:
        first = entries[0]
        if not first.is_exception and _is_cancelled(first):
            return []
        if len(entries) == 1 and not (first.repeats or first.is_exception):
            event = self._parse(first)
            start, end = recurring_ical_events.EventAdapter(event).span
            return [self._occurrence(event, start, end, None)]
        found = []
        for event in self._repeats(entries):
            if not _is_cancelled(event["ENTRY"]):
                times = (event[name].dt for name in ("DTSTART", "DTEND", "RECURRENCE-ID"))
                found.append(self._occurrence(event, *times))
        return found

    def _repeats(self, entries: list[Entry]) -> Iterator[Any]:
        series: Any = icalendar.Calendar()
        if isinstance(self._zone, ZoneInfo):
            series["X-WR-TIMEZONE"] = self._zone.key
        for entry in entries:
            try:
                series.add_component(self._parse(entry))
            except Exception as error:
                self._faults.append(Fault(entry, _cause(error)))
        if not (starts := [event["DTSTART"].dt for event in series.subcomponents]):
            return
        scope, query = self._scope, recurring_ical_events.of(series)
        spans = [(scope.since - DAY, scope.until + DAY)]
        if entries[0].uid in scope.uids or any(entry.name in scope.names for entry in entries):
            later = {instant(start, UTC) for start in (*starts, *scope.starts)}
            spans += [(at - DAY, at + DAY) for at in sorted(later) if at >= scope.until]
        # Times in one zone are compared as they stand, which is many times quicker.
        zone = getattr(starts[0], "tzinfo", None) or UTC
        for since, until in spans:
            events = query.between(since.astimezone(zone), until.astimezone(zone))
            if len(events) > MAX_REPEATS:
                raise _TooSlow
            yield from events

    def _parse(self, entry: Entry) -> Any:
        lines = ["BEGIN:VEVENT", *entry.lines, "END:VEVENT"]
        event: Any = icalendar.Event.from_ical("\n".join(lines))
        for name in _TIMES:
            if name in dict(event.errors) or (entry.values.get(name) and name not in event):
                raise Unreadable(_("Its {property} is not valid.").format(property=name))
        if not isinstance(start := "DTSTART" in event and event["DTSTART"].dt, date):
            raise Unreadable(_("It has no start."))
        if isinstance(start, datetime):
            if not start.tzinfo and (zone := event["DTSTART"].params.get("TZID")):
                cause = _("Its time zone, {zone}, is unknown, so its time is taken as local.")
                self._faults.append(Fault(entry, cause.format(zone=zone), is_left_out=False))
            self._include_last_day(event.get("RRULE"), start.tzinfo or self._zone)
        if "\ufffd" in entry.name:
            cause = _("Its title is not in UTF-8. Save the calendar as UTF-8.")
            self._faults.append(Fault(entry, cause, is_left_out=False))
        event["UID"], event["SEQUENCE"], event["ENTRY"] = entry.uid, _sequence(entry), entry
        return event

    def _include_last_day(self, rule: object, zone: tzinfo | None) -> None:
        """The library ends a rule at the midnight in UTC that begins a bare day."""
        if isinstance(rule, dict) and (until := rule.get("UNTIL")) and type(until[0]) is date:
            last = datetime.combine(until[0], time(23, 59, 59), zone)
            with suppress(OverflowError):
                rule["UNTIL"] = [last.astimezone(UTC) if zone else last]

    def _occurrence(self, event: Any, start: date, end: date, slot: date | None) -> Occurrence:
        entry, slot = event["ENTRY"], slot and self._fixed(slot)
        texts = (_text(event.get(name, "")) for name in ("SUMMARY", "LOCATION", "DESCRIPTION"))
        return Occurrence(entry.uid, entry.name, self._fixed(start), self._fixed(end), slot, *texts)

    def _fixed(self, when: date) -> date:
        # Some calendars write "for ever" as the last day there is, which no zone can be added to.
        when = when.replace(2999, 1, 1) if when.year > 2999 else when
        when = when.replace(1000, 1, 1) if when.year < 1000 else when
        if isinstance(when, datetime) and (zone := when.tzinfo or self._zone):
            return instant(when, zone)
        return when


def _zone(name: str) -> tzinfo | None:
    with suppress(OSError):  # The name of a folder of zones, such as "Asia".
        return tzp.timezone(name) if name and not name.startswith("/") else None
    return None


def _is_cancelled(entry: Entry) -> bool:
    return entry.values.get("STATUS", "").upper() == "CANCELLED"


def _text(value: object) -> str:
    return str(value[0] if isinstance(value, list) else value).strip()


def _cause(error: Exception) -> str:
    if isinstance(error, Unreadable):
        return str(error)
    return _("Its times could not be worked out ({reason}).").format(reason=str(error)[:200])


@contextmanager
def _time_limit(seconds: float) -> Iterator[None]:
    """Stops this thread's work at a function call once the time is up.

    A rule that never matches is tried for every day up to the year 9999 in one step of dateutil's
    iterator, so nothing outside that step can stop it.
    """
    deadline, calls = thread_time() + seconds, 0

    def check(*_event: object) -> None:
        nonlocal calls
        calls += 1
        if not calls % 64 and thread_time() > deadline:
            raise _TooSlow

    tracer = sys.gettrace()
    sys.settrace(check)
    try:
        yield
    finally:
        sys.settrace(tracer)
