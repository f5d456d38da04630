"""What the planner, the controller, the workers and the judge are told."""

from wakeful.core.messages import as_data, clip
from wakeful.routines.mission.progress import Progress, StoryProgress
from wakeful.routines.mission.wording import story_text

TASK_CHARS = 8000
BRIEF_CHARS = 4000
RECENT_SETBACKS = 2

PLANNER = """\
Plan this mission:

{task}

Explore the workdir, split the mission into small stories, and call `submit_plan`. Each story goes \
to a worker who sees no other. A lower `priority` goes first, and stories of equal priority are \
done at the same time, so they must not depend on each other. Wherever you can, give a `check`: a \
shell command, run in the workdir, that fails now and exits with 0 only when the story is done. \
List in `protect` the existing tests and settings that the checks rely on. No worker can change or \
create a protected path, so leave out whatever a story must write."""

REPLANNER = """\
The owner may have edited your last plan by hand. Keep all that they did not ask you to change."""


def controller(progress: Progress) -> str:
    states = (f"{s.state}: [{s.story.id}] {s.story.title}" for s in progress.stories.values())
    return _joined(
        f"[Mission] You are the controller of iteration {progress.iterations}. Change nothing. "
        "Answer with a short brief for the workers of the stories below: where to look, how to "
        "keep out of each other's way, and what to do differently after a failure.",
        _task(progress),
        "So far:\n" + "\n".join(states),
        *(_joined(_assignment(each), _setbacks(each)) for each in progress.wave),
    )


def worker(progress: Progress, each: StoryProgress, resumed: bool, conflicts: list[str]) -> str:
    protected = progress.contract.protected if progress.contract else []
    return _joined(
        "[Mission] You are the worker for this story. Do it and no other, by changing the files in "
        "the workdir. Do not commit. When you answer, your work is checked.",
        _assignment(each),
        f"These must not change: {', '.join(protected)}" if protected else "",
        _task(progress),
        progress.brief and as_data("the controller's brief", clip(progress.brief, BRIEF_CHARS)),
        _setbacks(each),
        "The files already hold the work of an earlier attempt." if resumed else "",
        f"Resolve the merge conflicts in: {', '.join(conflicts)}" if conflicts else "",
    )


def judge(each: StoryProgress, changed: list[str]) -> str:
    return _joined(
        "[Mission] You are the judge of this story. Examine the files in the workdir, then call "
        "`verdict`. It is met only if you saw for yourself that every criterion holds.",
        story_text(each.story),
        as_data("the list of changed files", "\n".join(changed[:200])) if changed else "",
    )


def _assignment(each: StoryProgress) -> str:
    check = each.story.check
    return story_text(each.story) + (f"\nIts check: {check}" if check else "")


def _setbacks(each: StoryProgress) -> str:
    recent = each.setbacks[-RECENT_SETBACKS:]
    return _joined(*(as_data("an earlier attempt that failed", why) for why in recent))


def _task(progress: Progress) -> str:
    note = progress.contract and progress.contract.note
    return _joined(
        f"The whole mission: {clip(progress.job.spec.text, TASK_CHARS)}",
        f"The owner approved the plan with this note, which you must follow: {note}"
        if note
        else "",
    )


def _joined(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))
