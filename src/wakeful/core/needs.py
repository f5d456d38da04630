"""What a queued run needs from a node, as one string that an index can match.

A need reads `lane|agent|place`. A node lists every need that it can meet.
"""

from collections.abc import Iterable

from wakeful.core.jobs import DEFAULT_AGENT, Action, Job
from wakeful.language import N_, _, pgettext

PERSON = "person"
"""The lane of attended turns, which has no limit."""

_PLACES = {
    "node": N_("with the id {name}"),
    "label": N_("with the label {name}"),
    "host": N_("on host {name}"),
    "door": N_("with {name} open"),
}


def need_of(job: Job, *, lane: Action | None = None, node: str | None = None) -> str:
    spec = job.spec
    lane = lane or spec.action
    if node := node or job.node:
        place = f"node:{node}"
    elif spec.label:
        place = f"label:{spec.label}"
    else:
        place = f"host:{spec.host}" if spec.host else ""
    return f"{lane}|{spec.agent_name if lane == 'ask' else ''}|{place}"


def message_need(node: str, door: tuple[str, str] | None = None) -> str:
    """A message needs the node that took it, or else any with that door and conversation open."""
    place = f"door:{':'.join(door)}" if door else f"node:{node}"
    return f"{PERSON}|{DEFAULT_AGENT}|{place}"


def needs_met(node: str, agents: Iterable[str], places: Iterable[str]) -> frozenset[str]:
    """Every need met by a node with these agents, that stands in these places beside its own."""
    skills = ["say|", "run|", *(f"ask|{agent}" for agent in agents)]
    met = {f"{skill}|{place}" for place in (f"node:{node}", *places) for skill in skills}
    return frozenset({*met, message_need(node)})


def lane_of(need: str) -> str:
    return need[: need.index("|")]


def agent_of(need: str) -> str:
    return need.split("|", 2)[1]


def describe_need(need: str) -> str:
    """Completes the phrase "a running wakeful …"."""
    agent, place = need.split("|", 2)[1:]
    kind, name = agent.rpartition(":")[::2]
    wants = []
    if agent == DEFAULT_AGENT:
        wants.append(_("with a model and its key"))
    elif agent:
        words = _("with a key for {name}") if kind else _('with the agent "{name}"')
        wants.append(words.format(name=name))
    if place:
        kind, name = place.split(":", 1)
        wants.append(_(_PLACES[kind]).format(name=name))
    return pgettext("needs", " ").join(wants) or _("of any kind")
