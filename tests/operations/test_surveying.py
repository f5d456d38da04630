from wakeful.operations.overview import SPANS_A_DAY, make_timeline, needs_attention


def test_timeline_has_the_day_before_and_the_day_after(wake, clock):
    wake.add("every day at 09:00", say="Morning", name="daily")
    wake.add("every 10m", say="Tick", name="brief", times=3)
    wake.add("in 5 days", say="Later", name="far")
    (_, brief) = make_timeline(wake.site).lanes
    assert list(brief.coming) == [SPANS_A_DAY, SPANS_A_DAY + 1]

    clock.advance(hours=26)
    daily = make_timeline(wake.site).lanes
    assert [(lane.job.name, lane.summary) for lane in daily] == [("daily", "1 done")]
    assert (list(daily[0].past), list(daily[0].coming)) == (
        [SPANS_A_DAY - 2],
        [2 * SPANS_A_DAY - 2],
    )


def test_attention_holds_live_failing_jobs_and_the_alerts_of_others(wake, clock):
    wake.add("every 1m", run="false", name="always")
    wake.add("in 1 minute", run="false", name="once")
    wake.add("every 1m", ask='Reply with "failures": 3', name="fine")
    clock.advance(minutes=1)

    attention = needs_attention(wake.site)
    assert [problem.name for problem in attention.problems] == ["always"]
    assert [alert.name for alert in attention.alerts] == ["once"]


def test_timeline_counts_each_missed_slot_where_it_fell(wake, clock):
    wake.add("every 10m", say="Tick")
    clock.jump(hours=12)
    [lane] = make_timeline(wake.site).lanes
    assert lane.summary == "71 missed, 1 done"
    assert [cell.states["missed"] for _, cell in sorted(lane.past.items())] == [2, *[3] * 23, 0]

    clock.jump(hours=30)
    assert make_timeline(wake.site).lanes[0].summary == "144 missed, 1 done"


def test_timeline_keeps_the_job_that_just_failed(wake, clock):
    for number in range(13):
        wake.add("every 2m", say=f"Tick {number}")
    wake.add("in 1 minute", run="false", name="broken")
    clock.advance(minutes=2)
    timeline = make_timeline(wake.site)
    assert (timeline.lanes[-1].job.name, len(timeline.lanes), timeline.more) == ("broken", 12, True)


def test_costliest_job_is_the_one_that_spent_most_money(wake):
    for name, tokens, usd in (("wordy", 9000, 0.1), ("dear", 10, 0.8), ("local", 99_000, None)):
        run = wake.wait(wake.add("now", say=name, name=name)).run
        with wake.store.write():
            wake.store.ledger.reserve(run, wake.site.today().isoformat(), "model", tokens, usd)
    assert list(wake.usage(1).by_job) == ["dear", "wordy", "local"]
