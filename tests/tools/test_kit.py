import asyncio
import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.scripted_model import ScriptedModel
from tests.tools.callers import say
from wakeful import Refused

GRANTED = {"when": "every 1h", "ask": "Fetch the news", "name": "news", "allow": ["net"]}


def test_schemas_are_those_that_the_built_in_agent_sends(open_wakeful, workdir):
    def essence(name, description, parameters, **_):
        properties = json.loads(json.dumps(parameters["properties"]).replace("\\n", " "))
        return name, description, properties, parameters.get("required", [])

    with ScriptedModel(["Hello."]) as model:
        model.configure()
        with open_wakeful() as wake:
            say(wake, workdir, "Hello")
            tools = wake.tools()
    offered = [essence(**tool["function"]) for tool in tools.openai]
    sent = [essence(**tool["function"]) for tool in model.requests[0].body["tools"][:9]]
    assert offered[:-1] == sent and offered[-1][0] == "read_memory"
    assert offered == [
        essence(tool["name"], tool["description"], tool["input_schema"]) for tool in tools.anthropic
    ]


@pytest.mark.parametrize("form", [dict, json.dumps])
def test_scheduled_prompt_enters_the_chosen_conversation(wake, clock, heard, tmp_path, form):
    tools = wake.tools(conversation="ops", workdir=tmp_path)
    assert tools.call("schedule", form({"when": "in 5m", "ask": "查看构建"})).startswith("Added")
    clock.advance(minutes=5)
    [turn] = heard
    assert (turn.message, turn.conversation) == ("[Scheduled] 查看构建", "ops")
    assert turn.workdir == tmp_path.resolve()


@pytest.mark.parametrize(
    ("name", "arguments", "said"),
    [
        ("remind", {}, "There is no tool remind. You have: schedule, list_jobs"),
        ("schedule", '{"when": ', "not JSON"),
        ("schedule", "[1]", "one JSON object"),
        ("schedule", "", "when: Missing required argument"),
        ("schedule", {"when": "in 5m", "say": "Hi", "colour": "red"}, "colour: Unexpected"),
        ("schedule", {"when": "30m", "say": "Hi"}, '"every 30m"'),
        ("wait_job", {"job": "ghost"}, 'There is no job "ghost"'),
    ],
)
def test_bad_call_is_answered_and_not_raised(wake, name, arguments, said):
    answer = wake.tools().call(name, arguments)
    assert answer.startswith("Error: ") and said in answer
    assert wake.jobs() == []


@pytest.mark.parametrize(
    ("confirm", "allowed"),
    [(None, ()), (lambda _: False, ()), (lambda _: "no", ()), (lambda q: "news" in q, ("net",))],
)
def test_grant_needs_a_true_from_confirm(wake, confirm, allowed):
    wake.tools(confirm=confirm).call("schedule", GRANTED)
    assert wake.job("news").spec.allow == allowed


def test_async_program_is_asked_on_its_own_loop(wake):
    async def program():
        async def confirm(_):
            return asyncio.get_running_loop() is loop

        loop, tools = asyncio.get_running_loop(), wake.tools(confirm=confirm)
        with pytest.raises(Refused, match="to_thread"):
            tools.call("schedule", GRANTED)
        await asyncio.to_thread(tools.call, "schedule", GRANTED)
        return wake.tools().call("list_jobs")

    assert "granted net" in asyncio.run(program())


def test_parallel_repeats_make_one_job(wake):
    schedule = wake.tools().functions[0]
    with ThreadPoolExecutor(4) as threads:
        answers = list(threads.map(lambda _: schedule("now", say="Once"), range(4)))
    assert sorted(answer.split()[0] for answer in answers) == ["Added", *["Already"] * 3]
    assert len(wake.jobs(all=True)) == 1


def test_fired_prompt_can_report_but_not_schedule(open_wakeful):
    wake = open_wakeful()
    wake.add("now", ask="Watch the disk", quiet=True)
    turn = wake.take()
    tools = wake.tools(turn)
    assert "There is no tool schedule" in tools.call("schedule", {"when": "in 1h", "ask": "Again"})
    tools.call("notify", '{"text": "The disk is full"}')
    turn.done()
    assert [message.text for message in wake.inbox()] == ["The disk is full"]


def test_program_that_pulls_does_not_wait_for_a_turn_that_only_it_can_take(open_wakeful):
    wake = open_wakeful()
    assert wake.take() is None
    tools = wake.tools()
    tools.call("schedule", {"when": "now", "ask": "Count", "name": "count"})
    assert "end your turn" in tools.call("wait_job", {"job": "count"})
    assert wake.take().message == "[Scheduled] Count"


@pytest.mark.parametrize("options", [{"turn": "main"}, {"confirm": True}, {"workdir": "nowhere"}])
def test_bad_options_are_refused(wake, options):
    with pytest.raises(Refused):
        wake.tools(**options)
