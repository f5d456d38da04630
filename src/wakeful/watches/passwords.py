"""Gets the password or token of an account, from the config or from a command."""

import os
import subprocess
from collections.abc import Sequence

from wakeful.config.settings import Login
from wakeful.text.translation import _
from wakeful.watches.reading import Unreadable

COMMAND_SECONDS = 30


def password_of(login: Login) -> str:
    return login.password or printed_secret(login.password_command)


def printed_secret(command: Sequence[str]) -> str:
    """The first line that the command prints. No error quotes it."""
    argv = [os.path.expanduser(word) for word in command]  # noqa: PTH111 (a Path drops "./")
    try:
        done = subprocess.run(
            argv, stdin=subprocess.DEVNULL, capture_output=True, timeout=COMMAND_SECONDS
        )
    except OSError as error:
        sentence = _("The command {program} could not be started: {reason}.")
        raise Unreadable(sentence.format(program=command[0], reason=error.strerror)) from None
    except subprocess.TimeoutExpired:
        sentence = _("The command {program} gave no password within {seconds} seconds.")
        raise Unreadable(sentence.format(program=command[0], seconds=COMMAND_SECONDS)) from None
    lines = done.stdout.decode(errors="replace").strip("\r\n").splitlines()
    if done.returncode or not lines:
        sentence = _("The command {program} gave no password (exit status {status}).")
        raise Unreadable(sentence.format(program=command[0], status=done.returncode))
    return lines[0]
