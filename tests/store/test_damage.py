"""One damaged value stops nothing else, and is never hidden."""

import json

import pytest

from tests.tools.callers import say
from wakeful import Refused
from wakeful.cli import main

NOT_UTF8 = "CAST(CAST({} AS BLOB) || x'ff' AS TEXT)"
DAMAGE = {
    "sqlite": {
        "text": [NOT_UTF8.replace("{}", "coalesce({}, 'a')"), "x'00ff'"],
        "whole": ["'many'", "9e18"],
        "real": ["'soon'", "1e300", "-1e300"],
    },
    "postgres": {"text": [], "whole": ["-7"], "real": ["'NaN'", "-1e300"]},
}
COLUMNS = {
    "jobs": {
        "text": "id name node waits_for",
        "formed": "state spec schedule memory",
        "whole": "fires",
        "real": "next_at created",
    },
    "runs": {
        "text": "need conversation step input node stop result error reason",
        "formed": "state phase",
        "whole": "job attempt retried crashes tokens count",
        "real": "slot due started finished usd last_slot",
    },
    "messages": {
        "text": "text name conversation",
        "formed": "kind",
        "whole": "run seen",
        "real": "at",
    },
    "deliveries": {
        "text": "channel error",
        "formed": "state",
        "whole": "message can_wait attempts parts_sent uncertain",
        "real": "due",
    },
    "conversations": {"text": "summary", "whole": "start", "real": "cleared spoke"},
    "turns": {"text": "prompt answer transcript", "whole": "run attempt attended", "real": "at"},
    "reviews": {
        "text": "text reason who place",
        "formed": "phase grants decision",
        "whole": "job version run",
        "real": "asked decided",
    },
}


def cases(table, database):
    kinds = DAMAGE[database] | {"formed": [*DAMAGE[database]["text"], "'{{broken'"]}
    return [
        (column, value.format(column))
        for kind, columns in COLUMNS[table].items()
        for column in columns.split()
        for value in kinds[kind]
    ]


def spoil(wake, table, changes, key, ids):
    with wake.batch():
        for (column, value), id in zip(changes, ids, strict=True):
            wake.store.db.execute(f"UPDATE {table} SET {column} = {value} WHERE {key} = ?", id)


def alerts(wake):
    return [message.text for message in wake.inbox(limit=None) if message.kind == "alert"]


@pytest.fixture
def cli(capsys):
    def run(*argv):
        assert main(argv) == 0, (argv, capsys.readouterr().err)
        return "".join(capsys.readouterr())

    return run


def test_damaged_jobs_are_paused_named_and_removable(open_wakeful, clock, database, cli):
    wake, changes = open_wakeful(), cases("jobs", database)
    bad = [wake.add("every 1h", say="bad", name=f"bad-{n}-x") for n in range(len(changes))]
    good = wake.add("every 1h", say="good")
    spoil(wake, "jobs", changes, "seq", [job.seq for job in bad])
    names = [
        j.id if column == "name" else j.name for j, (column, _) in zip(bad, changes, strict=True)
    ]

    listed, exported = cli("list"), wake.export()
    assert exported.names == ["good"]
    for name in names:
        assert f"the job {name} is damaged" in listed
        assert f"the job {name} is damaged" in "".join(exported.notes)
    assert sum("damage" in view for view in json.loads(cli("list", "--json"))) == len(bad)

    with wake:
        clock.advance(hours=3)
    assert [run.job for run in wake.runs()] == [good.id] * 3
    assert sorted(job.name for job in wake.store.jobs.damaged()) == sorted(names)
    assert sorted(alerts(wake)) == sorted(job.advice for job in wake.store.jobs.damaged())
    cli("forecast")

    for name in names:
        for change in (wake.resume, wake.run, lambda job: wake.edit(job, say="new")):
            with pytest.raises(Refused):
                change(name)
        assert "is damaged" in cli("show", name)
        wake.why(name)
        cli("cancel", name)
        cli("delete", name)
    assert (wake.store.jobs.damaged(), wake.jobs(all=True)) == ([], [wake.job(good)])


def test_job_that_reads_again_can_be_resumed_and_is_reported_if_damaged_again(wake, clock):
    job = wake.add("every 1h", say="hi")
    for times in (1, 2):
        spoil(wake, "jobs", [("created", "1e300")], "seq", [job.seq])
        clock.advance(hours=2)
        assert len(alerts(wake)) == times
        spoil(wake, "jobs", [("created", job.created.timestamp())], "seq", [job.seq])
        assert wake.store.jobs.damaged() == []
        assert wake.resume(job).state == "active"


@pytest.mark.parametrize("meanwhile", [False, True])
def test_damaged_queued_runs_fail_aloud_and_hold_up_nothing(
    open_wakeful, clock, database, cli, meanwhile
):
    wake, changes = open_wakeful(), cases("runs", database)
    jobs = [wake.add("every 1h", say=f"job {n}") for n in range(len(changes) + 1)]
    with wake.batch():
        if meanwhile:
            wake.store.recovery.rescue(clock.now())  # The next look for damage is a minute away.
        *bad, good = (wake.run(job).id for job in jobs)
    spoil(wake, "runs", changes, "id", bad)
    cli("list"), cli("runs", "-n", "100"), cli("runs", "--json")

    with wake:
        clock.settle()
        assert wake.get_run(good).state == "done"
        clock.advance(minutes=1)
        clock.advance(hours=1)
    assert {wake.get_run(id).state for id in bad} == {"failed"}
    assert len(alerts(wake)) == len(bad)
    assert {wake.runs(job)[0].state for job in jobs} == {"done"}


def test_damaged_messages_are_sent_and_listed_with_a_mark(hook, open_wakeful, clock, database, cli):
    wake, changes = open_wakeful(), cases("messages", database)
    hook.refuse(503)
    with wake:
        for n in range(len(changes) + 1):
            wake.add("now", say=f"text {n}")
        clock.settle()
    spoil(wake, "messages", changes, "id", [message.id for message in wake.inbox()[1:]])
    hook.answer()
    with wake:
        clock.advance(minutes=5)
    assert ["is damaged" in text for text in hook.texts] == [True] * len(changes) + [False]
    assert cli("inbox", "-n", "100").count("is damaged") == len(changes)


def test_damaged_deliveries_are_reported_and_hold_up_no_other(hook, open_wakeful, clock, database):
    wake, changes = open_wakeful(), cases("deliveries", database)
    hook.refuse(503)
    with wake:
        for n in range(len(changes) + 1):
            wake.add("now", say=f"text {n}")
        clock.settle()
    ids = wake.store.db.integers("SELECT id FROM deliveries ORDER BY id")
    spoil(wake, "deliveries", changes, "id", ids[:-1])
    hook.answer()
    with open_wakeful():
        clock.advance(minutes=5)
    sendable = [n for n, (column, _) in enumerate(changes) if column not in ("channel", "message")]
    assert [text for text in hook.texts if text.startswith("text")] == [
        f"text {n}" for n in (*sendable, len(changes))
    ]
    assert sum("is damaged" in text for text in hook.texts) == len(changes)


def test_damaged_reviews_end_their_runs_aloud(open_wakeful, clock, database, cli):
    changes = cases("reviews", database)
    with open_wakeful(agent=lambda turn: "A plan") as wake:
        *bad, good = (wake.add("now", ask=f"{n}", review=True) for n in range(len(changes) + 1))
        clock.settle()
    for change, job in zip(changes, bad, strict=True):
        spoil(wake, "reviews", [change], "job", [job.seq])
    assert good.command("approve") in cli("list")
    with pytest.raises(Refused):
        wake.approve(bad[changes.index(("grants", "'{broken'"))])
    with open_wakeful():
        clock.advance(minutes=5)
    assert {wake.runs(job)[0].state for job in bad} == {"failed"}
    assert len(alerts(wake)) == len(bad)
    assert wake.review(good).text == "A plan"


def test_node_whose_record_is_damaged_joins_again(wake, clock):
    job = wake.add("every 1h", say="hi")
    spoil(wake, "nodes", [("profile", "'{broken'")], "id", [wake.node.id])
    clock.advance(hours=2)
    assert [run.state for run in wake.runs(job)] == ["done", "done"]


@pytest.mark.parametrize("value", ["'soon'", "'nan'", "'1e300'"])
def test_damaged_marks_stop_nothing(wake, clock, value):
    job = wake.add("every 4h", say="hi")
    clock.advance(hours=4)
    with wake.batch():
        wake.store.db.execute(f"UPDATE marks SET value = {value}")
    clock.advance(hours=12)
    assert [run.state for run in wake.runs(job)] == ["done"] * 4


@pytest.mark.parametrize(("table", "key"), [("conversations", "key"), ("turns", "conversation")])
def test_damaged_conversation_goes_on_and_says_so(
    model, open_wakeful, workdir, database, table, key
):
    model.script = lambda request: "Fine."
    with open_wakeful() as wake:
        for n, change in enumerate(cases(table, database)):
            first = say(wake, workdir, "Hello", conversation=f"c{n}")
            spoil(wake, table, [change], key, [first.conversation])
            assert say(wake, workdir, "Again", conversation=f"c{n}").result == "Fine.", change
            told = "is damaged" in "".join(model.requests[-1].texts())
            assert told == (change[0] != "spoke"), change  # Speaking writes that one anew.
