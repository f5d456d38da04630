"""Lists the repositories in which jobs have made branches, to clear up once a job has gone."""

import os
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from wakeful.config.documents import write_privately
from wakeful.site import Site

if TYPE_CHECKING:
    from wakeful.shell.git import Checkout


def worktrees_folder(site: Site) -> Path:
    """Another store may use the same home, and has other runs with the same numbers."""
    return site.home.path / "worktrees" / sha256(site.store.db.name.encode()).hexdigest()[:8]


def note_repository(site: Site, job_id: str, checkout: "Checkout") -> None:
    """A job can have several, since an edit can change its folder."""
    digest = sha256(os.fsencode(checkout.history)).hexdigest()[:12]
    path = worktrees_folder(site) / f"{job_id}.{digest}.repository"
    write_privately(path, msgspec.json.encode(checkout).decode())


def clear_repositories(site: Site, job_id: str = "*") -> None:
    """Removes the hidden refs of deleted jobs, which would keep their commits for ever."""
    for path in (folder := worktrees_folder(site)).glob(f"{job_id}.*.repository"):
        if site.store.jobs.with_prefix(owner := path.name.partition(".")[0]):
            continue
        from wakeful.shell.branches import Branches
        from wakeful.shell.git import Checkout, GitFailed, Worktrees

        with suppress(OSError, msgspec.DecodeError, GitFailed):  # The next round tries again.
            checkout = msgspec.json.decode(path.read_bytes(), type=Checkout)
            if Path(checkout.root).exists() and Path(checkout.history).exists():
                Branches(Worktrees(checkout, owner, folder), owner).forget()
            path.unlink()
