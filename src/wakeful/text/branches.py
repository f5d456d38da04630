"""Words what became of a run's changes to a git repository."""

import shlex

from wakeful.core.controls import spelled_out
from wakeful.core.jobs import Job, Spec
from wakeful.language import _, joined


def for_model(spec: Spec) -> str:
    condition = f" and `{spec.check}` passes" if spec.check else ""
    return (
        "Your workdir is a fresh copy of the repository's last commit. Only edit files: do not "
        f"commit or make a branch. When you finish{condition}, wakeful commits your changes to a "
        "new branch, and tells the owner its name. End with a short summary of the changes."
    )


def git_is_read_only(spec: Spec) -> str:
    if spec.branch:
        return "[wakeful] .git is read-only. With --branch, wakeful commits the changes afterwards."
    return (
        "[wakeful] .git is read-only, so this job cannot commit or make a branch. Its owner can "
        "give it the option --branch, and wakeful then commits its changes to a new branch."
    )


def committed(root: str, branch: str, diffstat: str, *, checked: bool) -> str:
    sentence = (
        _("The check passed, and the changes are committed to the new branch {branch}:")
        if checked
        else _("The changes are committed to the new branch {branch}. No check was run.")
    )
    # A model chose the names of the files.
    listing = "\n".join(f"    {line.strip()}" for line in spelled_out(diffstat).splitlines())
    return f"{sentence.format(branch=branch)}\n\n{listing}\n\n{_to_merge(root, branch)}"


def unchanged() -> str:
    return _("No file was changed, so no branch was made.")


def discarded() -> str:
    return _("No branch was made, and its changes were discarded. Your checkout is as it was.")


def trespassed(paths: list[str]) -> str:
    sentence = _("It changed protected paths: {paths}.").format(paths=", ".join(paths[:20]))
    return joined([sentence, discarded()])


def still_waiting(root: str, branch: str) -> str:
    sentence = _("The same change is already on the branch {branch}, so no new branch was made.")
    return f"{sentence.format(branch=branch)}\n{_to_merge(root, branch)}"


def offered_before(root: str, branch: str, commit: str) -> str:
    sentence = _(
        "The same change was offered before, on the branch {branch}, so no new branch was made. "
        "To get it: {command}"
    )
    return sentence.format(branch=branch, command=_git(root, "cherry-pick", commit[:12]))


def removed(root: str, branch: str, commit: str, *, merged: bool) -> str:
    if merged:
        return _("Removed the branch {branch}, which you have merged.").format(branch=branch)
    sentence = _(
        "Removed the older branch {branch}, which was not merged. To restore it: {command}"
    )
    return sentence.format(branch=branch, command=_git(root, "branch", branch, commit[:12]))


def cut_short(name: str, text: str) -> str:
    sentence = _("{name} had finished its work before its run was cut short.")
    return f"{sentence.format(name=name)}\n\n{text}"


def left_uncommitted(job: Job, *, changed: bool) -> str:
    sentence = (
        _(
            "It changed files in your checkout, and they are not committed: this job cannot write "
            "to .git. To have its changes committed to a new branch instead: {command}"
        )
        if changed
        else _(
            "It tried to write to .git, which this job cannot do. To have its changes committed "
            "to a new branch: {command}"
        )
    )
    return sentence.format(command=job.command("edit", "--branch"))


def _to_merge(root: str, branch: str) -> str:
    return _("To merge it: {command}").format(command=_git(root, "merge", branch))


def _git(root: str, *arguments: str) -> str:
    return f"`{shlex.join(['git', '-C', root, *arguments])}`"
