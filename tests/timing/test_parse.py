import csv
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import msgspec
import pytest

from wakeful.errors import Refused
from wakeful.timing import After, Idle, Once, Schedule, Webhook, parse_schedule

NOW = datetime.fromisoformat("2027-03-10T14:20:00+08:00")
TABLE = Path(__file__).with_name("cases.tsv").read_text(encoding="utf-8").splitlines()
CASES = list(csv.DictReader(TABLE, delimiter="\t"))


def parse(text, **options):
    return parse_schedule(text, **{"now": NOW, "tz": "Asia/Shanghai"} | options)


def slots(schedule, now=NOW, count=3):
    found = [schedule.first(now)]
    while len(found) < count and (slot := schedule.next_after(found[-1])):
        found.append(slot)
    return found


def instants(*texts):
    return [datetime.fromisoformat(text) for text in texts]


@pytest.mark.parametrize("case", CASES, ids=lambda c: c["when"])
def test_each_kind_of_schedule_fires_when_expected(case):
    now = datetime.fromisoformat(case["from"])
    options = {"now": now, "tz": case["tz"]}
    if case["options"]:
        flag, value = case["options"].split()
        options[flag[2:].replace("-", "_")] = value
    if case["expected"].startswith("refuse: "):
        with pytest.raises(Refused) as refusal:
            parse(case["when"], **options)
        assert case["expected"].removeprefix("refuse: ") in str(refusal.value)
    else:
        assert slots(parse(case["when"], **options), now) == instants(*case["expected"].split())


def test_now_is_due_at_once_and_only_once():
    schedule = parse("Now")
    assert (schedule.immediate, schedule.recurring, slots(schedule)) == (True, False, [NOW])


def test_iso_instant_keeps_its_microseconds():
    at = datetime(2027, 4, 1, 1, 0, 0, 123456, UTC)
    assert parse("2027-04-01T01:00:00.123456Z").rule == Once(at)
    assert parse("2027-04-01T09:00:00.123456").rule == Once(at)


def test_days_keep_the_clock_time_over_a_change_and_hours_do_not():
    options = {"now": datetime.fromisoformat("2027-03-13T12:00-05:00"), "tz": "America/New_York"}
    found = [parse(text, **options).rule.at for text in ("in 1 day", "in 24h")]
    assert found == instants("2027-03-14T12:00-04:00", "2027-03-14T13:00-04:00")


@pytest.mark.parametrize(
    ("text", "rule"),
    [
        ("after Nightly-Backup", After("Nightly-Backup")),
        ("After 3f2a", After("3f2a")),
        ("備份 完成後", After("備份")),
        ("webhook", Webhook()),
        ("idle 30m", Idle(1800)),
        ("after half an hour idle", Idle(1800)),
        ("空闲半小时后", Idle(1800)),
    ],
)
def test_events_have_no_slots(text, rule):
    schedule = parse(text)
    assert (schedule.rule, schedule.recurring, schedule.first(NOW)) == (rule, True, None)


def test_idle_job_keeps_to_its_hours_calendar_and_end():
    schedule = parse("idle 30m", hours="09:00-18:00", calendar="US", until="2027-03-15")
    times = ("10T09:00", "10T18:00", "13T12:00", "15T17:59", "16T12:00")
    allowed = [schedule.allows(at) for at in instants(*(f"2027-03-{t}+08:00" for t in times))]
    assert allowed == [True, False, False, True, False]


@pytest.mark.parametrize(
    ("text", "zone"),
    [
        ("every day at 9am UTC", "UTC"),
        ("every day at 9 (Europe/London)", "Europe/London"),
        ("daily at 9am ET", "America/New_York"),
        ("daily at 9am tokyo time", "Asia/Tokyo"),
        ("daily at 9 utc+8", "Etc/GMT-8"),
        ("CRON_TZ=Asia/Tokyo 0 9 * * *", "Asia/Tokyo"),
        ("紐約時間每天9點", "America/New_York"),
    ],
)
def test_zone_in_the_text_wins(text, zone):
    schedule = parse(text)
    assert (schedule.tz, schedule.describe()) == (zone, "at 09:00 every day")


def test_not_recurring_takes_the_next_match_only():
    assert slots(parse("0 18 * * 5", recurring=False)) == instants("2027-03-12T18:00+08:00")


@pytest.mark.parametrize(
    ("until", "last"),
    [
        ("2027-03-12", "2027-03-12T23:00+08:00"),
        ("friday", "2027-03-12T23:00+08:00"),
        ("today", "2027-03-10T23:00+08:00"),
        ("明天中午", "2027-03-11T12:00+08:00"),
        ("2027-03-11T00:30:00Z", "2027-03-11T08:00+08:00"),
    ],
)
def test_until_takes_in_its_instant_or_its_whole_day(until, last):
    assert slots(parse("@hourly", until=until), count=99)[-1:] == instants(last)


@pytest.mark.parametrize(
    ("text", "options", "reason"),
    [
        ("in 5 minutes", {"recurring": True}, 'write "every 5 minutes"'),
        ("friday at 5pm", {"times": 3}, '"every Friday at 17:00"'),
        ("daily at 3am", {"hours": "08:00-22:00"}, "never runs within the hours 08:00-22:00"),
        ("tomorrow at 3am", {"hours": "08:00-22:00"}, "never runs"),
        ("every sunday", {"calendar": "US"}, "never runs on a working day in US"),
        ("every friday", {"until": "tomorrow"}, "never runs before its end"),
        ("daily", {"until": "2027-03-01"}, "in the past"),
        ("daily until friday", {"until": "tomorrow"}, "already says when it ends"),
        ("daily", {"until": "every friday"}, "does not name one moment"),
        ("daily", {"times": 0}, "number of times"),
        ("daily", {"calendar": "Narnia"}, "no calendar"),
        ("daily", {"calendar": "US-ZZ"}, "no region"),
        ("daily", {"days_match": "some"}, '"any" or "all"'),
        ("daily", {"tz": "GMT+8"}, "is an offset"),
        ("daily", {"tz": "Beijing"}, "Did you mean Asia/Shanghai"),
        ("daily", {"tz": "../../etc/passwd"}, "not a time zone"),
        ("in 5m" + " " * 500, {}, "at most 500"),
        ("", {}, "No time was given"),
        ("\x1b[2J", {}, '"\ufffd\\[2j"'),
    ],
)
def test_options_that_cannot_work_are_refused(text, options, reason):
    with pytest.raises(Refused, match=reason):
        parse(text, **options)


@pytest.mark.parametrize(
    ("text", "options", "note"),
    [
        ("tomorrow", {}, "No time was given, so it is 09:00."),
        ("每周五下午", {}, "No time was given, so it is 15:00."),
        ("0 9 1 * 1", {}, "use --days-match all"),
        ("0 9 1 * 1", {"days_match": "all"}, "use --days-match any"),
        ("0 9 */2 * 1", {}, "without a star"),
        ("0 9 31 * *", {}, "no 31st"),
        ("workdays at 9", {"tz": "Europe/Paris"}, "No calendar is set"),
        ("工作日9点", {}, "make-up workdays count"),
        ("每年除夕", {}, "ordinary month only. In a lunar month with no 30th, it runs on the 29th"),
        ("每月初一", {}, "in leap months too"),
        ("eid al-fitr 2035", {"calendar": "ID"}, "is an estimate"),
    ],
)
def test_confirmation_says_what_was_assumed(text, options, note):
    assert note in " ".join(parse(text, **options).notes())


def test_plain_schedule_needs_no_note():
    assert parse("0 18 * * 1-5").notes() == []


def test_description_includes_every_limit():
    schedule = parse("every 30m", hours="22:00-06:00", calendar="cn", until="2027-04-01", times=5)
    assert schedule.describe() == (
        "every 30 minutes, only between 22:00 and 06:00, except on days off in CN, "
        "until Thu 1 Apr 2027, 5 times in all"
    )


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("every 1s", 1), ("*/7 * * * *", 240), ("0,20 0 9 * * *", 20), ("0,59 0,23 * * *", 60)],
)
def test_shortest_gap_counts_the_turn_of_the_hour_and_day(text, seconds):
    assert parse(text).shortest_gap() == timedelta(seconds=seconds)


def test_stored_form_does_not_change():
    stored = (
        b'{"rule":{"kind":"wallclock","times":[57600],"days":{"weekdays":[4],'
        b'"cycle":["week",2,"2027-03-12"]}},"tz":"Asia/Shanghai","hours":[28800,79200]}'
    )
    schedule = parse("every other friday at 4pm", hours="08:00-22:00")
    assert msgspec.json.encode(schedule) == stored
    assert msgspec.json.decode(stored, type=Schedule) == schedule


def test_grammars_and_libraries_load_only_when_needed():
    code = """
import sys, datetime, wakeful.timing
print(*sys.modules)
for text in ("tomorrow at 9am", "weekdays at 18:00", "march 3"):
    now = datetime.datetime.fromisoformat("2027-03-10T00:00Z")
    wakeful.timing.parse_schedule(text, now=now, tz="Asia/Shanghai", default_calendar="US")
print(*sys.modules)
"""
    output = subprocess.check_output([sys.executable, "-c", code], text=True)
    loaded, after_parsing = map(str.split, output.splitlines())
    assert not {"holidays", "lunar_python"} & set(after_parsing)
    assert "wakeful.timing.parse" in loaded
    assert not {"holidays", "cronsim", "tzlocal", "wakeful.timing.phrases"} & set(loaded)
