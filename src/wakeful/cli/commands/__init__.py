"""The table of commands. A command's module is loaded only when that command is called."""

from argparse import ArgumentParser
from importlib import import_module

from wakeful.cli.command import Command
from wakeful.language import N_

GROUPS = {
    # heading: {name: ("module.function", summary)}
    N_("Run the agent and the jobs"): {
        "chat": ("chat.chat", N_("Talk with the agent, and run jobs meanwhile")),
        "serve": ("serve.serve", N_("Run jobs until stopped")),
        "service": ("service.service", N_("Keep `wakeful serve` running in the background")),
        "mcp": ("mcp.mcp", N_("Give the scheduling tools to an MCP client")),
    },
    N_("Make and change jobs"): {
        "add": ("add.add", N_("Add a job")),
        "when": ("when.when", N_("Explain a schedule, and list its next times")),
        "peek": (
            "peek.peek",
            N_("Show what a watch would see in a feed, page, calendar or mailbox"),
        ),
        "edit": ("edit.edit", N_("Change a job")),
        "run": ("run.run", N_("Run a job now, and watch it")),
        "wait": ("wait.wait", N_("Wait until a job's run ends or needs review")),
        "stop": ("lifecycle.stop", N_("Stop a job's run, and keep the job")),
        "snooze": ("occurrences.snooze", N_("Send a job's last message again later")),
        "done": ("occurrences.done", N_("Confirm a job's last message")),
        "skip": ("occurrences.skip", N_("Skip a job's next run, or all runs on one day")),
        "move": ("occurrences.move", N_("Move only the next run of a job")),
        "pause": ("lifecycle.pause", N_("Pause jobs until a time, or until they are resumed")),
        "resume": ("lifecycle.resume", N_("Let paused jobs run again")),
        "cancel": ("lifecycle.cancel", N_("End jobs, and stop their runs")),
        "archive": ("lifecycle.archive", N_("Archive finished jobs, and keep their history")),
        "delete": ("lifecycle.delete", N_("Remove finished jobs with their history")),
    },
    N_("See what happens"): {
        "status": ("status.status", N_("Show problems, what is running, and what is next")),
        "list": ("listings.list_jobs", N_("List jobs")),
        "show": ("show.show", N_("Show all about one job")),
        "runs": ("listings.runs", N_("List runs, newest first")),
        "inbox": ("listings.inbox", N_("Read results, notices and alerts")),
        "why": ("why.why", N_("Say why a job ran or did not, and what comes next")),
        "forecast": ("forecast.forecast", N_("Show the coming days, and what they may cost")),
        "usage": ("usage.usage", N_("Show spending by job and by day")),
    },
    N_("Review"): {
        "approve": ("reviews.approve", N_("Approve a plan, or confirm a result")),
        "reject": ("reviews.reject", N_("Reject a plan or a result")),
        "rework": ("reviews.rework", N_("Send a plan or a result back, with a reason")),
    },
    N_("Let the agent take the initiative"): {
        "heartbeat": ("heartbeat.heartbeat", N_("Have the agent check HEARTBEAT.md regularly")),
        "memory": ("memory.memory", N_("Show or change what the agent remembers")),
        "dream": ("dream.dream", N_("Have the agent update its memory each night")),
        "proactive": ("proactive.proactive", N_("Let the agent follow up when you go quiet")),
        "mission": ("mission.mission", N_("Have long work planned, done and checked")),
    },
    N_("Keep jobs in files"): {
        "export": ("export.export", N_("Write the jobs as a TOML file")),
        "apply": ("plans.apply", N_("Make the jobs match a TOML file")),
        "import": ("plans.import_jobs", N_("Take over the jobs of another tool, or of a crontab")),
    },
    N_("Set up"): {
        "config": ("config.config", N_("Show or change the settings, or choose a model")),
        "connect": ("connect.connect", N_("Talk with wakeful from a chat app on your phone")),
        "channel": ("channel.channel", N_("Add, list, test or remove the places that messages go")),
        "doctor": ("doctor.doctor", N_("Check the set-up, and give the fix for each fault")),
        "backup": ("backup.backup", N_("Save the jobs, settings and memory in one file")),
        "restore": ("backup.restore", N_("Replace the jobs, settings and memory with a backup")),
        "store": ("store.store", N_("Back up the database, or copy it to PostgreSQL")),
        "completion": ("completion.completion", N_("Print the script for Tab completion")),
    },
}
COMMANDS = {name: entry for group in GROUPS.values() for name, entry in group.items()}


def load(name: str) -> tuple[Command, ArgumentParser]:
    place, summary = COMMANDS[name]
    module, function = place.split(".")
    command: Command = getattr(import_module(f"{__name__}.{module}"), function)
    return command, command.parser(name, summary)
