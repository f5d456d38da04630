"""What looks like a command never reaches a model, and a message always does."""

import shlex
from functools import partial

import pytest

from wakeful.cli.chat import slash as terminal
from wakeful.cli.commands import COMMANDS
from wakeful.cli.routing import route
from wakeful.conversation import slash
from wakeful.conversation.commands import SHARED
from wakeful.conversation.guesses import IN_TERMINAL
from wakeful.errors import Refused

elsewhere = partial(slash.parse, known=SHARED)


def refusal(read, *arguments, **named):
    with pytest.raises(Refused) as caught:
        read(*arguments, **named)
    return str(caught.value)


def test_guess_on_the_command_line_is_told_where_the_thing_is_done():
    cases = {
        "upgrade": "the tool that installed it",
        "upgarde": "the tool that installed it",
        "update 最新版": "the tool that installed it",
        "升级": "the tool that installed it",
        "init": "wakeful doctor",
        "setup": "wakeful doctor",
        "install": "wakeful service install",
        "login": "no account",
        "restart": "wakeful service install",
        "settings set x y": "wakeful config set",
        "forget nuts": "wakeful memory forget",
        "记忆": 'mean "memory"',
        "--model=x hello": "wakeful config model",
        "cron list": "wakeful list",
        "remind 明天 问妈妈吃什么": "--say TEXT",
        "remind 5m call the bank": "--say TEXT",
        "watch https://example.org": "--watch SOURCE",
        "ad every day at 9am": 'mean "add"',
        "stat": 'mean "status"',
        "delte backup": 'mean "delete"',
        "--flag": "lists them",
        "-x": "lists them",
        "frobnicate": "lists them",
        "plugins enable 天气": "lists them",
        "frob the thing --force": "lists them",
    }
    for line, hint in cases.items():
        assert hint in refusal(route, shlex.split(line), chat=True), line


def test_message_on_the_command_line_goes_to_the_agent():
    for line in (
        *("hello", "Thanks", "good morning", "你好", "明天 提醒我 开会", "2+2", "hello!"),
        *("what time is it", "remind me in 5 minutes to stretch", "update the readme"),
        *("summarize README.md", "python 怎么安装", "weather today?", "'upgrade postgres'"),
        *("deploy staging at 5 tomorrow", "upgrade --conversation ops"),
    ):
        assert route(shlex.split(line), chat=True) == ("chat", shlex.split(line))


@pytest.mark.parametrize("read", [terminal.parse, elsewhere])
def test_guess_in_a_chat_is_refused(read):
    cases = {
        "/model": "wakeful config model",
        "/model=gpt": "wakeful config model",
        "/model换成小的": "wakeful config model",
        "/模型": "wakeful config model",
        "/init": "wakeful doctor",
        "/set_model x": "/help",
        "/pasue x": 'mean "/pause"',
        "/clear": 'mean "/new"',
        "wakeful upgrade": "the tool that installed it",
        "wakeful resume 备份": 'mean "/resume"',
        "--help": 'mean "/help"',
    }
    for line, hint in cases.items():
        assert hint in refusal(read, line), line
    for word in ("model", "delegate", "select", "top", "news", "cancer", "project", "improve"):
        assert "Did you mean" not in refusal(read, f"/{word}"), word


@pytest.mark.parametrize("read", [terminal.parse, elsewhere])
def test_chat_tells_messages_from_commands(read):
    for line in (
        *("upgrade", "你好", "/etc/hosts is wrong", "/tmp里有什么", "/文档/a.txt", "/ 2 is half"),
        *("wakeful is slow", "wakeful show me the weather", "wakeful 你好", "/notes.txt"),
    ):
        assert read(line) is None, line
    assert read("／remind明天9点 开会") == ["remind", "明天9点", "开会"]


def test_door_that_lacks_a_command_points_to_the_terminal():
    assert "`wakeful usage`" in refusal(elsewhere, "/usage")
    assert 'mean "/jobs"' in refusal(elsewhere, "/list")
    assert COMMANDS.keys() >= IN_TERMINAL
