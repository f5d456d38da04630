import socket

import pytest

from tests import speech
from tests.scripted_model import Error, Reply, call
from wakeful.errors import Refused
from wakeful.operations.usage import tokens_text


def test_endless_tool_calls_stop_at_the_request_limit(fire, model, home):
    home.configure({"max_requests": 3})
    run = fire(*[call("read_file", path=".")] * 9)
    assert (run.state, len(model.requests)) == ("failed", 3)
    assert "3 requests in one turn (max_requests)" in run.error


def test_subagent_shares_the_request_limit(chat, model, home):
    home.configure({"max_requests": 3})
    run = chat.say("Go", call("delegate", prompt="Look"), *[call("read_file", path=".")] * 9)
    assert (len(model.requests), "max_requests" in run.error) == (3, True)


def test_token_limit_holds_without_a_price(fire, model):
    run = fire(*[Reply(calls=[call("read_file", path=".")], usage=(900, 100))] * 9, max_tokens=2500)

    assert (run.state, run.tokens, run.usd) == ("failed", 2000, None)
    assert "2,500 tokens (max_tokens)" in run.error
    first, second = (request.body["max_tokens"] for request in model.requests)
    assert second < first - 1000 < 1500


def test_known_model_is_priced_and_held_to_its_dollar_limit(fire, home):
    home.configure({"model": "openai:gpt-4o"})
    reply = Reply(calls=[call("read_file", path=".")], usage=(10_000, 1000))
    run = fire(reply, reply, max_usd=0.036)
    assert (run.usd, "$0.036 (max_usd)" in run.error) == (pytest.approx(0.035), True)


def test_reply_without_usage_keeps_its_reservation(fire):
    run = fire(Reply("ok", usage=False))
    assert run.state == "done" and 8000 < run.tokens < 9000


def test_runs_that_start_together_pass_the_days_budget_by_one_request(wake, clock, model, home):
    home.configure({"daily_tokens": 100})
    model.script = lambda request: "ok"
    for n in range(4):
        wake.add("in 1 minute", ask=f"Look {n}", quiet=True)
    wake.add("in 2 minutes", say="Stretch")
    clock.advance(minutes=2)

    assert len(model.requests) == 1
    assert sorted(run.state for run in wake.runs()) == ["done"] * 2 + ["queued"] * 3
    assert [message.kind for message in wake.inbox()] == ["result", "alert"]


def test_days_budget_does_not_stop_a_person(chat, home):
    home.configure({"daily_tokens": 1})
    assert [chat.say("Hi", "Hello").state for _ in range(2)] == ["done", "done"]


def test_rate_limit_is_waited_out_and_no_command_runs_twice(
    sandbox, wake, clock, fire, model, workdir, events
):
    command = Reply(calls=[call("bash", command="echo x >> log")], usage=(90, 10))
    fire(command, Error(429, "Slow", retry_after=120), Reply("ok", usage=(90, 10)), allow=["write"])
    clock.advance(seconds=119)
    assert len(model.requests) == 2
    clock.advance(seconds=1)

    (run,) = wake.runs()
    assert (run.state, run.tokens, (workdir / "log").read_text()) == ("done", 200, "x\n")
    assert ("status", "The model server answered 429: Slow. Trying again in 2 minutes.") in events


@pytest.mark.parametrize("how", ["drop", "end", "error"])
def test_broken_stream_is_tried_again_and_stays_booked(wake, clock, fire, how):
    fire(Reply("Half of", [call("notify", text="Half")], broken=how), "The whole")
    clock.advance(seconds=2)

    (run,) = wake.runs()
    assert [message.text for message in wake.inbox()] == ["The whole"]
    assert run.tokens > 8000


def test_outage_fails_the_run_and_costs_nothing(wake, clock, fire, model):
    fire(*[Error(503, "Down")] * 20)
    assert len(model.requests) == 1
    clock.advance(minutes=5)

    (run,) = wake.runs()
    assert (run.state, run.tokens, run.usd, len(model.requests)) == ("failed", 0, 0, 9)
    assert run.error == "The model server answered 503: Down. That was the last of 9 tries."


def test_person_soon_hears_that_the_server_is_not_running(chat, clock, home, events):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        home.configure({"base_url": f"http://127.0.0.1:{unused.getsockname()[1]}/v1"})
        turn = chat.start(speech.say(chat.node, chat.key, "Hi"))
        while not events:
            clock.settle()
        clock.advance(seconds=6)
    run = turn.result(30)
    assert (run.tokens, "cannot be reached at http://127.0.0.1" in run.error) == (0, True)


@pytest.mark.parametrize(
    ("error", "advice"),
    [
        (Error(401, "Bad key scripted-key"), "Bad key [secret]. Check the key in api_key"),
        (Error(404, "No such model"), 'has the model "scripted"'),
        (Error(402, "Insufficient Balance"), "Check the account's balance"),
        (Error(429, "Spent", code="insufficient_quota"), "Check the account's balance"),
        (Error(429, retry_after=86_400), "a wait of over 15 minutes"),
        (Error(400, "No tools"), "answered 400: No tools."),
    ],
)
def test_lasting_error_fails_at_once(fire, model, error, advice):
    run = fire(error)
    assert (run.state, run.result, run.tokens, len(model.requests)) == ("failed", None, 0, 1)
    assert advice in run.error


@pytest.mark.parametrize("name", ["qwen:qwen-plus", "custom:scripted"])
def test_price_in_the_config_binds_the_dollar_limit(fire, home, name):
    home.configure({"model": name, "models": {name: {"input_usd": 2.5, "output_usd": 10}}})
    reply = Reply(calls=[call("read_file", path=".")], usage=(10_000, 1000))
    run = fire(reply, reply, max_usd=0.036)
    assert (run.usd, "$0.036 (max_usd)" in run.error) == (pytest.approx(0.035), True)


def test_half_a_price_is_refused(home):
    with pytest.raises(Refused, match="both input_usd and output_usd"):
        home.configure({"models": {"custom:a": {"input_usd": 1}}})


def test_tokens_that_no_provider_reported_are_marked_as_estimates(fire, wake):
    fire(Reply("ok", usage=(90, 10)))
    assert tokens_text(wake.usage().today) == "100"
    guessed = fire(Reply("ok", usage=False)).tokens + fire(Reply("w" * 20_000, usage=(1, 1))).tokens
    today = wake.usage().today
    assert (today.estimated_tokens, tokens_text(today)) == (guessed, f"~{guessed + 100:,}")
