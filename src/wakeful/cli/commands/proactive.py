"""`proactive`: lets the agent follow up when the person goes quiet."""

from wakeful.cli.commands.habits import habit_command
from wakeful.language import N_, _

proactive = habit_command(
    "proactive",
    ("--idle",),
    "--idle 2h",
    N_("One follow-up at most for each silence, three a day, and none in quiet hours."),
    lambda call, job: _("It counts the silence from your next message."),
)
