"""Long lists are read a part at a time, and come out as if they were read whole."""

from wakeful.core.messages import Draft
from wakeful.operations import listings
from wakeful.store import job_search, jobs


def names(found):
    return [each.name for each in found]


def test_finished_jobs_of_several_states_come_newest_first(open_wakeful):
    wake = open_wakeful()
    for n in range(7):
        job = wake.add("in 1 hour", say="x", name=f"j{n}")
        if n != 5:
            wake.cancel(job)
        if n % 2 == 0:
            wake.archive(job)
    states = ["cancelled", "archived"]
    assert names(wake.jobs(states=states)) == ["j6", "j4", "j3", "j2", "j1", "j0"]
    assert names(wake.jobs(states=states, limit=2, offset=2)) == ["j3", "j2"]


def test_job_that_moves_while_the_list_is_read_comes_once(open_wakeful, monkeypatch):
    monkeypatch.setattr(jobs, "PAGE", 2)
    wake = open_wakeful()
    for n in range(5):
        wake.add(f"in {9 - n} hours", say="x", name=f"j{n}")
    listed = wake.each_job()
    first = next(listed)
    wake.edit(first, "in 20 hours")
    assert names([first, *listed]) == ["j4", "j3", "j2", "j1", "j0"]


def test_runs_are_read_across_pages_up_to_the_limit(open_wakeful, monkeypatch):
    monkeypatch.setattr(listings, "PAGE", 2)
    wake = open_wakeful()
    job = wake.add("in 1 hour", say="x")
    ids = [wake.run(job).id for _ in range(5)][::-1]
    assert [run.id for run in wake.each_run()] == ids
    assert [run.id for run in wake.each_run(job, limit=3)] == ids[:3]


def test_chatty_job_does_not_hide_what_another_sent_to_the_conversation(open_wakeful, clock):
    wake = open_wakeful(agent=lambda turn: "ok")
    rare, chatty = (wake.add("in 1 hour", ask=text, conversation="main") for text in "ab")
    with wake.batch():
        for n, job in enumerate([rare, *[chatty] * 1100]):
            wake.store.inbox.post(Draft("result", str(n)), clock.now(), job=job)
    sent = wake.store.recall.sent_to(rare.conversation, None, per_job=2)
    assert [message.text for message in sent] == ["1100", "1099", "0"]


def test_search_finds_the_same_whether_or_not_the_words_are_gathered(
    open_wakeful, clock, monkeypatch
):
    monkeypatch.setattr(job_search, "BLOCK", 3)
    monkeypatch.setattr(job_search, "FEW", 0)
    texts = ["Water plants", "给客户回电话", "100% rye", "water bill", "pay bill", "call", "电话费"]

    def check(wake):
        everything = wake.jobs(all=True)
        for search in ("ATER", "bill water", "电话", "话", "0%", "_", "zebra", "pay", "j1"):
            expected = [
                job.name
                for job in everything
                if all(w in f"{job.name} {job.spec.text}".lower() for w in search.lower().split())
            ]
            assert names(wake.jobs(search=search)) == expected
            assert names(wake.each_job(search=search, limit=2)) == expected[:2]
            assert names(wake.jobs(search=search, limit=1, offset=1)) == expected[1:2]

    def words(wake):
        return [
            each for (each,) in wake.store.db.rows("SELECT words FROM job_words ORDER BY block")
        ]

    with open_wakeful() as wake:
        for n, text in enumerate(texts):
            wake.add("in 1 day", say=text, name=f"j{n}")
        check(wake)
        clock.advance(minutes=2)
        assert ["电话" in each for each in words(wake)] == [True, False]
        check(wake)

        wake.edit("j0", say="feed the zebra")
        wake.cancel("j4")
        wake.delete("j4")
        assert words(wake) == [None, None]
        check(wake)
        clock.advance(minutes=2)
        assert [("zebra" in each, "pay" in each) for each in words(wake)] == [(1, 0), (0, 0)]
        check(wake)
