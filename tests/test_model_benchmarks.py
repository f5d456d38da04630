"""The benchmarks that face a model, at small sizes and with a scripted one."""

from benchmarks import week
from benchmarks.requests.__main__ import main
from tests.scripted_model import ScriptedModel, call


def test_gate_and_isolation_each_send_less_for_the_same_news(monkeypatch):
    monkeypatch.setattr(week, "CHANGES", {1: "failing"})
    gated, isolated, compacted, growing = runs = week.measure(hours=2).values()
    # The first look or every tick, and a second request for the one notice.
    assert [len(traffic.sizes) for traffic in runs] == [3, 25, 25, 25]
    assert gated.messages == isolated.messages == compacted.messages == 1
    assert sum(gated.sizes) < sum(isolated.sizes) < sum(growing.sizes)
    assert growing.sizes == sorted(set(growing.sizes))


def test_requests_are_scored_by_the_job_that_they_leave(capsys, sandbox):
    ours = [
        *[
            call("schedule", when="45m", say="plants"),
            call("schedule", when="in 45m", say="plants"),
        ],
        call("schedule", when="every Saturday at 10:00", say="List the issues"),
        call("schedule", when="every 15m", ask="Is the queue stuck?", only_if="test -e queue"),
        call("schedule", when="tomorrow at 13:00", ask="Translate the README into French"),
        call("schedule", when="every day at 16:00", say="Hello"),
        *["I will."] * 5,
    ]
    bare = [
        call("schedule", cron="45 14 * * *", prompt="plants", recurring=True),
        call("schedule", cron="0 10 * * 6", prompt="List the issues", recurring=True),
        *[call("schedule", cron="soon", prompt="queue", recurring=True)] * 2,
        *["I will."] * 7,
    ]
    with ScriptedModel(ours + bare) as model:
        main([f"--base-url={model.url}", "--model=scripted", "--set=development"])
    assert {
        "| Right job | 1 of 10 | 1 of 10 |",
        "| Right after a refusal | 1 of 1 | 0 of 1 |",
        "| Wrong: no call | 5 | 7 |",
        "| Wrong: fixed text in place of work | 1 | 0 |",
        "| Wrong: option that nobody asked for | 1 | 0 |",
        "| Wrong: wrong times | 1 | 0 |",
        "| Wrong: task lost | 1 | 0 |",
        "| Wrong: repeats, but should not | 0 | 1 |",
        "| Wrong: refused, and not put right | 0 | 1 |",
    } <= set(capsys.readouterr().out.splitlines())
