import re
from datetime import datetime

import pytest

from wakeful.errors import Refused
from wakeful.timing import parse_schedule

NOW = datetime.fromisoformat("2027-03-10T14:20:00+08:00")
HOUR, MONTH, YEAR = 1 / 24, 30.44, 365.25


def days_apart(phrase):
    """On average, or 0 if it happens once."""
    schedule = parse_schedule(phrase, now=NOW, tz="Asia/Shanghai")
    slots = [schedule.first(NOW)]
    for _ in range(8):
        slots.append(slots[-1] and schedule.next_after(slots[-1]))
    return (slots[-1] - slots[0]).total_seconds() / 8 / 86400 if slots[-1] else 0


@pytest.mark.parametrize(
    ("text", "periods"),
    [
        ("every 3 months", [3 * MONTH]),
        ("每3个月", [3 * MONTH]),
        ("每两个月上午10点", [2 * MONTH]),
        ("每半年", [6 * MONTH]),
        ("monthly", [MONTH]),
        ("quarterly", [3 * MONTH]),
        ("每季度", [3 * MONTH]),
        ("every 2 quarters", [6 * MONTH]),
        ("every quarter on the 15th", [3 * MONTH]),
        ("每季度15号", [3 * MONTH]),
        ("every 2 years", [2 * YEAR]),
        ("every year in june", [YEAR]),
        ("every year on the 5th", [YEAR]),
        ("每年5号", [YEAR]),
        ("每年6月", [YEAR]),
        ("每年", [YEAR]),
        ("every 3 weeks at 9am", [21]),
        ("每两周9点", [14]),
        ("每隔一个月", [MONTH, 2 * MONTH]),
        ("biweekly", [14, 3.5]),
        ("bimonthly", [2 * MONTH, MONTH / 2]),
        ("every 5 hours at 9am", [5 * HOUR]),
        ("每5小时上午9点", [5 * HOUR]),
        ("45m", [0, 0.75 * HOUR]),
        ("3 months", [0, 3 * MONTH]),
        ("3个月", [0, 3 * MONTH]),
        ("*/100 * * * *", [100 / 60 * HOUR]),
        ("0 */36 * * *", [1.5]),
        ("0 0 1 */18 *", [18 * MONTH]),
        ("in 3 months", [3 * MONTH]),
        ("两小时后", [2 * HOUR]),
        ("周五下午5点", [1, 7]),
    ],
)
def test_hint_parses_and_keeps_the_period(text, periods):
    with pytest.raises(Refused) as refusal:
        parse_schedule(text, now=NOW, tz="Asia/Shanghai", recurring=True)
    hints = re.findall(r'"(.+?)"', re.split("[Ww]rite", str(refusal.value))[-1])
    assert list(map(days_apart, hints)) == pytest.approx(periods, rel=0.01)


def test_hint_keeps_the_zone():
    with pytest.raises(Refused, match='"every 3 months on the 1st at 9am Asia/Tokyo"'):
        parse_schedule("every 3 months at 9am tokyo time", now=NOW, tz="UTC")
