"""Which node starts which run, and when."""

import asyncio
import logging
import os
from types import SimpleNamespace

import pytest

from tests import speech
from wakeful import Settings
from wakeful.core.jobs import conversation_key
from wakeful.core.runs import Outcome
from wakeful.engine.node import RUN_LANE


def states(wake, job=None):
    return [run.state for run in reversed(wake.runs(job, limit=None))]


def answering(text):
    async def agent(turn):
        return text

    return agent


@pytest.fixture
def main(workdir):
    return conversation_key("main", str(workdir))


@pytest.fixture
def start_chat(start_node, main):
    """Opens the main conversation in a chat node, and returns the way to type in it."""

    def start(agent, **options):
        chat = start_node("chat", agent=agent, **options)
        chat.call(chat.node.open(main, SimpleNamespace(name="me", place="test", grants=set())))
        chat.type = lambda text: asyncio.run_coroutine_threadsafe(
            speech.say(chat.node, main, text), chat.node.loop
        )
        return chat

    return start


def test_log_shows_the_way_of_a_job_in_order(wake, clock, caplog):
    with caplog.at_level(logging.INFO, "wakeful"):
        wake.add("in 1 minute", ask="report")
        clock.advance(minutes=1)
    events = [record.event for record in caplog.records]
    assert events == ["scheduled", "fired", "delivering", "injected", "done"]


def test_long_run_executes_once_with_a_second_node_up(open_wakeful, clock, heard):
    async def agent(turn):
        heard.append(turn)
        await clock.sleep(400)

    with open_wakeful(agent=agent) as wake, open_wakeful(agent=agent):
        job = wake.add("in 1 minute", ask="work")
        for _ in range(5):
            clock.advance(seconds=100)
    assert [(run.state, run.attempt) for run in wake.runs(job)] == [("done", 1)]
    assert len(heard) == 1


def test_reminder_is_on_time_while_agents_fill_their_lane(open_wakeful, clock):
    with open_wakeful(agent=lambda turn: clock.sleep(600), concurrency=2) as wake:
        for number in range(3):
            wake.add("now", ask=f"slow {number}")
        reminder = wake.add("in 1 minute", say="stretch")
        clock.advance(minutes=1)
        assert states(wake) == ["running", "running", "queued", "done"]
        assert wake.runs(reminder)[0].finished == reminder.next
        clock.advance(minutes=19)
        assert states(wake) == ["done"] * 4


def test_commands_keep_to_their_own_lane(wake, clock, eventually):
    commands = [wake.add("now", run=f"sleep 6{number}") for number in range(RUN_LANE + 1)]
    asked = wake.add("now", ask="look")
    eventually(lambda: states(wake, asked) == ["done"])
    assert states(wake)[:-1] == ["running"] * RUN_LANE + ["queued"]
    wake.change("cancel", commands)
    clock.settle()
    assert states(wake)[:-1] == ["cancelled"] * (RUN_LANE + 1)


@pytest.mark.parametrize(("ending", "state"), [("timeout", "failed"), ("cancel", "cancelled")])
def test_whole_process_tree_ends(wake, clock, workdir, eventually, ending, state):
    os.mkfifo("alive")
    tree = "test -e ready && exit 0; sh -c 'sleep 300 3>alive & wait' & wait"
    job = wake.add("every 1h", run=tree, timeout="10m")
    clock.advance(hours=1, settle=False)
    with (workdir / "alive").open() as held_by_grandchild:
        (workdir / "ready").touch()
        if ending == "cancel":
            wake.cancel(job)
        else:
            clock.advance(minutes=10, settle=False)
        assert held_by_grandchild.read() == ""
    clock.advance(minutes=50)
    clock.advance(minutes=10)
    assert states(wake, job) == ([state] if ending == "cancel" else [state, "done"])


def test_long_turn_of_a_person_is_followed_by_one_scheduled_turn(
    start_chat, open_wakeful, clock, heard
):
    async def agent(turn):
        heard.append(turn.message.splitlines()[0])
        await clock.sleep(130 * 60 + 30 if turn.attended else 1)

    wake = open_wakeful()
    job = wake.add("every 1m", ask="poll", conversation="main")
    start_chat(agent).type("a long task")
    clock.advance(minutes=130, seconds=45)
    assert heard == ["a long task", "[Scheduled] poll"]
    assert states(wake, job) == ["done"] + ["skipped"] * 129


def test_person_goes_before_the_next_scheduled_turn(start_chat, open_wakeful, clock):
    seen = []

    async def agent(turn):
        seen.append(turn.message)
        await clock.sleep(10)
        seen.append("ended")

    wake, chat = open_wakeful(), start_chat(agent)
    for prompt in ("one", "two"):
        wake.add("at 20:00", ask=prompt, conversation="main")
    clock.advance(hours=12, seconds=2)
    typed = chat.type("hello")
    clock.advance(minutes=1)
    assert seen == ["[Scheduled] one", "ended", "hello", "ended", "[Scheduled] two", "ended"]
    assert (typed.result(30).state, states(wake)) == ("done", ["done", "done"])


def test_person_takes_no_place_in_a_full_lane(start_chat, open_wakeful, clock):
    chat = start_chat(lambda turn: "hi" if turn.attended else clock.sleep(600), concurrency=1)
    wake = open_wakeful()
    wake.add("now", ask="slow")
    clock.settle()
    assert (chat.type("hello").result(30).result, states(wake)) == ("hi", ["running"])


def test_person_can_stop_the_turn_under_way(start_chat, clock, main):
    chat = start_chat(lambda turn: clock.sleep(600))
    typed = chat.type("hello")
    clock.settle()
    assert chat.call(speech.session(chat.node, main).stop())
    assert (typed.result(30).state, typed.result().reason) == ("cancelled", "stopped by the person")


def test_conversations_run_side_by_side_but_one_turn_each(open_wakeful, clock):
    def agent(turn):
        return clock.sleep(10)

    with open_wakeful(agent=agent) as wake, open_wakeful(agent=agent):
        for number, name in enumerate("abab"):
            wake.add("now", ask=f"turn {number}", conversation=name)
        clock.settle()
        assert states(wake) == ["running", "running", "queued", "queued"]
        clock.advance(seconds=20)
        assert states(wake) == ["done"] * 4


def test_node_claims_only_what_it_can_do(open_wakeful, clock):
    with open_wakeful() as wake:
        wake.add("now", ask="needs an agent")
        wake.add("now", say="needs a label", label="gpu")
        wake.add("now", say="needs nothing")
        clock.settle()
        assert states(wake) == ["queued", "queued", "done"]
        with open_wakeful(agent=answering("ok")):
            clock.settle()
        assert states(wake) == ["done", "queued", "done"]
        with open_wakeful(settings=Settings(labels=("gpu",), store=wake.settings.store)):
            clock.settle()
        assert states(wake) == ["done"] * 3


def test_chat_leaves_to_a_serve_all_but_its_own(start_chat, open_wakeful, clock, main):
    chat = start_chat(answering("chat"))

    def answered(**options):
        job = wake.add("in 1 minute", ask="who?", **options)
        clock.advance(minutes=1)
        return wake.runs(job)[0].result

    with open_wakeful(agent=answering("serve")) as wake:
        assert answered() == "serve"
        assert answered(conversation="other") == "serve"
        assert answered(conversation="main") == "chat"
        chat.call(chat.node.close(main))
        assert answered(conversation="main") == "serve"
    assert answered() == "chat"


def test_node_for_one_turn_does_only_what_is_handed_to_it(start_node, open_wakeful, clock):
    once, wake = start_node("once"), open_wakeful()
    later, other = wake.add("in 1 minute", say="later"), wake.add("now", say="not its own")
    wake.run(later, node=once.node.id)
    clock.advance(minutes=5)
    assert (states(wake, later), states(wake, other)) == (["done"], ["queued"])


def test_run_handed_to_a_node_that_leaves_goes_to_any_other(start_node, wake, clock):
    once = start_node("once")
    job = wake.add("every day at 18:00", ask="needs an agent")
    wake.run(job, node=once.node.id)
    clock.settle()
    assert states(wake, job) == ["queued"]
    once.stop()
    clock.settle()
    assert states(wake, job) == ["done"]


def test_writes_of_an_older_attempt_are_refused(open_wakeful, clock, heard):
    async def agent(turn):
        heard.append(turn)
        await clock.sleep(60)
        return f"attempt {turn.attempt}"

    with open_wakeful(agent=agent) as wake:
        job = wake.add("now", ask="work")
        clock.settle()
    with wake:
        clock.settle()
        stale, store = heard[0].work.run, wake.store
        with wake.batch():
            late = Outcome(state="done", result="stale")
            assert store.finishing.finish([(stale, late)], clock.now()) == []
            assert not store.conversations.save_turn(stale, "work", "stale", "[]", clock.now())
        clock.advance(minutes=1)
    assert [(run.state, run.result) for run in wake.runs(job)] == [("done", "attempt 2")]


def test_node_taken_for_dead_drops_its_work_and_joins_again(open_wakeful, clock, heard):
    async def agent(turn):
        heard.append(turn)
        await clock.sleep(60)

    with open_wakeful(agent=agent) as wake:
        job = wake.add("now", ask="work")
        clock.settle()
        with wake.batch():
            wake.store.recovery.retire(wake.node.id, "taken for dead", clock.now())
        clock.advance(seconds=5)
        assert [turn.cancelled for turn in heard] == [True, False]
        clock.advance(minutes=1)
    assert [(run.state, run.attempt) for run in wake.runs(job)] == [("done", 2)]


def test_stopping_gives_quick_work_time_to_finish(open_wakeful, clock):
    with open_wakeful(agent=lambda turn: asyncio.sleep(0.1, "finished")) as wake:
        job = wake.add("now", ask="work")
        clock.advance(seconds=0, settle=False)
    assert wake.runs(job)[0].result == "finished"
    assert wake.store.nodes.all() == {}


def test_stopping_is_never_counted_as_a_crash(open_wakeful, clock):
    wake = open_wakeful(agent=lambda turn: clock.sleep(60))
    job = wake.add("now", ask="work")
    for _ in range(5):
        with wake:
            clock.settle()
    assert [(run.state, run.attempt, run.crashes) for run in wake.runs(job)] == [("queued", 5, 0)]


@pytest.mark.parametrize("part", ["firing.fire_due", "claiming.claim", "finishing.follow"])
def test_engine_fault_ends_the_node_loudly(open_wakeful, monkeypatch, caplog, part):
    wake = open_wakeful(clock=None)
    wake.add("every 1s" if part.startswith("firing") else "now", say="hi")
    subject, method = part.split(".")
    monkeypatch.setattr(getattr(wake.store, subject), method, lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        asyncio.run(wake.serve())
    assert [record.levelname for record in caplog.records] == ["CRITICAL"]
    assert "an internal error (ZeroDivisionError" in wake.inbox()[0].text
    assert wake.store.nodes.alive() == {}
