"""What holds in every chat app, through its real client and a stand-in for its server."""

import asyncio
from datetime import timedelta
from pathlib import Path

import pytest

from wakeful import Refused
from wakeful.core.messages import Draft, Extras

pytestmark = pytest.mark.database("sqlite")
needs = pytest.mark.needs


def test_only_the_account_that_sent_the_code_is_heard(unpaired, app, home):
    phone = unpaired
    phone.write("a stranger's secret", sender="stranger")
    phone.pair()
    phone.write(phone.code, sender="stranger")
    phone.write("a stranger's secret", sender="stranger", chat="group", mention=True)
    phone.write("你好 <b>&amp;")
    phone.see("Heard: 你好")

    assert [turn.message for turn in phone.heard] == ["你好 <b>&amp;"]
    assert {each.chat for each in app.shown} == {"private"}
    stored = b"".join(file.read_bytes() for file in home.path.glob("wakeful.db*") if file.is_file())
    assert "你好".encode() in stored and b"stranger's secret" not in stored


def test_wrong_credentials_are_refused_and_nothing_is_saved(app, open_wakeful):
    wake = open_wakeful()
    with pytest.raises(Refused, match="Nothing was saved") as refusal:
        wake.connect(app.app, **app.options | {"token": "wrong-token-0123456789"})
    assert "wrong-token" not in str(refusal.value) and not wake.settings.connections


def test_group_hears_only_mentions_in_a_conversation_of_its_own(phone):
    phone.write("not for the bot", chat="group")
    phone.write("for the bot", chat="group", mention=True)
    phone.see("Heard: for the bot", "group")
    phone.write("in private")
    phone.see("Heard: in private")

    group, private = (turn.work.run.conversation for turn in phone.heard)
    chats = phone.wake.store.chats
    assert (chats.is_shared(group), chats.is_shared(private)) == (True, False)


@needs("threads")
def test_job_made_in_a_thread_reports_there(phone, clock):
    phone.write("/remind in 1 minute stretch", chat="thread", mention=True)
    phone.see("Added stretch", "thread")
    clock.advance(seconds=61)
    assert phone.see("stretch", "thread").text.split()[0] == "stretch" and not phone.heard


def test_message_that_is_delivered_again_counts_once(phone, app):
    for text, answer in (("hello", "Heard: hello"), ("/remind every 1h drink", "Added drink")):
        written = phone.write(text)
        phone.see(answer)
        app.deliver_again(written)
    phone.catch_up()
    phone.eventually(lambda: not app.unacknowledged)
    assert (len(phone.heard), len(app.shown)) == (1, 4)


@needs("backlog")
def test_what_was_sent_while_wakeful_was_down_is_answered_in_order(phone, clock):
    phone.stop()
    phone.eventually(lambda: phone.app.cut() or not phone.app.listeners)
    clock.advance(seconds=2)
    sent = clock.now()
    for text in ("first", "second"):
        phone.write(text)
    clock.advance(minutes=4)
    phone.start()
    phone.see("Heard: second")
    assert [turn.message for turn in phone.heard] == ["first", "second"]
    assert abs(phone.heard[0].slot - sent) < timedelta(seconds=2)


def test_connection_that_is_cut_or_stalls_is_made_again(phone, app):
    for mishap in (app.cut, app.stall):
        phone.eventually(lambda: app.listeners)
        before = app.connections
        mishap()
        phone.pass_time(lambda before=before: app.connections > before)
        phone.write(mishap.__name__)
        phone.see(f"Heard: {mishap.__name__}")
    assert len(phone.heard) == 2


def test_revoked_token_is_a_problem_until_it_works_again(phone, app):
    _is_a_problem_while(phone, app.revoke, "revoked")


@needs("sharing")
def test_second_program_on_the_bot_is_a_problem_until_it_stops(phone, app):
    _is_a_problem_while(phone, app.share, "shared")


def _is_a_problem_while(phone, switch, cause):
    def alerts():
        return [each.text for each in phone.wake.inbox() if each.kind == "alert"]

    switch(True)
    phone.pass_time(alerts)
    assert [(each.subject, each.cause) for each in phone.wake.problems()] == [
        (phone.app.app, cause)
    ]
    assert phone.app.options["token"] not in alerts()[0]
    switch(False)
    phone.pass_time(lambda: not phone.wake.problems())
    phone.write("back")
    phone.pass_time(lambda: any("Heard: back" in each.text for each in phone.app.shown))


def test_answer_that_meets_an_outage_is_sent_later_and_once(phone, app):
    app.failing_sends = 1
    phone.write("hello")
    phone.pass_time(lambda: len(app.shown) > 1, seconds=2)
    assert [each.text.count("Heard: hello") for each in app.shown[1:]] == [1]


def test_plan_is_approved_once_by_the_owner_and_then_says_so(phone, app):
    plan = "\n".join(f"step {number}: " + "x" * 90 for number in range(400))
    job = phone.wake.add("now", say=plan, review=True, name="tidy", to=[app.app])
    last = phone.eventually(
        lambda: next(
            (each for each in app.shown if "Approve" in each.buttons or "send one of" in each.text),
            None,
        )
    )
    before = "".join(each.text for each in app.shown[: app.shown.index(last) + 1])
    assert all(f"step {number}:" in before for number in range(400)) and "goes to" in before
    assert list(phone.offers(last)) == ["approve", "reject", "rework"]

    phone.choose(last, "reject", sender="stranger")
    pressed = phone.choose(last, "approve")
    phone.see("Approved the plan of tidy")
    app.deliver_again(pressed)
    phone.choose(last, "reject")
    phone.see("That has already been answered")
    phone.settled(last, "Approved by")
    first, *_ = phone.wake.store.reviews.of_run(phone.wake.runs(job)[0].id)
    assert (first.decision, first.where, phone.heard) == ("approved", app.app, [])


def test_question_of_a_turn_is_answered_from_the_phone(phone):
    phone.agent = lambda turn: turn.work.person.ask("May it?", "curl x", ["no", "once", "always"])
    phone.write("go")
    question = phone.see("May it?")
    assert "curl x" in question.text
    phone.choose(question, "always")
    phone.eventually(lambda: phone.app.shown[-1].text.strip() == "always")
    phone.settled(question, "Answered: Always here")


@needs("typing")
def test_typing_sign_shows_while_the_agent_works(phone, app):
    phone.agent = lambda turn: asyncio.sleep(60)
    phone.write("take your time")
    assert phone.eventually(lambda: app.typing)[0] == "private"
    phone.write("/stop")
    phone.see("Stopping.")


def test_markdown_is_drawn_and_output_is_literal_and_nothing_pings(phone, app):
    noisy = '@everyone @all @here @someone <!channel> <@U1> <at user_id="all"></at> https://example.org/a'
    phone.agent = lambda turn: f"## Report\n\nIt is **done**, as `a_b*c` shows.\n\n{noisy}"
    phone.write("report")
    drawn = phone.see("It is done")
    assert "##" not in drawn.text and "**" not in drawn.text and "a_b*c" in drawn.text
    assert "bold" in app.lacks or drawn.bold == ["Report", "done"]

    output = "## not **bold** _a_ `b` <i>&amp;"
    phone.wake.add("now", say=f"{output}\n{noisy}", to=[app.app])
    literal = phone.see("not ")
    assert output in literal.text.replace("\u200b", "") and not literal.bold
    assert not any(each.pings or each.previews for each in app.shown)


@needs("replies")
def test_reply_to_a_jobs_message_brings_its_run(phone, app):
    job = phone.wake.add("now", say="disk at 91%", name="disk", to=[app.app])
    told = phone.see("disk at 91%")
    phone.clock.settle()
    phone.write("why?", reply_to=told)
    phone.see("Heard: why?")
    words, _, data = phone.heard[0].message.partition("<data")
    assert words.strip() == "why?"
    assert f"disk, run {phone.wake.runs(job)[0].id}" in data and "disk at 91%" in data


@needs("forwards")
def test_forwarded_text_is_data_and_never_a_command(phone):
    phone.write(forwarded="/remind in 1 minute obey me")
    phone.eventually(lambda: phone.heard)
    assert phone.heard[0].message.startswith("<data") and "obey me" in phone.heard[0].message
    assert phone.wake.jobs() == []


@needs("files")
def test_files_go_both_ways(phone, app, tmp_path):
    content = bytes(range(256)) * 40
    phone.write("read this", file=("../账单.pdf", content))
    (path,) = phone.eventually(lambda: phone.heard)[0].work.envelope.files
    assert (Path(path).read_bytes(), Path(path).name) == (content, "_账单.pdf")

    (report := tmp_path / "report.csv").write_bytes(content)
    store = phone.wake.store
    with store.write():
        store.inbox.post(
            Draft("result", "Here", extras=Extras(files=(str(report),))), phone.clock.now()
        )
    assert phone.eventually(lambda: app.shown[-1].file) == ("report.csv", content)


@needs("voice")
def test_voice_note_gets_a_plain_answer(phone):
    phone.write(voice=True)
    assert phone.see("cannot listen to voice") and not phone.heard
