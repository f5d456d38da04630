import json
from concurrent.futures import ThreadPoolExecutor

import pytest
import schemathesis

from tests.channel_servers import Webhook
from tests.scripted_model import ScriptedModel
from wakeful.cli import main
from wakeful.core.options import NAMES
from wakeful.web.api.bodies import JobOptions


@pytest.fixture(scope="module")
def schemas():
    """Holds the first server's OpenAPI document, which is slow to make and the same for all."""
    return []


@pytest.fixture
def call(web, schemas):
    """Makes a request, and holds its status and its answer against the OpenAPI document."""
    if not schemas:
        schemas.append(schemathesis.openapi.from_dict(web.client.get("/api/openapi.json").json()))
    [schema] = schemas

    def request(line, body=None, *, status=200, **options):
        method, path = line.split()
        answer = web.client.request(method, f"/api{path}", json=body, **options)
        assert answer.status_code == status, answer.text
        schema.find_operation_by_path(method, answer.url.path).validate_response(answer)
        return answer.json()

    return request


def test_api_takes_every_option_that_a_person_can_give():
    for_programs = {"durable", "origin", "source", "routine", "routine_data"}
    assert set(JobOptions.__struct_fields__) == NAMES - for_programs


def test_job_goes_through_its_life(call):
    body = {"when": "每天18:00", "say": "下班", "name": "提醒", "timeout": "10m"}
    job = call("POST /jobs", body, status=201)
    assert (job["next"], job["timeout"]) == ("2027-03-10T18:00:00+08:00", 600)
    assert call("POST /jobs", body)["id"] == job["id"]
    assert "already named" in call("POST /jobs", body | {"say": "other"}, status=409)["error"]
    assert "sya" in call("POST /jobs", {"when": "now", "sya": "x"}, status=400)["error"]
    assert "every 30m" in call("POST /jobs", {"when": "30m", "say": "x"}, status=400)["error"]

    edited = call("PATCH /jobs/提醒", {"when": "every day at 19:00", "timeout": None})
    assert (edited["next"], edited["timeout"]) == ("2027-03-10T19:00:00+08:00", 3600)
    assert edited["say"] == "下班"
    call("DELETE /jobs/提醒", status=409)
    changes = ("pause", "resume", "cancel", "archive")
    states = [call(f"POST /jobs/{job['id']}/{change}")["state"] for change in changes]
    assert states == ["paused", "active", "cancelled", "archived"]
    call("DELETE /jobs/提醒")
    call("GET /jobs/提醒", status=404)


def test_answers_are_those_of_the_command_line(call, wake, capsys):
    wake.add("every 1h", say="hi", name="greet")
    call("POST /jobs/greet/run", status=201)
    when = "GET /when?when=weekdays+at+9&from=2027-03-12&n=3"
    for line, command in (
        ("GET /jobs/greet/wait", ["wait", "greet"]),
        ("GET /jobs", ["list"]),
        ("GET /jobs/greet", ["show", "greet"]),
        ("GET /runs?job=greet", ["runs", "greet"]),
        ("GET /usage", ["usage"]),
        ("GET /export", ["export"]),
        (when, ["when", "weekdays at 9", "--from", "2027-03-12", "-n", "3"]),
        ("GET /inbox", ["inbox"]),
    ):
        answer = call(line)
        main([*command, "--json"])
        assert answer == json.loads(capsys.readouterr().out)
    assert call("GET /jobs/greet/why")["name"] == "greet"
    assert call("GET /forecast?days=1")["jobs"][0]["count"] == 24
    assert "store" in {finding["subject"] for finding in call("GET /doctor")}


def test_retried_request_runs_once_even_after_it_finished(call, wake, start_web):
    body, key = {"when": "now", "say": "once"}, {"Idempotency-Key": "k"}
    job = call("POST /jobs", body, headers=key, status=201)
    assert call(f"GET /jobs/{job['id']}/wait")["state"] == "done"
    again = start_web().client.post("/api/jobs", json=body, headers=key)
    assert (again.status_code, again.json()["id"]) == (200, job["id"])
    call("POST /jobs", body | {"say": "twice"}, headers=key, status=409)
    assert len(wake.runs()) == 1


def test_simultaneous_retries_queue_one_run(web):
    web.wake.add("every 1h", say="hi")
    with ThreadPoolExecutor(6) as threads:
        key = {"Idempotency-Key": "k"}
        sent = [threads.submit(web.client.post, "/api/jobs/hi/run", headers=key) for _ in range(6)]
    assert sorted(each.result().status_code for each in sent) == [200] * 5 + [201]
    assert len(web.wake.runs()) == 1


def test_links_lead_through_every_page(web, call, wake):
    for number in range(5):
        wake.wait(wake.add("now", say=f"n{number}"))
    for first in ("/api/jobs?state=done&state=cancelled&", "/api/runs?", "/api/inbox?"):
        pages, link = [], {"url": f"{first}limit=2"}
        while link:
            answer = web.client.get(link["url"])
            pages.append([each["name"] for each in answer.json()])
            link = answer.links.get("next")
        assert pages == [["n4", "n3"], ["n2", "n1"], ["n0"]]
    assert call("POST /inbox/seen", {"through": call("GET /inbox")[1]["id"]}) == {"count": 4}
    assert [message["name"] for message in call("GET /inbox?unseen=true")] == ["n4"]
    assert [message["name"] for message in call("GET /inbox?job=n2")] == ["n2"]
    call("GET /inbox?job=nothing", status=404)


def test_bulk_change_of_named_jobs_is_all_or_nothing(web, call):
    for name in "abc":
        web.wake.add("every 1h", say=name, name=f"job-{name}")
    web.wake.cancel("job-c")
    call("POST /bulk", {"change": "pause", "jobs": ["job-a", "job-c"]}, status=409)
    call("POST /bulk", {"change": "pause"}, status=400)
    assert web.wake.job("job-a").state == "active"
    assert call("POST /bulk", {"change": "pause", "all": True})["count"] == 2


def test_waits_hold_up_no_other_request(web, call):
    job = web.wake.add("now", say="hi")
    assert call("GET /jobs/hi/wait?timeout=0")["timed_out"] is True
    with ThreadPoolExecutor(40) as threads:
        waits = [threads.submit(web.client.get, "/api/jobs/hi/wait") for _ in range(40)]
        call(f"POST /jobs/{job.id}/cancel")
    assert {wait.result().json()["state"] for wait in waits} == {"cancelled"}


def test_decision_must_name_the_version_under_review(call, home, start_node):
    with ScriptedModel(["Plan A", "Plan B", "Did it"]) as model:
        model.configure(home)
        start_node("serve")
        call("POST /jobs", {"when": "now", "ask": "Tidy", "name": "tidy"}, status=201)
        assert call("GET /jobs/tidy/wait")["state"] == "review"
        assert [(r["name"], r["text"]) for r in call("GET /reviews")] == [("tidy", "Plan A")]
        call("POST /jobs/tidy/approve", {}, status=400)
        call("POST /jobs/tidy/rework", {"version": 1, "reason": "shorter"})
        call("GET /jobs/tidy/wait")
        call("POST /jobs/tidy/approve", {"version": 1}, status=409)
        call("POST /jobs/tidy/approve", {"version": 2})
        run = call("GET /jobs/tidy/wait")
    assert run["result"] == "Did it"
    reviews = call(f"GET /runs/{run['id']}")["reviews"][:2]
    assert [(r["decision"], r["where"]) for r in reviews] == [
        ("rework", "api"),
        ("approved", "api"),
    ]
    turns = call(f"GET /runs/{run['id']}/transcript")
    assert [turn["steps"][-1]["text"] for turn in turns] == ["Plan A", "Plan B", "Did it"]


def test_missions_and_habits(call, home, workdir):
    with ScriptedModel([]) as model:
        model.configure(home)
        body = {"text": "Add a parser", "name": "parser", "max_iterations": 3}
        mission = call("POST /missions", body, status=201)
        assert call("POST /missions", body)["id"] == mission["id"]
        progress = call("GET /missions/parser")
        assert (progress["state"], progress["max_iterations"]) == ("planning", 3)
        assert call("PUT /habits/heartbeat", {"when": "2h"})["workdir"] == str(workdir)
        assert call("DELETE /habits/heartbeat")["state"] == "cancelled"


def test_apply_shows_the_difference_before_it_makes_it(web, call, workdir):
    (workdir / "jobs.toml").write_text('[[job]]\nname = "tea"\nwhen = "every 1h"\nsay = "Tea"\n')
    plan = call("POST /apply", {"file": "jobs.toml", "dry_run": True})
    assert ([job["name"] for job in plan["added"]], web.wake.jobs()) == (["tea"], [])
    assert call("POST /apply", {"file": "jobs.toml"})["applied"] is True
    assert call("POST /apply", {"file": "jobs.toml"})["unchanged"] == ["tea"]
    call("POST /import", {"path": "missing"}, status=400)


def test_channel_is_added_tested_and_removed(call):
    with Webhook() as server:
        assert call("PUT /channels/team", {"url": server.address, "default": True})["default"]
        assert call("POST /channels/team/test")["sent"] is True
        assert len(server.requests) == 1
    assert [channel["name"] for channel in call("GET /channels")] == ["team"]
    call("DELETE /channels/team")
    assert call("GET /channels") == []


def test_request_with_no_body_gives_no_fields(start_web):
    client = start_web(agent=lambda turn: "ok").client
    assert client.put("/api/habits/heartbeat").json()["state"] == "active"
    assert client.post("/api/jobs").json() == {"error": "Object missing required field `when`"}


def test_mission_takes_an_agent(call):
    answer = call("POST /missions", {"text": "Build it", "agent": "nobody"}, status=400)
    assert '"nobody"' in answer["error"]
    assert "unknown field" not in answer["error"]
