"""The chat apps that wakeful both listens to and answers in, one in each file."""

from functools import lru_cache
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

from wakeful.core.chats import Connection
from wakeful.errors import Refused
from wakeful.language import _

if TYPE_CHECKING:
    from wakeful.channels.bots.bot import Bot

APPS = {
    "telegram": "telegram.Telegram",
    "feishu": "feishu.Feishu",
    "lark": "feishu.Lark",
    "slack": "slack.Slack",
    "matrix": "matrix.Matrix",
    "discord": "discord.Discord",
    "dingtalk": "dingtalk.DingTalk",
}
"""The name that `connect` takes, and the class in this package."""


def bot_class(app: str) -> "type[Bot]":
    """Refuses an app that is unknown, or whose library is not installed."""
    if app not in APPS:
        raise Refused(
            _('wakeful cannot connect to "{app}". Choose one of: {names}.').format(
                app=app, names=", ".join(APPS)
            )
        )
    module, name = APPS[app].split(".")
    found: type[Bot] = getattr(import_module(f"{__name__}.{module}"), name)
    if found.library and not find_spec(found.library):
        raise Refused(
            _(
                '{app} needs the {module} extra. In wakeful\'s folder: pip install ".[{module}]"'
            ).format(app=found.title, module=module)
        )
    return found


@lru_cache(maxsize=32)
def open_bot(connection: Connection) -> "Bot":
    """Each is opened once, so that its logins and its pace last between messages."""
    return bot_class(connection.app)(connection)
