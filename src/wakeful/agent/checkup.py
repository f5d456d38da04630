"""What the doctor finds out about the models, beyond whether one is set."""

import asyncio
from collections.abc import Iterator
from contextlib import aclosing

from wakeful.agent.providers import Endpoint, endpoint
from wakeful.agent.trial import try_model
from wakeful.config.settings import Settings
from wakeful.errors import Refused
from wakeful.language import _
from wakeful.operations.doctor import Finding

SECONDS_TO_LOAD = 60


def check_models(settings: Settings) -> Iterator[Finding]:
    """Sends no prompt. It has Ollama load its model, which is the only way to learn its context."""
    own = [settings.model] if settings.model and not settings.agent else []
    for name in dict.fromkeys((*own, *settings.fallback_models) if own else ()):
        try:
            found = endpoint(settings, name)
        except Refused as error:
            if name not in own:  # The doctor has said so already.
                text = _("The fallback {model} cannot be used.").format(model=name)
                yield Finding("model", "fault", text, str(error))
            continue
        if found.service == "ollama":
            yield from asyncio.run(_check_ollama(settings, found))


def trial_findings(settings: Settings, model: str | None) -> list[Finding]:
    steps = try_model(settings, model, full=True)
    return [Finding(step.name, "ok" if step.ok else "fault", step.text) for step in steps]


async def _check_ollama(settings: Settings, found: Endpoint) -> list[Finding]:
    from pydantic_ai.exceptions import ModelAPIError

    from wakeful.agent import faults
    from wakeful.agent.client import Client
    from wakeful.agent.story import check_context

    try:
        async with aclosing(Client(found, settings.context_tokens)) as client:
            if not client.drops_messages:
                return []
            enough, text = await asyncio.wait_for(check_context(client), SECONDS_TO_LOAD)
    except ModelAPIError as error:
        enough, text = False, str(faults.failure(error, found))
    except Refused as error:
        enough, text = False, str(error)
    except TimeoutError:
        slow = _("Ollama did not load {model} in {seconds} seconds.")
        enough, text = False, slow.format(model=found.name, seconds=SECONDS_TO_LOAD)
    return [Finding("model", "ok" if enough else "fault", text)]
