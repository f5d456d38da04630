"""Child processes, the sandbox, and file and network access within the same bounds.

These names are quick to import. What does the work is not: see `command`, `files` and `web`.
"""

from wakeful.shell.bounds import Bounds, safe_workdir
from wakeful.shell.choice import chosen_backend, passed_over, sandbox_fault, write_withheld
from wakeful.shell.environment import command_env

__all__ = [
    "Bounds",
    "chosen_backend",
    "command_env",
    "passed_over",
    "safe_workdir",
    "sandbox_fault",
    "write_withheld",
]
