"""A person asks for a daily report, and gets it at the hour without pressing a key."""

import re
import subprocess
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from tests.scripted_model import ScriptedModel, call
from tests.terminal import PROGRAM, Terminal
from wakeful import Wakeful

TASK = "Write my daily report from date, git status, git diff --stat and today's git log."
COMMANDS = ["date +%F", "git status --short", "git diff --stat", "git log --since=00:00 --oneline"]


def git(*arguments):
    author = ["-c", "user.name=Test", "-c", "user.email=test@example.org"]
    return subprocess.check_output(["git", *author, *arguments], text=True).strip()


def model_script(request):
    """It knows which tools to call, but nothing of the repository: the commands supply that."""
    answers = request.texts("tool")
    if request.prompt.startswith("[Scheduled]"):
        if not request.after_tool:
            return [call("bash", command=command) for command in COMMANDS]
        outputs = (re.sub(r"</?data.*?>", "", text).strip() for text in answers[-len(COMMANDS) :])
        return "## Daily report\n\n```\n" + "\n".join(outputs) + "\n```\n\nThat is all for today."
    if request.after_tool:
        return f"Handled: {request.prompt.split()[0]}."
    if request.prompt.startswith("every day"):
        soon = datetime.now(ZoneInfo("Asia/Shanghai")) + timedelta(seconds=4)
        return call("schedule", when=f"{soon:%S %M %H} * * *", ask=TASK, name="daily-report")
    if request.prompt.startswith("list"):
        return call("list_jobs")
    return call("manage_job", action="cancel", job="daily-report")


@pytest.mark.parametrize("place", ["sandbox", "no_namespaces"])
def test_daily_report_is_scheduled_fires_by_itself_and_is_cancelled(
    workdir, place, request, monkeypatch
):
    if wrapper := request.getfixturevalue(place):
        monkeypatch.setattr("tests.terminal.PROGRAM", [*wrapper, *PROGRAM])
    git("init", "-q")
    (workdir / "parser.py").write_text("one\n")
    git("add", ".")
    git("commit", "-qm", "Add the parser")
    (workdir / "parser.py").write_text("one\ntwo\n")
    (workdir / "notes.txt").write_text("untracked\n")

    with ScriptedModel(model_script) as model, Terminal(**model.environ) as terminal:
        terminal.ready().enter("every day at 18:00, write my daily report from date and git")
        terminal.see("That is all for today")

        in_order = [
            "▸ schedule",
            "scheduled daily-report",
            "Added daily-report",
            "Handled: every.",
            "fired daily-report",
            "delivering daily-report",
            "injected daily-report",
            f"> [Scheduled] {TASK}",
            *COMMANDS,
            "Daily report",
        ]
        assert re.search(".*".join(map(re.escape, in_order)), terminal.words), terminal.text
        report = terminal.words.partition("Daily report")[2]
        assert re.search(r"\d{4}-\d\d-\d\d", report)
        assert "M parser.py ?? notes.txt" in report
        assert "1 file changed, 1 insertion(+)" in report
        assert f"{git('rev-parse', '--short', 'HEAD')} Add the parser" in report

        scheduled = next(each for each in model.requests if each.prompt.startswith("[Scheduled]"))
        assert scheduled.texts("user")[0].startswith("every day at 18:00")
        assert "schedule" not in scheduled.tools

        terminal.enter("list my jobs")
        terminal.see("Handled: list")
        assert "daily-report" in model.requests[-1].last
        terminal.enter("cancel the daily report")
        terminal.see("Handled: cancel")
        terminal.enter("/exit")
        assert terminal.status() == 0
        assert terminal.text.count("That is all for today") == 1
        assert "will not fire" not in terminal.words

    wake = Wakeful()
    assert wake.job("daily-report").state == "cancelled"
    assert [run.state for run in wake.runs("daily-report")] == ["done"]
    assert wake.inbox(unseen=True) == []
    wake.close()
