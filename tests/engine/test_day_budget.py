"""What becomes of each kind of work when the day's budget runs out."""

import pytest

from wakeful.engine import budget


@pytest.fixture
def wake(home, open_wakeful):
    home.configure({"daily_tokens": 2000})

    async def agent(turn):
        for _ in range(turn.message.count("!")):
            await budget.reserve(turn.work, "model", 800, 200, lambda *tokens: None)
        return "ok"

    with open_wakeful(agent=agent) as serving:
        yield serving


def test_one_off_waits_for_midnight_while_a_recurring_slot_is_skipped(wake, clock):
    wake.add("now", ask="spend!!")
    one_off = wake.add("at 15:00", ask="renew!")
    daily = wake.add("every day at 16:00", ask="report!")
    clock.advance(hours=15)
    assert [run.state for run in wake.runs(daily)] == ["skipped"]
    assert "so it waits until Thu 11 Mar 00:00" in wake.why(one_off).next[0]
    assert wake.wait(one_off).note.endswith("over the day's budget (daily_tokens = 2,000).")
    assert [message.kind for message in wake.inbox()] == ["alert", "result"]
    clock.advance(hours=1)
    assert [run.state for run in wake.runs(one_off)] == ["done"]


def test_one_off_that_may_have_changed_things_fails_by_name_and_is_not_repeated(wake, clock):
    job = wake.add("now", ask="migrate!!!", allow="write")
    clock.advance(days=2)
    assert [(run.state, run.attempt) for run in wake.runs(job)] == [("failed", 1)]
    assert wake.inbox()[0].text.startswith("migrate failed: It was stopped, over the day's budget")
