import re
import signal
import threading

import pytest

from tests.scripted_model import Error, ScriptedModel, call
from tests.terminal import Terminal
from wakeful import Wakeful

pytestmark = pytest.mark.usefixtures("workdir")


@pytest.fixture
def outside():
    """The same store, as another process has it."""
    wake = Wakeful()
    yield wake
    wake.close()


def without_a_model():
    terminal = Terminal()
    terminal.see("Enter to skip")
    terminal.enter("")
    return terminal.ready()


def test_jobs_fire_above_the_line_being_typed_with_no_model_set(outside, home):
    with without_a_model() as terminal:
        terminal.enter("/add every 1s --say “喝水 don't wait” --name water")
        terminal.type("half a 句子")
        terminal.see(r"(?s)(water  喝水 don't wait.*){2}^> half a 句子\Z")
        assert terminal.text.count("half a") == 1
        assert re.findall(r"^· \S+ (\w+) water", terminal.text, re.MULTILINE) == [
            *("scheduled", "fired", "delivering")
        ]
        assert terminal.raw.count(b"\a") == 1

        terminal.enter("")
        terminal.see('model = "')
        outside.add("now", say="from \x1b[2Jelsewhere", name="other")
        terminal.see("other  from elsewhere")
        terminal.type("\x04")
        assert terminal.status() == 0
        assert "will not run while the chat is closed: water, next" in terminal.words
    assert "other" not in [message.name for message in outside.inbox(unseen=True)]
    assert (home.path / "history").stat().st_mode & 0o777 == 0o600

    outside.cancel("water")
    with outside:
        outside.wait(outside.add("now", say="missed you"))
    with Terminal() as terminal:
        terminal.see("(?s)While you were away.*missed you")
        assert "Enter to skip" not in terminal.text
        terminal.type("\x1b[A")
        terminal.see(r"^> half a 句子\Z")
        terminal.child.kill(signal.SIGTERM)
        assert terminal.status() == 0
    assert outside.store.nodes.all() == {}


def test_ctrl_c_stops_the_turn_and_the_queued_message_follows():
    asked, release = threading.Event(), threading.Event()

    def script(request):
        word = request.prompt.split()[0]
        if "doomed" in request.prompt:
            return Error(400, "out of credit")
        if word == "slow":
            asked.set()
            release.wait(60)
        return f"**{word}** is message {len(request.texts('user'))}"

    with ScriptedModel(script) as model, Terminal(**model.environ) as terminal:
        terminal.ready().enter("slow")
        assert asked.wait(40)
        terminal.enter("next")
        terminal.see("queued: next")
        terminal.type("\x03")
        terminal.see(r"(?s)Stopped\..*^> next.*^next is")
        release.set()
        terminal.enter("/new")
        terminal.enter("fresh")
        terminal.see("^fresh is message 1$")
        assert "slow is" not in terminal.text

        # The first failure comes as an alert. The same one again raises none, and still shows.
        terminal.enter("/add tomorrow --ask doomed --allow host")
        for failures in (1, 2):
            terminal.enter("/run doomed")
            terminal.see(f"(?s)(credit.*){{{failures}}}")
        assert (terminal.text.count("credit"), terminal.text.count("doomed failed")) == (2, 1)
        terminal.child.kill(signal.SIGHUP)
        assert terminal.status() == 0


def test_only_a_yes_typed_after_the_question_counts(outside):
    outside.add("in 1 hour", say="x", name="tea")
    with without_a_model() as terminal:
        terminal.type("/cancel --all\ry\r\x1b[200~yes\x1b[201~")
        terminal.see(r"Enter is no\):\Z")
        terminal.enter("")
        terminal.see(r"(?s)Nothing was changed.*^> yes\Z")
        assert outside.job("tea").state == "active"

        terminal.type("\x03")
        outside.add("now", say="hello", name="greet", review=True)
        terminal.enter(terminal.see("Approve: (/approve greet --version 1)")[1])
        terminal.see(r"Enter is no\):\Z")
        terminal.enter("y")
        terminal.see("(?s)You answered: yes.*greet has a result")
        assert outside.review("greet").text == "hello"


def test_one_turn_at_a_terminal_asks_before_giving_a_job_its_grants(outside):
    script = [call("schedule", when="in 1 hour", ask="Fetch it", name="f", allow="net"), "Set."]
    with ScriptedModel(script) as model, Terminal("chat", "go", **model.environ) as terminal:
        terminal.see(r"Enter is no\):\Z")
        terminal.enter("y")
        assert terminal.status() == 0
        assert terminal.text.endswith("Set.")
    assert outside.job("f").spec.allow == ("net",)


def test_first_durable_job_that_the_model_makes_offers_the_service_once(tmp_path):
    as_under_systemd = "import wakeful.service as s\ns.system_service = s.Systemd\n"
    (tmp_path / "sitecustomize.py").write_text(as_under_systemd)
    environ = dict.fromkeys(("PYTHONPATH", "XDG_CONFIG_HOME"), str(tmp_path))

    def script(request):
        word = request.prompt.split()[0]
        if request.after_tool:
            return f"Made {word}."
        return call("schedule", when="in 1 hour", say=word, durable=word != "fleeting")

    with (
        ScriptedModel(script) as model,
        Terminal(offers_service=True, **model.environ, **environ) as terminal,
    ):
        terminal.ready().enter("fleeting")
        terminal.see("Made fleeting")
        terminal.enter("first")
        terminal.see(r"(?s)Made first.*Install a background service.*Enter is no\):\Z")
        terminal.enter("no")
        terminal.see("You answered: no")
        terminal.enter("second")
        terminal.see("Made second")
        terminal.enter("/exit")
        assert terminal.status() == 0
        assert terminal.text.count("Install a background service") == 1
