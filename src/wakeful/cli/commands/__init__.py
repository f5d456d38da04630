"""The table of commands. A command's module is loaded only when that command is called."""

from argparse import ArgumentParser
from importlib import import_module

from wakeful.cli.command import Command

GROUPS = {
    # heading: {name: ("module.function", summary)}
    "Run the agent and fire jobs": {
        "chat": ("chat.chat", "Talk with the agent, and fire jobs meanwhile"),
        "serve": ("serve.serve", "Fire jobs until stopped"),
        "service": ("service.service", "Keep `wakeful serve` running in the background"),
        "mcp": ("mcp.mcp", "Give the scheduling tools to an MCP client"),
    },
    "Make and change jobs": {
        "add": ("add.add", "Add a job"),
        "when": ("when.when", "Explain a schedule, and list its next times"),
        "peek": ("peek.peek", "Show what a watch would see in a feed, page, calendar or mailbox"),
        "edit": ("edit.edit", "Change a job"),
        "run": ("run.run", "Run a job now, and watch it"),
        "wait": ("wait.wait", "Wait until a job's run ends or needs review"),
        "stop": ("lifecycle.stop", "Stop a job's run, and keep the job"),
        "snooze": ("occurrences.snooze", "Have a job's last message come again later"),
        "done": ("occurrences.done", "Confirm a job's last message"),
        "skip": ("occurrences.skip", "Drop a job's next run, or those of one day"),
        "move": ("occurrences.move", "Shift a job's next run alone"),
        "pause": ("lifecycle.pause", "Stop jobs firing until a time, or until they are resumed"),
        "resume": ("lifecycle.resume", "Let paused jobs fire again"),
        "cancel": ("lifecycle.cancel", "End jobs, and stop their runs"),
        "archive": ("lifecycle.archive", "Put finished jobs away, and keep their history"),
        "delete": ("lifecycle.delete", "Remove finished jobs with their history"),
    },
    "See what happens": {
        "status": ("status.status", "Show problems, what is running, and what is next"),
        "list": ("listings.list_jobs", "List jobs"),
        "show": ("show.show", "Show all about one job"),
        "runs": ("listings.runs", "List runs, newest first"),
        "inbox": ("listings.inbox", "Read results, notices and alerts"),
        "why": ("why.why", "Say why a job ran or did not, and what comes next"),
        "forecast": ("forecast.forecast", "Show the coming days, and what they may cost"),
        "usage": ("usage.usage", "Show spending by job and by day"),
    },
    "Review": {
        "approve": ("reviews.approve", "Let a plan execute, or confirm a result"),
        "reject": ("reviews.reject", "Turn down a plan or a result"),
        "rework": ("reviews.rework", "Send a plan or a result back, with a reason"),
    },
    "Let the agent take the initiative": {
        "heartbeat": ("heartbeat.heartbeat", "Have the agent check HEARTBEAT.md regularly"),
        "memory": ("memory.memory", "Show or change what the agent remembers"),
        "dream": ("dream.dream", "Have the agent update its memory each night"),
        "proactive": ("proactive.proactive", "Let the agent follow up when you go quiet"),
        "mission": ("mission.mission", "Have long work planned, done and checked"),
    },
    "Keep jobs in files": {
        "export": ("export.export", "Write the jobs as a TOML file"),
        "apply": ("plans.apply", "Make the jobs match a TOML file"),
        "import": ("plans.import_jobs", "Take over the jobs of another tool, or of a crontab"),
    },
    "Set up": {
        "config": ("config.config", "Show or change the settings, or choose a model"),
        "connect": ("connect.connect", "Talk with wakeful from a chat app on your phone"),
        "channel": ("channel.channel", "Add, list, test or remove the places that messages go"),
        "doctor": ("doctor.doctor", "Check the set-up, and give the fix for each fault"),
        "store": ("store.store", "Back up the store, or copy it to PostgreSQL"),
        "completion": ("completion.completion", "Print the script for Tab completion"),
    },
}
COMMANDS = {name: entry for group in GROUPS.values() for name, entry in group.items()}


def load(name: str) -> tuple[Command, ArgumentParser]:
    place, summary = COMMANDS[name]
    module, _, function = place.rpartition(".")
    command: Command = getattr(import_module(f"{__name__}.{module}"), function)
    return command, command.parser(name, summary)
