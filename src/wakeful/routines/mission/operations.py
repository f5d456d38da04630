"""Starts, continues and reads missions."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from wakeful import shell
from wakeful.core.commands import with_command
from wakeful.core.grants import parse_grants
from wakeful.core.jobs import LIVE, Job
from wakeful.core.options import Options
from wakeful.errors import Refused
from wakeful.language import _
from wakeful.operations.additions import check_name_is_free, draft_job, save_job
from wakeful.operations.drafts import Author
from wakeful.operations.edits import edit_job
from wakeful.operations.jobs import JobRef, find_job
from wakeful.operations.lifecycle import resume_job, run_job
from wakeful.operations.options import normalise
from wakeful.operations.usage import cost_text, daily_limit_reached
from wakeful.routines.mission.limits import DEFAULT_ITERATIONS, Limits
from wakeful.site import Site
from wakeful.text.states import state_name

if TYPE_CHECKING:
    from wakeful.routines.mission.progress import Progress

MISSION = "mission"
BUDGET: dict[str, Any] = {"max_tokens": 5_000_000, "max_usd": 5.0}
OPTIONS = (
    *("name", "workdir", "label", "timeout", "agent", "model"),
    *("max_tokens", "max_usd", "allow", "to"),
)


def folder_of(site: Site, job: Job) -> Path:
    return site.home.path / "missions" / job.id


def start_mission(
    site: Site,
    text: str,
    *,
    max_iterations: int = DEFAULT_ITERATIONS,
    author: Author = "program",
    **options: Unpack[Options],
) -> Job:
    """Has the work planned, for a person to approve. The budget covers all of it."""
    given = _given(options)
    if not isinstance(text, str) or not text.strip():
        raise Refused(_('Say what the mission is, such as "Add a CSV parser".'))
    needed = ["write", "host"] if shell.sandbox_fault() else ["write"]
    given["allow"] = parse_grants([*needed, *given.get("allow", ())])
    given["routine_data"] = Limits(max_iterations).encode()
    given |= {"ask": text, "review": True, "routine": MISSION}
    return save_job(site, draft_job(site, "now", author=author, **BUDGET | given))


def continue_mission(
    site: Site, job: JobRef, *, max_iterations: int | None = None, **options: Unpack[Options]
) -> Job:
    """Takes a stopped or paused mission further. Limits are totals, counted from its start."""
    from wakeful.routines.mission.sequel import start
    from wakeful.routines.mission.wording import continuation

    given = _given(options)
    with site.store.write():
        progress = mission_progress(site, job)
        job, contract = progress.job, progress.contract
        stopped = job.state not in LIVE
        if stopped and not progress.stopped:
            raise Refused(
                _("{name} is {state}. For more work, start a new mission.").format(
                    name=job.name, state=state_name(job.state)
                )
            )
        _refuse_spent_limits(site, progress, given)
        if job.state == "archived":
            job.state = "done"
            site.store.jobs.save([job])
        if max_iterations is not None:
            given["routine_data"] = Limits(max_iterations).encode()
        if "allow" in given:
            given["allow"] = (*job.spec.allow, *given["allow"])
        if stopped and contract:
            cap = max_iterations or progress.max_iterations
            if progress.unfinished and cap <= progress.iterations:
                clause = _("{name} has used {used} of {cap} iterations. Raise the total")
                clause = clause.format(name=job.name, used=progress.iterations, cap=cap)
                raise Refused(with_command(clause, continuation(progress))).about("max_iterations")
            revive(site, job)
            start(site.store, progress, contract, site.clock.now())
        elif stopped:
            run_job(site, job)
        if given:
            edit_job(site, job, **given)
        # Holding first lets a step that waits for tomorrow's budget try again now.
        site.store.runs.hold(job)
        return resume_job(site, job)


def mission_progress(site: Site, job: JobRef) -> "Progress":
    """Each story's state, attempts and spending."""
    from wakeful.routines.mission.sequel import load

    if (job := find_job(site, job)).spec.routine != MISSION:
        raise Refused(
            _("{name} is not a mission. See: {command}").format(
                name=job.name, command=job.command("show")
            )
        )
    return load(site.store, job)


def revive(site: Site, job: Job) -> None:
    if job.state not in LIVE:
        check_name_is_free(site, job.name)
        job.state = "active"
        site.store.jobs.save([job])


def _refuse_spent_limits(site: Site, progress: "Progress", given: dict[str, Any]) -> None:
    """The mission would only stop again at its first request."""
    job, spent = progress.job, progress.spent
    if progress.postponed and (reached := daily_limit_reached(site)):
        sentence = _(
            "Today's budget is spent ({limit}), so {name} goes on at midnight. "
            "To go on now, raise that limit in the config first."
        )
        raise Refused(sentence.format(limit=reached, name=job.name))
    if progress.contract and not progress.unfinished:
        return  # Only checks are left, and they call no model.
    for limit, used, amount in (
        ("max_tokens", spent.tokens, _("{count} tokens").format(count=f"{spent.tokens:,}")),
        ("max_usd", spent.known_usd, cost_text(spent)),
    ):
        before = getattr(job.spec, limit) or getattr(site.settings, limit)
        total = given.get(limit, before)
        # Another model may be cheap enough for what is left.
        met_again = progress.limit == limit and total <= before and "model" not in given
        if met_again or total <= used:
            clause = _(
                "{name} has used {amount}, which leaves too little of its limit. Raise the total"
            ).format(name=job.name, amount=amount)
            flag, more = f"--{limit.replace('_', '-')}", str(2 * max(before, math.ceil(used)))
            command = job.command("mission", flag, more).replace("mission", "mission --continue", 1)
            raise Refused(with_command(clause, command)).about(limit)


def _given(options: Options) -> dict[str, Any]:
    given = {key: value for key, value in normalise(options).items() if value is not None}
    refuse_strays(set(given))
    return given


def refuse_strays(options: set[str]) -> None:
    if stray := options.difference(OPTIONS, ["origin", "accept_sharing"]):  # From front ends.
        raise Refused(
            _("A mission takes no {option}. It takes: {names}.").format(
                option=min(stray), names=", ".join(OPTIONS)
            )
        )
