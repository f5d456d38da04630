"""Child processes, the sandbox, and file and network access within the same bounds.

These names are quick to import. What does the work is not: see `command`, `files` and `web`.
"""

from wakeful.shell.bounds import Bounds, safe_workdir
from wakeful.shell.environment import command_env
from wakeful.shell.probe import sandbox_fault

__all__ = ["Bounds", "command_env", "safe_workdir", "sandbox_fault"]
