"""The heartbeat, the dream and proactive messages, with the built-in agent."""

import asyncio
from collections import Counter
from dataclasses import dataclass, field

import pytest

from tests import speech
from tests.scripted_model import call
from wakeful import NotFound, Refused
from wakeful.core.jobs import conversation_key
from wakeful.memory import memory_path


@dataclass
class Person:
    name: str = "owner"
    place: str = "test"
    grants: set = field(default_factory=set)


def speak(wake, workdir, text, conversation="main"):
    async def send():
        key = conversation_key(conversation, str(workdir))
        await wake.node.open(key, Person())
        await speech.say(wake.node, key, text)

    asyncio.run_coroutine_threadsafe(send(), wake.node.loop).result()


def kind_of(request):
    marks = {"heartbeat": "HEARTBEAT.md", "dream": "long-term memory", "proactive": "gone quiet"}
    return next((kind for kind, mark in marks.items() if mark in request.prompt[:200]), "chat")


def always_notifies(text):
    return lambda request: "ok" if request.after_tool else call("notify", text=text(request))


@pytest.fixture
def model(model):
    model.script = lambda request: "ok"
    return model


@pytest.fixture
def wake(model, open_wakeful):
    with open_wakeful() as serving:
        yield serving


def test_turning_the_heartbeat_on_writes_a_template_that_calls_no_model(
    wake, model, clock, workdir
):
    job = wake.turn_on("heartbeat")
    assert (job.name, job.description, job.spec.allow) == ("heartbeat", "every 6 hours", ())
    clock.advance(hours=6)
    (workdir / "HEARTBEAT.md").unlink()
    clock.advance(hours=6)
    assert [(run.state, run.reason.split()[0]) for run in wake.runs(job)] == [
        ("skipped", "there"),
        ("skipped", "HEARTBEAT.md"),
    ]
    assert model.requests == []


@pytest.mark.parametrize(
    ("text", "beats"),
    [
        ("#标题\n\n## Two\nThree\n=====\n- [ ]\n* \n---\n<!-- - a\n- b -->\n<!-- never closed", 0),
        ("# Checks\n- [ ] is the disk full?", 1),
        # https://docs.openclaw.ai/gateway/heartbeat counts the edges of a fence as empty too.
        ("---\ntitle: A\nread_when:\n  - Always\n---\n# B\n```markdown\n# Add tasks\n```", 0),
        ("---\ntitle: A\n---\n- check the disk\n---", 1),
        ("---\n- check the disk\n---", 1),
        ("```\ncheck the disk\n```", 1),
        ("#123 needs a review", 1),
        ("<!-- a --> look at the logs <!-- b -->", 1),
    ],
)
def test_only_a_task_wakes_the_model(wake, model, clock, workdir, text, beats):
    (workdir / "HEARTBEAT.md").write_text(text)
    wake.turn_on("heartbeat", "1h")
    clock.advance(hours=1)
    assert len(model.requests) == beats


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_checklist_as_notepad_saves_it_is_read_afresh(wake, model, clock, workdir, encoding):
    wake.turn_on("heartbeat", "every hour")
    for task in ("检查磁盘", "看看日志"):
        (workdir / "HEARTBEAT.md").write_bytes(f"# 清单\r\n- {task}\r\n".encode(encoding))
        clock.advance(hours=1)
        assert f"\n\n# 清单\n- {task}" in model.requests[-1].prompt


@pytest.mark.parametrize("fault", ["64 KB", "leads out", "is hidden"])
def test_checklist_that_is_too_big_or_a_link_outside_is_refused(wake, model, clock, workdir, fault):
    if fault == "64 KB":
        (workdir / "HEARTBEAT.md").write_text("- check\n" * 9000)
    elif fault == "is hidden":
        (workdir / ".env").write_text("KEY=1")
        (workdir / "HEARTBEAT.md").symlink_to(".env")
    else:
        (workdir.parent / "private").write_text("my diary")
        (workdir / "HEARTBEAT.md").symlink_to(workdir.parent / "private")
    wake.turn_on("heartbeat")
    clock.advance(hours=6)
    assert fault in wake.inbox()[0].text
    assert model.requests == []


@pytest.mark.parametrize(
    ("to", "conversation", "sent"), [(None, "main", 1), ("main", "main", 0), ("last", "ops", 1)]
)
def test_heartbeat_notice_goes_where_it_is_told(
    hook, wake, model, clock, workdir, to, conversation, sent
):
    speak(wake, workdir, "hello", "ops")
    (workdir / "HEARTBEAT.md").write_text("- disk")
    model.script = always_notifies(lambda request: "The disk is full")
    wake.turn_on("heartbeat", to=to)
    clock.advance(hours=12)
    (notice,) = wake.inbox()
    assert notice.conversation == conversation_key(conversation, str(workdir))
    assert hook.texts == ["The disk is full"] * sent
    assert "The disk is full" in "".join(model.requests[-2].texts())
    assert wake.store.conversations.turns(conversation_key("main", str(workdir)), limit=9) == []


def test_turning_on_again_keeps_the_cadence_and_each_folder_has_its_own(wake, clock, tmp_path):
    first = wake.turn_on("heartbeat")
    clock.advance(hours=1)
    again = wake.turn_on("heartbeat", "6h", max_tokens=5000)
    assert (again.id, again.next, again.spec.max_tokens) == (first.id, first.next, 5000)
    (tmp_path / "other").mkdir()
    assert wake.turn_on("heartbeat", workdir=tmp_path / "other").name == "heartbeat-other"
    assert wake.turn_off("heartbeat").id == first.id
    assert wake.turn_off("heartbeat").name == "heartbeat-other"
    with pytest.raises(NotFound):
        wake.turn_off("heartbeat")
    with pytest.raises(Refused, match="every 6h"):
        wake.turn_on("heartbeat", "tomorrow")


def test_dream_distils_only_what_is_new_and_later_turns_read_it(wake, model, clock, workdir, home):
    wake.turn_on("dream")
    wake.add("now", run="echo 3 tests failed", name="tests")
    wake.add("every day at 9am", say="drink water")
    speak(wake, workdir, "I prefer tabs")
    model.script = ["```markdown\n- Prefers tabs\n```", "hello", "- Prefers spaces"]
    clock.advance(days=2)
    dreamt = model.requests[1].prompt
    assert "I prefer tabs" in dreamt and "3 tests failed" in dreamt and "water" not in dreamt
    assert model.requests[1].tools == []
    assert [run.state for run in wake.runs("dream")] == ["skipped", "done"]

    speak(wake, workdir, "No, spaces")
    assert "- Prefers tabs" in model.requests[2].system
    clock.advance(days=1)
    assert "I prefer tabs" not in model.requests[3].prompt
    path = memory_path(home, workdir)
    assert path.read_text() == "- Prefers spaces\n"
    assert [old.read_text() for old in path.parent.glob("versions/*")] == ["- Prefers tabs\n"]


@pytest.mark.parametrize("answer", ["Sorry, I cannot help with that.", "x" * 7000])
def test_bad_answer_loses_neither_the_memory_nor_the_day(wake, model, clock, workdir, home, answer):
    path, memory = memory_path(home, workdir), "- a lasting fact\n" * 40
    path.parent.mkdir(parents=True)
    path.write_text(memory)
    wake.turn_on("dream")
    speak(wake, workdir, "My cat is called 团子")
    model.script = [answer, memory + "- has a cat"]
    clock.advance(days=1)
    assert (wake.runs("dream")[0].state, path.read_text()) == ("failed", memory)
    clock.advance(days=1)
    assert "团子" in model.requests[-1].prompt and path.read_text().endswith("has a cat\n")


def test_edit_made_during_the_dream_is_merged_not_overwritten(wake, model, clock, workdir, home):
    path = memory_path(home, workdir)

    def dream(request):
        if "my own note" in request.prompt:
            return "- my own note\n- from the day"
        path.parent.mkdir(parents=True)
        path.write_text("- my own note\n")
        return "- from the day"

    wake.turn_on("dream")
    speak(wake, workdir, "hello")
    model.script = dream
    clock.advance(days=1)
    assert path.read_text() == "- my own note\n- from the day\n"


def follows_up(request):
    if kind_of(request) == "proactive" and not request.after_tool:
        return [call("notify", text=f"idea {len(request.prompt)}"), call("notify", text="and more")]
    return "ok"


def test_proactive_speaks_once_for_each_silence_and_three_times_a_day(
    hook, wake, model, clock, workdir
):
    model.script = follows_up
    job = wake.turn_on("proactive")
    speak(wake, workdir, "first")
    clock.advance(minutes=20)
    speak(wake, workdir, "second")
    clock.advance(minutes=29)
    assert hook.texts == []
    clock.advance(hours=3)
    assert len(hook.texts) == 1
    for _ in range(3):
        speak(wake, workdir, "more")
        clock.advance(hours=1)
    assert len(hook.texts) == 3
    assert wake.runs(job)[0].reason == "it had sent 3 messages today"


def test_proactive_keeps_out_of_quiet_hours(hook, home, wake, model, clock, workdir):
    home.configure({"quiet_hours": "08:15-09:00"})
    job = wake.turn_on("proactive")
    speak(wake, workdir, "hello")
    clock.advance(days=1)
    assert [run.reason for run in wake.runs(job)] == ["it was quiet hours"]
    assert (len(model.requests), hook.texts) == (1, [])


def test_proactive_message_is_dropped_if_the_person_speaks_first(hook, wake, model, clock, workdir):
    def interrupted(request):
        if kind_of(request) == "proactive" and request.after_tool:
            speak(wake, workdir, "I am back")
        return follows_up(request)

    model.script = interrupted
    job = wake.turn_on("proactive")
    speak(wake, workdir, "hello")
    clock.advance(minutes=30)
    assert wake.runs(job)[0].reason == "its message was dropped: the person spoke first"
    assert hook.texts == []


def test_proactive_waits_for_a_busy_agent_and_survives_a_sleep(open_wakeful, clock, workdir):
    async def agent(turn):
        if "long" in turn.message[:20]:
            await clock.sleep(2100)

    with open_wakeful(agent=agent) as wake:
        job = wake.turn_on("proactive")
        speak(wake, workdir, "hello")
        wake.add("now", ask="long", conversation="main")
        clock.advance(hours=1)
        speak(wake, workdir, "hello")
        clock.jump(hours=5)
    assert [run.reason for run in wake.runs(job)] == [
        *["there was no conversation to follow up"] * 2,
        "the agent was busy",
    ]


def test_a_week_with_all_three_on_across_restarts(hook, home, model, open_wakeful, clock, workdir):
    disk, calls = workdir / "disk", Counter()

    def script(request):
        kind = kind_of(request)
        calls[kind] += 1
        told = "The disk is full" in "".join(request.texts("system", "user"))
        if kind == "heartbeat" and disk.exists() and not told and not request.after_tool:
            return call("notify", text="The disk is full")
        if kind == "dream":
            assert "disk" not in request.prompt
        return follows_up(request)

    model.script = script
    home.configure({"quiet_hours": "22:00-08:00"})
    wake = open_wakeful()
    wake.turn_on("heartbeat", "6h")
    wake.turn_on("dream")
    wake.turn_on("proactive")
    for day in range(7):
        with open_wakeful() as wake:
            if day == 1:
                (workdir / "HEARTBEAT.md").write_text("- Is the disk full?")
            if day == 3:
                disk.touch()
            clock.advance(hours=1)
            if day in (0, 2, 5):
                speak(wake, workdir, f"About day {day}")
            clock.advance(hours=13, minutes=30)
            if day == 5:
                speak(wake, workdir, "Good night")
            clock.advance(hours=9, minutes=30)

    # Six days of four beats, three follow-ups and three dreams; a notice takes a second request.
    assert calls == {"heartbeat": 24 + 1, "proactive": 3 * 2, "dream": 3, "chat": 4}
    assert hook.titles == ["proactive", "proactive", "heartbeat", "proactive"]
    assert {run.slot.minute for run in wake.runs("heartbeat")} == {0}
    usage = wake.usage().by_job
    assert {name: spent.requests for name, spent in usage.items()} == {
        "heartbeat": 25,
        "proactive": 6,
        "dream": 3,
        None: 4,
    }


@pytest.mark.parametrize("routine", ["dream", "proactive"])
def test_frequent_job_does_not_hide_the_persons_words(wake, model, clock, workdir, routine):
    job = wake.add("every 1m", ask="Look " * 200, conversation="main", times=28)
    wake.turn_on(routine)
    if routine == "dream":
        clock.advance(minutes=28)
    speak(wake, workdir, "My cat is called Miso")
    if routine == "dream":
        wake.run("dream")
    clock.advance(minutes=31)
    assert len(wake.runs(job)) == 28
    (request,) = (each for each in model.requests if kind_of(each) == routine)
    assert "Miso" in request.prompt
