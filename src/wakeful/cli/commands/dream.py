"""`dream`: has the agent update its memory each night."""

from wakeful.cli.commands.habits import habit_command
from wakeful.language import N_, _
from wakeful.memory import memory_path

dream = habit_command(
    "dream",
    ("--when", "--every"),
    "--when every day at 03:00",
    N_(
        "It summarises this folder's conversations and results into a memory that the agent reads "
        "later."
    ),
    lambda call, job: _("The memory is in {path}").format(
        path=memory_path(call.wake.site.home, job.spec.workdir)
    ),
)
