"""Has a person accept that a model's writing can reach a command outside the sandbox."""

from collections.abc import Sequence
from pathlib import Path

from wakeful.core.jobs import LIVE, Job
from wakeful.errors import Refused
from wakeful.language import _, option_name
from wakeful.sharing import Sharing, explained, sharing_among
from wakeful.store import Store


class Unaccepted(Refused):
    """The change is sound, but needs a yes."""

    option: str = "accept_sharing"

    def __init__(self, found: Sequence[Sharing]) -> None:
        self.found = found
        if (field := option_name(self.option)) != self.option:
            advice = _("Or accept it, by choosing Yes under {field}.").format(field=field)
        else:
            advice = _("Or accept it, with --yes (accept_sharing in Python and the API).")
        super().__init__("\n".join([*explained(found), advice]))


def new_sharing(store: Store, jobs: Sequence[Job], old: Sequence[Job] = ()) -> list[Sharing]:
    """What storing these jobs, in place of the `old` ones, would add."""
    if not (concerned := [j for j in jobs if j.spec.model_writes or j.spec.host_commands()]):
        return []
    if not (found := sharing_among(store, concerned, old)):
        return []
    before = sharing_among(store, [job for job in old if job.state in LIVE])
    known = {(each.key, each.line) for each in before}
    return [each for each in found if (each.key, each.line) not in known]


def may_run_rewritten_code(store: Store, job: Job) -> bool:
    """Only a live job's scripts are protected, so a model may have changed an ended one's."""
    from wakeful.shell.scripts import run_on_host

    if job.state in LIVE:
        return False
    last, workdir = store.runs.last_started(job), Path(job.spec.workdir)
    since = last.started.timestamp() if last and last.started else 0
    for line in job.spec.host_commands():
        reached = run_on_host(line, workdir, job.spec.search_path)
        if reached.folders:
            return True
        for file in filter(Path.exists, reached.files):
            way = [file, *(folder for folder in file.parents if workdir in folder.parents)]
            if any(max(path.stat().st_ctime, path.lstat().st_ctime) > since for path in way):
                return True
    return False
