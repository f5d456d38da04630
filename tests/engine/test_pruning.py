from datetime import timedelta

from tests.channel_servers import Webhook


def test_history_of_a_frequent_job_is_kept_to_a_count(home, open_wakeful, clock):
    home.configure({"keep_runs": 20})
    with open_wakeful() as wake:
        rare = wake.add("in 1 second", say="once")
        job = wake.add("every 5s", say="tick")
        clock.advance(minutes=10)
        clock.advance(seconds=61)
        runs = wake.runs(job, limit=None)
        assert 20 <= len(runs) <= 20 + 13
        assert runs[0].slot.second == 0 and len(wake.runs(rare)) == 1
        assert len(wake.inbox(limit=None)) == len(runs) + 1


def test_old_history_goes_but_archived_jobs_and_a_live_jobs_last_run_stay(
    home, open_wakeful, clock
):
    home.configure({"keep_days": 10})
    with open_wakeful() as wake:
        wake.add("now", say="gone", name="gone")
        wake.add("now", say="kept", name="kept")
        wake.add("every 100 days", say="seldom", name="seldom")
        wake.run("seldom")
        wake.add("every 24h", say="daily", name="daily")
        clock.settle()
        wake.archive("kept")
        wake.cancel(wake.add("in 1h", say="never ran"))
        clock.advance(days=15)
        wake.cancel(wake.add("in 1h", say="recent"))
        clock.advance(days=5, hours=7)
        assert {job.name for job in wake.jobs(all=True)} == {"kept", "seldom", "daily", "recent"}
        assert (len(wake.runs("daily")), len(wake.runs("seldom"))) == (10, 1)


def test_message_that_has_yet_to_go_out_outlives_its_run(home, open_wakeful, clock):
    with Webhook() as hook:
        hook.go_down()
        home.configure({"phone": hook.address}, table="channels")
        with open_wakeful() as wake:
            job = wake.add("now", say="important", to="phone")
            clock.settle()
            wake.delete(job)
            hook.come_up()
            clock.advance(minutes=1)
        assert hook.texts == ["important"]


def test_silent_runs_do_not_push_out_a_monitors_notice(home, open_wakeful, clock):
    home.configure({"keep_runs": 5})
    answers = iter(["The build is broken"])
    with open_wakeful(agent=lambda turn: next(answers, None)) as wake:
        job = wake.add("every 5m", ask="look")
        clock.advance(hours=2, minutes=2)
        assert len(wake.runs(job)) == 6
        assert [message.text for message in wake.inbox()] == ["The build is broken"]


def test_program_that_never_lives_a_minute_still_prunes(home, open_wakeful, clock):
    home.configure({"keep_days": 2})
    for day in range(6):
        with open_wakeful() as wake:
            wake.add("now", say=f"day {day}")
            clock.settle()
        clock.advance(days=1, seconds=1)
    assert [run.result for run in open_wakeful().runs()] == ["day 5", "day 4"]


def test_what_a_mission_spent_is_kept_for_as_long_as_the_mission(open_wakeful, clock):
    wake = open_wakeful(agent=lambda turn: "ok")
    jobs = [
        wake.add("in 1 hour", ask=f"{routine}", routine=routine) for routine in ("mission", None)
    ]
    store = wake.store
    with wake.batch():
        for job in jobs:
            run = store.runs.get(store.runs.queue_by_hand(job, clock.now()))
            store.ledger.reserve(run, "2027-03-10", "a-model", 700, 0.5)
        store.pruning.by_age(clock.now() + timedelta(days=100))
    assert [store.ledger.total("job", job.seq).tokens for job in jobs] == [700, 0]


def test_unread_alert_outlasts_any_number_of_results(home, open_wakeful, clock, workdir):
    home.configure({"keep_runs": 5})
    with open_wakeful() as wake:
        wake.add("every 1m", run="test -e ready && echo fine || { touch ready; false; }", name="a")
        clock.advance(minutes=20)
        alerts = [message for message in wake.inbox() if message.kind == "alert"]
        assert [wake.get_run(alert.run).state for alert in alerts] == ["done", "failed"]
        wake.mark_seen(alerts)
        clock.advance(minutes=5)
        assert {message.kind for message in wake.inbox()} == {"result"}
