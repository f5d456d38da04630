from datetime import datetime

import pytest

from wakeful.errors import Refused
from wakeful.timing import Hours


@pytest.mark.parametrize(
    ("text", "hours"),
    [
        ("22:00-08:00", "22:00-08:00"),
        ("22-6", "22:00-06:00"),
        ("9am to 5:30pm", "09:00-17:30"),
        ("８：００～２４：００", "08:00-24:00"),
        ("18:00-00:00", "18:00-24:00"),
        ("9点到18点", "09:00-18:00"),
    ],
)
def test_ranges_are_read(text, hours):
    assert str(Hours.parse(text)) == hours


@pytest.mark.parametrize("text", ["9-5", "2-5pm", "08:00-08:00", "08:00-24:30", "13pm-14", "late"])
def test_unclear_ranges_are_refused(text):
    with pytest.raises(Refused):
        Hours.parse(text)


@pytest.mark.parametrize(
    ("hours", "at", "inside", "end"),
    [
        ("22:00-08:00", "2027-03-01T22:00-05:00", True, "2027-03-02T08:00-05:00"),
        ("22:00-08:00", "2027-03-02T08:00-05:00", False, "2027-03-03T08:00-05:00"),
        ("22:00-08:00", "2027-03-13T23:00-05:00", True, "2027-03-14T08:00-04:00"),
        ("22:00-02:30", "2027-03-13T23:00-05:00", True, "2027-03-14T03:00-04:00"),
        ("22:00-01:30", "2027-11-07T01:10-05:00", True, "2027-11-07T01:30-05:00"),
        ("00:00-24:00", "2027-03-01T12:00-05:00", True, "2027-03-02T00:00-05:00"),
    ],
)
def test_range_ends_by_the_local_clock(hours, at, inside, end):
    hours, at = Hours.parse(hours), datetime.fromisoformat(at)
    assert hours.contains(at, "America/New_York") is inside
    assert hours.end_after(at, "America/New_York") == datetime.fromisoformat(end)
