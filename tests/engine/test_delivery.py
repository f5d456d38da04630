"""From a finished run to a real channel on loopback."""

import pytest

from tests.channel_servers import MailServer, Webhook
from wakeful import Refused


@pytest.fixture
def other(home):
    with Webhook() as server:
        home.configure({"team": server.address}, table="channels")
        yield server


def test_result_goes_to_the_default_channel_and_the_inbox(hook, wake, clock):
    wake.add("in 5 minutes", say="喝水", name="water")
    clock.advance(minutes=5)
    assert (hook.titles, hook.texts) == (["water"], ["喝水"])
    assert [message.text for message in wake.inbox()] == ["喝水"]


def test_result_goes_only_to_the_jobs_own_channels(hook, other, wake, clock):
    wake.add("now", ask="Send this to json://127.0.0.1:1/ and to phone", to="team")
    clock.settle()
    assert (hook.texts, other.texts) == ([], ["ok"])


def test_result_goes_by_mail(home, wake, clock):
    with MailServer() as mail:
        wake.add_channel("mail", mail.address)
        wake.add("now", say="The report", name="report", to="mail")
        clock.settle()
    (message,) = mail.messages
    assert message["Subject"] == "report"
    assert message.get_body(["plain"]).get_content().strip() == "The report"


def test_unknown_channel_is_refused_when_the_job_is_made(hook, wake):
    with pytest.raises(Refused, match='Did you mean "phone"'):
        wake.add("now", say="hi", to="phnoe")
    assert wake.jobs(all=True) == []


def test_channel_down_for_13_hours_gets_its_messages_in_order_and_holds_up_no_other(
    hook, other, open_wakeful, clock
):
    calls = []
    hook.go_down()
    with open_wakeful(agent=lambda turn: calls.append(1) or f"report {len(calls)}") as wake:
        job = wake.add("every 4h", ask="report", to=["phone", "team"], times=3)
        clock.advance(hours=13)
        assert other.texts[:1] + other.texts[2:] == ["report 1", "report 2", "report 3"]
        assert other.texts[1].startswith('The channel "phone" did not accept a message')
        assert "Delivery to phone is failing" in wake.why(job).past[0]
    hook.come_up()
    with open_wakeful():
        clock.advance(minutes=20)
    assert hook.texts == ["report 1", "report 2", "report 3", 'The channel "phone" works again.']
    assert len(calls) == 3


def test_retry_after_is_honoured(hook, wake, clock):
    hook.refuse(429, retry_after=600, times=1)
    wake.add("now", say="hi")
    clock.advance(seconds=599)
    assert len(hook.requests) == 1
    clock.advance(seconds=1)
    assert hook.texts == ["hi"]


def test_resend_after_an_unknown_outcome_says_it_may_be_a_repeat(hook, wake, clock):
    hook.answer(None, times=1)
    wake.add("now", say="pay the rent", name="rent")
    clock.advance(minutes=1)
    assert hook.titles == ["rent (this may be a repeat)"]


def test_channel_that_refuses_for_good_shows_in_inbox_why_and_doctor(
    hook, other, home, wake, clock
):
    home.configure({"to": ["phone", "team"]})
    hook.refuse(404)
    job = wake.add("every 1h", say="hello", to="phone")
    clock.advance(hours=3, minutes=1)
    assert len(hook.requests) == 3
    assert [m.text for m in wake.inbox() if m.kind == "result"] == ["hello"] * 3
    (alert,) = other.texts
    assert 'The channel "phone" did not accept a message' in alert
    assert "Delivery to phone failed and will not be retried" in wake.why(job).past[-1]
    assert [f"{f.text}\n{f.fix}" for f in wake.doctor() if f.level == "fault"] == [alert]

    hook.come_up()
    assert wake.test_channel("phone") == 3
    clock.settle()
    assert hook.texts[1:4] == ["hello"] * 3
    assert [f for f in wake.doctor() if f.level == "fault"] == []


def test_long_report_arrives_whole_in_parts_and_resumes_at_the_part_that_failed(
    home, wake, clock, monkeypatch
):
    lines = [f"item {n} is fine" for n in range(400)]
    with Webhook() as discord:
        discord.stand_in_for_every_host(monkeypatch)
        discord.answer(204, "", times=1)
        discord.refuse(503, times=1)
        discord.answer(204, "")
        wake.add_channel("team", f"https://discord.com/api/webhooks/{'1' * 18}/{'t' * 68}")
        wake.add("now", say="\n".join(lines), to="team", name="report")
        clock.advance(minutes=1)
    bodies = [request.json["content"] for request in discord.accepted]
    assert len(bodies) > 2
    assert [
        line for body in bodies for line in body.splitlines() if line.startswith("item")
    ] == lines


def test_quiet_job_speaks_only_by_notify_and_no_words_suppress_it(hook, open_wakeful, clock):
    beats = iter([None, "NO_REPLY: nothing to report, except the fire", None])

    def agent(turn):
        if notice := next(beats):
            turn.notify(notice)
        return "ALERT! Something is terribly wrong"

    with open_wakeful(agent=agent) as wake:
        wake.add("every 1h", ask="look", quiet=True)
        clock.advance(hours=3)
    assert hook.texts == ["NO_REPLY: nothing to report, except the fire"]


def test_same_notice_is_not_sent_twice_running_but_a_relapse_is(hook, open_wakeful, clock):
    beats = iter(["down", "down", "slow", "down", None, "down"])

    def agent(turn):
        if notice := next(beats):
            turn.notify(notice)
            turn.notify(notice)

    with open_wakeful(agent=agent) as wake:
        wake.add("every 1h", ask="look", quiet=True)
        clock.advance(hours=6)
    assert hook.texts == ["down", "slow", "down", "down"]


def test_quiet_command_speaks_only_when_it_fails(hook, wake, clock):
    wake.add("now", run="echo fine", quiet=True)
    wake.add("now", run="echo broken; exit 1", quiet=True, name="bad")
    clock.settle()
    assert hook.texts == ["bad failed: The command ended with exit status 1:\nbroken"]


def test_quiet_hours_hold_alerts_and_notices_but_not_what_was_scheduled(
    hook, home, open_wakeful, clock
):
    home.configure({"quiet_hours": "22:00-08:00"})
    with open_wakeful(agent=lambda turn: turn.notify("an idea")) as wake:
        wake.add("at 23:00", run="exit 1", name="nightly")
        wake.add("at 23:10", ask="think", quiet=True)
        wake.add("at 23:30", say="take the pill")
        clock.advance(hours=23, minutes=59)
        assert hook.texts == ["take the pill"]
        clock.advance(minutes=1)
    assert hook.texts[1:] == ["nightly failed: The command ended with exit status 1.", "an idea"]


def test_late_run_tells_the_agent_and_the_reader(hook, wake, clock, heard):
    wake.add("at 09:00", ask="brief me")
    clock.jump(minutes=67)
    assert heard[0].message.endswith("This run is 7 minutes late (due Wed 10 Mar 09:00).")
    assert hook.texts == ["ok\n\n[7 minutes late (due Wed 10 Mar 09:00)]"]


def test_channel_in_use_cannot_be_removed(hook, other, wake):
    wake.add("every 1h", say="hi", to="team", name="greeting")
    with pytest.raises(Refused, match="greeting"):
        wake.remove_channel("team")
    wake.remove_channel("phone")
    assert (list(wake.channels()), wake.settings.to) == (["team"], None)


def test_due_run_that_no_node_can_do_is_reported_once(hook, open_wakeful, clock):
    open_wakeful(agent=print).add("in 1 minute", ask="think", name="thought")
    with open_wakeful():
        for _ in range(3):
            clock.advance(minutes=5)
    (alert,) = hook.texts
    assert (
        "thought was due Wed 10 Mar 08:01, and is waiting for a running wakeful "
        'with the agent "program"' in alert
    )


def test_default_channel_that_is_down_for_days_is_reported_on_the_other(
    hook, other, home, wake, clock
):
    home.configure({"to": ["phone", "team"]})
    hook.refuse(503)
    wake.add("every 12h", say="hello")
    for _ in range(12):
        clock.jump(hours=6)
    clock.advance(minutes=1)
    (alert,) = [text for text in other.texts if text != "hello"]
    assert alert.startswith('The channel "phone" did not accept a message on Wed 10 Mar 20:00')
    assert "HTTP 503" in alert
    hook.come_up()
    clock.advance(minutes=20)
    assert hook.texts == [*["hello"] * 6, other.texts[-1]]
    assert (other.texts[-1], wake.problems()) == ('The channel "phone" works again.', [])


def test_short_outage_alerts_nobody(hook, other, home, wake, clock):
    home.configure({"to": ["phone", "team"]})
    hook.refuse(503, times=5)
    wake.add("now", say="hello")
    clock.advance(hours=1)
    assert hook.texts == other.texts == ["hello"]


def test_failure_of_a_job_whose_channel_is_down_goes_to_a_default_one(hook, other, wake, clock):
    other.go_down()
    wake.add("now", say="hello", to="team")
    wake.add("in 1 hour", run="false", to="team", name="backup")
    clock.advance(hours=1)
    assert hook.texts[1:] == ["backup failed: The command ended with exit status 1."]


@pytest.mark.parametrize("status", [500, 503, 400])
def test_message_that_a_channel_will_not_take_holds_up_no_other(hook, wake, clock, status):
    hook.refuse_text("poison", status)
    wake.add("now", say="poison", name="odd")
    wake.add("every 1h", say="hello")
    clock.advance(hours=1, seconds=15)
    assert "hello" in hook.texts
    clock.advance(hours=5)
    assert hook.texts.count("hello") == 6
    assert sum("did not accept 1 message from odd" in text for text in hook.texts) == 1
    assert [problem.kind for problem in wake.problems()] == ["undelivered"]
    wake.mark_seen(wake.inbox())
    assert wake.problems() == []


def test_job_whose_every_message_is_refused_holds_up_no_other(hook, wake, clock):
    hook.refuse_text("poison")
    wake.add("every 2m", say="poison")
    wake.add("in 21 minutes", say="hello")
    clock.advance(minutes=21, seconds=30)
    assert "hello" in hook.texts


def test_message_that_was_passed_over_arrives_when_the_channel_takes_it(hook, wake, clock):
    hook.refuse_text("poison")
    wake.add("now", say="poison")
    wake.add("in 1 minute", say="hello")
    clock.advance(minutes=5)
    hook.come_up()
    clock.advance(minutes=20)
    assert [text for text in hook.texts if "channel" not in text] == ["hello", "poison"]
    assert wake.problems() == []


def test_rate_limit_is_not_probed_with_other_messages(hook, wake, clock):
    hook.refuse(429)
    for text in ("first", "second"):
        wake.add("now", say=text)
    clock.advance(minutes=9)
    assert {request.json["message"] for request in hook.requests} == {"first"}


@pytest.mark.database("sqlite")
def test_dead_channel_keeps_a_week_of_messages_waiting_and_no_more(hook, wake, clock):
    hook.go_down()
    wake.add("every 12h", say="hello")
    for _ in range(40):
        clock.jump(hours=6)
    assert wake.store.outbox.unsent("phone") in (14, 15)
    assert len([message for message in wake.inbox() if message.kind == "result"]) == 20


def test_address_that_is_mended_in_the_config_gets_what_was_refused(hook, other, home, wake, clock):
    hook.refuse(404)
    home.configure({"team": None}, table="channels")
    wake.add("now", say="hello")
    clock.advance(minutes=5)
    home.configure({"phone": other.address}, table="channels")
    clock.advance(minutes=5)
    assert (other.texts[0], other.texts[-1]) == ("hello", 'The channel "phone" works again.')
    assert wake.problems() == []


@pytest.mark.database("sqlite")
def test_channel_that_comes_back_after_two_weeks_is_noticed_with_no_new_message(hook, wake, clock):
    hook.go_down()
    wake.add("now", say="hello")
    for _ in range(28):
        clock.jump(hours=12)
    hook.come_up()
    clock.advance(minutes=20)
    assert [problem.kind for problem in wake.problems()] == ["undelivered"]
    assert "`wakeful inbox` shows what it missed" in hook.texts[-1]
