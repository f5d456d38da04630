"""Jobs as files. A path is one on the server's machine."""

from pathlib import Path

from litestar.params import JSONBody

from wakeful.api import Wakeful
from wakeful.errors import Refused
from wakeful.language import _
from wakeful.operations.plans import Plan
from wakeful.views.reports import ExportView, PlanView, export_view, plan_view
from wakeful.web.api.bodies import FileToApply, ForeignFile
from wakeful.web.api.routing import Wake, operation
from wakeful.web.refusals import conflicts


@operation("GET /export")
def export(wake: Wake) -> ExportView:
    """The live jobs as TOML."""
    return export_view(wake.export())


@operation("POST /apply")
def apply(wake: Wake, data: JSONBody[FileToApply]) -> PlanView:
    """Makes the store match a file of jobs. With `dry_run`, it only shows the difference."""
    return _carried_out(wake, wake.plan_apply(_path(data.file), prune=data.prune), data)


@operation("POST /import")
def import_jobs(wake: Wake, data: JSONBody[ForeignFile]) -> PlanView:
    """Adds another tool's jobs. With `dry_run`, it only shows them."""
    plan = wake.plan_import(_path(data.path), tz=data.tz, again=data.again)
    return _carried_out(wake, plan, data)


def _path(text: str) -> Path:
    """Accepts only a file or a folder. A pipe would keep the request waiting for ever."""
    try:
        if (path := Path(text).expanduser()).is_file() or (text and path.is_dir()):
            return path
    except (OSError, RuntimeError, ValueError):
        pass
    raise Refused(
        _("There is no file or folder {path} on the server's machine.").format(
            path=repr(text[:200])
        )
    )


def _carried_out(wake: Wakeful, plan: Plan, data: FileToApply | ForeignFile) -> PlanView:
    if data.dry_run or not plan.steps:
        return plan_view(plan, [step.job for step in plan.steps], applied=False)
    with conflicts():
        return plan_view(
            plan, wake.carry_out(plan, accept_sharing=data.accept_sharing), applied=True
        )


ROUTES = [export, apply, import_jobs]
