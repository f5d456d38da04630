"""The built-in agent. Importing this package loads no model client."""

from collections.abc import Mapping
from importlib import import_module
from typing import TYPE_CHECKING

from wakeful.agent.providers import PROVIDERS, endpoint
from wakeful.core.jobs import DEFAULT_AGENT, Spec
from wakeful.errors import Refused
from wakeful.operations import Operations
from wakeful.settings import Settings

if TYPE_CHECKING:
    from wakeful.engine.turn import Agent, Turn


def available_agents(wake: Operations, settings: Settings) -> "Mapping[str, Agent]":
    """The agents that these settings and this environment make usable, by `Spec.agent_name`."""

    async def agent(turn: "Turn") -> str:
        import asyncio

        # The model client takes over a second to import, and the timer runs on this loop.
        await asyncio.to_thread(import_module, "wakeful.agent.loop")
        from wakeful.agent.loop import take_turn

        return await take_turn(wake, turn)

    models = {f"model:{prefix}": f"{prefix}:any" for prefix in PROVIDERS}
    if settings.model:
        models[DEFAULT_AGENT] = models[f"model:{settings.model.partition(':')[0]}"] = settings.model
    return {name: agent for name, model in models.items() if not _model_fault(settings, model)}


def agent_fault(settings: Settings, spec: Spec) -> str | None:
    """Why the job's agent is not among them, and what to do about it."""
    if spec.agent and spec.agent != DEFAULT_AGENT:
        return f'There is no agent "{spec.agent}" here. Leave out --agent to use the built-in one.'
    if fault := _model_fault(settings, spec.model):
        return fault
    # A node lists what it can do, and cannot list every name that a server might know.
    listed = (*PROVIDERS, (settings.model or "").partition(":")[0])
    if spec.model and spec.model.partition(":")[0] not in listed:
        return f'For another model on {settings.base_url}, write --model "custom:{spec.model}".'
    return None


def _model_fault(settings: Settings, model: str | None) -> str | None:
    try:
        endpoint(settings, model)
    except Refused as error:
        return str(error)
    return None
