"""Turns an address into the Apprise plugin that sends to it."""

import re
from typing import Any
from urllib.parse import unquote

from apprise import Apprise, AppriseAsset, NotifyBase
from apprise.manager_plugins import NotificationManager
from apprise.plugins import url_to_dict
from apprise.utils.parse import parse_qsd

from wakeful.channels.feishu import NotifyFeishuBot
from wakeful.channels.pasted import DINGTALK_HOOK, FEISHU_HOOK, without_secrets
from wakeful.errors import Refused

CONNECT_TIMEOUT = 10.0
READ_TIMEOUT = 20.0
"""Apprise's own 4 seconds would turn a slow success into a repeated message."""

_ASSET = AppriseAsset(
    app_id="wakeful",
    app_desc="wakeful",
    app_url="",
    image_url_mask="",
    image_url_logo="",
    image_path_mask=False,
    interpret_emojis=False,
    http_redirects=False,
)
"""No images, which readers would fetch from GitHub. No redirects, which drop a POST's body."""

_FEISHU_HOSTS = {"feishu": "open.feishu.cn", "lark": "open.larksuite.com"}
_DISCORD_HOOK = r"https://(?:\w+\.)?discord(?:app)?\.com/api(?:/v\d+)?/webhooks/(\d+/[\w-]+)/?"
_HANDED_OUT = r"(?i)https?://[^/]*\b(slack|discord|feishu|larksuite|dingtalk|weixin)"
_SENT_AS_TEXT = ("slack", "discord", "tgram", "telegram", "dingtalk", "ntfy", "ntfys")
_MARKUP_OPTIONS = ("format", "template", "use_blocks", "ping")


def load_plugin(address: str) -> Any:
    """Plugins share little but `send`, so the type says nothing more."""
    base, _, query = address.partition("?")
    options = parse_qsd(query)["qsd"]  # type: ignore[no-untyped-call]
    if re.match(rf"(?i){FEISHU_HOOK}|(feishu|lark)://", base):
        return _feishu(base, options)
    if re.match(DINGTALK_HOOK, base, re.IGNORECASE):
        return _dingtalk(base, options, address)
    if hook := re.fullmatch(_DISCORD_HOOK, base, re.IGNORECASE):
        return _plugin(f"discord://{hook[1]}?{query.replace('thread_id=', 'thread=')}", address)
    return _plugin(address, address)


def _feishu(base: str, options: dict[str, str]) -> NotifyBase:
    scheme, _, rest = base.rstrip("/").partition("://")
    secret = options.get("secret")
    if host := _FEISHU_HOSTS.get(scheme.lower()):
        user, _, token = rest.rpartition("@")
        secret = secret or unquote(user)
        scheme, rest = "https", f"{host}/open-apis/bot/v2/hook/{options.get('token', token)}"
    hook = f"{scheme}://{rest}"
    if not re.fullmatch(rf"(?ai){FEISHU_HOOK}[\w-]+", hook):
        raise Refused("The Feishu or Lark URL does not end in the bot's token. Copy it again.")
    timeouts = {"cto": options.get("cto", CONNECT_TIMEOUT), "rto": options.get("rto", READ_TIMEOUT)}
    return NotifyFeishuBot(hook, secret, asset=_ASSET, **timeouts)


def _dingtalk(base: str, options: dict[str, str], address: str) -> Any:
    if not options.get("access_token"):
        raise Refused("The DingTalk URL has no access_token. Copy it again, and put it in quotes.")
    if "sign" in options and not options.get("secret"):
        raise Refused(
            "The DingTalk URL holds a signature, which lasts only an hour. "
            "Give the bot's signing secret, which starts with SEC, as well."
        )
    plugin = _plugin(f"dingtalk://{options['access_token']}?{address.partition('?')[2]}", address)
    plugin.notify_url = base + "?access_token={token}"
    return plugin


def _plugin(url: str, address: str) -> Any:
    fields = url_to_dict(url)  # type: ignore[no-untyped-call]
    if not fields:
        raise Refused(_why_unreadable(url))
    if fields["schema"] in _SENT_AS_TEXT:
        fields = {name: value for name, value in fields.items() if name not in _MARKUP_OPTIONS}
        fields["include_image"] = False
    fields = {"cto": CONNECT_TIMEOUT, "rto": READ_TIMEOUT, **fields}
    try:
        plugin = Apprise.instantiate(fields, asset=_ASSET, suppress_exceptions=False)
    except Exception as error:  # Each plugin checks its own fields, and raises what it likes.
        reason = without_secrets(str(error), address)
        raise Refused(f"The {fields['schema']} address cannot be used: {reason}") from None
    if plugin is None:
        needs = NotificationManager()[fields["schema"]].requirements  # type: ignore[no-untyped-call]
        raise Refused(f"{fields['schema']}:// does not work here. {needs.get('details') or ''}")
    return plugin


def _why_unreadable(url: str) -> str:
    scheme = url.partition("://")[0].lower()
    if re.match(_HANDED_OUT, url):
        return "The URL is not a whole webhook URL. Copy it again from the bot's settings."
    if scheme in ("http", "https"):
        instead = scheme.replace("http", "json")
        return (
            "The URL is not the webhook of a known service. "
            f"To post JSON to it, write {instead}:// in place of {scheme}://."
        )
    if scheme in NotificationManager():  # type: ignore[no-untyped-call]
        return f"The {scheme}:// address is incomplete. See https://appriseit.com/services/."
    return "The address names no known service. See https://appriseit.com/services/."
