"""The command line. It is built on argparse, because start-up time is most of a command's cost."""

# ruff: noqa: E402
import gc

# At Python's 700 objects, searching for garbage is a large part of the time that imports take.
gc.set_threshold(20_000)

import atexit
import os
import sys
from collections.abc import Sequence
from contextlib import closing
from io import StringIO, TextIOWrapper
from typing import TYPE_CHECKING

from wakeful.cli.command import FAILED, INTERRUPTED, OK, PIPE_CLOSED, REFUSED, YES_WORDS, Ask, Call
from wakeful.cli.commands import load
from wakeful.cli.output import say, say_json, warn
from wakeful.cli.routing import HELP, VERSION, overview, route
from wakeful.config.settings import Home
from wakeful.core.commands import SHELL, SLASH, commands_as
from wakeful.errors import Refused, WakefulError
from wakeful.language import _, set_default
from wakeful.shell.environment import IN_SANDBOX

if TYPE_CHECKING:
    from wakeful.api import Wakeful

_TO_A_SANDBOXED_MODEL = (
    "`wakeful {name}` did nothing: the sandbox cannot reach wakeful's jobs. An agent "
    "uses its tools: `schedule` to add a job, `list_jobs` to see them and `manage_job` "
    "to change one. If you lack those tools, tell the person what you wanted to do."
)
_NEED_NO_STORE = ("when", "completion")


def main(argv: Sequence[str] | None = None) -> int:
    """Runs a command line, and returns its exit status."""
    # Python's last search for garbage frees nothing that matters, and slows a short command.
    atexit.register(gc.freeze)
    if "_ARGCOMPLETE" in os.environ:
        from wakeful.cli.commands.completion import complete

        complete()
    for name in ("stdout", "stderr"):
        if isinstance(stream := getattr(sys, name), TextIOWrapper):
            stream.reconfigure(errors="replace")
        elif stream is None:  # Closed by whoever started us.
            setattr(sys, name, StringIO())
    set_default(Home().language())
    at_terminal = sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()
    try:
        with closing(Call(None, _ask_at_terminal if at_terminal else None)) as call:
            return _perform(call, sys.argv[1:] if argv is None else argv)
    except OSError as error:
        # Python flushes once more as it exits, and would complain then.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            return PIPE_CLOSED
        warn(f"wakeful: {error}")
        return FAILED


def invoke(
    wake: "Wakeful", argv: Sequence[str], *, ask: Ask, conversation: str | None = None
) -> int:
    """Runs a command on a chat's `Wakeful`. It blocks, so call it from a worker thread.

    `ask` puts a yes-or-no question to the person. A job that is added reports to the
    `conversation` of that name. The command writes to `sys.stdout` and `sys.stderr`.
    """
    with commands_as(SHELL if "--json" in argv else SLASH):
        return _perform(Call(wake, ask, conversation), argv)


def _perform(call: Call, argv: Sequence[str]) -> int:
    as_json = "--json" in argv
    try:
        name, arguments = route(argv, chat=not call.lent)
        if name in HELP:
            say(overview())
            return OK
        if name in VERSION:
            _say_version(as_json)
            return OK
        command, parser = load(name)
        try:
            call.args = parser.parse_intermixed_args(arguments)
        except SystemExit:  # It has printed the help.
            sys.stdout.flush()
            return OK
        if IN_SANDBOX in os.environ and name not in _NEED_NO_STORE:
            raise Refused(_TO_A_SANDBOXED_MODEL.format(name=name))
        return command.action(call) or OK
    except WakefulError as error:
        warn(str(error))
        problem, status = str(error), REFUSED if isinstance(error, Refused) else FAILED
    except KeyboardInterrupt:
        problem, status = _("Interrupted."), INTERRUPTED
    if as_json and not call.answered:
        say_json({"error": problem})
    return status


def _say_version(as_json: bool) -> None:
    from importlib.metadata import version

    if as_json:
        say_json({"version": version("wakeful")})
    else:
        say(f"wakeful {version('wakeful')}")


def _ask_at_terminal(question: str) -> bool:
    warn(_("{question} [y/N] ").format(question=question), end="")
    return sys.stdin.readline().strip().lower() in YES_WORDS
