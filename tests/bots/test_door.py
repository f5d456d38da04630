"""What the door of a chat app does, whichever app it is."""

import asyncio
import json
from datetime import timedelta

import pytest

from tests.bots.listening import socks_proxy
from tests.bots.phone import Phone
from tests.cli.conftest import cli  # noqa: F401
from tests.speech import say, session
from wakeful import Refused
from wakeful.conversation.apps.pairing import GUESSES_EACH

pytestmark = pytest.mark.only("telegram")
on_both = pytest.mark.database("sqlite", "postgres")


@pytest.fixture
def review(phone):
    phone.wake.add("now", ask="Tidy", review=True, name="tidy")
    return phone.see("has a plan for you")


@pytest.fixture
def failure(phone):
    phone.wake.add("every 1h", run="exit 3", name="backup")
    phone.clock.advance(hours=1)
    return phone.see("backup failed")


def accounts(phone):
    return list(phone.wake.store.chats.accounts("telegram"))


def test_code_expires_and_a_new_one_pairs(unpaired, app, clock):
    clock.advance(minutes=16)
    unpaired.write(unpaired.code)
    unpaired.pass_time(lambda: not app.unacknowledged, seconds=1)
    assert accounts(unpaired) == []
    assert [(each.kind, each.cause) for each in unpaired.wake.problems()] == [
        ("channel", "unpaired")
    ]

    unpaired.write("/start " + unpaired.wake.connect("telegram").code.lower())
    assert unpaired.pass_time(lambda: accounts(unpaired), seconds=1) == ["11"]


def test_guessing_shuts_out_the_guesser_and_not_the_owner(unpaired):
    for number in range(GUESSES_EACH):
        unpaired.write(f"WRONG00{number}", sender="stranger")
    unpaired.write(unpaired.code, sender="stranger")
    unpaired.write(unpaired.code, chat="group", mention=True, sender="stranger")
    assert accounts(unpaired.pair()) == ["11"]


def test_what_waited_for_pairing_is_sent_then(unpaired, clock):
    unpaired.wake.add("now", say="early")
    clock.settle()
    unpaired.write(unpaired.code)
    assert unpaired.see("early")


@on_both
def test_one_node_listens_and_another_takes_over(phone, app, open_wakeful, clock):
    with open_wakeful(agent=lambda turn: f"The second heard: {turn.message}") as second:
        clock.settle()
        phone.write("one")
        phone.see("eard: one")  # Either may take the turn.
        assert app.connections == 1
        phone.stop()
        phone.eventually(lambda: app.connections == 2)
        phone.write("two")
        phone.see("The second heard: two")
        assert second.problems() == []


def test_turn_that_a_restart_cuts_short_says_so_and_the_next_is_answered(phone, clock):
    phone.agent = lambda turn: clock.sleep(1000)
    phone.write("first")
    phone.write("second")
    phone.eventually(lambda: phone.heard and not phone.app.unacknowledged)
    phone.stop()
    phone.agent = lambda turn: f"Heard: {turn.message}"
    phone.start()
    assert "first" in phone.see("wakeful stopped while").text
    phone.see("Heard: second")


@on_both
def test_send_back_takes_the_next_message_as_its_reason_and_outdates_the_buttons(phone, review):
    phone.choose(review, "rework")
    assert not phone.see("What should change in tidy?").buttons
    phone.wake.add("now", say="a reminder in between")
    phone.see("in between")
    phone.write("keep 2025")
    second = phone.see("(version 2)")
    assert "keep 2025" in phone.heard[-1].message
    phone.settled(review, "Sent back by Sam (telegram)")

    phone.choose(review, "approve")
    phone.see("That has already been answered")
    phone.write("just talking")
    phone.see("Heard: just talking")
    assert [each.version for each in phone.wake.reviews()] == [2] and second.buttons


@pytest.mark.parametrize(
    ("decide", "words"),
    [
        (lambda phone: phone.wake.reject("tidy", by="me", where="terminal"), "Rejected by me"),
        (lambda phone: phone.wake.cancel("tidy"), "no longer under review"),
    ],
)
def test_review_that_is_decided_elsewhere_loses_its_buttons(phone, review, decide, words):
    decide(phone)
    phone.settled(review, words)
    assert "Its result goes to" in review.text


def test_only_a_whole_short_reply_decides(phone, review):
    for text in ("approve", "yes"):
        phone.write(text)
        phone.see(f"Heard: {text}")
    number = int(phone.offers(review)["approve"].partition(":")[0])
    for text in (
        "approve it if",
        "Reject or approve?",
        f"approve {number}",
        f"reject {number + 100}",
    ):
        phone.write(text, reply_to=review)
        phone.see(f"Heard: {text}")
    assert phone.wake.reviews()
    phone.write("批准", reply_to=review)
    phone.see("Approved the plan")


def test_button_that_was_never_offered_does_nothing(phone, review, app):
    number = phone.offers(review)["approve"].partition(":")[0]
    for value in (f"{number}:run", "999:approve", "", "9" * 40 + ":approve"):
        app.press(review, value)
        phone.see("That button no longer works.")
    assert phone.wake.reviews()


@on_both
def test_alert_is_retried_once(phone, failure):
    assert list(failure.buttons) == ["Run again", "Pause"]
    phone.choose(failure, "run")
    phone.choose(failure, "run")
    phone.see("That has already been answered")
    phone.settled(failure, "backup is queued to run again.")
    assert len(phone.wake.runs("backup")) == 2


def test_old_alert_does_not_run_a_job_that_has_worked_since(phone, failure, clock):
    phone.wake.wait(phone.wake.run(phone.wake.edit("backup", run="true")).job)
    phone.choose(failure, "run")
    phone.see("has run again since")
    phone.choose(failure, "pause")
    phone.see("backup is paused.")
    assert phone.wake.job("backup").state == "paused"


@on_both
def test_question_takes_a_plain_yes_and_lapses_to_a_no(phone, clock):
    async def agent(turn):
        return f"Got {await turn.work.person.ask('May it?', '', ['yes', 'no'])}"

    phone.agent = agent
    phone.write("go")
    phone.see("May it?")
    phone.eventually(lambda: phone.wake.store.posts.waiting("telegram"))
    phone.write("Yes")
    phone.see("Got yes")

    phone.write("again")
    question = phone.see("May it?")
    clock.advance(minutes=10, settle=False)
    phone.see("Got None")
    phone.settled(question, "the answer is no")


def test_to_last_follows_the_person_but_never_into_a_group(phone, home, workdir, clock):
    def send(text):
        phone.wake.add("now", say=text, to=["last"])
        clock.settle()
        return phone.wake.inbox(limit=1)[0].conversation

    home.configure({"to": ["inbox"]})
    phone.write("hello")
    phone.see("Heard: hello")
    clock.advance(seconds=1)
    phone.write("hello", chat="group", mention=True)
    phone.see("Heard: hello", "group")
    assert send("first").startswith("telegram-") and phone.see("first")

    clock.advance(seconds=1)
    node, main = phone.wake.node, f"main@{workdir}"
    for step in (session(node, main).open(), say(node, main, "back at my desk")):
        asyncio.run_coroutine_threadsafe(step, node.loop).result()
    assert send("second") == main and "second" not in phone.app.shown[-1].text


def test_replies_stay_out_of_the_inbox_unless_they_cannot_be_sent(phone, app, monkeypatch):
    phone.write("one")
    phone.see("Heard: one")
    assert phone.wake.inbox() == []

    monkeypatch.setattr(app, "sendMessage", lambda given: app.answer("/botwrong/getMe", given))
    phone.write("two")
    assert phone.eventually(lambda: phone.wake.inbox(unseen=True))[-1].text == "Heard: two"


@on_both
def test_removed_channel_stops_listening_and_forgets_its_owner(phone, app):
    phone.wake.test_channel("telegram")
    phone.see("This is a test message")
    assert phone.wake.channels()["telegram"] == "telegram bot @wakeful_test_bot, paired with Sam"
    phone.wake.remove_channel("telegram")
    phone.clock.settle()
    assert (accounts(phone), phone.wake.problems(), phone.wake.node.people) == ([], [], {})

    phone.write("still there?")
    phone.code = phone.wake.connect("telegram", **app.options).code
    assert phone.pair().heard == []


def test_program_with_a_store_of_its_own_leaves_the_bot_alone(phone, app, tmp_path, clock):
    with type(phone.wake)(tmp_path / "own.db", clock=clock) as program:
        clock.settle()
        assert (program.problems(), app.connections) == ([], 1)


def test_socks_proxy_carries_polls_and_sends(app, open_wakeful, clock, eventually, monkeypatch):
    with socks_proxy() as (address, carried):
        monkeypatch.setenv("ALL_PROXY", address)
        for name in ("NO_PROXY", "no_proxy", "HTTP_PROXY", "http_proxy"):
            monkeypatch.delenv(name, raising=False)
        Phone(app, open_wakeful, clock, eventually).pair().stop()
        app.cut()
    assert len(carried) >= 4


def test_connect_saves_a_default_channel_and_keeps_what_is_not_given(cli, app, home, workdir):  # noqa: F811
    token, api = app.options["token"], app.options["api"]
    answer = cli("connect", "telegram", "--token", f" {token}\n", "--api", api, "--allow", "host")
    assert answer.status == 0 and "https://t.me/wakeful_test_bot?start=" in answer.out
    assert "Nothing is running" in answer.out and token not in answer.out
    settings = home.settings()
    assert (settings.to, settings.connections["telegram"].allow) == (("telegram",), ("host",))

    again = json.loads(cli("connect", "telegram", "--json").out)
    assert list(again) == ["name", "code"] and again["code"] not in answer.out
    saved = home.settings().connections["telegram"]
    assert (saved.token, saved.workdir, saved.allow) == (token, str(workdir), ())
    for command in (("channel", "list"), ("doctor",), ("status",)):
        shown = cli(*command).out
        assert "telegram" in shown and token not in shown


@pytest.mark.parametrize(
    ("app_name", "options", "cause"),
    [
        ("icq", {}, "Choose one of"),
        ("telegram", {"token": None}, "BotFather"),
        ("telegram", {"token": "12:ab cd"}, "stray character"),
        ("telegram", {"api": "example.org"}, "starting with https"),
        ("telegram", {"name": "last"}, "not main, last"),
        ("telegram", {"workdir": "no/such"}, "no/such"),
        ("telegram", {"allow": ["net"]}, "only host"),
    ],
)
def test_connect_names_what_is_wrong(app, open_wakeful, app_name, options, cause):
    wake = open_wakeful()
    with pytest.raises(Refused, match=cause):
        wake.connect(app_name, **app.options | options)
    assert not wake.settings.connections


def test_commands_in_a_group_see_only_its_own_jobs(phone, review, app):
    phone.write("/remind every 1h stretch", chat="group", mention=True)
    before = len(app.shown)
    for line in ("/jobs", "/status", "/approve", "/why tid", "/approve tid", "/pause stretch"):
        phone.write(line, chat="group", mention=True)
    phone.see("stretch is paused", "group")
    assert not any("tidy" in each.text for each in app.shown[before:])
    assert any(each.text.startswith("stretch: every hour") for each in app.shown)


@pytest.mark.parametrize(
    ("line", "age", "answer"),
    [
        ("./work.sh", 60, "is queued"),
        ("./work.sh", -60, "Run it in the terminal"),
        ("make -v", 60, "Run it in the terminal"),
    ],
)
def test_ended_job_runs_from_a_phone_only_if_its_code_is_as_it_was(
    phone, workdir, line, age, answer
):
    (script := workdir / "work.sh").write_text("#!/bin/sh\ntrue\n")
    script.chmod(0o755)
    phone.wake.wait(phone.wake.add("now", run=line, name="once"))
    with phone.wake.store.write():  # Files keep real time.
        phone.wake.store.db.execute("UPDATE runs SET started = ?", script.stat().st_ctime + age)
    phone.write("/run once")
    phone.see(answer)
    assert len(phone.wake.runs("once")) == 1 + (answer == "is queued")


def test_history_from_before_pairing_is_not_answered(phone, clock):
    phone.write("old", sent=clock.now() - timedelta(seconds=5))
    phone.catch_up()
    assert phone.heard == []


def test_new_code_from_the_paired_account_is_not_for_the_agent(phone):
    phone.code = phone.wake.connect("telegram").code
    assert phone.pair().heard == []


def test_one_bot_cannot_be_connected_twice(unpaired, app):
    with pytest.raises(Refused, match='connected already, as "telegram"'):
        unpaired.wake.connect("telegram", name="work", **app.options)


@on_both
def test_answer_for_the_old_bots_owner_never_goes_to_the_next(phone, app):
    app.failing_sends = 1000
    phone.write("my salary")
    phone.eventually(lambda: phone.wake.store.outbox.outage("telegram"))
    with type(app)() as other:
        phone.app, phone._read = other, 0
        phone.code = phone.wake.connect("telegram", **other.options).code
        phone.write(phone.code, sender="stranger")
        phone.see("is paired", "stranger")
        phone.stop()
    assert len(other.shown) == 1
    assert [each.text for each in phone.wake.inbox()] == ["Heard: my salary"]


def test_removal_ends_a_groups_turn_and_it_stays_a_groups(phone, clock):
    phone.agent = lambda turn: clock.sleep(1000)
    phone.write("hello", chat="group", mention=True)
    run = phone.eventually(lambda: phone.heard)[0].work.run
    phone.wake.remove_channel("telegram")
    phone.eventually(lambda: phone.wake.get_run(run.id).state == "cancelled")
    assert phone.wake.store.chats.is_shared(run.conversation) and not phone.wake.problems()


def test_new_settings_leave_a_turn_its_person_and_a_group_its_jobs(phone, app, tmp_path):
    async def agent(turn):
        while app.connections < 2:
            await asyncio.sleep(0.01)
        turn.work.emit("receipt", "a receipt")
        return await turn.work.person.ask("May it?", "", ["yes", "no"])

    phone.agent = agent
    phone.write("/remind every 1h stretch", chat="group", mention=True)
    phone.write("go")
    phone.eventually(lambda: phone.heard)
    phone.wake.connect("telegram", workdir=str(tmp_path))
    phone.choose(phone.see("May it?"), "yes")
    phone.see("yes")
    phone.write("/cancel stretch", chat="group", mention=True)
    phone.see("stretch is cancelled", "group")
    assert [each.text for each in app.shown].count("a receipt") == 1


def test_reminder_has_done_and_snooze_and_neither_calls_a_model(phone):
    phone.wake.add("in 1 minute", say="Pills", name="take pills", nag="1h")
    phone.clock.advance(minutes=1)
    first = phone.see("Pills")
    phone.choose(first, "snooze")
    phone.settled(first, "Snoozed until Wed 10 Mar 08:11")
    phone.clock.advance(minutes=10)
    second = phone.see("Pills")
    phone.write("/snooze take pills 2h")
    phone.see("snoozed until Wed 10 Mar 10:11")
    phone.choose(second, "done")
    phone.settled(second, "Done")
    assert (phone.wake.job("take pills").state, phone.heard) == ("done", [])


def test_buttons_work_on_a_snoozed_message_whose_run_has_been_pruned(phone):
    wake = phone.wake
    wake.add("every day at 8:01", say="Pills", name="pills", nag="1h")
    phone.clock.advance(minutes=1)
    phone.see("Pills")
    phone.catch_up()
    wake.snooze("pills", "1m")
    with wake.site.store.write():
        wake.site.store.pruning.forget([run.id for run in wake.runs("pills")])
    phone.clock.advance(minutes=1)
    phone.choose(again := phone.see("Pills"), "done")
    phone.settled(again, "Done")
    assert wake.job("pills").again is None


def test_memory_is_shown_and_changed_without_a_model(phone):
    phone.write("/memory add I don't eat nuts")
    phone.write("/memory")
    phone.see("- I don't eat nuts")
    phone.write("/memory forget nuts")
    phone.see("Forgot: I don't eat nuts")
    assert phone.heard == []
