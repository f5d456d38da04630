from concurrent.futures import ThreadPoolExecutor

import pytest


def test_wait_in_another_handle_wakes_when_the_run_ends(open_wakeful, clock):
    async def agent(turn):
        await clock.sleep(30)
        return "slowly"

    waiter = open_wakeful()
    with open_wakeful(agent=agent) as wake, ThreadPoolExecutor() as pool:
        job = wake.add("in 10 seconds", ask="work")
        waiting = pool.submit(waiter.wait, job.name, 3600)
        clock.advance(seconds=20)
        assert not waiting.done()
        clock.advance(seconds=20)
        assert (waiting.result().state, waiting.result().run.result) == ("done", "slowly")


def test_wait_times_out_with_the_current_state(open_wakeful):
    wake = open_wakeful()
    standing = wake.wait(wake.add("now", say="hi"), 0.01)
    assert (standing.state, standing.run.state) == ("timeout", "queued")


def test_wait_on_a_job_that_is_not_due_in_time_returns_at_once_and_says_why(wake):
    standing = wake.wait(wake.add("tomorrow at 9", say="hi"), "2h")
    assert (standing.state, standing.run) == ("timeout", None)
    assert standing.note.startswith("It is not due until Thu 11 Mar 09:00")


@pytest.mark.parametrize(
    ("options", "state"), [({"run": "exit 4"}, "failed"), ({"say": "hi", "review": True}, "review")]
)
def test_wait_returns_a_failure_or_a_review(wake, options, state):
    assert wake.wait(wake.add("now", **options)).state == state


def test_wait_returns_the_run_that_worked_not_the_slots_that_stood_aside(open_wakeful, clock):
    async def agent(turn):
        await clock.sleep(150)
        return "worked"

    with open_wakeful(agent=agent) as wake:
        job = wake.add("every 1m", ask="work")
        clock.advance(seconds=215)
        assert wake.runs(job)[0].state == "skipped"
        assert wake.wait(job).run.result == "worked"
