"""The built-in agent. Importing this package loads no model client."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from wakeful.core.jobs import Spec
from wakeful.operations import Operations
from wakeful.settings import Settings

if TYPE_CHECKING:
    from wakeful.engine.turn import Agent


def available_agents(wake: Operations, settings: Settings) -> "Mapping[str, Agent]":
    """The agents that these settings and this environment make usable, by `Spec.agent_name`."""
    return {}


def agent_fault(settings: Settings, spec: Spec) -> str | None:
    """Why the job's agent is not among them, and what to do about it."""
    return "No model is set."
