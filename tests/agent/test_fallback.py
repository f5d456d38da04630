import pytest

from tests.scripted_model import Error, Reply, ScriptedModel, call


@pytest.fixture
def spare(home, model):
    with ScriptedModel(lambda request: Reply("From the spare", usage=(900, 100))) as server:
        facts = {"base_url": server.url, "input_usd": 10, "output_usd": 10}
        home.configure({"fallback_models": ["spare"], "models": {"custom:spare": facts}})
        yield server


def alerts(wake):
    return [message.text for message in wake.inbox() if message.kind == "alert"]


@pytest.mark.parametrize(
    ("errors", "seconds"),
    [
        ([Error(503, "Down")] * 3, 6),
        ([Error(402, "Down")], 0),
        ([Error(404, "Down")], 0),
        ([Error(400, "Down", code="model_decommissioned")], 0),
        ([Error(429, "Down", retry_after=600)], 0),
    ],
)
def test_turn_goes_on_with_the_next_model_and_says_so(
    fire, wake, clock, model, spare, errors, seconds
):
    fire(Reply(calls=[call("notify", text="Once")], usage=(90, 10)), *errors)
    clock.advance(seconds=seconds)

    (run,) = wake.runs()
    assert (run.result, run.tokens, model.script) == ("From the spare", 1100, [])
    (request,) = spare.requests
    assert request.after_tool and "scripted-key" not in str(request.headers)
    assert [message.text for message in wake.inbox()].count("Once") == 1
    (alert,) = alerts(wake)
    assert alert.startswith("spare is answering in place of scripted.") and "Down" in alert


def test_first_model_is_asked_at_each_run_and_the_owner_hears_once_a_day(fire, wake, clock, spare):
    assert [fire(Error(402)).result for _ in range(2)] == ["From the spare"] * 2
    assert (fire("Back").result, len(alerts(wake))) == ("Back", 1)
    clock.advance(days=1)
    fire(Error(402))
    assert len(alerts(wake)) == 2


def test_person_is_told_in_the_turn(chat, spare, events):
    assert chat.say("Hi", Error(402)).result == "From the spare"
    assert any(kind == "receipt" and "in place of scripted" in text for kind, text in events)


def test_fallback_is_held_to_the_budget_at_its_own_price(fire, spare):
    run = fire(Error(402), max_usd=0.002)
    assert ("(max_usd)" in run.error, spare.requests) == (True, [])
    assert fire(Error(402)).usd == pytest.approx(0.01)


def test_bad_key_and_a_jobs_own_model_do_not_fall_back(fire, spare):
    assert "Check the key" in fire(Error(401)).error
    assert "balance" in fire(Error(402), model="private").error
    assert spare.requests == []


def test_broken_fallbacks_do_not_end_a_turn_that_waiting_saves(fire, wake, clock, home, spare):
    home.configure({"fallback_models": ["groq:keyless", "spare"]})
    spare.script = lambda request: Error(401)
    fire(*[Error(503)] * 5, "Late")
    clock.advance(minutes=1)
    assert (wake.runs()[0].result, len(spare.requests), alerts(wake)) == ("Late", 1, [])


def test_when_all_fail_each_fault_is_named(fire, wake, clock, model, spare):
    spare.script = lambda request: Error(500, "Also down")
    fire(*[Error(503, "Down")] * 20)
    clock.advance(minutes=5)
    first, second = wake.runs()[0].error.splitlines()
    assert first.startswith("scripted: The model server answered 503: Down.")
    assert second.startswith("spare: The model server answered 500: Also down.")
    assert len(model.requests) + len(spare.requests) == 10


def test_turn_is_cut_to_fit_a_fallback_that_holds_less(fire, home, workdir, spare):
    facts = {"ollama:small": {"base_url": spare.url}}
    home.configure({"fallback_models": ["ollama:small"], "models": facts})
    spare.context_length = 4096
    (workdir / "long").write_text("word " * 3000)
    assert fire(call("read_file", path="long"), Error(402)).result == "From the spare"
    (request,) = spare.requests
    assert request.size // 4 + request.body["max_tokens"] <= 4096
