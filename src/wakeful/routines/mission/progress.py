"""Where a mission stands and what comes next: pure functions of its steps.

A step is named `kind:number`, or `kind:number:story`. The input of a `start` is the approved
contract; that of any other step is the `Finding` that it left.
"""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import msgspec
from msgspec import Struct

from wakeful.core.jobs import Job
from wakeful.core.runs import Run
from wakeful.language import _
from wakeful.routines.mission.contract import Contract, Story
from wakeful.routines.mission.limits import Limits
from wakeful.store.ledger import Spending
from wakeful.text.missions import stage_name

MAX_FAILURES = 3

Stage = Literal["working", "ready", "checking", "held"]
"""A worker's draft is `ready` to be checked, or `held` over until the mission is continued."""


class Step(NamedTuple):
    kind: str
    story: str = ""

    @classmethod
    def of(cls, run: Run) -> "Step":
        kind, _, *story = (run.step or "").split(":")
        return cls(kind, *story)

    def name(self, number: int) -> str:
        return f"{self.kind}:{number}:{self.story}".rstrip(":")


class Finding(Struct, frozen=True, omit_defaults=True):
    failed: dict[str, str] = {}
    """Why each of these stories is not done."""
    conflict: bool = False
    """Nobody is at fault, so it is not a failed attempt."""
    stop: str | None = None
    """Why the mission cannot go on."""
    limit: str | None = None
    """The option, such as `max_tokens`, whose limit stopped it."""


class StoryProgress(Struct):
    story: Story
    passed: bool = False
    stage: Stage | None = None
    attempts: int = 0
    failures: int = 0
    """Since the mission was started or last continued."""
    setbacks: list[str] = []
    tokens: int = 0
    usd: float | None = 0.0

    @property
    def state(self) -> Literal["verified", "judged", "open", "failed"]:
        if self.passed:
            return "verified" if self.story.check else "judged"
        return "failed" if self.failures >= MAX_FAILURES else "open"


class Progress(Struct):
    job: Job
    contract: Contract | None
    steps: Sequence[Run]
    stories: dict[str, StoryProgress]
    iterations: int = 0
    brief: str = ""
    fault: str | None = None
    limit: str | None = None
    confirmed: bool = False
    """Every check passed on the merged result."""
    spent: Spending = Spending()
    postponed: Run | None = None
    """The run that waits for the next day's budget, while nothing else is under way."""

    @property
    def max_iterations(self) -> int:
        return Limits.of(self.job).max_iterations

    @property
    def ended(self) -> bool:
        return bool(self.steps) and Step.of(self.steps[-1]).kind == "end"

    @property
    def state(self) -> str:
        if self.job.state in ("cancelled", "paused"):
            return self.job.state
        if self.ended:
            return "done" if self.confirmed else "failed"
        if self.job.state != "active":
            return "cancelled" if self.steps else "unapproved"
        if self.postponed:
            return "waiting"
        return "working" if self.steps else "review" if self.contract else "planning"

    @property
    def stopped(self) -> bool:
        """Whether it has ended unfinished, and can be continued. Archiving does not change that."""
        if self.job.state == "archived":
            return self.state in ("failed", "unapproved")
        return self.job.state == "done" and not self.confirmed

    @property
    def unfinished(self) -> list[StoryProgress]:
        return [each for each in self.stories.values() if not each.passed]

    @property
    def obstacle(self) -> str | None:
        """Why no further iteration may start."""
        if self.fault:
            return self.fault
        if failed := [each.story.id for each in self.unfinished if each.state == "failed"]:
            return _("{failures} attempts failed at {names}.").format(
                failures=MAX_FAILURES, names=", ".join(failed)
            )
        if self.unfinished and self.iterations >= self.max_iterations:
            return _("It reached its limit on iterations ({max_iterations}).").format(
                max_iterations=self.max_iterations
            )
        return None

    @property
    def wave(self) -> list[StoryProgress]:
        """The stories of the next iteration."""
        waiting = self.unfinished
        peers = [each for each in waiting if each.story.priority == waiting[0].story.priority]
        return peers if self.contract and self.contract.checkout else peers[:1]


def replay(job: Job, steps: Sequence[Run], proposed: Contract | None = None) -> Progress:
    """`steps` come oldest first. `proposed` is the plan of a mission that has none yet."""
    starts = [run for run in steps if Step.of(run).kind == "start"]
    contract = Contract.decode(starts[-1].input) if starts else proposed
    if contract is None:
        return Progress(job, None, (), {})
    progress = Progress(job, contract, steps, {s.id: StoryProgress(s) for s in contract.stories})
    for run in steps:
        _apply(progress, run)
    return progress


def next_steps(progress: Progress) -> list[Step]:
    if progress.ended or not progress.steps:
        return []
    under_way = {Step.of(run).kind for run in progress.steps if not run.ended}
    ready = [id for id, each in progress.stories.items() if each.stage == "ready"]
    if ready and not under_way & {"merge", "start"}:
        return [Step("merge", ready[0])]
    if under_way:
        return []
    if Step.of(progress.steps[-1]).kind == "brief" and not progress.fault:
        return [Step("work", each.story.id) for each in progress.wave]
    if progress.confirmed or progress.obstacle:
        return [Step("end")]
    return [Step("brief" if progress.unfinished else "check")]


def finding_of(run: Run) -> Finding:
    """A step that was cut short leaves none, so its end is read for one."""
    kind, story = Step.of(run)
    if not run.ended or run.state == "done" or kind == "end":
        return Finding()
    if run.input and kind != "start":
        return msgspec.json.decode(run.input, type=Finding)
    why = run.error or run.reason or run.state
    if run.state == "interrupted":
        return Finding(
            stop=_("Its {step} step was interrupted {count} times: {why}.").format(
                step=stage_name(kind), count=run.attempt, why=why
            )
        )
    if run.state == "failed" and story:
        return Finding({story: why})
    # Workers can do without a brief.
    return Finding() if (kind, run.state) == ("brief", "failed") else Finding(stop=why)


def _apply(progress: Progress, run: Run) -> None:
    (kind, story), finding, done = Step.of(run), finding_of(run), run.state == "done"
    if kind == "start":
        progress.fault = progress.limit = None
        for each in progress.stories.values():
            each.failures, each.stage = 0, "ready" if each.stage == "held" else each.stage
    elif kind == "brief" and not finding.stop:
        progress.iterations, progress.brief = progress.iterations + 1, run.result or ""
    elif kind == "check":
        progress.confirmed = done
    elif story:
        each = progress.stories[story]
        each.tokens += run.tokens
        each.usd = None if each.usd is None or run.usd is None else each.usd + run.usd
        if kind == "work":
            each.attempts += not finding.stop
            each.stage = "ready" if done else None if run.ended else "working"
        else:
            each.passed = done
            each.stage = "held" if finding.stop else None if run.ended else "checking"
    progress.fault = progress.fault or finding.stop
    progress.limit = progress.limit or finding.limit
    for id, why in finding.failed.items():
        each = progress.stories[id]
        each.passed = False
        each.failures += not finding.conflict
        each.setbacks.append(why)
