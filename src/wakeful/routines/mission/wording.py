"""A mission in words for a person: its plan, its progress and its report."""

import shlex
from textwrap import indent

from wakeful.config.settings import Settings
from wakeful.core.jobs import Job
from wakeful.core.messages import clip
from wakeful.core.runs import Run
from wakeful.language import _, ngettext, pgettext
from wakeful.operations.usage import cost_text
from wakeful.routines.mission.contract import Contract, Story
from wakeful.routines.mission.limits import Limits
from wakeful.routines.mission.progress import (
    MAX_FAILURES,
    Progress,
    Step,
    StoryProgress,
    finding_of,
)
from wakeful.store.ledger import Spending
from wakeful.text.missions import stage_name

SETBACK_CHARS = 700


def story_text(story: Story) -> str:
    lines = [story.description.strip(), *(f"- {criterion}" for criterion in story.acceptance)]
    return f"[{story.id}] {story.title}\n" + indent("\n".join(filter(None, lines)), "  ")


def plan_text(job: Job, contract: Contract, settings: Settings, prd: str) -> str:
    parts = []
    for story in contract.stories:
        lines = [_("Priority: {priority}").format(priority=story.priority)]
        if story.check:
            lines += [
                _("Check: {check}").format(check=story.check),
                f"  {contract.trials[story.check]}",
            ]
        else:
            lines.append(_("No check: a model will judge it, and it will not count as verified."))
        for path in story.protect:
            if path in contract.absent:
                lines.append(
                    _("Protected: {path} (it does not exist, and cannot be made)").format(path=path)
                )
            else:
                lines.append(_("Protected: {path}").format(path=path))
        parts.append(story_text(story) + "\n" + indent("\n".join(lines), "  "))
    tokens, usd = job.spec.max_tokens or settings.max_tokens, job.spec.max_usd or settings.max_usd
    limits = _(
        "It stops at {iterations}, {failures} failed attempts at one story, {tokens:,} "
        "tokens or ${usd:g}."
    ).format(
        iterations=_iterations(Limits.of(job).max_iterations),
        failures=MAX_FAILURES,
        tokens=tokens,
        usd=usd,
    )
    editing = _("To change the stories before you approve, edit {prd}").format(prd=prd)
    kept = _("If you send the plan back, the agent starts from your edits and rewrites that file.")
    root = contract.checkout and contract.checkout.root
    repository = [_("The repository is {root}.").format(root=root)] if root else []
    return "\n\n".join([*parts, "\n".join([*repository, _place(contract), limits, editing, kept])])


def summary(progress: Progress) -> str:
    total, parts = len(progress.stories), [_spending(progress.spent)]
    if progress.steps:
        parts[:0] = (
            _("{passed} of {total} passed").format(
                passed=total - len(progress.unfinished), total=total
            ),
            _("iteration {used} of {most}").format(
                used=progress.iterations, most=progress.max_iterations
            ),
        )
    waits = [
        _("It waits: {reason}.").format(reason=run.reason)
        for run in progress.steps
        if run.due and not run.ended
    ]
    state, details = (
        stage_name(progress.state).capitalize(),
        pgettext("between clauses", ", ").join(parts),
    )
    return "\n".join(
        [pgettext("mission", "{state}: {details}").format(state=state, details=details), *waits[:1]]
    )


def story_row(each: StoryProgress) -> tuple[str, ...]:
    state = stage_name(each.state) + (f" ({stage_name(each.stage)})" if each.stage else "")
    cost = cost_text(Spending(known_usd=each.usd or 0, unpriced=each.usd is None))
    return each.story.id, state, str(each.attempts), f"{each.tokens:,}", cost, each.story.title


def report(progress: Progress) -> str:
    contract = progress.contract
    lines = [_ending(progress), ""]
    for each in progress.stories.values():
        tried = (
            ngettext("{count:,} attempt", "{count:,} attempts", each.attempts).format(
                count=each.attempts
            )
            if each.attempts
            else _("not attempted")
        )
        lines.append(f"{stage_name(each.state):<8} [{each.story.id}] {each.story.title} ({tried})")
        if each.setbacks and not each.passed:
            lines.append(indent(clip(each.setbacks[-1], SETBACK_CHARS), " " * 9))
    lines += [
        "",
        _("It used {iterations}, {spending}.").format(
            iterations=_iterations(progress.iterations), spending=_spending(progress.spent)
        ),
    ]
    if contract and not contract.checkout:
        lines.append(_("The work is in {workdir}.").format(workdir=contract.workdir))
    elif contract and contract.checkout and any(s.passed for s in progress.stories.values()):
        root, branch = contract.checkout.root, contract.checkout.branch
        diff = shlex.join(["git", "-C", root, "diff", f"HEAD...{branch}"])
        lines.append(_("The branch to review is {branch}: {diff}").format(branch=branch, diff=diff))
    if progress.state == "failed":
        lines.append(_("To continue: {command}").format(command=continuation(progress)))
    return "\n".join(lines)


def continuation(progress: Progress) -> str:
    """The command that takes a mission further, with more of what it ran out of."""
    job, words = progress.job, []
    if progress.unfinished and progress.iterations >= progress.max_iterations:
        words += ["--max-iterations", str(2 * progress.iterations)]
    if (limit := progress.limit) and (amount := getattr(job.spec, limit)):
        words += [f"--{limit.replace('_', '-')}", str(2 * amount)]
    return job.command("mission", *words).replace("mission", "mission --continue", 1)


def news(progress: Progress, run: Run) -> str | None:
    """What a step that has ended means for the stories, in a line for each."""
    kind, id = Step.of(run)
    if kind == "merge" and run.state == "done":
        return _line(progress.stories[id], stage_name(progress.stories[id].state))
    failed = finding_of(run).failed.items()
    lines = (
        _line(progress.stories[id], why.partition("\n")[0].rstrip(":：")) for id, why in failed
    )
    return "\n".join(lines) or None


def _line(each: StoryProgress, outcome: str) -> str:
    return f"[{each.story.id}] {each.story.title}: {outcome}"


def _ending(progress: Progress) -> str:
    name = progress.job.name
    if progress.state == "cancelled":
        return _("The mission {name} was cancelled.").format(name=name)
    if not progress.confirmed:
        return _("The mission {name} stopped unfinished. {obstacle}").format(
            name=name, obstacle=progress.obstacle
        )
    judged = sum(each.state == "judged" for each in progress.stories.values())
    if judged == len(progress.stories):
        return _(
            "The mission {name} is done, as judged by a model. Nothing was verified, "
            "because no story had a check."
        ).format(name=name)
    caveat = (
        _("A model judged {judged} of its stories, which had no check.").format(judged=judged)
        if judged
        else ""
    )
    return (
        _("The mission {name} is done: every check passes. {caveat}")
        .format(name=name, caveat=caveat)
        .rstrip()
    )


def _place(contract: Contract) -> str:
    if not contract.checkout:
        return _(
            "{workdir} is not in any git commit, so the work is done in place, one "
            "story at a time. A failed attempt is not undone."
        ).format(workdir=contract.workdir)
    unseen = _("Your uncommitted changes will not be part of it.") if contract.dirty else ""
    return (
        _(
            "The work goes on a new branch, {branch}, from your last commit. Stories of "
            "equal priority run side by side. Your checkout is not touched. {unseen}"
        )
        .format(branch=contract.checkout.branch, unseen=unseen)
        .rstrip()
    )


def _iterations(count: int) -> str:
    return ngettext("{count:,} iteration", "{count:,} iterations", count).format(count=count)


def _spending(spent: Spending) -> str:
    return _("{tokens:,} tokens (cost: {cost})").format(tokens=spent.tokens, cost=cost_text(spent))
