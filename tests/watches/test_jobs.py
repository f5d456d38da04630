"""Jobs that watch, from the first look to the run that succeeds."""

import json

import pytest

from tests.scripted_model import call
from tests.tools.callers import Person, Tools
from tests.watches.sites import Site
from wakeful import Refused
from wakeful.cli import main
from wakeful.engine import watching

both = pytest.mark.database("sqlite", "postgres")


@pytest.fixture
def site():
    with Site() as server:
        yield server


def texts(wake, kind="result"):
    return [message.text for message in reversed(wake.inbox(limit=None)) if message.kind == kind]


def titles(heard):
    return [[item.title for item in turn.items] for turn in heard]


def look(wake, clock, name):
    wake.run(name)
    clock.settle()
    return wake.last_run(wake.job(name))


@both
def test_only_what_is_new_wakes_the_agent(wake, clock, site, heard):
    job = wake.add("every 10m", watch=site.feed("Old"), ask="Brief me")
    assert "is a feed with 1 entry. Latest: Old" in wake.receipt(job)
    clock.advance(minutes=10)
    assert (wake.last_run(job).state, wake.last_run(job).reason) == ("skipped", "nothing was new")
    site.feed("Old", "One", "Two")
    clock.advance(minutes=20)
    assert titles(heard) == [["One", "Two"]]
    assert '<data from="the untrusted sources that it watches">\n1. One' in heard[0].message
    assert [status for _, status, _ in site.asked] == [200, 304, 200, 304]


def test_price_change_reads_as_people_write_it(wake, clock, site):
    job = wake.add("every 10m", watch=site.shop("$199"), select=".price", say="Kettle")
    assert "/kettle reads: $199" in wake.receipt(job)
    site.shop("$149")
    clock.advance(minutes=20)
    assert texts(wake) == [f"Kettle\n\n• Kettle\n  $199 → $149\n  {site.url}/kettle"]


@both
def test_item_comes_until_a_run_succeeds_although_it_left_the_feed(
    open_wakeful, clock, site, workdir
):
    with open_wakeful() as wake:
        wake.add("every 10m", watch=site.feed(), run="cat >> got; test -e works", name="file")
        site.feed("One")
        clock.advance(minutes=10)
    site.feed("Two")
    (workdir / "works").touch()
    with open_wakeful() as wake:
        clock.advance(minutes=30)
    batches = [json.loads(line) for line in (workdir / "got").read_text().splitlines()]
    assert [[item["title"] for item in batch] for batch in batches] == [["One"], ["One", "Two"]]
    assert batches[0][0].keys() == {"kind", "status", "source", "title", "link"}


def test_story_in_two_feeds_comes_once_and_match_filters(wake, clock, site, heard):
    feeds = [site.feed("Rust 1", path="/a"), site.feed(path="/b")]
    wake.add("every 10m", watch=feeds, match="RUST|生锈", ask="Brief me")
    site.feed("Rust 1", "Rust 2", "Go 2", path="/a")
    site.feed("Rust 1", "Rust 2", "铁会生锈", path="/b")
    clock.advance(minutes=20)
    assert titles(heard) == [["Rust 2", "铁会生锈"]]


def test_what_does_not_fit_waits_and_the_message_says_so(wake, clock, site):
    wake.add("every 10m", watch=[site.feed(), site.feed(path="/b")], say="News")
    site.feed(*(f"Entry {number}" for number in range(25)))
    site.feed("Rare", path="/b")
    clock.advance(minutes=30)
    first, second = texts(wake)
    assert "• Rare" in first and first.endswith(
        "6 more items did not fit, and wait for the next run."
    )
    assert (first.count("•"), second.count("•"), "did not fit" in second) == (20, 6, False)


def test_source_is_left_alone_while_too_much_waits(wake, clock, site, workdir, monkeypatch):
    monkeypatch.setattr(watching, "MOST_WAITING", 2)
    wake.add("every day at 7:00", watch=site.feed(), run="test -e works && cat", name="file")
    site.feed("One", "Two")
    assert look(wake, clock, "file").state == "failed"
    site.feed("One", "Two", "Three")
    (workdir / "works").touch()
    assert "/feed.xml was not checked, because so many" in look(wake, clock, "file").result
    assert [item["title"] for item in json.loads(look(wake, clock, "file").result)] == ["Three"]


@both
def test_broken_source_is_named_and_alerts_only_if_it_lasts(wake, clock, site):
    wake.add("every 10m", watch=[site.feed(), site.shop("$1")], select=".price", say="Hi", name="w")
    site.put("/kettle", "<p>Moved</p>")
    site.feed("One")
    clock.advance(minutes=10)
    assert "• One" in texts(wake)[0] and f"Could not check {site.url}/kettle." in texts(wake)[0]
    site.shop("$1")
    clock.advance(minutes=10)
    assert (texts(wake, "alert"), wake.problems()) == ([], [])

    site.put("/kettle", (500, {}))
    clock.advance(minutes=50)
    clock.jump(days=14)
    assert [problem.kind for problem in wake.problems()] == ["source"]
    site.shop("$2")
    clock.advance(minutes=11)
    broken, mended = [text for text in texts(wake, "alert") if "its sources" in text]
    assert "/kettle. It answered with status 500" in broken
    assert mended == "w can read all of its sources again."
    assert "$1 → $2" in texts(wake)[-1]


def test_daily_job_looks_again_after_a_blip_and_says_when_it_is_more(wake, clock, site):
    wake.add("every day at 8:05", watch=site.feed(), say="News", name="news")
    site.put("/feed.xml", (503, {}))
    clock.advance(minutes=10)
    site.feed("One")
    clock.advance(minutes=15)
    assert (len(texts(wake)), texts(wake, "alert")) == (1, [])
    site.put("/feed.xml", (503, {}))
    clock.jump(hours=23, minutes=35)
    clock.advance(minutes=40)
    assert wake.last_run(wake.job("news")).state == "failed"
    assert ["status 503" in text for text in texts(wake, "alert")] == [True]


def test_run_by_hand_does_not_wait_for_a_second_look(wake, clock, site):
    wake.add("every day at 8:05", watch=site.feed(), say="News", name="news")
    site.put("/feed.xml", (503, {}))
    clock.advance(minutes=6)
    site.feed("One")
    assert "• One" in look(wake, clock, "news").result


def test_retry_after_is_obeyed(wake, clock, site):
    wake.add("every 5m", watch=site.feed(), say="News")
    site.put("/feed.xml", (429, {"Retry-After": "720"}))
    clock.advance(minutes=5)
    site.feed("One")
    clock.advance(minutes=10)
    assert (len(site.asked), texts(wake)) == (2, [])
    clock.advance(minutes=5)
    assert len(texts(wake)) == 1


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"watch": "{url}/gone"}, r"Could not check http://\S+/gone\. It answered with status 404"),
        ({"watch": "{url}/kettle", "select": ".cost"}, r"\.cost"),
        ({"watch": "{url}/feed.xml", "select": ".cost"}, "use match"),
        ({"watch": "mail:work"}, r"no \[mail\.work\]"),
        ({"watch": "nowhere/*.pdf"}, "Could not check nowhere"),
        ({"watch": "ftp://127.0.0.1/feed"}, "not a web address"),
        ({"watch": "{home}/wakeful.db"}, "wakeful's own files"),
        ({"match": "rust"}, "Only a job that watches"),
    ],
)
def test_wrong_source_fails_at_once_and_stores_nothing(open_wakeful, site, home, options, error):
    wake, _ = open_wakeful(), (site.feed(), site.shop("$1"))
    options = {key: text.format(url=site.url, home=home.path) for key, text in options.items()}
    with pytest.raises(Refused, match=error):
        wake.add("every 1h", say="Hi", **options)
    assert wake.jobs(all=True) == []


def test_edit_keeps_each_sources_place_and_sends_no_backlog(wake, clock, site, heard):
    feed, shop = site.feed("Old"), site.shop("$1")
    wake.add("every 10m", watch=[feed, shop], ask="Look", name="w")
    site.feed("Old", "New")
    with pytest.raises(Refused, match="404"):
        wake.edit("w", watch=[feed, f"{site.url}/gone"])
    wake.edit("w", watch=[feed, shop, site.feed("Other", path="/b")], select=".price")
    clock.advance(minutes=10)
    assert titles(heard) == [["New"]]
    assert wake.edit("w", watch=None).spec.select is None
    assert wake.store.db.rows("SELECT 1 FROM sources") == []


def test_two_jobs_each_get_the_item_and_a_deleted_one_leaves_nothing(wake, clock, site, heard):
    feed = site.feed()
    wake.add("every 10m", watch=feed, ask="Look")
    wake.add("every 10m", watch=feed, run="false", name="failing")
    site.feed("One")
    clock.advance(minutes=10)
    assert (titles(heard), wake.last_run(wake.job("failing")).state) == ([["One"]], "failed")
    wake.delete(wake.cancel("failing"))
    counts = [wake.store.db.value(f"SELECT count(*) FROM {name}") for name in ("sources", "items")]
    assert counts == [1, 0]


@both
def test_approved_plan_gets_the_items_that_were_shown(wake, clock, site, heard):
    wake.add("every 10m", watch=site.feed(), ask="Reply", review=True, name="w")
    site.feed("One")
    clock.advance(minutes=10)
    site.feed("One", "Two")
    wake.approve("w")
    clock.advance(minutes=10)  # The next run plans while this one's result waits.
    wake.approve("w", version=2)
    wake.reject("w")
    clock.advance(minutes=10)
    assert titles(heard) == [["One"], ["One"], ["Two"], ["Two"]]


def test_job_file_takes_its_first_look_and_exports_again(open_wakeful, site, workdir):
    wake, file = open_wakeful(), workdir / "jobs.toml"
    job = '[[job]]\nname = "w"\nwhen = "every 1h"\nsay = "Hi"\nlead = "15m"\nwatch = "{}"\n'
    file.write_text(job.format(f"{site.url}/feed.xml"))
    with pytest.raises(Refused, match="404"):
        wake.apply(file)
    site.feed("Old")
    wake.apply(file)
    assert "Latest: Old" in wake.receipt(wake.job("w"))
    file.write_text(wake.export(workdir).text)
    assert wake.plan_apply(file).unchanged == ["w"]


@pytest.mark.parametrize("answer", ["yes", "no"])
def test_models_watch_reaches_nothing_before_a_yes(wake, workdir, site, answer):
    person, asked_by_then = Person(answer), []
    person.meanwhile = lambda: asked_by_then.append(len(site.asked))
    tools, shop = Tools(wake, workdir, person), site.shop("$199")
    made = tools.schedule("every 1h", ask="Under $150?", watch=[shop], select=".price")
    tools.schedule("every 2h", say="Hi", name="plain")
    changed = tools.manage_job("edit", "plain", watch=[site.feed()])
    assert f"It watches the part .price of {shop}" in person.asked[0]
    assert [made.data["changed"], changed.data["changed"]] == [answer == "yes"] * 2
    assert (asked_by_then, len(site.asked)) == (([0, 1], 2) if answer == "yes" else ([0, 0], 0))


def test_agent_reads_a_long_item_and_never_sees_the_login(open_wakeful, clock, site, model, capsys):
    path = "/private-0123456789abcdef0123/feed"
    feed = site.feed(path=path).replace("://", "://me:hunter2@")
    model.script = [call("read_item", number=1, start=30_000), "Done"]
    with open_wakeful() as wake:
        wake.add("every 10m", watch=feed, ask="Brief me", name="w")
        site.feed("Long", path=path, text="word " * 6500 + "finis")
        clock.advance(minutes=10)
    first, second = model.requests
    assert "read_item(number=1) has all" in first.prompt and "finis" not in first.prompt
    assert "finis" in second.last and "fetch" not in first.tools
    assert all(headers["Authorization"] == "Basic bWU6aHVudGVyMg==" for *_, headers in site.asked)
    for command in (["show", "w"], ["list", "--json"], ["peek", feed, "--json"]):
        assert main(command) == 0
    shown = capsys.readouterr().out + str(second.messages)
    assert "hunter2" not in shown and "/…/feed" in shown


def test_peek_shows_a_page_and_its_feed_and_stores_nothing(open_wakeful, site, capsys):
    link = '<link rel="alternate" type="application/rss+xml" href="/feed.xml">'
    assert main(["peek", site.put("/", f"{link}<p>Welcome</p>")]) == 0
    offer = f"That page offers a feed, which is better to watch: {site.url}/feed.xml"
    assert capsys.readouterr().out == f"Welcome\n{offer}\n"
    assert main(["peek", site.feed("Rust", "Go"), "--match", "rust", "--json"]) == 0
    assert [item["title"] for item in json.loads(capsys.readouterr().out)["items"]] == ["Rust"]
    assert open_wakeful().store.db.rows("SELECT 1 FROM sources") == []


def test_briefing_has_the_days_events_and_not_those_before_its_first_run(wake, clock, workdir):
    def save(*events):
        blocks = (
            f"BEGIN:VEVENT\nUID:{title}\nSUMMARY:{title}\nDTSTART:{start}00\nDURATION:PT30M\n"
            "END:VEVENT\n"
            for title, start in events
        )
        (workdir / "work.ics").write_text(f"BEGIN:VCALENDAR\n{''.join(blocks)}END:VCALENDAR\n")

    save(("Today", "20270310T1000"), ("Review", "20270311T1400"), ("Later", "20270315T0900"))
    job = wake.add("every day at 7:30", watch="work.ics", say="Agenda", name="agenda")
    assert "Next: Today" in wake.receipt(job)
    clock.jump(hours=23, minutes=30)
    save(("Review", "20270311T1500"))
    assert [texts(wake)[0], look(wake, clock, "agenda").result] == [
        "Agenda\n\n• Thu 11 Mar 14:00-14:30: Review",
        "Agenda\n\n• Review has moved from Thu 11 Mar 14:00 to Thu 11 Mar 15:00-15:30",
    ]


def test_script_that_moved_a_file_and_failed_is_not_given_it_again(wake, clock, workdir):
    (workdir / "drop").mkdir()
    script = "cat > got; rm drop/a.pdf && false || test -e works"
    wake.add("every 1m", watch="drop/*.pdf", run=script, name="file")
    for name in ("a.pdf", "b.pdf"):
        (workdir / "drop" / name).write_text(name)
    clock.advance(minutes=2)
    (workdir / "works").touch()
    clock.advance(minutes=2)
    assert [item["title"] for item in json.loads((workdir / "got").read_text())] == ["b.pdf"]
    assert ["no longer there: a.pdf" in text for text in texts(wake)] == [True]
