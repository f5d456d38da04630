"""`stop`, `pause`, `resume`, `cancel`, `archive` and `delete`."""

from wakeful.cli.command import JOB, YES, Call, Command, argument, command, switch
from wakeful.cli.descriptions import jobs_counted, moment
from wakeful.cli.output import table
from wakeful.cli.progress import working
from wakeful.core.jobs import Job
from wakeful.errors import Refused
from wakeful.language import N_, _, ngettext
from wakeful.operations.lifecycle import APPLIES_TO, Change
from wakeful.operations.listings import followers_of
from wakeful.operations.plans import tracked
from wakeful.text.states import state_name
from wakeful.timing.display import alternatives
from wakeful.views import job_view, run_view

_QUESTIONS = {
    "pause": N_("Pause {what}?"),
    "resume": N_("Resume {what}?"),
    "cancel": N_("Cancel {what}?"),
    "archive": N_("Archive {what}?"),
    "delete": N_("Delete {what}?"),
}
_CHANGED = {
    "pause": N_("Paused {what}."),
    "resume": N_("Resumed {what}."),
    "cancel": N_("Cancelled {what}."),
    "archive": N_("Archived {what}."),
    "delete": N_("Deleted {what}."),
}


@command(JOB, examples=("stop backup",))
def stop(call: Call) -> None:
    """It ends the run under way, with the processes that it started, and any runs that wait.
    The job runs again at its next time. To end the job too, use `wakeful cancel`."""
    wake = call.wake
    with wake.batch():
        job = wake.job(call.args.job)
        runs, job = wake.stop(job), wake.job(job)
    if not runs:
        lines = [
            _("{name} has no run under way or waiting, so nothing was stopped.").format(
                name=job.name
            )
        ]
    else:
        if all(run.ended for run in runs):
            form = ngettext(
                "Stopped {count} run of {name}.", "Stopped {count} runs of {name}.", len(runs)
            )
        else:
            form = ngettext(
                "Stopping {count} run of {name}.", "Stopping {count} runs of {name}.", len(runs)
            )
        lines = [form.format(count=len(runs), name=job.name)]
    if job.state == "active" and (job.next or job.waits_for):
        coming = moment(job.next, job.tz, wake.clock.now()) if job.next else job.description
        lines += [
            _("Next: {when}").format(when=coming),
            _("To end the job too: {command}").format(command=job.command("cancel")),
        ]
    call.answer([run_view(run, job.tz) for run in runs], "\n".join(lines))


_UNTIL = argument(
    "--until", nargs="+", metavar="WHEN", help=N_("resume by itself then: monday, 2w")
)


def _until(call: Call) -> list[str]:
    return [" ".join(words)] if (words := getattr(call.args, "until", None)) else []


def _states(change: Change) -> str:
    return alternatives(map(state_name, APPLIES_TO[change]))


def _command(change: Change) -> Command:
    @command(
        JOB._replace(settings=JOB.settings | {"nargs": "*"}),
        switch(
            "-a",
            "--all",
            help=lambda: _("every job that is {states}").format(states=_states(change)),
        ),
        YES,
        *([_UNTIL] if change == "pause" else []),
        usage="(JOB ... | --all [--yes])",
        examples=(f"{change} backup", f"{change} backup report", f"{change} --all --yes"),
    )
    def change_jobs(call: Call) -> None:
        """With --all, it lists the jobs and asks first."""
        if bool(call.args.job) == call.args.all:
            raise Refused(
                _("Either name the jobs to {command}, or give --all.").format(command=change)
            )
        jobs, lines = (_change_all if call.args.all else _change_named)(call, change)
        views = [job_view(job) for job in jobs] if call.args.json else []
        call.answer({"change": change, "count": len(jobs), "jobs": views}, "\n".join(lines))

    return change_jobs


def _change_named(call: Call, change: Change) -> tuple[list[Job], list[str]]:
    """If one of them is refused, none changes."""
    wake = call.wake
    try:
        with wake.batch():
            named = {job.id: job for job in map(wake.job, call.args.job)}
            jobs: list[Job] = [getattr(wake, change)(job, *_until(call)) for job in named.values()]
    except Refused as error:
        if len(call.args.job) > 1:
            error.args = (_("Nothing was changed. {error}").format(error=error),)
        raise
    lines = []
    for job in jobs:
        lines.append(_(_CHANGED[change]).format(what=job.name))
        if until := job.memory.paused_until:
            lines.append(
                _("It resumes {when}.").format(when=moment(until, job.tz, wake.clock.now()))
            )
        if change == "resume" and job.next:
            lines.append(_("Next: {when}").format(when=moment(job.next, job.tz, wake.clock.now())))
            lines += filter(None, [wake.firing_prospects(job)])
        elif change in ("pause", "cancel"):
            lines += _left_waiting(call, job)
    return jobs, lines


def _left_waiting(call: Call, job: Job) -> list[str]:
    """A line for each live job that runs after this one."""
    lines = []
    for each in followers_of(call.wake.site, job):
        if job.state == "paused":
            form = _("{follower} runs after {name}, so it waits until {name} is resumed.")
        else:
            form = _(
                "{follower} runs after {name}, so it will not run. Have it follow another "
                "job: {command}"
            )
        point = each.command("edit", "--when", "after JOB")
        lines.append(form.format(follower=each.name, name=job.name, command=point))
    return lines


def _change_all(call: Call, change: Change) -> tuple[list[Job], list[str]]:
    with working(call, _("Finding jobs")):
        targets = call.wake.targets(change)
        rows = ((job.name, state_name(job.state), job.description) for job in targets)
        listing = table((_("NAME"), _("STATE"), _("WHEN")), rows)
    if not targets:
        return [], [
            _("No job is {states}, so there is none to {change}.").format(
                states=_states(change), change=change
            )
        ]
    call.tell(listing)
    call.confirm(_(_QUESTIONS[change]).format(what=jobs_counted(len(targets))))
    with working(call, _("Changing jobs")) as tally:
        jobs = call.wake.change(change, tracked(targets, tally), *_until(call))
    lines = [_(_CHANGED[change]).format(what=jobs_counted(len(jobs)))]
    if left := len(targets) - len(jobs):
        lines.append(
            ngettext(
                "Left {count} job that had changed meanwhile, or had a run open.",
                "Left {count} jobs that had changed meanwhile, or had a run open.",
                left,
            ).format(count=left)
        )
    return jobs, lines


pause = _command("pause")
resume = _command("resume")
cancel = _command("cancel")
archive = _command("archive")
delete = _command("delete")
