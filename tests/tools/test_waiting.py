import asyncio
from datetime import timedelta

import pytest

from tests import speech
from tests.tools.callers import Person, Tools, say
from wakeful.tools import Caller, scheduling_tools


def tools_of(wake, turn):
    return {tool.__name__: tool for tool in scheduling_tools(wake.site, Caller.of_turn(turn))}


def test_failure_comes_with_its_error_marked_as_data(tools, wake):
    wake.add("now", run="echo broken; exit 3", name="check")
    answer = tools.wait_job("check", "30")
    assert answer.startswith("failed: check")
    assert '<data from="the job\'s error">\nThe command ended with exit status 3:\nbroken' in answer


def test_job_for_later_returns_at_once(tools, wake):
    wake.add("in 6 minutes", say="Stretch")
    assert "not due until" in tools.wait_job("stretch", 100_000)


def test_job_that_nothing_will_fire_returns_at_once(open_wakeful, workdir):
    wake = open_wakeful()
    wake.add("now", say="Stretch")
    assert "Nothing is running" in Tools(wake, workdir).wait_job("stretch")


@pytest.mark.parametrize(("seconds", "waited"), [("null", 45), (20, 20), (9999, 300)])
def test_wait_times_out_with_the_current_state(open_wakeful, clock, workdir, seconds, waited):
    async def agent(turn):
        if not turn.attended:
            await clock.sleep(1000)
            return
        start = clock.now()
        answer = await tools_of(wake, turn)["wait_job"]("slow", seconds)
        ends.append((answer, clock.now() - start))

    ends = []
    with open_wakeful(agent=agent) as wake:
        wake.add("now", ask="Slow")
        node, key = wake.node, f"main@{workdir}"
        asyncio.run_coroutine_threadsafe(node.open(key, Person()), node.loop).result()
        asyncio.run_coroutine_threadsafe(speech.session(node, key).send("wait"), node.loop).result()
        clock.advance(seconds=1000)
    assert ends == [("timeout: slow is running. It carries on.", timedelta(seconds=waited))]


def test_job_behind_the_callers_own_turn_returns_at_once(open_wakeful, workdir):
    async def agent(turn):
        if not turn.attended:
            return "ok"
        tools = tools_of(wake, turn)
        await tools["schedule"]("in 30 seconds", ask="Look")
        before = await tools["wait_job"]("look")
        await tools["manage_job"]("run", "look")
        return f"{before}\n{await tools['wait_job']('look')}"

    with open_wakeful(agent=agent) as wake:
        before, after = say(wake, workdir, "go").result.splitlines()
    assert "cannot start before this turn ends" in before
    assert "starts when the agent has finished" in after


@pytest.mark.parametrize("role", ["serve", "once"])
def test_create_wait_and_answer_is_one_turn_with_one_worker(open_wakeful, workdir, role):
    async def agent(turn):
        if not turn.attended:
            return "All is well"
        tools = tools_of(wake, turn)
        await tools["schedule"]("now", ask="Check the system", name="check", review=False)
        return (await tools["wait_job"]("check")).data["result"]

    async def chat():
        async with wake.running(role) as node:
            await node.open(f"main@{workdir}", Person())
            return await speech.say(node, f"main@{workdir}", "check the system now")

    wake = open_wakeful(agent=agent, concurrency=1)
    assert asyncio.run(chat()).result == "All is well"
