"""`store backup` and `store copy`."""

import sys

from wakeful.cli.command import Call, argument, command


@command(
    argument("action", choices=("backup", "copy"), help="what to do"),
    argument("target", metavar="FILE|URL", help="a new file, or an empty PostgreSQL store"),
    examples=("store backup ~/wakeful-backup.db", "store copy postgresql://me@db.example.org/ops"),
    usage="(backup FILE | copy URL)",
)
def store(call: Call) -> None:
    """A backup can be taken while jobs run. Before a copy, stop every node."""
    wake, target = call.wake, call.args.target
    if call.args.action == "backup":
        path = wake.backup(target)
        call.answer({"path": str(path)}, f"Backed up to {path}")
        return

    def progress(rows: int) -> None:
        if sys.stderr.isatty():
            sys.stderr.write(f"{rows:,} rows\r")

    copied = wake.copy_to(target, progress=progress)
    text = (
        f"Copied {copied['jobs']:,} jobs and {copied['runs']:,} runs, and kept the original.\n"
        f"Now set `store` in {wake.site.home.config} to that URL, before you start a node."
    )
    call.answer(copied, text)
