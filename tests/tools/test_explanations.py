"""`list_jobs` says what is wrong, why a job did not run, and what was spent."""

import json

import pytest

from tests.tools.callers import Tools
from wakeful.errors import NotFound, Refused


@pytest.fixture
def other(workdir):
    (folder := workdir.with_name("other")).mkdir()
    return folder


@pytest.fixture
def group(wake, workdir, monkeypatch):
    monkeypatch.setattr(wake.store.chats, "is_shared", lambda key: "group" in (key or ""))
    return Tools(wake, workdir, conversation="group")


def spend(wake, job, day, usd):
    wake.run(job)
    run = wake.wait(job).run
    with wake.batch():
        wake.store.ledger.reserve(run, day, "model", int(usd * 1000), usd)


def test_why_tells_of_skipped_times_and_of_the_next(tools, wake, clock):
    wake.add("every 1h", say="Stretch")
    wake.skip("stretch")
    clock.advance(hours=1)
    answer, expected = tools.list_jobs(why="stretch"), wake.why("stretch")
    assert (answer.data["past"], answer.data["next"]) == (expected.past, expected.next)
    assert "skipped" in answer and "Next: " in answer


def test_problems_and_reasons_of_other_folders_are_withheld(tools, group, wake, other):
    wake.add("every 1h", run="echo disk full; exit 3", name="mine")
    wake.add("every 1h", run="echo salaries; exit 3", name="theirs", workdir=other)
    for name in ("mine", "theirs"):
        wake.run(name)
        wake.wait(name)
    listing, why = tools.list_jobs(), tools.list_jobs(why="theirs")
    problems = {each["name"]: each["text"] for each in listing.data["problems"]}
    assert "disk full" in problems["mine"] and "another folder" in problems["theirs"]
    assert "salaries" not in json.dumps([listing, listing.data, why, why.data])
    assert group.list_jobs().data["problems"] == []
    with pytest.raises(NotFound, match=r'^No job "mine" was made in this group'):
        group.list_jobs(why="mine")


def test_spending_names_only_what_the_caller_may_read(tools, group, wake, other):
    mine = wake.add("every 1h", say="Mine")
    spend(wake, mine, "2027-03-03", 8)
    spend(wake, mine, "2027-03-04", 1)
    spend(wake, wake.add("every 1h", run="true", name="theirs", workdir=other), "2027-03-10", 2)
    group.schedule("every 1h", say="Ours")
    spend(wake, "ours", "2027-03-10", 4)

    assert tools.list_jobs(cost_days="7").splitlines()[1:7] == [
        "Spent in all in the 7 days up to and including 2027-03-10: $7.00, 7,000 tokens",
        "- ours: $4.00, 4,000 tokens",
        "- mine: $1.00, 1,000 tokens",
        "- all other jobs: $2.00, 2,000 tokens",
        "2027-03-04: $1.00, 1,000 tokens",
        "2027-03-10: $6.00, 6,000 tokens",
    ]
    data = json.loads(json.dumps(group.list_jobs(cost_days=7).data))
    assert (data["spent"]["known_usd"], list(data["by_job"]), data["by_day"]) == (4, ["ours"], {})
    with pytest.raises(Refused, match="from 1 to"):
        tools.list_jobs(cost_days=-1)
