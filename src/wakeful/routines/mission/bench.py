"""Where one step of a mission works, and what it must leave alone there."""

import hashlib
from pathlib import Path

from wakeful.core.jobs import Job
from wakeful.core.runs import Run
from wakeful.engine.bench import Bench
from wakeful.routines.mission.contract import Contract
from wakeful.routines.mission.repository import Repository


def bench_for(
    job: Job, run: Run, contract: Contract, folder: Path
) -> tuple[Bench, Repository | None]:
    repository = Repository(contract.checkout, job, folder) if contract.checkout else None
    return Bench(job, run, contract.workdir, repository, contract.protected), repository


def digests(contract: Contract) -> dict[str, str]:
    """Each protected file in the workdir, for work that has no commits to compare."""
    workdir, found = Path(contract.workdir), {}
    for top in (workdir / name for name in contract.protected):
        for path in (top, *top.rglob("*")):
            name = path.relative_to(workdir)
            if path.is_file() and not {"__pycache__", ".pytest_cache"} & set(name.parts):
                with path.open("rb") as file:
                    found[name.as_posix()] = hashlib.file_digest(file, "sha256").hexdigest()
    return found
