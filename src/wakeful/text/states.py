"""Names the state of a job or a run for people. JSON and the store keep the English word."""

from wakeful.language import pgettext


def state_name(state: str) -> str:
    names = {
        "active": pgettext("state", "active"),
        "paused": pgettext("state", "paused"),
        "done": pgettext("state", "done"),
        "cancelled": pgettext("state", "cancelled"),
        "archived": pgettext("state", "archived"),
        "queued": pgettext("state", "queued"),
        "running": pgettext("state", "running"),
        "review": pgettext("state", "review"),
        "failed": pgettext("state", "failed"),
        "skipped": pgettext("state", "skipped"),
        "missed": pgettext("state", "missed"),
        "interrupted": pgettext("state", "interrupted"),
        "planning": pgettext("label", "planning"),
        "working": pgettext("label", "working"),
        "unapproved": pgettext("label", "unapproved"),
    }
    return names.get(state, state)
