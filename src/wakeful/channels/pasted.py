"""Reads an address as a person pastes it, and keeps its secrets out of error messages."""

import re
from urllib.parse import quote, unquote

from wakeful.channels.desktop import DESKTOP
from wakeful.errors import Refused
from wakeful.language import _

LONGEST_ADDRESS = 8192
FEISHU_HOOK = r"https?://[^/?#@]+/open-apis/bot/v2/hook/"
"""On any host, because a company can run Feishu under its own domain."""
DINGTALK_HOOK = r"https://oapi\.dingtalk\.(?:com|io)/robot/send\b"

_SIGNED = rf"(?i){FEISHU_HOOK}|{DINGTALK_HOOK}|(feishu|lark|dingtalk)://"
_WRAPPING = " \t\r\n\u00a0\u3000\u200b\ufeff\"'`<>“”‘’「」"
_SHORTEST_TOKEN = 6
"""Shorter pieces of an address are words such as "hook", which an error may well use."""


def read_pasted(url: str, secret: str | None = None) -> str:
    """`url` without the spaces and quotes around it, and with `secret` inside it."""
    url = url.strip(_WRAPPING)
    if len(url) + len(secret or "") > LONGEST_ADDRESS:
        raise Refused(
            _("The address is longer than {most} characters.").format(most=LONGEST_ADDRESS)
        )
    if url != DESKTOP and not re.match(r"(?i)[a-z][a-z0-9]*://", url):
        raise Refused(
            _(
                "The address is not a URL. Give the webhook URL that the service handed "
                'out, an Apprise URL such as ntfys://HOST/TOPIC, or "desktop".'
            )
        )
    if not url.isprintable() or re.search(r"[\s,]\w+://", url):
        raise Refused(
            _("The address holds a line break or a second URL. Give one URL, on one line.")
        )
    # Some shells put a backslash before these characters when a URL is pasted.
    url = re.sub(r"\\(?=[?=&])", "", url) if url.startswith("http") else url
    return url if secret is None else _with_secret(url, secret.strip(_WRAPPING))


def _with_secret(url: str, secret: str) -> str:
    if not re.match(_SIGNED, url):
        raise Refused(
            _(
                "Only Feishu, Lark and DingTalk sign their webhooks. Leave the secret out: "
                "for any other service the URL is all that is needed."
            )
        )
    if not re.fullmatch(r"[!-~]+", secret):
        raise Refused(
            _("The signing secret is empty or holds a space. Copy it again from the bot.")
        )
    if re.search(r"(?i)[?&]secret=|://[^/?]*@", url):
        raise Refused(_("The URL already holds a signing secret. Give the secret only once."))
    return f"{url}{'&' if '?' in url else '?'}secret={quote(secret, safe='')}"


def without_secrets(text: str, address: str) -> str:
    """`text`, which came from a server or a library, as one short line that is safe to show."""
    rest = address.partition("://")[2]
    pieces = set(re.split(r"[?&]\w+=|\bwebhooks?\b|[/?&=:@,#]", rest))
    pieces = {piece for piece in pieces if len(piece) >= _SHORTEST_TOKEN}
    pieces.update(re.findall(r"^[^/:@]*:([^/@]+)@", rest))
    pieces.update(re.findall(r"(?i)[?&](?:pass|password|secret|token|key)=([^&]+)", rest))
    pieces.update([unquote(piece) for piece in pieces])
    for piece in sorted(pieces, key=len, reverse=True):
        text = re.sub(re.escape(piece), "…", text, flags=re.IGNORECASE)
    # A reply can also echo what was derived from a secret: a signature, or an encoded login.
    text = re.sub(r"(?i)(sign\W{1,4}|basic |bearer )[\w+/%=.-]{12,}", r"\1…", text[:1000])
    return " ".join("".join(c if c.isprintable() else " " for c in text).split())[:200]
