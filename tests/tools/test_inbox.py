import asyncio

import pytest

from wakeful.core.messages import Draft
from wakeful.tools import Caller
from wakeful.tools.read_inbox import inbox_tool


@pytest.fixture(autouse=True)
def short_pages(monkeypatch):
    monkeypatch.setattr("wakeful.store.recall.PAGE", 2)


def read(wake, workdir, **named):
    answer = asyncio.run(inbox_tool(wake.site, Caller(workdir))(**named))
    return [message["text"] for message in answer.data["messages"]]


def test_model_reads_its_own_folders_results_and_leaves_them_unread(wake, clock, workdir):
    (other := workdir.with_name("other")).mkdir()
    wake.add("now", say="here")
    wake.add("now", say="there", workdir=other)
    clock.settle()
    assert [read(wake, workdir), read(wake, workdir), read(wake, other)] == [
        ["here"],
        [],
        ["there"],
    ]
    assert read(wake, workdir, again=True) == ["here"]
    assert len(wake.inbox(unseen=True)) == 2


def test_alert_is_on_the_first_page_beside_frequent_jobs(wake, clock, workdir):
    for number in range(4):
        wake.add("every 1m", say=f"tick {number}")
    clock.advance(minutes=5)
    with wake.batch():
        wake.store.inbox.post(Draft("alert", "backup failed"), clock.now())
    clock.advance(minutes=5)
    first, second, third = (read(wake, workdir) for _ in range(3))
    assert (first[0], len(first), len(second), third) == ("backup failed", 10, 3, [])
    assert read(wake, workdir, again=True) == ["backup failed", *(first + second)[-9:]]


def test_one_jobs_messages_leave_the_place_in_the_inbox_alone(wake, clock, workdir):
    (other := workdir.with_name("other")).mkdir()
    wake.add("now", say="first")
    wake.add("now", say="second")
    wake.add("now", run="echo salaries", name="theirs", workdir=other)
    clock.settle()
    assert [read(wake, workdir, job=name) for name in ("second", "theirs")] == [["second"], []]
    assert sorted(read(wake, workdir)) == ["first", "second"]
