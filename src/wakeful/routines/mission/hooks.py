"""Fits the ordinary operations to a mission."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from wakeful.core.jobs import LIVE, Job
from wakeful.core.runs import Run
from wakeful.errors import Refused, WakefulError
from wakeful.language import _, language, languages, speaking
from wakeful.operations.hooks import Hooks
from wakeful.operations.options import options_of
from wakeful.routines.mission.operations import folder_of, mission_progress, refuse_strays, revive
from wakeful.site import Site

if TYPE_CHECKING:
    from wakeful.routines.mission.progress import Progress


class MissionHooks(Hooks):
    def before_edit(self, site: Site, job: Job, changes: Mapping[str, Any]) -> None:
        """A mission is refused the options that its steps would pay no heed to."""
        before, progress = options_of(job.spec), mission_progress(site, job)
        if job.state not in LIVE:
            way = _to_go_on(progress) if progress.stopped else _("Start a new mission.")
            raise Refused(_("{name} has ended. {way}").format(name=job.name, way=way))
        changed = {key for key in changes if key == "when" or changes[key] != before.get(key)}
        refuse_strays(changed - {"ask", "routine_data"})
        if progress.steps and (fixed := changed & {"ask", "workdir"}):
            raise Refused(
                _("You cannot change {option} after a mission has begun. Start a new one.").format(
                    option=min(fixed)
                )
            )

    def before_run(self, site: Site, job: Job) -> None:
        """A mission whose planning came to nothing is planned again; any other is refused."""
        if job.state not in (*LIVE, "done"):
            return
        if (progress := mission_progress(site, job)).confirmed:
            raise Refused(
                _("{name} is done. For more work, start a new mission.").format(name=job.name)
            )
        if progress.steps or job.state in LIVE:
            raise Refused(_("A mission runs once. {advice}").format(advice=_to_go_on(progress)))
        revive(site, job)

    def after_cancel(self, site: Site, job: Job) -> None:
        _tidy(site, job, mission_progress(site, job))

    def before_delete(self, site: Site, job: Job) -> Callable[[], None]:
        import shutil

        progress = mission_progress(site, job)

        def remove_files() -> None:
            _tidy(site, job, progress)
            shutil.rmtree(folder_of(site, job), ignore_errors=True)

        return remove_files

    def final_run(self, site: Site, job: Job, run: Run) -> Run:
        """The last step to run speaks for a mission only if it is the mission's end."""
        from wakeful.routines.mission.wording import report

        if (progress := mission_progress(site, job)).state != "cancelled":
            return run
        text = report(progress) if progress.steps else None
        return replace(run, state="cancelled", result=text, error=None)

    def outlook(self, site: Site, job: Job) -> list[str] | None:
        """A mission that has nothing left to run may still be unfinished."""
        if not (progress := mission_progress(site, job)).stopped:
            return None
        return [
            _("It stopped unfinished. {obstacle}")
            .format(obstacle=progress.obstacle or "")
            .rstrip(),
            _to_go_on(progress),
        ]

    def revision(self, site: Site, job: Job, run: Run) -> tuple[str, str] | None:
        from wakeful.routines.mission.contract import Contract
        from wakeful.routines.mission.folder import PRD, read_prd
        from wakeful.routines.mission.trials import tried_here
        from wakeful.routines.mission.wording import plan_text

        contract, folder = Contract.decode(run.input), folder_of(site, job)
        if (stories := read_prd(folder)) and stories != contract.stories:
            contract = tried_here(site, job, run, replace(contract, stories=stories), folder)
        texts, data = {}, contract.encode()
        for code in languages():
            with speaking(code):
                texts[code] = plan_text(job, contract, site.settings, str(folder / PRD))
        if data == run.input and run.result in [site.mask(text) for text in texts.values()]:
            return None  # A reader of another language does not make a new version.
        return texts[language()], data


def _to_go_on(progress: "Progress") -> str:
    from wakeful.routines.mission.wording import continuation

    return _("To continue: {command}").format(command=continuation(progress))


def _tidy(site: Site, job: Job, progress: "Progress") -> None:
    """Clears away what no living step will. The branch stays."""
    from wakeful.routines.mission.folder import write_view
    from wakeful.routines.mission.repository import Repository

    folder = folder_of(site, job)
    if not (progress.steps and progress.contract):
        return
    # The job has ended, even if its repository or its folder is out of reach.
    with suppress(WakefulError, OSError):
        if checkout := progress.contract.checkout:
            repository, alive = Repository(checkout, job, folder), site.store.nodes.alive()
            for run in progress.steps:
                if run.state != "running" or run.node not in alive:
                    repository.remove_trees(run.id)
            repository.forget_drafts()
        write_view(folder, progress)
