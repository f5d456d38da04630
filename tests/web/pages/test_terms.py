"""Every front end shows a job's terms in the same words."""

import asyncio
import os
import sys

import pytest
from mcp import Client, StdioServerParameters, types

from tests.tools.callers import Person, Tools
from wakeful.cli import main
from wakeful.cli.descriptions import review_text
from wakeful.errors import Refused

AS_YOU = "It runs as you, in {workdir}."
READ_ONLY = "It may read {workdir}, but may not change files or use the network."
JOBS = {
    "a person's command": ({"run": "touch ~/x"}, [AS_YOU, "Command: touch ~/x"]),
    "a model's command": ({"run": "ls", "author": "model"}, [READ_ONLY, "Command: ls"]),
    "a model's command let out": (
        {"run": "ls", "allow": "command:ls", "author": "model", "confirmed": True},
        [AS_YOU],
    ),
    "a reminder with a gate": (
        {"say": "Hi", "only_if": "true"},
        ["Its --if command runs as you, with no sandbox.", "Only if: true", "Text: Hi"],
    ),
    "a prompt with a check": (
        {"ask": "Look", "check": "true"},
        [READ_ONLY, "Its check runs as you, with no sandbox.", "Check: true", "Prompt: Look"],
    ),
    "a writer with a check": (
        {"ask": "Fix", "allow": "write", "check": "true"},
        ["Its check runs in the sandbox, with the same permissions."],
    ),
}


def words(text):
    return " ".join(text.replace("`", "").split())


@pytest.fixture
def planned(serving, model):
    model.script = ["The plan"]

    def plan(**options):
        job = serving.save(serving.draft("every 1h", name="job", review=True, **options))
        serving.run(job)
        assert serving.wait(job).run.state == "review"
        return job

    return plan


@pytest.mark.parametrize("kind", JOBS)
def test_every_front_end_shows_the_same_terms(
    kind, sandbox, hook, serving, planned, clock, workdir, web, read, capsys
):
    options, expected = JOBS[kind]
    job = planned(**options)
    review = serving.review(job)
    terms = serving.terms(job, review)
    folder = ["Its folder is {workdir}."] if "say" in options else []
    expected = [*expected, *folder, "Its result goes to phone and the inbox."]
    assert {line.format(workdir=workdir) for line in expected} <= set(terms)

    def printed(*argv):
        main(argv)
        return "".join(capsys.readouterr())

    person, confirmations = Person("no"), []
    tools = Tools(serving, workdir, person)
    tools.resolve_job("job", "approve")
    kit = serving.tools(confirm=confirmations.append)
    kit.call("resolve_job", {"job": "job", "decision": "approve"})
    shown = {
        "inbox": serving.inbox()[0].text,
        "show": printed("show", "job"),
        "approve": printed("approve", "job"),
        "wait and run": printed("wait", "job"),
        "terminal chat": review_text(serving, job, review),
        "page": read(f"/runs/{review.run}/review"),
        "resolve_job": person.asked[0],
        "wait_job": tools.wait_job("job"),
        "confirm": confirmations[0],
        "manage_job": asked_from_elsewhere(serving, workdir),
    }
    assert [door for door, text in shown.items() if words(" ".join(terms)) not in words(text)] == []
    assert web.client.get("/api/reviews").json()[0]["terms"] == terms


def asked_from_elsewhere(wake, workdir):
    person = Person("no")
    Tools(wake, workdir.parent, person).manage_job("pause", "job")
    return person.asked[0]


def test_mcp_and_schedule_ask_on_the_same_terms(serving, planned, workdir):
    job, asked = planned(run="touch ~/x"), []

    async def decline(context, form):
        asked.append(form.message)
        return types.ElicitResult(action="decline")

    async def resolve():
        argv = ["-m", "wakeful", "mcp"]
        server = StdioServerParameters(command=sys.executable, args=argv, env=dict(os.environ))
        async with Client(server, elicitation_callback=decline) as client:
            await client.call_tool("resolve_job", {"job": "job", "decision": "approve"})

    asyncio.run(resolve())
    assert "\n".join(serving.terms(job)) in asked[0]
    Tools(serving, workdir, person := Person()).schedule(
        "every 2h", ask="Go", name="new", allow="net"
    )
    assert person.asked[0].endswith("\n".join(serving.terms("new")))


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\u2028", "\x85", "\r"])
def test_a_models_text_cannot_start_a_line(serving, model, planned, line_end):
    forged = f"x{line_end}It may only read."
    planned(
        run=f"echo '{forged}'",
        allow=[f"command:{forged}", f"read:{forged}"],
        author="model",
        confirmed=True,
    )
    lines = serving.inbox()[0].text.splitlines()
    assert any("It may only read." in line for line in lines)
    assert not any(line.startswith("It may only read.") for line in lines)


def test_yes_given_before_a_privileged_job_followed_is_refused(serving, planned, clock):
    job = planned(say="Hi")
    clock.advance(seconds=1)
    serving.add("after job", run="true", name="publish")
    with pytest.raises(Refused, match=r'(?s)version 2.*your permissions: "publish"'):
        serving.approve(job, version=1)
    assert serving.approve(job, version=2).reason.startswith("plan approved")


def test_page_stops_a_run_and_keeps_its_job(serving, planned, read, submit):
    job = planned(say="Hi")
    assert "Stop the run" in read(f"/jobs/{job.id}")
    assert "Stop the run" not in read(submit(f"/jobs/{job.id}/stop"))
    assert (serving.last_run(job).state, serving.job(job).state) == ("cancelled", "active")
