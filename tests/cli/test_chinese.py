import re
from datetime import date

import pytest

from wakeful.cli.chat.keyboard import chosen
from wakeful.cli.commands import COMMANDS
from wakeful.cli.output import broken, width_of
from wakeful.language import speaking
from wakeful.timing import day_off


@pytest.fixture
def zh(cli):
    def run(*argv):
        with speaking("zh"):
            return cli(*argv)

    return run


def test_all_help_is_chinese_and_fits_the_terminal(zh):
    for name in COMMANDS:
        usage, text = zh(name, "--help").out.split("\n示例：\n")[0].split("\n\n", 1)
        assert usage.startswith(f"用法： wakeful {name}") and "\n选项：\n" in text
        assert max(map(width_of, text.splitlines())) <= 80, name
    assert not re.search(r"(?m)^  [a-z]+ +[A-Z][a-z]+ ", zh("--help").out)


def test_help_follows_the_locale_then_the_config_then_the_variable(cli, monkeypatch):
    monkeypatch.delenv("WAKEFUL_LANG", raising=False)
    monkeypatch.setenv("LC_ALL", "zh_CN.UTF-8")
    assert cli("list", "--help").out.startswith("用法")
    cli("config", "set", "lang", "en")
    assert cli("list", "--help").out.startswith("usage")
    monkeypatch.setenv("LC_ALL", "C")
    cli("config", "set", "lang", "zh")
    assert cli("list", "--help").out.startswith("用法")
    monkeypatch.setenv("WAKEFUL_LANG", "en")
    assert cli("list", "--help").out.startswith("usage")


def test_faults_in_arguments_are_chinese(zh):
    for line, fault in {
        "show": "缺少参数：JOB",
        "list --x": "无法识别的参数：--x",
        "list --search": "参数 --search：需要一个值",
        "edit a --when": "参数 --when：至少需要一个值",
        "list --all=1": "不接受值 '1'",
        "list -n x": "'x' 不是有效的 int 值",
        "store x y": "不能是 'x'",
    }.items():
        answer = zh(*line.split())
        assert answer.status == 2 and fault in answer.err


def test_what_programs_read_is_the_same_in_chinese(cli, zh):
    def codes(value, key=""):
        if isinstance(value, dict):
            return {name: codes(each, name) for name, each in value.items()}
        if isinstance(value, list):
            return [codes(each, key) for each in value]
        return value if key in ("state", "kind", "action", "name", "phase") else type(value)

    def flags(answer):
        return re.findall(r"(?m)^  (-[-\w]+)", answer.out)

    zh("add", "每天9点", "--say", "喝水", "--name", "water")
    zh("pause", "water")
    for line in ("list", "show water", "runs", "status", "why water", "show tea", "delete water"):
        english, chinese = (run(*line.split(), "--json") for run in (cli, zh))
        assert (english.status, codes(english.json)) == (chinese.status, codes(chinese.json))
    assert zh("list", "--json").json[0]["state"] == "paused"
    assert flags(zh("add", "--help")) == flags(cli("add", "--help")) != []

    head, row = zh("list").out.splitlines()
    assert width_of(head.partition("状态")[0]) == width_of(row.partition("已暂停")[0]) == 7
    assert width_of(head.partition("内容")[0]) == width_of(row.partition("say:")[0])


def test_chinese_breaks_between_characters_but_not_in_a_command_or_before_a_comma():
    assert broken("请先运行，再看 `wakeful list` 和 /家/文档。", 8) == [
        *("请先运", "行，再看", "`wakeful list`", "和", "/家/文档。")
    ]


def test_a_question_takes_the_chinese_words_that_it_shows():
    with speaking("zh"):
        typed = ("是", "否", "仅此一次", "本会话", "always", "也许")
        answers = [chosen(each, ("no", "once", "always")) for each in typed]
    assert answers == ["once", "no", "once", "always", "always", None]


def test_holidays_and_sentences_are_written_as_chinese_writes_them(zh):
    with speaking("zh"):
        assert day_off("CN", date(2026, 10, 1)) == "国庆节"
    assert "命令。你是想输入" in zh("lst").err
