import asyncio
from datetime import UTC, datetime, timedelta
from itertools import count

import pytest

from tests.watches.calendars import calendar, event
from wakeful.config.settings import Settings
from wakeful.watches import calendar as reader
from wakeful.watches import occurrences
from wakeful.watches.looking import look_at
from wakeful.watches.reading import Document, Look, Unreadable

MONDAY = datetime(2027, 1, 4, 7, tzinfo=UTC)
DAILY, WEEKLY = "RRULE:FREQ=DAILY", "RRULE:FREQ=WEEKLY"


def look(hour=0, ahead=12, tz="UTC", state=None, now=MONDAY):
    now += timedelta(hours=hour)
    return Look(now=now, horizon=now + timedelta(hours=ahead), tz=tz, state=state)


def read(*parts, **options):
    return reader.read(Document(calendar(*parts).encode()), look(**options))


def brief(reading):
    return [
        f"{item.status} {item.title} {item.date[8:13]}"
        + (f" from {item.before[8:13]}" if item.before else "")
        for item in reading.items
        if item.date
    ]


class Watch:
    def __init__(self):
        self.state = None

    def sees(self, *parts, **options):
        self.reading = read(*parts, state=self.state, **options)
        self.state = self.reading.state
        again = read(*parts, state=self.state, **options)
        assert (again.items, again.state) == ([], self.state)
        return brief(self.reading)


def zone(name, offset):
    return (
        f"BEGIN:VTIMEZONE\nTZID:{name}\nBEGIN:STANDARD\nDTSTART:16010101T000000\n"
        f"TZOFFSETFROM:{offset}\nTZOFFSETTO:{offset}\nEND:STANDARD\nEND:VTIMEZONE"
    )


def test_items_are_the_events_that_have_not_ended_and_start_before_the_horizon():
    reading = read(
        "X-WR-CALNAME:Work\\, mostly",
        event("Later", "04T15"),
        event("Over", "04T06"),
        event("At the horizon", "04T19"),
        event("Off", "04T10", "STATUS:CANCELLED"),
        event("Under way", ":20270104T063000Z", "DTEND:20270104T073000Z"),
        event("Years ago", ":20200104T090000Z"),
    )
    assert brief(reading) == ["new Under way 04T06", "new Later 04T15"]
    assert (reading.title, reading.total) == ("Work, mostly", 6)
    assert reading.stale_at == MONDAY.replace(hour=19)


@pytest.mark.parametrize(
    ("description", "text"),
    [
        ("Bring a\\, b\\n\\n\\n\\nAsk <bo@example.org>", "Bring a, b\n\nAsk <bo@example.org>"),
        ("<b>Plan</b><br>Q&amp\\;A", "Plan\nQ&A"),
    ],
)
def test_item_has_its_place_and_clean_text_and_no_link(description, text):
    alarm = "BEGIN:VALARM\nDESCRIPTION:Ring\nDURATION:PT5M\nEND:VALARM"
    lines = (f"DESCRIPTION:{description}", "LOCATION:三楼", "URL:https://example.org/secret", alarm)
    [item] = read(event("周会", "04T09", *lines)).items
    assert (item.title, item.location, item.text, item.link) == ("周会", "三楼", text, None)
    assert item.end == "2027-01-04T10:00:00+00:00"


@pytest.mark.parametrize(
    ("parts", "start", "end"),
    [
        ([event("a", ";VALUE=DATE:20270104")], "2027-01-04", "2027-01-04"),
        ([event("a", ":20270104", "DTEND:20270104")], "2027-01-04", "2027-01-04"),
        ([event("a", ":20261220", "DTEND:20270107")], "2026-12-20", "2027-01-06"),
        ([event("a", ":19900104", "RRULE:FREQ=YEARLY")], "2027-01-04", "2027-01-04"),
        ([event("a", ":20261220", "DURATION:P3W")], "2026-12-20", "2027-01-09"),
        ([event("a", ":20270104T180000")], "2027-01-04T18:00:00+08:00", None),
        ([event("a", ":20260104T180000", DAILY)], "2027-01-04T18:00:00+08:00", None),
        (
            [event("a", ";TZID=Europe/Berlin:20260706T090000", WEEKLY)],
            "2027-01-04T16:00:00+08:00",
            None,
        ),
        (
            [event("a", ';TZID="W. Europe Standard Time":20260706T090000', WEEKLY)],
            "2027-01-04T16:00:00+08:00",
            None,
        ),
        (
            ["X-WR-TIMEZONE:Europe/Berlin", event("a", ":20260706T070000Z", WEEKLY)],
            "2027-01-04T16:00:00+08:00",
            None,
        ),
        (
            ["X-WR-TIMEZONE:Europe/Berlin", event("a", ":20270104T090000")],
            "2027-01-04T16:00:00+08:00",
            None,
        ),
        (
            [event("a", ":20270101T090000Z", f"{DAILY};UNTIL=20270104")],
            "2027-01-04T17:00:00+08:00",
            None,
        ),
        (
            [event("a", ":20200101T090000Z", "RDATE:20270104T100000Z")],
            "2027-01-04T18:00:00+08:00",
            None,
        ),
    ],
)
def test_times_are_in_the_zone_of_the_job(parts, start, end):
    items = read(*parts, tz="Asia/Shanghai", ahead=8).items
    assert [(item.date, item.end) for item in items] == [(start, end or start)]


def test_two_calendars_may_give_one_name_to_different_zones():
    meeting = event("a", ";TZID=Customized Time Zone:20270104T120000")
    for offset, hour in (("+0100", "11"), ("+0300", "09")):
        assert brief(read(meeting, zone("Customized Time Zone", offset))) == [f"new a 04T{hour}"]


def test_long_series_in_a_zone_of_outlook_follows_its_summer_time():
    name = "(UTC+01:00) Amsterdam, Berlin"
    parts = "".join(
        f"BEGIN:{part}\nDTSTART:16010101T020000\nTZOFFSETFROM:{old}\nTZOFFSETTO:{new}\n"
        f"RRULE:FREQ=YEARLY;BYDAY=-1SU;BYMONTH={month}\nEND:{part}\n"
        for part, old, new, month in (
            ("STANDARD", "+0200", "+0100", 10),
            ("DAYLIGHT", "+0100", "+0200", 3),
        )
    )
    reading = read(
        f"BEGIN:VTIMEZONE\nTZID:{name}\n{parts}END:VTIMEZONE",
        event("a", f';TZID="{name}":20260101T090000', f"{DAILY};UNTIL=20300101T000000Z"),
        now=datetime(2027, 3, 27, tzinfo=UTC),
        ahead=48,
    )
    assert brief(reading) == ["new a 27T08", "new a 28T07"]


def test_event_with_no_length_is_not_missed_by_a_look_at_its_very_time():
    assert brief(read(event("Pill", ":20270104T070000Z"), hour=0.001)) == ["new Pill 04T07"]


def test_events_that_share_a_uid_all_come_unless_one_is_a_later_version():
    a, b = event("a", "04T09", uid="1"), event("b", "04T10", uid="1")
    assert brief(read(a, b)) == ["new a 04T09", "new b 04T10"]
    assert brief(read(a, event("a", "04T11", "SEQUENCE:1", uid="1"))) == ["new a 04T11"]


ONCE, SERIES = event("a", "04T09"), event("a", "01T09", DAILY)
EXCEPTION = "RECURRENCE-ID:20270104T090000Z"
TWICE_A_DAY = f"{DAILY};BYHOUR=9,21"


@pytest.mark.parametrize("new_uids", [False, True])
@pytest.mark.parametrize(
    ("before", "after", "items"),
    [
        ([ONCE], [event("a", "04T09", "DESCRIPTION:x", "SEQUENCE:3", "DTSTAMP:20270104")], []),
        ([ONCE], [event("a", ";TZID=Asia/Shanghai:20270104T170000")], []),
        ([ONCE], [event("a", "04T11")], ["moved a 04T11 from 04T09"]),
        ([ONCE], [event("a", "04T05")], ["moved a 04T05 from 04T09"]),
        ([ONCE], [event("a", ":20280320T090000Z")], ["moved a 20T09 from 04T09"]),
        ([ONCE], [event("a", "04T09", "STATUS:CANCELLED")], ["cancelled a 04T09"]),
        ([ONCE], [], ["cancelled a 04T09"]),
        ([ONCE], [event("b", "04T10")], ["cancelled a 04T09", "new b 04T10"]),
        ([event("a", "09T09")], [], []),
        ([event("a", "09T09")], [ONCE], ["new a 04T09"]),
        ([SERIES], [SERIES], []),
        ([SERIES], [event("a", "01T10", DAILY)], ["moved a 04T10 from 04T09"]),
        ([SERIES], [event("a", "01T09", DAILY, "EXDATE:20270104T090000Z")], ["cancelled a 04T09"]),
        ([SERIES], [SERIES, event("a", "04T14", EXCEPTION)], ["moved a 04T14 from 04T09"]),
        ([SERIES], [event("a", "05T09", EXCEPTION), SERIES], ["moved a 05T09 from 04T09"]),
        ([SERIES], [SERIES, event("a", "30T14", EXCEPTION)], ["moved a 30T14 from 04T09"]),
        (
            [SERIES],
            [SERIES, event("a", "04T09", EXCEPTION, "STATUS:CANCELLED")],
            ["cancelled a 04T09"],
        ),
        (
            [SERIES],
            [event("a", "01T09", f"{DAILY};COUNT=3"), event("a", "04T11", DAILY, uid="rest")],
            ["moved a 04T11 from 04T09"],
        ),
        (
            [event("a", "04T09", WEEKLY)],
            [event("a", "06T09", WEEKLY)],
            ["moved a 06T09 from 04T09"],
        ),
        (
            [event("a", "01T09", TWICE_A_DAY)],
            [event("a", "01T09", TWICE_A_DAY, "EXDATE:20270104T090000Z")],
            ["cancelled a 04T09"],
        ),
        (
            [ONCE, event("a", "29T09", uid="next")],
            [event("a", "29T09", uid="next")],
            ["cancelled a 04T09"],
        ),
    ],
)
def test_what_an_edit_makes(before, after, items, new_uids):
    watch = Watch()
    watch.sees(*before)
    after = [part.replace("UID:", "UID:new-") if new_uids else part for part in after]
    assert watch.sees(*after) == items


def test_renamed_event_makes_no_item_and_is_cancelled_under_its_new_name():
    watch = Watch()
    watch.sees(ONCE)
    assert watch.sees(event("b", "04T09", "DESCRIPTION:Budget", uid="a")) == []
    assert watch.sees() == ["cancelled b 04T09"]
    assert watch.reading.items[0].text == "Budget"


@pytest.mark.parametrize(
    "moved", [[event("a", "30T09")], [event("a", "04T09", WEEKLY), event("a", "30T09", EXCEPTION)]]
)
def test_event_moved_beyond_the_horizon_comes_again_as_it_falls_due(moved):
    watch = Watch()
    watch.sees(*(moved[:-1] or [ONCE]))
    assert watch.sees(*moved) == ["moved a 30T09 from 04T09"]
    assert watch.sees(*moved, hour=72) == []
    assert watch.sees(*moved, hour=26 * 24) == ["new a 30T09"]


def test_event_that_has_ended_is_not_cancelled_and_is_forgotten():
    watch = Watch()
    watch.sees(ONCE)
    assert watch.sees(hour=4) == []
    assert watch.sees(hour=30) == []
    assert watch.state == "{}"


def test_shorter_horizon_or_another_zone_makes_no_item():
    parts = (event("a", "25T09"), event("b", ":20270126"), event("c", ":20270127T090000", WEEKLY))
    watch = Watch()
    assert len(watch.sees(*parts, ahead=25 * 24)) == 3
    assert watch.sees(*parts, ahead=1, tz="Asia/Tokyo") == []
    assert watch.sees(*parts, ahead=25 * 24) == []


def test_two_calendars_tell_the_same_story_and_every_change_is_another():
    def stories(uid):
        watch, told = Watch(), []
        for start in ("04T09", "04T11", "04T09", "04T11", None, "04T11", None):
            watch.sees(*([event("a", start, uid=uid)] if start else []))
            told += [item.story for item in watch.reading.items]
        return told

    assert stories("work") == stories("home")
    assert len(set(stories("work"))) == 7


@pytest.mark.parametrize(
    ("broken", "cause"),
    [
        (event("a", ":tomorrow"), "Its DTSTART is not valid."),
        (event("a", "04T09", "RRULE:FREQ=OFTEN"), "Its RRULE is not valid."),
        (event("a", "04T09", DAILY, "EXDATE:soon"), "Its EXDATE is not valid."),
        ("BEGIN:VEVENT\nUID:a\nSUMMARY:a", "It has no start."),
        (event("a", "04T09", "RRULE:FREQ=SECONDLY"), "Its rule repeats too often"),
        (event("a", "04T09", f"{DAILY};BYMONTH=2;BYMONTHDAY=30"), "Its rule repeats too often"),
        (event("a", "04T09", f"{DAILY};INTERVAL=0"), ""),
    ],
)
def test_broken_event_is_reported_once_and_hides_no_other(broken, cause, monkeypatch):
    watch = Watch()
    watch.sees(ONCE)
    monkeypatch.setattr(occurrences, "thread_time", count(step=0.005).__next__)
    assert watch.sees(broken, event("b", "04T10")) == ["new b 04T10"]
    assert watch.reading.items[-1].text.startswith(f"a: {cause}")
    assert watch.sees(ONCE, event("b", "04T10")) == []


def test_event_in_an_unknown_zone_comes_and_is_reported():
    meeting, notice = read(event("a", ";TZID=Mars:20270104T090000")).items
    assert meeting.date == "2027-01-04T09:00:00+00:00"
    assert "Its time zone, Mars, is unknown" in notice.text


def test_calendar_past_a_limit_is_refused(monkeypatch):
    monkeypatch.setattr(reader, "MAX_REMEMBERED", 5)
    with pytest.raises(Unreadable, match="more than 5 events"):
        read(event("a", "04T09", "RRULE:FREQ=HOURLY"))
    monkeypatch.setattr(occurrences, "CALENDAR_SECONDS", 0)
    with pytest.raises(Unreadable, match="could not be worked out within"):
        read(SERIES)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("", "It is empty"),
        ("<html>Sign in</html>", "It is not a calendar"),
        (calendar(ONCE)[:-4], "cut off"),
        (calendar(ONCE)[:60] + "\r\n" + calendar(), "cut off"),
    ],
)
def test_file_that_is_not_whole_is_unreadable(body, cause):
    with pytest.raises(Unreadable, match=cause):
        reader.read(Document(body.encode()), look())


CHINESE = calendar(event("周会", "04T09"))


@pytest.mark.parametrize(
    "document",
    [
        Document(CHINESE.encode("utf-8-sig")),
        Document(CHINESE.replace("周", "周\r\n\t").encode("utf-16")),
        Document(CHINESE.encode("gbk"), content_type="text/calendar; charset=GB2312"),
        Document(CHINESE.replace("\r\n", "\n").replace("SUMMARY", "Summary").encode()),
        Document(CHINESE.replace("\r\n", "\r").encode()),
        Document(CHINESE.encode().replace(b"\xe5\x91", b"\xe5\r\n \x91")),
    ],
)
def test_calendar_is_read_however_it_was_saved(document):
    assert brief(reader.read(document, look())) == ["new 周会 04T09"]


def test_title_that_is_not_utf_8_is_reported():
    _meeting, notice = reader.read(Document(CHINESE.encode("gbk")), look()).items
    assert "Save the calendar as UTF-8." in notice.text


def test_file_that_is_empty_at_the_first_look_is_a_calendar_once_it_is_saved(tmp_path):
    def find(known):
        return asyncio.run(look_at(["work.ics"], known, look(), str(tmp_path), Settings()))[0]

    (tmp_path / "work.ics").touch()
    empty = find({}).after
    assert empty.trouble.error == "It is empty."
    (tmp_path / "work.ics").write_text(calendar(ONCE))
    assert brief(find({"work.ics": empty})) == ["new a 04T09"]


def test_unchanged_calendar_is_read_again_only_when_an_event_falls_due(tmp_path, monkeypatch):
    path = tmp_path / "work.ics"
    path.write_text(calendar(ONCE, event("b", "20T09")))
    known, reads, came, real = {}, [], [], reader.read
    monkeypatch.setattr(reader, "read", lambda *given: reads.append(1) or real(*given))

    async def watch():
        for hour in range(0, 20 * 24, 2):
            [found] = await look_at([str(path)], known, look(hour, 3), str(tmp_path), Settings())
            known[str(path)] = found.after
            came.extend((hour, item.title) for item in found.items)

    asyncio.run(watch())
    assert came == [(0, "a"), (16 * 24, "b")]
    assert len(reads) == 4
