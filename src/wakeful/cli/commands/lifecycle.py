"""`stop`, `pause`, `resume`, `cancel`, `archive` and `delete`."""

from wakeful.cli.command import JOB, YES, Call, Command, argument, command, switch
from wakeful.cli.descriptions import moment
from wakeful.cli.output import table
from wakeful.cli.progress import working
from wakeful.core.jobs import Job
from wakeful.errors import Refused
from wakeful.operations.lifecycle import APPLIES_TO, PAST, Change
from wakeful.operations.listings import followers_of
from wakeful.operations.plans import tracked
from wakeful.timing.display import counted
from wakeful.views import job_view, run_view


@command(JOB, examples=("stop backup",))
def stop(call: Call) -> None:
    """It ends the run under way, with the processes that it started, and any runs that wait.
    The job fires again at its next time. To end the job too, use `wakeful cancel`."""
    wake = call.wake
    with wake.batch():
        job = wake.job(call.args.job)
        runs, job = wake.stop(job), wake.job(job)
    if not runs:
        lines = [f"{job.name} has no run under way or waiting, so nothing was stopped."]
    else:
        verb = "Stopped" if all(run.ended for run in runs) else "Stopping"
        lines = [f"{verb} {counted(len(runs), 'run')} of {job.name}."]
    if job.state == "active" and (job.next or job.waits_for):
        coming = moment(job.next, job.tz, wake.clock.now()) if job.next else job.description
        lines += [f"Next: {coming}", f"To end the job too: {job.command('cancel')}"]
    call.answer([run_view(run, job.tz) for run in runs], "\n".join(lines))


_UNTIL = argument("--until", nargs="+", metavar="WHEN", help="resume by itself then: monday, 2w")


def _until(call: Call) -> list[str]:
    return [" ".join(words)] if (words := getattr(call.args, "until", None)) else []


def _states(change: Change) -> str:
    *others, last = APPLIES_TO[change]
    return f"{', '.join(others)} or {last}" if others else last


def _command(change: Change) -> Command:
    @command(
        JOB._replace(settings=JOB.settings | {"nargs": "*"}),
        switch("-a", "--all", help=f"every job that is {_states(change)}"),
        YES,
        *([_UNTIL] if change == "pause" else []),
        usage="(JOB ... | --all [--yes])",
        examples=(f"{change} backup", f"{change} backup report", f"{change} --all --yes"),
    )
    def change_jobs(call: Call) -> None:
        """With --all, it lists the jobs and asks first."""
        if bool(call.args.job) == call.args.all:
            raise Refused(f"Name the jobs to {change}, or give --all. One of the two.")
        jobs, lines = (_change_all if call.args.all else _change_named)(call, change)
        views = [job_view(job) for job in jobs] if call.args.json else []
        call.answer({"change": change, "count": len(jobs), "jobs": views}, "\n".join(lines))

    return change_jobs


def _change_named(call: Call, change: Change) -> tuple[list[Job], list[str]]:
    """If one of them is refused, none changes."""
    wake = call.wake
    with wake.batch():
        named = {job.id: job for job in map(wake.job, call.args.job)}
        jobs: list[Job] = [getattr(wake, change)(job, *_until(call)) for job in named.values()]
    lines = []
    for job in jobs:
        lines.append(f"{PAST[change].capitalize()} {job.name}.")
        if until := job.memory.paused_until:
            lines.append(f"It resumes {moment(until, job.tz, wake.clock.now())}.")
        if change == "resume" and job.next:
            lines.append(f"Next: {moment(job.next, job.tz, wake.clock.now())}")
            lines.append(wake.firing_prospects(job))
        elif change in ("pause", "cancel"):
            lines += _left_waiting(call, job)
    return jobs, lines


def _left_waiting(call: Call, job: Job) -> list[str]:
    """A line for each live job that runs after this one."""
    lines = []
    for each in followers_of(call.wake.site, job):
        if job.state == "paused":
            result = f"so it waits until {job.name} is resumed."
        else:
            point = each.command("edit", "--when", "after JOB")
            result = f"so it will not run. Have it follow another job: {point}"
        lines.append(f"{each.name} runs after {job.name}, {result}")
    return lines


def _change_all(call: Call, change: Change) -> tuple[list[Job], list[str]]:
    with working(call, "Finding jobs"):
        targets = call.wake.targets(change)
        rows = ((job.name, job.state, job.description) for job in targets)
        listing = table(("NAME", "STATE", "WHEN"), rows)
    if not targets:
        return [], [f"No job is {_states(change)}, so there is none to {change}."]
    call.tell(listing)
    call.confirm(f"{change.capitalize()} {counted(len(targets), 'job')}?")
    with working(call, "Changing jobs") as tally:
        jobs = call.wake.change(change, tracked(targets, tally), *_until(call))
    lines = [f"{PAST[change].capitalize()} {counted(len(jobs), 'job')}."]
    if left := len(targets) - len(jobs):
        lines.append(f"Left {counted(left, 'job')} that had changed meanwhile, or had a run open.")
    return jobs, lines


pause = _command("pause")
resume = _command("resume")
cancel = _command("cancel")
archive = _command("archive")
delete = _command("delete")
