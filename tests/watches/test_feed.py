import json
from datetime import UTC, datetime
from html import escape

import pytest

from wakeful.watches import feed, feed_formats
from wakeful.watches.documents import kind_of
from wakeful.watches.reading import Document, Look, Unreadable

NOW = datetime(2027, 1, 4, tzinfo=UTC)
MONDAY, TUESDAY = "Mon, 04 Jan 2027 01:00:00 GMT", "Tue, 05 Jan 2027 01:00:00 GMT"
SITE = "https://example.org"


def read(body, state=None, content_type=""):
    body = body.encode() if isinstance(body, str) else body
    look = Look(now=NOW, horizon=NOW, tz="Asia/Shanghai", state=state)
    return feed.read(Document(body, f"{SITE}/blog/feed?token=secret", content_type), look)


def entry(title="", guid="", link="", date="", text=""):
    fields = {"title": title, "guid": guid, "link": link, "pubDate": date, "description": text}
    tags = "".join(f"<{name}>{escape(value)}</{name}>" for name, value in fields.items() if value)
    return f"<item>{tags}</item>"


def rss(*entries):
    return f'<rss version="2.0"><channel><title>News</title>{"".join(entries)}</channel></rss>'


ATOM = """<feed xmlns="http://www.w3.org/2005/Atom"><title>News</title><entry><id>urn:1</id>
<title type="html">Tea &amp;amp; &lt;b>cake&lt;/b></title><link href="a?id=1&amp;utm_source=x"/>
<updated>2027-01-04T01:00:00Z</updated><summary>One</summary><content type="xhtml">
<div xmlns="http://www.w3.org/1999/xhtml"><p>One</p><p>Two</p></div></content></entry></feed>"""
RDF = """<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"
xmlns="http://purl.org/rss/1.0/" xmlns:dc="http://purl.org/dc/elements/1.1/">
<channel><title>News</title></channel><item rdf:about="a"><title>Tea &amp; cake</title>
<link>a?id=1</link><dc:date>2027-01-04T01:00:00Z</dc:date>
<description>One&lt;br>Two</description></item></rdf:RDF>"""
JSON_ITEM = {
    "id": 1,
    "title": "Tea & cake",
    "url": "a?fbclid=x&id=1",
    "date_published": "2027-01-03T20:00:00-05:00",
    "content_html": "<p>One</p><p>Two</p>",
}
JSON = {"version": "https://jsonfeed.org/version/1.1", "title": "News", "items": [JSON_ITEM, 7]}
HTML = "<p>One</p><script>alert(1)</script><p>Two</p>"


@pytest.mark.parametrize(
    "body",
    [rss(entry("Tea & cake", "1", "a?id=1#xtor=RSS", MONDAY, HTML)), ATOM, RDF, json.dumps(JSON)],
    ids=["rss", "atom", "rdf", "json"],
)
def test_every_format_gives_the_same_item(body):
    reading = read(body)
    [item] = reading.items
    assert (kind_of(Document(body.encode())), reading.title) == ("feed", "News")
    assert (item.title, item.text, item.link) == ("Tea & cake", "One\nTwo", f"{SITE}/blog/a?id=1")
    assert (item.date, item.story) == ("2027-01-04T09:00:00+08:00", "example.org/blog/a?id=1")
    again = read(body, reading.state)
    assert (again.items, again.state) == ([], reading.state)


A, B, C = (entry(name, name, f"/{name}") for name in "abc")
SEQUENCES = {
    "reordered": ([A, B], [B, A], ""),
    "oldest first": ([A], [C, B, A], "b c"),
    "by date": ([], [entry("a", date=MONDAY), entry("b", date=TUESDAY)], "a b"),
    "edited": ([A], [entry("x", "a", "/moved", TUESDAY, "more")], ""),
    "edited, no guid": ([entry("a", "", "/a", MONDAY)], [entry("x", "", "/a", MONDAY, "y")], ""),
    "redated, no guid": ([entry("a", "", "/a", MONDAY)], [entry("a", "", "/a", TUESDAY)], ""),
    "edited, only a title": ([entry("a", text="x")], [entry("a", text="y")], ""),
    "tracking in link": ([entry("a", "", "/a?utm_id=1")], [entry("a", "", "/a?utm_id=2")], ""),
    "tracking in guid": ([entry("a", f"{SITE}/a?gclid=1")], [entry("a", f"{SITE}/a?ref=rss")], ""),
    "moved to https": ([entry("a", "http://www.example.org/a/")], [entry("a", f"{SITE}/a")], ""),
    "other parameter": ([entry("a", "", "/?ref=1")], [entry("b", "", "/?ref=2")], "b"),
    "other fragment": ([entry("a", "", "/log#v1")], [entry("b", "", "/log#v2")], "b"),
    "random guid": ([entry("a", "1", "/a", MONDAY)], [entry("a", "2", "/a", MONDAY)], ""),
    "comes back": ([A, B], [C, B], [C, B, A], "c"),
    "briefly empty": ([A, B], [], [A, B], ""),
    "listed twice": ([], [A, A], "a"),
    "one link": ([entry("a", "1", "/")], [entry("a", "2", "/")], [entry("b", "3", "/")], "a b"),
    "one link, no guid": (
        [entry("a", link="/")],
        [entry("b", link="/"), entry("a", link="/")],
        [entry("c", link="/")],
        "b c",
    ),
    "one link, next day": ([entry("a", "", "/", MONDAY)], [entry("b", "", "/", TUESDAY)], "b"),
    "one guid": ([entry("a", "1", "/a")], [entry("b", "1", "/b"), entry("a", "1", "/a")], "b"),
    "one title": ([entry("a", date=MONDAY)], [entry("a", date=TUESDAY)], "a"),
    "only text": ([entry(text="a")], [entry(text="b"), entry(text="a")], "b"),
}


@pytest.mark.parametrize("name", SEQUENCES)
def test_what_is_new(name):
    first, *later, expected = SEQUENCES[name]
    state, titles = read(rss(*first)).state, []
    for entries in [*later, later[-1]]:
        reading = read(rss(*entries), state)
        state = reading.state
        titles += [item.title for item in reading.items]
    assert titles == expected.split()


def test_memory_is_bounded_and_a_short_answer_pushes_nothing_out():
    def batch(start, count):
        items = [{"id": number} for number in range(start, start + count)]
        return json.dumps({"items": items})

    whole = read(batch(0, 3000))
    short = read(batch(3000, 1), whole.state)
    assert read(batch(0, 3001), short.state).items == []
    second = read(batch(4000, 3000), short.state)
    assert len(read(batch(8000, 3000), second.state).state) <= len(second.state)


def test_story_is_a_link_that_stands_for_one_entry():
    links = ["http://www.example.org/a/?utm_medium=x", "/status", "/status", "javascript:go()", ""]
    items = read(rss(*(entry("t", str(n), link) for n, link in enumerate(links)))).items
    assert [(item.link, item.story) for item in reversed(items)] == [
        ("http://www.example.org/a/", "example.org/a"),
        *[(f"{SITE}/status", None)] * 2,
        *[(None, None)] * 2,
    ]


@pytest.mark.parametrize(
    ("title", "encoding", "declared", "header"),
    [
        ("朱镕基", "gbk", "gb2312", "text/xml"),
        ("新闻", "gbk", "gbk", "text/xml; charset=ISO-8859-1"),
        ("新闻", "gbk", "utf-8", "text/html; charset=GBK"),
        ("新闻", "utf-8", "gb2312", "text/xml; charset=gbk"),
        ("新闻", "utf-8-sig", "utf-16", "text/xml; charset=nonsense"),
        ("新闻", "utf-16", "utf-8", ""),
        ("新闻", "utf-16-be", "utf-16", ""),
        ("日本", "iso-2022-jp", "iso-2022-jp", ""),
        ("“café”", "cp1252", "iso-8859-1", "application/xml; charset=utf-8"),
    ],
)
def test_encodings_as_they_are_served(title, encoding, declared, header):
    body = f'<?xml version="1.0" encoding="{declared}"?>{rss(entry(title))}'.encode(encoding)
    assert kind_of(Document(body)) == "feed"
    assert [item.title for item in read(body, content_type=header).items] == [title]


@pytest.mark.parametrize(
    ("written", "title"),
    [
        ("R&D&nbsp;news", "R&D news"),
        ("&#55357;&#56832; &#xD83D; &#99999999999;", "😀 \ufffd \ufffd"),
        ("a\x1b\x08b", "ab"),
        ("List&lt;T&gt;", "List<T>"),
    ],
)
def test_sloppy_xml_is_read(written, title):
    assert [item.title for item in read(rss(f"<item><title>{written}</title></item>")).items] == [
        title
    ]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("<!DOCTYPE html><html><body>Bad gateway <feed/></body></html>", "other than a feed"),
        ("", "other than a feed"),
        ('{"error": "Slow down"}', "other than a feed"),
        (json.dumps(JSON)[:-9], "not valid JSON"),
        (rss(A, B)[:-40], "stops before its end"),
        (rss("<item/>" * 3), "limit of 2 entries"),
        (json.dumps({"items": [{}] * 3}), "limit of 2 entries"),
        (rss("<a/>" * 20), "limit of 20 XML tags"),
    ],
)
def test_what_is_no_whole_feed_is_unreadable(body, cause, monkeypatch):
    monkeypatch.setattr(feed_formats, "MAX_ENTRIES", 2)
    monkeypatch.setattr(feed_formats, "MAX_TAGS", 20)
    with pytest.raises(Unreadable, match=cause):
        read(body)


def test_odd_entries_are_kept():
    episode = '<item><enclosure url="/1.mp3"/></item>'
    deep, podcast = read(rss(episode, "<item/>", entry("deep", text="<div>" * 20_000))).items
    assert (podcast.title, podcast.link) == (f"{SITE}/1.mp3", f"{SITE}/1.mp3")
    assert deep.text.startswith("The text could not be read. Its elements are nested")


def test_content_opens_no_file_and_expands_no_entity(tmp_path):
    other = tmp_path / "other.xml"
    other.write_text(rss(entry("private")))
    for name in (str(other), other.as_uri()):
        with pytest.raises(Unreadable):
            read(name)
    entities = f'<!ENTITY a "private"><!ENTITY b "&a;&a;"><!ENTITY c SYSTEM "{other.as_uri()}">'
    for gap in ("", "\n"):
        doctype = f"<!DOCTYPE rss [{entities}]>".replace("<!", f"{gap}<!")
        [item] = read(doctype + rss("<item><title>&a;&b;&c;</title></item>")).items
        assert item.title.replace(";", "") == "&a&b&c"
