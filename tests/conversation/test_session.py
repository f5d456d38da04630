import asyncio
from datetime import timedelta

import pytest

from tests import speech
from tests.scripted_model import Reply
from wakeful import Refused
from wakeful.conversation import commands
from wakeful.conversation.session import MAX_MESSAGE_CHARS, MAX_WAITING
from wakeful.conversation.sessions import Sessions
from wakeful.conversation.story import read_story
from wakeful.core.conversations import Envelope, Limits


@pytest.fixture
def main(workdir):
    return f"main@{workdir}"


@pytest.fixture
def open_session(start_node, main):
    """Gives a session on a node of its own. `.do` runs a coroutine there."""

    def open(agent=None, **terms):
        running = start_node("serve", agent=agent)
        session = speech.session(running.node, main, **terms)
        session.do, session.close = running.call, running.stop
        session.do(session.open())
        return session

    return open


@pytest.fixture
def hang(clock):
    async def agent(turn):
        await clock.sleep(10**6)

    return agent


def test_message_with_the_same_key_is_answered_once(open_session, clock):
    heard = []
    session = open_session(lambda turn: heard.append(turn.message) or "ok")
    first = session.do(session.send("hello", key="7"))
    clock.settle()
    again = session.do(session.send("hello", key="7"))
    session.do(session.send("hello", key="8"))
    clock.settle()
    assert (again.id, again.state, heard) == (first.id, "done", ["hello", "hello"])


@pytest.mark.parametrize(("lasting", "answered"), [(True, ["two", "three"]), (False, [])])
def test_only_lasting_messages_wait_for_their_door_to_open_again(
    open_session, start_node, hang, clock, lasting, answered
):
    session = open_session(hang, lasting=lasting)
    for text in ("one", "two", "three"):
        session.do(session.send(text))
    clock.settle()
    session.close()

    heard = []
    later = start_node("serve", agent=lambda turn: heard.append(turn.message))
    clock.advance(days=14)
    assert heard == []
    later.call(Sessions(later.node, session.envelope).resume())
    clock.settle()
    assert heard == answered


def test_message_at_a_closed_door_holds_up_nothing(open_session, open_wakeful, hang, clock):
    session = open_session(hang, lasting=True)
    for text in ("one", "two"):
        session.do(session.send(text))
    clock.settle()
    session.close()

    with open_wakeful(agent=lambda turn: "ok") as wake:
        job = wake.add("in 1 minute", ask="Report", conversation="main")
        clock.advance(minutes=2)
        assert wake.last_run(job).state == "done"


def test_turn_is_held_to_its_timeout(open_session, hang, clock):
    session = open_session(hang, limits=Limits(timeout=60))
    run = session.do(session.send("hello"))
    clock.advance(seconds=61)
    assert (
        session.do(session.node.until_ended(run)).error
        == "It took longer than its time limit of 1 minute."
    )


@pytest.mark.parametrize(("held", "state"), [(True, "failed"), (False, "done")])
def test_turn_is_held_to_the_days_budget_if_its_limits_say_so(
    open_session, model, home, main, held, state
):
    home.configure({"daily_tokens": 1000})
    model.script = [Reply("One.", usage=(900, 200)), "Two."]
    node = (session := open_session()).node
    limits = Limits(daily_budget=held)
    runs = [session.do(speech.say(node, main, text, limits=limits)) for text in ("a", "b")]
    assert [run.state for run in runs] == ["done", state]


def test_messages_past_the_limits_are_refused(open_session, hang):
    session = open_session(hang)
    for text, cause in (("x" * (MAX_MESSAGE_CHARS + 1), "200,000"), (" \n", "Write a message")):
        with pytest.raises(Refused, match=cause):
            session.do(session.send(text))
    for number in range(MAX_WAITING):
        session.do(session.send(str(number)))
    with pytest.raises(Refused, match="100 messages are waiting"):
        session.do(session.send("one more"))


def test_question_is_answered_once_and_only_at_its_door(open_session, main, eventually):
    session = open_session(lambda turn: "ok")
    asking = asyncio.run_coroutine_threadsafe(
        session.ask("May it?", "details", ["no", "once"]), session.node.loop
    )
    (question,) = eventually(lambda: read_story(session.site, main, "test").questions)
    elsewhere = type(session)(session.node, main, Envelope(sender="me", door="other"))
    with pytest.raises(Refused, match="no longer open"):
        session.do(elsewhere.answer(question.id, "once"))
    session.do(session.answer(question.id, "once"))
    with pytest.raises(Refused, match="no longer open"):
        session.do(session.answer(question.id, "no"))
    assert asking.result(30) == "once"


@pytest.mark.parametrize(
    ("line", "text", "wait"),
    [
        ("in 20 minutes take the bread out", "take the bread out", 20),
        ("me in 1 hour 30 minutes to take 2 pills", "take 2 pills", 90),
        ("10分钟后喝水", "喝水", 10),
        ("10分钟后，提醒我喝水", "喝水", 10),
    ],
)
def test_remind_finds_where_the_time_ends(open_session, open_wakeful, clock, line, text, wait):
    session = open_session()
    session.do(commands.take(session, f"/remind {line}"))
    (job,) = open_wakeful().jobs()
    assert (job.spec.say, job.next - clock.now()) == (text, timedelta(minutes=wait))


@pytest.mark.parametrize("line", ["", "call the bank", "in 5 minutes"])
def test_remind_without_a_time_or_a_text_is_refused(open_session, line):
    session = open_session()
    with pytest.raises(Refused, match="Say when, then what"):
        session.do(commands.take(session, f"/remind {line}"))


@pytest.mark.parametrize("line", ["tomorrow at 3 call Li", "明天3点开会", "八月十五 买月饼"])
def test_remind_does_not_shorten_an_ambiguous_time(open_session, open_wakeful, line):
    session = open_session()
    with pytest.raises(Refused, match="could mean"):
        session.do(commands.take(session, f"/remind {line}"))
    session.do(commands.take(session, "/remind 明天9点 小年快乐"))
    assert [job.spec.say for job in open_wakeful().jobs()] == ["小年快乐"]


def test_approve_shows_the_plan_and_needs_its_version(open_session, open_wakeful, clock):
    session, wake = open_session(), open_wakeful()
    job = wake.add("now", say="Hello", review=True, name="greet")
    clock.settle()
    for words in (["approve"], ["approve", "greet"]):
        assert "Its folder is" in session.do(commands.perform(session, words))
    with pytest.raises(Refused, match="Version 2 is not under review"):
        session.do(commands.perform(session, ["approve", "greet", "--version", "2"]))
    assert wake.last_run(job).state == "review"

    session.do(commands.perform(session, ["approve", "greet", "--version", "1"]))
    review, *_ = wake.store.reviews.of_run(wake.last_run(job).id)
    assert (review.decision, review.by, review.where) == ("approved", "me", "test")
