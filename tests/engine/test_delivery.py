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
        assert other.texts == ["report 1", "report 2", "report 3"]
        assert "Delivery to phone is failing" in wake.why(job).past[0]
    hook.come_up()
    with open_wakeful():
        clock.advance(minutes=20)
    assert hook.texts == ["report 1", "report 2", "report 3"]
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
    clock.advance(hours=3)
    assert len(hook.requests) == 3
    assert [m.text for m in wake.inbox() if m.kind == "result"] == ["hello"] * 3
    (alert,) = other.texts
    assert 'The channel "phone" did not take a message' in alert
    assert "Delivery to phone failed for good" in wake.why(job).past[-1]
    assert [f.text[:23] for f in wake.doctor() if f.level == "fault"] == ["phone refused a message"]

    hook.come_up()
    assert wake.test_channel("phone") == 3
    clock.settle()
    assert hook.texts[1:] == ["hello"] * 3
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
    assert 'waiting for a node with the agent "program": thought' in alert
