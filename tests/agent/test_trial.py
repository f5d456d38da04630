import json
import re

import pytest

from tests.scripted_model import API_KEY, Error, Reply, call
from wakeful.agent.trial import try_model
from wakeful.cli import main


def able(request):
    if request.last.startswith("Get the code"):
        return call("get_code", door="front")
    return " ".join(["It is", *re.findall(r"\d{4}", "".join(request.texts("tool")))])


def doctor(capsys, *words):
    status = main(["doctor", "--json", *words])
    return status, json.loads(capsys.readouterr().out)


def test_doctor_tells_the_whole_story_only_when_asked(model, capsys):
    model.script = able
    doctor(capsys)
    assert model.requests == []
    status, found = doctor(capsys, "--model")
    subjects = ["answer", "tool call", "tool result", "second turn", "usage"]
    assert (status, [each["subject"] for each in found], len(model.requests)) == (0, subjects, 4)
    assert [bool(request.body.get("tools")) for request in model.requests] == [
        False,
        True,
        True,
        True,
    ]


@pytest.mark.parametrize(
    ("script", "faults"),
    [
        (["Hi", "No"], ["tool call"]),
        (["Hi", call("get_code", door="front"), "It is 12"], ["tool result"]),
        ([Reply("Hi", usage=False), "No"], ["tool call", "usage"]),
        ([Reply("Hi", broken="end")], ["answer"]),
    ],
)
def test_trial_names_the_step_that_fails(model, home, script, faults):
    model.script = script
    assert [step.name for step in try_model(home.settings(), full=True) if not step.ok] == faults


def test_small_trial_is_one_request_and_never_shows_the_key(model, home):
    model.script = [Error(401, f"Bad key {API_KEY}")]
    (step,) = try_model(home.settings(), full=False)
    assert (step.ok, [len(request.body["tools"]) for request in model.requests]) == (False, [1])
    assert "Bad key [secret]. Check the key in api_key" in step.text


def test_doctor_checks_ollamas_context_and_the_fallbacks(model, home, capsys):
    home.configure({"model": "ollama:qwen3", "fallback_models": ["groq:any"]})
    model.context_length = 4096
    found = doctor(capsys)[1]
    small, keyless = (f for f in found if (f["subject"], f["level"]) == ("model", "fault"))
    assert "4,096 tokens" in small["text"] and "GROQ_API_KEY" in keyless["fix"]
    assert model.requests == []
