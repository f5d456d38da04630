"""The variables that a command starts with."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

IN_SANDBOX = "WAKEFUL_SANDBOX"
"""Set in the sandbox, where the `wakeful` command cannot reach the store."""

_BASICS = """
    HOME USER LOGNAME SHELL TMPDIR LANG LANGUAGE
    LC_ALL LC_COLLATE LC_CTYPE LC_MESSAGES LC_MONETARY LC_NUMERIC LC_TIME
    XDG_CACHE_HOME XDG_CONFIG_HOME XDG_DATA_HOME XDG_RUNTIME_DIR XDG_STATE_HOME
    SSL_CERT_DIR SSL_CERT_FILE
"""
_WINDOWS_BASICS = """
    APPDATA COMSPEC HOMEDRIVE HOMEPATH LOCALAPPDATA PATHEXT PROGRAMDATA PROGRAMFILES
    SYSTEMDRIVE SYSTEMROOT TEMP TMP USERNAME USERPROFILE WINDIR
"""


def command_env(*, path: str, tz: str | None, passed: Sequence[str] = ()) -> dict[str, str]:
    """Harmless basics and the `passed` variables. Anything else of the node's may be a secret."""
    names = [*_BASICS.split(), *(_WINDOWS_BASICS.split() if os.name == "nt" else ()), *passed]
    env = {"HOME": str(Path.home()), "TERM": "dumb"}
    env |= {name: os.environ[name] for name in names if name in os.environ}
    env["PATH"] = path
    # Windows programs misread a zone's IANA name, so there they keep the system's zone.
    if sys.platform != "win32" and (zone := tz or os.environ.get("TZ")):
        env["TZ"] = zone
    return env
