"""The points at which a routine takes part in the ordinary operations on its jobs."""

from collections.abc import Callable, Mapping
from typing import Any

from wakeful.core.jobs import Job
from wakeful.core.runs import Run
from wakeful.site import Site


class Hooks:
    """Each does nothing, unless a routine overrides it."""

    def before_edit(self, site: Site, job: Job, changes: Mapping[str, Any]) -> None:
        """May refuse the edit."""

    def before_run(self, site: Site, job: Job) -> None:
        """May refuse a run by hand, or prepare the job for one."""

    def after_cancel(self, site: Site, job: Job) -> None:
        """Clears away what the job leaves outside the store."""

    def before_delete(self, site: Site, job: Job) -> Callable[[], None] | None:
        """Returns what to do once the deletion is on disk."""
        return None

    def final_run(self, site: Site, job: Job, run: Run) -> Run:
        """How the job's latest run, which has ended, is shown to whoever waited for it."""
        return run

    def outlook(self, site: Site, job: Job) -> list[str] | None:
        """What `why` says comes next, in place of the usual."""
        return None

    def revision(self, site: Site, job: Job, run: Run) -> tuple[str, str] | None:
        """The text and the data of a plan as it now stands, if a person can edit it."""
        return None


HOOKS: dict[str, Callable[[], Hooks]] = {}
"""By the routine's name. `wakeful.routines` fills it."""


def hooks_of(job: Job) -> Hooks:
    return HOOKS.get(job.spec.routine or "", Hooks)()
