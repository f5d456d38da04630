"""The runtime's own git. It runs on the host over files that a model wrote, so it runs nothing
that those files could name, and it leaves the person's checkout, index and branch alone.
"""

import os
import re
import shutil
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from pathlib import Path

from msgspec import Struct

from wakeful.core.jobs import Job
from wakeful.errors import Refused, WakefulError
from wakeful.language import _
from wakeful.shell.probe import project_folders_last

DEPENDENCIES = (".venv", "venv", "node_modules")

_SWITCHED_OFF = """
    core.fsmonitor core.sparseCheckout core.splitIndex core.safecrlf commit.gpgSign gc.auto
    maintenance.auto merge.autoStash merge.verifySignatures rerere.enabled submodule.recurse
"""
_SETTINGS = {**dict.fromkeys(_SWITCHED_OFF.split(), "0"), "core.hooksPath": os.devnull}
_IDENTITY = {
    f"GIT_{role}_{key}": value
    for role in ("AUTHOR", "COMMITTER")
    for key, value in (("NAME", "wakeful"), ("EMAIL", "wakeful@localhost"))
}

_WORKTREES = threading.Lock()


class GitFailed(WakefulError):
    pass


class Checkout(Struct, frozen=True):
    """The person's repository."""

    root: str
    history: str
    """The git folder that all of its worktrees share."""
    prefix: str
    """The way from the root down to the workdir."""
    branch: str
    """A free name for a branch of the job's own."""


class Git:
    def __init__(self, folder: Path, **variables: str) -> None:
        self._folder = folder
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("GIT_")}
        inherited["PATH"] = project_folders_last(inherited.get("PATH", os.defpath), str(folder))
        self._plain = inherited | _IDENTITY | variables | {"GIT_OPTIONAL_LOCKS": "0"}

    def __call__(self, *arguments: str, stdin: str = "") -> str:
        return self._run(arguments, self._disarmed, stdin)

    def paths(self, command: str, *arguments: str) -> list[str]:
        return self(command, "-z", *arguments).split("\0")[:-1]

    def find(self, name: str) -> str | None:
        try:
            return self("rev-parse", "--verify", "--quiet", name)
        except GitFailed:
            return None

    @cached_property
    def _disarmed(self) -> dict[str, str]:
        """A `.gitattributes` can call up any filter or merge driver in the person's config."""
        settings = dict(_SETTINGS)
        for key in self._run(("config", "-z", "--list", "--name-only"), self._plain).split("\0"):
            if re.fullmatch(r"filter\..+\.(clean|smudge|process|required)", key):
                settings[key] = ""
            elif re.fullmatch(r"merge\..+\.driver", key):
                settings[key] = "git merge-file -L HEAD -L base -L draft %A %O %B"
        env = self._plain | {"GIT_CONFIG_COUNT": str(len(settings))}
        for n, (key, value) in enumerate(settings.items()):
            env |= {f"GIT_CONFIG_KEY_{n}": key, f"GIT_CONFIG_VALUE_{n}": value}
        return env

    def _run(self, arguments: tuple[str, ...], env: dict[str, str], stdin: str = "") -> str:
        try:
            done = subprocess.run(
                ["git", *arguments],
                cwd=self._folder,
                env=env,
                input=stdin.encode(),
                capture_output=True,
                start_new_session=True,  # Ctrl-C is for the node, which then stops in order.
            )
        except OSError as error:
            raise GitFailed(
                _("git could not start in {folder}: {cause}.").format(
                    folder=self._folder, cause=error.strerror
                )
            ) from None
        if done.returncode:
            complaint = (done.stderr or done.stdout).decode(errors="replace").strip()
            raise GitFailed(
                _("git {command} failed: {complaint}").format(
                    command=arguments[0], complaint=complaint
                )
            )
        return os.fsdecode(done.stdout).removesuffix("\n")


def find_checkout(job: Job) -> Checkout | None:
    """None unless the workdir is part of a commit."""
    workdir = Path(job.spec.workdir)
    git = Git(workdir)
    if not any((folder / ".git").exists() for folder in (workdir, *workdir.parents)):
        return None
    # Any other fault is reported: it must not turn into work on the person's own files.
    version = tuple(map(int, re.findall(r"\d+", git("version"))[:2]))
    if version < (2, 31):
        raise GitFailed(_("Work on a branch needs git 2.31 or later. Install a newer one."))
    try:
        where = git("rev-parse", "--show-toplevel", "--git-common-dir", "--show-prefix")
    except GitFailed:
        if any((folder / ".git/HEAD").exists() for folder in (workdir, *workdir.parents)):
            raise
        return None
    root, history, prefix = where.split("\n")
    if not git.find(f"HEAD:{prefix}"):
        return None
    branch = "wakeful/" + (re.sub(r"[^\w-]+", "-", job.name).strip("-")[:60] or job.id)
    if git.find("refs/heads/wakeful"):  # Git cannot keep branches beneath another's name.
        branch = branch.replace("/", "-")
    if git.find(f"refs/heads/{branch}"):
        branch += f"-{job.id[:6]}"
    return Checkout(root, str((workdir / history).resolve()), prefix, branch)


def require_checkout(job: Job) -> Checkout:
    """For a job with `branch`, which never works in the person's own files."""
    if checkout := find_checkout(job):
        return checkout
    workdir = Path(job.spec.workdir)
    if not any((folder / ".git/HEAD").exists() for folder in (workdir, *workdir.parents)):
        sentence = _(
            "--branch needs a git repository, and {folder} is not in one. Choose another folder "
            "with --workdir, or run `git init` there and commit its files."
        )
    else:
        sentence = _(
            "--branch starts from the last commit, and nothing in {folder} has been committed on "
            "the current branch. Commit its files first."
        )
    raise Refused(sentence.format(folder=workdir))


class Worktrees:
    """One job's worktrees of a repository. They are kept in `folder`."""

    def __init__(self, checkout: Checkout, job_id: str, folder: Path) -> None:
        self.checkout, self.git = checkout, Git(Path(checkout.root))
        self._stem = f"wakeful-{job_id}"
        self._trees, self._records = folder.resolve(), Path(checkout.history, "worktrees")

    def checked_out(self) -> set[str]:
        """The branches that any worktree of the repository is on."""
        with self._alone():
            lines = self.git("worktree", "list", "--porcelain").splitlines()
        mark = "branch refs/heads/"
        return {line.removeprefix(mark) for line in lines if line.startswith(mark)}

    def dependencies(self) -> list[str]:
        untracked = self.git.paths("ls-files", "--others", "--directory")
        return [path.rstrip("/") for path in untracked if Path(path).name in DEPENDENCIES]

    def add_tree(self, run: int, attempt: int, commit: str) -> "Tree":
        self.remove_trees(run)
        path = self._trees / f"{self._stem}-{run}-{attempt}"
        with self._alone():
            self.git("worktree", "add", "--detach", "--no-checkout", str(path), commit)
        tree = Tree(path, self._records / path.name, commit)
        tree.git("read-tree", "--reset", "-u", commit)
        return tree

    def remove_trees(self, run: int | None = None) -> None:
        """By hand: `git worktree prune` would take the person's own stale ones too."""
        pattern = f"{self._stem}-{run or '*'}-*"
        for path in self._trees.glob(pattern):
            _unlock(path)
            shutil.rmtree(path, ignore_errors=True)
        with self._alone():
            for path in self._records.glob(pattern):
                shutil.rmtree(path, ignore_errors=True)

    @contextmanager
    def _alone(self) -> Iterator[None]:
        """Git fails if it meets a worktree that any process has half made or half removed."""
        with _WORKTREES, ExitStack() as held:
            if sys.platform != "win32":
                import fcntl

                with suppress(OSError):  # The repository has gone, or its disk has no locks.
                    folder = os.open(self.checkout.history, os.O_RDONLY)
                    held.callback(os.close, folder)
                    fcntl.flock(folder, fcntl.LOCK_EX)
            yield


class Tree:
    """A worktree. Git is told where its records are, whatever its `.git` file says by now."""

    def __init__(self, path: Path, records: Path, start: str) -> None:
        self.path, self.start, self._records = path, start, records
        self.git = Git(path, GIT_DIR=str(records), GIT_WORK_TREE=str(path))

    def take_in(self, draft: str) -> list[str]:
        """Merges it into the files, and returns those that are left with conflicts."""
        try:
            self.git("merge", "--no-commit", "--no-ff", draft)
        except GitFailed:
            if conflicts := self.git.paths("diff-files", "--name-only", "--diff-filter=U"):
                return sorted(set(conflicts))
            raise
        return []

    def merged(self, draft: str, message: str) -> str:
        """The commit for a clean `take_in`. Doing it again after a crash adds none."""
        shared = self.git("merge-base", self.start, draft)
        if shared in (self.start, draft):
            return draft if shared == self.start else self.start
        return self._commit(self.git("write-tree"), message, self.start, draft)

    def snapshot(self, message: str) -> str:
        """Commits the files as they are, whatever a worker did to the index or to HEAD."""
        if self.path.is_symlink():
            raise GitFailed(_("The worktree {path} was replaced by a link.").format(path=self.path))
        _unlock(self.path)
        # Git would enter a repository made in here, and obey its config.
        for nested in [Path(folder, ".git") for folder, *_rest in os.walk(self.path)][1:]:
            if nested.is_dir() and not nested.is_symlink():
                shutil.rmtree(nested)
            else:
                nested.unlink(missing_ok=True)
        (self._records / "index").unlink(missing_ok=True)
        self.git("read-tree", self.start)
        self.git("add", "--all", "--", ".", ":(exclude,glob)**/__pycache__/**")
        files = self.git("write-tree")
        unchanged = files == self.git("rev-parse", f"{self.start}^{{tree}}")
        return self.start if unchanged else self._commit(files, message, self.start)

    def reset(self, commit: str) -> None:
        """Leaves the files of a commit and no others, not even ignored ones."""
        self.git("read-tree", "--reset", "-u", commit)
        self.git("clean", "-ffdxq")

    def changes(self, commit: str, *filters: str) -> list[str]:
        return self.git.paths("diff-tree", "-r", "--name-only", *filters, self.start, commit)

    def _commit(self, files: str, message: str, *parents: str) -> str:
        options = (word for parent in parents for word in ("-p", parent))
        return self.git("commit-tree", "--no-gpg-sign", *options, files, stdin=f"{message}\n")


def _unlock(top: Path) -> None:
    """Some tools leave folders that their owner cannot change."""
    for folder, names, _files in os.walk(top):
        for path in (Path(folder, name) for name in names):
            with suppress(OSError):
                if not path.is_symlink() and not os.access(path, os.R_OK | os.W_OK | os.X_OK):
                    path.chmod(0o700)
