import sys

import pytest

from wakeful.cli.output import (
    inert,
    one_line,
    say_json,
    say_json_array,
    spelled_out,
    table,
    width_of,
    wrapped,
)


@pytest.mark.parametrize(
    ("text", "plain"),
    [
        ("\x1b[31mred\x1b[0m", "red"),
        ("a\x1b]0;title\x07b", "ab"),
        ("\x1b]8;;http://x\x1b\\link\x1b]8;;\x1b\\", "link"),
        ("a\x9b2Jb\x00\x08\x7f", "ab"),
        ("\x1bcreset", "creset"),
        ("one\r\ntwo\rthree", "one\ntwo\nthree"),
        ("abc\u202edef\udcff", "abcdef"),
        ("[bold]中文[/bold]\t👩‍👩‍👧", "[bold]中文[/bold]\t👩‍👩‍👧"),
    ],
)
def test_inert_text_cannot_control_the_terminal(text, plain):
    assert inert(text) == plain


def test_spelled_out_text_hides_nothing():
    assert spelled_out("ok\x1b]0;then delete all\x07\r") == r"ok\x1b]0;then delete all\x07\r"


def test_columns_line_up_after_chinese_and_combining_text():
    rows = [("日报", "x"), ("cafe\u0301", "y"), ("backup", "z\nw")]
    assert table(("NAME", "DOES"), rows).splitlines() == [
        "NAME    DOES",
        "日报    x",
        "cafe\u0301    y",
        "backup  z w",
    ]


def test_a_narrow_table_cuts_other_columns_and_keeps_the_first_whole():
    line = table(("NAME", "DOES"), [("n" * 30, "字" * 40)], width=50).splitlines()[1]
    assert line == f"{'n' * 30}  {'字' * 8}…"
    assert width_of(one_line("字" * 40, 10)) == 9


def test_a_table_fits_whatever_the_names_and_cuts_free_text_before_times():
    row = ("每天的状态监控", "Sat 2 Jan 16:59:53", "skipped", "its output was the same " * 5)
    heads = ("JOB", "SLOT", "STATE", "OUTCOME")
    assert table(heads, [row], width=60).endswith("16:59:53  skipped  its output was…")
    assert max(map(width_of, table(heads, [row], width=40).splitlines())) == 40


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        ("Now start `wakeful serve` 一次.", ["Now start", "`wakeful serve` 一", "次."]),
        ("  A quoted plan stays set in.", ["  A quoted plan", "  stays set in."]),
        ("Approve: wakeful approve tidy", ["Approve: wakeful approve tidy"]),
    ],
)
def test_sentences_wrap_between_words_and_commands_stay_whole(text, lines):
    assert wrapped(text, 18).splitlines() == lines


@pytest.mark.parametrize("terminal", [False, True])
@pytest.mark.parametrize("size", [0, 1, 500, 1001])
def test_streamed_array_is_the_same_text_as_a_whole_one(capsys, monkeypatch, terminal, size):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: terminal)
    items = [{"n": [n], "text": "提醒\u202e"} for n in range(size)]
    say_json(items)
    whole = capsys.readouterr().out
    say_json_array(iter(items))
    assert capsys.readouterr().out == whole
