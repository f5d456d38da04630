"""`apply` and `import`, which show a plan of changes and ask before they make it."""

from collections import Counter
from collections.abc import Iterator, Mapping
from datetime import timedelta
from typing import Any

import msgspec

from wakeful.cli.command import YES, Call, argument, command, switch
from wakeful.cli.descriptions import jobs_counted, moment
from wakeful.cli.output import indented, spelled_out
from wakeful.cli.progress import working
from wakeful.core.jobs import COMMANDS, DEFAULT_TIMEOUT
from wakeful.language import N_, _, pgettext
from wakeful.operations.job_file import to_literal
from wakeful.operations.plans import JobChange, Plan
from wakeful.timing.display import format_duration
from wakeful.views.reports import plan_view

DRY_RUN = switch("-n", "--dry-run", help=N_("show what would change, and change nothing"))

_POLICIES = (
    *("conversation", "agent", "model", "max_tokens", "max_usd", "review", "retries"),
    *("pace", "jitter", "nag", "branch"),
)
_SIGNS = {"add": "+", "change": "~", "cancel": "-"}
_WANTED = {"add": N_("add {jobs}"), "change": N_("change {jobs}"), "cancel": N_("cancel {jobs}")}
_DONE = {
    "add": N_("added {jobs}"),
    "change": N_("changed {jobs}"),
    "cancel": N_("cancelled {jobs}"),
}


@command(
    argument("file", metavar="FILE", help=N_("jobs in TOML, as `wakeful export` writes them")),
    switch("--prune", help=N_("cancel jobs that came from this file and are no longer in it")),
    DRY_RUN,
    YES,
    examples=("apply jobs.toml", "apply jobs.toml --dry-run", "apply jobs.toml --prune --yes"),
)
def apply(call: Call) -> None:
    """It shows the difference and asks. Jobs are matched by name, and all change or none does."""
    with working(call, _("Checking jobs")) as tally:
        plan = call.wake.plan_apply(call.args.file, prune=call.args.prune, progress=tally)
    _offer(call, plan)


@command(
    argument("path", metavar="PATH", help=N_("a tool's file or folder, or - for standard input")),
    argument("--tz", metavar="ZONE", help=N_("for jobs that name no zone (default: the tool's)")),
    switch("--again", help=N_("add jobs anew that were imported before and have ended")),
    DRY_RUN,
    YES,
    examples=("import ~/.hermes", "import . --dry-run", "import my.crontab --tz Europe/Berlin"),
)
def import_jobs(call: Call) -> None:
    """It reads Hermes Agent, nanobot, QwenPaw, OpenClaw, OpenLoaf, Claude Code,
    learn-claude-code, HarnessX, .schedules folders and crontabs. It shows each job and what is
    not carried over, and asks."""
    args = call.args
    path = "/dev/stdin" if args.path == "-" else args.path
    with working(call, _("Checking jobs")) as tally:
        plan = call.wake.plan_import(path, tz=args.tz, again=args.again, progress=tally)
    _offer(call, plan)


def _offer(call: Call, plan: Plan) -> None:
    wake, args = call.wake, call.args
    if not (args.json and (args.yes or args.dry_run)) and (lines := list(_preview(call, plan))):
        call.tell(spelled_out("\n".join(lines)))
    counts = Counter(step.verb for step in plan.steps)
    wanted = _changes(_WANTED, counts)
    jobs, applied = [step.job for step in plan.steps], bool(plan.steps and not args.dry_run)
    summary = [
        _("This would {wanted}. Nothing was changed.").format(wanted=wanted)
        if wanted
        else _("Nothing to change.")
    ]
    if applied:
        call.confirm(_("{changes}?").format(changes=wanted.capitalize()))
        with working(call, _("Saving jobs")) as tally:
            jobs = wake.carry_out(plan, progress=tally, accept_sharing=True)
        done = _changes(_DONE, counts).capitalize()
        active = {job.spec.action: job for job in jobs if job.state == "active"}.values()
        summary = [
            done + pgettext("end of a sentence", "."),
            *dict.fromkeys(filter(None, map(wake.firing_prospects, active))),
        ]
    call.answer(args.json and plan_view(plan, jobs, applied), "\n".join(summary))


def _changes(forms: dict[str, str], counts: Mapping[Any, int]) -> str:
    parts = (_(forms[verb]).format(jobs=jobs_counted(count)) for verb, count in counts.items())
    return pgettext("clauses", ", ").join(parts)


def _preview(call: Call, plan: Plan) -> Iterator[str]:
    """Lists the plan's changes. A note that is true of every job is said once."""
    times = Counter(note for step in plan.steps for note in step.notes)
    shared = [note for note, number in times.items() if number == len(plan.steps) > 1]
    for step in plan.steps:
        job = step.job
        title = _("{name}: {schedule} ({tz})").format(
            name=job.name, schedule=job.description, tz=job.tz
        )
        yield f"{_SIGNS[step.verb]} {title}"
        if step.verb != "cancel":
            notes = [f"! {note}" for note in step.notes if note not in shared]
            yield indented("\n".join([*_details(call, step), *notes]), "    ")
    yield from ("! " + _("Each job: {note}").format(note=note) for note in shared)
    for label, reason in plan.left_out:
        yield "! " + _("Left out {name}: {reason}").format(
            name=" ".join(label.split()), reason=" ".join(reason.split())
        )
    if plan.unchanged:
        yield "= " + _("Unchanged: {jobs}").format(jobs=jobs_counted(len(plan.unchanged)))
    yield from plan.notes


def _details(call: Call, step: JobChange) -> Iterator[str]:
    """Lists all that a yes would let the job do, whether or not it is what changed."""
    job, spec = step.job, step.job.spec
    for key, values in step.changes.items():
        before, after = (_("(not set)") if each is None else to_literal(each) for each in values)
        yield f"{key}: {before} -> {after}"
    if step.verb == "add":
        yield from (f"{key}: {to_literal(value)}" for key, value in step.one_off.items())
    yield from job.schedule.notes()
    if job.state == "paused":
        yield _("Paused.")
    elif job.next:
        yield _("Next: {when}").format(when=moment(job.next, job.tz, call.wake.clock.now()))
    if not spec.run and spec.action not in step.changes:
        yield f"{spec.action}: {to_literal(spec.text)}"
    for key in COMMANDS:
        if line := getattr(spec, key):
            if key in spec.model_wrote:
                form = _("{option}, written by a model, under its grants: {command}")
            elif spec.sandboxes(key):
                form = _("{option}, in its sandbox: {command}")
            else:
                form = _("{option}, as you: {command}")
            yield form.format(option=key, command=line.replace("\n", "\n    | "))
    if step.verb == "add":
        given = msgspec.to_builtins(spec)
        yield from (f"{key}: {to_literal(given[key])}" for key in _POLICIES if key in given)
    if step.verb == "add" and spec.timeout != DEFAULT_TIMEOUT:
        yield _("A run is stopped after {duration}.").format(
            duration=format_duration(timedelta(seconds=spec.timeout))
        )
    if spec.privileged or spec.ask or spec.model_wrote:
        yield _("In {workdir}").format(workdir=spec.workdir)
    if spec.ask or spec.model_wrote or spec.watch:
        yield from call.wake.permissions(job)
    if spec.allow and "allow" not in step.changes:
        yield f"allow: {to_literal(spec.allow)}"
    if spec.to or spec.quiet:
        yield call.wake.destination(job)
