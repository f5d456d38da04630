"""Writes calendars for the tests of watches."""


def event(title, start, *lines, uid=None):
    """`start` is what follows DTSTART, or a day and time of January 2027 in UTC, as "04T09"."""
    if start[0] not in ":;":
        start = f":202701{start}0000Z\nDURATION:PT1H"
    head = ["BEGIN:VEVENT", f"UID:{uid or title}", f"SUMMARY:{title}", f"DTSTART{start}"]
    return "\n".join([*head, *lines, "END:VEVENT"])


def calendar(*parts):
    lines = ["BEGIN:VCALENDAR", "VERSION:2.0", "PRODID:tests", *parts, "END:VCALENDAR", ""]
    return "\n".join(lines).replace("\n", "\r\n")
