"""`mission`: starts or continues one, and in a terminal sees it through."""

import shutil
import signal
import sys
import threading
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any

from wakeful.cli.command import FAILED, INTERRUPTED, OK, Call, argument, command, switch
from wakeful.cli.commands.reviews import WHERE, present_review
from wakeful.cli.descriptions import about, headline, progress_text
from wakeful.cli.job_options import OPTIONS, from_conversation, given_options, key_of
from wakeful.cli.output import one_line, terminal_width, warn, width_of
from wakeful.cli.sharing import settling
from wakeful.clock import MAX_NAP
from wakeful.core.jobs import Job
from wakeful.core.needs import need_of
from wakeful.errors import Refused
from wakeful.language import N_, _
from wakeful.operations.waits import watch_store
from wakeful.routines.mission.operations import OPTIONS as MISSION_OPTIONS
from wakeful.views import job_view

_HELP = {
    "max_tokens": N_("for the whole mission (default: 5,000,000)"),
    "max_usd": N_("for the whole mission (default: 5)"),
    "timeout": N_("for each step (default: 1h)"),
    "allow": N_("a grant besides write, such as net; repeat for more"),
}


@command(
    argument("text", nargs="*", metavar="TEXT", help=N_("what is to be done")),
    argument(
        "--continue",
        dest="job",
        metavar="JOB",
        help=N_("show a mission's progress, or continue it"),
    ),
    argument(
        "--max-iterations", type=int, metavar="N", help=N_("for the whole mission (default: 20)")
    ),
    switch("-y", "--yes", help=N_("approve the plan without asking")),
    *(
        each._replace(help=_HELP.get(key_of(each), each.help), group=None)
        for each in OPTIONS
        if key_of(each) in MISSION_OPTIONS
    ),
    usage="(TEXT | --continue JOB) [options]",
    examples=(
        'mission "Add a CSV parser" --name csv --max-usd 2',
        "mission --continue csv --max-iterations 30",
    ),
)
def mission(call: Call) -> int:
    """An agent plans stories with checks, and you approve them. Workers then do the stories on a
    branch, and the mission is done only when every check passes. In a terminal, or with --yes, this
    shows the progress and needs no `serve`. After Ctrl-C, --continue carries on."""
    wake, args = call.wake, call.args
    if bool(args.text) == bool(args.job):
        raise Refused(_("Either say what the mission is, or give --continue JOB."))
    options: dict[str, Any] = given_options(args)
    if args.max_iterations is not None:
        options["max_iterations"] = args.max_iterations
    if args.job:
        job = wake.continue_mission(args.job, **options)
    else:
        origin = from_conversation(call).get("origin")
        start = partial(wake.mission, " ".join(args.text), author="person", origin=origin)
        job = settling(call, start, **options)
    if not call.lent and (args.yes or (call.ask and not args.json)):
        call.answer(
            job_view(job),
            _("Mission {name}, in {workdir}").format(name=job.name, workdir=job.spec.workdir),
        )
        return _see_through(call, job)
    lines = [
        _("Mission {name}, in {workdir}").format(name=job.name, workdir=job.spec.workdir),
        wake.destination(job),
    ]
    if not wake.progress(job).steps:
        lines.append(
            _("It plans first, and waits for you: {command}").format(command=job.command("approve"))
        )
    lines += [
        wake.firing_prospects(job),
        _("Its progress: {command}").format(command=job.command("show")),
    ]
    call.answer(job_view(job), "\n".join(filter(None, lines)))
    return OK


def _see_through(call: Call, job: Job) -> int:
    from wakeful.routines.mission.wording import continuation

    earlier = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with ExitStack() as held:
            return _Watch(call, job, held).until_settled()
    except KeyboardInterrupt:
        if call.wake.is_firing():
            form = _("{name} goes on in another running wakeful. To continue it: {command}")
        else:
            form = _("{name} is on hold. To continue it: {command}")
        warn("\n" + form.format(name=job.name, command=continuation(call.wake.progress(job))))
        return INTERRUPTED
    finally:
        signal.signal(signal.SIGTERM, earlier)


class _Watch:
    def __init__(self, call: Call, job: Job, held: ExitStack) -> None:
        self._call, self._wake, self._job, self._held = call, call.wake, job, held
        self._node: str | None = None
        self._lines: list[str] = []

    def until_settled(self) -> int:
        call, wake, changed = self._call, self._wake, threading.Event()
        self._held.enter_context(watch_store(wake.site, changed.set))
        while True:
            changed.clear()
            standing = wake.standing(self._job, float("inf"))
            job, run = standing.job, standing.run
            if run and run.state == "review":
                self._draw([])
                if not self._approve(job):
                    return OK
            elif run and standing.settled:
                self._draw([])
                call.tell(run.result or run.error or headline(run))
                return OK if run.state == "done" else FAILED
            elif standing.note:
                warn(about(job.name, standing.note))
                return OK
            else:
                self._serve(job)
                self._draw(progress_text(wake.progress(job)).splitlines())
                changed.wait(MAX_NAP)

    def _approve(self, job: Job) -> bool:
        call, wake = self._call, self._wake
        review = present_review(call, job, None)
        if not (call.args.yes or (call.ask and call.ask(_("Approve this plan?")))):
            call.tell(
                _("The plan waits for you: {approve}\nOr: {rework}, or {reject}").format(
                    approve=job.command("approve"),
                    rework=job.command("rework", "REASON"),
                    reject=job.command("reject"),
                )
            )
            return False
        with suppress(Refused):  # The plan changed meanwhile, and the next look shows how.
            wake.approve(job, version=review.version, where=WHERE)
        return True

    def _serve(self, job: Job) -> None:
        """Does here whatever no other node is there to do."""
        wake = self._wake
        if wake.is_served(need_of(job)):
            return
        if self._node is None:
            from wakeful.engine.background import Background

            if fault := wake.agent_fault(job.spec):
                raise Refused(fault)
            background = Background(wake.running("once"))
            self._held.callback(background.stop)
            self._node = background.node.id
        if any(r.state == "queued" and not wake.is_served(r.need) for r in wake.open_runs(job)):
            wake.hand_over(job, self._node)

    def _draw(self, lines: list[str]) -> None:
        """Redraws in place where the screen can hold it. Otherwise it prints what is new."""
        width = None if self._call.args.json else terminal_width()
        fits = max(len(lines), len(self._lines)) < shutil.get_terminal_size().lines
        if width and fits and lines != self._lines:
            sys.stdout.write(f"\x1b[{len(self._lines)}F\x1b[J" if self._lines else "")
            self._call.tell("".join(f"{_cut(line, width)}\n" for line in lines), end="")
        elif news := [line for line in lines if line not in self._lines]:
            self._call.tell("\n".join(news))
        self._lines = lines


def _cut(line: str, width: int) -> str:
    """A line that wrapped would spoil the count of lines to go back over."""
    return line if width_of(line) < width else one_line(line, width - 1)
