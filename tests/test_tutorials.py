"""The tutorials print what they show, and each recipe's job does its work."""

import re
import shlex
import subprocess
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from tests.routines.mission.crew import commit, git
from tests.scripted_model import call
from tests.watches.calendars import calendar, event
from tests.watches.sites import Site
from wakeful.cli import main
from wakeful.cli.command import Call
from wakeful.watches import folder

ROOT = Path(__file__).parent.parent
STEP = re.compile(r"```sh\n(.*?)```\n(?:\n```\n(.*?)```)?", re.DOTALL)
"""Commands, and some of the lines that they print."""


def run(commands):
    """Returns the exit statuses."""
    statuses = []
    for line in commands.replace("\\\n", "").splitlines():
        program, *words = shlex.split(line, comments=True)
        assert program in ("wakeful", "echo")
        statuses.append(main(words) if program == "wakeful" else subprocess.call(line, shell=True))
    return statuses


@pytest.fixture
def says_yes(monkeypatch):
    monkeypatch.setattr(Call, "confirm", lambda call, question: None)


@pytest.mark.parametrize(
    ("page", "section", "lang"),
    [
        ("docs/tutorial.md", "# Tutorial(.*)", "en"),
        ("README.zh.md", "## 十分钟入门(.*?)\n## ", "zh"),
    ],
    ids=["en", "zh"],
)
def test_tutorial_prints_what_it_shows(
    page, section, lang, home, open_wakeful, workdir, says_yes, capsys
):
    home.configure({"lang": lang})
    text = re.search(section, (ROOT / page).read_text("utf-8"), re.DOTALL)[1]
    (serve, _), *steps = STEP.findall(text)
    assert serve.startswith("wakeful serve")
    failures = []
    with open_wakeful(clock=None) as wake:
        for commands, shown in steps:
            failures += filter(None, run(commands))
            printed = "".join(capsys.readouterr())
            for line in shown.splitlines():
                pattern = ".*".join(map(re.escape, line.split("…")))
                assert re.search(f"^{pattern}$", printed, re.MULTILINE), printed
        assert failures == [1, 1]  # The backup that is meant to fail, and the status that says so.
        assert [job.name for job in wake.jobs() if job.state == "active"] == []
    assert {path.name for path in workdir.iterdir()} == {"shop.html", "notes.txt"}


def test_each_recipe_does_its_work(open_wakeful, workdir, model, sandbox, capsys, monkeypatch):
    scripts = {
        "backup.sh": "true",
        "test.sh": "test -s fixed",
        "file-invoices.sh": "grep -o may.pdf",
    }
    for name, command in scripts.items():
        (workdir / name).write_text(f"#!/bin/sh\n{command}\n")
        (workdir / name).chmod(0o755)
    (workdir / "drop").mkdir()
    soon = datetime.now(UTC) + timedelta(hours=1)
    git(workdir, "init")
    commit(workdir, {"work.ics": calendar(event("Stand-up", f":{soon:%Y%m%dT%H%M%SZ}"))})

    def answer(request):
        if request.messages[-1]["role"] == "tool":
            return "Done."
        if "Notify me" in request.last or "uncommitted work" in request.last:
            return call("notify", text="Look at this.")
        if "Fix any" in request.last:
            return call("bash", command="echo yes > fixed")
        if "CHANGELOG" in request.last:
            return call("bash", command="echo Changes > CHANGELOG.md")
        return request.last

    model.script = answer
    text = (ROOT / "docs" / "recipes.md").read_text("utf-8")
    with Site() as site:
        site.feed("Old news")
        site.shop("$179")
        for commands, _ in STEP.findall(text.replace("https://example.org", site.url)):
            assert set(run(commands)) == {0}, capsys.readouterr()
        site.feed("Old news", "Cargo is faster", "Zig is out")
        site.shop("$149")
        (workdir / "drop" / "may.pdf").write_text("An invoice")
        monkeypatch.setattr(folder, "QUIET_SECONDS", -1)
        with open_wakeful(clock=None) as wake:
            sent = _messages_after_a_run_of_each(wake)

    assert sent.pop("pills").endswith("wakeful done pills")
    assert re.search("Stand-up.*Cargo is faster", sent.pop("briefing"), re.DOTALL)
    assert re.findall("Cargo|Zig|Old", sent.pop("rust")) == ["Cargo"]
    assert "$179 → $149" in sent.pop("kettle")
    assert sent.pop("invoices").startswith("may.pdf")
    assert sent.pop("report") in sent.pop("translation")
    assert "has a result for you" in sent.pop("changelog")
    assert "merge wakeful/fix-" in sent.pop("fix")
    assert sent == dict.fromkeys(["bargain", "commits", "heartbeat"], "Look at this.")
    assert not (workdir / "fixed").exists()


def _messages_after_a_run_of_each(wake):
    wake.wait("changelog")
    wake.approve("changelog")
    wake.edit("heartbeat", hours="")
    for job in sorted(wake.jobs(), key=lambda job: job.name):
        if job.next:
            wake.run(job)
        wake.wait(job)
    return {message.name: message.text for message in reversed(wake.inbox())}
