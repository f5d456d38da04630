import csv
import random
import re
from datetime import datetime
from pathlib import Path

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wakeful.errors import Refused
from wakeful.timing import Schedule, format_instant, parse_schedule

NOW = datetime.fromisoformat("2027-03-10T14:20:00+08:00")  # a Wednesday
TABLE = Path(__file__).with_name("accepted.tsv").read_text(encoding="utf-8").splitlines()
ACCEPTED = list(csv.DictReader(TABLE, delimiter="\t"))


def parse(text, now=NOW):
    return parse_schedule(text, now=now, tz="Asia/Shanghai")


@pytest.mark.parametrize("row", ACCEPTED, ids=lambda row: row["when"])
def test_wording_is_understood(row):
    schedule = parse(row["when"])
    assert schedule.describe() == row["description"]
    assert format_instant(schedule.first(NOW), schedule.tz, now=NOW) == row["first"]


def test_case_spacing_and_width_change_nothing():
    for row in ACCEPTED:
        wide = "".join(chr(ord(c) + 0xFEE0) if "!" <= c <= "~" else c for c in row["when"])
        spellings = [f" {row['when'].upper()}\n", row["when"].replace(" ", "\u3000 "), wide]
        assert {parse(text).describe() for text in spellings} == {row["description"]}


@pytest.mark.parametrize(
    ("text", "now"),
    [
        *(
            (text, NOW)
            for text in (
                *("2 hours", "5分钟", "at 5:30", "every day at 9 and 5", "at 8 and 10pm daily"),
                *("every hour from 9 to 5", "every hour from 10 to 8", "tomorrow at midnight"),
                *("every sunday at midnight", "10 past midnight tomorrow", "next sunday", "3/4"),
                *("every second friday", "every third friday", "9am CST", "明天3点半", "周五五点"),
                *("明天上午12点", "每天上午9点和3点", "明天半夜2点", "每隔一天早上8点"),
                *("每隔两天早上8点", "每隔一周的周五", "每隔一个月的1号", "2028年除夕"),
            )
        ),
        ("next monday", datetime.fromisoformat("2027-03-14T12:00+08:00")),
        ("今晚1点", datetime.fromisoformat("2027-03-10T00:30+08:00")),
    ],
)
def test_ambiguous_phrase_offers_two_readings_that_can_be_pasted_back(text, now):
    with pytest.raises(Refused) as refusal:
        parse(text, now)
    offered = re.search(r'Write "(.+)" or "(.+)"\.$', str(refusal.value))
    assert parse(offered[1], now) != parse(offered[2], now)


REFUSED = {
    "Did not understand": (
        *("in a few minutes", "in 5", "in 5 minutes ago", "in -5 minutes", "yesterday"),
        *("tomorrow at", "tomorrow 9", "tomorrow at 9 or 10", "end of day", "every 5", "after 5pm"),
        *("every morning and evening", "every hour during business hours", "in 1,000 seconds"),
        *("两三分钟后", "一百五分钟后", "5分钟内", "3月15日后", "明天9点提醒我开会", "上周五"),
        *("周五下班前", "新年", "每周一9点和周五17点", "每月初", "半个月后"),
    ),
    "cannot be one schedule": ("every monday at 9am friday at 5pm", "today tomorrow"),
    "once each or repeatedly": ("mon and wed at 9", "周末10点", "at 9am and 5pm"),
    "not name one moment": ("in 2 hours at 5pm", "2027-04-01 09:00-10:00", "一点五小时后", "半点"),
    "does not fit": ("tomorrow morning at 5pm", "上午15点", "at 0pm"),
    "not a time of day": ("at 25:00", "at 9:60", "at 24:30"),
    "never runs": ("feb 30", "2月30日", "每月32号", "2027-13-01T09:00", "0 0 31 4 *"),
    "in the past": ("today at 9", "march 10 at 9am", "这周一", "Jan 1 2026"),
    "disagrees with itself": ("Monday March 12", "3月12日周一"),
    "names no day": ("next week", "next month", "下周"),
    "names no month": ("last friday", "every second business day", "第一个周一"),
    "not say which day": ("monthly", "weekly at 9am", "每年"),
    "not say how often": ("every day from 9 to 17",),
    "times named": ("twice a day", "twice a day at 9am", "每周三次"),
    "two ways": ("every friday the 13th", "every 2 days on monday"),
    "an interval and a time": ("every 2 hours at 9am",),
    "only for its end": ("every day until friday at 6pm",),
    "is unclear": ("every other weekday", "every quarter on the 15th"),
    "could mean": ("小年", "圣诞夜8点", "八月十五", "每年三月三", "每月十五", "next easter"),
    "count of working days": ("每年春节前最后一个工作日",),
    "ordinary month": ("每年闰五月初五",),
    "no holiday": ("thanksgiving", "easter (gr)"),
    "one moment": ("3 days after march 12 on friday", "前一天"),
    "whole days": ("2 hours before christmas",),
    "too short": ("every 500ms", "每0天"),
    "too long": ("in 999 years",),
    "out of range": ("9999-12-31T23:59:59-12:00", "0000-01-01"),
    "plain digits": ("in 1½ hours",),
    "field": ("0 9 32W * *", "0 9 L/2 * *", "0 22-2/2 * * *", "*/90 * * * *", "0 9 * * 8", "*/5"),
    "Quartz": ("0 0 9 ? * 2-6", "0 0 9 ? * 6L", "0 0 9 * * 2 *"),
}


@pytest.mark.parametrize(
    ("text", "reason"), [(text, reason) for reason, texts in REFUSED.items() for text in texts]
)
def test_wording_is_refused_with_its_reason(text, reason):
    with pytest.raises(Refused, match=reason):
        parse(text)


def fires_or_is_refused(text):
    try:
        schedule = parse(text)
    except Refused as refusal:
        assert str(refusal).isprintable()
        return False
    assert msgspec.json.decode(msgspec.json.encode(schedule), type=Schedule) == schedule
    assert schedule.describe().startswith(("after", "when")) or schedule.first(NOW) >= NOW
    return True


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.text())
def test_any_text_fires_or_is_refused(text):
    fires_or_is_refused(text)


def test_spliced_phrases_fire_or_are_refused():
    chance = random.Random(0)
    phrases = [re.findall(r"[a-zA-Z]+ ?|\d+|.", row["when"]) for row in ACCEPTED]
    accepted = 0
    for _ in range(6000):
        one, other = chance.sample(phrases, 2)
        pieces = one[: chance.randint(0, len(one))] + other[chance.randrange(len(other)) :]
        if chance.random() < 0.3:
            pieces[chance.randrange(len(pieces))] = chance.choice(["0", "24", "31", "99", "9999"])
        accepted += fires_or_is_refused("".join(pieces))
    assert accepted > 300
