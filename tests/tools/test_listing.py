import json


def test_empty_list_says_so(tools):
    assert tools.list_jobs(search="null") == "No active or paused job."


def test_problems_and_reviews_come_first_and_errors_are_shown(tools, wake, clock):
    wake.add("every 1h", run="echo disk full; exit 3", name="backup")
    wake.add("in 5 minutes", run="exit 4", name="one-off")
    wake.add("in 10 minutes", ask="Tidy", review=True)
    clock.advance(hours=1)
    tools.wait_job("backup")

    answer = tools.list_jobs()
    assert answer.index("Wrong now") < answer.index("tidy: plan, version 1: ok")
    assert answer.index("tidy: plan") < answer.index("- backup (")
    assert "exit status 3: disk full" in answer
    assert "exit status 4" in answer
    data = json.loads(json.dumps(answer.data))
    assert [review["name"] for review in data["reviews"]] == ["tidy"]
    assert data["jobs"][0]["last_run"]["state"] == "failed"


def test_long_list_is_bounded_and_can_be_searched(tools, wake):
    with wake.batch():
        for number in range(200):
            wake.add("every 2h", say="word " * 1000, name=f"job-{number}")
    answer = tools.list_jobs()
    assert "… and 170 more" in answer
    assert len(answer) < 10_000
    assert [job["name"] for job in tools.list_jobs("job-199").data["jobs"]] == ["job-199"]


def test_failing_job_is_listed_before_frequent_ones(tools, wake):
    backup = wake.add("every day at 03:00", run="false", name="backup")
    wake.run(backup)
    wake.wait(backup)
    for number in range(31):
        wake.add("every 1m", say=f"tick {number}")
    assert tools.list_jobs().data["jobs"][0]["name"] == "backup"
