from datetime import UTC, datetime, timedelta

import pytest

from wakeful.language import speaking
from wakeful.timing import display

pytestmark = pytest.mark.no_store

NOW = datetime(2027, 3, 10, 1, tzinfo=UTC)


def test_times_and_lists_are_in_the_readers_language():
    with speaking("zh"):
        assert display.format_instant(NOW, "Asia/Shanghai", now=NOW) == "3月10日 周三 09:00"
        assert display.format_date(NOW) == "2027年3月10日 周三"
        assert display.format_duration(timedelta(minutes=90)) == "1 小时 30 分钟"
        assert display.format_relative(NOW + timedelta(days=2), NOW) == "2 天后"
        assert display.format_relative(NOW - timedelta(minutes=5), NOW) == "5 分钟前"
        assert display.listed("abc") == "a、b、c"
    assert display.format_long_date(NOW) == "Wednesday 10 March"
    assert display.alternatives("abc") == "a, b or c"
