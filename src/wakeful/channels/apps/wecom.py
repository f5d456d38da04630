"""WeCom, through a group bot's webhook."""

from httpx2 import Request

from wakeful.channels import escaping
from wakeful.channels.client import HttpDestination, post
from wakeful.channels.layout import Layout, utf8_bytes
from wakeful.channels.markup import Markup, between, margin, ticked
from wakeful.channels.pace import TWENTY_A_MINUTE, Pace
from wakeful.channels.plugins import load_plugin
from wakeful.channels.replies import NEW_URL, Codes
from wakeful.language import N_


def _code(text: str) -> str:
    """WeCom has code only within a line."""
    lines = escaping.without_links(escaping.for_other_chats(text)).split("\n")
    return "\n".join(line and ticked(line) for line in lines)


MARKUP = Markup(
    escape=escaping.for_markdown_without_escapes,
    bold=between("**"),
    code=_code,
    block=_code,
    quote=margin("> "),
)


class WeCom(HttpDestination):
    name, target = "WeCom", "bot"
    schemes = ("wecombot",)
    layout = Layout(2048, utf8_bytes, escaping.for_other_chats)
    formatted = Layout(4096, utf8_bytes).drawing(MARKUP.render)
    codes = Codes(
        always_json=True,
        refusals={40058: "", 93000: NEW_URL, 93001: "", 93004: N_("Enable the bot."), 93008: ""},
        rate_limits=(45009, 45033),
    )

    def __init__(self, address: str) -> None:
        super().__init__(address, load_plugin(address), Pace(*TWENTY_A_MINUTE))

    def request(self, recipient: None, title: str, body: str) -> Request:
        url = f"https://qyapi.weixin.qq.com/cgi-bin/webhook/send?key={self.options.key}"
        kind = "markdown" if self.layout.markdown else "text"
        return post(url, {"msgtype": kind, kind: {"content": body}})
