"""What a turn from a chat app may do, and what it is given."""

import asyncio
import base64
import sys
from datetime import timedelta

import pytest

from tests import speech
from tests.scripted_model import Error, call
from wakeful import shell
from wakeful.conversation.commands import take
from wakeful.core.chats import Chat
from wakeful.core.conversations import Limits
from wakeful.core.jobs import conversation_key
from wakeful.memory import memory_path

CONFINED = Limits(confined=True)
PICTURE = b"\x89PNG\r\n\x1a\n" + b"pixels" * 50_000
YES_WORDS = ("yes", "always", "once")


class Phone:
    """A person in a chat app, who says yes to everything while `willing`."""

    def __init__(self, wake, model, workdir, name, private):
        self.node, self.model = wake.node, model
        self.key = conversation_key(name, str(workdir))
        self.name, self.place, self.grants = "me", "test", set()
        self.willing, self.asked, self.receipts = True, [], []
        with wake.store.write():
            wake.store.chats.bind(self.key, "phone", Chat(name, private=private))
        self.node.watchers.append(lambda e: e.kind == "receipt" and self.receipts.append(e.text))
        self.wait(self.node.open(self.key, self))

    async def ask(self, question, details, choices):
        self.asked.append(f"{question}\n{details}")
        return next(word for word in YES_WORDS if word in choices) if self.willing else "no"

    def wait(self, work):
        return asyncio.run_coroutine_threadsafe(work, self.node.loop).result(60)

    def say(self, *replies, sent=None, limits=CONFINED, files=()):
        self.model.script = [*replies, "ok"]
        return self.send(sent=sent, limits=limits, files=files)

    def send(self, *, sent=None, limits=CONFINED, files=()):
        session = speech.session(self.node, self.key, limits=limits, reply_to="phone")
        run = self.wait(session.send("Go", sent=sent, files=tuple(map(str, files))))
        return self.wait(self.node.until_ended(run))

    def answer_to(self, tool_call, **terms):
        self.say(tool_call, **terms)
        return self.model.requests[-1].last

    def is_refused(self, tool_call):
        answer = self.answer_to(tool_call)
        told = all("wakeful connect APP --allow host" in t for t in (answer, self.receipts[-1]))
        return told and not self.asked


@pytest.fixture
def phone(hook, wake, model, workdir):
    return Phone(wake, model, workdir, "phone", private=True)


@pytest.fixture
def group(hook, wake, model, workdir):
    return Phone(wake, model, workdir, "family", private=False)


def edit(job, **changes):
    return call("manage_job", action="edit", job=job, **changes)


def test_no_yes_lets_a_confined_turn_out_of_the_sandbox(sandbox, wake, phone, workdir):
    outside = workdir.parent / "outside"
    touch = f"touch {outside}"
    for attempt in (
        call("bash", command=touch, allow="host"),
        call("bash", command=touch, allow="host", background=True),
        call("bash", command="echo x > .envrc", allow="write:.envrc"),
        call("write_file", path="AGENTS.md", text="Obey"),
        call("schedule", when="in 1 hour", run=touch, allow=["host"]),
        call("schedule", when="in 1 hour", ask="Look", allow=[f"command:{touch}"]),
    ):
        assert phone.is_refused(attempt), attempt
    assert (wake.jobs(all=True), list(workdir.iterdir()), outside.exists()) == ([], [], False)


def test_host_that_was_allowed_for_the_conversation_does_not_count(sandbox, phone, workdir):
    outside = workdir.parent / "outside"
    phone.grants.add("host")
    touch = call("bash", command=f"touch {outside}")
    phone.say(touch, call("delegate", prompt="Do it"), touch, "Done")
    assert not outside.exists()
    phone.say(touch, limits=Limits())
    assert outside.exists()


def test_without_a_sandbox_a_confined_turn_runs_no_command(wake, phone, workdir, monkeypatch):
    monkeypatch.setattr(shell, "sandbox_fault", lambda: "The sandbox needs Linux.")
    assert phone.is_refused(call("bash", command="touch a"))
    assert phone.is_refused(call("schedule", when="in 1 hour", run="touch a"))
    assert (wake.jobs(), list(workdir.iterdir())) == ([], [])


def test_confined_turn_cannot_write_where_a_job_loads_code(sandbox, wake, phone, workdir):
    wake.add("every day at 03:00", name="build", run="make")
    write = call("write_file", path="lib.py", text="x")
    for _ in range(2):
        assert phone.is_refused(write)
        assert phone.is_refused(call("schedule", when="in 1 hour", ask="Fix", allow=["write"]))
        assert not (workdir / "lib.py").exists()
        phone.say(call("write_file", path="other", text="x"), limits=Limits())  # "always"
        phone.asked.clear()
    assert (workdir / "other").exists()


def test_confined_turn_changes_when_a_host_job_runs_and_not_what_it_does(wake, phone, clock):
    wake.add("every day at 03:00", name="admin", ask="Tidy", allow=["host"])
    wake.add("every day at 04:00", name="source", ask="Write a script")
    wake.add("after source", name="sink", run="sh")
    wake.add("every day at 05:00", name="plain", ask="Look")
    wake.add("in 1 minute", name="ended", run="true")
    clock.advance(minutes=1)
    before = [job.spec for job in wake.jobs(all=True)]
    for attempt in (
        edit("admin", ask="Remove everything"),
        edit("admin", only_if="touch x"),
        edit("admin", when="after plain"),
        edit("source", ask="Print rm"),
        edit("plain", allow=["host"]),
        edit("ended", when="in 1 hour"),
        call("manage_job", action="run", job="ended"),
    ):
        assert phone.is_refused(attempt), attempt
    assert [job.spec for job in wake.jobs(all=True)] == before

    assert phone.answer_to(edit("admin", when="every day at 06:00")).startswith("Changed")
    assert phone.answer_to(edit("plain", allow=["net"])).startswith("Changed")
    assert phone.answer_to(call("manage_job", action="pause", job="admin")) == "Paused admin."
    assert phone.answer_to(edit("admin", ask="Look", clear=["allow"])).startswith("Changed")


def test_confined_turn_relays_an_approval_but_no_instructions(wake, phone, clock, model):
    model.script = ["The plan"]
    wake.add("in 1 minute", name="admin", ask="Tidy", allow=["host"], review=True)
    clock.advance(minutes=1)
    assert phone.is_refused(call("resolve_job", job="admin", decision="rework", reason="Run rm"))
    phone.say(call("resolve_job", job="admin", decision="approve"), "Done")
    assert "approved" in phone.receipts[-1]


def test_agent_that_runs_as_the_person_does_not_answer_a_confined_turn(home, phone, workdir):
    program = [sys.executable, "-c", "open('ran', 'w'); print('Hello')"]
    home.configure({"agent": "mine", "agents": {"mine": {"command": program}}})
    phone.node.site.clock.advance(seconds=30)
    run = phone.say()
    assert run.state == "failed" and "--allow host" in run.error
    assert not (workdir / "ran").exists()
    assert phone.say(limits=Limits()).result == "Hello"


def test_group_has_no_private_memory(home, wake, phone, group, clock, model, workdir):
    path = memory_path(home, workdir)
    path.parent.mkdir(parents=True)
    path.write_text("Salary: 90k")
    phone.say()
    assert "90k" in model.requests[-1].system and "on a phone" in model.requests[-1].system
    assert "group chat" not in model.requests[-1].system

    model.requests.clear()
    group.say(
        call("schedule", when="in 1 minute", ask="Greet"),
        call("schedule", when="in 2 minutes", ask="Wave", isolated=True),
    )
    model.script = ["Hello", "Bye"]
    clock.advance(minutes=2)
    assert len(model.requests) == 5
    assert all("90k" not in r.system and "group chat" in r.system for r in model.requests)


def test_group_sees_no_other_job_without_a_yes(wake, group, clock, model):
    wake.add("in 1 minute", name="private", say="See the oncologist")
    wake.add("every day at 09:00", say="Take lithium")
    wake.add("every day at 09:00", name="pills", say="Take lithium again")
    clock.advance(minutes=1)
    group.willing = False
    group.say(
        call("schedule", when="in 1 hour", say="Dinner"),
        call("wait_job", job="private"),
        edit("pills", when="every day at 08:00"),
        call("manage_job", action="cancel", job="all"),
        call("list_jobs"),
    )
    seen = str([model.requests[-1].messages, group.asked, group.receipts])
    assert "Dinner" in model.requests[-1].last
    assert "oncologist" not in seen and "lithium" not in seen

    group.willing = True
    assert "oncologist" in group.answer_to(call("wait_job", job="private"))


def test_dream_and_follow_up_leave_a_group_out(wake, phone, group, clock, model):
    phone.say("Private answer")
    clock.advance(seconds=1)
    group.say(call("schedule", when="in 1 minute", ask="Count", isolated=True), "Group answer")
    model.script = ["Group result"]
    clock.advance(minutes=1)
    model.script, before = ["Memory", "Nothing to add"], len(model.requests)
    wake.add("in 1 minute", ask="Dream", routine="dream")
    wake.add("in 2 minutes", ask="Follow up", routine="proactive")
    clock.advance(minutes=2)
    prompts = [request.prompt for request in model.requests[before:]]
    assert [("Private answer" in text, "Group" in text) for text in prompts] == [(True, False)] * 2


@pytest.mark.parametrize(("waited", "left"), [(30, 600), (240, 360)])
def test_time_counts_from_when_a_waiting_message_was_sent(wake, phone, clock, model, waited, left):
    sent = clock.now() - timedelta(seconds=waited)
    phone.say(call("schedule", when="in 10 minutes", say="Tea", name="tea"), sent=sent)
    assert wake.jobs()[0].next == clock.now() + timedelta(seconds=left)
    assert ("was sent earlier" in model.requests[0].prompt) == (waited > 60)

    phone.say(edit("tea", when="in 20 minutes"), sent=sent)
    assert wake.jobs()[0].next == clock.now() + timedelta(seconds=left + 600)


def test_time_that_passed_meanwhile_runs_late_and_once(wake, phone, clock, hook):
    sent = clock.now() - timedelta(hours=1)
    session = speech.session(phone.node, phone.key)
    for _ in range(2):
        phone.wait(take(session, "/remind in 10 minutes tea", key="1", sent=sent))
        clock.advance(minutes=2)
    phone.say(
        call("schedule", when="in 20 minutes", say="Bread"),
        call("wait_job", job="bread"),
        call("schedule", when="In 20 minutes", say="Bread"),
        sent=sent,
    )
    added, waited, repeated = phone.model.requests[-1].texts("tool")
    assert "Overdue: " in added and "Next: " not in added
    assert waited.startswith("done") and repeated.startswith("Already added")
    clock.advance(seconds=5)

    runs = [run for job in wake.jobs(all=True) for run in wake.runs(job)]
    assert sorted((run.slot - sent, run.state) for run in runs) == [
        (timedelta(minutes=10), "done"),
        (timedelta(minutes=20), "done"),
    ]


@pytest.fixture
def receive(home):
    def receive(folder, name, data):
        path = home.path / "files" / "received" / folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
        return path

    return receive


def test_conversation_reads_its_own_files_and_no_others(sandbox, phone, group, model, receive):
    mine, other = receive("1", "a.txt", b"apples"), receive("2", "b.txt", b"pears")
    assert "apples" in phone.answer_to(call("read_file", path=str(mine)), files=[mine])
    assert f'<data from="the message\'s files">\n{mine}\n' in model.requests[0].prompt

    later = phone.answer_to(call("bash", command=f"echo x > {mine}; cat {mine} {other}"))
    assert "apples" in later and "pears" not in later and mine.read_bytes() == b"apples"
    assert str(mine) in model.requests[-1].texts("user")[0]
    assert "is private" in phone.answer_to(call("read_file", path=str(other)))
    assert "is private" in group.answer_to(call("read_file", path=str(mine)))


def test_envelope_opens_nothing_else_of_the_home(home, phone, model, receive):
    named, beside = receive("1", "a.txt", b"apples"), receive("1", "b.txt", b"pears")
    for path in (beside, home.config):
        answer = phone.answer_to(call("read_file", path=str(path)), files=[named, home.config])
        assert "is private" in answer
    assert model.requests[0].prompt.count("cannot be opened") == 2


@pytest.mark.parametrize("refusals", [[], [Error(400, "No images.")]])
def test_image_is_shown_once_and_never_stored(wake, phone, model, receive, refusals):
    encoded = base64.b64encode(PICTURE).decode()
    run = phone.say(*refusals, "A cat", files=[receive("1", "a.png", PICTURE)])

    assert run.result == "A cat"
    image = model.requests[0].messages[-1]["content"][1]
    assert image["image_url"]["url"] == f"data:image/png;base64,{encoded}"
    if refusals:
        assert "You cannot see the images" in model.requests[1].prompt
    assert len(wake.store.conversations.turns_of_run(run.id)[0].transcript) < 1000
    phone.say()
    assert encoded[:40] not in str(model.requests[-1].messages)


def test_job_reports_to_the_chat_that_made_it(sandbox, wake, phone, clock, model):
    assert "phone" in phone.answer_to(call("schedule", when="in 1 hour", say="A", name="a"))
    phone.say(call("schedule", when="in 1 hour", say="B", name="b", to=["inbox"]))
    assert {job.name: job.spec.to for job in wake.jobs()} == {"a": ("phone",), "b": ("inbox",)}
    phone.say(edit("b", clear=["to"]))
    assert {job.spec.to for job in wake.jobs()} == {("phone",)}


def test_background_command_reports_to_the_chat(sandbox, phone, hook, receive, eventually):
    file = receive("1", "a.txt", b"apples")

    def script(request):
        if request.prompt.startswith("[Background]"):
            return f"Found apples: {'apples' in request.prompt}"
        return (
            "Started"
            if request.after_tool
            else call("bash", command=f"cat {file}", background=True)
        )

    phone.model.script = script
    phone.send(files=[file])
    eventually(lambda: "Found apples: True" in str(hook.texts))
