"""A scheduling and autonomy runtime for AI agents."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from wakeful.api import Wakeful
    from wakeful.config.settings import Settings
    from wakeful.core.jobs import Job
    from wakeful.core.messages import Message
    from wakeful.core.runs import Review, Run
    from wakeful.core.watches import Item
    from wakeful.engine.pulling import TakenTurn
    from wakeful.engine.turn import Turn
    from wakeful.errors import NotFound, Refused, StoreError, WakefulError
    from wakeful.operations.restore import restore
else:
    # Each name is loaded on first use, so that a short command pays only for what it needs.
    _MODULE_OF = {
        "Item": "core.watches",
        "Job": "core.jobs",
        "Message": "core.messages",
        "NotFound": "errors",
        "Refused": "errors",
        "Review": "core.runs",
        "Run": "core.runs",
        "Settings": "config.settings",
        "StoreError": "errors",
        "TakenTurn": "engine.pulling",
        "Turn": "engine.turn",
        "Wakeful": "api",
        "WakefulError": "errors",
        "restore": "operations.restore",
    }

    def __getattr__(name):
        if name not in _MODULE_OF:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name)


__all__ = [
    "Item",
    "Job",
    "Message",
    "NotFound",
    "Refused",
    "Review",
    "Run",
    "Settings",
    "StoreError",
    "TakenTurn",
    "Turn",
    "Wakeful",
    "WakefulError",
    "restore",
]
