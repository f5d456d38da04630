from wakeful.cli.chat.doorway import SHOWN, arrivals, farewell
from wakeful.core.messages import Draft


def opened(wake, conversation="main@/here", watched=True):
    return arrivals(wake, conversation, watched=watched)


def test_opening_leaves_another_conversations_messages_unread(wake, clock):
    for key in ("main@/here", "main@/there"):
        wake.save(wake.draft("now", say=key, origin=key))
    clock.settle()
    assert [each.text for each in opened(wake, watched=False).messages] == ["main@/here"]
    assert len(wake.inbox(unseen=True)) == 2
    assert [each.text for each in opened(wake).messages] == ["main@/here"]
    assert [each.text for each in wake.inbox(unseen=True)] == ["main@/there"]


def test_opening_finds_an_alert_behind_a_thousand_results(open_wakeful, clock):
    wake = open_wakeful()
    drafts = [Draft("alert", "backup failed"), *[Draft("result", "tick")] * 1100]
    with wake.batch():
        wake.store.inbox.post_all([(draft, None, None) for draft in drafts], clock.now())
    assert opened(wake).messages[0].text == "backup failed"


def test_opening_shows_alerts_and_the_latest_and_leaves_the_rest_unread(open_wakeful, clock):
    wake = open_wakeful()
    with wake.batch():
        wake.store.inbox.post(Draft("alert", "backup failed"), clock.now())
        for number in range(20):
            wake.store.inbox.post(Draft("result", str(number)), clock.now())
    arrived = opened(wake)
    assert [each.text for each in arrived.messages] == ["backup failed", *map(str, range(13, 20))]
    assert arrived.notes == ["13 more are unread: /inbox"]
    assert len(wake.inbox(unseen=True)) == 13


def test_review_is_named_at_every_opening_until_it_is_answered(wake):
    wake.wait(wake.add("now", say="hello", name="greet", review=True))
    waiting = ["greet has a plan for you: /approve greet"]
    assert [opened(wake).notes, opened(wake).notes] == [waiting, waiting]
    wake.reject("greet")
    assert opened(wake).notes == []


def test_farewell_names_a_few_jobs_and_counts_the_rest(open_wakeful):
    wake = open_wakeful()
    for number in range(1, 12):
        wake.add(f"in {number} hours", say="x", name=f"job{number}")
    wake.pause("job2")
    wake.add("in 1 hour", say="x", name="fleeting", durable=False)
    stranded, ending = farewell(wake, wake.node_id())
    assert stranded.splitlines()[1:3] == [
        "  job1, next Wed 10 Mar 09:00",
        "  job3, next Wed 10 Mar 11:00",
    ]
    assert stranded.splitlines()[SHOWN + 1] == "  and 2 more"
    assert ending.splitlines()[1:] == ["  fleeting, next Wed 10 Mar 09:00"]


def test_farewell_names_no_job_that_another_node_will_fire(wake):
    wake.add("in 1 hour", say="x")
    assert farewell(wake, "the-chat") == []
