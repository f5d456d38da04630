"""The SDK's client against the real `wakeful mcp` process."""

import asyncio
import os
import sys
from contextlib import asynccontextmanager

import pytest
from mcp import Client, StdioServerParameters, types

from tests.scripted_model import ScriptedModel

YES = types.ElicitResult(action="accept", content={"answer": "yes"})
NOES = [
    types.ElicitResult(action="decline"),
    types.ElicitResult(action="cancel", content={"answer": "yes"}),
    types.ElicitResult(action="accept", content={"answer": "no"}),
    types.ElicitResult(action="accept", content={}),
]


@pytest.fixture
def connect(workdir):
    @asynccontextmanager
    async def start(*options, **client):
        argv = ["-m", "wakeful", "mcp", *options]
        server = StdioServerParameters(command=sys.executable, args=argv, env=dict(os.environ))
        async with Client(server, **client) as connected:
            yield connected

    return start


@pytest.fixture
def store(open_wakeful):
    return open_wakeful(clock=None)


async def use(client, tool, /, **arguments):
    """The structured result, or the text of an error."""
    result = await client.call_tool(tool, arguments)
    if result.is_error:
        return result.content[0].text
    assert result.structured_content["text"] == result.content[0].text
    return result.structured_content


def test_jobs_fire_while_it_runs_and_their_results_can_be_read_once(connect, store, workdir):
    async def story():
        async with connect() as client:
            tools = {tool.name: tool for tool in (await client.list_tools()).tools}
            assert [(t["name"], t["input_schema"]) for t in store.tools().anthropic] == [
                (name, tool.input_schema) for name, tool in tools.items() if name != "read_inbox"
            ]
            safe = [name for name, tool in tools.items() if tool.annotations.read_only_hint]
            assert safe == ["list_jobs", "wait_job", "search_history", "read_memory"]

            made = await use(client, "schedule", when="in 1 second", say="喝水", name="water")
            assert "runs only while the MCP server is open" in made["text"]
            assert made["job"]["workdir"] == str(workdir)
            run = await use(client, "wait_job", job="water")
            assert (run["state"], run["result"]) == ("done", "喝水")
            assert run["text"].endswith("read_inbox()")
            [message] = (await use(client, "read_inbox"))["messages"]
            assert (message["name"], message["text"]) == ("water", "喝水")
            assert (await use(client, "read_inbox"))["text"] == "Nothing new."
            assert "喝水" in (await use(client, "read_inbox", again=True))["text"]

            await use(client, "schedule", when="every 1h", say="Hi", name="brief", durable=False)
            assert store.job("brief").state == "active"

    asyncio.run(story())
    assert store.job("brief").state == "cancelled"
    assert store.store.nodes.all() == {}


def test_mistakes_are_errors_that_say_what_to_do(connect, store):
    async def story():
        async with connect() as client:
            refusal = await use(client, "schedule", when="every 1h", ask="Check the build")
            assert "cannot start a turn in its client" in refusal and "config.toml" in refusal
            assert "A correct call" in await use(client, "schedule", say="When?")
            assert "You have: schedule" in await use(client, "approve", job="any")

    asyncio.run(story())
    assert store.jobs(all=True) == []


@pytest.mark.parametrize("mode", ["legacy", "auto"])
def test_only_a_chosen_yes_gives_a_grant(connect, store, mode):
    """In the first mode it asks in mid-call. In the second it is called again with the answer."""
    answers, asked = [*NOES, YES], []

    async def person(_, form):
        asked.append(form.message)
        return answers[len(asked) - 1]

    async def story():
        async with connect(mode=mode, elicitation_callback=person) as client:
            for n in (0, 0, 1, 2, 3, 4):
                job = {"when": "in 1 hour", "ask": f"Task\x1b[8m {n}", "name": f"job-{n}"}
                await use(client, "schedule", **job, allow=["net"])

    with ScriptedModel() as model:
        model.configure()
        asyncio.run(story())
    assert [store.job(f"job-{n}").spec.allow for n in range(5)] == [(), (), (), (), ("net",)]
    assert len(asked) == 5
    assert "Prompt: Task\\x1b[8m 4" in asked[-1] and "network" in asked[-1]


def test_client_that_cannot_ask_gets_the_commands_for_the_person(connect, store, tmp_path):
    async def story():
        async with connect("--workdir", str(tmp_path)) as client:
            made = await use(client, "schedule", when="now", ask="Tidy", name="tidy", allow="write")
            assert "wakeful edit tidy --allow write" in made["text"]
            assert (made["job"]["allow"], made["job"]["workdir"]) == ([], str(tmp_path.resolve()))
            assert (await use(client, "wait_job", job="tidy"))["review"]["text"] == "My plan."
            decided = await use(client, "resolve_job", job="tidy", decision="approve")
            assert decided["command"] == "wakeful approve tidy --version 1"

    with ScriptedModel(["My plan."]) as model:
        model.configure()
        asyncio.run(story())
    assert store.runs("tidy")[0].state == "review"


def test_person_approves_the_plan_and_then_the_result(connect, store):
    asked = []
    store.add("now", say="Shipped", name="ship", review=True)

    async def person(_, form):
        asked.append(form.message.splitlines()[0])
        return YES

    async def story():
        async with connect(elicitation_callback=person) as client:
            for _ in range(2):
                assert (await use(client, "wait_job", job="ship"))["state"] == "review"
                await use(client, "resolve_job", job="ship", decision="approve")
            return await use(client, "wait_job", job="ship")

    run = asyncio.run(story())
    assert (run["state"], run["result"]) == ("done", "Shipped")
    assert asked == ["Approve the plan of ship?", "Approve the result of ship?"]
    assert store.store.reviews.of_run(run["id"])[0].where == "MCP client"


def test_open_question_holds_up_no_other_call_and_takes_one_answer(connect, store):
    async def person(*_):
        raise AssertionError("The test answers by itself.")

    async def story():
        async with connect(elicitation_callback=person) as client:
            job = {"when": "every 1h", "run": "date", "name": "clock", "allow": ["host"]}

            def schedule(**more):
                return client.session.call_tool("schedule", job, allow_input_required=True, **more)

            question = await schedule()
            assert (await use(client, "schedule", when="in 1h", say="Other"))["changed"]
            assert [each.name for each in store.jobs()] == ["other"]
            answer = {"input_responses": {"answer": YES}, "request_state": question.request_state}
            assert (await schedule(**answer)).structured_content["job"]["allow"] == ["host"]
            assert "no longer open" in (await schedule(**answer)).content[0].text

    asyncio.run(story())
