"""Living with a reminder: snooze, nag, skip, move, pause until, jitter, pace, and a new zone."""

from datetime import datetime

import pytest

from tests.tools.callers import Person, Tools
from wakeful import Refused
from wakeful.cli import main
from wakeful.timing import format_instant

pytestmark = pytest.mark.database("sqlite")
both = pytest.mark.database("sqlite", "postgres")


def sent(wake, tz="Asia/Shanghai"):
    """When each result came."""
    results = (each for each in reversed(wake.inbox(limit=None)) if each.kind == "result")
    return [format_instant(each.at, tz, now=each.at) for each in results]


def next_of(wake, job):
    job = wake.job(job)
    return job.next and format_instant(job.next, job.tz, now=job.next)


def leap_to(wake, clock, text):
    """Lives up to a moment, and wakes only when the job is due."""
    end = datetime.fromisoformat(text)
    while clock.now() < end:
        due = (
            at
            for job in wake.jobs()
            for at in (job.deferred_at, job.state == "active" and job.next)
            if at
        )
        clock.advance_to(min([end, *due]))


@both
def test_standup_is_skipped_moved_and_paused_across_a_restart_and_a_clock_change(
    open_wakeful, clock
):
    wake, zone = open_wakeful(), "America/New_York"  # Its clocks go forward on Sunday 14 March.
    wake.add("weekdays at 9:00", say="Standup", name="standup", tz=zone)
    assert next_of(wake, wake.skip("standup")) == "Thu 11 Mar 09:00"
    assert next_of(wake, wake.move("standup", "10:30am")) == "Thu 11 Mar 10:30"
    wake.skip("standup", "monday")
    assert wake.why("standup").next[:3] == [
        "It skips Wed 10 Mar 09:00.",
        "The run of Thu 11 Mar 09:00 is moved to Thu 11 Mar 10:30.",
        "It skips Mon 15 Mar.",
    ]
    assert wake.forecast(7).outlooks[0].count == 3
    with open_wakeful() as serving:
        leap_to(serving, clock, "2027-03-16T12:00-04:00")
        serving.pause("standup", "friday")
    assert wake.forecast(4).outlooks[0].count == 1
    with open_wakeful() as serving:
        leap_to(serving, clock, "2027-03-19T12:00-04:00")
    assert sent(wake, zone) == [
        "Thu 11 Mar 10:30",
        "Fri 12 Mar 09:00",
        "Tue 16 Mar 09:00",
        "Fri 19 Mar 09:00",
    ]
    assert [run.reason for run in reversed(wake.runs()) if run.state == "skipped"] == [
        "you had it skipped",
        "you had it skipped",
        "2 runs came due while it was paused",
    ]


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("10am", "Thu 11 Mar 10:00"),
        ("下午3点", "Thu 11 Mar 15:00"),
        ("30m", "Thu 11 Mar 08:00"),
        ("in 2 hours", "Wed 10 Mar 10:00"),
        ("today 3pm", "Wed 10 Mar 15:00"),
        ("to friday", "Fri 12 Mar 07:30"),
        ("周六上午10点", "Sat 13 Mar 10:00"),
    ],
)
def test_move_reads_a_time_as_people_mean_it(open_wakeful, words, expected):
    wake = open_wakeful()
    wake.add("every Thursday at 7:30am", say="Bins", name="bins")
    assert next_of(wake, wake.move("bins", words)) == expected
    assert next_of(wake, wake.skip("bins")) == "Thu 18 Mar 07:30"


@pytest.mark.parametrize(
    ("verb", "values", "error"),
    [
        ("skip", ("once",), "runs only once"),
        ("skip", ("daily", "2027-03-01"), "no run still to come|past"),
        ("skip", ("hook",), "has no next time"),
        ("move", ("daily", "tomorrow at 9am"), "anyway"),
        ("move", ("daily", "every day at 10"), "is not one time"),
        ("snooze", ("daily",), "has sent no message yet"),
        ("snooze", ("daily", "10"), 'Write "10m"'),
        ("done", ("daily",), "has sent no message yet"),
        ("pause", ("daily", "whenever"), "whenever"),
    ],
)
def test_what_cannot_be_done_is_refused(open_wakeful, verb, values, error):
    wake = open_wakeful()
    for name, when in {"daily": "every day at 9:00", "once": "in 1h", "hook": "webhook"}.items():
        wake.add(when, say="Hi", name=name)
    before = wake.jobs()
    with pytest.raises(Refused, match=error):
        getattr(wake, verb)(*values)
    assert wake.jobs() == before


def test_skips_outlast_an_edit_and_an_export_and_can_be_undone(open_wakeful, workdir, tmp_path):
    wake, file = open_wakeful(), workdir / "jobs.toml"
    job = wake.add("every day at 9:00", say="Hi", name="hi", tz="local")
    wake.skip("hi", "tomorrow"), wake.skip("hi", "tomorrow"), wake.move("hi", "11am")
    assert wake.add("every day at 9:00", say="Hi", name="hi", tz="local").id == job.id
    wake.pause("hi", "2027-03-20")
    file.write_text(text := wake.export(workdir).text)
    assert 'skip = ["2027-03-11"]' in text and 'tz = "local"' in text
    assert wake.plan_apply(file).unchanged == ["hi"]
    other = open_wakeful(store=tmp_path / "other.db")
    other.apply(file)
    assert other.export(workdir).text == text
    before = wake.resume("hi")
    receipt = wake.receipt(wake.edit("hi", "every day at 7:00"), was=before)
    assert "their skips and moves are gone: Wed 10 Mar 09:00\n" in receipt
    assert next_of(wake, "hi") == "Fri 12 Mar 07:00"
    assert next_of(wake, wake.skip("hi", undo=True)) == "Thu 11 Mar 07:00"


def test_receipt_of_an_edit_says_what_changed_from_what(open_wakeful, capsys):
    open_wakeful(clock=None).add("weekdays at 9:00", say="Standup", name="standup")
    assert main(["edit", "standup", "--when", "tuesday 10am", "--nag", "10m"]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert lines[1].startswith("  when: at 09:00 on Monday to Friday → once, on Tue")
    assert lines[2:4] == [
        "  nag: (none) → 10 minutes",
        "It no longer repeats. To have it repeat again: "
        "wakeful edit standup --when 'weekdays at 9:00'",
    ]


@both
def test_nag_goes_on_across_a_restart_and_not_at_night_and_then_gives_up(open_wakeful, clock, home):
    home.configure({"quiet_hours": "08:30-10:00"})
    with open_wakeful() as wake:
        wake.add("in 5 minutes", say="Pills", name="pills", nag="10m")
        clock.advance(minutes=20)
    with open_wakeful() as wake:
        assert wake.job("pills").state == "active"
        clock.advance(hours=3)
        times = [at[-5:] for at in sent(wake)]
        assert times == ["08:05", "08:15", "08:25", "10:00", "10:10", "10:20", "10:30"]
        assert wake.inbox()[1].text == "Pills\n\nTo confirm it: wakeful done pills"
        assert (wake.job("pills").state, wake.runs()[0].reason) == ("done", "nobody confirmed it")
        assert "did not confirm" in wake.inbox()[0].text


def test_snooze_repeats_a_result_without_its_work_and_done_ends_it(wake, clock, heard):
    wake.add("in 1 minute", ask="Report", name="report")
    clock.advance(minutes=1)
    assert wake.snooze("report", "30m").state == "active"
    clock.advance(minutes=30)
    wake.snooze("report"), wake.snooze("report", "5m")
    clock.advance(minutes=20)
    wake.snooze("report"), wake.done("report")
    clock.advance(minutes=20)
    assert ([at[-5:] for at in sent(wake)], len(heard)) == (["08:01", "08:31", "08:36"], 1)
    assert (wake.job("report").state, wake.runs()[0].reason) == ("done", "you confirmed it")


@pytest.mark.parametrize("end", ["cancel", "pause", "edit"])
def test_nag_stops_with_its_job_or_its_option(wake, clock, end):
    wake.add("every day at 8:01", say="Pills", name="pills", nag="10m")
    clock.advance(minutes=2)
    getattr(wake, end)("pills", **{"nag": None} if end == "edit" else {})
    clock.advance(minutes=30)
    assert len(sent(wake)) == 1


def test_jitter_delays_each_run_differently_and_makes_none_late(wake, clock):
    wake.add("every 2h", say="Hi", jitter="90m")
    clock.advance(hours=11, minutes=45)
    delays = [(run.started - run.slot).total_seconds() for run in wake.runs()]
    assert len(set(delays)) == 5 and all(0 <= delay <= 5400 for delay in delays)
    assert {message.text for message in wake.inbox()} == {"Hi"}
    with pytest.raises(Refused, match="less than the 2 hours"):
        wake.add("every 2h", say="Hi", jitter="2h")


def test_agent_chooses_its_next_time_within_its_pace(open_wakeful, clock):
    wishes = ["in 1 minute", "in 3 days", None, None]

    def agent(turn):
        if wish := wishes.pop(0):
            turn.check_again(wish)
        return "ok"

    with open_wakeful(agent=agent) as wake:
        wake.add("every 30m", ask="Look", pace="5m-2h")
        clock.advance(hours=3)
        assert [at[-5:] for at in sent(wake)] == ["08:30", "08:35", "10:35", "11:00"]
        with pytest.raises(Refused, match="repeats on a schedule"):
            wake.add("in 1h", ask="Look", pace="5m-2h")


@both
def test_local_job_follows_the_zone_setting_and_the_others_are_named(open_wakeful, clock, home):
    with open_wakeful() as wake:
        wake.add("every day at 8:05", say="Pills", name="pills", tz="local")
        wake.add("tomorrow at 7am", say="Wake", name="alarm", tz="local")
        wake.add("in 20 hours", say="Bread", name="bread", tz="local")
        wake.add("every day at 20:00", say="Call home", name="call")
        wake.add("every 5h", say="Stretch")
        clock.advance(minutes=10)
    home.configure({"tz": "Europe/London"})  # 8:05 is still to come there, and has been done.
    with open_wakeful() as wake:
        clock.settle()
        assert [next_of(wake, name) for name in ("pills", "alarm", "bread", "call")] == [
            "Thu 11 Mar 08:05",
            "Thu 11 Mar 07:00",
            "Wed 10 Mar 20:00",
            "Wed 10 Mar 20:00",
        ]
        assert wake.inbox()[0].text == (
            "Your time zone is now Europe/London.\nThese jobs follow it: pills, alarm, bread\n"
            "These jobs stay on Asia/Shanghai time: call\n"
            "To move one with you: wakeful edit call --tz local"
        )
        assert wake.edit("call", tz="local").tz == "Europe/London"


def test_agent_does_each_and_asks_before_it_moves_a_persons_command(wake, clock, workdir):
    tools = Tools(wake, workdir, person := Person("no"))
    tools.schedule("every 1h", say="Pills", name="pills")
    tools.manage_job("edit", "pills", nag="10m")
    clock.advance(hours=1)
    assert "snoozed until Wed 10 Mar 09:30" in str(tools.manage_job("snooze", "pills", "30m"))
    assert tools.manage_job("done", "pills").data["job"]["again"] is None
    assert "Next: Wed 10 Mar 11:00" in str(tools.manage_job("skip", "pills"))
    assert "until Fri 12 Mar 00:00" in str(tools.manage_job("pause", "pills", until="friday"))
    wake.add("every day at 22:00", run="./deploy", name="deploy")
    assert tools.manage_job("move", "deploy", "1pm").data["changed"] is False
    assert "is moved to Wed 10 Mar 13:00" in person.asked[0]
    assert next_of(wake, "deploy") == "Wed 10 Mar 22:00"


def test_undo_neither_loses_a_moved_run_nor_goes_past_times(wake, clock):
    wake.add("every day at 8:01", say="Hi", name="moved")
    wake.add("every day at 8:01", say="Hi", name="spent", times=1, nag="1h")
    wake.move("moved", "3pm"), wake.skip("spent", "friday")
    clock.advance(minutes=2)
    assert next_of(wake, wake.skip("moved", undo=True)) == "Wed 10 Mar 15:00"
    assert wake.skip("spent", undo=True).next is None
    with pytest.raises(Refused, match="no run still to come"):
        wake.skip("spent", "tomorrow")


@both
def test_run_that_waits_out_its_jitter_counts_as_the_next(wake, clock):
    for name in ("skip", "day", "move", "run"):
        wake.add("every day at 8:01", say=name, name=name, jitter="20h", times=1)
    for name in ("once", "edit"):
        wake.add("today at 8:01", say=name, name=name, jitter="20h")
    clock.advance_to(wake.job("run").next)
    changed = [
        *(wake.skip("skip"), wake.skip("day", "today"), wake.move("move", "3pm")),
        *(wake.move("once", "3pm"), wake.edit("edit", "today at 3pm")),
    ]
    assert [next_of(wake, job) for job in changed] == [
        *["Thu 11 Mar 08:01"] * 2,
        *["Wed 10 Mar 15:00"] * 3,
    ]
    wake.run("run")
    clock.settle()
    assert [each.text for each in wake.inbox()] == ["run"]
    assert sorted((run.name, run.state) for run in wake.runs()) == [
        ("day", "skipped"),
        ("edit", "cancelled"),
        ("once", "cancelled"),
        ("run", "done"),
        ("skip", "skipped"),
    ]


def test_edit_of_the_zone_keeps_dates(open_wakeful, clock, home):
    with open_wakeful() as wake:
        wake.add("every day at 8:05", say="Pills", name="pills")
        wake.add("every day at 20:00", say="Call", name="call")
        wake.add("tomorrow at 9pm", say="Bins", name="bins")
        wake.add("in 20 hours", say="Bread", name="bread")
        wake.add("every day at 06:00", say="Jog", name="jog", tz="local")
        wake.skip("call", "thursday"), wake.pause("jog", "friday")
        clock.advance(minutes=10)
    home.configure({"tz": "Europe/London"})
    with open_wakeful() as wake:
        clock.settle()
        assert next_of(wake, wake.edit("pills", tz="local")) == "Thu 11 Mar 08:05"
        assert next_of(wake, wake.edit("call", tz="local")) == "Wed 10 Mar 20:00"
        assert next_of(wake, wake.skip("call")) == "Fri 12 Mar 20:00"
        assert wake.why("jog").next[0] == "It is paused until Fri 12 Mar 00:00."
    clock.advance(hours=17)
    wake = open_wakeful()
    assert next_of(wake, wake.edit("bread", tz="local")) == "Wed 10 Mar 20:00"
    assert next_of(wake, wake.edit("bins", tz="Asia/Tokyo")) == "Thu 11 Mar 21:00"
    clock.advance(hours=17)
    with pytest.raises(Refused, match="has passed"):
        wake.edit("bins", tz="Pacific/Auckland")


def test_snooze_outlasts_an_edit_in_a_pause_and_why_says_that_nothing_runs(open_wakeful, clock):
    with open_wakeful() as wake:
        wake.add("now", say="Pills", name="pills")
        clock.settle()
    wake = open_wakeful()
    wake.snooze("pills")
    assert wake.why("pills").next[-1].startswith("Nothing is running")
    wake.pause("pills", "1h")
    assert wake.why("pills").next[-1].startswith("Nothing is running")
    wake.pause("pills"), wake.edit("pills", name="tablets"), wake.resume("tablets")
    with wake:
        clock.advance(minutes=10)
    assert len(sent(wake)) == 2


@both
def test_nag_waits_for_a_message_that_no_channel_has_taken(hook, wake, clock):
    hook.refuse(503)
    wake.add("now", say="Pills", name="pills", nag="2m")
    clock.advance(minutes=15)
    assert len(sent(wake)) == 1
    hook.answer()
    clock.advance(minutes=50)
    assert sum(text.startswith("Pills") for text in hook.texts) == 7


def test_job_file_keeps_to_the_limit_on_skips(open_wakeful, workdir):
    days = [f"{year}-01-01" for year in range(2028, 2129)]
    (file := workdir / "jobs.toml").write_text(
        f'[[job]]\nname = "hi"\nwhen = "every day at 9:00"\nsay = "Hi"\nskip = {days}'
    )
    with pytest.raises(Refused, match="100 skips and moves at most"):
        open_wakeful().apply(file)
