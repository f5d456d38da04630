"""`backup` and `restore`."""

from collections.abc import Iterator
from datetime import UTC, datetime

import msgspec

from wakeful.cli.command import YES, Call, argument, command, switch
from wakeful.cli.descriptions import jobs_counted, moment
from wakeful.cli.progress import working
from wakeful.language import N_, _
from wakeful.operations.restore import Restoration
from wakeful.operations.restore import restore as restore_home
from wakeful.timing import local_zone
from wakeful.timing.display import listed

MOST_NAMED = 20


@command(
    argument("file", metavar="FILE", help=N_("a new file")),
    examples=("backup ~/wakeful-backup.zip",),
)
def backup(call: Call) -> None:
    """It holds the database, the config, the memory, missions, paired accounts, secrets and
    attachments, and can be taken while jobs run."""
    with working(call, _("Backing up")):
        path = call.wake.backup(call.args.file, home=True)
    text = _("Backed up to {path}. It holds your keys and is not encrypted, so keep it private.")
    call.answer({"path": str(path)}, text.format(path=path))


@command(
    argument("file", metavar="FILE", help=N_("a file that `backup` or `store backup` wrote")),
    switch("--catch-up", help=N_("run and send what has come due since the backup")),
    YES,
    examples=("restore ~/wakeful-backup.zip",),
)
def restore(call: Call) -> None:
    """Stop wakeful first. It says what it replaces, asks, and keeps a backup of that."""

    def confirm(plan: Restoration) -> bool:
        call.tell("\n".join(_described(plan, call.args.catch_up)))
        call.confirm(_("Restore it?"))
        return True

    done = restore_home(call.args.file, catch_up=call.args.catch_up, confirm=confirm)
    call.answer(
        msgspec.to_builtins(done),
        _(
            "Restored. Stop any other copy of this home, or jobs will run twice. Then start "
            "`wakeful serve`, or `wakeful service install`."
        ),
    )


def _described(plan: Restoration, catch_up: bool) -> Iterator[str]:
    taken = moment(plan.taken, local_zone(), datetime.now(UTC))
    yield _("The backup is from {time}, and has {jobs}.").format(
        time=taken, jobs=jobs_counted(plan.jobs)
    )
    if plan.replaced_jobs is None:
        sentence = _("The database {store} cannot be read, and is moved to {folder}.")
        yield sentence.format(store=plan.replaced_store, folder=plan.kept_store)
    else:
        sentence = _("It replaces all that is in the database {store}, which has {jobs}.")
        yield sentence.format(store=plan.replaced_store, jobs=jobs_counted(plan.replaced_jobs))
    if plan.replaced_files:
        sentence = _("It replaces these in {home}: {names}.")
        yield sentence.format(home=plan.home, names=_some(plan.replaced_files))
    if plan.kept:
        yield _("What it replaces is kept in {file}.").format(file=plan.kept)
    if catch_up:
        yield _(
            "What has come due since the backup will run and be sent, perhaps for a second time."
        )
    held = plan.held
    for names, sentence in (
        (held.skipped, _("These skip what has come due since, and then go on: {names}.")),
        (held.paused, _("These came due and are paused. `wakeful resume JOB` runs one: {names}.")),
        (held.repeats, _("These do not send their nags and snoozed messages again: {names}.")),
        (plan.missing_workdirs, _("Some jobs work in folders that are not here: {names}.")),
    ):
        if names:
            yield sentence.format(names=_some(names))
    if held.unsent:
        sentence = _("Messages that had not been sent go only to the inbox: {count:,}.")
        yield sentence.format(count=held.unsent)


def _some(names: list[str]) -> str:
    more = [_("{count:,} more").format(count=len(names) - MOST_NAMED)] if names[MOST_NAMED:] else []
    return listed([*names[:MOST_NAMED], *more])
