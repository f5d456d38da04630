from datetime import UTC, datetime, timedelta

import pytest

from wakeful.errors import Refused
from wakeful.timing import format_duration, format_instant, format_relative, parse_duration

NOW = datetime(2027, 1, 2, 10, tzinfo=UTC)


@pytest.mark.parametrize(
    ("text", "written"),
    [
        ("60s", "1 minute"),
        ("90", "1 minute 30 seconds"),
        ("0", "0 seconds"),
        ("250ms", "0.25 seconds"),
        ("2h30m", "2 hours 30 minutes"),
        ("Thirty Minutes", "30 minutes"),
        ("半小时", "30 minutes"),
        ("1 週", "7 days"),
    ],
)
def test_durations_are_read_and_written(text, written):
    assert format_duration(parse_duration(text)) == written
    assert parse_duration(written) == parse_duration(text)


@pytest.mark.parametrize("text", ["", "-5m", "5 apples", "1 month", "5m 5m", "9" * 400, "nan"])
def test_other_text_is_no_duration(text):
    with pytest.raises(Refused):
        parse_duration(text)


@pytest.mark.parametrize(
    ("seconds", "relative", "instant"),
    [
        (0, "now", "Sat 2 Jan 18:00"),
        (45, "in 45 seconds", "Sat 2 Jan 18:00:45"),
        (-300, "5 minutes ago", "Sat 2 Jan 17:55"),
        (3600, "in 1 hour", "Sat 2 Jan 19:00"),
        (2 * 86400, "in 2 days", "Mon 4 Jan 18:00"),
        (-3 * 86400, "3 days ago", "Wed 30 Dec 2026 18:00"),
    ],
)
def test_instants_are_written_from_now(seconds, relative, instant):
    at = NOW + timedelta(seconds=seconds)
    assert format_relative(at, NOW) == relative
    assert format_instant(at, "Asia/Shanghai", now=NOW) == instant
