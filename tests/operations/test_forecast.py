from datetime import date

import pytest

from wakeful import Refused
from wakeful.engine import budget


def flags(forecast):
    return {day.date: day.flags for day in forecast.days if day.flags}


def test_agenda_lists_each_fire_in_order_and_summarises_a_frequent_job(open_wakeful):
    wake = open_wakeful()
    wake.add("weekdays at 18:00", say="report")
    wake.add("tomorrow at 9", say="dentist")
    wake.add("every day at 10:00", say="pill", times=2)
    wake.add("every 1s", say="tick")
    wake.add("every 1m", say="poll")
    wake.pause(wake.add("every day at 11:00", say="paused"))
    wake.add("after report", say="follow")
    forecast = wake.forecast(7)
    assert [[job.name for _, job in day.fires] for day in forecast.days] == [
        ["pill", "report"],
        ["dentist", "pill", "report"],
        ["report"],
        [],
        [],
        ["report"],
        ["report"],
        [],
    ]
    summarised = {o.job.name: o.count for o in forecast.outlooks if not o.slots}
    assert summarised == {"poll": 7 * 24 * 60, "tick": 7 * 24 * 60 * 60}
    assert [job.name for job in forecast.on_events] == ["follow"]


def test_job_with_one_busy_day_is_still_listed(open_wakeful):
    wake = open_wakeful()
    wake.add("0 8-19 * * 5", say="busy Friday")
    wake.add("every 1m", say="brief", times=20)
    found = {o.job.spec.say: (o.count, len(o.slots)) for o in wake.forecast(7).outlooks}
    assert found == {"busy Friday": (12, 12), "brief": (20, 20)}


def test_clock_changes_and_collisions_are_flagged(open_wakeful):
    wake = open_wakeful(agent=print)
    wake.add("every day at 9am", say="east", tz="America/New_York")
    wake.add("friday at 20:00", ask="one", conversation="main")
    wake.add("friday at 20:00", ask="two", conversation="main")
    wake.add("friday at 20:00", ask="apart")
    assert flags(wake.forecast(7)) == {
        date(2027, 3, 12): ['at 20:00 two collides with one in the conversation "main"'],
        date(2027, 3, 14): ["the clocks go forward 1 hour in America/New_York"],
    }


def test_holidays_and_make_up_days_are_flagged(open_wakeful, clock):
    clock.jump(days=-390)
    wake = open_wakeful()
    wake.add("每个工作日9点", say="站会", calendar="CN")
    forecast = wake.forecast(5)
    assert flags(forecast)[date(2026, 2, 14)] == ["a working day in CN"]
    assert flags(forecast)[date(2026, 2, 17)][0].endswith("a day off in CN")
    assert [day.date.day for day in forecast.days if day.fires] == [13, 14]


@pytest.mark.parametrize(("price", "usd"), [(0.01, pytest.approx(0.07)), (None, None)])
def test_cost_comes_from_the_jobs_own_history(open_wakeful, clock, price, usd):
    async def agent(turn):
        await budget.reserve(turn.work, "model", 800, 200, lambda *tokens: price)

    with open_wakeful(agent=agent) as wake:
        wake.add("every day at 09:00", ask="known")
        clock.advance(days=2)
        wake.add("every day at 10:00", ask="new")
    known, new = wake.forecast(7).outlooks
    assert (known.tokens, known.usd, new.tokens, new.usd) == (7000, usd, None, None)


def test_span_out_of_range_is_refused(open_wakeful):
    with pytest.raises(Refused, match="from 1 to 366 days"):
        open_wakeful().forecast(10_000)
