"""The words that pages show for values which the store keeps in English."""

from wakeful.language import pgettext
from wakeful.text.states import state_name


def label_of(value: str) -> str:
    """For a state, a decision, or the kind of a message or a problem."""
    labels = {
        # Jobs
        "ended": pgettext("label", "ended"),
        "coming": pgettext("label", "due"),
        # Missions and their stories
        "planning": pgettext("label", "planning"),
        "unapproved": pgettext("label", "unapproved"),
        "working": pgettext("label", "working"),
        "ready": pgettext("label", "ready"),
        "checking": pgettext("label", "checking"),
        "held": pgettext("label", "held"),
        "open": pgettext("label", "open"),
        "verified": pgettext("label", "verified"),
        "judged": pgettext("label", "judged"),
        # Decisions
        "approved": pgettext("label", "approved"),
        "rejected": pgettext("label", "rejected"),
        "rework": pgettext("label", "sent back"),
        "expired": pgettext("label", "expired"),
        "withdrawn": pgettext("label", "withdrawn"),
        # Messages and their deliveries
        "result": pgettext("label", "result"),
        "notice": pgettext("label", "notice"),
        "alert": pgettext("label", "alert"),
        "pending": pgettext("label", "pending"),
        "sending": pgettext("label", "sending"),
        "sent": pgettext("label", "sent"),
        # Problems
        "stopped": pgettext("label", "stopped"),
        "store": pgettext("label", "store"),
        "config": pgettext("label", "config"),
        "channel": pgettext("label", "channel"),
        "undelivered": pgettext("label", "undelivered"),
        "budget": pgettext("label", "budget"),
        "waiting": pgettext("label", "waiting"),
        "overdue": pgettext("label", "overdue"),
        "backlog": pgettext("label", "backlog"),
        "stuck": pgettext("label", "stuck"),
        "failing": pgettext("label", "failing"),
        "unfinished": pgettext("label", "unfinished"),
        "question": pgettext("label", "question"),
        "source": pgettext("label", "source"),
        "damaged": pgettext("label", "damaged"),
    }
    return labels.get(value) or state_name(value)


def policy_name(policy: str) -> str:
    """For what a job does about missed times, or about a run that is still under way."""
    names = {
        "once": pgettext("policy", "once"),
        "all": pgettext("policy", "all"),
        "skip": pgettext("policy", "skip"),
        "queue": pgettext("policy", "queue"),
        "replace": pgettext("policy", "replace"),
    }
    return names.get(policy, policy)


def step_name(step: str) -> str:
    """For a mission's step, such as "work:1:parser"."""
    kind, *rest = step.split(":")
    names = {
        "start": pgettext("step", "start"),
        "brief": pgettext("step", "brief"),
        "work": pgettext("step", "work"),
        "merge": pgettext("step", "merge"),
        "check": pgettext("step", "check"),
        "end": pgettext("step", "end"),
    }
    return " ".join([names.get(kind, kind), *rest])
