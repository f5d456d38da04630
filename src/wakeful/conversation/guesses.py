"""Tells a guess at a command from a message, and says what the guess may have meant."""

import re
from collections.abc import Collection, Sequence
from difflib import get_close_matches

from wakeful.language import N_, _

MAX_WORD_CHARS = 100
SENTENCE_WORDS = 5
"""This many bare words are a sentence, unless the first is near a command."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def _each(table: dict[str, str]) -> dict[str, str]:
    return {word: value for words, value in table.items() for word in words.split()}


_MEANINGS = _each(
    {
        "list ls jobs job ps tasks task schedules reminders 列表 任务": "list jobs",
        "rm del remove 删除": "delete cancel",
        "log logs history 日志 历史": "runs why",
        "start daemon server up web ui dashboard 启动": "serve",
        "kill abort interrupt 停止": "stop",
        "new create schedule 添加": "add remind",
        "clear": "new",
        "modify change rename reschedule": "edit",
        "disable suspend 暂停": "pause",
        "enable unpause 恢复": "resume",
        "trigger exec execute": "run",
        "info get describe inspect view": "show why",
        "cost costs spend spending budget tokens stats 费用": "usage status",
        "health problems 状态": "status",
        "check diagnose debug test": "doctor",
        "messages notifications alerts results 收件箱": "inbox",
        "memories facts 记忆": "memory",
        "next upcoming agenda": "forecast",
        "channels notify": "channel",
        "pair telegram slack discord feishu lark dingtalk matrix": "connect",
        "h man docs commands 帮助": "help",
        "v 版本": "version",
        "q bye 退出": "exit",
    }
)
"""What other tools call our commands. The first that a door has is suggested."""

_PLACES = _each(
    {
        "upgrade update self-update 升级 更新": N_(
            "Upgrade wakeful with the tool that installed it, such as `uv tool` or pip. If it "
            "runs as a service, then run `wakeful service install` again. To change a job, use "
            "`wakeful edit JOB`."
        ),
        "init setup onboard 初始化": N_(
            "Nothing has to be set up first: `wakeful` opens a chat and offers a choice of "
            "models, and `wakeful doctor` checks the set-up."
        ),
        "install uninstall 安装 卸载": N_(
            "`wakeful service install` keeps wakeful running in the background, and "
            "`wakeful service uninstall` ends that."
        ),
        "login logout signin auth key apikey 登录": N_(
            "wakeful has no account. It reads a model's key from the environment or from "
            "config.toml, and `wakeful doctor` checks it. For a chat app, use `wakeful connect`."
        ),
        "restart reload 重启": N_(
            "`wakeful service install` restarts the background service. Changes to jobs and to "
            "config.toml need no restart."
        ),
        "config configure settings setting set unset 设置 配置": N_(
            "`wakeful config` shows the settings, and `wakeful config set KEY VALUE` changes one."
        ),
        "model models provider 模型": N_(
            "Choose the model with `wakeful config model`, or for one job with "
            "`wakeful edit JOB --model MODEL`."
        ),
        "cron crontab": N_(
            "`wakeful list` shows the jobs, `wakeful add` takes a cron line as its time, and "
            "`wakeful import` takes over a crontab."
        ),
        "remind reminder alarm timer 提醒": N_(
            "A reminder is a job that says something: `wakeful add WHEN --say TEXT`, or "
            "`/remind WHEN TEXT` in a chat."
        ),
        "watch monitor subscribe 监控": N_(
            "A watch is an option of a job: `wakeful add WHEN --watch SOURCE --ask PROMPT`. "
            "`wakeful peek SOURCE` shows what it would see."
        ),
        "remember forget": N_(
            "`wakeful memory add TEXT` keeps a fact, and `wakeful memory forget TEXT` removes it."
        ),
        "branch branches": N_(
            "A job with `--branch` commits its changes to a new branch. To see them: "
            "`git branch --list 'wakeful*'`"
        ),
        "backup restore 备份": N_(
            "`wakeful backup FILE` backs up the jobs, settings and memory, and "
            "`wakeful restore FILE` puts them back."
        ),
    }
)
"""Where the things are done that people expect a command for."""

IN_TERMINAL = _words(
    "add edit show runs inbox usage forecast delete archive doctor export import apply serve "
    "service channel connect heartbeat dream proactive mission peek"
)
"""Commands that people try at doors that lack them."""

_HARMFUL = _words("delete cancel archive reject rework approve stop skip done new run")
"""Suggested only for an unmistakable slip."""

_OPENERS = _words(
    "hello hi hey hiya howdy yo good morning evening thanks thank thx cheers sorry please yes "
    "yeah yep no nope ok okay sure continue go what whats who where which how is are am was were "
    "do does did can could will would should has have any anything i we you it my the a an this "
    "that there let lets tell give say explain summarise summarize translate write draft fix find "
    "look read"
)
"""A message starts with these, and a command never does."""
_OBJECTS = _words(
    "me my us our you your it its them the a an this that these those everything what whether if "
    "how is are was has does please"
)
"""A sentence has these, and a command's arguments seldom do."""
_ASKS = re.compile(r"[?？吗呢]$|什么|怎么|如何|多少|^请|帮我")
_BARE_WORD = re.compile(r"[A-Za-z][A-Za-z0-9_:-]*")


def is_command_like(words: Sequence[str], known: Collection[str]) -> bool:
    """Whether the words of a command line read as a command, and not as a message."""
    first, *rest = (word[:MAX_WORD_CHARS].lower() for word in words)
    if re.fullmatch(r"-+[^\s-]\S*|/[\w-]+", first) or any(map(_is_flag, rest)):
        return True
    if first in _OPENERS or not (_BARE_WORD.fullmatch(first) or is_well_known(first)):
        return False
    if first in known or is_well_known(first) or _nearest(first, known):
        return not (rest and rest[0] in _OBJECTS)
    is_long = len(words) >= SENTENCE_WORDS and not any(" " in word for word in rest)
    return not (is_long or any(word in _OBJECTS or _ASKS.search(word) for word in rest))


def is_well_known(word: str) -> bool:
    return word in _MEANINGS or word in _PLACES


def advice(word: str, known: Collection[str], prefix: str = "") -> str | None:
    """Says what to type in place of a word that is no command here, if anything is near."""
    word = word[:MAX_WORD_CHARS].lower()
    if word in _PLACES and word not in known:
        return _(_PLACES[word])
    if word in known:
        meant = [word]
    elif word in _MEANINGS:
        meant = _MEANINGS[word].split()
    else:
        meant = [word] if word in IN_TERMINAL else _nearest(word, known)
    for name in meant:
        if name in known:
            return _('Did you mean "{command}"?').format(command=prefix + name)
    if meant and meant[0] in IN_TERMINAL:
        return _("That is done in a terminal, with `wakeful {command}`.").format(command=meant[0])
    return next((_(_PLACES[each]) for each in _nearest(word, _PLACES)), None)


def _is_flag(word: str) -> bool:
    return bool(re.fullmatch(r"--[a-z][\w-]*(=.*)?", word))


def _nearest(word: str, known: Collection[str]) -> list[str]:
    """The commands that it could be a misspelling or the start of, the likeliest first."""
    if len(word) < 2 or not word.isascii():
        return []
    harmless = [name for name in known if name not in _HARMFUL]
    return (
        [name for name in known if _is_slip(word, name)]
        or [name for name in harmless if len(word) > 2 and name.startswith(word)]
        or get_close_matches(word, [name for name in harmless if name[0] == word[0]], 1, 0.8)
    )


def _is_slip(word: str, name: str) -> bool:
    """Whether two letters are swapped, or one is added, dropped or wrong."""
    start = _alike(word, name)
    typed, meant = word[start:], name[start:]
    end = _alike(typed[::-1], meant[::-1])
    typed, meant = typed[: len(typed) - end], meant[: len(meant) - end]
    if len(typed) == 2 and typed == meant[::-1]:
        return True
    if not start:
        return False
    if name in _HARMFUL:  # "top", "news" and "cancer" are words of their own.
        return len(typed + meant) == 1 and len(name) > 4
    return len(typed) <= 1 and len(meant) <= 1


def _alike(one: str, other: str) -> int:
    """How many letters both start with."""
    pairs = enumerate(zip(one, other, strict=False))
    return next((at for at, (a, b) in pairs if a != b), min(len(one), len(other)))
