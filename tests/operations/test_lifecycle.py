import pytest

from wakeful import NotFound, Refused

AFTER = {
    "active": "paused active cancelled - -",
    "paused": "paused active cancelled - -",
    "done": "- - - archived gone",
    "cancelled": "- - cancelled archived gone",
    "archived": "- - - archived gone",
}
CHANGES = ("pause", "resume", "cancel", "archive", "delete")


@pytest.mark.parametrize("state", AFTER)
def test_each_change_from_each_state(wake, clock, state):
    steps = {"paused": ["pause"], "cancelled": ["cancel"], "archived": ["cancel", "archive"]}
    for change, expected in zip(CHANGES, AFTER[state].split(), strict=True):
        job = wake.add("now" if state == "done" else "every 1h", say=change)
        for step in steps.get(state, []):
            getattr(wake, step)(job)
        clock.settle()
        if expected == "-":
            with pytest.raises(Refused, match=f"is {state}, so it cannot be"):
                getattr(wake, change)(job)
            assert wake.job(job).state == state
        elif expected == "gone":
            wake.delete(job)
            assert job.id not in [run.job for run in wake.runs()]
            with pytest.raises(NotFound):
                wake.job(job)
        else:
            assert getattr(wake, change)(job).state == wake.job(job).state == expected


def test_slots_in_a_pause_are_one_skipped_record(wake, clock):
    job = wake.pause(wake.add("every 1h", say="hi", missed="all"))
    clock.advance(hours=3, minutes=30)
    wake.resume(job)
    clock.advance(minutes=30)
    ran, skipped = wake.runs(job)
    assert (ran.state, ran.slot) == ("done", clock.now())
    assert (skipped.state, skipped.reason) == ("skipped", "3 runs came due while it was paused")


def test_one_off_whose_time_fell_in_a_pause_runs_late(wake, clock):
    job = wake.pause(wake.add("in 1 hour", say="hi"))
    clock.advance(hours=2)
    wake.resume(job)
    clock.settle()
    assert wake.runs(job)[0].reason.startswith("1 hour late")


def test_pause_holds_a_queued_run_but_not_one_by_hand(open_wakeful, clock):
    wake = open_wakeful()
    job = wake.pause(wake.add("now", say="hi"))
    with wake:
        wake.run(job)
        clock.advance(hours=1)
        assert [run.state for run in wake.runs(job)] == ["done", "queued"]
        wake.resume(job)
        clock.settle()
    assert ([run.state for run in wake.runs(job)], wake.job(job).state) == (["done"] * 2, "done")


def test_cancel_ends_the_running_run_and_those_behind_it(open_wakeful, clock):
    with open_wakeful(agent=lambda turn: clock.sleep(600)) as wake:
        job = wake.add("every 1m", ask="work", overlap="queue")
        clock.advance(minutes=2)
        wake.cancel(job)
        clock.advance(hours=1)
        with pytest.raises(Refused, match="is cancelled"):
            wake.run(job)
    ends = [(run.state, run.reason) for run in wake.runs(job)]
    assert ends == [("cancelled", "the job was cancelled")] * 2


def test_job_with_an_open_run_cannot_be_deleted(open_wakeful, clock):
    with open_wakeful() as wake:
        job = wake.add("now", say="hi")
        clock.settle()
    wake.run(job)
    with pytest.raises(Refused, match="has not ended yet"):
        wake.delete(job)


def test_change_to_all_passes_over_jobs_that_moved_on(open_wakeful):
    wake = open_wakeful()
    first, second = wake.add("every 1h", say="one"), wake.add("every 1h", say="two")
    targets = wake.targets("pause")
    wake.cancel(first)
    assert [job.id for job in wake.change("pause", targets)] == [second.id]


def test_job_that_is_not_durable_runs_in_its_node_and_ends_with_it(wake, open_wakeful, clock):
    with open_wakeful(agent=lambda turn: "its own") as owner:
        job = owner.add("every 1h", ask="look", durable=False)
        assert wake.add("every 1h", ask="look", durable=False).id != job.id
        clock.advance(hours=1)
    clock.advance(hours=2)
    assert [run.result for run in wake.runs(job)] == ["its own"]
    assert wake.job(job).state == "cancelled"
    wake.edit(job, "in 1 minute")
    clock.advance(minutes=1)
    assert wake.runs(job)[0].result == "ok"


def test_job_that_is_not_durable_ends_with_a_handle_that_never_served(open_wakeful):
    wake = open_wakeful()
    with pytest.raises(Refused), wake.batch():
        wake.add("every 1h", say="undone", durable=False)
        wake.add("whenever", say="bad")
    job = wake.add("every 1h", say="hi", durable=False)
    assert list(wake.store.nodes.alive()) == [job.node]
    wake.close()
    assert open_wakeful().job(job).state == "cancelled"


def test_job_whose_node_has_gone_cannot_be_run_by_hand(open_wakeful, clock):
    with open_wakeful() as wake:
        job = wake.add("now", say="hi", durable=False)
        clock.settle()
    with pytest.raises(Refused, match="its program has ended"):
        wake.run(job)


def test_list_is_soonest_first_and_can_be_searched_and_paged(open_wakeful):
    wake = open_wakeful()
    for hours, text in enumerate(["paused", "gone", "Water 100%", "water 1000"], 1):
        wake.add(f"in {hours} hours", say=text)
    wake.pause("paused")
    wake.cancel("gone")

    def names(**options):
        return [job.name for job in wake.jobs(**options)]

    assert names() == ["water-100", "water-1000", "paused"]
    assert names(all=True, limit=2, offset=1) == ["water-100", "gone"]
    assert names(search="WATER 100%") == ["water-100"]
    for bad in ({"limit": 0}, {"offset": -1}, {"states": ["lost"]}, {"search": "\udcff"}):
        with pytest.raises(Refused):
            names(**bad)


def test_runs_by_hand_cannot_pile_up_without_limit(open_wakeful):
    wake = open_wakeful()
    job = wake.add("every 1h", say="hi")
    with wake.batch():
        for _ in range(100):
            wake.run(job)
    with pytest.raises(Refused, match="100 runs of hi are waiting"):
        wake.run(job)
