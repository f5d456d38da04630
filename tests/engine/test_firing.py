"""When jobs fire. The clock starts on Wednesday 10 March 2027, at 08:00 in Shanghai."""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from wakeful import Refused

ZONE = ZoneInfo("Asia/Shanghai")


def history(wake, job, form="%H:%M"):
    runs = reversed(wake.runs(job, limit=None))
    return [(run.slot.astimezone(ZONE).strftime(form), run.state) for run in runs]


def alerts(wake):
    return [message.text for message in wake.inbox() if message.kind == "alert"]


def test_slot_noticed_late_just_after_a_list_and_an_edit_runs_once(open_wakeful, clock):
    wake = open_wakeful()
    job = wake.add("*/5 * * * *", say="old")
    clock.jump(minutes=5, milliseconds=40)
    assert [each.id for each in wake.jobs()] == [job.id]
    wake.edit(job, say="new")
    with wake:
        clock.advance(minutes=4)
    assert history(wake, job) == [("08:05", "done")]


def test_hourly_job_fires_at_the_same_minute_of_each_hour(wake, clock):
    job = wake.add("0 * * * *", say="hi")
    clock.advance(hours=2)
    assert history(wake, job) == [("09:00", "done"), ("10:00", "done")]


def test_running_by_hand_leaves_the_usual_time(wake, clock):
    job = wake.add("every day at 17:00", say="hi")
    clock.advance(hours=8, minutes=58)
    wake.run(job)
    clock.advance(minutes=5)
    assert history(wake, job) == [("16:58", "done"), ("17:00", "done")]


def test_job_cancelled_with_a_run_queued_stays_silent_after_a_restart(open_wakeful, clock, heard):
    with open_wakeful() as without_agent:
        job = without_agent.add("every 1h", ask="look")
        clock.advance(hours=1)
        assert history(without_agent, job) == [("09:00", "queued")]
        without_agent.cancel(job)
    with open_wakeful(agent=heard.append) as wake:
        clock.advance(hours=3)
    assert (history(wake, job), heard) == ([("09:00", "cancelled")], [])


def test_restart_neither_fires_nor_shifts_an_interval(open_wakeful, clock):
    clock.jump(hours=1)
    with open_wakeful() as wake:
        job = wake.add("every 2h", say="hi")
        clock.advance(hours=1, minutes=47)
    with open_wakeful() as wake:
        clock.advance(minutes=12)
        assert history(wake, job) == []
        clock.advance(minutes=1)
    assert history(wake, job) == [("11:00", "done")]


def test_job_in_the_year_2400_lets_the_engine_sleep(open_wakeful):
    with open_wakeful(clock=None) as wake:
        far = wake.add("2400-01-01T09:00", say="hello, future")
        assert wake.wait(wake.add("now", say="hi")).state == "done"
    assert (wake.job(far).next.year, wake.runs(far)) == (2400, [])


def test_slot_missed_during_sleep_runs_once_and_is_marked_late(wake, clock, heard):
    job = wake.add("every day at 9:00", ask="report")
    clock.advance(minutes=58)
    clock.jump(minutes=9)
    (run,) = wake.runs(job)
    assert run.state == "done"
    assert run.reason.startswith("7 minutes late")
    assert "7 minutes late" in heard[0].message


def test_ten_years_ahead_is_one_catch_up_and_one_missed_row(wake, clock):
    job = wake.add("every 1s", say="tick")
    clock.jump(days=3653)
    ran, missed = wake.runs(job)
    assert (ran.state, ran.slot) == ("done", clock.now())
    assert (missed.state, missed.count) == ("missed", 10_000)
    assert missed.last_slot == clock.now() - timedelta(seconds=1)
    assert missed.reason.startswith("at least 10,000 runs")


def test_an_hour_back_runs_no_slot_twice(wake, clock):
    job = wake.add("*/30 * * * *", say="hi")
    clock.advance(hours=1)
    clock.jump(hours=-1)
    clock.advance(minutes=90)
    assert history(wake, job) == [("08:30", "done"), ("09:00", "done"), ("09:30", "done")]
    assert (wake.job(job).fired, alerts(wake)) == (3, [])


def test_clock_put_right_after_years_ahead_mends_the_jobs_and_says_so(wake, clock):
    job = wake.add("every day at 18:00", say="hi")
    clock.jump(days=3653)
    clock.jump(days=-3653)
    (alert,) = alerts(wake)
    assert "The clock went back" in alert
    clock.advance(hours=10)
    assert history(wake, job, "%Y-%m-%d")[-1] == ("2027-03-10", "done")


def test_clock_days_back_spends_no_times_on_slots_that_have_run(wake, clock):
    job = wake.add("every day at 18:00", say="hi", times=3)
    clock.advance(days=2)
    clock.jump(days=-2)
    clock.advance(days=4)
    assert history(wake, job, "%d") == [("10", "done"), ("11", "done"), ("12", "done")]


def test_clock_put_right_ends_a_rest_that_was_timed_by_the_wrong_one(open_wakeful, clock):
    answers = iter([1, 1, "ok"])
    with open_wakeful(agent=lambda turn: next(answers)) as wake:
        job = wake.add("every 1h", ask="look")
        clock.jump(days=400)
        clock.advance(hours=1)
        assert wake.job(job).memory.resting_until
        clock.jump(days=-400)
        clock.advance(hours=1)
    assert wake.runs(job)[0].result == "ok"


def test_sixty_hours_asleep_across_a_clock_change_with_45_jobs(open_wakeful, clock):
    at_once, most = set(), []

    async def agent(turn):
        at_once.add(turn.id)
        most.append(len(at_once))
        await clock.sleep(1)
        at_once.remove(turn.id)

    clock.jump(days=3)  # Friday 19:00 in New York, where Sunday loses an hour.
    with open_wakeful(agent=agent, concurrency=15) as wake:
        jobs = [
            wake.add(
                "every day at 06:30", ask=f"{policy} {n}", missed=policy, tz="America/New_York"
            )
            for policy in ("once", "all", "skip")
            for n in range(15)
        ]
        clock.jump(hours=60)
        assert len(wake.jobs()) == 45
        clock.advance(seconds=10)
    expected = {
        "once": [("done", 1), ("missed", 2)],
        "all": [("done", 1)] * 3,
        "skip": [("missed", 3)],
    }
    for job in jobs:
        assert [(run.state, run.count) for run in wake.runs(job)] == expected[job.spec.missed]
        assert wake.job(job).next == datetime.fromisoformat("2027-03-16T06:30-04:00")
    assert max(most) == 15


@pytest.mark.parametrize(
    ("policy", "expected"),
    [
        ("once", [("09:00", "missed"), ("11:00", "done")]),
        ("all", [("09:00", "done"), ("10:00", "done"), ("11:00", "done")]),
        ("skip", [("09:00", "missed")]),
    ],
)
def test_missed_policy(wake, clock, policy, expected):
    job = wake.add("every 1h", say="hi", missed=policy)
    clock.jump(hours=3, minutes=30)
    clock.advance(minutes=30)
    assert history(wake, job) == [*expected, ("12:00", "done")]
    assert sum(run.count for run in wake.runs(job)) == 4


def test_missed_skip_still_runs_a_slot_that_is_on_time(wake, clock):
    job = wake.add("every 1h", say="hi", missed="skip")
    clock.jump(hours=3, seconds=30)
    assert history(wake, job) == [("09:00", "missed"), ("11:00", "done")]


@pytest.mark.parametrize(
    ("policy", "state"), [("once", "done"), ("all", "done"), ("skip", "missed")]
)
def test_missed_one_off_is_on_record_and_ends(wake, clock, policy, state):
    job = wake.add("in 1 hour", say="hi", missed=policy)
    clock.jump(hours=5)
    assert (history(wake, job), wake.job(job).state) == ([("09:00", state)], "done")


def test_missed_all_is_capped_in_order_and_says_so(wake, clock, heard):
    job = wake.add("every 1m", ask="look", missed="all")
    start = clock.now()
    clock.jump(minutes=250)
    assert [turn.slot for turn in heard] == [start + timedelta(minutes=n) for n in range(151, 251)]
    missed = wake.runs(job, limit=None)[-1]
    assert (missed.state, missed.count) == ("missed", 150)
    clock.advance(minutes=1)
    (alert,) = (message.text for message in wake.inbox(limit=None) if message.kind == "alert")
    assert "stops at 100 runs" in alert


@pytest.fixture
def slow(open_wakeful, clock):
    """A node whose agent takes 150 minutes."""
    with open_wakeful(agent=lambda turn: clock.sleep(9000)) as wake:
        yield wake


@pytest.mark.parametrize(
    ("policy", "states"),
    [
        ("skip", ["done", "skipped", "skipped", "running"]),
        ("queue", ["done", "running", "queued", "queued"]),
        ("replace", ["cancelled", "cancelled", "cancelled", "running"]),
    ],
)
def test_overlap_policy(slow, clock, policy, states):
    job = slow.add("every 1h", ask="look", overlap=policy, timeout="5h")
    clock.advance(hours=4)
    runs = slow.runs(job)[::-1]
    assert [run.state for run in runs] == states
    reasons = {
        "skipped": f"run {runs[0].id} was still running",
        "cancelled": "replaced by a newer run",
    }
    assert all(run.reason == reasons[run.state] for run in runs if run.state in reasons)


def test_overlap_queue_is_capped(slow, clock):
    job = slow.add("every 1m", ask="look", overlap="queue", timeout="5h")
    clock.advance(minutes=101)
    last, *waiting = slow.runs(job, limit=None)
    assert (last.state, last.reason) == ("skipped", "100 runs were already waiting")
    assert [run.state for run in waiting] == ["queued"] * 99 + ["running"]


def test_catch_up_queues_behind_a_running_run_whatever_the_overlap_policy(slow, clock):
    job = slow.add("every 1h", ask="look", timeout="5h")
    clock.advance(hours=1)
    clock.jump(hours=2, minutes=30)
    assert history(slow, job) == [("09:00", "running"), ("10:00", "missed"), ("11:00", "queued")]


def test_times_counts_only_slots_that_run(slow, clock):
    job = slow.add("every 2h", ask="look", times=2, timeout="5h")
    clock.advance(days=1)
    assert history(slow, job) == [("10:00", "done"), ("12:00", "skipped"), ("14:00", "done")]
    assert (slow.job(job).state, slow.job(job).next) == ("done", None)


def test_catching_up_keeps_to_times(wake, clock, heard):
    job = wake.add("every 1h", ask="look", times=2, missed="all")
    clock.jump(hours=9, minutes=30)
    assert (len(heard), wake.job(job).state) == (2, "done")


def test_until_is_the_last_instant(wake, clock):
    job = wake.add("every 1h", say="hi", until="2027-03-10T10:00")
    clock.advance(days=1)
    assert history(wake, job) == [("09:00", "done"), ("10:00", "done")]
    assert wake.job(job).state == "done"


def test_slots_outside_the_hours_do_not_exist(wake, clock):
    job = wake.add("0 * * * *", say="hi", hours="22:00-01:00")
    clock.advance(days=1)
    assert history(wake, job) == [("22:00", "done"), ("23:00", "done"), ("00:00", "done")]


def test_cron_that_is_not_recurring_fires_at_its_next_match(wake, clock):
    job = wake.add("0 9 * * *", say="hi", recurring=False)
    clock.advance(days=3)
    assert (history(wake, job), wake.job(job).state) == ([("09:00", "done")], "done")


def test_calendar_passes_over_a_holiday(wake, clock):
    clock.jump(days=113)  # Thursday 1 July; Monday is Independence Day, observed.
    job = wake.add("every day at 9:00", say="hi", calendar="US")
    clock.advance(days=6)
    assert [day for day, _ in history(wake, job, "%a")] == ["Thu", "Fri", "Tue"]
    assert alerts(wake) == []


def test_year_without_official_dates_is_reported_once(wake, clock):
    clock.jump(days=3653)
    job = wake.add("every day at 9:00", say="hi", calendar="CN")
    clock.advance(days=7)
    (alert,) = alerts(wake)
    assert "no official dates for 2037" in alert
    assert len(wake.runs(job)) == 5


def poison(wake, job, old, new):
    with wake.batch():
        wake.store.db.execute(
            "UPDATE jobs SET spec = replace(spec, ?, ?), schedule = replace(schedule, ?, ?) "
            "WHERE id = ?",
            *(old, new, old, new, job.id),
        )


def test_job_whose_zone_has_gone_is_paused_and_the_others_go_on(wake, clock):
    bad, good = wake.add("0 * * * *", say="bad"), wake.add("0 * * * *", say="good")
    poison(wake, bad, "Asia/Shanghai", "Asia/Atlantis")
    clock.advance(hours=2)
    assert history(wake, good) == [("09:00", "done"), ("10:00", "done")]
    (alert,) = alerts(wake)
    assert "bad is paused" in alert
    assert "Asia/Atlantis" in alert
    with pytest.raises(Refused, match="wakeful edit bad"):
        wake.resume(bad)
    wake.edit(bad, tz="Asia/Shanghai")
    wake.resume(bad)
    clock.advance(hours=1)
    assert history(wake, bad) == [("11:00", "done")]


def test_follower_whose_zone_has_gone_does_not_stop_its_leader_finishing(wake, clock):
    leader = wake.add("in 1 hour", say="leader")
    follower = wake.add("after leader", say="follower", hours="08:00-20:00")
    poison(wake, follower, "Asia/Shanghai", "Asia/Atlantis")
    clock.advance(hours=1)
    assert (wake.job(leader).state, wake.job(follower).state) == ("done", "paused")


def test_job_that_cannot_be_read_is_paused_and_the_others_go_on(wake, clock):
    bad, good = wake.add("every 1h", say="bad"), wake.add("every 1h", say="good")
    poison(wake, bad, '"tz"', "tz")
    clock.advance(hours=2)
    assert len(wake.runs(good)) == 2
    (alert,) = alerts(wake)
    assert "the job bad is damaged" in alert


def test_job_that_cannot_be_read_and_has_a_run_queued_holds_up_no_other(open_wakeful, clock):
    wake = open_wakeful()
    bad, good = wake.add("now", say="bad"), wake.add("now", say="good")
    poison(wake, bad, '"tz"', "tz")
    with wake:
        clock.advance(minutes=5)
        assert history(wake, good) == [("08:00", "done")]
        (alert,) = alerts(wake)
    assert "the job bad is damaged" in alert


def test_follower_that_cannot_be_read_does_not_stop_its_leader_finishing(wake, clock):
    leader = wake.add("every 1h", say="leader")
    poison(wake, wake.add("after leader", say="follower"), '"tz"', "tz")
    clock.advance(hours=2)
    assert history(wake, leader) == [("09:00", "done"), ("10:00", "done")]
    (alert,) = alerts(wake)
    assert "the job follower is damaged" in alert


def test_damaged_job_holds_up_no_other_when_the_clock_goes_far_back(wake, clock):
    wake.add("every 30 days", say="bad")
    good = wake.add("every 1h", say="good")
    with wake.batch():
        wake.store.db.execute("UPDATE jobs SET spec = 'x' WHERE name = 'bad'")
    clock.jump(days=-3)
    clock.advance(hours=1)
    assert [run.state for run in wake.runs(good)] == ["done"]


def test_solar_term_missed_during_sleep_runs_once_and_keeps_to_its_term(wake, clock):
    job = wake.add("每年冬至", say="吃饺子", tz="Asia/Shanghai")
    clock.jump(days=400)
    assert [str(run.slot.date()) for run in wake.runs(job)] == ["2027-12-22"]
    assert str(wake.job(job).next.date()) == "2028-12-21"
