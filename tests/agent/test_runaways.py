import itertools
import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.scripted_model import Reply, call
from wakeful.agent.transcript import steps

NOTIFY = call("notify", text="The disk is full")
LOOK = call("read_file", path=".")


def notices(wake, run):
    return [each.text for each in wake.store.inbox.of_run(run.id) if each.kind == "notice"]


def saved_steps(wake, run):
    return steps(wake.store.conversations.turns_of_run(run.id)[-1].transcript)


def test_calls_past_the_cap_do_not_run_and_each_has_an_error(chat, model, workdir):
    calls = [call("write_file", path=f"{n}.txt", text="x") for n in range(100)]
    chat.say("Go", calls, "That is all.")
    chat.say("And now?", "Nothing.")

    assert {path.name for path in workdir.glob("*.txt")} == {f"{n}.txt" for n in range(32)}
    for request in model.requests[1:]:
        made = [each["id"] for m in request.messages for each in m.get("tool_calls", ())]
        answered = [m["tool_call_id"] for m in request.messages if m["role"] == "tool"]
        assert (len(made), made) == (100, answered)
        assert ["first 32" in text for text in request.texts("tool")] == [False] * 32 + [True] * 68


def test_each_step_is_written_once(fire, wake, workdir, monkeypatch):
    for n in range(30):
        (workdir / f"{n}").write_text("word " * 1000)
    sizes, execute = [], wake.store.db._execute

    def counted(connection, sql, values):
        sizes.extend(len(value) for value in values if isinstance(value, str))
        return execute(connection, sql, values)

    monkeypatch.setattr(wake.store.db, "_execute", counted)
    run = fire([call("read_file", path=f"{n}") for n in range(30)], "ok")

    assert sum(step.text.count("word") for step in saved_steps(wake, run)) == 30_000
    assert 150_000 < sum(sizes) < 200_000


def test_steps_go_with_their_turn(fire, wake):
    run = fire(LOOK, "ok")
    assert wake.store.db.value("SELECT count(*) FROM steps") == 4
    with wake.batch():
        wake.store.pruning.forget([run.id])
    assert wake.store.db.value("SELECT count(*) FROM steps") == 0


def test_damaged_step_is_named(fire, wake):
    run = fire(LOOK, "ok")
    with wake.batch():
        wake.store.db.execute("UPDATE steps SET added = '[{' WHERE id = 2")
    (turn,) = wake.store.conversations.turns_of_run(run.id)
    assert turn.answer == "ok\n[The database's record of this turn is damaged (in steps).]"


@pytest.mark.parametrize(
    ("cycle", "requests"),
    [([NOTIFY], 5), ([NOTIFY, LOOK], 10), ([[LOOK, NOTIFY]], 5), ([[NOTIFY] * 20], 2)],
)
def test_turn_that_repeats_itself_is_warned_and_ended(fire, wake, model, cycle, requests):
    run = fire(*cycle * 50)
    assert (run.state, len(model.requests)) == ("failed", requests)
    assert "kept repeating" in run.error
    assert "or the turn will be stopped" in model.requests[-1].last
    assert notices(wake, run) == ["The disk is full"]


def test_model_that_heeds_the_warning_finishes(fire):
    assert fire(*[LOOK] * 4, NOTIFY, *[LOOK] * 2, "ok").state == "done"


def test_subagent_that_repeats_itself_ends_the_turn(chat, model):
    run = chat.say("Go", call("delegate", prompt="Look"), *[LOOK] * 50)
    assert (len(model.requests), "kept repeating" in run.error) == (6, True)


@pytest.mark.parametrize("states", [range(12), ["busy", "idle"] * 6])
def test_polling_whose_results_change_goes_on(chat, model, workdir, states):
    left = list(states)

    def poll(request):
        if not left:
            return "ok"
        (workdir / "state").write_text(str(left.pop()))
        return call("read_file", path="state")

    model.script = poll
    assert (chat.say("Watch it").state, len(model.requests)) == ("done", 13)


def test_same_check_between_edits_goes_on(chat, model):
    edits = [call("write_file", path="code", text=str(n)) for n in range(8)]
    run = chat.say("Fix it", *(each for edit in edits for each in (edit, LOOK)), "ok")
    assert run.state == "done" and "will be stopped" not in "".join(model.requests[-1].texts())


def chunk(**delta):
    choice = {"index": 0, "delta": delta, "finish_reason": None}
    head = {"id": "x", "created": 1, "model": "m", "object": "chat.completion.chunk"}
    usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
    return f"data: {json.dumps(head | {'choices': [choice], 'usage': usage})}\n\n"


def tool_chunk(**function):
    return chunk(tool_calls=[{"index": 0, "id": "a", "type": "function", "function": function}])


WORDS = "word " * 40
ENDLESS = {
    "text": (200, "", chunk(content=WORDS)),
    "thinking": (200, "", chunk(reasoning_content=WORDS)),
    "arguments": (200, tool_chunk(name="note", arguments='{"text":"'), tool_chunk(arguments=WORDS)),
    "empty chunks": (200, "", chunk()),
    "comments": (200, "", f": {WORDS}\n\n"),
    "one line": (200, 'data: {"choices":[{"delta":{"content":"', WORDS),
    "plain body": (200, '{"choices":[{"message":{"content":"', WORDS),
    "error body": (500, '{"error":"', WORDS),
}


@pytest.fixture
def endless(home):
    """Points the config at a server that sends one piece over and over, up to 40 MB."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def log_message(self, *_):
            pass

        def do_POST(self):
            requests.append(self.rfile.read(int(self.headers["Content-Length"])))
            status, opening, piece = self.server.answer
            self.send_response(status)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            with suppress(ConnectionError):
                for text in [opening, *itertools.repeat(piece, 40_000_000 // len(piece))]:
                    self.wfile.write(text.encode())

    def start(kind):
        server.answer = ENDLESS[kind]
        home.configure({"base_url": f"http://127.0.0.1:{server.server_port}/v1"})
        return requests

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield start
        server.shutdown()


@pytest.mark.parametrize("kind", ENDLESS)
def test_endless_answer_is_cut_at_the_runs_limit_and_booked(fire, endless, kind):
    requests = endless(kind)
    run = fire(max_tokens=20_000)
    assert (run.state, len(requests)) == ("failed", 1)
    assert "stopped reading" in run.error
    assert 20_000 <= run.tokens < 20_100


def test_endless_answer_in_a_chat_is_cut_and_priced(chat, endless, home):
    endless("text")
    home.configure({"model": "openai:gpt-4o"})
    run = chat.say("Hello")
    assert "stopped reading" in run.error
    assert 32_000 < run.tokens < 37_000 and 0.32 < run.usd < 0.34


def test_endless_answer_keeps_to_the_dollar_limit(fire, endless, home):
    endless("text")
    home.configure({"model": "openai:gpt-4o"})
    assert 0.08 < fire(max_usd=0.1).usd <= 0.1


@pytest.mark.parametrize(("reported", "booked"), [(1, 5100), (3900, 4000)])
def test_reported_usage_stands_unless_far_more_arrived(fire, reported, booked):
    run = fire(Reply("w" * 20_000, usage=(100, reported)))
    assert (run.state, run.tokens) == ("done", booked)
