"""No everyday path may cost more as jobs and history pile up."""

import re
import sqlite3
from contextlib import closing

import pytest

from wakeful.store.sqlite import SQLite

pytestmark = pytest.mark.database("sqlite")

SMALL = (
    r"\b(nodes|listeners|problems|migrations|conversations|sqlite_master|CONSTANT ROW"
    r"|runs_open|runs_running|one_send_at_a_time|jobs_failing|sources_failing|questions_open)\b"
)
"""Small tables, and indexes that hold only unfinished work."""
WIDE = (
    r"^SCAN|^SEARCH \w+$|AUTOMATIC|(runs_by_job|autoindex_runs_1) \(job=\?\)|by_next \(state=\?\)"
)
"""A whole table, a job's whole history, or every job in a state."""
FIRST_FEW = (
    r"WHERE state IN \([?,]+\) ORDER BY state, next_at, seq LIMIT",
    r"WHERE state \|\| '' IN \([?,]+\) ORDER BY seq DESC LIMIT",
    r"WHERE r.job (= \?|\+ 0 IS NOT NULL) ORDER BY r.id DESC LIMIT",
    r"^SELECT min\(next_at\) FROM jobs WHERE state = 'active'$",
    r"WHERE job = jobs.seq LIMIT 1 OFFSET",
    r"NOT EXISTS \(SELECT 1 FROM runs r WHERE r.job = jobs.seq\) LIMIT",
    r"WHERE n.job = (r.job|done.seq)\s+ORDER BY n.id DESC LIMIT 1",
)
"""Walks in an index's own order, which stop after a page."""


def live_a_day(open_wakeful, clock):
    with open_wakeful(agent=lambda turn: "ok") as wake:
        wake.add("every 10s", say="tick")
        wake.add("every 10s", say="tick")
        wake.add("after tick", say="tock", name="tock")
        wake.add("now", ask="turn", conversation="main")
        job = wake.add("in 5 seconds", ask="isolated", durable=False)
        wake.add("in 5 seconds", ask="another")
        clock.advance(seconds=20)
        wake.jobs(limit=50)
        wake.jobs(all=True, limit=50)
        wake.runs()
        wake.runs(job.id[:6])
        wake.run("tick")
        wake.edit("tick", say="tack")
        for change in ("pause", "resume", "cancel"):
            wake.change(change, ["tick"])


def is_costly(sql, step):
    if "TEMP B-TREE" in step:
        # These sort only the followers of a job, or unfinished work.
        return not re.search("WHERE waits_for IN|r.finished IS NULL|DISTINCT need", sql)
    paged = any(re.search(form, sql) for form in FIRST_FEW)
    return re.search(WIDE, step) and not paged and not re.search(SMALL, step)


def test_no_query_scans_or_sorts_a_big_table(open_wakeful, clock, store_location, monkeypatch):
    open_wakeful()
    seen = {}

    def execute(self, connection, sql, values):
        seen[sql] = values
        return connection.execute(sql, values)

    def execute_many(self, connection, sql, rows):
        seen[sql] = rows[0]
        connection.executemany(sql, rows)

    monkeypatch.setattr(SQLite, "_execute", execute)
    monkeypatch.setattr(SQLite, "_execute_many", execute_many)
    live_a_day(open_wakeful, clock)

    found = {}
    with closing(sqlite3.connect(store_location)) as connection:
        for sql, values in seen.items():
            plan = [row[3] for row in connection.execute(f"EXPLAIN QUERY PLAN {sql}", values)]
            if steps := [step for step in plan if is_costly(sql, step)]:
                found[sql] = steps
    assert len(seen) > 30
    assert found == {}


def steps_of(wake, work):
    """How many instructions SQLite runs for it."""
    steps = []
    with wake.batch():
        connection = wake.store.db.transaction.connection
        connection.set_progress_handler(lambda: steps.append(1), 1)
        work()
        connection.set_progress_handler(None, 1)
    return len(steps)


@pytest.mark.parametrize(
    "look",
    [
        lambda wake: (wake.turn_on("dream"), wake.turn_off("dream")),
        lambda wake: wake.jobs(states=["done", "cancelled"], limit=8),
        lambda wake: wake.plan_apply("jobs.toml"),
    ],
    ids=["habits", "finished jobs", "a file's jobs"],
)
def test_a_look_for_a_few_jobs_does_not_read_the_others(open_wakeful, workdir, look):
    (workdir / "jobs.toml").write_text('[[job]]\nname = "a"\nwhen = "every 1h"\nsay = "x"\n')
    wake = open_wakeful(agent=lambda turn: "ok")
    alone = steps_of(wake, lambda: look(wake))
    with wake.batch():
        for n in range(300):
            wake.add("in 1 hour", say=f"other {n}")
    assert steps_of(wake, lambda: look(wake)) < alone + 300


def test_search_for_an_identical_job_never_meets_finished_ones(open_wakeful):
    def steps_to_add(wake):
        return steps_of(wake, lambda: wake.cancel(wake.add("in 1 hour", say="the same again")))

    wake = open_wakeful()
    with wake.batch():
        counts = [steps_to_add(wake) for _ in range(100)]
    assert counts[-1] < counts[5] + 50
