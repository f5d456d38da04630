"""wakeful inside another program."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from wakeful import Refused, Wakeful


async def async_agent(turn):
    return turn.message


def plain_agent(turn):
    return turn.message


class PlainObject:
    def __call__(self, turn):
        return turn.message


class AsyncObject:
    async def __call__(self, turn):
        return turn.message


@pytest.fixture
def puller(open_wakeful):
    return open_wakeful()


@pytest.mark.parametrize(
    "agent", [async_agent, plain_agent, PlainObject(), AsyncObject(), partial(async_agent)]
)
def test_any_callable_is_an_agent(open_wakeful, clock, agent):
    with open_wakeful(agent=agent) as wake:
        job = wake.add("weekdays at 18:00", ask="Write the report")
        clock.advance(days=7)
    assert [run.result for run in wake.runs(job)] == ["[Scheduled] Write the report"] * 5


def test_plain_agent_that_blocks_holds_nothing_else_up(open_wakeful):
    release = threading.Event()
    with open_wakeful(agent=lambda turn: str(release.wait(60)), clock=None) as wake:
        blocked = wake.add("now", ask="block")
        assert wake.wait(wake.add("now", say="hi")).state == "done"
        release.set()
        assert wake.wait(blocked).run.result == "True"


@pytest.mark.parametrize("options", [{"agent": "gpt"}, {"concurrency": 0}, {"concurrency": "8"}])
def test_bad_arguments_are_refused(options):
    with pytest.raises(Refused, match=next(iter(options))):
        Wakeful(**options)


def test_serve_fires_until_it_is_cancelled(open_wakeful):
    wake = open_wakeful(agent=async_agent, clock=None)

    async def program():
        serving = asyncio.create_task(wake.serve())
        standing = await asyncio.to_thread(wake.wait, wake.add("now", ask="hi"))
        with pytest.raises(Refused, match="serving already"):
            await wake.serve()
        serving.cancel()
        await asyncio.wait([serving])
        return standing.state, serving.cancelled()

    assert asyncio.run(program()) == ("done", True)
    assert wake.store.nodes.all() == {}


def test_with_leaves_no_thread_behind(open_wakeful, clock, eventually):
    before = set(threading.enumerate())
    with open_wakeful(agent=plain_agent) as wake:
        wake.add("now", ask="hi")
        clock.settle()
    assert eventually(lambda: set(threading.enumerate()) <= before)


def test_take_fires_due_slots_and_records_the_answers(puller, clock):
    for prompt in ("one", "two"):
        puller.add("in 1 hour", ask=prompt)
    puller.add("in 1 hour", say="done in the background")
    assert puller.take() is None
    clock.jump(hours=1)
    first, second = puller.take(), puller.take()
    assert (first.message, puller.take()) == ("[Scheduled] one", None)
    with pytest.raises(Refused, match="text or None"):
        first.done(42)
    first.done("answer")
    assert puller.get_run(first.id).result == "answer"
    second.fail("no luck")
    assert (puller.get_run(second.id).state, puller.get_run(second.id).error) == (
        "failed",
        "no luck",
    )
    with pytest.raises(Refused, match="ended already"):
        first.done("again")
    clock.settle()
    assert puller.jobs() == []


def test_first_take_finds_what_came_due_before_it(puller, clock):
    puller.add("every 1h", ask="look", missed="all")
    clock.jump(hours=3)
    slots = []
    while turn := puller.take():
        slots.append(turn.slot)
        turn.done()
    assert slots == sorted(set(slots))
    assert len(slots) == 3


def test_take_of_a_conversation_gives_only_its_turns_one_at_a_time(puller):
    for prompt, name in [("isolated", None), ("other", "mainly"), ("1", "main"), ("2", "main")]:
        puller.add("now", ask=prompt, conversation=name)
    turn = puller.take("main")
    assert (turn.message, turn.conversation, puller.take("main")) == ("[Scheduled] 1", "main", None)
    turn.done()
    puller.take("main").done()
    assert puller.take("main", timeout=0.05) is None
    assert [job.name for job in puller.jobs()] == ["isolated", "other"]


def test_take_with_a_timeout_waits_for_a_slot_and_for_a_retry(puller, clock, eventually):
    puller.add("in 1 minute", ask="work", conversation="main", retries=1)
    assert puller.take("main") is None
    with ThreadPoolExecutor() as threads:
        for attempt in (1, 2):
            taking = threads.submit(puller.take, "main", timeout=60)
            eventually(lambda taking=taking: clock.advance(seconds=5) or taking.done())
            assert taking.result().attempt == attempt
            taking.result().fail("not yet")


def test_take_passes_over_a_run_whose_gate_is_shut(puller):
    gated = puller.add("now", ask="gated", only_if="false")
    puller.add("now", ask="open")
    assert puller.take().message == "[Scheduled] open"
    assert puller.runs(gated)[0].state == "skipped"


def test_turn_that_is_never_finished_times_out(puller, clock):
    job = puller.add("now", ask="work", timeout="10m")
    turn = puller.take()
    clock.advance(minutes=10)
    assert turn.cancelled
    assert puller.runs(job)[0].error == "It took longer than its time limit of 10 minutes."
    with pytest.raises(Refused, match="ended already"):
        turn.done("too late")


def test_turn_left_open_at_closing_is_offered_again(puller):
    puller.add("now", ask="work")
    first = puller.take()
    puller.close()
    with pytest.raises(Refused, match="ended already"):
        first.done("too late")
    second = puller.take()
    assert (second.id, second.attempt) == (first.id, 2)


def test_agent_answers_again_after_a_spell_of_taking(open_wakeful, clock):
    wake = open_wakeful(agent=plain_agent)
    assert wake.take() is None
    wake.close()
    with wake:
        job = wake.add("now", ask="hi")
        clock.settle()
    assert wake.runs(job)[0].state == "done"


def test_threads_that_take_at_once_share_the_turns(puller):
    def drain(_):
        return [turn.id for turn in iter(puller.take, None) if not turn.done()]

    ids = [puller.runs(puller.add("now", ask=f"job {number}"))[0].id for number in range(20)]
    with ThreadPoolExecutor() as threads:
        assert sorted(id for taken in threads.map(drain, range(4)) for id in taken) == ids


def test_engine_fault_reaches_a_program_that_is_waiting_to_take(puller, monkeypatch):
    assert puller.take() is None
    monkeypatch.setattr(puller.store.claiming, "owned", lambda node: 1 / 0)
    puller.add("every 1h", say="wakes the dispatcher")
    for call in (partial(puller.take, timeout=60), puller.take, puller.close):
        with pytest.raises(ZeroDivisionError):
            call()


def test_embedding_loads_nothing_heavy(start_program):
    child = start_program("""
        import sys
        Wakeful(STORE).jobs()
        print({"pydantic", "pydantic_ai", "apprise", "rich", "holidays"} & set(sys.modules))
    """)
    assert child.communicate() == ("set()\n", "")
