import threading

from tests.scripted_model import Error


def test_retrying_and_hung_model_is_shown_and_can_be_stopped(
    serving, model, clock, read, submit, eventually
):
    released, replies = threading.Event(), [Error(503, "overloaded", retry_after=30)]
    model.script = lambda _request: replies.pop() if replies else released.wait(30) and "Late."
    serving.add("now", ask="Report", name="report")
    clock.settle()
    for page in (read("/"), read("/runs/1"), serving.why("report").next[0]):
        assert "overloaded" in page and "The next try is at Wed 10 Mar 08:00:30" in page

    clock.advance(seconds=30, settle=False)
    eventually(lambda: len(model.requests) == 2)
    clock.advance(minutes=5, settle=False)
    for page in (read("/"), read("/runs/1")):
        assert "overloaded" in page and "5 minutes ago, and is waiting for the answer" in page

    submit("/runs/1/stop")
    assert serving.wait("report").state == "cancelled"
    released.set()
    page = read("/runs/1")
    assert "A request to the model failed" in page
    assert "waiting for the answer" not in page and "Stop the run" not in page


def test_run_keeps_earlier_attempts_and_its_passed_check(wake, clock, read):
    flaky = "test -f tried || { touch tried; echo no route; exit 3; }"
    wake.add("now", run=flaky, retries=1, check="echo 12 tests passed")
    clock.settle()
    assert "next try at 08:00 The command ended with exit status 3: no route" in read("/")
    clock.advance(minutes=1)
    page = read("/runs/1")
    steps = ["Attempt 1 started", "Attempt 1 failed", "no route", "Attempt 2 started"]
    places = [page.index(step) for step in [*steps, "Its check passed 12 tests passed"]]
    assert places == sorted(places)


def test_closed_gate_shows_what_it_printed(wake, clock, read):
    wake.add("now", say="Disk is full", only_if="echo 41% used; false")
    clock.settle()
    assert "Its condition was not met 41% used" in read("/runs/1")


def test_command_output_stays_as_printed_after_the_job_becomes_a_prompt(wake, clock, read):
    job = wake.add("every 1h", run="echo '- 5 degrees'")
    clock.advance(hours=1)
    wake.edit(job, ask="Tell me the weather")
    assert wake.job(job).spec.run is None
    for path in ("/", "/inbox", "/runs/1", f"/jobs/{job.id}"):
        assert "- 5 degrees" in read(path), path
