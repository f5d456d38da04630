"""`run`, `wait` and `serve`, with real processes where one must signal or wake another."""

import json
import signal

import pytest

from tests.scripted_model import ScriptedModel
from wakeful.cli import invoke


def read_until(stream, text):
    lines = []
    for line in stream:
        lines.append(line)
        if text in line:
            return lines
    raise AssertionError(f"{text!r} never came: {lines}")


def test_run_prints_the_output_once_and_fires_nothing_else(cli):
    cli("add", "now", "--say", "other")
    before = cli("add", "every 1h", "--run", "echo hello", "--name", "greet", "--json").json
    status, out, err = cli("run", "greet")
    assert (status, out) == (0, "hello\n")
    assert err.startswith("greet: done")
    assert cli("run", "greet", "--json").json["result"] == "hello"
    assert cli("show", "greet", "--json").json["next"] == before["next"]
    assert [run["state"] for run in cli("runs", "other", "--json").json] == ["queued"]


def test_run_takes_up_a_run_that_was_left_waiting(cli, workdir):
    cli("add", "now", "--run", "echo x >> log", "--name", "once")
    assert cli("run", "once").status == 0
    assert (workdir / "log").read_text() == "x\n"
    assert [run["state"] for run in cli("runs", "--json").json] == ["done"]


def test_run_streams_a_models_answer(cli, home):
    with ScriptedModel(["All is well."]) as model:
        model.configure(home)
        cli("add", "every 1h", "--ask", "look")
        assert cli("run", "look")[:2] == (0, "All is well.\n")


def test_run_refuses_what_no_node_can_do(cli):
    cli("add", "every 1h", "--run", "true", "--label", "gpu")
    assert cli("run", "true") == (2, "", "true needs a running wakeful with the label gpu.\n")
    assert cli("runs", "--json").json == []


def test_run_follows_the_node_that_has_the_agent(cli, wake):
    wake.add("every 1h", ask="look")
    assert cli("run", "look")[:2] == (0, "ok\n")


def test_in_a_chat_run_only_queues(wake, heard):
    wake.add("every 1h", ask="look")
    assert invoke(wake, ["run", "look"], ask=bool) == 0
    assert wake.wait("look").run.result == "ok"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_cancels_the_run_and_not_the_job(cli, spawn, number):
    cli("add", "every 1h", "--run", "echo begun; sleep 100", "--name", "slow")
    process = spawn("run", "slow")
    assert process.stdout.readline() == "begun\n"
    process.send_signal(number)
    assert process.wait() == 130
    assert "Traceback" not in process.stderr.read()
    job = cli("show", "slow", "--json").json
    assert (job["state"], job["last"]["state"]) == ("active", "cancelled")


@pytest.mark.parametrize(
    ("options", "state", "status"),
    [
        (["--run", "true"], "done", 0),
        (["--run", "true", "--if", "false"], "skipped", 0),
        (["--run", "true", "--review"], "review", 0),
        (["--run", "false"], "failed", 1),
    ],
)
def test_run_and_wait_exit_as_the_run_came_out(cli, options, state, status):
    cli("add", "in 1h" if status else "every 1h", "--name", "it", *options)
    for verb in ("run", "wait"):
        answer = cli(verb, "it", "--json")
        assert (answer.status, answer.json["state"]) == (status, state)


@pytest.mark.parametrize(("when", "why"), [("now", "It is queued"), ("in 2 hours", "not due")])
def test_a_wait_that_times_out_says_why(cli, when, why):
    cli("add", when, "--say", "hi")
    answer = cli("wait", "hi", "--timeout", "0", "--json")
    assert (answer.status, answer.json["timed_out"]) == (124, True)
    assert why in answer.err and why in answer.json["reason"]
    assert "Nothing is running" in answer.json["reason"]
    assert ("Nothing is running" in answer.err) == (when == "now")


def test_wait_wakes_when_another_process_ends_the_run(cli, spawn):
    cli("add", "now", "--say", "hi")
    waiting = spawn("wait", "hi")
    read_until(waiting.stderr, "Nothing is running")
    cli("run", "hi")
    assert (waiting.stdout.read(), waiting.wait()) == ("hi\n", 0)


def test_ctrl_c_ends_a_wait_quietly(cli, spawn):
    cli("add", "now", "--say", "hi")
    waiting = spawn("wait", "hi", "--json")
    read_until(waiting.stderr, "Nothing is running")
    waiting.send_signal(signal.SIGINT)
    assert (waiting.wait(), waiting.stderr.read()) == (130, "")
    assert json.load(waiting.stdout) == {"error": "Interrupted."}


def test_serve_logs_the_way_of_a_job_and_stops_on_sigterm(cli, spawn, home):
    with ScriptedModel(["The report."]) as model:
        model.configure(home)
        serving = spawn("serve")
        read_until(serving.stderr, "serving")
        assert "running" not in cli("add", "in 1 second", "--ask", "report").out
        events = [line.split()[2] for line in read_until(serving.stderr, "done report")]
    assert events == ["scheduled", "fired", "delivering", "injected", "done"]
    serving.terminate()
    assert serving.wait() == 0
    assert serving.stdout.read().endswith("result from report\n  The report.\n")


def test_serve_stops_on_ctrl_c_with_one_json_value(cli, spawn):
    cli("add", "now", "--say", "hi")
    serving = spawn("serve", "--json")
    read_until(serving.stderr, "result from hi")
    serving.send_signal(signal.SIGINT)
    assert serving.wait() == 0
    assert json.load(serving.stdout)["state"] == "stopped"
    assert "Traceback" not in serving.stderr.read()
