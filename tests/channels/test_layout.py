import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wakeful.channels import escaping
from wakeful.channels.layout import Layout, json_bytes, utf8_bytes, utf16_units


def pieces(parts):
    return [part.split("\n", 1)[1] for part in parts]


def test_text_that_just_fits_is_one_unnumbered_part():
    assert Layout(40).split("Title", "x" * 34) == ["x" * 34]
    assert Layout(40).split("Title", "x" * 35) == ["(1/2)\n" + "x" * 28, "(2/2)\n" + "x" * 7]


@pytest.mark.parametrize(
    ("first", "rest"),
    [
        ("one two three four\n\n", "five\nsix seven eight nine ten"),
        ("one two three four\n", "five six seven eight nine ten"),
        ("one two three four five six ", "seventeen eighteen"),
        ("今天的备份已经全部完成，没有发现任何错误。", "明天继续，检查其余的磁盘和所有的日志文件"),
    ],
)
def test_break_is_at_a_paragraph_then_a_line_then_a_word(first, rest):
    assert pieces(Layout(40).split("", first + rest)) == [first, rest]


@pytest.mark.parametrize("character", ["e\u0301", "👍🏽", "👩\u200d💻"])
@pytest.mark.parametrize("limit", range(41, 46))
def test_character_is_not_broken_in_two(character, limit):
    assert {p.replace(character, "") for p in pieces(Layout(limit).split("", character * 50))} == {
        ""
    }


def test_long_title_is_shortened_and_also_given_whole():
    layout, title = Layout(200, title_limit=20), "a title that is far too long for the field"
    [part] = layout.split(title, "text")
    assert layout.render(title, part) == ("a title that is …", f"{title}\ntext")


@pytest.mark.parametrize(
    ("title", "title_limit", "sent"),
    [("Tea", 0, ("", "Tea")), ("Tea", 9, ("Tea", "Tea")), ("", 0, ("", "(empty)"))],
)
def test_empty_text_still_sends_something(title, title_limit, sent):
    layout = Layout(100, title_limit=title_limit)
    assert [layout.render(title, part) for part in layout.split(title, "")] == [sent]


def test_characters_that_cannot_be_sent_are_replaced():
    assert Layout(100).render("\udc80", "a\x00\x1b\ud800\tb") == ("", "�\na���\tb")


def test_limit_on_lines_is_kept():
    assert Layout(100, title_limit=9, lines=2).split("T", "a\nb\nc") == ["(1/2) a\nb\n", "(2/2) c"]


FRAGMENTS = [*'a中😀 \n<&*:\\"。', "@all", ":ok:", "https://example.org/", "\u0301", "1. "]


@settings(derandomize=True, max_examples=150, deadline=None)
@given(
    text=st.lists(st.sampled_from(FRAGMENTS), min_size=30, max_size=400).map("".join),
    limit=st.integers(40, 200),
    size=st.sampled_from([utf8_bytes, utf16_units, json_bytes]),
    escape=st.sampled_from([str, escaping.for_slack, escaping.for_discord, escaping.for_feishu]),
)
def test_every_part_fits_and_nothing_is_lost(text, limit, size, escape):
    layout = Layout(limit, size, escape)
    parts = layout.split("题", text)
    assert max(size(layout.render("题", part)[1]) for part in parts) <= limit
    assert parts == [text] or "".join(pieces(parts)) == text
