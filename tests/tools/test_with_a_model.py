"""The tools as the built-in agent offers them, to a scripted model over HTTP."""

import pytest

from tests.scripted_model import call
from tests.tools.callers import sandboxed, say

SCHEDULING = {"schedule", "list_jobs", "manage_job", "wait_job", "resolve_job"}


@pytest.fixture
def wake(open_wakeful, model):
    with open_wakeful(concurrency=1) as serving:
        yield serving


@pytest.fixture
def receipts(wake):
    shown = []
    wake.node.watchers.append(lambda event: event.kind == "receipt" and shown.append(event.text))
    return shown


def test_sloppy_repeated_call_makes_one_job(wake, model, workdir, person, receipts):
    sloppy = {"say": "null", "run": "", "name": "None", "to": "false", "times": "3"}
    request = call("schedule", when="every 2h", ask="Look", allow='["net"]', quiet="", **sloppy)
    model.script = [[request, request], request, "Scheduled."]
    assert say(wake, workdir, "look every two hours", person).result == "Scheduled."
    assert [(job.spec.allow, job.spec.times) for job in wake.jobs()] == [(("net",), 3)]
    assert len(person.asked) == 1
    assert receipts[0].startswith("Added look: every 2 hours")


def test_refusal_reaches_the_model_and_no_receipt_is_shown(wake, model, workdir, receipts):
    model.script = [call("schedule", when="30m", say="Stretch"), "I'll remind you."]
    say(wake, workdir, "remind me")
    assert "A correct call: schedule(" in model.requests[1].last
    assert (receipts, wake.jobs()) == ([], [])


def test_fired_prompt_cannot_schedule_itself_again(wake, model, workdir, clock):
    prompt = "remind me in a minute to stretch"
    request = call("schedule", when="in 1 minute", ask=prompt)
    model.script = [request, "Scheduled.", request, "Stretch!"]
    say(wake, workdir, prompt)
    clock.advance(minutes=10)
    assert set(model.requests[0].tools) >= SCHEDULING
    assert not SCHEDULING & set(model.requests[2].tools)
    assert len(wake.jobs(all=True)) == 1
    assert [message.text for message in wake.inbox()] == ["Stretch!"]


def test_plan_approve_and_execute_in_one_turn_with_one_worker(wake, model, workdir, person):
    wait = call("wait_job", job="notes")
    attended = [
        call("schedule", when="now", ask="Write notes", name="notes", allow=["write"]),
        *(wait, call("resolve_job", job="notes", decision="approve"), wait, "It is written."),
    ]
    scheduled = ["I will write notes.txt.", call("write_file", path="notes.txt", text="hi"), "Done"]
    model.script = lambda asked: (attended if "schedule" in asked.tools else scheduled).pop(0)

    assert say(wake, workdir, "write notes, as a task", person).result == "It is written."
    assert "It shows you a plan" in person.asked[0]
    assert person.asked[1].endswith("I will write notes.txt.")
    assert (workdir / "notes.txt").read_text() == "hi"
    assert (wake.review("notes").phase, wake.review("notes").text) == ("execute", "Done")


@sandboxed
def test_background_turn_cannot_approve_or_start_another(wake, model, workdir, clock, person):
    model.script = ["May I delete these?"]
    wake.add("now", ask="Tidy", allow="write", review=True)
    clock.settle()
    background = call("bash", command="echo built", background=True)
    approve = call("resolve_job", job="tidy", decision="approve")
    model.script = [background, "Started.", [approve, background], "yes"]
    say(wake, workdir, "build it", person)
    clock.settle()

    report = model.requests[3]
    assert report.prompt.startswith("[Background]")
    assert "\nbuilt\n" in report.prompt
    assert "write_file" in report.tools
    assert not SCHEDULING & set(report.tools)
    assert (wake.review("tidy").version, person.asked) == (1, [])
    assert len(wake.jobs(all=True)) == 2
    assert wake.inbox()[0].text == "yes"
