"""Reads an address with Apprise, whose plugins check it and hold its options."""

import re
from typing import Any

from apprise import Apprise, AppriseAsset
from apprise.manager_plugins import NotificationManager
from apprise.plugins import url_to_dict
from apprise.utils.parse import parse_qsd

from wakeful.channels.pasted import without_secrets
from wakeful.errors import Refused
from wakeful.language import _

TIMEOUTS = {"cto": 10.0, "rto": 20.0}
"""Apprise's own 4 seconds would turn a slow success into a repeated message."""

ASSET = AppriseAsset(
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

_HANDED_OUT = r"(?i)https?://[^/]*\b(slack|discord|feishu|larksuite|dingtalk|weixin)"
_SENT_AS_TEXT = ("slack", "discord", "tgram", "telegram", "dingtalk", "ntfy", "ntfys")
_MARKUP_OPTIONS = ("format", "template", "use_blocks", "ping")


def read_url(url: str) -> dict[str, Any]:
    fields: dict[str, Any] | None = url_to_dict(url)  # type: ignore[no-untyped-call]
    if not fields:
        raise Refused(_why_unreadable(url))
    return fields


def query_of(address: str) -> dict[str, str]:
    return dict(parse_qsd(address.partition("?")[2])["qsd"])  # type: ignore[no-untyped-call]


def load_plugin(address: str, url: str | None = None) -> Any:
    """The plugin for an address. `url` is the same address in Apprise's form, if that differs."""
    fields = TIMEOUTS | read_url(url or address)
    if fields["schema"] in _SENT_AS_TEXT:
        fields = {name: value for name, value in fields.items() if name not in _MARKUP_OPTIONS}
    try:
        plugin = Apprise.instantiate(fields, asset=ASSET, suppress_exceptions=False)
    except Exception as error:  # Each plugin checks its own fields, and raises what it likes.
        reason = without_secrets(str(error), address)
        raise Refused(
            _("The {scheme} address cannot be used: {reason}").format(
                scheme=fields["schema"], reason=reason
            )
        ) from None
    if plugin is None:
        needs = NotificationManager()[fields["schema"]].requirements  # type: ignore[no-untyped-call]
        raise Refused(
            _("{scheme}:// does not work here. {get}").format(
                scheme=fields["schema"], get=needs.get("details") or ""
            )
        )
    return plugin


def origin_of(plugin: Any) -> str:
    port = f":{plugin.port}" if plugin.port else ""
    return f"{'https' if plugin.secure else 'http'}://{plugin.host}{port}"


def host_of(plugin: Any) -> str:
    """The host, in words that are safe to show. Many addresses have a token in its place."""
    if "host" not in plugin.template_tokens or not (plugin.port or "." in (plugin.host or "")):
        return ""
    return (
        _("at {host}:{port}").format(host=plugin.host, port=plugin.port)
        if plugin.port
        else _("at {host}").format(host=plugin.host)
    )


def _why_unreadable(url: str) -> str:
    scheme = url.partition("://")[0].lower()
    if re.match(_HANDED_OUT, url):
        return _("The URL is not a whole webhook URL. Copy it again from the bot's settings.")
    if scheme in ("http", "https"):
        instead = scheme.replace("http", "json")
        return _(
            "The URL is not the webhook of a known service. To post JSON to it, write "
            "{instead}:// in place of {scheme}://."
        ).format(instead=instead, scheme=scheme)
    if scheme in NotificationManager():  # type: ignore[no-untyped-call]
        return _(
            "The {scheme}:// address is incomplete. See https://appriseit.com/services/."
        ).format(scheme=scheme)
    return _("The address names no known service. See https://appriseit.com/services/.")
