"""Tries a model for real: one small request, or a story with a tool call and a second turn."""

from wakeful.agent.trial_step import Step
from wakeful.config.settings import Settings


def try_model(settings: Settings, model: str | None = None, *, full: bool) -> list[Step]:
    """Blocks until the trial ends. Call it outside any event loop.

    Its requests are small, are never tried again, and are not in the ledger.
    """
    import asyncio

    from wakeful.agent.story import tell

    return asyncio.run(tell(settings, model, full=full))
