"""Each test's script behaves as a real service does, by the page that it links to."""

import json

import pytest

from tests import scripted_model
from tests.agent.test_providers import anthropic_events
from tests.scripted_model import Error, Reply, call

READ = call("read_file", path=".")


def with_calls(request):
    return [message for message in request.messages if message.get("tool_calls")]


def test_qwens_limit_for_a_minute_is_waited_out(fire, wake, clock, home):
    # https://github.com/can1357/oh-my-pi/pull/8476
    home.configure({"model": "qwen:qwen-plus"})
    fire(Error(429, "You exceeded your current quota", code="insufficient_quota"), "ok")
    clock.advance(seconds=2)
    assert wake.runs()[0].result == "ok"


def test_qwens_empty_balance_is_named(fire, home):
    # https://github.com/tencentmusic/supersonic/issues/1572
    home.configure({"model": "qwen:qwen-plus"})
    assert "account's balance" in fire(Error(400, "Access denied", code="Arrearage")).error


@pytest.mark.parametrize(
    ("finish", "result"), [("insufficient_system_resource", "The whole"), ("eos", "Half")]
)
def test_answer_that_the_server_gave_up_on_is_asked_for_again(
    fire, wake, clock, home, finish, result
):
    # https://docs.rs/crate/ds-api/latest/source/src/raw/response/non_streaming/finish_reason.rs
    home.configure({"model": "deepseek:deepseek-flash"})
    fire(Reply("Half", finish=finish), "The whole")
    clock.advance(seconds=2)
    assert wake.runs()[0].result == result


@pytest.mark.parametrize("index", [{"index": 0}, {}])
def test_geminis_parallel_calls_stay_apart_and_signed(fire, model, home, workdir, index):
    # https://github.com/open-webui/computer/issues/224
    def delta(name, **more):
        (workdir / name).write_text(f"in {name}")
        function = {"name": "read_file", "arguments": json.dumps({"path": name})}
        return {"tool_calls": [{"id": name, "function": function, **index, **more}]}

    home.configure({"model": "gemini:gemini-3.8-flash"})
    signed = {"google": {"thought_signature": "abc"}}
    assert fire(Reply(deltas=[delta("a", extra_content=signed), delta("b")]), "ok").result == "ok"

    first, second = model.requests[1].texts("tool")
    assert "in a" in first and "in b" in second
    calls = with_calls(model.requests[1])[0]["tool_calls"]
    assert [each.get("extra_content") for each in calls] == [signed, None]


@pytest.mark.parametrize("name", ["gemini:gemini-3.8-flash", "xai:grok-4.3", "other"])
def test_thinking_that_only_the_total_counts_is_booked(fire, home, name):
    # https://github.com/mozilla-ai/any-llm/issues/1290
    home.configure({"model": name})
    run = fire(Reply("ok", usage=(100, 10), unlisted=5000))
    assert (run.tokens, run.usd is None) == (5110, name == "other")


def test_openrouter_gets_its_reasoning_details_back(fire, model, home):
    # https://github.com/RooCodeInc/Roo-Code/pull/9506
    home.configure({"model": "openrouter:google/gemini-3.8-flash"})
    detail = {"type": "reasoning.encrypted", "data": "abc", "format": "google-gemini-v1"}
    assert fire(Reply(calls=[READ], deltas=[{"reasoning_details": [detail]}]), "ok").result == "ok"
    (sent,) = with_calls(model.requests[1])[0]["reasoning_details"]
    assert detail.items() <= sent.items()


def test_kimi_gets_its_reasoning_back_in_later_turns_too(chat, model, home):
    # https://github.com/MoonshotAI/kimi-agent-sdk/issues/169
    chat.say("Look", READ, "Seen by another model")
    home.configure({"model": "moonshot:kimi-k2.6"})
    chat.say("Again", Reply(calls=[READ], deltas=[{"reasoning_content": "Hm"}]), "Seen")
    chat.say("And?", "Nothing")
    for request in model.requests[3:5]:
        assert [message["reasoning_content"] for message in with_calls(request)] == [".", "Hm"]

    home.configure({"model": "gemini:gemini-3.8-flash"})
    chat.say("And you?", "Nothing")
    assert "Hm" not in json.dumps(model.requests[5].messages[1:])
    # https://newreleases.io/project/github/vercel/ai/release/@ai-sdk%2Fgoogle@3.0.80
    assert json.dumps(model.requests[5].messages).count("skip_thought_signature_validator") == 2


def test_shortened_output_does_not_make_claude_refuse_a_request(
    wake, clock, model, home, workdir, monkeypatch
):
    # https://platform.claude.com/docs/en/build-with-claude/preserved-thinking/fix-bound-to-a-different-conversation
    def stream(handler, head, reply, *_):
        start, *rest = anthropic_events(reply)
        block = {"type": "thinking", "thinking": "Hm", "signature": "abc"}
        thinking = {"type": "content_block_start", "index": 1, "content_block": block}
        events = start, thinking, *rest
        text = "".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in events)
        handler.send_response(200)
        handler.send_header("Content-Length", str(len(text)))
        handler.end_headers()
        handler.wfile.write(text.encode())

    def claude(request):
        sent = json.dumps(request.messages[:-1])
        dropped = "drop_block" in json.dumps(request.body.get("thinking"))
        if dropped and "thinking-binding-controls" not in request.headers.get("anthropic-beta", ""):
            return Error(400, "block_binding needs its beta header")
        if "characters cut" in sent and "abc" in sent and not dropped:
            return Error(400, "The block is bound to a different conversation")
        return (
            call("read_file", path=f"{len(request.messages)}")
            if len(request.messages) < 7
            else "ok"
        )

    monkeypatch.setattr(scripted_model._Handler, "_stream", stream)
    home.configure({"model": "anthropic:claude-sonnet-5-6", "context_tokens": 3000})
    for name in "135":
        (workdir / name).write_text("word " * 280 if name != "1" else "字" * 1400)
    model.script = claude
    wake.add("in 1 minute", ask="Look around")
    clock.advance(minutes=1)
    assert (wake.runs()[0].result, len(model.requests)) == ("ok", 4)
    assert "characters cut" in json.dumps(model.requests[3].messages[:-1])


def test_ollama_is_never_sent_more_than_it_holds(fire, model, home, workdir):
    # https://github.com/ollama/ollama/blob/main/docs/context-length.mdx
    home.configure({"model": "ollama:qwen3"})
    model.context_length = 4096
    for name in "abcd":
        (workdir / name).write_text("word " * 2000)
    assert fire(*(call("read_file", path=name) for name in "abcd"), "ok").result == "ok"
    assert max(r.size // 4 + r.body["max_tokens"] for r in model.requests) <= 4096

    run = fire(ask="word " * 3000)
    assert (run.state, run.tokens, len(model.requests)) == ("failed", 0, 5)
    assert "a context of 4,096 tokens" in run.error and "OLLAMA_CONTEXT_LENGTH" in run.error


def test_ollama_that_does_not_tell_has_the_stated_size_or_the_usual_one(fire, model, home):
    home.configure({"model": "ollama:qwen3"})
    model.context_length = 0
    assert "4,096" in fire(ask="word " * 3000).error
    home.configure({"ollama:qwen3": {"context_tokens": 16_384}}, table="models")
    assert fire("ok", ask="word " * 3000).result == "ok"


@pytest.mark.parametrize(
    ("name", "facts", "cap"),
    [
        ("deepseek:deepseek-flash", {}, 32_000),
        ("deepseek:deepseek-flash", {"output_tokens": 64_000}, 64_000),
        ("custom:any", {"context_tokens": 8000}, 2000),
    ],
)
def test_output_cap_leaves_room_to_think_and_can_be_set(fire, model, home, name, facts, cap):
    home.configure({"model": name, "models": {name: facts}})
    error = fire(Reply("Half", finish="length")).error
    assert [request.body["max_tokens"] for request in model.requests] == [cap]
    assert f"at {cap:,} tokens" in error and f'output_tokens under [models."{name}"]' in error


def test_model_that_turns_out_to_think_is_asked_again_once_with_more_room(fire, model):
    # https://github.com/HKUDS/DeepTutor/pull/1331
    spent = Reply(deltas=[{"reasoning_content": "Hm"}], finish="length", usage=(100, 8000))
    run = fire(spent, Reply("ok", usage=(100, 9000)))
    assert (run.result, run.tokens) == ("ok", 17_200)
    assert "cut off at 32,000" in fire(spent, spent, "never").error
    assert [request.body["max_tokens"] for request in model.requests] == [8000, 32_000] * 2
