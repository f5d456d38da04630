"""`store backup` and `store copy`."""

from wakeful.cli.command import Call, argument, command
from wakeful.cli.descriptions import jobs_counted
from wakeful.cli.progress import working
from wakeful.language import N_, _, ngettext


@command(
    argument("action", choices=("backup", "copy"), help=N_("what to do")),
    argument("target", metavar="FILE|URL", help=N_("a new file, or an empty PostgreSQL database")),
    examples=("store backup ~/wakeful-backup.db", "store copy postgresql://me@db.example.org/ops"),
    usage="(backup FILE | copy URL)",
)
def store(call: Call) -> None:
    """A backup can be taken while jobs run. Before a copy, stop every running wakeful."""
    wake, target = call.wake, call.args.target
    if call.args.action == "backup":
        with working(call, _("Backing up")):
            path = wake.backup(target)
        text = _(
            "Backed up to {path}\nThat is the database alone, without the config, memory, "
            "missions' files, secrets and attachments. `wakeful backup FILE` saves all of them."
        )
        call.answer({"path": str(path)}, text.format(path=path))
        return

    with working(call, _("Copying rows")) as tally:
        copied = wake.copy_to(target, progress=tally)
    jobs = jobs_counted(copied["jobs"])
    runs = ngettext("{count:,} run", "{count:,} runs", copied["runs"]).format(count=copied["runs"])
    text = _(
        "Copied {jobs} and {runs}, and kept the original.\nNow set `store` in "
        "{config} to that URL, before you start wakeful."
    ).format(jobs=jobs, runs=runs, config=wake.site.home.config)
    call.answer(copied, text)
