"""Retries, alerts, backing off, and what counts as a failure."""

from datetime import timedelta

import pytest

from wakeful import Refused


def alerts(wake):
    return [message.text for message in reversed(wake.inbox(limit=None)) if message.kind == "alert"]


class Flaky:
    """An agent that raises `error` for as long as there is one."""

    def __init__(self, error=None):
        self.error, self.turns = error, []

    def __call__(self, turn):
        self.turns.append((turn.id, turn.attempt, turn.work.node.clock.now()))
        if self.error:
            raise RuntimeError(self.error)
        return "fine"


def test_one_shot_with_two_retries_gets_three_delayed_attempts_then_fails(open_wakeful, clock):
    agent = Flaky("boom")
    with open_wakeful(agent=agent) as wake:
        start = clock.now()
        job = wake.add("now", ask="try", retries=2)
        clock.advance(hours=2)
        (run,) = wake.runs(job)
    assert [(id, n, (at - start).seconds) for id, n, at in agent.turns] == [
        (run.id, 1, 0),
        (run.id, 2, 10),
        (run.id, 3, 30),
    ]
    assert (run.state, run.error) == ("failed", "RuntimeError: boom")
    assert wake.job(job).state == "done"
    assert alerts(wake) == ["try failed: RuntimeError: boom"]


def test_retry_that_succeeds_alerts_nobody(open_wakeful, clock):
    agent = Flaky("boom")
    with open_wakeful(agent=agent) as wake:
        job = wake.add("now", ask="try", retries=1)
        clock.settle()
        assert "retry 1 of 1 comes in 10 seconds" in wake.why(job).next[0]
        agent.error = None
        clock.advance(minutes=1)
    (run,) = wake.runs(job)
    assert (run.state, run.result, run.error, alerts(wake)) == ("done", "fine", None, [])


def test_one_alert_per_error_and_one_on_recovery_across_restarts(open_wakeful, clock, workdir):
    script = workdir / "job.sh"
    script.write_text("echo request $RANDOM$RANDOM$RANDOM at $(date +%T): disk full; exit 1")
    with open_wakeful() as wake:
        wake.add("every 1h", run="bash job.sh", name="backup")
        clock.advance(hours=2)
    with open_wakeful() as wake:
        clock.advance(hours=1)
        assert len(alerts(wake)) == 1
        script.write_text("echo no route; exit 2")
        clock.advance(hours=2)
    script.write_text("true")
    with open_wakeful() as wake:
        clock.advance(hours=2)
    first, second, third = alerts(wake)
    assert "exit status 1" in first and "disk full" in first
    assert second == "backup failed: The command ended with exit status 2:\nno route"
    assert third == "backup works again, after 5 failed runs."


def test_failing_ask_backs_off_and_is_paused_after_ten_failures_over_a_day(open_wakeful, clock):
    agent = Flaky("bad key")
    with open_wakeful(agent=agent) as wake:
        job = wake.add("every 30m", ask="poll", name="poll")
        clock.advance(hours=23)
        assert wake.job(job).state == "active"
        assert 10 <= len(agent.turns) < 15
        assert "Because it keeps failing" in " ".join(wake.why(job).next)
        clock.advance(hours=12)
        assert wake.job(job).state == "paused"
        assert agent.turns[-1][2] - agent.turns[0][2] >= timedelta(days=1)
        failed, paused = alerts(wake)
        assert failed == "poll failed: RuntimeError: bad key"
        assert "wakeful resume poll" in paused

        agent.error = None
        wake.resume(job)
        clock.advance(minutes=30)
        assert "works again" in alerts(wake)[-1]


def test_failing_command_is_never_paused(open_wakeful, clock):
    with open_wakeful() as wake:
        job = wake.add("every 3h", run="false")
        clock.advance(hours=36)
    assert wake.job(job).state == "active"
    assert [run.state for run in wake.runs(job)] == ["failed"] * 12


def test_giving_up_fails_the_run_whatever_the_agent_then_says(open_wakeful, clock):
    def agent(turn):
        turn.give_up("the site wants a login")
        return "All done!"

    with open_wakeful(agent=agent) as wake:
        job = wake.add("now", ask="fetch")
        clock.settle()
    (run,) = wake.runs(job)
    assert (run.state, run.result) == ("failed", None)
    assert run.error == "The agent gave up: the site wants a login"


@pytest.mark.parametrize(
    ("check", "state"), [("grep -q ok", "done"), ("echo no report; exit 3", "failed")]
)
def test_check_has_the_last_word(wake, clock, check, state):
    job = wake.add("now", ask="write it", check=check)
    clock.settle()
    assert wake.runs(job)[0].state == state
    assert [message.kind for message in wake.inbox()] == ["result" if state == "done" else "alert"]


def test_agent_that_returns_something_other_than_text_fails_clearly(open_wakeful, clock):
    with open_wakeful(agent=lambda turn: {"a": 1}) as wake:
        job = wake.add("now", ask="x")
        clock.settle()
    assert wake.runs(job)[0].error == "The agent must return text or None, not dict."


def test_check_again_reruns_the_same_job_with_its_notes(open_wakeful, clock):
    briefings = []

    def agent(turn):
        briefings.append(turn.briefing)
        if len(briefings) < 3:
            turn.note(f"look {len(briefings)}")
            turn.check_again("in 10 minutes")
            return "not yet"
        return "deployed"

    with open_wakeful(agent=agent) as wake:
        job = wake.add("now", ask="watch the deploy")
        clock.settle()
        assert [(j.id, j.next) for j in wake.jobs()] == [
            (job.id, clock.now() + timedelta(minutes=10))
        ]
        clock.advance(hours=1)
    assert [run.result for run in wake.runs(job)] == ["deployed", "not yet", "not yet"]
    assert briefings[0] == "" and "look 2" in briefings[2] and "look 1" not in briefings[2]
    assert wake.job(job).state == "done"


def test_check_again_is_bounded_and_can_be_cancelled(open_wakeful, clock):
    with open_wakeful(agent=lambda turn: turn.check_again("in 1 minute")) as wake:
        endless, stopped = wake.add("now", ask="endless"), wake.add("now", ask="stopped")
        clock.advance(seconds=90)
        wake.cancel(stopped)
        clock.advance(hours=2)
    assert len(wake.runs(stopped)) == 2
    runs = wake.runs(endless, limit=None)
    assert (len(runs), runs[0].state) == (51, "failed")


@pytest.mark.parametrize(
    ("when", "again"), [("now", "in 5 seconds"), ("now", "in 90 days"), ("every 1h", "in 1 hour")]
)
def test_check_again_out_of_bounds_is_refused(open_wakeful, clock, when, again):
    refusals = []

    def agent(turn):
        with pytest.raises(Refused) as refusal:
            turn.check_again(again)
        refusals.append(refusal)

    with open_wakeful(agent=agent) as wake:
        wake.add(when, ask="x")
        clock.advance(hours=1)
    assert len(refusals) == 1


def test_secrets_are_masked_in_results_errors_and_notices(open_wakeful, clock, home, monkeypatch):
    monkeypatch.setenv("DEPLOY_TOKEN", "hunter2-hunter2")
    home.configure({"hook": "json://127.0.0.1:1/a1b2c3d4e5f6a7b8c9"}, table="channels")
    leak = "hunter2-hunter2 a1b2c3d4e5f6a7b8c9 sk-abcdefghij0123456789ABCD pg://me:pw@db/x"

    def agent(turn):
        turn.notify(leak)
        if "fail" in turn.message:
            raise RuntimeError(leak)
        return leak + "\x00\udc80"

    with open_wakeful(agent=agent) as wake:
        wake.add("now", ask="succeed")
        wake.add("now", ask="fail")
        clock.settle()
    texts = [m.text for m in wake.inbox()] + [run.result or run.error for run in wake.runs()]
    assert len(texts) == 6
    assert all("[secret] [secret] [secret] pg://me:[secret]@db/x" in text for text in texts)


@pytest.mark.parametrize("escape", [SystemExit, GeneratorExit, KeyboardInterrupt])
def test_agent_that_raises_anything_at_all_only_fails_its_run(open_wakeful, clock, escape):
    async def agent(turn):
        raise escape

    with open_wakeful(agent=agent) as wake:
        job = wake.add("now", ask="x")
        clock.settle()
        assert wake.runs(job)[0].state == "failed"


def test_taking_a_grant_away_stops_the_run_that_holds_it(open_wakeful, clock):
    async def agent(turn):
        await clock.sleep(600)

    with open_wakeful(agent=agent) as wake:
        job = wake.add("now", ask="x", allow="host", retries=3)
        clock.settle()
        wake.edit(job, allow=None)
        clock.advance(hours=1)
    assert [(run.state, run.attempt) for run in wake.runs(job)] == [("cancelled", 1)]


def test_finished_job_run_by_hand_cannot_put_off_its_check(open_wakeful, clock):
    def agent(turn):
        return turn.check_again("in 10 minutes") if turn.job.state == "done" else "ok"

    with open_wakeful(agent=agent) as wake:
        job = wake.add("in 1 minute", ask="look", check="false")
        follower = wake.add("after look", say="it is ready")
        clock.advance(minutes=2)
        wake.run(job)
        clock.advance(hours=1)
    assert [run.state for run in wake.runs(job)] == ["failed", "failed"]
    assert "was run by hand" in wake.runs(job)[0].error
    assert wake.runs(follower) == []


@pytest.mark.backend("Landlock")
def test_under_landlock_the_grant_that_is_named_lets_it_write(
    sandbox, open_wakeful, clock, workdir
):
    with open_wakeful() as wake:
        wake.add("every 1h", run="touch new", sandbox=True, name="box")
        clock.advance(hours=1)
        assert "The command needs command:touch new" in wake.runs("box")[0].error
        wake.edit("box", allow=["command:touch new"])
        clock.advance(hours=1)
        assert (workdir / "new").exists()
