"""`proactive`: lets the agent follow up when the person goes quiet."""

from wakeful.cli.commands.habits import habit_command
from wakeful.language import N_, _

proactive = habit_command(
    "proactive",
    ("--idle",),
    "--idle 2h",
    N_(
        "It sends at most one follow-up until you reply, at most three a day, and none in quiet "
        "hours."
    ),
    lambda call, job: _("It can follow up after your next message."),
)
