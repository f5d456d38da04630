import json
import os
import sqlite3
from contextlib import closing
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from wakeful.errors import Refused
from wakeful.language import speaking


def ms(instant):
    return int(datetime.fromisoformat(instant).timestamp() * 1000)


def nexts(wake):
    return {
        job.name: job.next.astimezone(ZoneInfo(job.tz)).isoformat(timespec="minutes")
        for job in wake.jobs()
    }


def hermes(name, schedule, **more):
    return {"id": name, "name": name, "prompt": f"Do {name}", "schedule": schedule, **more}


def cron(expression, **more):
    return {"kind": "cron", "expr": expression, **more}


def test_hermes_keeps_its_zone_cadence_repeats_and_pauses(idle, put, workdir):
    put("h/config.yaml", "model: x\ntimezone: 'Europe/Berlin'\n")
    jobs = [
        hermes("daily", cron("0 9 * * *"), deliver="telegram", skills=["pdf"]),
        hermes("seconds-last", cron("0 9 * * * 30"), enabled=False),
        hermes("either-day", cron("0 9 */20 * 4")),
        hermes(
            "disk",
            {"kind": "interval", "minutes": 1440},
            repeat={"times": 12, "completed": 5},
            next_run_at="2027-03-08T03:17:00+01:00",
        ),
        hermes("watch", cron("0 10 * * *"), script="watch.sh", no_agent=True),
        hermes("spent", cron("0 9 * * *"), repeat={"times": 2, "completed": 2}),
        hermes("past", {"kind": "once", "run_at": "2027-03-09T09:00:00+01:00"}),
    ]
    put("h/cron/jobs.json", {"jobs": jobs})
    plan = idle.import_jobs("h")
    assert nexts(idle) == {
        "daily": "2027-03-10T09:00+01:00",
        "seconds-last": "2027-03-10T09:00+01:00",
        "either-day": "2027-03-11T09:00+01:00",
        "disk": "2027-03-10T03:17+01:00",
        "watch": "2027-03-10T10:00+01:00",
    }
    assert (idle.job("seconds-last").state, idle.job("seconds-last").next.second) == ("paused", 30)
    assert idle.job("disk").schedule.times == 7
    assert f"bash {workdir}/h/scripts/watch.sh" in idle.job("watch").spec.run
    assert [name for name, _ in plan.left_out] == ["spent", "past"]
    assert all(word in " ".join(plan.steps[0].notes) for word in ("telegram", "skills"))
    assert not any(job.spec.allow for job in idle.jobs())
    assert any("No model is set" in note for note in plan.notes)


def test_a_zone_that_disagrees_with_the_file_is_pointed_out(idle, put):
    job = hermes("daily", cron("0 9 * * *"), next_run_at="2027-03-10T09:00:00+00:00")
    path = put("jobs.json", {"jobs": [job]})
    assert "--tz" in idle.plan_import(path).steps[0].notes[-1]
    assert "--tz" not in idle.import_jobs(path, tz="utc").steps[0].notes[-1]
    assert nexts(idle) == {"daily": "2027-03-10T09:00+00:00"}


def test_nanobot(idle, put):
    def job(name, schedule, kind="agent_turn", **more):
        payload = {"kind": kind, "message": "查天气"}
        return {"id": name, "name": name, "schedule": schedule, "payload": payload, **more}

    due = {"nextRunAtMs": ms("2027-03-10T08:11+08:00")}
    jobs = [
        job("天气", cron("0 8 * * *", tz="Asia/Tokyo")),
        job("queue", {"kind": "every", "everyMs": 1800000}, state=due),
        job("passport", {"kind": "at", "atMs": ms("2031-05-01T09:00+08:00")}),
        job("dream", cron("0 3 * * *"), "system_event"),
    ]
    put("n/workspace/cron/jobs.json", {"version": 1, "jobs": jobs})
    assert [name for name, _ in idle.import_jobs("n").left_out] == ["dream"]
    assert nexts(idle) == {
        "天气": "2027-03-11T08:00+09:00",
        "queue": "2027-03-10T08:11+08:00",
        "passport": "2031-05-01T09:00+08:00",
    }


def test_qwenpaw_needs_both_days_and_keeps_fired_one_shots(idle, put):
    def job(name, **schedule):
        request = {"input": [{"role": "user", "content": [{"type": "text", "text": "Look"}]}]}
        return {
            "id": name,
            "name": name,
            "schedule": schedule,
            "task_type": "agent",
            "request": request,
        }

    repeats = {"repeat_every_days": 2, "repeat_end_type": "count", "repeat_count": 3}
    jobs = [
        job("thirteenth", type="cron", cron="0 9 13 * fri"),
        job("stepped", type="cron", cron="9 * * */2"),
        job("fired", type="once", run_at="2027-03-01T09:00:00"),
        job("ahead", type="once", run_at="2027-04-01T09:00:00", timezone="Asia/Tokyo", **repeats),
        job("text", type="cron", cron="0 9 * * *") | {"task_type": "text", "text": "喝水"},
    ]
    plan = idle.import_jobs(put("jobs.json", {"version": 2, "jobs": jobs}))
    assert nexts(idle) == {
        "thirteenth": "2027-08-13T09:00+00:00",
        "stepped": "2027-03-10T09:00+00:00",
        "ahead": "2027-04-01T09:00+09:00",
        "text": "2027-03-10T09:00+00:00",
    }
    assert idle.job("ahead").schedule.until == datetime.fromisoformat("2027-04-05T09:00+09:00")
    assert (idle.job("ahead").spec.ask, idle.job("text").spec.say) == ("Look", "喝水")
    assert plan.left_out == [("fired", "Its time has passed (Mon 1 Mar 2027 09:00).")]


@pytest.mark.parametrize("kept_in", ["json", "sqlite"])
def test_openclaw(idle, put, workdir, kept_in):
    def job(name, **schedule):
        payload = {"kind": "agentTurn", "message": "Go"}
        return {"id": name, "name": name, "schedule": schedule, "payload": payload}

    jobs = [
        job("at", kind="at", at="2027-03-11T09:00:00"),
        job("every", kind="every", everyMs=3600000, anchorMs=ms("2027-01-01T00:25+08:00")),
        job("monday", kind="cron", expr="0 0 9 ? * 1", tz="Europe/London"),
        job("exit", kind="on-exit", command="make"),
    ]
    if kept_in == "json":
        put("o/cron/jobs.json", {"version": 1, "jobs": jobs})
    else:
        with closing(sqlite3.connect(put("o/state/openclaw.sqlite", ""))) as database, database:
            database.execute("CREATE TABLE cron_jobs (job_json)")
            database.executemany(
                "INSERT INTO cron_jobs VALUES (?)", [[json.dumps(j)] for j in jobs]
            )
    ((name, reason),) = idle.import_jobs("o").left_out
    assert (name, "on-exit" in reason) == ("exit", True)
    assert nexts(idle) == {
        "at": "2027-03-11T17:00+08:00",
        "every": "2027-03-10T08:25+08:00",
        "monday": "2027-03-15T09:00+00:00",
    }


def test_openloaf_keeps_the_review_of_a_plan(idle, put, workdir):
    schedule = {"type": "cron", "cronExpr": "0 9 * * *", "timezone": "Asia/Tokyo"}
    for name, more in {
        "a": {},
        "b": {"skipPlanConfirm": True},
        "c": {"triggerMode": "manual"},
    }.items():
        task = {"id": name, "name": name, "description": "Tidy", "schedule": schedule, **more}
        put(f"p/.openloaf/tasks/{name}/task.json", task)
    assert [name for name, _ in idle.import_jobs("p").left_out] == ["c"]
    assert {job.name: job.spec.review for job in idle.jobs()} == {"a": True, "b": False}
    assert (idle.job("a").spec.workdir, idle.job("a").tz) == (str(workdir / "p"), "Asia/Tokyo")


def test_a_projects_prompt_files_keep_their_day_rules_and_one_shots(idle, put, workdir, clock):
    made = ms("2027-03-08T12:00+08:00")
    tasks = [
        {"id": "1", "cron": "0 9 13 * 5", "prompt": "claude", "recurring": True},
        {"id": "2", "cron": "30 14 9 3 *", "prompt": "missed", "createdAt": made},
        {"id": "3", "cron": "30 14 11 3 *", "prompt": "ahead", "createdAt": made},
    ]
    put("p/.claude/scheduled_tasks.json", {"tasks": tasks})
    stale = {"id": "stale", "cron": "0 9 9 3 *", "prompt": "stale", "recurring": False}
    harness = put("p/.scheduled_tasks.json", [tasks[0] | {"prompt": "harness"}, stale])
    os.utime(harness, (made / 1000, made / 1000))
    put("p/.schedules/1.json", tasks[0] | {"prompt": "tutorial", "created_at": made / 1000})
    put("p/.schedules/4.json", stale | {"id": "4", "last_fired_at": made / 1000})
    assert {name for name, _ in idle.import_jobs("p").left_out} == {"2", "stale", "4"}
    assert nexts(idle) == {
        "claude": "2027-03-12T09:00+08:00",
        "harness": "2027-03-12T09:00+08:00",
        "tutorial": "2027-08-13T09:00+08:00",
        "ahead": "2027-03-11T14:30+08:00",
    }
    assert not idle.job("ahead").schedule.recurring
    assert {job.spec.workdir for job in idle.jobs()} == {str(workdir / "p")}


def test_learn_claude_code_steps_take_multiples_and_a_due_one_shot_stays_out(idle, put):
    jobs = [
        {"id": "1", "cron": "0 9 */4 * *", "prompt": "days", "recurring": True},
        {"id": "2", "cron": "0 9 1 */3 *", "prompt": "months", "recurring": True},
        {"id": "3", "cron": "0 7 * * *", "prompt": "due", "recurring": False},
    ]
    jobs[2] |= {"pending_delivery": True, "last_fired": "2027-03-10 07:00"}
    assert idle.import_jobs(put(".scheduled_tasks.json", jobs)).left_out == [
        ("3", "It has run already.")
    ]
    assert nexts(idle) == {"days": "2027-03-12T09:00+08:00", "months": "2027-06-01T09:00+08:00"}


def test_a_slash_command_of_claude_code_is_pointed_out(idle, put):
    task = {"id": "1", "cron": "0 9 * * *", "prompt": "/review-pr 12", "recurring": True}
    [step] = idle.import_jobs(put(".claude/scheduled_tasks.json", {"tasks": [task]})).steps
    assert "/review-pr is a command of Claude Code. Here it is only text." in step.notes


def test_importing_again_adds_nothing_whatever_became_of_the_jobs(idle, put):
    document = {"jobs": [hermes(name, cron("0 9 * * *")) for name in "abcd"]}
    idle.import_jobs(put("jobs.json", document))
    idle.edit("a", "every 2h", name="renamed")
    idle.cancel("b")
    idle.delete(idle.cancel("c"))
    assert idle.import_jobs(put("copy.json", document)).steps == []
    document["jobs"][3]["prompt"] = "Changed"
    plan = idle.import_jobs(put("jobs.json", document))
    assert (plan.steps, plan.unchanged) == ([], ["renamed"])
    assert "has changed" in dict(plan.left_out)["d"]
    assert [step.job.name for step in idle.import_jobs("jobs.json", again=True).steps] == ["b", "c"]


def test_a_name_in_use_gets_a_number(idle, put):
    idle.add("every 1h", say="mine", name="a")
    jobs = [hermes("a", cron("0 9 * * *")) | {"id": id} for id in "12"]
    idle.import_jobs(put("jobs.json", {"jobs": jobs}))
    assert sorted(job.name for job in idle.jobs()) == ["a", "a-2", "a-3"]


def test_a_one_shot_that_passes_during_the_preview_does_not_fire(idle, put, clock):
    job = hermes("soon", {"kind": "once", "run_at": "2027-03-10T08:01:00+08:00"})
    plan = idle.plan_import(put("jobs.json", {"jobs": [job]}))
    clock.advance(minutes=2)
    with pytest.raises(Refused, match="passed"):
        idle.carry_out(plan)
    assert idle.jobs() == []


@pytest.mark.parametrize(
    ("broken", "reason"),
    [
        (7, "not a job in a known format"),
        (hermes("x", cron("61 9 * * *")), "takes 0-59"),
        (hermes("x", {"kind": "interval", "minutes": 1e300}), "1 second and 100 years"),
        (hermes("x", {"kind": "interval", "minutes": -1}), "1 second and 100 years"),
        (hermes("x", {"kind": "once", "run_at": "soon"}), '"soon" is not a date and time'),
        (hermes("x", {"kind": "once", "run_at": "9999-12-31T23:59-12:00"}), "out of range"),
        (hermes("x", cron("0 9 * * *"), next_run_at="0001-01-01T00:00Z"), "out of range"),
        ({"cron": "0 9 * * *", "prompt": "x", "createdAt": 1e18, "recurring": False}, "2999"),
        (hermes("x", cron("0 9 * * *"), repeat="often"), "unexpected shape"),
        (hermes("x", cron("0 9 * * *"), prompt=""), "no prompt"),
        (hermes("x", cron("now")), "now"),
    ],
)
def test_a_broken_job_is_named_and_the_rest_imported(idle, put, broken, reason):
    plan = idle.import_jobs(put("jobs.json", {"jobs": [broken, hermes("ok", cron("0 9 * * *"))]}))
    [(_, given)] = plan.left_out
    assert reason in given
    assert [job.name for job in idle.jobs()] == ["ok"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.json", "[" * 100_000, "nested too deeply"),
        ("a.json", '{"jobs": [}', "not valid JSON.*line 1"),
        ("a.json", '{"name": "x"}', "no jobs in a known format"),
        ("a.txt", "Dear diary", "neither JSON nor a crontab"),
        ("a.sqlite", "Dear diary", "cannot be read as OpenClaw"),
    ],
    ids=range(5),
)
def test_what_is_no_file_of_jobs_is_refused(idle, put, name, content, message):
    with pytest.raises(Refused, match=message):
        idle.import_jobs(put(name, content))


@pytest.mark.parametrize("name", ["jobs.json", "openclaw.sqlite"])
def test_a_file_over_the_limit_is_refused(idle, put, name):
    os.truncate(put(name, ""), 51 << 20)
    with pytest.raises(Refused, match="limit is 50 MB"):
        idle.import_jobs(name)


def test_job_without_an_id_is_not_imported_again_in_another_language(idle, put):
    job = {"prompt": "Stretch", "schedule": cron("0 9 * * *")}
    path = put("jobs.json", {"jobs": [job, {}]})
    idle.import_jobs(path)
    with speaking("zh"):
        again = idle.import_jobs(path)
    assert again.left_out == [("第 2 个任务", "这不是可识别格式的任务。")]
    assert again.unchanged == [each.name for each in idle.jobs()] != []
