"""A wrong clock does no lasting harm."""

from datetime import timedelta

import pytest


def alerts(wake):
    return [message.text for message in wake.inbox(limit=None) if message.kind == "alert"]


@pytest.mark.parametrize("restarted", [False, True])
def test_clock_a_year_ahead_for_two_minutes_loses_nothing(open_wakeful, clock, workdir, restarted):
    start = clock.now()
    with open_wakeful(agent=lambda turn: "a plan") as wake:
        wake.add("now", say="unread", name="old")
        wake.add("now", ask="tidy", name="tidy", review=True)
        wake.add("in 30 days", say="renew", name="renew")
        wake.add("in 31 days", say="skip", name="skip", missed="skip")
        wake.add("in 32 days", run="echo paid >> paid", name="pay")
        wake.add("on the 1st of every month at 9:00", run="echo rent >> paid", name="rent")
        wake.add("every day at 9:00", say="pill", name="pill", until="in 3 days")
        wake.add("every day at 10:00", say="course", name="course", times=2, missed="all")
        clock.advance(minutes=5)
        if not restarted:
            clock.jump(days=365)
            clock.advance(minutes=2)
            clock.jump(days=-365)
    if restarted:
        clock.jump(days=365)
        with open_wakeful():
            clock.advance(minutes=2)
        clock.jump(days=-365)
    with open_wakeful() as wake:
        clock.settle()
        assert [message.name for message in wake.inbox()][1:] in (["tidy", "old"], ["old", "tidy"])
        assert len(wake.reviews("tidy")) == 1
        assert not (workdir / "paid").exists()
        clock.advance(days=33)
    assert (workdir / "paid").read_text() == "rent\npaid\n"
    days = {
        name: [(run.state, (run.started - start).days) for run in reversed(wake.runs(name))]
        for name in ("renew", "skip", "pill", "course")
    }
    assert days == {
        "renew": [("done", 30)],
        "skip": [("done", 31)],
        "pill": [("done", 0), ("done", 1), ("done", 2)],
        "course": [("done", 0), ("done", 1)],
    }


def test_after_a_real_long_absence_late_work_runs_within_minutes_and_history_ages_next_day(
    wake, clock
):
    wake.add("now", say="old", name="old")
    job = wake.add("in 5 days", say="late")
    clock.jump(days=100)
    assert "the clock has just jumped forward, so it waits until" in wake.why(job).next[0]
    clock.advance(minutes=10)
    assert (wake.runs(job)[0].state, len(wake.runs("old"))) == ("done", 1)
    clock.advance(days=1, hours=7)
    assert [each.name for each in wake.jobs(all=True)] == ["late"]


def test_time_that_is_lived_through_is_no_leap(wake, clock):
    job = wake.add("in 100 days", say="hi")
    clock.advance(days=99, hours=23)
    clock.jump(hours=2)
    assert wake.runs(job)[0].state == "done"


def test_clock_put_back_eight_hours_keeps_frequent_jobs_going_and_doubles_no_daily_one(wake, clock):
    frequent = [wake.add(when, say=when) for when in ("every 20m", "*/20 * * * *")]
    daily = wake.add("every day at 12:00", run="true", name="backup")
    reminder = wake.add("at 13:00", say="call", name="call")
    payment = wake.add("at 14:00", run="true", name="pay")
    clock.advance(hours=8)
    clock.jump(hours=-8)
    clock.advance(hours=1)
    assert [len(wake.runs(job)) for job in frequent] == [24 + 3] * 2
    (alert,) = alerts(wake)
    assert alert.startswith("The clock went back by 8 hours")
    assert alert.endswith("will not run again for the same due time: backup and pay.")
    clock.advance(hours=7)
    assert [len(wake.runs(job)) for job in (daily, reminder, payment)] == [1, 2, 1]


def test_two_nodes_mend_the_jobs_once(open_wakeful, clock):
    with open_wakeful() as wake, open_wakeful():
        job = wake.add("every 1m", say="hi")
        clock.jump(hours=3)
        clock.jump(hours=-3)
        clock.advance(minutes=1)
    told = [text for text in alerts(wake) if "clock" in text]
    assert len(told) == 1
    assert [run.state for run in wake.runs(job) if run.slot == clock.now()] == ["done"]


def test_slot_that_ran_a_year_early_still_runs_on_its_day(wake, clock):
    job = wake.add("on the 1st of every month at 9:00", say="rent")
    clock.jump(days=365)
    clock.advance(hours=1)
    early = wake.runs(job)[0]
    clock.jump(days=-365)
    clock.advance_to(early.slot + timedelta(minutes=1))
    assert [run.slot for run in wake.runs(job)].count(early.slot) == 2
