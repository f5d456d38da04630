"""`forecast`, `why`, `usage`, `doctor`, `channel`, `service` and the three habits."""

from contextlib import closing
from pathlib import Path

import pytest

from tests.channel_servers import Webhook
from tests.scripted_model import Reply
from wakeful import Wakeful
from wakeful.cli import invoke
from wakeful.cli.commands import service
from wakeful.service import Systemd


@pytest.fixture
def model(model):
    model.script = lambda request: Reply("ok", usage=(900, 100))
    return model


def test_forecast_and_usage_show_an_unknown_price_as_unknown(cli, model):
    cli("add", "every 24h", "--ask", "Report", "--name", "report")
    cli("add", "every 1s", "--say", "tick")
    assert cli("run", "report").status == 0
    forecast = cli("forecast").out
    assert forecast.count("report  ask: Report") == 7
    assert "tick: every second, 604,800 runs" in forecast
    assert "report: 7 runs, about 7,000 tokens, cost unknown" in forecast
    assert (cli("forecast", "--json").json["tokens"], cli("forecast", "--json").json["usd"]) == (
        7000,
        None,
    )
    assert "1,000 of 5,000,000 tokens; cost unknown, with a limit of $5." in cli("usage").out
    assert cli("usage", "--json").json["by_job"] == [
        {"name": "report", "requests": 1, "tokens": 1000, "usd": None, "known_usd": 0}
    ]


def test_usage_shows_the_dearest_jobs_and_counts_the_rest(cli):
    with closing(Wakeful()) as wake, wake.batch():
        for n in range(32):
            run = wake.run(wake.add("in 1 hour", say="x", name=f"job-{n:02}"))
            wake.store.ledger.reserve(run, wake.site.today().isoformat(), "model", n, 0)
    shown = cli("usage").out
    assert "job-02" in shown and "job-01" not in shown
    assert "… and 2 more" in shown
    assert len(cli("usage", "--json").json["by_job"]) == 32


def test_why_says_that_nothing_is_running(cli):
    cli("add", "now", "--say", "hi")
    assert "is queued: nothing is running." in cli("why", "hi").out


def test_doctor_gives_a_fix_for_each_fault_and_sends_only_when_asked(cli, home):
    with Webhook() as hook:
        assert cli("channel", "add", "phone", hook.address, "--default").status == 0
        assert cli("doctor").status == 0
        cli("add", "tomorrow", "--say", "hi")
        home.configure({"model": "deepseek:deepseek-chat"})
        answer = cli("doctor", "--json")
        faults = {f["subject"]: f["fix"] for f in answer.json if f["level"] == "fault"}
        assert (answer.status, list(faults), hook.texts) == (1, ["nodes", "model"], [])
        assert "wakeful serve" in faults["nodes"] and "DEEPSEEK_API_KEY" in faults["model"]
        cli("doctor", "--send")
        assert len(hook.texts) == 1


def test_doctor_reports_a_config_that_cannot_be_read(cli, home):
    home.config.write_text("tz = ")
    answer = cli("doctor")
    assert answer.status == 1 and answer.out.startswith("FAULT config")


def test_channel_is_added_tested_listed_without_its_secret_and_removed(cli):
    with Webhook() as hook:
        assert cli("channel", "add", "phone", hook.address, "--test").status == 0
        assert len(hook.texts) == 1
        assert hook.address.rpartition("/")[2] not in cli("channel", "list").out
        hook.refuse(403)
        assert cli("channel", "test", "phone").status == 1
    assert cli("channel", "add", "bad", "not a url").status == 2
    cli("channel", "remove", "phone")
    assert cli("channel", "--json").json == []


def test_first_durable_job_in_a_terminal_offers_the_service_once(workdir, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(workdir))
    monkeypatch.setattr(service, "system_service", Systemd)
    questions, wake = [], Wakeful()
    for text in ("one", "two"):
        invoke(wake, ["add", "tomorrow", "--say", text], ask=lambda text: questions.append(text))
    wake.close()
    assert len(questions) == 1 and "background service" in questions[0]


def test_habits_are_ordinary_jobs(cli, model, workdir):
    options = ("--every", "2h", "--hours", "08:00-22:00", "--to", "last")
    assert str(Path(workdir, "HEARTBEAT.md")) in cli("heartbeat", "on", *options).out
    cli("dream", "on")
    cli("proactive", "on", "--idle", "45m")
    assert {job["name"]: job["description"] for job in cli("list", "--json").json} == {
        "heartbeat": "every 2 hours, only between 08:00 and 22:00",
        "dream": "at 23:00 every day",
        "proactive": "after 45 minutes idle",
    }
    assert all(name in cli("forecast").out for name in ("heartbeat", "dream", "proactive"))
    assert cli("dream", "off").status == 0
    assert cli("dream", "off").status == 2


def test_job_under_review_or_finished_is_not_described_as_yet_to_run(cli):
    cli("add", "now", "--say", "hi", "--review")
    cli("run", "hi")
    cli("approve", "hi", "--yes")
    cli("run", "hi")
    why = cli("why", "hi").out
    assert "has a result for you" in why
    assert "No run has ended yet" in why and "start it" not in why
    cli("approve", "hi", "--yes")
    assert "waits for you" not in cli("show", "hi").out


def test_job_whose_zone_has_gone_can_still_be_looked_into(cli):
    cli("add", "daily at 9am", "--say", "hi", "--tz", "Asia/Tokyo")
    with closing(Wakeful()) as wake, wake.batch():
        wake.store.db.execute(
            "UPDATE jobs SET spec = replace(spec, 'Tokyo', 'Gone'), "
            "schedule = replace(schedule, 'Tokyo', 'Gone')"
        )
    assert cli("list", "--json").json[0]["next"].endswith("T00:00:00+00:00")
    assert cli("show", "hi").status == 0
    assert "00:00 UTC" in cli("why", "hi").out
    assert "hi is left out: Asia/Gone is not a zone here." in cli("forecast").out
