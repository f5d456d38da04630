from wakeful.core.messages import Draft


def test_job_keeps_its_messages_through_a_rename_and_beside_a_namesake(wake, clock):
    def alert(job, text):
        with wake.batch():
            wake.store.inbox.post(Draft("alert", text), clock.now(), job=job)

    old = wake.add("in 1 minute", say="old result", name="tea")
    alert(old, "old alert")
    clock.advance(minutes=2)
    new = wake.add("every 1h", say="new result", name="tea")
    alert(new, "new alert")
    clock.advance(hours=1)
    texts = [[each.body for each in wake.inbox(job)] for job in (old, "tea")]
    assert texts == [["old result", "old alert"], ["new result", "new alert"]]
    wake.edit("tea", name="coffee")
    assert [each.body for each in wake.inbox("coffee", limit=1)] == ["new result"]


def test_command_marks_only_that_jobs_messages_as_seen(cli):
    for name in ("tea", "coffee"):
        cli("add", "every 1h", "--say", name)
    assert cli("inbox", "tea").out == "The inbox has nothing from tea.\n"
    for name in ("tea", "coffee"):
        cli("run", name)
    assert [each["text"] for each in cli("inbox", "tea", "--json").json] == ["tea"]
    assert "tea" not in [each["text"] for each in cli("inbox", "--unseen", "--json").json]
    assert 'Did you mean "coffee"?' in cli("inbox", "cofee").err
