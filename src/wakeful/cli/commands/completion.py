"""Tab completion, and `completion`, which prints the script that sets it up."""

import os
from argparse import Action, ArgumentParser
from contextlib import closing
from zoneinfo import available_timezones

from argcomplete.completers import BaseCompleter, DirectoriesCompleter, FilesCompleter
from argcomplete.finders import CompletionFinder
from argcomplete.shell_integration import shellcode

from wakeful.cli.command import Call, argument, command
from wakeful.cli.commands import COMMANDS, load
from wakeful.config.settings import Home
from wakeful.errors import WakefulError
from wakeful.language import N_, _, set_default

MOST_NAMES = 500


@command(
    argument("shell", choices=("bash", "zsh", "fish", "powershell"), help=N_("your shell")),
    examples=(
        "completion bash >> ~/.bashrc",
        "completion fish > ~/.config/fish/conf.d/wakeful.fish",
    ),
)
def completion(call: Call) -> None:
    """It completes commands, options, zones, channels and the names of jobs."""
    script = shellcode(["wakeful"], use_defaults=False, shell=call.args.shell)
    call.answer({"shell": call.args.shell, "script": script}, script)


def complete() -> None:
    """Answers the shell's question, and ends the process."""
    set_default(Home().language())
    typed = os.environ.get("COMP_LINE", "").split()
    parser = ArgumentParser(prog="wakeful")
    parser.add_argument("--version", action="store_true")
    commands = parser.add_subparsers()
    for name, (_place, summary) in COMMANDS.items():
        parents = [load(name)[1]] if name in typed else []
        commands.add_parser(name, help=_(summary), parents=parents, add_help=False)
    CompletionFinder()(parser, always_complete_options=False, default_completer=_Values())


class _Values(BaseCompleter):
    def __call__(self, *, prefix: str, action: Action, **_: object) -> list[str]:
        try:
            return self._values(prefix, str(action.metavar))
        except WakefulError:  # The command itself will say what is wrong.
            return []

    def _values(self, prefix: str, kind: str) -> list[str]:
        match kind:
            case "JOB":
                return _job_names(prefix)
            case "CHANNEL":
                return list(Home().settings().channels)
            case "ZONE":
                return sorted(available_timezones())
            case "GRANT":
                return ["write", "net", "host"]
            case "FOLDER":
                return list(DirectoriesCompleter()(prefix))
            case "FILE" | "PATH" | "FILE|URL":
                return list(FilesCompleter()(prefix))
        return kind.split("|") if "|" in kind else []


def _job_names(prefix: str) -> list[str]:
    """Lists the names with this start: of live jobs, or of finished ones if no live one fits."""
    if not Home().path.exists():
        return []
    with closing(Call(None, None)) as call:
        for finished_too in (False, True):
            jobs = call.wake.jobs(all=finished_too, search=prefix, limit=MOST_NAMES)
            if names := [job.name for job in jobs if job.name.startswith(prefix)]:
                break
    return names
