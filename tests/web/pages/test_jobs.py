import json
import re

import pytest

from tests.routines.mission.crew import Crew, story
from tests.scripted_model import Reply, call
from wakeful.shell import sandbox_fault


def names(response):
    return re.findall(r'class="name" href="/jobs/\w+">([^<]+)', response.text)


def test_jobs_are_searched_filtered_and_paged(web):
    with web.wake.batch():
        for number in range(32):
            web.wake.add(
                f"in {number + 1} hours", say="喝水" if number == 7 else "x", name=f"j{number}"
            )
        web.wake.pause("j0")

    first = web.browser.get("/jobs")
    assert names(first) == [f"j{number}" for number in range(1, 31)]
    assert 'rel="next" href="/jobs?show=live&amp;q=&amp;offset=30"' in first.text
    assert names(web.browser.get("/jobs?offset=30")) == ["j31", "j0"]
    assert names(web.browser.get("/jobs?show=paused")) == ["j0"]
    assert names(web.browser.get("/jobs?q=喝水")) == ["j7"]


def test_buttons_take_a_job_through_its_life(web, wake, submit, read, clock):
    place = f"/jobs/{wake.add('every day at 18:00', say='Go home', name='home').id}"
    ran = submit(f"{place}/run")
    clock.settle()
    assert "Result Go home" in read(ran.url.path)

    refused = submit(f"{place}/delete")
    assert (refused.status_code, "cannot be deleted" in read(refused)) == (400, True)
    states = {"pause": "paused", "resume": "active", "cancel": "cancelled", "archive": "archived"}
    for change, state in states.items():
        assert f"home {state}" in read(submit(f"{place}/{change}"))
    submit(f"{place}/delete")
    assert wake.jobs(all=True) == []


@pytest.mark.parametrize(
    ("fields", "fault"),
    [
        ({"when": "30m"}, "could mean once or repeatedly"),
        ({"retries": "many"}, '“Retries” must be a whole number, not "many"'),
        ({"action": "routine"}, "Choose what the job does"),
        ({"action": "ask"}, "model"),
    ],
)
def test_refused_form_says_why_and_keeps_what_was_typed(web, submit, read, fields, fault):
    answer = submit("/new", **{"when": "in 1 hour", "action": "say", "text": "Typed", **fields})
    assert answer.status_code == 400
    assert fault in read(answer).partition("New job When")[0]
    assert ">Typed</textarea>" in answer.text
    assert web.wake.jobs() == []


def test_addresses_that_name_nothing_are_refused(web, submit):
    job = web.wake.add("in 1 hour", say="x")
    for path in ("/jobs/nope", "/runs/7", f"/runs/{10**30}", "/runs/7/review", "/chat?c=main@/etc"):
        assert web.browser.get(path).status_code == 404
    for path in ("/jobs?show=lost", "/jobs?offset=-1", f"/inbox?before={10**30}", "/jobs?q=%00"):
        assert web.browser.get(path).status_code == 400
    assert submit(f"/jobs/{job.id}/close").status_code == 404


def test_run_shows_its_tool_calls_and_tokens(serving, model, read, clock, workdir):
    (workdir / "notes.txt").write_text("three commits")
    reading = Reply(calls=[call("read_file", path="notes.txt")], usage=(1000, 10))
    model.script = [reading, Reply("A good day.", usage=(1200, 20))]
    serving.add("in 1 minute", ask="Report", name="report")
    clock.advance(minutes=1)

    page = read(f"/runs/{serving.runs('report')[0].id}")
    assert re.search(r"\[Scheduled\] Report read_file notes.txt .*three commits.* A good day", page)
    assert "Due Wed 10 Mar 08:01 Started Wed 10 Mar 08:01 Done" in page
    assert "Tokens2,230 Requests2" in page


def test_decision_on_an_older_version_is_refused_and_shows_the_new(serving, model, submit, read):
    model.script = ["Read the logs", "Delete everything"]
    run = serving.wait(serving.add("now", ask="Tidy up", name="tidy")).run
    serving.rework("tidy", "Do more")
    serving.wait("tidy")
    place = f"/runs/{run.id}/review"

    for page in (f"/runs/{run.id}", "/jobs/tidy"):
        assert "has a plan for you, which expires in 7 days. " in read(page)
    stale = read(submit(place, decision="approve", version=1))
    assert "Version 1 is not under review" in stale
    assert "The plan Delete everything" in stale
    assert submit(place, decision="approve").status_code == 400
    assert "Say what should change" in read(submit(place, decision="rework", version=2))
    assert serving.review("tidy").version == 2
    assert "plan rejected" in read(submit(place, decision="reject", version=2))
    assert "Version 2 is not under review" in read(submit(place, decision="approve", version=2))


def test_review_shows_every_command_that_the_job_runs(serving, read):
    job = serving.add("now", run="make", check="make clean", review=True)
    assert "Check: make clean" in read(f"/runs/{serving.wait(job).run.id}/review")


def test_refused_form_does_not_send_the_signing_secret_back(submit):
    answer = submit("/new", when="webhook", action="say", signing_secret="known-to-two")
    assert (answer.status_code, "known-to-two" in answer.text) == (400, False)
    assert "Enter it again" in answer.text


def test_job_that_ended_in_failure_is_not_called_done(serving, read):
    serving.wait(serving.add("now", run="exit 3", name="once"))
    assert "once ended" in read("/jobs/once")


def test_every_kind_of_error_gets_the_error_page(web, submit, read, monkeypatch):
    monkeypatch.setattr("wakeful.web.pages.overview.make_timeline", lambda site: 1 / 0)
    get, post = web.browser.get, web.browser.post
    cases = [
        (get("/jobs?offset=x"), 400, "offset: Expected"),
        (get("/inbox?unread=perhaps"), 400, "unread: Expected"),
        (get("/jobs?show=<b>"), 400, "<b>"),
        (get("/runs/latest"), 404, "There is no page at this address."),
        (get("/jobs/nothing"), 404, "nothing"),
        (submit("/reviews"), 405, "Method Not Allowed"),
        (post("/new"), 403, "Reload the page"),
        (submit("/new", text="x" * 2**20), 413, "over the limit of 1 MB"),
        (get("/"), 500, "Its log has the details."),
    ]
    for answer, status, words in cases:
        assert (answer.url, answer.status_code) == (answer.url, status)
        assert "That did not work" in read(answer) and words in read(answer)


@pytest.mark.database("sqlite", "postgres")
def test_every_page_is_drawn_from_either_database(web, serving, model, read, clock):
    model.script = ["Read the logs", "A good day."]
    plan = serving.wait(serving.add("now", ask="Tidy up", name="tidy")).run
    serving.add("in 1 minute", ask="Report", name="report", conversation="main")
    serving.add("every 1 minute", run="exit 3", name="backup")
    clock.advance(minutes=1)

    expected = {
        "/": "backup failed: ",
        "/jobs?q=BACK": "backup failing",
        "/jobs/backup": "exit status 3",
        f"/runs/{serving.runs('report')[0].id}": "Result A good day.",
        "/reviews": "Read the logs",
        f"/runs/{plan.id}/review": "Approve version 1",
        "/inbox": "A good day.",
        "/chat": "A good day.",
    }
    for path, words in expected.items():
        assert words in read(path)


@pytest.fixture
def planned(serving, model, submit):
    """The run that holds the plan of the mission "m", which was started from the page."""
    if fault := sandbox_fault():
        pytest.skip(fault)
    model.script = crew = Crew()
    crew.stories = [story("a"), story("b", 2)]
    submit("/mission", text="Build it", name="m", max_usd="2")
    return serving.wait("m").run


def test_refused_mission_keeps_what_was_typed(submit):
    answer = submit("/mission", text="Build it", max_usd="lots")
    assert (answer.status_code, "“Most dollars” must be a number" in answer.text) == (400, True)
    assert ">Build it</textarea>" in answer.text


def test_review_takes_up_an_edit_of_the_mission_plan(planned, serving, web, home, read):
    place, prd = f"/runs/{planned.id}/review", home.path / "missions" / planned.job / "prd.json"
    assert "第 1 版方案" in read(web.browser.get(place, headers={"Accept-Language": "zh"}))
    prd.write_text("{")
    broken = read(place)
    assert ("is not valid JSON" in broken, "Reject" in broken) == (True, True)

    prd.write_text(json.dumps({"stories": [story("c")]}))
    assert "Approve version 1" in read(f"{place}?watching=true")
    edited = read(place)
    assert ("Check: test -f c" in edited, "Approve version 2" in edited) == (True, True)


def test_mission_shows_its_stories_and_is_continued(planned, serving, web, submit, read):
    serving.continue_mission("m", max_iterations=1)
    assert serving.job("m").spec.max_usd == 2
    assert "0 of 2 passed" in read("/jobs/m") and "Continue…" not in read("/jobs/m")
    assert "Check: test -f b" in read(f"/runs/{planned.id}/review")

    version = serving.review("m").version
    landing = submit(f"/runs/{planned.id}/review", decision="approve", version=version)
    assert landing.url.path == f"/jobs/{planned.job}"
    serving.wait("m")
    assert "Continue…" in read("/jobs/m")
    serving.mark_seen(serving.inbox())
    assert "The mission m stopped unfinished. It reached its limit" in read("/")
    assert '"pill failed">unfinished' in web.browser.get("/jobs?show=all").text
    assert 'name="max_iterations" aria-describedby="max_iterations-hint" value="1"' in (
        web.browser.get("/jobs/m/continue").text
    )
    refused = submit("/jobs/m/continue", max_iterations="1", max_usd="3.5")
    assert "has used 1 of 1 iterations" in read(refused) and 'value="3.5"' in refused.text

    spent = submit("/jobs/m/continue", max_iterations="2", max_tokens="1")
    assert re.findall(r'name="(\w+)"[^>]* aria-invalid', spent.text) == ["max_tokens"]

    submit("/jobs/m/continue", max_iterations="2", max_usd="3.5")
    assert (serving.wait("m").state, serving.job("m").spec.max_usd) == ("done", 3.5)
    page = read("/jobs/m")
    assert "2 of 2 passed" in page and "Continue…" not in page
    assert re.search("verified Make a .* 1 attempt .* verified Make b", page)


def test_mission_that_waits_for_tomorrow_says_so(planned, serving, home, clock, submit, read):
    home.configure({"daily_tokens": 1})
    clock.advance(minutes=1)
    serving.approve("m")
    clock.advance(minutes=1)
    page = read("/jobs/m")
    assert "m waiting" in page and "It waits until Thu 11 Mar 00:00" in page and "Continue…" in page
    serving.mark_seen(serving.inbox())
    assert "1 thing needs you" in read("/") and "budget is spent" in read("/")


def test_form_says_that_an_identical_job_is_paused(serving, submit, read):
    serving.pause(serving.add("every 1h", say="hi"))
    assert "It is paused" in read(submit("/new", when="every 1h", action="say", text="hi"))


@pytest.mark.parametrize(("choice", "overlap"), [({}, "queue"), ({"overlap": "skip"}, "skip")])
def test_form_derives_a_default_again_unless_it_is_chosen(serving, web, submit, choice, overlap):
    job = serving.add("every 1h", say="hi")
    form = web.browser.get(f"/jobs/{job.id}/edit").text
    was = dict(re.findall(r'name="was-(\w+)" value="(.*?)"', form))
    fields = was | {f"was-{key}": value for key, value in was.items()}
    submit(f"/jobs/{job.id}/edit", **fields | {"when": "webhook"} | choice)
    assert serving.job(job).spec.overlap == overlap
