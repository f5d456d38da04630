"""A mission's part of a repository: its branch and its workers' drafts."""

from pathlib import Path

from wakeful.core.jobs import Job
from wakeful.language import _
from wakeful.shell.git import Checkout, GitFailed, Worktrees


class Repository(Worktrees):
    def __init__(self, checkout: Checkout, job: Job, folder: Path) -> None:
        super().__init__(checkout, job.id, folder / "trees")
        self._branch, self._refs = f"refs/heads/{checkout.branch}", f"refs/wakeful/{job.id}"

    def is_dirty(self) -> bool:
        return bool(self.git("status", "--porcelain", "--ignore-submodules"))

    def begin(self) -> None:
        """The second ref tells a branch that this mission made from one of the same name."""
        if not self.git.find(base := f"{self._refs}/base"):
            head = self.git("rev-parse", "HEAD")
            orders = f"create {self._branch} {head}\ncreate {base} {head}\n"
            self.git("update-ref", "--stdin", stdin=orders)

    def tip(self) -> str:
        if tip := self.git.find(self._branch):
            return tip
        raise GitFailed(
            _("Its branch {branch} is gone from {root}.").format(
                branch=self.checkout.branch, root=self.checkout.root
            )
        )

    def advance(self, old: str, new: str) -> None:
        if self.checkout.branch in self.checked_out():
            raise GitFailed(
                _(
                    "Its branch {branch} is checked out, and moving it would disturb that "
                    "checkout. Switch to another branch."
                ).format(branch=self.checkout.branch)
            )
        self.git("update-ref", self._branch, new, old)

    def draft(self, story: str) -> str | None:
        return self.git.find(self._draft_ref(story))

    def keep_draft(self, story: str, commit: str) -> None:
        self.git("update-ref", self._draft_ref(story), commit)

    def forget_drafts(self) -> None:
        orders = self.git("for-each-ref", "--format=delete %(refname)", self._refs)
        self.git("update-ref", "--stdin", stdin=orders and f"{orders}\n")

    def _draft_ref(self, story: str) -> str:
        return f"{self._refs}/{story.encode().hex()}.draft"
