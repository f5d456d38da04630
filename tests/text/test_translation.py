"""Changing every sentence changes no behaviour."""

import ast
import gettext
import re
from pathlib import Path

import pytest

import wakeful
from tests.routines.test_initiative import speak
from wakeful import language
from wakeful.cli.descriptions import headline
from wakeful.text import alerts, reasons

SOURCE = Path(wakeful.__file__).parent
SCRAMBLED = "乱"


def literals_in_calls(files, names):
    for file in files:
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Call) and getattr(node.func, "id", None) in names:
                yield [each.value for each in node.args if isinstance(each, ast.Constant)]


def scrambled(sentence):
    """Only its placeholders are left, in reverse."""
    return SCRAMBLED + SCRAMBLED.join(re.findall(r"\{.*?\}", sentence)[::-1])


class Scrambling(gettext.NullTranslations):
    def gettext(self, sentence):
        return scrambled(sentence)

    def ngettext(self, one, several, count):
        return scrambled(several)


@pytest.fixture
def scramble(home, monkeypatch):
    monkeypatch.setattr(language, "_catalogue", lambda code: Scrambling())

    def switch():
        home.configure({"lang": "zh"})
        language.set_default("zh")

    return switch


@pytest.fixture(params=["english", "scrambled"])
def worded(request, scramble):
    """Tells whether a text is in the test's language."""
    if request.param == "scrambled":
        scramble()
    return lambda text: text.startswith(SCRAMBLED) == (request.param == "scrambled")


def choices(wake):
    return [(each.kind, [c.verb for c in each.choices]) for each in reversed(wake.inbox())]


def test_every_code_has_a_sentence():
    used = {codes[0] for codes in literals_in_calls(SOURCE.rglob("*.py"), ("fact",)) if codes}
    worded_by_hand = {"instant", "late", "interrupted", "recovered"}
    assert used - {*reasons.SENTENCES, *alerts.SENTENCES} == worded_by_hand


def test_wait_follows_a_run_by_hand_of_a_paused_job(open_wakeful, worded):
    wake = open_wakeful()
    job = wake.add("every 1h", say="hi")
    wake.pause(job)
    run = wake.run(job)
    assert worded(run.reason)
    assert wake.wait(job, 0).note is None
    assert str(run.id) in headline(run)


def test_review_is_sent_back_and_approved(wake, worded):
    job = wake.add("now", say="hi", review=True)
    wake.wait(job)
    assert worded(wake.rework(job, "louder", version=1).reason)
    wake.wait(job)
    latest = wake.inbox()[0]
    assert worded(latest.text)
    assert wake.approve(job, version=latest.choices[0].version).phase == "execute"
    assert wake.wait(job).state == "review"
    assert wake.approve(job, version=3).state == "done"
    assert choices(wake) == [("review", ["approve", "reject", "rework"])] * 3


def test_failure_and_recovery_are_each_said_once(wake, clock, workdir, worded):
    wake.add("every 1h", run="test -e mended")
    clock.advance(hours=4)
    (workdir / "mended").touch()
    clock.advance(hours=3)
    assert choices(wake) == [("alert", ["run", "pause"]), ("alert", [])]
    assert all(worded(message.text) for message in wake.inbox())


def test_problem_is_not_told_again_when_the_language_changes(wake, clock, scramble):
    wake.add("every 1h", say="hi", review=True)
    clock.advance(hours=30)
    told = choices(wake)
    assert [kind for kind, _ in told] == ["review", "alert"]
    scramble()
    clock.advance(hours=3)
    assert choices(wake) == told


def test_run_is_recovered_from_a_dead_node(open_wakeful, clock, worded):
    with open_wakeful(agent=lambda turn: None) as wake:
        job = wake.add("now", run="sleep 300")
        clock.advance(seconds=1, settle=False)
        assert wake.wait(job, 0.2).run.state == "running"
        with wake.batch():
            wake.store.recovery.retire(wake.node.id, "it died", clock.now())
    assert [(run.state, run.attempt) for run in wake.runs(job)] == [("interrupted", 1)]
    assert choices(wake) == [("alert", ["run"])]
    assert worded(wake.inbox()[0].text)


def test_why_groups_by_cause_though_the_sentences_are_alike(wake, clock, workdir, scramble):
    job = wake.add("every 1h", say="hi", only_if="test ! -e shut", if_changed="echo same")
    clock.advance(hours=3)
    (workdir / "shut").touch()
    clock.advance(hours=1)
    scramble()
    clock.advance(hours=2)
    assert [run.reason for run in wake.runs(job)] == [SCRAMBLED] * 5 + [None]
    spans = [sorted(re.findall(r"\d\d:00", line)) for line in wake.why(job).past]
    assert spans == [["09:00"], ["10:00", "11:00"], ["12:00", "14:00"]]


def test_proactive_tries_again_only_after_a_busy_agent(open_wakeful, clock, workdir, worded):
    async def agent(turn):
        if "long" in turn.message[:20]:
            await clock.sleep(2100)

    with open_wakeful(agent=agent) as wake:
        job = wake.turn_on("proactive")
        speak(wake, workdir, "hello")
        wake.add("now", ask="long", conversation="main")
        clock.advance(hours=2)
    runs = wake.runs(job)
    assert [run.cause.code for run in runs] == ["no_conversation", "busy"]
    assert all(worded(run.reason) for run in runs)
