"""What differs between services: limits, pace, escaping, request and reply."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import urlsplit

from apprise import NotifyFormat
from apprise.conversion import convert_between

from wakeful.channels import escaping
from wakeful.channels.layout import Layout, json_bytes, utf8_bytes, utf16_units
from wakeful.errors import Refused

Payload = dict[str, Any]

_TWENTY_A_MINUTE = (5, 4.0)
"""Not twenty at once, which would block the next message for a whole minute."""
_UNLIMITED = (1, 0.0)
_NEW_URL = "Copy the bot's webhook URL again."


@dataclass(frozen=True)
class Service:
    name: str
    target: str
    layout: Layout
    pace: tuple[int, float]
    """How many requests may go at once, and the seconds between those that follow."""
    amend: Callable[[Payload], Payload] | None = None
    """Rewrites the JSON that Apprise is about to post."""
    query: dict[str, str] = field(default_factory=dict)
    answers_in_json: bool = False
    code_field: str = "errcode"
    """Where the reply may hold a code that is 0 for success."""
    refusals: dict[int, str] = field(default_factory=dict)
    """The codes that will not pass by waiting, each with its remedy."""
    rate_limits: tuple[int, ...] = ()
    penalty: float = 60.0
    """How long the service stays shut after one of `rate_limits`."""


def _slack(plugin: Any) -> Service:
    def as_text(payload: Payload) -> Payload:
        if "attachments" not in payload:
            return payload
        text = payload.pop("attachments")[0]["text"]
        plain = {"mrkdwn": False, "unfurl_links": False, "unfurl_media": False}
        return {**payload, "text": text, **plain}

    target = ", ".join(filter(None, plugin.channels)) or "webhook"
    return Service("Slack", target, Layout(4000, escape=escaping.for_slack), (3, 1.0), as_text)


def _discord(plugin: Any) -> Service:
    no_previews = 1 << 2
    quiet: Payload = {"allowed_mentions": {"parse": []}, "flags": (plugin.flags or 0) | no_previews}
    return Service(
        "Discord",
        f"webhook {plugin.webhook_id}",
        Layout(2000, escape=escaping.for_discord),
        (4, 2.4),
        lambda payload: payload | quiet,
        # Otherwise Discord reports success before it has saved the message.
        query={"wait": "true"},
    )


def _telegram(plugin: Any) -> Service:
    chats = [str(chat) for chat, _ in plugin.targets]
    if not chats:
        # Apprise would send to whoever last wrote to the bot, who can be anyone.
        raise Refused("The Telegram address names no chat. Write tgram://BOT_TOKEN/CHAT_ID.")
    return Service(
        "Telegram",
        f"chat {', '.join(chats)}",
        Layout(4096, escape=escaping.for_telegram),
        (3, 1.0) if all(chat.isdigit() for chat in chats) else _TWENTY_A_MINUTE,
        lambda payload: {name: value for name, value in payload.items() if name != "parse_mode"},
        answers_in_json=True,
    )


def _feishu(plugin: Any) -> Service:
    return Service(
        "Lark" if "larksuite" in str(urlsplit(plugin.hook).hostname) else "Feishu",
        "bot, signed" if plugin.secret else "bot",
        Layout(19_500, json_bytes, escaping.for_feishu),
        (4, 0.625),
        answers_in_json=True,
        code_field="code",
        refusals={
            9499: "",
            19001: _NEW_URL,
            19007: "Enable the bot.",
            19021: "Check the signing secret, and this computer's clock.",
            19022: "Add this computer's IP address to the bot's list.",
            19024: "Switch the bot from keywords to a signing secret.",
        },
        rate_limits=(11232, 11233),
    )


def _dingtalk(plugin: Any) -> Service:
    return Service(
        "DingTalk",
        "bot, signed" if plugin.secret else "bot",
        Layout(19_500, json_bytes, escaping.for_other_chats),
        _TWENTY_A_MINUTE,
        # Posting it again as UTF-8 halves the size of Chinese text, which Apprise escapes.
        amend=dict,
        answers_in_json=True,
        refusals={
            **dict.fromkeys((300001, 300005, 400013, 400101, 400106), _NEW_URL),
            **dict.fromkeys((430101, 430102, 430103, 430104, 460101), ""),
            310000: "Check the bot's signing secret, keywords and IP list, and the clock.",
            400102: "Enable the bot.",
        },
        rate_limits=(130101, 410100, 660026),
        penalty=600.0,
    )


def _wecom(_: Any) -> Service:
    return Service(
        "WeCom",
        "bot",
        Layout(2048, utf8_bytes, escaping.for_other_chats),
        _TWENTY_A_MINUTE,
        answers_in_json=True,
        refusals={40058: "", 93000: _NEW_URL, 93001: "", 93004: "Enable the bot.", 93008: ""},
        rate_limits=(45009, 45033),
    )


def _ntfy(plugin: Any) -> Service:
    if not plugin.topics:
        raise Refused("The ntfy address names no valid topic. Write ntfys://HOST/TOPIC.")
    host = plugin.host or "ntfy.sh"
    # Anyone who knows an open topic's name can read it.
    topics = ", ".join(f"{topic[: min(len(topic) // 4, 3)]}…" for topic in plugin.topics)
    pace = (60, 5.0) if host == "ntfy.sh" else _UNLIMITED
    return Service("ntfy", f"topic {topics} at {host}", Layout(4000, json_bytes, str, 250), pace)


def _mail(plugin: Any) -> Service:
    if plugin.invalid_targets or not plugin.smtp_host:
        raise Refused(
            "The mail address lacks a server, or has a recipient that is not valid. "
            "Write mailtos://USER:PASSWORD@HOST?to=NAME@DOMAIN."
        )
    recipients = ", ".join(address for _, address in plugin.targets)
    return Service("Mail", f"to {recipients}", Layout(500_000, utf8_bytes, str, 250), _UNLIMITED)


def _webhook(plugin: Any) -> Service:
    """A program reads it, so the text goes unchanged."""
    layout = Layout(plugin.body_maxlen, len, str, plugin.title_maxlen)
    return Service("Webhook", _host(plugin), layout, _UNLIMITED)


def _other(plugin: Any) -> Service:
    """Any other service, by what its plugin declares."""
    form = plugin.resolve_format(NotifyFormat.TEXT)

    def escape(text: str) -> str:
        text = escaping.for_other_chats(text)
        text = convert_between(NotifyFormat.TEXT, form, text)  # type: ignore[no-untyped-call]
        return str(plugin.dialect_convert(text, form))

    # Where the title shares the body's room, it is simplest to make it the first line.
    shared = plugin.overflow_amalgamate_title or form != NotifyFormat.TEXT
    layout = Layout(
        plugin.body_maxlen - plugin.overflow_buffer,
        utf8_bytes if plugin.maxlen_in_bytes else utf16_units,
        escape,
        0 if shared else max(plugin.title_maxlen, 0),
        plugin.body_max_line_count,
    )
    pace = (1, plugin.request_rate_per_sec)
    return Service(str(plugin.service_name), _host(plugin), layout, pace)


def _matrix(plugin: Any) -> Service:
    """An event is at most 64 KiB, and may hold the text twice, encrypted."""
    service = _other(plugin)
    limit = min(service.layout.limit, 20_000)
    return replace(service, layout=replace(service.layout, limit=limit, size=json_bytes))


def _host(plugin: Any) -> str:
    """Many addresses have a token where a host would be."""
    if "host" not in plugin.template_tokens or not (plugin.port or "." in (plugin.host or "")):
        return ""
    return f"at {plugin.host}:{plugin.port}" if plugin.port else f"at {plugin.host}"


_BY_PLUGIN = {
    "NotifySlack": _slack,
    "NotifyDiscord": _discord,
    "NotifyTelegram": _telegram,
    "NotifyFeishuBot": _feishu,
    "NotifyDingTalk": _dingtalk,
    "NotifyWeComBot": _wecom,
    "NotifyNtfy": _ntfy,
    "NotifyMatrix": _matrix,
    "NotifyEmail": _mail,
    "NotifyJSON": _webhook,
    "NotifyForm": _webhook,
    "NotifyXML": _webhook,
}


def service_of(plugin: Any) -> Service:
    return _BY_PLUGIN.get(type(plugin).__name__, _other)(plugin)
