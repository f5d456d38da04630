from datetime import datetime, timedelta

import pytest

from wakeful import NotFound, Refused


@pytest.fixture
def idle(open_wakeful):
    """A handle with nothing serving."""
    return open_wakeful()


@pytest.mark.parametrize("name", [None, "named"])
@pytest.mark.parametrize(
    ("first", "again"),
    [("0 18 * * *", "every day at 18:00"), ("every 1h", "every 60m"), ("in 5m", "in 5m")],
)
def test_identical_add_returns_the_same_job(idle, clock, name, first, again):
    job = idle.add(first, say="hi", name=name)
    clock.advance(seconds=20)
    assert idle.add(again, say=" hi ", name=name) == job
    assert len(idle.jobs()) == 1


def test_same_words_minutes_later_are_another_job(idle, clock):
    first = idle.add("in 10m", say="Stretch your legs!")
    clock.advance(minutes=5)
    second = idle.add("in 10m", say="Stretch your legs!")
    assert (first.name, second.name) == ("stretch-your-legs", f"stretch-your-legs-{second.id[:4]}")


def test_follower_of_a_new_namesake_is_another_job(idle):
    idle.add("every 1h", say="first", name="build")
    old = idle.add("after build", say="built")
    idle.cancel("build")
    new = idle.add("every 2h", say="second", name="build")
    follower = idle.add("after build", say="built")
    assert (follower.waits_for, follower.id != old.id) == (f"after:{new.id}", True)


def test_name_belongs_to_one_live_job(idle):
    old = idle.add("every 1h", say="one", name="日报")
    with pytest.raises(Refused, match='already named "日报"'):
        idle.add("every 1h", say="two", name="日报")
    with pytest.raises(Refused, match="already named"):
        idle.edit(idle.add("every 1h", say="three"), name="日报")
    idle.cancel("日报")
    assert idle.job("日报").id == old.id
    new = idle.add("every 1h", say="two", name="日报")
    assert idle.job("日报").id == new.id


def test_job_is_found_by_the_start_of_its_id(idle, monkeypatch):
    ids = [idle.add("every 1h", say=f"job {number}").id for number in range(17)]
    assert idle.job(ids[0][:9].upper()).id == ids[0]
    with pytest.raises(NotFound):
        idle.job(ids[0][:3])
    monkeypatch.setattr("wakeful.operations.jobs.MIN_ID_CHARS", 1)
    shared = next(id[0] for id in ids if sum(other[0] == id[0] for other in ids) > 1)
    with pytest.raises(Refused, match="matches several ids"):
        idle.job(shared)
    with pytest.raises(NotFound, match="job-16"):
        idle.job("jobs-16")
    for nothing in ("", "%", "\ud800", 7, None):
        with pytest.raises(NotFound):
            idle.job(nothing)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"say": None}, "exactly one of"),
        ({"say": "  "}, "exactly one of"),
        ({"run": "ls"}, "exactly one of"),
        ({"check": ""}, "check is empty"),
        ({"only_if": " "}, "only_if is empty"),
        ({"when": "webhook", "signing_secret": ""}, "signing_secret is empty"),
        ({"say": 5}, "say: expected str"),
        ({"say": "a\x00b"}, "not text"),
        ({"say": "\udcff"}, "not text"),
        ({"say": "x" * 100_001}, "limit is 100,000"),
        ({"when": ""}, "Say when"),
        ({"when": 5}, "when: expected str"),
        ({"when": "2020-01-01T00:00"}, "in the past"),
        ({"until": datetime.fromisoformat("2020-01-01T00:00Z")}, "in the past"),
        ({"tz": "Asia/Shangai"}, "Asia/Shanghai"),
        ({"mised": "all"}, "missed"),
        ({"missed": "never"}, "one of once, all, skip"),
        ({"overlap": True}, "one of skip, queue, replace"),
        ({"times": 0}, "number of times"),
        ({"times": 1.5}, "times: expected int"),
        ({"retries": -1}, "from 0 to 100"),
        ({"timeout": 0}, "above zero"),
        ({"timeout": True}, "above zero"),
        ({"timeout": float("nan")}, "above zero"),
        ({"timeout": 10**400}, "within a year"),
        ({"name": "two\nlines"}, "one line"),
        ({"conversation": "a@b"}, "may not hold"),
        ({"workdir": "nowhere"}, "not a folder"),
        ({"allow": "root"}, "not a grant"),
        ({"allow": 5}, "list of names"),
        ({"to": "pager"}, "no channel 'pager'"),
        ({"quiet": True}, "cannot be quiet"),
        ({"model": "openai:gpt"}, "Only an ask job"),
        ({"routine_data": {"key": object()}}, "routine_data"),
        ({"say": None, "ask": "hi", "max_usd": float("nan")}, "above zero"),
        ({"say": None, "ask": "hi", "model": "a|b:c"}, "may not hold"),
    ],
)
def test_bad_option_is_refused_and_nothing_is_stored(idle, options, words):
    with pytest.raises(Refused, match=words):
        idle.add(**{"when": "every 1h", "say": "hi", **options})
    assert idle.jobs(all=True) == []


def test_asks_and_a_models_jobs_repeat_once_a_minute_at_most(idle):
    fast = idle.add("every 1s", say="a person may")
    assert idle.add("* * * * *", ask="look").state == "active"
    for attempt in (
        lambda: idle.add("every 59s", ask="look"),
        lambda: idle.draft("every 30s", say="hi", author="model"),
        lambda: idle.edit(fast, ask="look"),
        lambda: idle.edit("look", "every 10s"),
    ):
        with pytest.raises(Refused, match="once a minute at most"):
            attempt()


def test_model_gets_no_grant_and_edits_no_privileged_job_without_a_yes(idle):
    job = idle.save(idle.draft("every 1h", say="hi", allow="net", author="model"))
    assert (job.spec.allow, job.spec.proposed) == ((), ("net",))
    with pytest.raises(Refused, match="Only the person"):
        idle.edit(job, allow="net", author="model")
    job = idle.edit(job, allow="net", author="model", confirmed=True)
    assert (job.spec.allow, job.spec.proposed) == (("net",), ())
    with pytest.raises(Refused, match="Only the person"):
        idle.edit(job, say="other", author="model")


def test_batch_is_all_or_nothing(idle):
    with pytest.raises(Refused), idle.batch():
        idle.add("every 1h", say="good")
        idle.add("whenever", say="bad")
    assert idle.jobs() == []


def test_edit_changes_only_what_is_given_and_keeps_the_cadence(idle, clock):
    job = idle.add("every 2h", say="old", retries=2, timeout="5m")
    clock.advance(minutes=47)
    edited = idle.edit(job, run="true", timeout=None, hours="08:00-22:00")
    spec = edited.spec
    assert (edited.id, edited.name, edited.next) == (job.id, "old", job.next)
    assert (spec.say, spec.run, spec.retries, spec.timeout) == (None, "true", 2, 3600)
    assert idle.edit(job, "every 3h").next == clock.now() + timedelta(hours=3)
    with pytest.raises(Refused, match="Name something to change"):
        idle.edit(job)


def test_edit_does_not_move_an_end_that_was_given_from_now(idle, clock):
    job = idle.add("every day at 9:00", say="hi", until="in 72 hours")
    clock.advance(minutes=30)
    assert idle.edit(job, "every day at 10:00").schedule.until == job.schedule.until


def test_overdue_one_off_that_is_moved_fires_only_at_its_new_time(idle, clock):
    job = idle.add("in 1 hour", say="hi")
    clock.advance(hours=2)
    moved = idle.edit(job, "in 3 hours")
    with idle:
        clock.advance(days=1)
    assert [run.slot for run in idle.runs(job)] == [moved.next]


@pytest.mark.parametrize(("before", "after", "total"), [(3, 5, 5), (None, 3, 5), (9, 1, 3)])
def test_edit_of_times_after_two_fires(wake, clock, before, after, total):
    job = wake.add("every 1h", say="hi", times=before)
    clock.advance(hours=2)
    wake.edit(job, times=after)
    clock.advance(days=1)
    assert len(wake.runs(job)) == total


def test_edit_during_the_last_run_adds_no_fire(open_wakeful, clock):
    with open_wakeful(agent=lambda turn: clock.sleep(60)) as wake:
        job = wake.add("every 1h", ask="work", times=1)
        clock.advance(hours=1)
        wake.edit(job, hours="08:00-22:00")
        clock.advance(hours=3)
    assert (len(wake.runs(job)), wake.job(job).state) == (1, "done")


def test_finished_job_needs_a_new_time_to_be_edited(wake, clock):
    job = wake.add("now", say="hi")
    clock.settle()
    with pytest.raises(Refused, match="give it a new time"):
        wake.edit(job, say="again")
    assert wake.edit(job, "in 1 hour", say="again").state == "active"
    clock.advance(hours=1)
    assert [run.result for run in wake.runs(job)] == ["again", "hi"]


def test_queued_run_follows_an_edit_to_another_lane(idle, clock):
    with idle:
        job = idle.add("now", ask="nobody can answer")
        idle.edit(job, say="anybody can")
        clock.settle()
    assert idle.runs(job)[0].result == "anybody can"


def test_edit_of_a_paused_job_starts_nothing(wake, clock, heard):
    job = wake.add("now", ask="plan this", review=True)
    clock.settle()
    wake.pause(job)
    wake.edit(job, ask="plan that")
    clock.settle()
    assert len(heard) == 1
    wake.resume(job)
    clock.settle()
    assert heard[1].message.startswith("[Scheduled] plan that")


def test_reminder_follows_an_edit_to_another_conversation(wake, clock, workdir):
    wake.edit(wake.add("in 1 hour", say="hi", conversation="old"), conversation="new")
    clock.advance(hours=1)
    assert wake.inbox()[0].conversation == f"new@{workdir}"


def test_edit_of_a_job_whose_zone_has_gone_is_refused_until_it_gets_another(open_wakeful):
    wake = open_wakeful()
    job = wake.add("every day at 9am", say="hi", tz="Asia/Tokyo")
    with wake.batch():
        wake.store.db.execute("UPDATE jobs SET schedule = replace(schedule, 'Tokyo', 'Gone')")
    with pytest.raises(Refused, match="Asia/Gone"):
        wake.edit(job, say="hello")
    assert wake.edit(job, say="hello", tz="Asia/Seoul").tz == "Asia/Seoul"


def test_saving_many_at_once_comes_to_the_same_as_adding_each(open_wakeful):
    wake = open_wakeful()
    earlier = wake.add("every 1h", say="stored already", name="old")
    wanted = [
        ("every 1h", {"say": "stored already"}),
        ("every 1h", {"say": "twice"}),
        ("every 1h", {"say": "twice"}),
        ("every 2h", {"say": "twice"}),
        ("every 1h", {"say": "twice", "name": "again"}),
        ("now", {"say": "at once"}),
        *(("in 1 hour", {"say": f"number {n}"}) for n in range(250)),
    ]
    saved = wake.save_all(wake.draft(when, **options) for when, options in wanted)
    assert saved == [wake.job(job.id) for job in saved]
    assert [job.name for job in saved[:6]] == [
        *(earlier.name, "twice", "twice", f"twice-{saved[3].id[:4]}", "again", "at-once")
    ]
    assert [job.spec.say for job in saved] == [options["say"] for _, options in wanted]
    assert len(wake.jobs()) == len(wanted) - 1
    assert [run.name for run in wake.runs()] == ["at-once"]


def test_saving_many_stores_none_if_one_is_refused(open_wakeful):
    wake = open_wakeful()
    drafts = [wake.draft("every 1h", say=f"{n}", name=f"job-{n % 150}") for n in range(151)]
    with pytest.raises(Refused, match='already named "job-0"'):
        wake.save_all(drafts)
    assert wake.jobs() == []


def test_watchers_hear_of_jobs_that_are_saved_together(open_wakeful):
    wake, heard = open_wakeful(), []
    draft = wake.draft("in 1 minute", say="hi")
    with wake.store.db.watch(lambda: heard.append(len(wake.jobs()))):
        wake.save_all([draft])
        assert 1 in heard
