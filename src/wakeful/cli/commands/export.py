"""`export`: writes the live jobs as a TOML file."""

from wakeful.cli.command import YES, Call, argument, command
from wakeful.cli.output import warn
from wakeful.cli.progress import working
from wakeful.config.documents import full_path, replace_file
from wakeful.language import N_, _, ngettext
from wakeful.views.reports import export_view


@command(
    argument(
        "file", nargs="?", metavar="FILE", help=N_("where to write (default: standard output)")
    ),
    YES,
    examples=("export", "export jobs.toml"),
)
def export(call: Call) -> None:
    """With a FILE, workdirs in its folder are written relative to it."""
    file = full_path(call.args.file) if call.args.file not in (None, "-") else None
    with working(call, _("Exporting")):
        written = call.wake.export(file.parent if file else None)
    if file:
        if file.exists():
            call.confirm(_("Replace {file}, with any comments in it?").format(file=file))
        replace_file(file, written.text, file.stat().st_mode & 0o777 if file.exists() else 0o666)
    for note in written.notes:
        warn(note)
    if file or call.args.json:
        count = len(written.names)
        call.answer(
            export_view(written),
            ngettext("Wrote {count} job to {file}.", "Wrote {count} jobs to {file}.", count).format(
                count=count, file=file
            ),
        )
    else:
        call.tell(written.text, end="")
