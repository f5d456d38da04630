"""Finds where a model may change code that another job's command runs outside the sandbox.

Such a command loads files that its line does not name, so they cannot be made read-only.
"""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from wakeful.core.commands import SHELL, commands_as, has_buttons
from wakeful.core.jobs import Job
from wakeful.core.messages import Draft, clip
from wakeful.language import _, ngettext
from wakeful.shell.bounds import holds_home
from wakeful.shell.links import real
from wakeful.store import Store

SHOWN_CHARS = 200
MOST_SHOWN = 10


class Sharing(NamedTuple):
    runner: Job
    line: str
    folder: str
    """Where the model may write."""
    writer: Job | None
    """None for a chat."""

    @property
    def key(self) -> str:
        return f"shared:{self.runner.id}:{self.folder}:{self.writer.id if self.writer else ''}"

    def describe(self) -> str:
        writer = (
            _("The model of {writer}").format(writer=_called(self.writer))
            if self.writer
            else _("The agent")
        )
        return _(
            "{writer} may change files in {folder}, and {runner} runs `{line}` as you, "
            "which can load code from there. So what the model writes could run "
            "outside the sandbox."
        ).format(
            writer=writer,
            folder=self.folder,
            runner=_called(self.runner),
            line=clip(self.line, SHOWN_CHARS),
        )

    def remedy(self) -> str:
        runner = self.runner
        if runner.spec.host_commands(sandbox=True):
            return _("To prevent that, take the grant for that command from {runner}.").format(
                runner=_called(runner)
            )
        if has_buttons():
            how = _("choose --sandbox for {runner}.").format(runner=_called(runner))
        elif runner.seq:
            how = runner.command("edit", "--sandbox")
        else:
            how = _("add --sandbox (sandbox = true)")
        return _("To run that command in the sandbox, with only its job's grants: {how}").format(
            how=how
        )


def shared_with(runners: Iterable[Job], folder: str, writer: Job | None) -> Iterator[Sharing]:
    """One for each of those jobs that a model in this folder could reach. Blocks."""
    from wakeful.shell.scripts import run_on_host

    written = real(Path(folder))
    for runner in runners:
        spec = runner.spec
        for line in spec.host_commands() if not writer or writer.id != runner.id else ():
            loaded = run_on_host(line, Path(spec.workdir), spec.search_path).folders
            if any(_overlap(each, written) for each in loaded):
                yield Sharing(runner, line, folder, writer)
                break


def sharing_among(store: Store, jobs: list[Job], gone: Iterable[Job] = ()) -> list[Sharing]:
    """What these jobs would share with each other and with the live ones. It only reads."""
    runners = [job for job in jobs if job.spec.host_commands()]
    writers = {job.spec.workdir: job for job in jobs if job.spec.model_writes}
    replaced = {job.id for job in (*jobs, *gone)}
    found: list[Sharing] = []
    for writer in store.jobs.writers(replaced) if runners else ():
        found += shared_with(runners, writer.spec.workdir, writer)
    runners += store.jobs.with_commands(replaced) if writers else ()
    for folder, writer in writers.items():
        found += shared_with(runners, folder, writer)
    return found


def explained(found: Sequence[Sharing]) -> list[str]:
    lines = [line for each in found[:MOST_SHOWN] for line in (each.describe(), each.remedy())]
    more = len(found) - MOST_SHOWN
    rest = ngettext(
        "There is {more:,} more such case.", "There are {more:,} more such cases.", more
    )
    return [*lines, rest.format(more=more)] if more > 0 else lines


def report_unasked(store: Store, writer: Job, now: datetime) -> None:
    """Tells the owner, once, of sharing with a job that was stored before anyone was asked."""
    runners = store.jobs.with_commands()
    if writer.spec.given is not None:
        runners = [job for job in runners if job.spec.given is None]
    found = shared_with(runners, writer.spec.workdir, writer)
    if untold := [each for each in found if not store.mark(each.key)]:
        with store.write(), commands_as(SHELL):
            if news := [each for each in untold if store.set_mark(each.key, "told")]:
                lines = [f"{each.describe()}\n{each.remedy()}" for each in news]
                text = "\n".join(
                    [*lines, _("If you accept that, do nothing: the jobs keep running.")]
                )
                store.inbox.post(Draft("alert", text), now, job=writer)


def _overlap(loaded: Path, written: Path) -> bool:
    """A command that merely starts in the home folder does not load every project below it."""
    inside = written.is_relative_to(loaded) and not holds_home(loaded)
    return inside or loaded.is_relative_to(written)


def _called(job: Job) -> str:
    return job.name or _("this job")
