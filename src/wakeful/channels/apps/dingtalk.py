"""DingTalk, through a custom bot's webhook."""

import re

from httpx2 import Request, Response

from wakeful.channels import escaping
from wakeful.channels.client import HttpDestination, post
from wakeful.channels.layout import Layout, json_bytes
from wakeful.channels.markup import Markup, between, fenced, margin
from wakeful.channels.pace import TWENTY_A_MINUTE, Pace
from wakeful.channels.pasted import DINGTALK_HOOK
from wakeful.channels.plugins import load_plugin, query_of
from wakeful.channels.replies import NEW_URL, Codes, answer_in
from wakeful.errors import Refused
from wakeful.language import N_, _

MARKUP = Markup(
    escape=escaping.for_markdown_without_escapes,
    bold=between("**"),
    italic=between("*"),
    block=lambda text: fenced(escaping.for_markdown_without_escapes(text)),
    quote=margin("> "),
    newline="  \n",
)


class DingTalk(HttpDestination):
    name = "DingTalk"
    schemes = ("dingtalk",)
    hook_pattern = DINGTALK_HOOK
    layout = Layout(19_500, json_bytes, escaping.for_other_chats)
    formatted = layout.drawing(MARKUP.render)
    codes = Codes(
        always_json=True,
        refusals={
            **dict.fromkeys((300001, 300005, 400013, 400101, 400106), NEW_URL),
            **dict.fromkeys((430101, 430102, 430103, 430104, 460101), ""),
            310000: N_("Check the bot's signing secret, keywords and IP list, and the clock."),
            400102: N_("Enable the bot."),
        },
        rate_limits=(130101, 410100, 660026),
        penalty=600.0,
    )

    def __init__(self, address: str) -> None:
        self._url, url = "https://oapi.dingtalk.com/robot/send", None
        if re.match(DINGTALK_HOOK, address, re.IGNORECASE):
            self._url, _mark, query = address.partition("?")
            url = f"dingtalk://{_token_in(query_of(address))}?{query}"
        super().__init__(address, load_plugin(address, url), Pace(*TWENTY_A_MINUTE))
        self.target = _("bot, signed") if self.options.secret else _("bot")

    def request(self, recipient: None, title: str, body: str) -> Request:
        query = {"access_token": self.options.token}
        if self.options.secret:
            query["timestamp"], query["sign"] = self.options.get_signature()
        at = {"atMobiles": self.options.targets, "isAtAll": False}
        payload = {"msgtype": "text", "text": {"content": body}, "at": at}
        if self.layout.markdown:  # Its title shows only in the list of chats.
            content = {"title": body.partition("\n")[0].strip()[:50] or "wakeful", "text": body}
            payload = {"msgtype": "markdown", "markdown": content, "at": at}
        return post(self._url, payload, params=query)

    def confirms(self, reply: Response) -> bool:
        return "errcode" in answer_in(reply)


def _token_in(query: dict[str, str]) -> str:
    if not query.get("access_token"):
        raise Refused(
            _("The DingTalk URL has no access_token. Copy it again, and put it in quotes.")
        )
    if "sign" in query and not query.get("secret"):
        raise Refused(
            _(
                "The DingTalk URL holds a signature, which lasts only an hour. Give the "
                "bot's signing secret, which starts with SEC, as well."
            )
        )
    return query["access_token"]
