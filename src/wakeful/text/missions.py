"""Names the states and steps of a mission and its stories for people."""

from wakeful.language import pgettext
from wakeful.text.states import state_name


def stage_name(stage: str) -> str:
    names = {
        "planning": pgettext("mission", "planning"),
        "unapproved": pgettext("mission", "unapproved"),
        "working": pgettext("mission", "working"),
        "waiting": pgettext("mission", "waiting"),
        "open": pgettext("mission", "open"),
        "ready": pgettext("mission", "ready"),
        "checking": pgettext("mission", "checking"),
        "held": pgettext("mission", "held"),
        "verified": pgettext("mission", "verified"),
        "judged": pgettext("mission", "judged"),
        "start": pgettext("mission", "start"),
        "brief": pgettext("mission", "brief"),
        "work": pgettext("mission", "work"),
        "merge": pgettext("mission", "merge"),
        "check": pgettext("mission", "check"),
    }
    return names.get(stage) or state_name(stage)
