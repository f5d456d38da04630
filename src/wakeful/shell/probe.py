"""Whether the sandbox works here.

Even `wakeful list` loads this module, so its slower imports wait until they are needed.
"""

import os
import sys
from functools import cache
from pathlib import Path

from wakeful.language import N_, _
from wakeful.shell.bounds import holds_home

ISOLATION = (
    *("--unshare-all", "--unshare-user", "--cap-drop", "ALL"),
    *("--new-session", "--die-with-parent", "--as-pid-1"),
)

INIT = ("/bin/sh", "-c", '"$@"; exit $?', "sandbox")
"""Bubblewrap waits for this first process, and so for the end of all the others. It would not
wait for an init of its own, and a straggler could outlive the mount points that confine it."""

_NO_SANDBOX = N_("Commands then need the grant `command:TEXT` or `host`.")


def system_program(name: str) -> str | None:
    """The system's copy comes first, since PATH may begin with a folder that a model can write."""
    import shutil

    return shutil.which(name, path=os.defpath) or shutil.which(
        name, path=project_folders_last(os.environ.get("PATH", os.defpath))
    )


def project_folders_last(path: str, workdir: str | None = None) -> str:
    """A PATH in which nothing that is put into a project can take a system program's place."""

    def of_project(entry: str) -> bool:
        folder = Path(entry)
        inside = workdir and folder.is_relative_to(workdir) and not holds_home(Path(workdir))
        installed = "node_modules" in folder.parts or os.access(folder / "../pyvenv.cfg", os.F_OK)
        return bool(inside) or installed or not folder.is_absolute()

    return os.pathsep.join(sorted(path.split(os.pathsep), key=of_project))


@cache
def sandbox_fault() -> str | None:
    """None if the sandbox works here, otherwise why not and what to do."""
    import subprocess

    if sys.platform != "linux":
        return _("The sandbox needs Linux. {advice}").format(advice=_(_NO_SANDBOX))
    if (bwrap := bubblewrap()) is None:
        return _(
            "The sandbox needs bubblewrap. Install it with `sudo apt install "
            "bubblewrap`, `sudo dnf install bubblewrap` or `sudo pacman -S "
            "bubblewrap`, and start wakeful again."
        )
    trial = [bwrap, *ISOLATION, "--ro-bind", "/", "/", "--proc", "/proc", "--dev", "/dev"]
    try:
        tried = subprocess.run(
            [*trial, *INIT, "true"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=30,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return _("Bubblewrap does not start ({error}). Install it again.").format(error=error)
    if tried.returncode == 0:
        return None
    return _(
        "Bubblewrap cannot make a sandbox here ({output}). It needs user namespaces. "
        "On Ubuntu, AppArmor withholds them: install `apparmor-profiles` and load its "
        "`bwrap-userns-restrict` profile. Elsewhere, check `sysctl "
        "user.max_user_namespaces`. Most containers forbid them. {advice}"
    ).format(output=tried.stderr.strip(), advice=_(_NO_SANDBOX))


@cache
def bubblewrap() -> str | None:
    return system_program("bwrap")
