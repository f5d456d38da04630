"""The Slack app that a person creates for wakeful."""

import json
from urllib.parse import quote

_PLACES = ("im", "mpim", "channels", "groups")
SCOPES = (
    *(f"{place}:history" for place in _PLACES),
    *("chat:write", "files:read", "files:write", "users:read"),
)
MANIFEST = {
    "display_information": {"name": "wakeful"},
    "features": {
        "bot_user": {"display_name": "wakeful"},
        "app_home": {"messages_tab_enabled": True, "messages_tab_read_only_enabled": False},
    },
    "oauth_config": {"scopes": {"bot": SCOPES}},
    "settings": {
        "socket_mode_enabled": True,
        "interactivity": {"is_enabled": True},
        "event_subscriptions": {"bot_events": [f"message.{place}" for place in _PLACES]},
    },
}


def creation_link() -> str:
    manifest = quote(json.dumps(MANIFEST, separators=(",", ":")), safe=":,")
    return f"https://api.slack.com/apps?new_app=1&manifest_json={manifest}"
