"""An imported job does what it did in its own tool.

Hermes: `cron/scheduler.py` of https://pypi.org/project/hermes-agent/0.19.0/, and
https://hermes-agent.nousresearch.com/docs/guides/cron-script-only

OpenClaw: the jobs are shaped as version 2026.9.6 stores them. Their meaning is in
`docs/automation/cron-jobs/` of https://www.npmjs.com/package/openclaw/v/2026.9.6
"""

from datetime import UTC

import pytest

from wakeful.shell.scripts import files_run

HOURLY = {"kind": "cron", "expr": "0 * * * *"}


@pytest.fixture
def from_hermes(put):
    def write(**job):
        job = {"id": "1", "name": "job", "prompt": "Look", "schedule": HOURLY, **job}
        return put("h/cron/jobs.json", {"jobs": [job]})

    return write


@pytest.fixture
def from_openclaw(put):
    def write(**job):
        payload = {"kind": "agentTurn", "message": "Look", "toolsAllow": ["*"]}
        usual = {"schedule": HOURLY, "sessionTarget": "isolated", "payload": payload}
        return put("o/cron/jobs.json", {"jobs": [{"id": "1", "name": "job", **usual, **job}]})

    return write


@pytest.mark.parametrize("no_agent", [False, True])
def test_a_hermes_script_skips_reports_or_alerts(
    hook, wake, heard, clock, put, from_hermes, workdir, no_agent
):
    script = put("h/scripts/it's.sh", "")
    wake.import_jobs(from_hermes(script=script.name, no_agent=no_agent, deliver="origin"))
    spec = wake.job("job").spec
    assert script in files_run(spec.run or spec.only_if, workdir, "/usr/bin:/bin")

    def fire(text):
        script.write_text(f"echo noise >&2; {text}")
        clock.advance(hours=1)

    fire("echo ' '")
    fire("""echo looked; echo '{"seen": {"a": 1}, "wakeAgent": false}'; echo""")
    assert (heard, hook.texts) == ([], [])
    news = '{"a": {"wakeAgent": false}}'
    fire(f"echo '{news}'")
    assert hook.texts == [news if no_agent else "ok"]
    assert no_agent or news in heard[0].message
    fire("echo half; exit 1")
    assert (wake.runs("job")[0].state, len(heard)) == ("failed", 0 if no_agent else 1)
    assert all(word in hook.texts[1] for word in ("half", "noise", "status was 1"))


def test_a_hermes_monitor_wakes_the_agent_on_a_change(wake, heard, clock, put, from_hermes):
    put("h/scripts/price.py", "echo 5")
    wake.import_jobs(from_hermes(monitor_script="price.py", interpreter="/bin/sh"))
    clock.advance(hours=2)
    assert [run.state for run in wake.runs("job")] == ["skipped", "done"]


def test_what_was_not_delivered_is_not_sent(hook, wake, clock, put, from_hermes, from_openclaw):
    payload = {"kind": "agent_turn", "message": "Look", "deliver": False}
    wake.import_jobs(put("n.json", {"jobs": [{"schedule": HOURLY, "payload": payload}]}))
    wake.import_jobs(from_hermes(deliver="local"))
    wake.import_jobs(from_openclaw(delivery={"mode": "none", "channel": "last"}))
    wake.import_jobs(from_openclaw(id="2", delivery={"mode": "webhook", "to": "https://a.test"}))
    clock.advance(hours=1)
    assert ([run.result for run in wake.runs()], hook.texts) == (["ok"] * 4, [])
    wake.import_jobs(from_openclaw(id="3", delivery={"mode": "announce", "channel": "last"}))
    wake.import_jobs(from_openclaw(id="4", sessionTarget="main", delivery={"mode": "none"}))
    clock.advance(hours=1)
    assert hook.texts == ["ok", "ok"]


def test_an_openclaw_command_keeps_its_surroundings(hook, wake, clock, put, from_openclaw):
    script = put("app/probe.sh", 'echo "$WHO $(cat) ${#API_TOKEN} $1"')
    payload = {
        "kind": "command",
        "argv": ["sh", "probe.sh", "$(a b"],
        "cwd": str(script.parent),
        "env": {"WHO": "a b", "API_TOKEN": "sesame-12345"},
        "input": "it's me",
    }
    wake.import_jobs(from_openclaw(payload=payload))
    spec = wake.job("job").spec
    assert (spec.timeout, "sesame" in spec.run) == (600, False)
    assert script in files_run(spec.run, script.parent, "/usr/bin:/bin")
    for text in ("echo NO_REPLY", "echo broke; exit 3", ""):
        clock.advance(hours=1)
        script.write_text(text)
    sent, alert = hook.texts
    assert sent == "a b it's me 12 $(a b"
    assert "exit status 3" in alert and "broke" in alert


@pytest.mark.parametrize(
    ("pacing", "pace", "jitter"),
    [
        (None, None, 300),
        ({"min": "15m", "max": "4h"}, "15m-4h", 300),
        ({"max": "1h30m"}, "1m-90m", 59),
        ({"min": "10s"}, "1m-720h", 59),
    ],
)
def test_openclaw_pacing_and_stagger(idle, from_openclaw, pacing, pace, jitter):
    path = from_openclaw(pacing=pacing, schedule=HOURLY | {"staggerMs": 300000})
    [step] = idle.import_jobs(path).steps
    assert (step.job.spec.pace, step.job.spec.jitter, step.notes) == (pace, jitter, [])


@pytest.mark.parametrize(
    ("job", "reason"),
    [
        ({"trigger": {"script": "json({fire: false})"}}, "--if"),
        ({"declarationKey": "skill-collection-review:main"}, "OpenClaw's own"),
        ({"payload": {"kind": "heartbeat"}}, "OpenClaw's own"),
        ({"payload": {"kind": "script", "script": "1"}}, '"script"'),
        ({"payload": {"kind": "command", "argv": ["a"], "env": {"b;c": ""}}}, '"b;c"'),
        ({"pacing": {"min": "soon"}}, '"soon"'),
        ({"schedule": {"kind": "cron", "expr": "0 0 9 * * * 2030"}}, "years"),
    ],
)
def test_an_openclaw_job_that_would_change_is_left_out(idle, from_openclaw, job, reason):
    [(_, given)] = idle.import_jobs(from_openclaw(**job)).left_out
    assert reason in given


def test_six_fields_and_both_days_are_read_as_each_tool_does(idle, from_hermes, from_openclaw):
    """The times are those that croniter 8 and croner 10 give."""

    def first(write, id, expression):
        path = write(id=id, schedule={"kind": "cron", "expr": expression})
        return f"{idle.import_jobs(path, tz='UTC').steps[0].job.next.astimezone(UTC):%F %T}"

    assert first(from_hermes, "1", "5 9 12 * * 3") == "2027-03-12 09:05:03"
    assert first(from_openclaw, "1", "5 9 12 * * 3") == "2027-03-10 12:09:05"
    assert first(from_openclaw, "2", "0 9 13 * +5") == "2027-08-13 09:00:00"
    monday = from_openclaw(id="3", schedule={"kind": "cron", "expr": "0 0 9 ? * 1"})
    assert "every day" in idle.plan_import(monday).steps[0].notes[0]
