"""Feishu and Lark, through a custom bot's webhook."""

import base64
import hmac
import re
import time
from typing import Any
from urllib.parse import unquote, urlsplit

from apprise import URLBase
from httpx2 import Request

from wakeful.channels import escaping
from wakeful.channels.client import HttpDestination, post
from wakeful.channels.layout import Layout, json_bytes
from wakeful.channels.markup import Markup, between, fenced, margin, ticked
from wakeful.channels.pace import Pace
from wakeful.channels.pasted import FEISHU_HOOK
from wakeful.channels.plugins import ASSET, TIMEOUTS, query_of
from wakeful.channels.replies import NEW_URL, Codes
from wakeful.errors import Refused
from wakeful.language import N_, _

_HOSTS = {"feishu": "open.feishu.cn", "lark": "open.larksuite.com"}

MARKUP = Markup(
    escape=escaping.for_feishu_card,
    bold=between("**"),
    italic=between("*"),
    strike=between("~~"),
    code=lambda text: ticked(escaping.without_links(escaping.for_other_chats(text))),
    block=lambda text: fenced(escaping.without_links(escaping.for_other_chats(text))),
    quote=margin("> "),
)


class Feishu(HttpDestination):
    hook_pattern = rf"{FEISHU_HOOK}|(feishu|lark)://"
    layout = Layout(19_500, json_bytes, escaping.for_feishu)
    formatted = layout.drawing(MARKUP.render)
    codes = Codes(
        always_json=True,
        code_field="code",
        refusals={
            9499: "",
            19001: NEW_URL,
            19007: N_("Enable the bot."),
            19021: N_("Check the signing secret, and this computer's clock."),
            19022: N_("Add this computer's IP address to the bot's list."),
            19024: N_("Switch the bot from keywords to a signing secret."),
        },
        rate_limits=(11232, 11233),
    )

    def __init__(self, address: str) -> None:
        scheme, _mark, rest = address.partition("?")[0].rstrip("/").partition("://")
        query = query_of(address)
        self._secret = query.get("secret")
        if host := _HOSTS.get(scheme.lower()):
            user, _at, token = rest.rpartition("@")
            self._secret = self._secret or unquote(user)
            scheme, rest = "https", f"{host}/open-apis/bot/v2/hook/{query.get('token', token)}"
        self._url = f"{scheme}://{rest}"
        if not re.fullmatch(rf"(?ai){FEISHU_HOOK}[\w-]+", self._url):
            raise Refused(
                _("The Feishu or Lark URL does not end in the bot's token. Copy it again.")
            )
        timeouts = {name: query.get(name, usual) for name, usual in TIMEOUTS.items()}
        options = URLBase(ASSET, **timeouts)  # type: ignore[no-untyped-call]
        super().__init__(address, options, Pace(4, 0.625))
        self.name = "Lark" if "larksuite" in str(urlsplit(self._url).hostname) else "Feishu"
        self.target = _("bot, signed") if self._secret else _("bot")

    def request(self, recipient: None, title: str, body: str) -> Request:
        payload: dict[str, Any] = {"msg_type": "text", "content": {"text": body}}
        if self.layout.markdown:
            card = {"schema": "2.0", "body": {"elements": [{"tag": "markdown", "content": body}]}}
            payload = {"msg_type": "interactive", "card": card}
        if self._secret:
            timestamp = str(int(time.time()))
            payload |= {"timestamp": timestamp, "sign": signature(self._secret, timestamp)}
        return post(self._url, payload)


def signature(secret: str, timestamp: str) -> str:
    """Feishu uses the time and the secret as the key, and signs an empty message."""
    return base64.b64encode(hmac.digest(f"{timestamp}\n{secret}".encode(), b"", "sha256")).decode()
