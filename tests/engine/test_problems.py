"""Slow, everyday faults: each is told once, by a channel that works, and again when it ends."""

from datetime import timedelta

import pytest

from tests.channel_servers import Webhook
from wakeful import StoreError
from wakeful.problems import budget_problem, find_problems


def kinds(wake):
    return sorted((problem.kind, problem.name or problem.subject) for problem in wake.problems())


@pytest.fixture
def hanging(open_wakeful, clock):
    """A node whose agent hangs on any prompt that says so."""

    async def agent(turn):
        if "hang" in turn.message:
            await clock.sleep(1e9)
        return "fine"

    with open_wakeful(agent=agent, concurrency=2) as wake:
        yield wake


def test_job_starved_by_hung_runs_is_reported_with_their_names_and_again_when_it_runs(
    hook, hanging, clock
):
    for name in "ab":
        hanging.add("in 1 minute", ask=f"hang {name}", name=name, timeout="365d")
    hanging.add("every day at 9:00", ask="back up", name="backup")
    clock.advance(hours=1, minutes=59)
    (alert,) = hook.texts
    assert alert == (
        "backup was due Wed 10 Mar 09:00, and has not started. It is waiting for one of these to "
        "end: a, b.\nTo end a run: wakeful stop JOB"
    )
    assert [f.text for f in hanging.doctor() if f.level == "fault"] == [alert.split("\n")[0]]
    clock.advance(days=14)
    assert kinds(hanging) == [("overdue", "backup"), ("stuck", "a"), ("stuck", "b")]
    (long,) = hook.texts[1:]
    assert long.startswith(
        "a has been running since Wed 10 Mar 08:01.\nTo end that run: wakeful stop a"
    )

    hanging.stop("a")
    clock.advance(minutes=2)
    assert "backup is no longer overdue." in hook.texts[-1]
    assert kinds(hanging) == [("stuck", "b")]


def test_jobs_that_skip_behind_their_own_runs_share_one_alert(hook, hanging, clock):
    for name in "ab":
        hanging.add("every 10m", ask=f"hang {name}", name=name, timeout="365d")
    clock.advance(hours=6)
    (alert,) = hook.texts
    for name in "ab":
        assert f"{name} has been skipped since Wed 10 Mar 08:20, because an earlier run" in alert
        assert f"wakeful stop {name}" in alert
    hanging.edit("a", ask="work")
    hanging.stop("a")
    hanging.cancel("b")
    clock.advance(minutes=5)
    assert (hook.texts[1:], kinds(hanging)) == (["a is no longer held up by an earlier run."], [])


def test_job_whose_every_run_is_too_long_is_one_problem(hook, open_wakeful, clock):
    minutes = [50]
    with open_wakeful(agent=lambda turn: clock.sleep(60 * minutes[0])) as wake:
        wake.add("every 7m", ask="crawl", name="crawl")
        clock.advance(hours=6)
        assert (len(hook.texts), kinds(wake)) == (1, [("stuck", "crawl")])
        minutes[0] = 1
        clock.advance(hours=2)
        assert hook.texts[1:] == ["crawl is no longer held up by an earlier run."]


def test_plan_that_nobody_answers_is_reported_once_it_makes_the_job_skip(hook, wake, clock):
    wake.add("every 1h", ask="tidy", name="tidy", review=True)
    clock.advance(hours=5)
    assert len(hook.texts) == 2
    assert "skipped since Wed 10 Mar 10:00, because its plan is waiting for you" in hook.texts[1]


def test_run_that_is_retried_for_long_is_reported_before_its_last_retry(hook, wake, clock):
    wake.add("now", run="echo no route; false", name="sync", retries=100)
    clock.advance(minutes=59)
    (alert,) = hook.texts
    assert "sync was due Wed 10 Mar 08:00, and is still being tried again" in alert
    assert "no route" in alert


def test_run_that_is_late_only_from_downtime_or_approval_is_no_problem(hook, wake, clock):
    wake.add("in 1 hour", say="late")
    reviewed = wake.add("now", ask="work", review=True)
    clock.jump(hours=20)
    wake.approve(reviewed)
    clock.advance(hours=1)
    assert [message.text for message in wake.inbox() if message.kind == "alert"] == []


def test_hundreds_of_overdue_jobs_are_one_problem(hook, hanging, clock):
    with hanging.batch():
        for number in range(150):
            hanging.add("now", ask=f"hang {number}", timeout="2d")
    clock.advance(hours=3)
    (alert,) = hook.texts
    assert alert.startswith("More than 100 jobs are overdue, some since Wed 10 Mar 08:00.")


@pytest.mark.parametrize(
    ("leader", "end", "words"),
    [
        ({"when": "every 1h"}, "cancel", "was cancelled"),
        ({"when": "every 1h", "times": 2}, None, "has ended"),
        ({"when": "in 1 hour", "only_if": "false"}, None, "has ended"),
        ({"when": "in 1 hour"}, None, None),
    ],
)
def test_follower_of_a_job_that_has_ended_is_reported(wake, clock, leader, end, words):
    wake.add(say="report", name="report", **leader)
    wake.add("after report", say="translated", name="translate")
    clock.advance(hours=3)
    if end:
        wake.change(end, ["report"])
    clock.advance(days=2)
    alerts = [message.text.split("\n")[0] for message in wake.inbox() if message.kind == "alert"]
    told = f"translate will not run again, because report, which it runs after, {words}."
    assert alerts == ([told] if words else [])
    wake.edit("translate", "every 1h")
    assert kinds(wake) == []


def test_problem_is_told_once_across_restarts_and_by_two_nodes(hook, open_wakeful, clock):
    open_wakeful(agent=print).add("in 1 minute", ask="think", name="thought")
    for _ in range(2):
        with open_wakeful(), open_wakeful():
            clock.advance(minutes=10)
    assert len(hook.texts) == 1
    with open_wakeful(agent=lambda turn: None):
        clock.advance(minutes=2)
    assert hook.texts[1:] == ["thought is no longer waiting for a wakeful that can run it."]


def test_problem_that_opens_during_a_search_is_told_once(hook, open_wakeful, clock, monkeypatch):
    def search_then_spend(site):
        found = find_problems(site)
        if not budget_problem(site):
            monkeypatch.setattr(type(site.settings), "daily_limit_reached", lambda *_: "a limit")
            with site.store.write():
                site.store.alerts.report(budget_problem(site), site.tz, clock.now())
        return found

    monkeypatch.setattr("wakeful.engine.monitor.find_problems", search_then_spend)
    with open_wakeful():
        clock.advance(minutes=5)
    assert [text.startswith("Today's budget is spent") for text in hook.texts] == [True]


@pytest.mark.parametrize("damage", ["daily_usd = = 1", "", None], ids=["typo", "empty", "absent"])
def test_config_that_breaks_keeps_its_last_settings_and_is_reported(
    hook, home, open_wakeful, clock, damage
):
    home.configure({"daily_usd": 0.5})
    good = home.config.read_text()
    with open_wakeful() as wake:
        wake.add("every 1h", say="hi", name="greeting")
        wake.add("in 30 seconds", run="false", name="backup")
        clock.settle()
        home.config.unlink() if damage is None else home.config.write_text(damage)
        clock.advance(minutes=3)
        assert wake.settings.daily_usd == 0.5
    failure, config = hook.texts
    assert failure.startswith("backup failed") and config.startswith(str(home.config))

    with open_wakeful() as restarted:
        assert restarted.pause("greeting").state == "paused"
        clock.advance(days=14)
        assert (restarted.settings.daily_usd, len(hook.texts)) == (0.5, 2)
        home.config.write_text(good)
        clock.advance(minutes=2)
    assert hook.texts[2:] == ["The config can be read again, and its settings are in use."]


def test_config_that_is_mended_at_once_alerts_nobody(hook, home, wake, clock):
    good = home.config.read_text()
    clock.advance(minutes=5)
    home.config.write_text("tz = ")
    clock.advance(seconds=30)
    home.config.write_text(good)
    clock.advance(minutes=5)
    assert hook.texts == []


def test_deleting_the_config_and_its_copy_gives_the_defaults(home, open_wakeful):
    home.configure({"daily_usd": 0.5})
    home.config.unlink()
    home.last_good.unlink()
    wake = open_wakeful()
    assert (wake.settings.daily_usd, wake.problems()) == (5, [])


@pytest.mark.database("sqlite")
def test_store_that_cannot_be_written_is_reported_round_the_outbox(hook, wake, clock, monkeypatch):
    def refuse(connection, concurrent):
        raise StoreError("The disk is full.")

    wake.add("in 1 minute", say="hello")
    clock.settle()
    with monkeypatch.context() as patch:
        patch.setattr(wake.store.db, "_begin", refuse)
        clock.advance(minutes=4)
        assert hook.texts == [
            "No job can run, because wakeful cannot record anything. The disk is full."
        ]
    clock.advance(minutes=2)
    assert hook.texts[1].startswith("hello")
    assert hook.texts[2:] == ["wakeful can record its work again, and jobs are running."]


def test_ping_url_is_called_each_minute_until_wakeful_cannot_do_its_work(home, hanging, clock):
    with Webhook() as monitor:
        home.configure({"ping_url": f"{monitor.url}/ping/0123456789abcdef0"})
        hanging.add("now", run="false")
        clock.advance(minutes=1)
        before = len(monitor.requests)
        clock.advance(minutes=10)
        assert [r.path for r in monitor.requests[before:]] == ["/ping/0123456789abcdef0"] * 10

        for number in range(3):
            hanging.add("now", ask=f"hang {number}", timeout="2h")
        clock.advance(minutes=35)
        before = len(monitor.requests)
        clock.advance(minutes=30)
        assert len(monitor.requests) == before
        clock.advance(hours=1)
        assert len(monitor.requests) > before


def test_monitor_that_is_down_harms_nothing(home, wake, clock):
    with Webhook() as monitor:
        home.configure({"ping_url": monitor.url})
    job = wake.add("in 3 minutes", say="hi")
    clock.advance(minutes=5)
    assert (wake.runs(job)[0].state, kinds(wake)) == ("done", [])


def test_night_off_is_one_summary_of_what_was_missed(hook, open_wakeful, clock):
    wake = open_wakeful()
    wake.add("0 3 * * *", run="true", name="backup", missed="skip")
    wake.add("at 23:30", say="pill", name="pill", missed="skip")
    wake.add("every 1h", run="true", name="sync")
    clock.jump(hours=23, minutes=30)
    with wake:
        clock.advance(minutes=10)
    with open_wakeful():
        clock.advance(minutes=10)
    assert hook.texts == [
        "wakeful was not running, or its computer was asleep, until Thu 11 Mar 07:30. It missed:\n"
        "- pill, due Wed 10 Mar 23:30. To run it now: wakeful run pill\n"
        "- backup, due Thu 11 Mar 03:00. To run it now: wakeful run backup\n"
        "- sync, from Wed 10 Mar 09:00 on. It runs once to make up for that."
    ]


@pytest.mark.parametrize(
    ("missed", "asleep", "in_inbox", "sent"),
    [("skip", 0.5, 0, 0), ("skip", 9, 1, 1), ("once", 9, 1, 0), ("once", 30, 1, 1)],
)
def test_short_or_harmless_downtime_sends_nothing(
    hook, wake, clock, missed, asleep, in_inbox, sent
):
    wake.add("every 7m", run="true", missed=missed)
    clock.jump(hours=asleep)
    clock.advance(minutes=5)
    assert (len(wake.inbox()), len(hook.texts)) == (in_inbox, sent)


def test_beat_missed_in_sleep_waits_for_the_jobs_hours(wake, clock, heard):
    job = wake.add("every 6h", ask="look", hours="07:00-23:00")
    clock.jump(hours=19, minutes=5)
    assert heard == []
    assert "outside the job's hours, so it waits until Thu 11 Mar 07:00" in wake.why(job).next[0]
    clock.advance(hours=3, minutes=55)
    assert (len(heard), wake.runs(job)[0].started - clock.now()) == (1, timedelta())


def test_same_failure_is_news_again_after_a_resume_or_a_run_by_hand(hook, wake, clock):
    hourly, once = wake.add("every 1h", run="false"), wake.add("now", run="exit 1")
    clock.advance(hours=3)
    assert len(hook.texts) == 2
    wake.pause(hourly)
    wake.resume(hourly)
    wake.run(once)
    clock.advance(hours=3)
    assert len(hook.texts) == 4


def test_job_whose_runs_are_all_replaced_is_reported_once(hook, open_wakeful, clock):
    with open_wakeful(agent=lambda turn: clock.sleep(2400)) as wake:
        wake.add("every 30m", ask="crawl", name="crawl", overlap="replace")
        clock.advance(hours=8)
    (alert,) = hook.texts
    assert alert.startswith("No run of crawl has finished since Wed 10 Mar 08:30")


def test_job_that_is_overdue_every_hour_is_reported_three_times_and_once_when_that_stops(
    hook, open_wakeful, clock
):
    async def agent(turn):
        await clock.sleep(3000 if turn.job.name == "slow" else 0)

    with open_wakeful(agent=agent, concurrency=1) as wake:
        for name in ("slow", "quick"):
            wake.add("every 1h", ask=name, name=name)
        clock.advance(hours=20)
        assert ["no longer" in text for text in hook.texts] == [False, True, False, True, False]
        assert hook.texts[-1].endswith(
            "This problem keeps coming back. You will be told when that has stopped."
        )
        wake.cancel("slow")
        clock.advance(hours=13)
    assert hook.texts[5:] == ["quick is no longer overdue."]


def test_job_that_fails_every_other_run_is_reported_three_times_and_once_when_that_stops(
    hook, wake, clock, workdir
):
    wake.add("every 1h", run="test -e mended || rm flag 2>&- || ! touch flag", name="sync")
    clock.advance(hours=20)
    assert ["works again," in text for text in hook.texts] == [False, True, False, True, False]
    (workdir / "mended").touch()
    clock.advance(hours=14)
    assert hook.texts[5:] == ["sync works again, and has stopped failing."]


@pytest.mark.parametrize(
    ("error", "alerts"),
    [
        ("Failed to connect after $((RANDOM % 300)) ms", 1),
        ("HTTP 50$(($(wc -l <runs) / 7))", 2),
        ("no such word: $(tr -dc a-z </dev/urandom | head -c 9)", 5),
    ],
)
def test_error_is_news_when_its_words_or_status_change_but_not_all_day(
    hook, wake, clock, error, alerts
):
    wake.add("every 1h", run=f'echo >>runs; echo "{error}"; false')
    clock.advance(hours=12)
    assert len(hook.texts) == alerts


def test_overdue_run_that_fails_or_is_stopped_has_not_recovered(hook, hanging, clock):
    hanging.add("now", run="false", name="retried", retries=8)
    for name in "abc":
        hanging.add("now", ask=f"hang {name}", name=name, timeout="20h")
    clock.advance(minutes=35)
    hanging.stop("c")
    clock.advance(hours=2)
    assert [text[:14] for text in hook.texts[1:]] == ["retried failed"]


def test_problem_that_ends_within_quiet_hours_wakes_nobody(hook, home, hanging, clock):
    home.configure({"quiet_hours": "07:00-12:00"})
    hanging.add("now", ask="work", name="late", label="gpu")
    clock.advance(minutes=5)
    home.configure({"labels": ["gpu"]})
    clock.advance(hours=5)
    assert hook.texts == ["fine\n\n[5 minutes late (due Wed 10 Mar 08:00)]"]
    assert [message.kind for message in hanging.inbox()] == ["alert", "result", "alert"]
