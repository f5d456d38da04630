import pytest

from wakeful.cli.chat.prose import split_settled
from wakeful.cli.chat.screen import Screen


@pytest.mark.parametrize(
    ("settled", "rest"),
    [
        ("", "One paragraph\nso far"),
        ("One.\n", "Two.\nstill two"),
        ("Code:\n", "```\na\n\nb\n"),
        ("", "1. a\n\n2. b\n\n3"),
        ("# Title", "| a |\n|---|\n| 1 |\n"),
    ],
)
def test_only_a_finished_block_is_settled(settled, rest):
    assert split_settled(f"{settled}\n{rest}" if settled else rest) == (settled, rest)


def test_streamed_answer_is_printed_whole_and_inert(capsys):
    screen = Screen(plain=False)
    for character in "**Use** <name>\nhere &#x202e;\x1b[2J\n\n[docs](http://a.test)\n\n完成":
        screen.stream(character)
    assert screen.preview() == ["docs (http://a.test)", "", "完成"]
    screen.settle()
    assert capsys.readouterr().out == "Use <name>\nhere\ndocs (http://a.test)\n\n完成\n"


def test_question_shows_the_control_characters_in_a_command(capsys):
    Screen(plain=False).question("Run this?", "rm -r data\r\x1b[2Kls")
    assert capsys.readouterr().err == "Run this?\nrm -r data\\r\\x1b[2Kls\n"


def test_chinese_fills_the_line_and_loses_nothing(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "20")
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    Screen(plain=False).answer("更新 文档，补充了安装步骤和配置示例。")
    assert capsys.readouterr().out.splitlines() == ["更新 文档，补充了安", "装步骤和配置示例。"]
