import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.scripted_model import API_KEY, ScriptedModel, call

EXAMPLES = Path(__file__).parent.parent / "examples"


def test_daily_report_shows_the_chain_and_reports_on_the_real_repository(workdir):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    subprocess.run(["git", "init", "-q"], check=True)
    subprocess.run(["git", *identity, "commit", "-qm", "Plant a tree", "--allow-empty"], check=True)
    (workdir / "draft.txt").touch()
    shown = subprocess.check_output([sys.executable, EXAMPLES / "daily_report.py"], text=True)
    assert "No model is used" in shown
    assert re.findall(r"^\S+ (\w+) daily-report", shown, re.MULTILINE) == [
        *("scheduled", "fired", "delivering", "injected", "done")
    ]
    assert "?? draft.txt" in shown and "Plant a tree" in shown


def eager_to_schedule(request):
    """It schedules whenever it can, even when the prompt is one that has just fired."""
    if request.after_tool:
        return "Here is a joke." if request.prompt.startswith("[Scheduled]") else request.last
    if "schedule" in request.tools:
        return call("schedule", when="in 1 second", ask="Tell a joke", name="joke", to="null")
    return call("note", text="Told the first joke")


@pytest.mark.parametrize("name", ["openai_loop", "pydantic_ai_agent", "langgraph_agent"])
def test_agent_schedules_a_prompt_and_answers_it_when_it_fires(name, workdir, open_wakeful):
    with ScriptedModel(eager_to_schedule) as model:
        server = {"OPENAI_BASE_URL": model.url, "OPENAI_API_KEY": API_KEY, "OPENAI_MODEL": "any"}
        with subprocess.Popen(
            [sys.executable, EXAMPLES / f"{name}.py", "In a second, tell me a joke"],
            env=os.environ | server,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            text=True,
        ) as program:
            shown = []
            try:
                while (line := program.stdout.readline()) and not line.startswith(("[", "Error")):
                    shown.append(line)
            finally:
                program.send_signal(signal.SIGINT)

    assert (line, program.returncode) == ("[joke] Here is a joke.\n", 0)
    assert shown[0].startswith("Added joke")
    first, _, fired, _ = model.requests
    schedule = first.body["tools"][0]["function"]
    assert "time" in schedule["parameters"]["properties"]["when"]["description"].lower()
    assert fired.prompt == "[Scheduled] Tell a joke"
    assert sorted(fired.tools) == ["attach", "check_again", "give_up", "note", "notify"]
    [job] = open_wakeful(store="jobs.db").jobs(all=True)
    assert (job.state, job.memory.notes) == ("done", "Told the first joke")
