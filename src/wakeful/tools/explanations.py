"""What `list_jobs` tells of problems, past runs and spending, as far as the caller may read."""

from msgspec import to_builtins
from msgspec.structs import replace

from wakeful.core.jobs import Job
from wakeful.core.messages import as_data, clip
from wakeful.core.problems import Problem
from wakeful.operations.explanations import explain_job
from wakeful.operations.listings import each_job
from wakeful.operations.receipts import title
from wakeful.operations.status import explain_problem, open_problems
from wakeful.operations.usage import cost_text, usage_statement
from wakeful.site import Site
from wakeful.store.ledger import Spending
from wakeful.tools.caller import Caller
from wakeful.tools.calls import Answer
from wakeful.tools.folders import WITHHELD, in_group, may_read, visible_view

MAX_PROBLEM_CHARS = 600
MAX_JOBS = 20
MAX_DAYS = 31


def tell_problems(site: Site, caller: Caller) -> list[tuple[str, dict[str, object]]]:
    """What is wrong now, each as a line and as facts."""
    shared, entries = in_group(site, caller), []
    for problem in open_problems(site):
        if text := _problem_text(site, caller, problem, shared):
            view: dict[str, object] = {"kind": problem.kind, "name": problem.name or None}
            entries.append((f"- {text}", view | {"text": text}))
    return entries


def _problem_text(site: Site, caller: Caller, problem: Problem, shared: bool) -> str | None:
    if problem.name or problem.seq:
        jobs = site.store.jobs.with_prefix(problem.subject) if problem.subject else []
        if not (jobs and may_read(site, caller, jobs[0])):
            return None if shared else f"{problem.name}: {problem.kind}. {WITHHELD}"
    elif shared and problem.kind != "stopped":
        return None
    if shared and problem.kind != "source":
        problem = replace(problem, others=("another job",) * bool(problem.others))
    return clip(" ".join(str(explain_problem(site, problem)).split()), MAX_PROBLEM_CHARS)


def tell_why(site: Site, caller: Caller, job: Job) -> Answer:
    """What became of the job's latest due times, and what comes next."""
    view = visible_view(site, caller, job)
    if not may_read(site, caller, job):
        return Answer(f"{job.name} is {job.state}. {WITHHELD}", job=view)
    found = explain_job(site, job)
    ahead = found.next
    if in_group(site, caller) and any(run.state == "queued" for run in site.store.runs.open(job)):
        # The reason would name the jobs that it waits behind.
        ahead = [f"A run is queued. The owner can see why with: {job.command('why')}"]
    lines = [title(job), *(found.past or ["No run has ended yet."]), *ahead]
    return Answer(as_data("the job store", "\n".join(lines)), job=view, past=found.past, next=ahead)


def tell_spending(site: Site, caller: Caller, days: int) -> Answer:
    """Names only the jobs that the caller may read. A group is told of nothing else."""
    statement, shared = usage_statement(site, days), in_group(site, caller)
    readable: dict[str | None, bool] = {}
    for job in each_job(site, all=True) if statement.by_job.keys() - {None} else ():
        # Spending is kept by name, which a finished job may share with another folder's.
        if job.name in statement.by_job and readable.get(job.name, True):
            readable[job.name] = may_read(site, caller, job)
    own = [(name, spent) for name, spent in statement.by_job.items() if readable.get(name)]
    named = dict(own[:MAX_JOBS])
    covered = dict(own) if shared else statement.by_job
    total = _sum(list(covered.values()))
    whose = "by this group's jobs" if shared else "in all"
    lines = [_spent(f"Spent {whose} in the {days} days up to and including {site.today()}", total)]
    lines += [_spent(f"- {name}", spent) for name, spent in named.items()]
    if None in covered:
        lines.append(_spent("- the person's own messages", covered[None]))
    if rest := [spent for name, spent in covered.items() if name and name not in named]:
        lines.append(_spent("- all other jobs", _sum(rest)))
    by_day = {} if shared else dict(list(statement.by_day.items())[-MAX_DAYS:])
    if len(by_day) < len(statement.by_day) and not shared:
        lines.append(f"The latest {MAX_DAYS} days with any spending:")
    lines += [_spent(day, spent) for day, spent in by_day.items()]
    if not shared:
        lines.append(
            f"The limits for a day are {statement.daily_tokens:,} tokens and "
            f"${statement.daily_usd:,.2f}."
        )
    facts = to_builtins({"spent": total, "by_job": named, "by_day": by_day})
    return Answer(as_data("the job store", "\n".join(lines)), days=days, **facts)


def _spent(heading: str, spent: Spending) -> str:
    return f"{heading}: {cost_text(spent)}, {spent.tokens:,} tokens"


def _sum(parts: list[Spending]) -> Spending:
    return Spending(
        sum(each.requests for each in parts),
        sum(each.tokens for each in parts),
        sum(each.known_usd for each in parts),
        sum(each.unpriced for each in parts),
    )
