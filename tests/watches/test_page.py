import asyncio
import codecs
import json
from datetime import UTC, datetime

import pytest

from tests.channel_servers import Webhook
from wakeful.config.settings import Settings
from wakeful.language import speaking
from wakeful.watches import page
from wakeful.watches.looking import look_at
from wakeful.watches.reading import Document, Look, Unreadable

NOW = datetime(2027, 1, 4, tzinfo=UTC)
URL = "https://shop.test/kettle"


def read(body, select=None, state=None, kind="", url=URL):
    document = Document(body.encode() if isinstance(body, str) else body, url, kind)
    return page.read(document, Look(now=NOW, horizon=NOW, tz="UTC", select=select, state=state))


def text(body, select=None, kind=""):
    return read(body, select, kind=kind).items[0].text


def change(old, new, select=None):
    first = read(old, select)
    second = read(new, select, first.state)
    assert (second.state == first.state) == (not second.items)
    assert read(new, select, second.state).items == []
    return second.items[0].text if second.items else None


def test_change_is_an_item_with_the_title_the_address_and_both_texts():
    html = "<title>The\n kettle</title><h1>Kettle</h1><p class=price>{}"
    first = read(html.format("$199"), ".price")
    assert [(item.status, item.text) for item in first.items] == [("new", "$199")]
    (item,) = read(html.format("$149"), ".price", first.state).items
    assert (item.status, item.title, item.link) == ("changed", "The kettle", URL)
    assert (item.text, item.before, item.after) == ("$199 → $149", "$199", "$149")


def test_change_of_language_is_no_change_to_a_file():
    english = read(b"\0\1\2")
    with speaking("zh"):
        assert read(b"\0\1\2", state=english.state).items == []
        assert "字节" in text(b"\0\1\2")


def test_address_with_a_key_is_not_passed_on():
    (item,) = read("1", url="https://api.test/rate?key=a1b2c3d4e5f6a7b8c9d0").items
    assert (item.title, item.link) == ("api.test", None)


@pytest.mark.parametrize(
    "part",
    [
        "<script>token = 'X'</script><style>.X {}</style><!-- X --><template>X</template>",
        "<nav>X</nav><div role=navigation>X</div>",
        "<header><h1>Shop</h1>X<div>Cart X</div></header>",
        "<div id=page><header>X</header><footer>Served in X ms</footer></div>",
        "<div id=footer>X</div>",
        "<aside><a href=/ad>Toaster X, $29</a></aside>",
        "<div class=cookie-banner>X</div><div id=gdpr>We use cookies X</div>",
        "<p hidden>X<p style='color: red; DISPLAY : none'>X</p><dialog>X</dialog>",
        "<form><input type=hidden name=csrf value=X></form>",
        "<a href='/?session=X' class=X>More</a><img src=X.png><svg><title>X</title></svg>",
    ],
)
def test_what_surrounds_the_main_text_makes_no_item(part):
    old, new = (f"<body>{part.replace('X', x)}<main>Kettle</main>" for x in ("17", "42"))
    assert change(old, new) is None


@pytest.mark.parametrize(
    "part",
    [
        "<header><h1>Kettle</h1><span>$X</span></header>",
        "<header><h1>X incidents</h1></header>",
        "<article><header>X left</header></article>",
        "<div class=product><footer>X left</footer></div>",
        "<header>Shop</header><div><header>X left</header></div>",
        "<main><header>X left</header></main>",
        "<aside><b>X 元</b><button>购买</button></aside>",
        "<aside><b class=price>X</b></aside>",
        "<form><p>X left<button>Buy</button></form>",
        "<form><select><option>Large, X</select></form>",
        "<form><input readonly value=X></form>",
        "<table><tr><th>Kettle<td>X</table>",
        "<div class=cookie>Oat cookies: X left</div>",
        "<div class=has-cookie-banner><main>X left</main></div>",
        "<span aria-hidden=true>X</span>",
        "<div class='hidden md:block'>X</div>",
        "<div hidden id=S:0>X</div>",
        "<body style=display:none>X",
        "<nav><a href=/>Home</a><main>X left, in a menu that was never closed</main>",
        "<noscript><p>X replies</noscript>",
        "<svg><text>X</text></svg>",
    ],
)
def test_real_change_is_never_hidden(part):
    old, new = (f"<p>Free delivery over $50.</p>{part.replace('X', x)}" for x in ("199", "149"))
    said = change(old, new)
    assert "199" in said.partition(" → ")[0]
    assert "149" in said.partition(" → ")[2]


FILLER = "It boils a litre of water in three minutes and switches itself off. " * 3
CHINESE = "这款水壶三分钟即可烧开一升水，并且会自动断电。" * 20


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("<p>a  b</p><b>c</b><b>d</b>", "<p>\n a&nbsp;b\n</p>\n<b>c</b> <b>d</b>", None),
        ("<p>1 23", "<p>12 3", "1 23 → 12 3"),
        ('{"a": 1, "b": [{"c": 2, "d": 3}]}', '{"b":[{"d":3,"c":2}],"a":1}', None),
        ("<h2>Kettle</h2><p>$199<p>Steel", "<h2>Kettle</h2><p>$149<p>Steel", "Kettle: $199 → $149"),
        ("<h2>水壶</h2><p>有货", "<h2>水壶</h2><p>缺货", "水壶: 有货 → 缺货"),
        ("Jobs\nCook\nDriver", "Jobs\nBaker\nCook", "Added: Baker\nRemoved: Driver"),
        ("Ann\nBob\nCat", "Cat\nAnn\nBob", "Moved: Cat"),
        ("Kettle\n$199", "Kettle\nOn sale\n$149", "Added: On sale\nKettle: $199 → $149"),
        (
            "<table><tr><td><p>Tea</p><td><div>3</div><tr><td>Jam<td>4</table>",
            "<table><tr><td><p>Tea</p><td><div>5</div><tr><td>Jam<td>4</table>",
            "| Tea | 3 → | Tea | 5",
        ),
        (
            f"{FILLER}It costs $199.50 today.",
            f"{FILLER}It costs $199.99 today.",
            "It boils a litre of water in three …switches itself off. It costs $199.50 today."
            " → …switches itself off. It costs $199.99 today.",
        ),
        (
            f"{CHINESE}报名截止日期为三月五日，请按时提交。{CHINESE}",
            f"{CHINESE}报名截止日期为三月九日，请按时提交。{CHINESE}",
            "报名截止日期为三月五日，请按时提交。 → 报名截止日期为三月九日，请按时提交。",
        ),
        ('{"a": {"b": 1.10}, "c": 0}', '{"a": {"b": 1.25}, "c": 0}', "a.b: 1.10 → a.b: 1.25"),
        ('[{"id": 1}, {"id": 2}]', '[{"id": 3}, {"id": 1}, {"id": 2}]', "Added: {id: 3}"),
        ("[]", '["9:00"]', "[] → 9:00"),
        (
            '<?xml version="1.0"?><r><c rate="1.1"/></r>',
            '<?xml version="1.0"?><r><c rate="1.2"/></r>',
            '<c rate="1.1"/></r> → <c rate="1.2"/></r>',
        ),
    ],
)
def test_change_is_worded_as_people_read_it(old, new, said):
    assert change(old, new) == said


SHOP = json.dumps(
    {"data": {"price": 9.5, "a.b": None, "note": ""}, "items": [{"name": "茶"}, {"name": "Jam"}]}
)


@pytest.mark.parametrize(
    ("body", "select", "selected"),
    [
        (SHOP, "data.price", "9.5"),
        (SHOP, "$.items[0].name", "茶"),
        (SHOP, ".items.1.name", "Jam"),
        (SHOP, "items[-1]", "name: Jam"),
        (SHOP, "items[*].name", "茶\nJam"),
        (SHOP, "data['a.b']", "null"),
        ('["\\ud83d"]', "[0]", "?"),
        ("<nav><b class=p>1<i class=p>2</i></b></nav><b>3</b>", "b, .p", "12\n3"),
        ("<meta itemprop=price content=149>", "[itemprop=price]", "149"),
        ("<p>1<span hidden>2</span><script>3</script>", "p", "1"),
    ],
)
def test_selector_names_a_part(body, select, selected):
    assert text(body, select) == selected


APP = "<div id=app></div><noscript>Enable JavaScript.</noscript><script src=a.js></script>"


@pytest.mark.parametrize(
    ("old", "new", "select", "cause"),
    [
        (None, "<p>a", ".price", "Nothing on the page matches .price"),
        (None, "<p>a", "//p", "not a CSS selector"),
        (None, "<p>a<b> </b>", "b", "What b matches has no text"),
        (None, APP, None, "no text.*JavaScript"),
        (None, APP, ".price", "no text.*JavaScript"),
        (None, SHOP, "items[2].name", "Nothing in the JSON matches"),
        (None, SHOP, "items[x", "not a path into JSON"),
        (None, SHOP, "data.note", "has no text"),
        (None, "words", "p", "not HTML or JSON"),
        (None, "<div>" * 6000, None, "nested"),
        (None, "[" * 100_000, None, "nested"),
        ("<p>a", " \n", None, "empty"),
        ("<p>a", "<html><nav>Home</nav>", None, "only menus"),
        (SHOP, "<h1>Bad gateway</h1>", None, "was JSON and is now HTML"),
        (SHOP, SHOP[:20], "data.price", "was JSON and is now plain text"),
        ("%PDF-1.7", "<h1>Log in</h1>", None, "was a file and is now HTML"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_what_cannot_be_read_says_why(old, new, select, cause):
    state = old and read(old, select).state
    with pytest.raises(Unreadable, match=cause):
        read(new, select, state)


def test_binary_file_is_watched_by_its_digest():
    before, after = change(b"%PDF-1.7 \xff", b"%PDF-1.7 \xfe").split(" → ")
    assert before != after
    assert after.startswith("A file of 10 bytes")


@pytest.mark.parametrize(
    ("body", "kind"),
    [
        ("<p>镕€".encode("gb18030"), "text/html; charset=GB2312"),
        ("<meta charset=gbk><p>镕€".encode("gb18030"), "text/html; charset=nonsense"),
        ('<meta http-equiv=content-type content="text/html;charset=gbk">镕€'.encode("gb18030"), ""),
        ("<meta charset=gbk><p>镕€".encode(), 'text/html; charset="utf-8"'),
        ("<!-- <meta charset=gbk> --><meta charset=utf-16><p>镕€".encode(), ""),
        (codecs.BOM_UTF8 + "<p>镕€".encode(), "text/html; charset=gbk"),
        ("镕€".encode("utf-16"), "text/plain"),
    ],
)
def test_charset_is_read_as_browsers_read_it(body, kind):
    assert text(body, kind=kind) == "镕€"


def test_feeds_that_a_page_offers_are_listed():
    html = """<base href=/blog/><link rel=alternate type=application/rss+xml href=rss>
    <link rel=alternate type=text/html href=/zh><link rel=alternate type=application/json href=/api>
    <link rel=Alternate type=application/atom+xml href=//feeds.test/a><p>a"""
    assert read(html).feeds == ("https://shop.test/blog/rss", "https://feeds.test/a")


def test_change_far_down_a_long_page_is_shown_and_the_state_is_bounded():
    old = [f"Part number {n} costs 5" for n in range(30_000)]
    state = read("\n".join(old)).state
    assert len(state) < 220_000
    limit = "It is very long, so changes after its first 20,000 lines cannot be shown."
    new = ["Sale", *old[:15_000], "Part number 15000 costs 4", *old[15_001:]]
    (item,) = read("\n".join(new), state=state).items
    assert item.text.splitlines() == ["Added: Sale", "Now: Part number 15000 costs 4", limit]
    assert read("\n".join([*old, "End"]), state=state).items[0].text == limit


def test_long_list_of_changes_says_how_many_are_left_out():
    old, new = ("\n".join(f"Item {n}: {price}" for n in range(250)) for price in (5, 4))
    assert change(old, new).splitlines()[199:] == [
        "Item 199: 5 → Item 199: 4",
        "50 more lines have changed.",
    ]


def test_look_at_a_page_with_a_new_token_leaves_nothing_to_store():
    html = "<p>Kettle <a href=/?session={}>$199</a>"
    look = Look(now=NOW, horizon=NOW, tz="UTC")
    with Webhook() as site:
        site.answer(body=html.format(1), times=1)
        site.answer(body=html.format(2))
        (first,) = asyncio.run(look_at([site.url], {}, look, ".", Settings()))
        (second,) = asyncio.run(look_at([site.url], {site.url: first.after}, look, ".", Settings()))
    assert first.items[0].text == "Kettle $199"
    assert (len(site.requests), second.items, second.after) == (2, [], first.after)
