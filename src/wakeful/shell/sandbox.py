"""Confines a command to its bounds, with any of the back ends."""

import re
from contextlib import ExitStack
from dataclasses import replace
from importlib import import_module
from pathlib import Path

from wakeful.errors import NotGranted
from wakeful.language import _
from wakeful.shell.backends import Backend
from wakeful.shell.bounds import Bounds
from wakeful.shell.environment import IN_SANDBOX
from wakeful.shell.launch import Confinement, Launch
from wakeful.shell.limits import machine_limits
from wakeful.shell.links import real
from wakeful.shell.startup import Renamed
from wakeful.shell.view import VISIBLE, View

_VARIABLES_OF_THE_HOST = re.compile(r"XDG_.*|TMPDIR|WAKEFUL_(HOME|STORE)")


def sandboxed(
    backend: Backend, launch: Launch, cwd: Path, bounds: Bounds, held: ExitStack, renamed: Renamed
) -> Launch:
    """The same command inside the sandbox. Close `held` once it has ended."""
    view = View(replace(bounds, write=False) if backend.no_write else bounds)
    if view.access(real(cwd)) not in VISIBLE:
        raise NotGranted(
            _("The sandbox does not show {cwd}. Choose another workdir.").format(cwd=cwd)
        )
    env = {k: v for k, v in launch.env.items() if not _VARIABLES_OF_THE_HOST.fullmatch(k)}
    for name in ("SSL_CERT_FILE", "SSL_CERT_DIR"):
        if name in env and view.access(real(Path(env[name]))) not in VISIBLE:
            del env[name]  # out of sight, it would stand in the way of the system's certificates
    env[IN_SANDBOX] = "1"
    to = Confinement(view, real(cwd), bounds.net, machine_limits(), held, renamed)
    module = import_module(f"wakeful.shell.{backend.name.lower()}")  # Not all load everywhere.
    wrapped: Launch = module.wrap(Launch(launch.argv, env), to)
    return wrapped
