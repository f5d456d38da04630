"""Finds the system's programs."""

import os
from pathlib import Path

from wakeful.shell.bounds import holds_home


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
