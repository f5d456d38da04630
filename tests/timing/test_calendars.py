from datetime import UTC, date, datetime

import pytest

from wakeful.timing import check_calendar, day_off, parse_schedule

# China worked on Saturday 14 February 2026, and then rested until the 23rd.
BEFORE_SPRING_FESTIVAL = datetime(2026, 2, 13, 2, tzinfo=UTC)


@pytest.mark.parametrize(
    ("text", "options", "days"),
    [
        ("每个工作日9点", {"default_calendar": "CN"}, ["02-14", "02-24"]),
        ("every workday at 9", {}, ["02-16", "02-17"]),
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
    schedule = parse_schedule(text, now=BEFORE_SPRING_FESTIVAL, tz="Asia/Shanghai", **options)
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
