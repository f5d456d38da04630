"""Routines: built-in behaviours that are ordinary jobs and runs, with no loop of their own.

A job's `routine` names a module here. Its `perform(work)` takes the place of the job's action.
If it has `follow(store, job, run, now)`, that is called in the transaction which ends each run.
"""

from datetime import datetime
from importlib import import_module
from typing import TYPE_CHECKING

from wakeful.core.jobs import Job
from wakeful.core.runs import Run
from wakeful.store import Store

if TYPE_CHECKING:
    from wakeful.engine.work import Routine

WITH_SEQUELS = ("background", "mission", "proactive")


def routine(name: str) -> "Routine":
    perform: Routine = import_module(f"{__name__}.{name}").perform
    return perform


def _follow(store: Store, job: Job, run: Run, now: datetime) -> None:
    import_module(f"{__name__}.{job.spec.routine}").follow(store, job, run, now)


SEQUELS = dict.fromkeys(WITH_SEQUELS, _follow)
