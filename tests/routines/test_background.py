"""Most commands here run with `host`, so that those tests need no sandbox."""

import subprocess
import sys
import threading

import pytest

from tests.tools.callers import sandboxed, say
from wakeful.config.settings import Settings
from wakeful.core.facts import fact
from wakeful.core.runs import Outcome
from wakeful.engine.budget import OverBudget
from wakeful.errors import Refused
from wakeful.tools import Caller, scheduling_tools, start_background

UNTIL_TOLD = "echo begun; until [ -e go ]; do sleep 0.01; done"


@pytest.fixture
def open_chat(open_wakeful, heard):
    """Its agent runs each message in the background, and waits for one that ends in "# wait"."""

    def open_one(grants=("host",), report=lambda turn: "It has ended."):
        async def agent(turn):
            if not turn.attended:
                heard.append(turn)
                with pytest.raises(Refused, match="Only a turn that a person started"):
                    await start_background(wake.site, turn, "echo again", turn.grants)
                return report(turn)
            id = (await start_background(wake.site, turn, turn.message, grants)).data["job"]["id"]
            if turn.message.endswith("# wait"):
                tools = {t.__name__: t for t in scheduling_tools(wake.site, Caller.of_turn(turn))}
                return await tools["wait_job"](id)
            return id

        settings = Settings(to=("phone",), channels={"phone": "json://127.0.0.1:9"})
        wake = open_wakeful(agent=agent, concurrency=1, settings=settings)
        return wake

    return open_one


def begin(wake, workdir):
    """Starts a command that keeps going, and returns its job's id once it has printed."""
    printed = threading.Event()
    wake.node.watchers.append(lambda event: event.kind == "output" and printed.set())
    id = say(wake, workdir, UNTIL_TOLD).result
    assert printed.wait(20)
    return id


def deliveries(wake):
    return wake.store.db.value("SELECT count(*) FROM deliveries")


@pytest.mark.parametrize("status", [0, 3])
def test_ending_reaches_the_same_conversation_once(open_chat, workdir, clock, heard, status):
    with open_chat() as wake:
        command = f"{UNTIL_TOLD}; seq 5000; exit {status}"
        id = say(wake, workdir, command, conversation="work").result
        assert not heard
        (workdir / "go").touch()
        clock.advance(hours=2)

    (turn,) = heard
    assert turn.message.startswith(f"[Background] {id}: ")
    assert f'exit status {status}.\n\n<data from="the end of its output">' in turn.message
    assert turn.message.endswith("4999\n5000\n</data>")
    assert len(turn.message) < 4500
    assert (turn.conversation, turn.grants, turn.work.person) == ("work", ("write",), None)
    assert [(m.kind, m.text, m.conversation) for m in wake.inbox()] == [
        ("result", "It has ended.", f"work@{workdir}")
    ]
    assert (wake.job(id).state, deliveries(wake)) == ("done", 0)


def test_result_that_wait_job_returned_starts_no_turn(open_chat, workdir, clock, heard):
    with open_chat() as wake:
        assert "\nhello\n" in say(wake, workdir, "echo hello # wait").result
        clock.settle()
    assert (heard, wake.inbox(), wake.jobs()) == ([], [], [])


def test_cancelled_command_starts_no_turn(open_chat, workdir, clock, heard):
    with open_chat() as wake:
        wake.cancel(begin(wake, workdir))
        clock.settle()
    assert (heard, wake.inbox()) == ([], [])


def test_timeout_is_reported_with_the_output_so_far(open_chat, workdir, clock, heard):
    with open_chat() as wake:
        begin(wake, workdir)
        clock.advance(hours=1, settle=False)
        clock.settle()
    (turn,) = heard
    assert "took longer than its time limit" in turn.message
    assert turn.message.endswith("\nbegun\n</data>")
    assert [message.kind for message in wake.inbox()] == ["result"]


CRASH = """
import asyncio, os, sys
from wakeful.conversation.session import Session
from wakeful.core.conversations import Envelope
from wakeful import Wakeful
from wakeful.tools import start_background

async def agent(turn):
    await start_background(wake.site, turn, sys.argv[1], ("host",))

async def main():
    async with wake.running() as node:
        node.watchers.append(lambda event: event.kind == "output" and os._exit(9))
        session = Session(node, f"main@{os.getcwd()}", Envelope(sender="me", door="test"))
        await session.open()
        await session.send("go")
        await asyncio.Event().wait()

wake = Wakeful(agent=agent)
asyncio.run(main())
"""


def test_crash_is_reported_once_and_the_command_not_repeated(open_chat, workdir, clock, heard):
    command = f"echo once >> starts; {UNTIL_TOLD}"
    assert subprocess.run([sys.executable, "-c", CRASH, command], timeout=30).returncode == 9
    for _ in range(2):
        with open_chat() as wake:
            clock.settle()
    (turn,) = heard
    assert "It was interrupted: wakeful stopped unexpectedly" in turn.message
    assert ((workdir / "starts").read_text(), deliveries(wake)) == ("once\n", 0)


def test_report_that_fails_leaves_the_result_in_the_inbox(open_chat, workdir, clock):
    with open_chat(report=lambda turn: turn.give_up("the model is down")) as wake:
        say(wake, workdir, "echo hello")
        clock.settle()
    (alert,) = wake.inbox()
    assert alert.kind == "alert"
    assert "the model is down" in alert.text
    assert "\nhello\n" in alert.text


@sandboxed
@pytest.mark.parametrize(("grants", "written"), [((), False), (("write",), True)])
def test_command_has_only_the_turns_grants(open_chat, workdir, clock, heard, grants, written):
    with open_chat(grants) as wake:
        say(wake, workdir, "touch made")
        clock.settle()
    assert ((workdir / "made").exists(), heard[0].grants) == (written, grants)
    assert [message.kind for message in wake.inbox()] == ["result"]


def test_report_that_the_budget_stops_says_so(open_chat, workdir, clock):
    def report(turn):
        raise OverBudget(Outcome(state="skipped", reason=fact("over_budget", limit="$1")))

    with open_chat(report=report) as wake:
        say(wake, workdir, "echo built")
        clock.settle()
    (alert,) = wake.inbox()
    assert "could not report on echo-built: over the day's budget" in alert.text
