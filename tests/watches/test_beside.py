"""Watches beside the rest of wakeful, and with sources that are secret, slow or named twice."""

import json
import socket

import pytest

from tests.watches.sites import Site
from tests.watches.test_jobs import look, texts, titles
from wakeful import Refused
from wakeful.cli import main
from wakeful.core.sifting import matches
from wakeful.core.watches import Item, shown
from wakeful.text import items as words

KEY = "0123456789abcdef0123"


@pytest.fixture
def site():
    with Site() as server:
        yield server


def test_key_in_an_address_is_in_no_error_offer_or_item(open_wakeful, site, capsys):
    offer = '<link rel="alternate" type="application/rss+xml" href="feed.xml"><p>Hi</p>'
    entry = f"<item><title>Post</title><link>post</link><description>{KEY}</description></item>"
    sources = {
        site.put(f"/{KEY}/loop", (302, {"Location": f"/{KEY}/loop"})): "/…/loop redirects",
        site.put(f"/{KEY}/page", offer): "/…/feed.xml",
        site.put(f"/{KEY}/feed", f"<rss><channel>{entry}</channel></rss>"): "Post",
        site.url.replace("://", f"://me:x{KEY[:6]}/{KEY[6:]}@"): "%2F",
    }
    for source, expected in sources.items():
        main(["peek", source, "--json"])
        printed = "".join(capsys.readouterr()).replace("\\u2026", "…")
        assert expected in printed and KEY[:6] not in printed and KEY[6:] not in printed


def test_only_a_command_gets_a_link_that_holds_the_key(wake, clock, site, heard):
    feed = site.feed(path=f"/{KEY}/feed")
    wake.add("every 10m", watch=feed, ask="Brief me")
    job = wake.add("every 10m", watch=feed, run="cat")
    entry = "<item><title>Post</title><link>post</link></item>"
    site.put(f"/{KEY}/feed", f"<rss><channel>{entry}</channel></rss>")
    clock.advance(minutes=10)
    assert (titles(heard), KEY in heard[0].message) == ([["Post"]], False)
    assert json.loads(wake.last_run(job).result)[0]["link"] == f"{site.url}/{KEY}/post"


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("https://me@work.example:p@ss@a.example/f", "https://a.example/f"),
        ("https://me:pa#ss@a.example/f", "https://a.example/f"),
        ("https://a.example?for=me@b.example", "https://a.example?for=me@b.example"),
        ("https://a.example:8443/@me.rss", "https://a.example:8443/@me.rss"),
        ("https://[::1]/@me.rss", "https://[::1]/@me.rss"),
    ],
)
def test_address_is_shown_with_the_host_that_is_asked_and_no_login(source, expected):
    assert shown(source) == expected


def test_source_that_hangs_leaves_the_run_time_for_the_others(wake, clock, site, workdir):
    feed = "<rss><channel><item><title>{}</title></item></channel></rss>"
    (workdir / "news.xml").write_text(feed.format("Old"))
    wake.add("every 1h", watch=[site.feed(), "news.xml"], say="News", name="w")
    wake.edit("w", timeout=1)
    (workdir / "news.xml").write_text(feed.format("New"))
    site.__exit__()
    with socket.create_server(("127.0.0.1", int(site.url.rpartition(":")[2]))):
        result = look(wake, clock, "w").result
    assert "• New" in result and "/feed.xml. It was not read within half of the job's" in result


def test_file_comes_once_however_many_sources_name_it(wake, clock, workdir):
    (workdir / "drop").mkdir()
    wake.add("every 1m", watch=["drop", "./drop", "drop/*.pdf"], say="Hi")
    for content in ("one", "longer"):
        (workdir / "drop" / "a.pdf").write_text(content)
        clock.advance(minutes=3)
    assert texts(wake) == ["Hi\n\n• New file: a.pdf", "Hi\n\n• Changed file: a.pdf"]


def test_damaged_record_of_a_source_is_told_once(wake, clock, site, heard):
    wake.add("every 10m", watch=site.feed(), ask="Brief me", review=True)
    site.feed("Missed")
    with wake.store.write():
        wake.store.db.execute("UPDATE sources SET record = 'x'")
    clock.advance(minutes=20)
    site.feed("Missed", "Next")
    clock.advance(minutes=10)
    assert ["/feed.xml was damaged" in text for text in texts(wake, "alert")] == [True]
    assert titles(heard) == [["Next"]]


def test_heartbeat_gets_items_and_dream_which_would_drop_them_cannot_watch(
    wake, clock, site, heard, workdir
):
    (workdir / "HEARTBEAT.md").write_text("- Read the news")
    assert [main([name, "on"]) for name in ("heartbeat", "dream")] == [0, 0]
    with pytest.raises(Refused, match="dream cannot watch"):
        wake.edit("dream", watch=site.feed())
    wake.edit("heartbeat", "every 1h", watch=site.feed())
    site.feed("One")
    clock.advance(minutes=61)
    assert "1. One" in heard[-1].message


def test_long_fields_cannot_push_items_out_of_a_message(clock):
    long = "x" * 50_000
    item = Item(kind="mail", status="new", title="Hi", sender=long, location=long, link=long)
    assert len(words.for_person([item], "UTC", clock.now())) < 4000


def test_name_of_a_file_cannot_add_a_line_to_a_remark():
    assert words.names([Item(kind="folder", status="new", title="a\n• b")]) == "a • b"


def test_match_of_only_a_bar_looks_for_a_bar():
    items = [Item(kind="feed", status="new", title=title) for title in ("a | b", "a")]
    assert [matches(item, "|") for item in items] == [True, False]


def test_receipt_counts_the_other_sources_and_the_items_that_wait(wake, clock, site):
    feeds = [site.feed(path=f"/{number}") for number in range(7)]
    job = wake.add("every 10m", watch=feeds, run="false")
    site.feed("One", "Two", path="/6")
    clock.advance(minutes=10)
    assert "  And 2 other sources.\n2 items are waiting" in wake.receipt(job)
