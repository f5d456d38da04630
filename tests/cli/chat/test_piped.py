import os
import subprocess

import pytest

from tests.scripted_model import Error, Reply, ScriptedModel, call
from tests.terminal import PROGRAM
from wakeful import Wakeful

pytestmark = pytest.mark.usefixtures("workdir")


def chat(*text, piped="", **environ):
    command = [*PROGRAM, "chat", *text]
    return subprocess.run(
        command, input=piped, env=os.environ | environ, capture_output=True, text=True, timeout=60
    )


def test_one_turn_prints_only_the_answer_and_fires_nothing():
    wake = Wakeful()
    due = wake.add("now", say="due")
    adding = Reply("Let me see.", [call("schedule", when="in 1 hour", say="tea", name="tea")])
    with ScriptedModel([adding, "**Done**, 好了"]) as model:
        done = chat("remind me", piped="line one\nline two", **model.environ)
    assert (done.returncode, done.stdout) == (0, "**Done**, 好了\n")
    assert "Added tea" in done.stderr
    assert "Nothing is running to start it" in done.stderr
    data = '<data from="standard input">\nline one\nline two\n</data>'
    assert model.requests[0].prompt.startswith(f"remind me\n\n{data}")
    assert wake.last_run(due).state == "queued"
    wake.close()


@pytest.mark.parametrize(
    ("piped", "reason"), [("", 'model = "'), ("x" * 300_000, "200,000")], ids=["no model", "long"]
)
def test_refused_turn_exits_2(piped, reason):
    done = chat("hello", piped=piped)
    assert (done.returncode, done.stdout) == (2, "")
    assert reason in done.stderr


def test_piped_lines_are_taken_in_order_and_answer_no_question():
    lines = "one\n/add in 1 hour --say tea\n/cancel --all\ny\n\n/exit\nnever\n"
    with ScriptedModel(["First.", Error(400, "not now")]) as model:
        done = chat(piped=lines, **model.environ)
    assert [request.prompt.split()[0] for request in model.requests] == ["one", "y"]
    assert done.stdout.startswith("First.\nAdded tea")
    assert "Add --yes" in done.stderr
    assert "not now" in done.stderr
    assert "will not run while the chat is closed:\n  tea" in done.stderr
    assert done.returncode == 2


def test_failed_turn_in_the_home_folder_exits_1_and_names_the_workspace(workdir, home):
    with ScriptedModel([Error(400, "not now")]) as model:
        done = chat("hello", HOME=str(workdir), **model.environ)
    assert (done.returncode, done.stdout) == (1, "")
    assert f"the agent works in {home.path.resolve() / 'workspace'}" in done.stderr


def test_question_that_a_pipe_cannot_answer_says_how_to_grant():
    with ScriptedModel([call("bash", command="true", allow="host"), "Refused."]) as model:
        done = chat("go", piped="yes\n", **model.environ)
    assert done.stdout == "Refused.\n"
    assert "as you (host)? The answer is no, because there is no terminal" in done.stderr
    assert "--allow GRANT" in done.stderr
    assert "did not allow" in model.requests[1].last


def test_script_neither_gets_nor_marks_the_persons_messages():
    with Wakeful() as wake:
        wake.wait(wake.add("now", say="private"))
    assert "private" not in chat(piped="/help\n").stdout
    wake = Wakeful()
    assert [message.text for message in wake.inbox(unseen=True)] == ["private"]
    wake.close()


@pytest.mark.parametrize("way", [{"text": ["remind me"]}, {"piped": "remind me\n"}])
def test_empty_promise_is_corrected_on_standard_output(way):
    with ScriptedModel(["I will remind you tomorrow."]) as model:
        done = chat(*way.get("text", ()), piped=way.get("piped", ""), **model.environ)
    assert done.stdout.count("[wakeful] Nothing was scheduled") == 1
