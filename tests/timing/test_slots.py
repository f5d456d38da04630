"""Slots over clock changes, against references that walk the clock."""

from datetime import UTC, datetime, timedelta
from functools import cache
from itertools import islice, pairwise, takewhile
from zoneinfo import ZoneInfo, available_timezones

import pytest
from cronsim import CronSim
from hypothesis import given, settings
from hypothesis import strategies as st

from wakeful.errors import Refused
from wakeful.timing import Cron, Schedule, due_between, parse_schedule, upcoming
from wakeful.timing.zones import zone_names

MINUTE, DAY = timedelta(minutes=1), timedelta(days=1)
NEW_YEAR = datetime(2027, 1, 1, tzinfo=UTC)
ZONES = sorted(available_timezones() & set(zone_names().values()))
# Each expression with the times that it matches, and whether it names a fixed time.
EXPRESSIONS = {
    "30 2 * * *": (lambda t: (t.hour, t.minute) == (2, 30), True),
    "0 0 * * *": (lambda t: (t.hour, t.minute) == (0, 0), True),
    "0,45 0-3,23 * * *": (lambda t: t.hour in (0, 1, 2, 3, 23) and t.minute in (0, 45), True),
    "0 15 1,2 * * SUN": (lambda t: t.weekday() == 6 and t.hour in (1, 2) and t.minute == 15, True),
    "*/20 * * * *": (lambda t: t.minute % 20 == 0, False),
    "10 */2 * * *": (lambda t: t.hour % 2 == 0 and t.minute == 10, False),
    "*/30 1,23 * * *": (lambda t: t.hour in (1, 23) and t.minute % 30 == 0, False),
}


def walk(schedule, after, end):
    while (after := schedule.next_after(after)) and after <= end:
        yield after


@cache
def days_of_change(tz):
    days = [NEW_YEAR + n * DAY for n in range(366)]
    offsets = [day.astimezone(ZoneInfo(tz)).utcoffset() for day in days]
    return tuple(
        (day, *pair)
        for day, pair in zip(days, pairwise(offsets), strict=False)
        if pair[0] != pair[1]
    )


@cache
def clock(tz, start, end):
    minutes = (start + n * MINUTE for n in range((end - start) // MINUTE + 1))
    return [(at, at.astimezone(ZoneInfo(tz)).replace(tzinfo=None)) for at in minutes]


def reference(expression, tz, start, end):
    matches, fixed = EXPRESSIONS[expression]
    (_, highest), *minutes = clock(tz, start, end)
    for instant, shown in minutes:
        due = not fixed and matches(shown)
        while fixed and highest < shown:
            highest += MINUTE
            due = due or matches(highest)
        if due:
            yield instant


def test_cron_agrees_with_a_walk_by_minutes_in_every_zone():
    # Zones with the same offsets and changes all year behave alike, so one stands for each kind.
    kinds = {
        (days_of_change(tz), NEW_YEAR.astimezone(ZoneInfo(tz)).utcoffset()): tz for tz in ZONES
    }
    stretches = [
        (tz, day) for (changes, _), tz in kinds.items() for day, *_ in changes or [[NEW_YEAR]]
    ]
    stretches.append(("Pacific/Apia", datetime(2011, 12, 30, tzinfo=UTC)))  # skipped a whole day
    assert len(stretches) > 60
    for tz, day in stretches:
        start, end = day - DAY / 4, day + DAY * 1.25
        for expression in EXPRESSIONS:
            schedule = Schedule(Cron(expression), tz)
            expected = list(reference(expression, tz, start, end))
            assert list(walk(schedule, start, end)) == expected, (tz, expression)
            for asked in (start + n * 37 * MINUTE for n in range(58)):
                if later := [slot for slot in expected if slot > asked]:
                    assert schedule.next_after(asked) == later[0], (tz, expression, asked)


@pytest.mark.parametrize(
    "text",
    ["daily at 02:30", "每天24点", "every 45m from 10pm to 4am on weekends", "every 7h", "@hourly"],
)
def test_each_slot_is_strictly_later_in_every_zone(text):
    for tz in ZONES:
        schedule = parse_schedule(text, now=NEW_YEAR, tz=tz)
        for day, *_ in days_of_change(tz) or [[NEW_YEAR]]:
            found = list(islice(walk(schedule, day, day + 30 * DAY), 12))
            assert len(found) == 12
            assert all(a < b for a, b in pairwise([day, *found])), tz


def field(low, high, *special):
    number = st.integers(low, high)
    span = st.tuples(number, number).map(lambda ends: "{}-{}".format(*sorted(ends)))
    step = st.tuples(st.just("*") | span, st.integers(1, 6)).map(lambda s: "{}/{}".format(*s))
    term = st.one_of(number.map(str), span, step, *map(st.just, special))
    return st.just("*") | st.lists(term, min_size=1, max_size=2).map(",".join)


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(
    st.tuples(
        *(field(0, 59), field(0, 23), field(1, 28, "L", "LW"), field(1, 12)),
        field(0, 7, "5L", "1#2", "SUN#5"),
    ).map(" ".join)
)
def test_cron_picks_the_same_days_as_cronsim(expression):
    end = NEW_YEAR + 3000 * DAY
    expected = takewhile(lambda at: at <= end, islice(CronSim(expression, NEW_YEAR), 30))
    schedule = Schedule(Cron(expression), "UTC")
    assert list(islice(walk(schedule, NEW_YEAR, end), 30)) == list(expected)


def test_interval_never_drifts_and_extends_backwards():
    anchor = NEW_YEAR.replace(microsecond=250)
    schedule = parse_schedule("every 7m", now=anchor, tz="Europe/Berlin")
    for periods in (-(10**6), -1, 0, 10**6):
        slot = anchor + periods * 7 * MINUTE
        assert schedule.next_after(slot + MINUTE) == schedule.next_after(slot) == slot + 7 * MINUTE


def test_every_other_week_keeps_its_step_over_a_year_of_53_weeks():
    schedule = parse_schedule("every other friday at 4pm", now=NEW_YEAR - 40 * DAY, tz="UTC")
    found = walk(schedule, NEW_YEAR - 40 * DAY, NEW_YEAR + 40 * DAY)
    assert {b - a for a, b in pairwise(found)} == {14 * DAY}


@settings(derandomize=True, max_examples=250, deadline=None, database=None)
@given(
    text=st.sampled_from(
        [
            *EXPRESSIONS,
            *("every 47m", "every 25h", "every 2h on weekends", "every saturday at 24:00"),
            "every 30m from 10pm to 3am on fri and sat",
        ]
    ),
    tz=st.sampled_from(["America/New_York", "Australia/Lord_Howe", "America/Santiago"]),
    change=st.integers(0, 1),
    days_before=st.sampled_from([2, 7]),
    minutes=st.integers(0, 9 * 1440),
    keep=st.integers(0, 5),
    hours=st.sampled_from([None, "01:30-02:30", "22:00-02:15", "00:00-24:00"]),
    calendar=st.sampled_from([None, None, "US"]),
    until=st.sampled_from([None, "in 70h"]),
)
def test_stretch_agrees_with_a_walk_slot_by_slot(
    text, tz, change, days_before, minutes, keep, **limits
):
    start = days_of_change(tz)[change][0] - days_before * DAY
    try:
        schedule = parse_schedule(text, now=start, tz=tz, **limits)
    except Refused as refusal:
        assert "never runs" in str(refusal)
        return
    first = schedule.first(start)
    now = first + minutes * MINUTE
    expected = [first, *walk(schedule, first, now)]
    stretch = due_between(schedule, first, now, keep=keep)
    cut = max(len(expected) - keep, 0)
    assert (stretch.count, stretch.capped) == (len(expected), False)
    assert stretch.latest == expected[cut:]
    assert stretch.before_latest == (expected[cut - 1] if cut else None)
    listed = expected if len(expected) <= 50 else []
    assert upcoming(schedule, first, now, left=None, listed=50) == (len(expected), listed)


@pytest.mark.parametrize(
    ("text", "limits", "last"),
    [
        ("every 1s", {}, datetime(2037, 1, 1, 12, tzinfo=UTC)),
        ("* * * * * *", {"hours": "08:00-09:00"}, datetime(2037, 1, 1, 8, 59, 59, tzinfo=UTC)),
        ("every 1s", {"until": "2030-06-01"}, datetime(2030, 6, 1, 23, 59, 59, tzinfo=UTC)),
    ],
)
def test_ten_years_of_seconds_stop_counting_but_end_exactly(text, limits, last):
    schedule = parse_schedule(text, now=NEW_YEAR, tz="UTC", **limits)
    now = datetime(2037, 1, 1, 12, tzinfo=UTC)
    stretch = due_between(schedule, schedule.first(NEW_YEAR), now, keep=2)
    second = timedelta(seconds=1)
    assert (stretch.count, stretch.capped) == (10_000, True)
    assert [stretch.before_latest, *stretch.latest] == [last - 2 * second, last - second, last]
