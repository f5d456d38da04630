"""Routines: built-in behaviours that are ordinary jobs and runs, with no loop of their own.

A job's `routine` names a module here, which is loaded on first use. Its `perform(work)` takes the
place of the job's action.
"""

from collections.abc import Callable
from datetime import datetime
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

from wakeful.core.jobs import Job
from wakeful.core.policies import POLICIES, Policy
from wakeful.core.runs import Run
from wakeful.operations.hooks import HOOKS, Hooks
from wakeful.store import Store

if TYPE_CHECKING:
    from wakeful.engine.attempt import Routine


class Declaration(NamedTuple):
    policy: Policy = Policy()
    hooks: Callable[[], Hooks] = Hooks
    follows: bool = False
    """Whether its module's `follow(store, job, run, now)` is called as each of its runs ends."""


def _mission_hooks() -> Hooks:
    from wakeful.routines.mission.hooks import MissionHooks

    return MissionHooks()


ROUTINES = {
    "heartbeat": Declaration(),
    "dream": Declaration(),
    "proactive": Declaration(Policy(followable=False), follows=True),
    "background": Declaration(
        Policy(self_reporting=True, transient=True, followable=False), follows=True
    ),
    "mission": Declaration(Policy(in_steps=True), _mission_hooks, follows=True),
}


def routine(name: str) -> "Routine":
    perform: Routine = import_module(f"{__name__}.{name}").perform
    return perform


def _follow(store: Store, job: Job, run: Run, now: datetime) -> None:
    import_module(f"{__name__}.{job.spec.routine}").follow(store, job, run, now)


SEQUELS = {name: _follow for name, each in ROUTINES.items() if each.follows}
POLICIES.update({name: each.policy for name, each in ROUTINES.items()})
HOOKS.update({name: each.hooks for name, each in ROUTINES.items()})
