"""Child processes, the sandbox, and file and network access within the same bounds."""

from importlib import import_module
from typing import TYPE_CHECKING

from wakeful.shell.bounds import Bounds, safe_workdir
from wakeful.shell.environment import command_env

if TYPE_CHECKING:
    from wakeful.shell.command import run_command
    from wakeful.shell.files import edit_file, read_file, write_file
    from wakeful.shell.output import Finished
    from wakeful.shell.sandbox import denied_grant, sandbox_fault
    from wakeful.shell.web import fetch
else:
    # Loaded on first use, so that listing jobs does not pay for asyncio and subprocess.
    _MODULE_OF = {
        "Finished": "output",
        "denied_grant": "sandbox",
        "edit_file": "files",
        "fetch": "web",
        "read_file": "files",
        "run_command": "command",
        "sandbox_fault": "sandbox",
        "write_file": "files",
    }

    def __getattr__(name):
        if name not in _MODULE_OF:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name)


__all__ = [
    "Bounds",
    "Finished",
    "command_env",
    "denied_grant",
    "edit_file",
    "fetch",
    "read_file",
    "run_command",
    "safe_workdir",
    "sandbox_fault",
    "write_file",
]
