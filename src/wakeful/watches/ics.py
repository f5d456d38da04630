"""Cuts iCalendar text into its events, without parsing them.

Parsing years of events takes many seconds, and Google sends other bytes at every request.
So only the events that matter are parsed, and one at a time, so that a broken one hides no other.
"""

import re
from contextlib import suppress
from datetime import date, timedelta

from icalendar import vDDDTypes
from msgspec import Struct

from wakeful.language import _
from wakeful.shell import charsets
from wakeful.watches.reading import Document, Unreadable

_BOUNDARY = re.compile(r"\n(BEGIN|END):(VCALENDAR|VEVENT|VTIMEZONE) *(?=\n)", re.I)
_ALARM = re.compile(r"\nBEGIN:VALARM.*?(?:\nEND:VALARM|\Z)", re.I | re.S)
_PROPERTY = re.compile(
    r"\n((UID|SUMMARY|DESCRIPTION|LOCATION|STATUS|SEQUENCE|DTSTART|DTEND|DURATION"
    r'|RRULE|RDATE|EXDATE|RECURRENCE-ID)(?=[;:])(?:;(?:[^":\n]++|"[^"\n]*+")*+)?:?(.*))',
    re.I,
)


class Entry(Struct):
    """One VEVENT: the lines that a watch needs, and their values as they are written."""

    lines: list[str]
    values: dict[str, str]

    @property
    def uid(self) -> str:
        return self.values.get("UID", "")

    @property
    def name(self) -> str:
        return self.values.get("SUMMARY", "")

    @property
    def is_exception(self) -> bool:
        return "RECURRENCE-ID" in self.values

    @property
    def repeats(self) -> bool:
        return bool(self.values.get("RRULE") or self.values.get("RDATE"))

    def days(self) -> tuple[date, date]:
        """The first and last day that it can bear on, give or take its zone. In doubt, all."""
        values = self.values
        with suppress(KeyError, ValueError, TypeError, OverflowError):
            first = last = _day(values["DTSTART"])
            if values.get("RDATE") or (self.is_exception and "RANGE=" in "".join(self.lines)):
                return date.min, date.max
            if "DTEND" in values:
                last = _day(values["DTEND"])
            elif "DURATION" in values:
                last += vDDDTypes.from_ical(values["DURATION"])  # type: ignore[no-untyped-call]
            days = [first, last]
            if rule := values.get("RRULE"):
                until = rule.upper().partition("UNTIL=")[2]
                days.append(_day(until) + max(last - first, timedelta()) if until else date.max)
            if self.is_exception:
                days.append(_day(values["RECURRENCE-ID"]))
            return min(days), max(days)
        return date.min, date.max


class Calendar(Struct):
    """One VCALENDAR."""

    header: str = ""
    zones: list[str] = []
    entries: list[Entry] = []

    def value(self, name: str) -> str:
        found = re.search(rf"\n{name}(?:;[^:\n]*)?:(.*)", self.header, re.I)
        return found[1].strip() if found else ""


def text_of(document: Document) -> str:
    body = document.body
    if b"\0" not in body[:8]:  # A line may be folded inside a character, though not in UTF-16.
        body = re.sub(rb"\n[ \t]", b"", body.replace(b"\r\n", b"\n"))
    if (text := charsets.text_of(body, document.content_type)) is None:
        raise Unreadable(_("It is not a calendar."))
    return text


def calendars_in(text: str) -> list[Calendar]:
    text = re.sub(r"\n[ \t]", "", text.replace("\r\n", "\n").replace("\r", "\n"))
    parts = _BOUNDARY.split(f"\n{text.strip()}\n")
    calendars: list[Calendar] = []
    is_open = False
    for verb, name, lines in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
        match verb.upper(), name.upper():
            case "BEGIN", "VCALENDAR":
                if is_open:
                    break
                calendars.append(Calendar(lines))
                is_open = True
            case _ if not calendars:
                break
            case "END", "VCALENDAR":
                is_open = False
            case "BEGIN", "VEVENT":
                calendars[-1].entries.append(_entry(lines))
            case "BEGIN", "VTIMEZONE":
                calendars[-1].zones.append(f"BEGIN:VTIMEZONE{lines}\nEND:VTIMEZONE\n")
            case _:
                calendars[-1].header += lines
    if not calendars:
        raise Unreadable(_("It is not a calendar.") if text.strip() else _("It is empty."))
    if is_open:
        raise Unreadable(_("The calendar is cut off before its end."))
    return calendars


def _entry(lines: str) -> Entry:
    found = _PROPERTY.findall(_ALARM.sub("", lines))
    return Entry(
        [line.rstrip() for line, _name, value in found if value.strip()],
        {name.upper(): value.strip() for _line, name, value in found},
    )


def _day(value: str) -> date:
    return date.fromisoformat(value[:8])
