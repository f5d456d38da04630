from datetime import UTC, date, datetime

import pytest

from wakeful.errors import Refused
from wakeful.timing import check_calendar, day_off, parse_schedule

# China worked on Saturday 14 February 2026, and then rested until the 23rd.
BEFORE_SPRING_FESTIVAL = datetime(2026, 2, 13, 2, tzinfo=UTC)


@pytest.mark.parametrize(
    ("text", "options", "days"),
    [
        ("每个工作日9点", {"default_calendar": "CN"}, ["02-14", "02-24"]),
        ("每个工作日9点", {}, ["02-14", "02-24"]),
        ("every workday at 9", {}, ["02-14", "02-24"]),
        ("每个工作日9点", {"tz": "Asia/Singapore"}, ["02-16", "02-17"]),
        ("北京时间每个工作日9点", {"tz": "Europe/Paris"}, ["02-14", "02-24"]),
        ("每个中国工作日9点", {"tz": "Asia/Singapore"}, ["02-14", "02-24"]),
        ("每个工作日1:00am", {"tz": "UTC"}, ["02-14", "02-24"]),
        ("every workday at 1am", {"tz": "UTC"}, ["02-16", "02-17"]),
        ("每个工作日9点", {"default_calendar": "US"}, ["02-17", "02-18"]),
        ("周一至周五9点", {}, ["02-16", "02-17"]),
        ("every workday at 9", {"calendar": "US", "default_calendar": "CN"}, ["02-17", "02-18"]),
        ("weekdays at 9", {"default_calendar": "CN"}, ["02-16", "02-17"]),
        ("weekdays at 9", {"calendar": "CN"}, ["02-24", "02-25"]),
        ("0 9 * * *", {"calendar": "CN"}, ["02-14", "02-24"]),
        ("every 24h", {"calendar": "CN"}, ["02-14", "02-24"]),
        ("每月最后一个工作日", {"default_calendar": "CN"}, ["02-28", "03-31"]),
        ("0 9 LW * *", {"default_calendar": "CN"}, ["02-27", "03-31"]),
    ],
)
def test_only_workday_phrases_follow_the_setting(text, options, days):
    schedule = parse_schedule(text, now=BEFORE_SPRING_FESTIVAL, **{"tz": "Asia/Shanghai"} | options)
    first = schedule.first(BEFORE_SPRING_FESTIVAL)
    assert [f"{slot:%m-%d}" for slot in (first, schedule.next_after(first))] == days


def test_holidays_have_names_and_weekends_do_not():
    assert day_off("US", date(2027, 11, 25)) == "Thanksgiving Day"
    assert day_off("US", date(2027, 11, 27)) is None


def test_codes_are_stored_in_one_spelling():
    assert [check_calendar(code) for code in ("cn", "CHN", "de_by")] == ["CN", "CN", "DE-BY"]


@pytest.mark.parametrize(
    ("calendar", "year", "uncharted"),
    [("CN", 2026, None), ("CN", 2040, 2040), ("US", 2040, None), ("US", 2200, 2200)],
)
def test_year_with_no_official_dates_is_reported(calendar, year, uncharted):
    schedule = parse_schedule("workdays", now=BEFORE_SPRING_FESTIVAL, tz="UTC", calendar=calendar)
    assert schedule.uncharted_year(datetime(year, 6, 1, tzinfo=UTC)) == uncharted


@pytest.mark.parametrize(
    ("text", "options", "days"),
    [
        ("every thanksgiving", {"calendar": "US"}, ["2026-11-26", "2027-11-25"]),
        ("every thanksgiving", {"default_calendar": "CA"}, ["2026-10-12", "2027-10-11"]),
        ("every christmas", {"calendar": "US"}, ["2026-12-25", "2027-12-25"]),
        ("every german unity day", {"calendar": "DE"}, ["2026-10-03", "2027-10-03"]),
        ("每年国庆节", {"calendar": "SG"}, ["2026-08-09", "2027-08-09"]),
        # 2028 has a leap fifth month, from 23 June.
        ("每年端午节,从2028-01-01开始", {}, ["2028-05-28", "2029-06-16"]),
        ("每月初一,从2028-06-01开始", {}, ["2028-06-23", "2028-07-22"]),
    ],
)
def test_holidays_and_lunar_dates_come_round(text, options, days):
    schedule = parse_schedule(text, now=BEFORE_SPRING_FESTIVAL, tz="Europe/London", **options)
    first = schedule.first(BEFORE_SPRING_FESTIVAL)
    assert [str(slot.date()) for slot in (first, schedule.next_after(first))] == days


@pytest.mark.parametrize("text", ["thanksgiving", "mother's day", "国庆节"])
def test_holiday_of_an_unknown_country_is_refused(text):
    with pytest.raises(Refused, match="depends on the country"):
        parse_schedule(text, now=BEFORE_SPRING_FESTIVAL, tz="America/New_York")
