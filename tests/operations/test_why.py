def test_why_tells_what_happened_at_each_slot_and_what_comes_next(open_wakeful, clock, workdir):
    with open_wakeful(agent=lambda turn: "ok") as wake:
        job = wake.add("0 * * * *", ask="look", only_if="test -e open")
        clock.advance(hours=3)
        (workdir / "open").touch()
        clock.advance(hours=1)
    clock.jump(hours=3, minutes=10)
    assert wake.why(job).next == [
        "Overdue: Wed 10 Mar 13:00, 2 hours ago.",
        wake.firing_prospects(job),
    ]
    assert "Nothing is running" in wake.firing_prospects(job)
    with wake:
        clock.settle()
        why = wake.why(job)
    assert why.past == [
        "Wed 10 Mar 09:00 to Wed 10 Mar 11:00: skipped, its --if condition was not met (3 times).",
        "Wed 10 Mar 12:00: ran.",
        "Wed 10 Mar 13:00 to Wed 10 Mar 14:00: missed, 2 runs came due while nothing was running.",
        "Wed 10 Mar 15:00: ran; 10 minutes late (due Wed 10 Mar 15:00).",
    ]
    assert why.next == [
        "Next: Wed 10 Mar 16:00, in 50 minutes.",
    ]


def test_why_names_the_run_that_a_queued_one_waits_behind(open_wakeful, clock):
    async def agent(turn):
        await clock.sleep(600)

    with open_wakeful(agent=agent, concurrency=1) as wake:
        slow = wake.add("now", ask="slow", conversation="main")
        same = wake.add("now", ask="same", conversation="main")
        apart = wake.add("now", ask="apart")
        clock.settle()
        ahead = wake.runs(slow)[0].id
        assert f"behind run {ahead} (slow) in its conversation" in wake.why(same).next[0]
        assert f"it waits for other runs to finish: run {ahead} (slow)" in wake.why(apart).next[0]
        clock.advance(hours=1)


def test_why_says_when_the_job_before_will_never_run(wake):
    wake.add("every 1h", say="a", name="a")
    job = wake.add("after a", say="b")
    wake.cancel("a")
    assert wake.why(job).next == ["It runs after a. But that job is cancelled."]
