"""The branches that one job has made, and the rules that keep them few.

Each is on record in the repository, as a ref outside `refs/heads`. That tells the job's branches
from the person's, and keeps the commit of one that has been removed.
"""

import os
from collections.abc import Sequence
from hashlib import sha256
from itertools import count
from pathlib import Path

from msgspec import Struct

from wakeful.shell.git import Worktrees

MAX_WAITING = 3
"""How many unmerged branches a job keeps, apart from those that the person has used."""
MAX_REMEMBERED = 50
MAX_LISTED_FILES = 20


class Branch(Struct, frozen=True):
    number: int
    """Counts the job's branches."""
    change: str
    """A digest of its diff, which is the same on top of a later commit."""
    name: str
    commit: str


class Branches:
    def __init__(self, worktrees: Worktrees, job_id: str) -> None:
        self._worktrees, self._git = worktrees, worktrees.git
        self._refs = f"refs/wakeful/{job_id}/"

    def made(self) -> list[Branch]:
        """Oldest first, whether or not they still exist."""
        found = []
        listing = self._git("for-each-ref", "--format=%(objectname) %(refname)", self._refs)
        for commit, ref in (line.split(" ") for line in listing.splitlines()):
            number, change, name = ref.removeprefix(self._refs).replace("+", "/").split("/", 2)
            found.append(Branch(int(number), change, name, commit))
        return sorted(found, key=lambda branch: branch.number)

    def tip(self, name: str) -> str | None:
        return self._git.find(f"refs/heads/{name}")

    def is_merged(self, branch: Branch) -> bool:
        """Also by a squash, a rebase or a cherry-pick, which make a new commit of its change."""
        lacking = ("--cherry-pick", "--right-only", f"HEAD...{branch.commit}")
        return not self._git("rev-list", "-1", *lacking, "--")

    def draft(self, commit: str, run: int) -> Branch:
        """The branch that a commit would get."""
        stem = f"{self._worktrees.checkout.branch}-{run}"
        names = (f"{stem}-{n}" if n > 1 else stem for n in count(1))
        made = self.made()
        used = {branch.name for branch in made}
        name = next(name for name in names if name not in used and not self.tip(name))
        diff = self._git("diff-tree", "-p", "-U1", "--binary", f"{commit}^", commit).split("\n")
        kept = "\n".join(line for line in diff if not line.startswith(("@@", "index ")))
        change = sha256(os.fsencode(kept)).hexdigest()[:20]
        return Branch(made[-1].number + 1 if made else 1, change, name, commit)

    def diffstat(self, commit: str) -> str:
        stat = f"--stat=72,50,{MAX_LISTED_FILES}"
        options = ("-c", "core.quotePath=false", "diff-tree", "-M", "--stat-graph-width=12", stat)
        return os.fsencode(self._git(*options, f"{commit}^", commit)).decode(errors="replace")

    def surplus(self, replaced: Branch | None) -> list[Branch]:
        """Those that go when one more is made: the merged, the replaced, and then the oldest."""
        unused = self._unused()
        spent = [branch for branch in unused if branch == replaced or self.is_merged(branch)]
        waiting = [branch for branch in unused if branch not in spent]
        return [*spent, *waiting[: max(len(waiting) + 1 - MAX_WAITING, 0)]]

    def add(self, new: Branch, removed: Sequence[Branch]) -> None:
        """Does all of it or none. It fails if the person has moved a branch meanwhile."""
        orders = [f"create refs/heads/{new.name} {new.commit}"]
        orders.append(f"create {self._ref(new)} {new.commit}")
        orders += (f"delete refs/heads/{old.name} {old.commit}" for old in removed)
        forgotten = (old for old in self.made()[:-MAX_REMEMBERED] if not self.tip(old.name))
        orders += (f"delete {self._ref(old)}" for old in forgotten)
        self._git("update-ref", "--stdin", stdin="".join(f"{order}\n" for order in orders))

    def forget(self) -> None:
        """Removes the job's records. Its branches stay, and are now the person's."""
        orders = (f"delete {self._ref(branch)}\n" for branch in self.made())
        self._git("update-ref", "--stdin", stdin="".join(orders))

    def _unused(self) -> list[Branch]:
        """Those that the person has never added to or checked out."""
        history, current = Path(self._worktrees.checkout.history), self._worktrees.checked_out()
        logs = [*history.glob("logs/HEAD"), *history.glob("worktrees/*/logs/HEAD")]
        visited = {
            word
            for log in logs
            if not log.parts[-3].startswith("wakeful-")
            for word in _visited(log)
        }
        return [
            branch
            for branch in self.made()
            if branch.name not in current | visited and self.tip(branch.name) == branch.commit
        ]

    def _ref(self, branch: Branch) -> str:
        return f"{self._refs}{branch.number}+{branch.change}+{branch.name.replace('/', '+')}"


def _visited(log: Path) -> list[str]:
    """The words of a reflog's checkouts. Git parses these lines too, so their form is fixed."""
    entries = (line.partition("\t")[2] for line in os.fsdecode(log.read_bytes()).split("\n"))
    return [word for entry in entries if entry.startswith("checkout: ") for word in entry.split()]
