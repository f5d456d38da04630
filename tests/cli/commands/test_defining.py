import io

import pytest

from tests.scripted_model import ScriptedModel
from wakeful import shell
from wakeful.cli import invoke


def test_an_unquoted_when_is_added_once_with_a_receipt(cli):
    first = cli("add", "in", "5", "minutes", "--say", "hi")
    assert first.out.startswith("Added hi: once, on ")
    assert "Nothing is running to start it" in first.out
    assert cli("add", "in 5 minutes", "--say", "hi").out.startswith("An identical job exists")
    assert [job["when"] for job in cli("list", "--json").json] == ["in 5 minutes"]


def test_every_option_reaches_the_job(cli, home, workdir):
    home.configure({"phone": "json://127.0.0.1:1"}, table="channels")
    home.configure({"x": {"command": ["true"]}}, table="mcp")
    options = {"name": "n", "workdir": str(workdir.parent), "label": "gpu", "tz": "Europe/Berlin"}
    options |= {"calendar": "DE", "hours": "08:00-22:00", "until": "2099-01-01", "times": 3}
    options |= {"days_match": "all", "missed": "skip", "overlap": "queue", "timeout": 90}
    options |= {"retries": 2, "if_changed": "date", "check": "true", "conversation": "ops"}
    options |= {"ask": "look", "max_tokens": 1000, "max_usd": 0.5}
    flags = [f"--{key.replace('_', '-')}={value}" for key, value in options.items()]
    flags += ["--if=true", "--allow=net", "--allow=mcp:x", "--to=phone", "--review", "--quiet"]
    with ScriptedModel() as model:
        model.configure(home)
        job = cli("add", "0 9 1-7 * MON", *flags, "--json").json
    options |= {"only_if": "true", "allow": ["mcp:x", "net"], "to": ["phone"]}
    options |= {"review": True, "quiet": True, "state": "active", "existed": False}
    assert {key: job[key] for key in options} == options


def test_once_fires_at_the_next_match_only(cli):
    job = cli("add", "0 9 * * *", "--once", "--say", "hi", "--json").json
    assert job["description"].startswith("once")
    assert job["next"].endswith("T09:00:00+08:00")


@pytest.mark.parametrize(
    ("argv", "cause"),
    [
        ("add every 1h", "exactly one of: --say"),
        ("add every 1h --run make --check=", "check is empty"),
        ("add webhook --say hi --signing-secret=", "signing_secret is empty"),
        ("add --say hi", "Say when"),
        ("add 30m --say hi", '"every 30m"'),
        ("add every 1h --say hi --times many", "not a whole number"),
        ("add every 1h --ask hi", "No model is set"),
    ],
)
def test_a_bad_job_is_refused_and_not_stored(cli, argv, cause):
    status, _, err = cli(*argv.split())
    assert status == 2
    assert cause in err
    assert cli("list", "--json").json == []


def test_edit_changes_what_is_given_and_clears_with_none(cli):
    cli("add", "every 1h", "--run", "date", "--hours=9-17", "--retries=2", "--times=5", "--quiet")
    changes = ("--hours", "none", "--times", "", "--no-quiet", "--when", "every", "2h")
    job = cli("edit", "date", *changes, "--json").json
    kept = [job[key] for key in ("when", "hours", "times", "quiet", "retries", "run")]
    assert kept == ["every 2h", None, None, False, 2, "date"]
    assert cli("edit", "date").status == 2


def test_none_is_a_fine_thing_to_say(cli):
    assert cli("add", "every 1h", "--say", "none", "--json").json["say"] == "none"


class Typed(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize(
    ("typed", "grants"),
    [
        ("date\ngit status\n\n", ["command:date", "command:git status"]),
        ("\ny\n", ["host"]),
        ("", []),
    ],
)
def test_with_no_sandbox_a_terminal_is_asked_for_commands(cli, home, monkeypatch, typed, grants):
    monkeypatch.setattr(shell, "sandbox_fault", lambda: "No sandbox here.", raising=False)
    monkeypatch.setattr("sys.stdin", Typed(typed))
    monkeypatch.setattr("sys.stderr", Typed())
    with ScriptedModel() as model:
        model.configure(home)
        assert cli("add", "every 1h", "--ask", "report").status == 0
    assert cli("show", "report", "--json").json["allow"] == grants


def test_a_job_added_in_a_chat_enters_its_conversation(wake, clock, heard):
    assert invoke(wake, ["add", "in 1 minute", "--ask", "go"], ask=bool, conversation="ops") == 0
    clock.advance(minutes=1)
    assert [(turn.conversation, turn.message) for turn in heard] == [("ops", "[Scheduled] go")]
