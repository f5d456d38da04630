"""`heartbeat`: has the agent work through a checklist regularly."""

from pathlib import Path

from wakeful.cli.commands.habits import habit_command
from wakeful.language import N_, _
from wakeful.operations.habits import CHECKLIST

heartbeat = habit_command(
    "heartbeat",
    ("--every", "--when"),
    "--every 2h --hours 08:00-22:00 --to last",
    N_(
        "At each run the agent works through HEARTBEAT.md, and sends a message only if something "
        'needs you. --to also takes "last" (where you last spoke, and the default channels) and '
        '"main" (the main conversation, and nothing outside).'
    ),
    lambda call, job: _("Its checklist is {path}").format(path=Path(job.spec.workdir, CHECKLIST)),
)
