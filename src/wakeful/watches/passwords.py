"""Gets the password or token of an account, from the config or from a command."""

import os
import signal
import subprocess
import sys
from contextlib import suppress

from wakeful.config.settings import Command, Login
from wakeful.language import _
from wakeful.watches.reading import Unreadable

COMMAND_SECONDS = 30


def password_of(login: Login) -> str:
    return login.password or printed_secret(login.password_command, "password_command")


def printed_secret(command: Command, setting: str) -> str:
    """The first line that the command prints. No error quotes that, or the command's arguments."""
    line = isinstance(command, str)
    words = command if line else [os.path.expanduser(word) for word in command]  # noqa: PTH111
    try:
        process = subprocess.Popen(
            words,
            shell=line,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
    except OSError as error:
        sentence = _("Its {setting} could not start {program}: {reason}.")
        program = "sh" if line else command[0]
        cause = sentence.format(setting=setting, program=program, reason=error.strerror)
        raise Unreadable(cause) from None
    with process:
        try:
            output = process.communicate(timeout=COMMAND_SECONDS)[0]
        except subprocess.TimeoutExpired:
            _kill(process)
            sentence = _("Its {setting} did not finish within {seconds} seconds.")
            raise Unreadable(sentence.format(setting=setting, seconds=COMMAND_SECONDS)) from None
    if process.returncode:
        sentence = _("Its {setting} failed (exit status {status}).")
        raise Unreadable(sentence.format(setting=setting, status=process.returncode))
    if not (lines := output.strip(b"\r\n").splitlines()):
        raise Unreadable(_("Its {setting} printed nothing.").format(setting=setting))
    return lines[0].decode(errors="replace")


def _kill(process: subprocess.Popen[bytes]) -> None:
    """With its children, or each look would leave one more prompt waiting."""
    if sys.platform != "win32":
        with suppress(OSError):
            os.killpg(process.pid, signal.SIGKILL)
    process.kill()
