"""What every door does alike."""

import threading

import pytest

from tests.scripted_model import call
from wakeful.clock import Clock

pytestmark = pytest.mark.database("sqlite")


@pytest.fixture
def clock():
    """A terminal is another process, which cannot share a virtual clock."""
    return Clock()


def test_turn_asks_before_a_grant_and_leaves_a_receipt(door, model, open_wakeful):
    tidy = call("schedule", when="every day at 18:00", ask="Tidy", allow=["write"], name="tidy")
    model.script = [tidy, "All set."]
    door.say("Tidy up each evening")
    door.see("It may change files in its workdir (write).")
    door.answer("yes")
    door.see("Added tidy: at 18:00 every day")
    door.see("All set.")

    wake = open_wakeful()
    assert wake.job("tidy").spec.allow == ("write",)
    (run,) = wake.store.envelopes.latest(wake.job("tidy").spec.origin, 10)
    assert wake.store.envelopes.of(run).door == door.name
    (receipt,) = wake.store.receipts.latest(run.conversation, 10)
    assert (receipt.run, receipt.text.startswith("Added tidy")) == (run.id, True)


def test_new_waits_behind_earlier_messages_and_stop_ends_the_turn(door, model, eventually):
    released = threading.Event()
    replies = iter(["Too late.", "Second answer.", "Third answer."])

    def script(request):
        reply = next(replies)
        if reply == "Too late.":
            released.wait(30)
        return reply

    model.script = script
    door.say("first")
    eventually(lambda: model.requests)
    door.say("never mind")
    door.say("/stop")
    door.see("will not be answered: 1")
    door.see("Stopped.")
    released.set()
    door.say("second")
    door.say("/new")
    door.say("third")
    door.see("Third answer.")
    assert [len(request.texts("user")) for request in model.requests] == [1, 2, 1]


def test_commands_need_no_model(door, model, open_wakeful, workdir):
    door.say("/remind tomorrow at 9am to call the bank")
    door.see("Added call-the-bank")
    door.say("/pause call-the-bank")
    door.say("/jobs")
    door.see("paused")
    door.say("/pasue call-the-bank")
    door.see("There is no command /pasue.")

    job = open_wakeful().job("call-the-bank")
    assert (job.state, job.spec.say) == ("paused", "call the bank")
    assert job.spec.origin == f"main@{workdir}"
    assert model.requests == []


def test_memory_is_changed_with_no_model(door, model):
    door.say("/memory add --project Releases go out on Thursdays")
    door.see("Remembered about the project project: Releases go out on Thursdays")
    door.say("/memory forget releases")
    door.see("Forgot: Releases go out on Thursdays")
    assert model.requests == []
