"""Missions: long work in steps, whose completion the runtime checks for itself.

Every `Wakeful` imports this package, so the parts that do the work load on first use.
"""

from datetime import datetime
from typing import TYPE_CHECKING

from wakeful.core.jobs import Job
from wakeful.core.runs import Outcome, Run
from wakeful.lazy import modules_of
from wakeful.store import Store

if TYPE_CHECKING:
    from wakeful.engine.work import Work
else:
    __getattr__ = modules_of(__name__)


async def perform(work: "Work") -> Outcome:
    from wakeful.routines.mission import steps

    return await steps.perform(work)


def follow(store: Store, job: Job, run: Run, now: datetime) -> None:
    from wakeful.routines.mission import sequel

    sequel.follow(store, job, run, now)
