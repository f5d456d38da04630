"""The built-in agent, and outside ones. Importing this package loads no model client."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from wakeful.agent import outside
from wakeful.agent.providers import PROVIDERS, endpoint
from wakeful.config.settings import Settings
from wakeful.core.jobs import DEFAULT_AGENT, Spec, provider_of
from wakeful.core.runners import PRESETS, outside_agent
from wakeful.errors import Refused
from wakeful.language import _
from wakeful.site import Site

if TYPE_CHECKING:
    from wakeful.engine.turn import Agent, Turn

_BUILT_IN = "wakeful.agent.loop"
_OUTSIDE = "wakeful.agent.outside.turn"


def available_agents(site: Site, settings: Settings) -> "Mapping[str, Agent]":
    """The agents that these settings and this environment make usable, by `Spec.agent_name`."""
    names = (*(f"{prefix}:any" for prefix in PROVIDERS), *settings.models)
    models = [(f"model:{provider_of(name)}", name) for name in names]
    if settings.model and not settings.agent:
        models.append((DEFAULT_AGENT, settings.model))
    built_in = partial(_take_turn, _BUILT_IN, site)
    agents = {name: built_in for name, model in models if not _model_fault(settings, model)}
    for name in (*PRESETS, *settings.agents):
        if name not in PRESETS or not outside.fault(settings, name):
            agents[name] = partial(_take_turn, _OUTSIDE, site, name=name)
    if settings.agent in agents:
        agents[DEFAULT_AGENT] = agents[settings.agent]
    return agents


def agent_fault(settings: Settings, spec: Spec, config: Path) -> str | None:
    """Why the job's agent is not among them, and what to do about it."""
    if name := outside_agent(spec, settings.agent):
        return outside.fault(settings, name, spec.workdir)
    if spec.model or settings.model:
        return _model_fault(settings, spec.model)
    advice = _(
        "No model is set. Choose one with `wakeful config model`, or add a line "
        'such as model = "deepseek:deepseek-flash" to {config} (or set '
        "WAKEFUL_MODEL), and put its key in DEEPSEEK_API_KEY."
    ).format(config=config)
    for name in outside.installed(settings)[:1]:
        advice = _('{advice} Or add agent = "{name}", to use {program}.').format(
            advice=advice, name=name, program=outside.described(name)
        )
    return advice


def warm_up(settings: Settings, specs: Iterable[Spec | None] = (None,)) -> None:
    """Loads what a first turn of these jobs would wait for. It blocks for seconds.

    None stands for a person's message.
    """
    models: dict[str | None, None] = {}
    for spec in specs:
        if outside_agent(spec, settings.agent) if spec else settings.agent:
            import_module(_OUTSIDE)
        else:
            models[spec.model if spec else None] = None
    for model in models:
        with suppress(Refused):  # The turn meets it again, and reports it.
            import_module(_BUILT_IN).prepare(endpoint(settings, model), settings)


async def _take_turn(module: str, site: Site, turn: "Turn", **options: str) -> str:
    import asyncio

    # Either kind takes over a second to import, and the timer runs on this loop.
    loaded = await asyncio.to_thread(import_module, module)
    return str(await loaded.take_turn(site, turn, **options))


def _model_fault(settings: Settings, model: str | None) -> str | None:
    try:
        endpoint(settings, model)
    except Refused as error:
        return str(error)
    return None
