import re
import sqlite3
from contextlib import closing

from tests.scripted_model import Reply, call
from wakeful.store.sqlite import SQLite


def test_empty_pages_say_what_to_do(read):
    assert "Add a job" in read("/")
    assert "Nothing is running to fire jobs" in read("/")
    assert "No current jobs" in read("/jobs")
    assert "Nothing to review" in read("/reviews")
    assert "No messages" in read("/inbox")


def test_failing_job_needs_attention_until_it_works_again(wake, clock, read, submit, workdir):
    wake.add("every 1h", run="cat ready", name="backup")
    clock.advance(hours=2)
    assert "1 thing needs you" in read("/")
    assert "backup failed 2 times in a row" in read("/")

    (workdir / "ready").write_text("saved")
    clock.advance(hours=1)
    page = read("/")
    assert "backup works again" in page and "backup failed" not in page
    assert "Nothing waits for you" in page and "All is well" not in page
    submit("/inbox/read", through=wake.inbox()[0].id)
    assert "All is well" in read("/")


def test_every_failing_job_is_listed_and_counted(wake, clock, read):
    for number in range(7):
        wake.add("every 1h", run=f"exit {number + 1}", name=f"job{number}")
    clock.advance(hours=1)
    wake.mark_seen(wake.inbox())
    page = read("/")
    assert "7 things need you" in page
    assert sorted(re.findall(r"job(\d) failed", page)) == list("0123456")


def test_waiting_question_is_a_problem_until_it_ends(model, web, submit, read, eventually):
    model.script = [call("schedule", when="every day at 18:00", ask="Tidy", allow=["write"])]
    submit("/chat", text="Tidy up")
    eventually(lambda: 'waits for your answer in the conversation "main"' in read("/"))
    assert "question" in [problem.kind for problem in web.wake.problems()]
    [place] = re.findall(r'href="([^"]+)">Answer', web.browser.get("/").text)
    assert "Tidy up" in read(place)
    submit("/chat", do="stop")
    eventually(lambda: "waits for your answer" not in read("/"))


def test_charts_say_in_words_what_they_draw(home, serving, model, web, clock, read):
    model.configure(home, daily_tokens=1_000_000)
    model.script = [Reply("Fine.", usage=(249_000, 1000))]
    serving.add("every day at 09:00", ask="Report", name="report")
    clock.jump(hours=2)

    labels = re.findall(r'role="img" aria-label="([^"]+)', web.browser.get("/").text)
    assert "1 done. Next due Thu 11 Mar 09:00." in labels
    assert "25% of today&#39;s tokens" in labels
    assert labels[-1].endswith("Tue 9 Mar: 0%. Wed 10 Mar: 25%. ")
    assert "$? of $5 250k of 1M tokens" in read("/")


def test_marking_all_as_read_spares_what_came_later(wake, clock, submit, read):
    wake.add("every 1m", run="echo '**as printed**'", name="tick")
    clock.advance(minutes=2)
    later, shown = wake.inbox()
    submit("/inbox/read", through=shown.id)

    assert [message.id for message in wake.inbox(unseen=True)] == [later.id]
    assert read("/inbox?unread=true").count("**as printed**") == 1


def test_no_page_reads_a_whole_table(web, wake, clock, store_location, monkeypatch):
    job = wake.add("every 1h", ask="Report", conversation="main", review=True)
    clock.advance(hours=1)
    seen = {}

    def execute(self, connection, sql, values):
        seen[sql] = values
        return connection.execute(sql, values)

    monkeypatch.setattr(SQLite, "_execute", execute)
    for path in f"/ /jobs /jobs/{job.id} /runs/1 /runs/1/review /reviews /inbox /chat".split():
        assert web.browser.get(path).status_code == 200
    monkeypatch.undo()

    large = r"SCAN (jobs|j|runs|r|messages|m|ledger|turns|reviews|d)( USING .*_by_\w+)?$"
    with closing(sqlite3.connect(store_location)) as connection:
        scans = [
            sql
            for sql, values in seen.items()
            for *_, step in connection.execute(f"EXPLAIN QUERY PLAN {sql}", values)
            if re.match(large, step) and not re.search(r"ORDER BY (id|seq) DESC LIMIT", sql)
        ]
    assert len(seen) > 20
    assert scans == []


def test_alert_in_the_inbox_has_buttons_for_its_choices(wake, clock, web, submit):
    job = wake.add("every 1h", run="exit 1", name="backup")
    clock.advance(hours=1)
    actions = re.findall(r'action="(/jobs/[^"]+)"', web.browser.get("/inbox").text)
    assert actions == [f"/jobs/{job.id}/run", f"/jobs/{job.id}/pause"]
    submit(actions[1])
    assert wake.job(job).state == "paused"
